//! A zone as a sidecar lists it, and the request that takes it from there to what is wanted.

use std::{
    collections::{BTreeMap, HashSet},
    time::Duration,
};

use nameplate_core::{
    provider::Edit,
    record::{RecordSet, Records, Type, Value},
};
use nameplate_intent::{Fqdn, record_data::is_marker};

use super::{
    client::{Changes, Endpoint},
    unicode::to_ascii,
};
use crate::{
    change::same_values,
    cuts::Cuts,
    text::{self, Escapes::Decimal, excerpt},
};

/// The waits for a listing that lags behind a write.
pub(super) const LAG: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];

#[derive(Default)]
pub(super) struct Listing {
    /// Each set with its endpoint, which goes back as it came: sidecars keep their IDs in its labels.
    sets: BTreeMap<Fqdn, BTreeMap<Type, (RecordSet, Endpoint)>>,
    pub cuts: Cuts,
    /// The names that have records of a type that we do not read.
    pub others: HashSet<Fqdn>,
    /// Whether the markers show that the sidecar puts a second pair of quotes around a text.
    quotes_twice: bool,
}

impl Listing {
    pub fn new(endpoints: Vec<Endpoint>, zone: &Fqdn) -> Self {
        let is_twice_quoted = |target: &String| {
            unquote_once(target).and_then(|text| text::unquote(&text, Decimal)).is_some_and(|text| is_marker(&text))
        };
        let quotes_twice = endpoints.iter().flat_map(|endpoint| &endpoint.targets).any(is_twice_quoted);
        let mut listing = Self { quotes_twice, ..Self::default() };
        for endpoint in endpoints {
            let Some(name) =
                text::parse_name(&to_ascii(&endpoint.dns_name), Decimal).filter(|name| name.is_within(zone))
            else {
                continue;
            };
            match Type::parse(&endpoint.record_type) {
                Some(Type::Ns) => {
                    listing.cuts.delegations.insert(name.clone());
                    if name != *zone {
                        listing.add(name, Type::Ns, endpoint);
                    }
                }
                Some(kind) => listing.add(name, kind, endpoint),
                None => {
                    listing.cuts.redirections.extend((endpoint.record_type == "DNAME").then(|| name.clone()));
                    listing.others.insert(name);
                }
            }
        }
        listing
    }

    /// Some sidecars list each record of a set as an endpoint of its own.
    fn add(&mut self, name: Fqdn, kind: Type, endpoint: Endpoint) {
        let values = if !endpoint.set_identifier.is_empty() {
            [Value::Opaque(format!("the set {} of a routing policy", excerpt(&endpoint.set_identifier)))].into()
        } else if endpoint.targets.is_empty() {
            [Value::Opaque("a set without values".into())].into()
        } else {
            endpoint.targets.iter().map(|target| self.parse(kind, target)).collect()
        };
        let sets = self.sets.entry(name).or_default();
        if let Some((set, first)) = sets.get_mut(&kind) {
            set.values.extend(values);
            first.targets.extend(endpoint.targets);
        } else {
            sets.insert(kind, (RecordSet { ttl: endpoint.ttl.try_into().unwrap_or(0), values }, endpoint));
        }
    }

    /// Whether it shows nothing at all of the zone.
    pub fn is_empty(&self) -> bool {
        self.sets.is_empty() && self.cuts.delegations.is_empty() && self.others.is_empty()
    }

    pub fn forget(&mut self, name: &Fqdn) {
        self.sets.remove(name);
    }

    pub fn names(&self) -> impl Iterator<Item = &Fqdn> {
        self.sets.keys()
    }

    pub fn records(&self, name: &Fqdn) -> Records {
        self.sets.get(name).into_iter().flatten().map(|(kind, (set, _))| (*kind, set.clone())).collect()
    }

    pub fn set(&self, name: &Fqdn, kind: Type) -> Option<&RecordSet> {
        self.sets.get(name)?.get(&kind).map(|(set, _)| set)
    }

