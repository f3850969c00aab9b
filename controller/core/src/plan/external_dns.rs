//! The TXT records by which external-dns marks its names.
//!
//! For a name `FIRST.REST`, the old format is `PREFIX FIRST SUFFIX . REST`. The new one has `TYPE-` in front of FIRST,
//! unless the prefix or the suffix has a place for the type. The marker of a routing set is itself one, with the same
//! identifier.

use std::collections::{BTreeMap, BTreeSet};

use nameplate_intent::{
    Fqdn, SetKey,
    config::{Adopt, Zone},
};

use crate::{
    packed::Stored,
    provider::Edit,
    record::{RecordSet, Type, Value},
};

const TYPE_PLACE: &str = "%{record_type}";
const TYPES: [&str; 4] = ["a", "aaaa", "cname", "srv"];
/// The tags of the types that are owned on their own. Only the new format can tell those from the name's addresses.
const SEPARATE: [&str; 5] = ["txt", "mx", "caa", "ns", "ptr"];

/// One of external-dns's markers for a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    at: Fqdn,
    set: RecordSet,
    /// The types in its name; the empty one is the old format.
    tags: BTreeSet<&'static str>,
    /// Whether it may also be another host's, so that it must stay.
    is_shared: bool,
}

/// How far to look for a name's markers, beyond the name itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Search {
    /// At external-dns's default places, and at those of every rule in the zone's `adopt`.
    Everywhere,
    /// The same, but only if `adopt` covers the name.
    IfAdoptable,
}

/// The names to read, to find the markers of `key`.
pub fn names_to_read(zone: &Zone, key: &SetKey, search: Search) -> BTreeSet<Fqdn> {
    let other = untagged(key.name()).filter(|other| key.kind().is_none() && other.is_within(&zone.name));
    places(zone, key, search).into_keys().chain(other).collect()
}

/// The markers of `key` among `stored`.
///
/// A TXT record at `a-web` is the new format for `web`, and also the old one for a host named `a-web`. Where both hosts
/// exist it counts for both, as it does for external-dns, but not against a name that already has our marker.
pub fn find(zone: &Zone, key: &SetKey, stored: &impl Stored, is_ours: bool) -> Vec<Mark> {
    let name = key.name();
    let is_host = |at: &Fqdn| stored.at(at).is_some_and(|records| records.keys().any(|kind| *kind != Type::Txt));
    let mark = |(at, tags): (Fqdn, _)| {
        let set = stored.at(&at)?.get(&Type::Txt)?.part(key.identifier())?;
        values(&set).iter().find_map(owner)?;
        let other = if at == *name { untagged(name) } else { Some(at.clone()) };
        let is_shared = other.is_some_and(|other| is_host(&other));
        (!is_shared || (is_host(name) && !is_ours)).then_some(Mark { at, set, tags, is_shared })
    };
    // A marker with no records still makes a name external-dns's, which would delete whatever we put there. Beside a name
    // that is ours already it counts only for an adoption, so that one forgotten long ago does not freeze a live name.
    let search = if is_ours { Search::IfAdoptable } else { Search::Everywhere };
    places(zone, key, search).into_iter().filter_map(mark).collect()
}

/// `web.example.com`, for `a-web.example.com`.
fn untagged(name: &Fqdn) -> Option<Fqdn> {
    Fqdn::parse(name.as_str().split_once('-').filter(|(tag, _)| TYPES.contains(tag))?.1).ok()
}

/// Where external-dns may have marked `key`, and for which types.
fn places(zone: &Zone, key: &SetKey, search: Search) -> BTreeMap<Fqdn, BTreeSet<&'static str>> {
    let mut places = BTreeMap::from_iter(key.kind().is_none().then(|| (key.name().clone(), BTreeSet::from([""]))));
    if search == Search::Everywhere || zone.adopt.iter().any(|rule| rule.covers_sets(key)) {
        for (tag, text) in zone.adopt.iter().map(Some).chain([None]).flat_map(|rule| spellings(rule, key)) {
            if let Some(place) = Fqdn::parse_stored(&text).ok().filter(|place| place.is_within(&zone.name)) {
                places.entry(place).or_default().insert(tag);
            }
        }
    }
    places
}

fn spellings(rule: Option<&Adopt>, key: &SetKey) -> Vec<(&'static str, String)> {
    let name = key.name();
    let setting = |field: fn(&Adopt) -> &Option<String>| rule.and_then(|rule| field(rule).as_deref()).unwrap_or("");
    let (prefix, suffix) = (setting(|rule| &rule.txt_prefix), setting(|rule| &rule.txt_suffix));
    let (first, rest) = name.as_str().split_at(name.as_str().find('.').unwrap_or(name.as_str().len()));
    let first = match setting(|rule| &rule.txt_wildcard_replacement) {
        replacement if first == "*" && !replacement.is_empty() => replacement,
        _ => first,
    };
    let has_place = prefix.contains(TYPE_PLACE) || suffix.contains(TYPE_PLACE);
    let spell = |kind: &str| {
        let tag = if has_place || kind.is_empty() { String::new() } else { format!("{kind}-") };
        format!("{}{tag}{first}{}{rest}", prefix.replace(TYPE_PLACE, kind), suffix.replace(TYPE_PLACE, kind))
    };
    let separate =
        SEPARATE.into_iter().filter(|tag| key.kind().is_some_and(|kind| tag.eq_ignore_ascii_case(kind.as_str())));
    TYPES
        .into_iter()
        .chain([""])
        .filter(|_| key.kind().is_none())
        .chain(separate)
        .map(|tag| (tag, spell(tag)))
        .collect()
}

/// The values of a set, or of the one routing set that it stands for.
fn values(set: &RecordSet) -> &BTreeSet<Value> {
    set.routing_sets().next().map_or(&set.values, |routed| &routed.values)
}

fn owner(value: &Value) -> Option<String> {
    let Value::Txt(text) = value else { return None };
    let mut fields = text.trim_matches('"').split(',');
    let owner = fields.clone().find_map(|field| field.strip_prefix("external-dns/owner="));
    fields.any(|field| field == "heritage=external-dns").then(|| owner.unwrap_or_default().into())
}

impl Mark {
    /// The owners that it names.
    pub(super) fn owners(&self) -> impl Iterator<Item = String> {
        values(&self.set).iter().filter_map(owner)
    }

    /// Whether it stands for this set. The old format stands for all but AAAA, and aliases were once marked as CNAMEs.
    pub(super) fn covers(&self, kind: Type, set: &RecordSet) -> bool {
        let is_alias = matches!(values(set).first(), Some(Value::Alias(_)));
        self.tags.iter().any(|tag| match *tag {
            "" | "cname" if is_alias => true,
            "" => kind != Type::Aaaa,
            tag => tag.eq_ignore_ascii_case(kind.as_str()),
        })
    }

    /// Removes it. Other text in its set, such as an SPF record at the apex, stays.
    pub(super) fn retire(&self) -> Edit {
        let stays = |value: &&Value| self.is_shared || owner(value).is_none();
        let values: BTreeSet<_> = values(&self.set).iter().filter(stays).cloned().collect();
        let after = (!values.is_empty()).then_some(RecordSet { ttl: self.set.ttl, values });
        let after = match self.set.routing_sets().next() {
            Some(routed) => after.map(|set| set.routed(&routed.routing)),
            None => after,
        };
        Edit { name: self.at.clone(), kind: Type::Txt, before: Some(self.set.clone()), after }
    }
}
