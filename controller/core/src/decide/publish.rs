//! The decision on a key of a remote zone that some claim gives records.

use super::facts::{Decision, Facts, Remote, Verdict};
use crate::{
    claim::Desired,
    plan::{Action, Step},
    problem::{Explanation, Problem, Recourse},
    record::{Type, includes},
};

pub fn publish(facts: Facts<'_>, remote: Remote<'_>, mut desired: Desired) -> Decision {
    let Facts { zone, key, entry: old, .. } = facts;
    let observed = match remote.read(facts) {
        Ok(observed) => observed,
        Err(verdict) => return Decision::new(desired, old.cloned(), verdict),
    };
    let rights = desired.rights(old.map(|old| &old.entry));
    let was_unconfirmed = old.is_some_and(|old| old.unconfirmed);
    desired.records = remote.provider.adapt(key.name(), desired.records, &observed.records);
    let mut entry = desired.entry();
    // Nothing tells which of the records are those of the claim that is left alone, so all of them stay.
    if desired.left_alone && remote.ours(key).is_some() && !observed.records.is_empty() {
        let is_there = includes(&observed.records, &desired.records);
        let verdict = if is_there { Verdict::Keep } else { Verdict::Problem(Problem::Frozen(key.name().clone())) };
        return Decision::new(Desired { records: observed.records.clone(), ..desired }, Some(entry), verdict);
    }
    let shortfall = remote.capacity.fit(key, &mut desired.records, &observed.records, remote.now);
    let verdict = match remote.planner.plan(key, &desired.records, &desired.needs, observed, rights) {
        // A delegation hides its own name, and that is what it is for.
        Step::Keep => match remote.provider.occlusion(key.name()).filter(|_| key.kind() != Some(Type::Ns)) {
            Some(cause) => facts.refused(Explanation::of_provider(&cause)),
            None => Verdict::Keep,
        },
        Step::Write(action, mut change) => {
            if !remote.provider.is_atomic() {
                remote.planner.cover_both_sides(key, &desired.needs, &mut change);
            }
            entry.unconfirmed = matches!(action, Action::Adopt(_)) || (was_unconfirmed && action == Action::Create);
            Verdict::Write(action, change)
        }
        Step::Blocked(foreign) => {
            entry.unconfirmed = was_unconfirmed;
            let recourse = match old {
                Some(_) if !was_unconfirmed => Recourse::WasOurs,
                _ if rights.adopt && key.identifier().is_none() => {
                    key.kind().map_or(Recourse::Adopt, Recourse::AdoptType)
                }
                _ => Recourse::None,
            };
            Verdict::Problem(Problem::Foreign { zone: zone.id().into(), name: key.name().clone(), foreign, recourse })
        }
    };
    // Someone else's name is not entered: the ledger would let us hold a name that we never had.
    let is_entered = old.is_some() || !matches!(verdict, Verdict::Problem(Problem::Foreign { .. }));
    Decision { shortfall, ..Decision::new(desired, is_entered.then_some(entry), verdict) }
}
