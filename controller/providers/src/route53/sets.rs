//! Record sets, between Route 53's form and ours.

use std::collections::{BTreeMap, HashMap};

use aws_sdk_route53::{
    error::BuildError,
    types::{AliasTarget, ResourceRecord, ResourceRecordSet},
};
use nameplate_core::record::{Alias, RecordSet, Records, Type, Value};
use nameplate_intent::Fqdn;

use super::routing;
use crate::text::{self, Escapes::Octal, excerpt};

/// The listed sets that are not as we would write them, since a deletion must repeat a set exactly: a target with its
/// final dot, text split elsewhere, a health check.
#[derive(Default)]
pub(super) struct Spellings(HashMap<Fqdn, BTreeMap<(Type, Option<String>), ResourceRecordSet>>);

impl Spellings {
    /// Adds a listed set to the records of its name.
    pub fn store(&mut self, records: &mut Records, name: &Fqdn, mut listed: ResourceRecordSet, reads_routing: bool) {
        let Some(kind) = Type::parse(listed.r#type.as_str()) else { return };
        let set = parse(kind, &listed, reads_routing);
        if let Some(values) = &mut listed.resource_records {
            values.sort_by_cached_key(|record| text::parse(kind, &record.value, Octal));
        }
        listed.resource_records.take_if(|values| values.is_empty());
        if print(name, kind, &set).ok().as_ref() != Some(&listed) {
            self.0.entry(name.clone()).or_default().insert((kind, listed.set_identifier.clone()), listed);
        }
        // Sets with a routing policy share a name and type.
        records.entry(kind).and_modify(|all| all.values.extend(set.values.clone())).or_insert(set);
    }

    pub fn forget(&mut self, name: &Fqdn) {
        self.0.remove(name);
    }

    /// Takes `listed` in the place of what is known of `names`.
    pub fn replace(&mut self, names: &[Fqdn], listed: Self) {
        for name in names {
            self.forget(name);
        }
        self.0.extend(listed.0);
    }

    pub fn replaced(&mut self, name: &Fqdn, kind: Type, set: &RecordSet) {
        self.0.get_mut(name).map(|sets| sets.remove(&place(kind, set)));
    }

    /// The set as Route 53 holds it, if it does.
    pub fn print(&self, name: &Fqdn, kind: Type, set: &RecordSet) -> Result<ResourceRecordSet, BuildError> {
        let listed = self.0.get(name).and_then(|sets| sets.get(&place(kind, set)));
        let listed = listed.filter(|listed| parse(kind, listed, true) == *set);
        listed.map_or_else(|| print(name, kind, set), |listed| Ok(listed.clone()))
    }
}

pub(super) fn parse_name(name: &str) -> Option<Fqdn> {
    text::parse_name(name, Octal)
}

pub(super) fn print_name(name: &Fqdn) -> String {
    format!("{name}.").replace('*', r"\052")
}

fn place(kind: Type, set: &RecordSet) -> (Type, Option<String>) {
    (kind, routing::identifier(set).map(String::from))
}

fn parse(kind: Type, listed: &ResourceRecordSet, reads_routing: bool) -> RecordSet {
    match (&listed.set_identifier, routing::parse(listed).filter(|_| reads_routing)) {
        (None, _) => parse_values(kind, listed),
        (Some(_), Some(routing)) => parse_values(kind, listed).routed(&routing),
        (Some(identifier), None) => {
            let opaque = Value::Opaque(format!("the set {} of a routing policy", excerpt(identifier)));
            RecordSet { ttl: 0, values: [opaque].into() }
        }
    }
}

fn parse_values(kind: Type, listed: &ResourceRecordSet) -> RecordSet {
    let ttl = listed.ttl.and_then(|ttl| ttl.try_into().ok()).unwrap_or(0);
    let only = if listed.traffic_policy_instance_id.is_some() {
        Value::Opaque("a set of a traffic policy".into())
    } else if let Some(AliasTarget { dns_name, hosted_zone_id, evaluate_target_health, .. }) =
        listed.alias_target.clone()
    {
        match parse_name(&dns_name).filter(|_| matches!(kind, Type::A | Type::Aaaa)) {
            Some(target) => {
                Value::Alias(Box::new(Alias { target, hosted_zone: hosted_zone_id, evaluate_target_health }))
            }
            None => Value::Opaque(format!("a {kind} alias of {}", excerpt(&dns_name))),
        }
    } else if listed.resource_records().is_empty() {
        Value::Opaque("a set without values".into())
    } else {
        let values = listed.resource_records().iter().map(|record| text::parse(kind, &record.value, Octal));
        return RecordSet { ttl, values: values.collect() };
    };
    RecordSet { ttl: 0, values: [only].into() }
}

fn print(name: &Fqdn, kind: Type, set: &RecordSet) -> Result<ResourceRecordSet, BuildError> {
    let builder = ResourceRecordSet::builder().name(print_name(name)).r#type(kind.as_str().into());
    let (builder, values) = match set.routing_sets().next() {
        Some(routed) => (routing::print(builder, &routed.routing), &routed.values),
        None => (builder, &set.values),
    };
    if let Some(Value::Alias(alias)) = values.first() {
        let target = (AliasTarget::builder().dns_name(print_name(&alias.target)))
            .hosted_zone_id(&alias.hosted_zone)
            .evaluate_target_health(alias.evaluate_target_health);
        return builder.alias_target(target.build()?).build();
    }
    let records = values.iter().map(|value| ResourceRecord::builder().value(text::print(value, Octal)).build());
    builder.ttl(set.ttl.into()).set_resource_records(Some(records.collect::<Result<_, _>>()?)).build()
}
