//! The TXT records by which external-dns marks its names.
//!
//! For a name `FIRST.REST`, the old format is `PREFIX FIRST SUFFIX . REST`. The new one has `TYPE-` in front of FIRST,
//! unless the prefix or the suffix has a place for the type.

use std::collections::{BTreeMap, BTreeSet};

use nameplate_intent::{
    Fqdn,
    config::{Adopt, Zone},
};

use crate::{
    provider::Edit,
    record::{RecordSet, Records, Type, Value},
};

const TYPE_PLACE: &str = "%{record_type}";
const TYPES: [&str; 4] = ["a", "aaaa", "cname", "srv"];

/// Where external-dns may have marked `name`.
///
/// Beyond the name itself, that is worth reading only where `adopt` could take the name: there, the default places and
/// those of every rule in the zone, so that `from: unmarked` passes over what any known external-dns has marked.
pub fn places(zone: &Zone, name: &Fqdn) -> BTreeSet<Fqdn> {
    let mut places = BTreeSet::from([name.clone()]);
    if zone.adopt.iter().any(|rule| rule.covers(name)) {
        let rules = zone.adopt.iter().map(Some).chain([None]);
        let spellings = rules.flat_map(|rule| spellings(rule, name)).filter_map(|text| Fqdn::parse_stored(&text).ok());
        places.extend(spellings.filter(|place| place.is_within(&zone.name)));
    }
    places
}

fn spellings(rule: Option<&Adopt>, name: &Fqdn) -> Vec<String> {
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
    TYPES.into_iter().chain([""]).map(spell).collect()
}

/// The owners that the set's markers name.
pub fn owners(set: &RecordSet) -> impl Iterator<Item = String> {
    set.values.iter().filter_map(owner)
}

fn owner(value: &Value) -> Option<String> {
    let Value::Txt(text) = value else { return None };
    let mut fields = text.trim_matches('"').split(',');
    let owner = fields.clone().find_map(|field| field.strip_prefix("external-dns/owner="));
    fields.any(|field| field == "heritage=external-dns").then(|| owner.unwrap_or_default().into())
}

/// Whether the TXT set at `at`, one of the places of `name`, marks `name`.
///
/// A marker at `a-web` is the new format for `web`, but also the old one for a host named `a-web`. It is the host's
/// if that host has records.
pub fn marks(set: &RecordSet, at: &Fqdn, name: &Fqdn, stored: &BTreeMap<Fqdn, Records>) -> bool {
    let is_host = |at: &Fqdn| stored.get(at).is_some_and(|records| records.keys().any(|kind| *kind != Type::Txt));
    let looks_typed = at.as_str().split_once('-').is_some_and(|(tag, _)| TYPES.contains(&tag));
    owners(set).next().is_some() && if at == name { is_host(at) || !looks_typed } else { !is_host(at) }
}

/// Removes the markers from a TXT set. Other text in it, such as an SPF record at the apex, stays.
pub fn retire(at: &Fqdn, set: &RecordSet) -> Edit {
    let values: BTreeSet<_> = set.values.iter().filter(|value| owner(value).is_none()).cloned().collect();
    let after = (!values.is_empty()).then_some(RecordSet { ttl: set.ttl, values });
    Edit { name: at.clone(), kind: Type::Txt, before: Some(set.clone()), after }
}