    pub fn endpoint(&self, edit: &Edit) -> Option<&Endpoint> {
        self.sets.get(&edit.name)?.get(&edit.kind).map(|(_, endpoint)| endpoint)
    }

    /// Whether the edit's set has the values of `set`.
    pub fn has(&self, edit: &Edit, set: Option<&RecordSet>) -> bool {
        same_values(self.set(&edit.name, edit.kind), set)
    }

    /// What to send for the edit's new set. It keeps the settings of the listed one, and its spelling of what stays.
    pub fn draft(&self, edit: &Edit) -> Option<Endpoint> {
        let (set, listed) = (edit.after.as_ref()?, self.endpoint(edit));
        let spellings: BTreeMap<_, _> = listed
            .iter()
            .flat_map(|listed| &listed.targets)
            .map(|target| (self.parse(edit.kind, target), target))
            .collect();
        let spell = |value| spellings.get(value).map_or_else(|| text::print(value, Decimal), |&target| target.clone());
        Some(Endpoint {
            dns_name: edit.name.to_string(),
            targets: set.values.iter().map(spell).collect(),
            record_type: edit.kind.to_string(),
            ttl: set.ttl.into(),
            provider_specific: listed.map(|listed| listed.provider_specific.clone()).unwrap_or_default(),
            ..Endpoint::default()
        })
    }

    /// Adds to `changes` whatever still stands between the listed set and `wanted`, and says whether anything does.
    pub fn diff(&self, edit: &Edit, wanted: Option<&Endpoint>, changes: &mut Changes) -> bool {
        match (self.endpoint(edit), wanted) {
            (None, None) => return false,
            (Some(old), Some(new)) if old.ttl == new.ttl && self.has(edit, edit.after.as_ref()) => return false,
            (None, Some(new)) => changes.create.push(new.clone()),
            (Some(old), None) => changes.delete.push(old.clone()),
            (Some(old), Some(new)) => {
                changes.update_old.push(old.clone());
                changes.update_new.push(new.clone());
            }
        }
        true
    }

    /// TXT comes back as it was sent, without its outer quotes, or in a second pair.
    fn parse(&self, kind: Type, target: &str) -> Value {
        match (kind, target.rsplit_once(' ')) {
            (Type::Txt, _) => Value::Txt(match unquote_once(target) {
                Some(text) => text::unquote(&text, Decimal).filter(|_| self.quotes_twice).unwrap_or(text),
                None => target.into(),
            }),
            (Type::Mx | Type::Srv, Some((numbers, host))) => {
                text::parse(kind, &format!("{numbers} {}", to_ascii(host)), Decimal)
            }
            (Type::Caa, _) => text::parse(kind, target, Decimal),
            _ => text::parse(kind, &to_ascii(target), Decimal),
        }
    }
}

fn unquote_once(target: &str) -> Option<String> {
    text::unquote(target, Decimal).or_else(|| text::unquote(&format!("\"{target}\""), Decimal))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_the_same_however_it_is_quoted() {
        for target in [r#""v=1 a=b""#, "v=1 a=b", r#""v=1 " "a=b""#, r#"v=1 " "a=b"#] {
            assert_eq!(Listing::default().parse(Type::Txt, target), Value::Txt("v=1 a=b".into()), "{target}");
        }
    }

    #[test]
    fn a_second_pair_of_quotes_is_part_of_the_text_unless_the_markers_have_it_too() {
        let read = |marker: &str| {
            let marker = Endpoint { targets: vec![marker.into()], ..Endpoint::default() };
            Listing::new(vec![marker], &Fqdn::parse("example.com").unwrap()).parse(Type::Txt, r#""\"a\"""#)
        };
        assert_eq!(read(r#""nameplate=1,owner=us""#), Value::Txt(r#""a""#.into()));
        assert_eq!(read(r#""\"nameplate=1,owner=us\"""#), Value::Txt("a".into()));
    }
}
