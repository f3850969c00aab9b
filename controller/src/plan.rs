//! The planner: from what is wanted at a name and what is there, to the one change that may be made.
//!
//! It is pure, and knows neither Kubernetes nor any provider.

mod external_dns;
#[cfg(test)]
mod tests;

use std::{
    collections::BTreeMap,
    fmt,
    net::{Ipv4Addr, Ipv6Addr},
};

use nameplate_intent::{
    Fqdn,
    config::{AdoptFrom, Zone},
};

pub use self::external_dns::Mark;
use crate::{
    marker::{self, Marker},
    provider::{Change, Edit},
    record::{RecordSet, Records, Type, Value},
};

/// What kOps publishes for a control plane's names until a controller replaces it.
const PLACEHOLDERS: [Value; 2] =
    [Value::A(Ipv4Addr::new(203, 0, 113, 123)), Value::Aaaa(Ipv6Addr::new(0xfd00, 0xdead, 0xadd, 0, 0, 0, 0, 0))];

/// Plans for one zone, as one owner.
#[derive(Clone, Debug)]
pub struct Planner {
    zone: Zone,
    owner: String,
}

/// What a zone holds that bears on one name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Seen {
    /// The name's sets of [`Type::OWNED`].
    pub records: Records,
    /// The TXT set at its marker's place.
    pub marker: Option<RecordSet>,
    /// external-dns's markers for it.
    pub external_dns: Vec<Mark>,
}

/// What a claim may take from others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rights {
    /// What the zone's `adopt` covers.
    pub adopt: bool,
    /// kOps' placeholders.
    pub placeholders: bool,
}

/// What to do about a wanted name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// It is ours, and as wanted.
    Keep,
    /// This change makes it so.
    Write(Action, Box<Change>),
    /// It is someone else's.
    Blocked(Foreign),
}

/// What a change amounts to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// The name has no records.
    Create,
    /// The name is ours.
    Update,
    /// The name is taken over.
    Adopt(Foreign),
}

/// Whose a name is, when it is not ours.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Foreign {
    /// It has records that no marker accounts for.
    Unmarked,
    /// It has nothing but kOps' placeholders.
    Placeholder,
    /// Another installation of Nameplate owns it.
    Nameplate(String),
    /// external-dns owns it.
    ExternalDns(String),
    /// Its marker cannot be read.
    Unreadable(marker::Error),
    /// It has records of a form that we cannot write, such as a routing policy.
    Opaque(String),
}

impl Planner {
    /// A planner for `zone`.
    pub fn new(zone: &Zone, owner: &str) -> Self {
        Self { zone: zone.clone(), owner: owner.into() }
    }

    /// The names to read before planning for `name`.
    pub fn witnesses(&self, name: &Fqdn) -> Vec<Fqdn> {
        let mut names = external_dns::witnesses(&self.zone, name);
        names.extend([name.clone(), self.marker_place(name)]);
        names.into_iter().collect()
    }

    /// Gathers what bears on `name` from the records of its witnesses.
    pub fn see(&self, name: &Fqdn, stored: &BTreeMap<Fqdn, Records>) -> Seen {
        let mut records = stored.get(name).cloned().unwrap_or_default();
        records.remove(&Type::Txt);
        let marker = stored.get(&self.marker_place(name)).and_then(|sets| sets.get(&Type::Txt)).cloned();
        let seen = Seen { records, marker, external_dns: Vec::new() };
        Seen { external_dns: external_dns::find(&self.zone, name, stored, self.is_ours(name, &seen)), ..seen }
    }

    /// The names that a listing shows to be ours.
    pub fn owned(&self, stored: &BTreeMap<Fqdn, Records>) -> Vec<Fqdn> {
        let markers =
            stored.iter().filter_map(|(at, records)| Some((at, Marker::read(records.get(&Type::Txt)?).ok()?)));
        let ours = markers.filter(|(at, marker)| marker.owner == self.owner && self.marker_place(&marker.name) == **at);
        ours.map(|(_, marker)| marker.name).filter(|name| name.is_within(&self.zone.name)).collect()
    }

    /// Whether our marker stands at `name`.
    pub fn is_ours(&self, name: &Fqdn, seen: &Seen) -> bool {
        self.our_marker(name, seen).is_some()
    }

    /// What to do so that `name` has the records `wanted`, which are not none.
    pub fn plan(&self, name: &Fqdn, wanted: &Records, seen: &Seen, rights: Rights) -> Step {
        let owners = self.others(name, seen);
        let action = match owners.first() {
            None if seen.marker.is_none() => Action::Create,
            None => Action::Update,
            Some(first) => match owners.iter().find(|owner| !self.may_take(name, owner, rights)) {
                Some(owner) => return Step::Blocked(owner.clone()),
                None => Action::Adopt(first.clone()),
            },
        };
        let marker = Marker { owner: self.owner.clone(), name: name.clone(), types: wanted.keys().copied().collect() };
        let is_marked = self.our_marker(name, seen).as_ref() == Some(&marker);
        if is_marked && action == Action::Update && seen.records == *wanted {
            return Step::Keep;
        }
        let marker = if is_marked { seen.marker.clone() } else { Some(marker.to_set()) };
        let mut change = self.change(name, seen, marker, |kind| wanted.get(&kind));
        change.retired = seen.external_dns.iter().map(Mark::retire).collect();
        Step::Write(action, Box::new(change))
    }

