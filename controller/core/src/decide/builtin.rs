//! The decision in a built-in zone, which has no other owners, no grace and no brake.

use nameplate_intent::ledger::{Answer, SetEntry};

use super::facts::{Decision, Facts, Verdict};
use crate::{
    claim::Desired,
    problem::Problem,
    record::{Records, Type, Value, includes, records},
};

/// A holder that has no address lets go at once, unless its name is left alone.
pub fn serve(facts: Facts<'_>, held: Desired) -> Decision {
    let name = facts.key.name();
    if let Some(answer) = facts.entry.and_then(|entry| entry.answer.as_ref()).filter(|_| held.keeps_answer()) {
        let kept = records(answer.targets.iter().map(Value::from), answer.ttl);
        let verdict = if includes(&kept, &held.records) {
            Verdict::Serve
        } else {
            Verdict::Problem(Problem::Frozen(name.clone()))
        };
        let entry = SetEntry { answer: Some(answer.clone()), ..held.entry() };
        return Decision::new(Desired { records: kept, ..held }, Some(entry), verdict);
    }
    let mut desired = if held.records.is_empty() { facts.claims.desired(facts.zone, None) } else { held };
    let verdict = if *name == facts.zone.name && desired.records.remove(&Type::Cname).is_some() {
        Verdict::Problem(Problem::CnameAtApex(name.clone()))
    } else {
        Verdict::Serve
    };
    let entry = (!desired.records.is_empty()).then(|| desired.entry());
    Decision::new(desired, entry, verdict)
}

/// The records that a built-in zone serves at a name, in the form in which its entry keeps them once it is left alone.
pub fn answer(served: &Records) -> Option<Box<Answer>> {
    let targets = served.values().flat_map(|set| &set.values).filter_map(Value::to_target);
    Some(Box::new(Answer { ttl: served.values().next()?.ttl, targets: targets.collect() }))
}
