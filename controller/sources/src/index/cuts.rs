//! Delegations and CNAMEs in a built-in zone, which hide other records. A remote zone's server sees to that itself.

use nameplate_core::{
    claim::Desired,
    decide::{Decision, Verdict},
    problem::{Explanation, Problem},
    record::{Records, Type, Value},
};
use nameplate_intent::{Fqdn, SetKey};

use crate::zone::ZoneIndex;

fn refused(zone: &ZoneIndex, key: &SetKey, cause: String) -> Problem {
    let why = Explanation { cause, fix: Some("remove one of the two".into()) };
    Problem::Refused { zone: zone.config.id().into(), name: key.name().clone(), why }
}

/// Why the built-in server does not answer with the records of `key`, though it has them.
pub fn occlusion(zone: &ZoneIndex, key: &SetKey) -> Option<Problem> {
    let table = Some(zone).filter(|zone| zone.config.is_builtin() && zone.has_guards())?.table().read();
    let name = key.name().as_str();
    let is_cname = || table.get(name).is_some_and(|node| matches!(node.values.first(), Some((Value::Cname(_), _))));
    let cause = match table.delegation(name) {
        Some((cut, _)) if cut == name && key.kind() == Some(Type::Ns) => return None,
        Some((cut, _)) => format!("it is never answered, because the zone delegates {cut}"),
        None if !key.is_plain() && is_cname() => "it is a CNAME, beside which no other record can stand".into(),
        None => return None,
    };
    Some(refused(zone, key, cause))
}

/// Turns down a delegation that is not served yet, if it would hide names that are.
pub fn vet_delegation(zone: &ZoneIndex, key: &SetKey, decision: Decision) -> Decision {
    let is_new =
        key.kind() == Some(Type::Ns) && !decision.desired.records.is_empty() && !zone.entries().contains_key(key);
    if !is_new || zone.table().read().get(key.name().as_str()).is_none() {
        return decision;
    }
    let problem = refused(zone, key, "its NS records would hide other records at or below it".into());
    let desired = Desired { records: Records::new(), ..decision.desired };
    Decision { desired, entry: None, verdict: Verdict::Problem(problem), ..decision }
}

/// The claimed delegations at or above `key`, which it may have kept from being served.
pub fn waiting_above(zone: &ZoneIndex, key: &SetKey) -> Vec<SetKey> {
    let above =
        std::iter::successors(Some(key.name().clone()), Fqdn::parent).map(|name| SetKey::new(name, Type::Ns, None));
    above
        .filter(|cut| cut != key && zone.claimants(cut).next().is_some() && !zone.entries().contains_key(cut))
        .collect()
}