    /// For a change that may stop half way: makes its marker cover the types that go as well as those that stay, so that
    /// what is left over is still ours. The next plan narrows the marker.
    pub fn cover_both_sides(&self, change: &mut Change) {
        if change.drops_a_type() {
            let types = change.records.iter().filter(|edit| edit.before.is_some() || edit.after.is_some());
            let marker = Marker {
                owner: self.owner.clone(),
                name: change.name.clone(),
                types: types.map(|edit| edit.kind).collect(),
            };
            if change.marker.before.as_ref().map(Marker::read) == Some(Ok(marker.clone())) {
                change.marker.after.clone_from(&change.marker.before);
            } else {
                change.marker.after = Some(marker.to_set());
            }
        }
    }

    /// The change that removes what we own at `name`, if our marker is there. Records of others stay.
    pub fn remove(&self, name: &Fqdn, seen: &Seen) -> Option<Change> {
        let marker = self.our_marker(name, seen)?;
        // Where external-dns has marked the name too, the records are its own by now.
        let is_ours = |kind, set: &RecordSet| {
            marker.types.contains(&kind) && opaque(set).is_none() && seen.external_dns.is_empty()
        };
        Some(self.change(name, seen, None, |kind| seen.records.get(&kind).filter(|set| !is_ours(kind, set))))
    }

    fn change<'a>(
        &self,
        name: &Fqdn,
        seen: &Seen,
        marker: Option<RecordSet>,
        after: impl Fn(Type) -> Option<&'a RecordSet>,
    ) -> Change {
        let edit = |kind| Edit {
            name: name.clone(),
            kind,
            before: seen.records.get(&kind).cloned(),
            after: after(kind).cloned(),
        };
        Change {
            name: name.clone(),
            records: Type::OWNED.map(edit).into(),
            marker: Edit { name: self.marker_place(name), kind: Type::Txt, before: seen.marker.clone(), after: marker },
            retired: Vec::new(),
        }
    }

    /// Everyone else who has a part in `name`.
    fn others(&self, name: &Fqdn, seen: &Seen) -> Vec<Foreign> {
        let mut others: Vec<_> =
            seen.records.values().filter_map(opaque).map(|text| Foreign::Opaque(text.into())).collect();
        let mut covered = Vec::new();
        match seen.marker.as_ref().map(Marker::read) {
            None => {}
            Some(Err(error)) => others.push(Foreign::Unreadable(error)),
            Some(Ok(marker)) if marker.name != *name => others.push(Foreign::Unreadable(marker::Error::Damaged)),
            Some(Ok(marker)) => {
                covered.extend(marker.types);
                others.extend((marker.owner != self.owner).then_some(Foreign::Nameplate(marker.owner)));
            }
        }
        others.extend(seen.external_dns.iter().flat_map(Mark::owners).map(Foreign::ExternalDns));

        let is_marked =
            |kind, set| covered.contains(&kind) || seen.external_dns.iter().any(|mark| mark.covers(kind, set));
        let mut unmarked =
            seen.records.iter().filter(|(kind, set)| !is_marked(**kind, set)).flat_map(|(_, set)| &set.values);
        let is_placeholder = unmarked.clone().all(|value| PLACEHOLDERS.contains(value));
        if unmarked.next().is_some() {
            others.push(if is_placeholder { Foreign::Placeholder } else { Foreign::Unmarked });
        }
        others
    }

    fn may_take(&self, name: &Fqdn, owner: &Foreign, rights: Rights) -> bool {
        let from = match owner {
            Foreign::Placeholder if rights.placeholders => return true,
            Foreign::Unmarked | Foreign::Placeholder => AdoptFrom::Unmarked,
            Foreign::Nameplate(owner) => AdoptFrom::Nameplate(owner.clone()),
            Foreign::ExternalDns(owner) => AdoptFrom::ExternalDns(owner.clone()),
            Foreign::Unreadable(_) | Foreign::Opaque(_) => return false,
        };
        rights.adopt && self.zone.adopt.iter().any(|rule| rule.from == from && rule.covers(name))
    }

    fn our_marker(&self, name: &Fqdn, seen: &Seen) -> Option<Marker> {
        Marker::read(seen.marker.as_ref()?).ok().filter(|marker| marker.owner == self.owner && marker.name == *name)
    }

    fn marker_place(&self, name: &Fqdn) -> Fqdn {
        let domain = self.zone.marker_domain();
        marker::place(name, domain).unwrap_or_else(|| domain.clone())
    }
}

fn opaque(set: &RecordSet) -> Option<&str> {
    set.values.iter().find_map(|value| if let Value::Opaque(text) = value { Some(&**text) } else { None })
}

impl Seen {
    /// What the zone holds once `change` is made.
    pub fn after(change: Change) -> Self {
        let records = change.records.into_iter().filter_map(|edit| Some((edit.kind, edit.after?))).collect();
        Self { records, marker: change.marker.after, external_dns: Vec::new() }
    }
}

impl Foreign {
    /// The value of `adopt`'s `from` that would take the name over, if any would.
    pub fn adopt_from(&self) -> Option<String> {
        match self {
            Self::Unmarked | Self::Placeholder => Some("unmarked".into()),
            Self::Nameplate(owner) => Some(format!("nameplate:{}", owner.escape_debug())),
            Self::ExternalDns(owner) => Some(format!("external-dns:{}", owner.escape_debug())),
            Self::Unreadable(_) | Self::Opaque(_) => None,
        }
    }
}

/// Follows the name: `a.example.com has records that …`.
impl fmt::Display for Foreign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unmarked => f.write_str("has records that are not ours"),
            Self::Placeholder => f.write_str("has kOps' placeholder address"),
            Self::Nameplate(owner) => write!(f, "belongs to the Nameplate owner {owner:?}"),
            Self::ExternalDns(owner) => write!(f, "belongs to the external-dns owner {owner:?}"),
            Self::Unreadable(error) => write!(f, "has a marker that {error}"),
            Self::Opaque(text) => write!(f, "has records that Nameplate cannot write: {text:?}"),
        }
    }
}
