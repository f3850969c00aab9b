//! The one decision on a name. The publishers, the built-in zones, `plan` and `explain` all come here for it.
//!
//! [`decide`] is pure. Where it lacks a fact that is costly to find, such as the zone's records or the brake's verdict,
//! it answers with a [`Wait`] that names the fact, and the caller asks again when it has it.

mod builtin;
mod facts;
mod holder;
mod proxy;
mod publish;
mod shared;
#[cfg(test)]
mod tests;
mod transfer;
mod withdraw;

pub use self::{
    builtin::answer,
    facts::{Decision, Deletions, Doubt, Facts, Grace, Observation, Remote, Verdict, Wait},
};
use nameplate_intent::Feature;

use crate::{claim::Desired, problem::Explanation};

/// Decides what should become of one key.
pub fn decide(facts: Facts<'_>) -> Decision {
    match facts.entry.and_then(|entry| Some((entry, entry.transfer()?))) {
        Some((entry, request)) => transfer::decide(facts, entry, request, decide_for_holder),
        None => decide_for_holder(facts),
    }
}

fn decide_for_holder(facts: Facts<'_>) -> Decision {
    let desired = facts.claims.desired(facts.zone, holder::holder(facts));
    let Some(remote) = facts.remote else { return builtin::serve(facts, desired) };
    if let Some(config_map) = remote.unreadable {
        let why = Explanation {
            cause: format!("its entry in the ledger's ConfigMap {config_map} cannot be read, so it is left alone"),
            fix: Some("upgrade to the release that wrote the entry, or remove the entry".into()),
        };
        // Who holds the name is in that entry, so no claim is told that it has lost to another.
        return Decision::new(Desired { holder: None, losers: [].into(), ..desired }, None, facts.refused(why));
    }
    // Without `routingPolicies`, the provider does not tell a routing set of ours from its siblings.
    if facts.key.identifier().is_some() && !facts.zone.has_routing_policies() {
        let mut entry = facts.entry.cloned();
        entry.iter_mut().filter(|entry| !entry.is_stray()).for_each(|entry| entry.deletion = None);
        return Decision::new(desired, entry, Verdict::LeaveAlone);
    }
    let unread = |desired| {
        Decision::new(Desired { losers: [].into(), ..desired }, facts.entry.cloned(), Verdict::Wait(Wait::Read))
    };
    match remote.observed {
        Observation::Unread if holder::rests_on_records(facts) => unread(desired),
        // Others may answer here, which only the zone can tell. Until it has, the key counts as leaving.
        Observation::Unread if desired.records.is_empty() && may_be_answered_by_others(facts) => {
            Decision { grace: withdraw::withdraw(facts, remote, desired.clone()).grace, ..unread(desired) }
        }
        Observation::Read(observed) if let Some(decision) = shared::decide(facts, remote, observed, &desired) => {
            decision
        }
        _ if desired.records.is_empty() => withdraw::withdraw(facts, remote, desired),
        _ => publish::publish(facts, remote, desired),
    }
}

fn may_be_answered_by_others(facts: Facts<'_>) -> bool {
    facts.entry.is_some_and(|entry| entry.needs.contains(&Feature::Peers) || facts.key.identifier().is_some())
}
