//! Routing policies, between Route 53's form and ours.

use aws_sdk_route53::types::{
    GeoLocation, ResourceRecordSet, ResourceRecordSetFailover as Failover, builders::ResourceRecordSetBuilder,
};
use nameplate_core::record::{RecordSet, Type};
use nameplate_intent::routing::{Policy, Routing};

/// The policy of a listed set, unless it has none, or one that we do not write, such as geoproximity.
pub(super) fn parse(listed: &ResourceRecordSet) -> Option<Routing> {
    let policy = match listed {
        ResourceRecordSet { traffic_policy_instance_id: Some(_), .. } => return None,
        ResourceRecordSet { weight: Some(weight), .. } => Policy::Weighted((*weight).try_into().ok()?),
        ResourceRecordSet { region: Some(region), .. } => Policy::Latency(region.as_str().into()),
        ResourceRecordSet { failover: Some(Failover::Primary), .. } => Policy::Primary,
        ResourceRecordSet { failover: Some(Failover::Secondary), .. } => Policy::Secondary,
        ResourceRecordSet { geo_location: Some(place), .. } => match place.continent_code.clone() {
            Some(continent) => Policy::Continent(continent),
            None => Policy::Country(place.country_code.clone()?, place.subdivision_code.clone()),
        },
        ResourceRecordSet { multi_value_answer: Some(true), .. } => Policy::MultiValue,
        _ => return None,
    };
    Some(Routing { identifier: listed.set_identifier.clone()?, policy, health_check: listed.health_check_id.clone() })
}

pub(super) fn print(set: ResourceRecordSetBuilder, routing: &Routing) -> ResourceRecordSetBuilder {
    let set = set.set_identifier(&routing.identifier).set_health_check_id(routing.health_check.clone());
    match &routing.policy {
        Policy::Weighted(weight) => set.weight((*weight).into()),
        Policy::Latency(region) => set.region(region.as_str().into()),
        Policy::Primary => set.failover(Failover::Primary),
        Policy::Secondary => set.failover(Failover::Secondary),
        Policy::Continent(code) => set.geo_location(GeoLocation::builder().continent_code(code).build()),
        Policy::Country(code, part) => {
            set.geo_location(GeoLocation::builder().country_code(code).set_subdivision_code(part.clone()).build())
        }
        Policy::MultiValue => set.multi_value_answer(true),
    }
}

/// The identifier of the one routing set that a side of an edit stands for.
pub(super) fn identifier(set: &RecordSet) -> Option<&str> {
    set.routing_sets().next().map(|set| &*set.routing.identifier)
}

/// Says why Route 53 would not take this set, where its own message would not tell the cure.
pub(super) fn vet(kind: Type, set: &RecordSet) -> Result<(), String> {
    match set.routing_sets().find(|set| set.routing.policy == Policy::MultiValue) {
        Some(_) if kind == Type::Cname => {
            Err("a multivalue answer cannot be a CNAME or an alias; give it addresses, or use a weight".into())
        }
        Some(set) if set.values.len() > 1 => Err(format!(
            "a multivalue set has one value, and {:?} would have {}; give each object its own set-identifier",
            set.routing.identifier,
            set.values.len()
        )),
        _ => Ok(()),
    }
}
