//! The one decision on a name. The publishers, the built-in zones, `plan` and `explain` all come here for it.
//!
//! [`decide`] is pure. Where it lacks a fact that is costly to find, such as the zone's records or the brake's verdict,
//! it answers with a [`Wait`] that names the fact, and the caller asks again when it has it.

mod builtin;
mod facts;
mod holder;
mod publish;
#[cfg(test)]
mod tests;
mod withdraw;

pub use self::{
    builtin::answer,
    facts::{Decision, Deletions, Doubt, Facts, Grace, Observation, Remote, Verdict, Wait},
};
use crate::{claim::Desired, problem::Explanation};

/// Decides what should become of one key.
pub fn decide(facts: Facts<'_>) -> Decision {
    let desired = facts.claims.desired(facts.zone, holder::holder(facts));
    match facts.remote {
        None => builtin::serve(facts, desired),
        Some(Remote { unreadable: Some(config_map), .. }) => {
            let why = Explanation {
                cause: format!("its entry in the ledger's ConfigMap {config_map} cannot be read, so it is left alone"),
                fix: Some("upgrade to the release that wrote the entry, or remove the entry".into()),
            };
            // Who holds the name is in that entry, so no claim is told that it has lost to another.
            Decision::new(Desired { holder: None, losers: [].into(), ..desired }, None, facts.refused(why))
        }
        Some(Remote { observed: Observation::Unread, .. }) if holder::rests_on_records(facts) => {
            let desired = Desired { losers: [].into(), ..desired };
            Decision::new(desired, facts.entry.cloned(), Verdict::Wait(Wait::Read))
        }
        Some(remote) if desired.records.is_empty() => withdraw::withdraw(facts, remote, desired),
        Some(remote) => publish::publish(facts, remote, desired),
    }
}
