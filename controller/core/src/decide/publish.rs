//! The decision on a key of a remote zone that some claim gives records.

use std::borrow::Cow;

use super::facts::{Decision, Facts, Remote, Verdict};
use crate::{
    capacity::Shortfall,
    claim::Desired,
    marker::Marker,
    plan::{Action, Foreign, Observed, Step},
    problem::{Explanation, Problem, Recourse},
    provider::Edit,
    record::{Type, includes},
    routing,
};

pub fn publish(facts: Facts<'_>, remote: Remote<'_>, mut desired: Desired) -> Decision {
    let Facts { zone, key, entry: old, .. } = facts;
    let observed = match remote.read(facts) {
        Ok(observed) => observed,
        Err(verdict) => return Decision::new(desired, old.cloned(), verdict),
    };
    let (observed, superseded) = supersede(facts, remote, &desired, observed);
    let observed = &*observed;
    let rights = desired.rights(old.map(|old| &old.entry));
    let was_unconfirmed = old.is_some_and(|old| old.unconfirmed);
    desired.records = remote.provider.adapt(key.name(), desired.records, &observed.records);
    super::proxy::apply(facts, remote, observed, &mut desired);
    let mut entry = desired.entry();
    // Nothing tells which of the records are those of the claim that is left alone, so all of them stay.
    if desired.left_alone && remote.ours(key).is_some() && !observed.records.is_empty() {
        let is_there = includes(&observed.records, &desired.records);
        let verdict = if is_there { Verdict::Keep } else { Verdict::Problem(Problem::Frozen(key.name().clone())) };
        return Decision::new(Desired { records: observed.records.clone(), ..desired }, Some(entry), verdict);
    }
    let shortfall = remote.capacity.fit(key, &mut desired.records, &observed.records, remote.now);
    let shortfall = share_ttl(&mut desired, observed).or(shortfall);
    let types = desired.records.keys().copied().collect();
    let marker = match &desired.roster {
        Some(roster) => Marker::shared(key, types, roster),
        None => remote.planner.marker(key, types, &desired.needs),
    };
    let verdict = match remote.planner.plan_under(&marker, &desired.records, observed, rights) {
        // A delegation hides its own name, and that is what it is for.
        Step::Keep => match remote.provider.occlusion(key.name()).filter(|_| key.kind() != Some(Type::Ns)) {
            Some(cause) => facts.refused(Explanation::of_provider(&cause)),
            None => Verdict::Keep,
        },
        Step::Write(action, mut change) => {
            if !remote.provider.is_atomic() {
                remote.planner.cover_both_sides(key, &desired.needs, &mut change);
            }
            change.retired.extend(superseded);
            entry.unconfirmed = matches!(action, Action::Adopt(_)) || (was_unconfirmed && action == Action::Create);
            Verdict::Write(action, change)
        }
        Step::Blocked(foreign) => {
            entry.unconfirmed = was_unconfirmed;
            let recourse = match old {
                _ if matches!(foreign, Foreign::Routed(_) | Foreign::Unrouted) => Recourse::None,
                _ if matches!(&foreign, Foreign::Nameplate(owner) if zone.has_peer(owner))
                    && key.identifier().is_none() =>
                {
                    Recourse::Share
                }
                Some(_) if !was_unconfirmed => Recourse::WasOurs,
                _ if rights.adopt => key.kind().map_or(Recourse::Adopt, Recourse::AdoptType),
                _ => Recourse::None,
            };
            Verdict::Problem(Problem::Foreign { zone: zone.id().into(), name: key.name().clone(), foreign, recourse })
        }
    };
    // Someone else's name is not entered: the ledger would let us hold a name that we never had.
    let is_entered = old.is_some() || !matches!(verdict, Verdict::Problem(Problem::Foreign { .. }));
    Decision { shortfall, ..Decision::new(desired, is_entered.then_some(entry), verdict) }
}

/// What the zone holds without the sets that the key supersedes for their own holder, and the edits that remove those.
///
/// Their markers have not been read. The edits expect them as the ledger describes them, and so fail if they are not ours.
fn supersede<'a>(
    facts: Facts<'_>,
    remote: Remote<'_>,
    desired: &Desired,
    observed: &'a Observed,
) -> (Cow<'a, Observed>, Vec<Edit>) {
    if remote.superseded.is_empty() || remote.superseded.iter().any(|(_, entry)| entry.holder != desired.holder) {
        return (Cow::Borrowed(observed), Vec::new());
    }
    let removal = |name, kind, set| Edit { name, kind, before: Some(set), after: None };
    let mut edits = Vec::new();
    for (key, entry) in remote.superseded {
        let sets = routing::part(&observed.records, key.identifier());
        let marker = remote.planner.marker(key, sets.keys().copied().collect(), &entry.needs);
        edits.push(removal(remote.planner.marker_place(key), Type::Txt, marker.to_set()));
        edits.extend(sets.into_iter().map(|(kind, set)| removal(key.name().clone(), kind, set)));
    }
    let records = routing::part(&observed.records, facts.key.identifier());
    (Cow::Owned(Observed { records, ..observed.clone() }), edits)
}

/// A weighted set takes its siblings' TTL. That is worth a word only if a claim asks for a TTL.
fn share_ttl(desired: &mut Desired, observed: &Observed) -> Option<Shortfall> {
    let kept = routing::share_ttl(&mut desired.records, &observed.records)?;
    let asked = desired.admitted.iter().filter_map(|(_, claim)| claim.ttl).min()?;
    Some(Shortfall::SharedTtl { asked, kept })
}
