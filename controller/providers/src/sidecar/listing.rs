//! A zone as a sidecar lists it, and the request that takes it from there to what is wanted.

use std::{collections::BTreeMap, time::Duration};

use nameplate_core::{
    marker,
    provider::Edit,
    record::{RecordSet, Type, Value},
};
use nameplate_intent::{Fqdn, record_data::is_marker};

use super::client::{Changes, Endpoint};
use crate::{
    change::same_values,
    listing,
    text::{self, Escapes::Decimal, excerpt},
    unicode::to_ascii,
};

/// The waits for a listing that lags behind a write.
pub(super) const LAG: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];

#[derive(Default)]
pub(super) struct Listing {
    /// Each set with its endpoint, which goes back as it came: sidecars keep their IDs in its labels.
    pub stored: listing::Listing<Endpoint>,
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
            if let Some(kind) = listing.stored.note(&name, &endpoint.record_type, zone) {
                listing.add(name, kind, endpoint);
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
        let (set, endpoint) = match self.stored.remove(&name, kind) {
            Some((mut set, mut first)) => {
                set.values.extend(values);
                first.targets.extend(endpoint.targets);
                (set, first)
            }
            None => (RecordSet { ttl: endpoint.ttl.try_into().unwrap_or(0), values }, endpoint),
        };
        self.stored.insert(name, kind, set, endpoint);
    }

    /// What to send for the edit's new set. It keeps the settings of the listed one, and its spelling of what stays. A
    /// marker has no TTL, since the service may have a least one that would refuse it.
    pub fn draft(&self, edit: &Edit) -> Option<Endpoint> {
        let (set, listed) = (edit.after.as_ref()?, self.stored.handle(edit));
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
            ttl: if marker::is_place(&edit.name) { 0 } else { set.ttl.into() },
            provider_specific: listed.map(|listed| listed.provider_specific.clone()).unwrap_or_default(),
            ..Endpoint::default()
        })
    }

    /// Adds to `changes` whatever still stands between the listed set and `wanted`, and says whether anything does.
    pub fn diff(&self, edit: &Edit, wanted: Option<&Endpoint>, changes: &mut Changes) -> bool {
        let has_values = same_values(self.stored.set(&edit.name, edit.kind), edit.after.as_ref());
        match (self.stored.handle(edit), wanted) {
            (None, None) => return false,
            (Some(old), Some(new)) if has_values && (old.ttl == new.ttl || marker::is_place(&edit.name)) => {
                return false;
            }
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
