//! The one decision on a name. The publishers, the built-in zones, `plan` and `explain` all come here for it.
//!
//! [`decide`] is pure. Where it lacks a fact that is costly to find, such as the zone's records or the brake's verdict,
//! it answers with a [`Wait`] that names the fact, and the caller asks again when it has it.

#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use nameplate_intent::{
    SetKey,
    config::{Source, Zone},
    ledger::{Deletion, DeletionState, SetEntry},
};

use crate::{
    brake,
    claim::{Claims, Desired},
    plan::{Action, Observed, Planner, Step},
    problem::{Explanation, Problem, Recourse},
    provider::{Change, Provider},
    record::Type,
    time::{Millis, after},
};

/// What is known about one key of one zone.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    /// The zone.
    pub zone: &'a Zone,
    /// The key.
    pub key: &'a SetKey,
    /// What the cluster asks for.
    pub claims: &'a Claims<'a>,
    /// Its entry in the ledger, which says who holds it.
    pub entry: Option<&'a SetEntry>,
    /// `None` for a built-in zone, which has no other owners, no grace and no brake.
    pub remote: Option<Remote<'a>>,
}

/// What is known beyond that, in a remote zone.
#[derive(Clone, Copy)]
pub struct Remote<'a> {
    /// The zone's rules of ownership.
    pub planner: &'a Planner,
    /// Asked only how it stores records, and never to read or write.
    pub provider: &'a dyn Provider,
    /// What the zone holds.
    pub observed: Observation<'a>,
    /// The time.
    pub now: Millis,
    /// For how long records stay once nothing gives them an address.
    pub grace: Duration,
    /// [`Decision::grace_end`] of the last decision on this key.
    pub grace_end: Option<Millis>,
    /// Whether a deletion may go ahead once its grace is over.
    pub deletions: Deletions,
}

/// What a zone holds for a key, as far as that is known.
#[derive(Clone, Copy, Debug)]
pub enum Observation<'a> {
    /// It has not been read.
    Unread,
    /// The service will not show it, for this cause.
    Refused(&'a str),
    /// It holds this.
    Read(&'a Observed),
}

/// Whether a deletion may go ahead once its grace is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deletions {
    /// No, because a watch has failed: an object that we cannot see may want the name.
    Paused,
    /// Not before the other changed names have been looked at, so that the brake can count all that are going.
    Deferred,
    /// Yes, with the brake's verdict on those that fall due now, if it has been asked.
    Open(Option<DeletionState>),
}

/// What should become of one key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    /// What should be there, in the form in which the zone stores it, and which claims lose.
    pub desired: Desired,
    /// The entry that the ledger must have before any record is written.
    pub entry: Option<SetEntry>,
    /// When the grace ends, or has ended, if nothing gives the key an address.
    pub grace_end: Option<Millis>,
    /// What to do.
    pub verdict: Verdict,
}

/// What to do about a key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Nothing: the remote zone has what is desired.
    Keep,
    /// Let the built-in zone answer with what is desired.
    Serve,
    /// Make this change, which publishes what is desired.
    Write(Action, Box<Change>),
    /// Make this change, which deletes our records and our marker.
    Delete(Box<Change>),
    /// Drop its entry, since none of our records are there. Then decide again: other claims may now have their turn.
    Release,
    /// Nothing: nobody gives it an address, and it is not ours.
    Ignore,
    /// Nothing: its holder has asked for something that we cannot publish, so what is there stays.
    LeaveAlone,
    /// Nothing yet.
    Wait(Wait),
    /// It cannot be published.
    Problem(Problem),
}

/// What a key waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// For its records to be read.
    Read,
    /// For the end of its grace.
    Grace(Millis),
    /// See [`Deletions::Paused`].
    Watches,
    /// See [`Deletions::Deferred`].
    OtherNames,
    /// For the brake's verdict.
    Brake,
    /// For `nameplate approve-deletions`, since its deletion is held in this way.
    Approval(DeletionState),
}

/// Decides what should become of one key.
pub fn decide(facts: Facts<'_>) -> Decision {
    let desired = facts.claims.desired(facts.zone, facts.entry.and_then(|entry| entry.holder.as_ref()));
    match facts.remote {
        None => serve(facts, desired),
        Some(remote) if desired.records.is_empty() => withdraw(facts, remote, desired),
        Some(remote) => publish(facts, remote, desired),
    }
}

/// In a built-in zone, a holder that has no address lets go at once.
fn serve(facts: Facts<'_>, held: Desired) -> Decision {
    let mut desired = if held.records.is_empty() { facts.claims.desired(facts.zone, None) } else { held };
    let name = facts.key.name();
    let verdict = if *name == facts.zone.name && desired.records.remove(&Type::Cname).is_some() {
        Verdict::Problem(Problem::CnameAtApex(name.clone()))
    } else {
        Verdict::Serve
    };
    Decision { entry: (!desired.records.is_empty()).then(|| desired.entry()), desired, grace_end: None, verdict }
}

/// Some claim gives the key records.
fn publish(facts: Facts<'_>, remote: Remote<'_>, mut desired: Desired) -> Decision {
    let Facts { zone, key, entry: old, .. } = facts;
    let observed = match read(facts, remote) {
        Ok(observed) => observed,
        Err(verdict) => return Decision { desired, entry: old.cloned(), grace_end: None, verdict },
    };
    let rights = desired.rights(old.map(|old| &old.entry));
    let was_unconfirmed = old.is_some_and(|old| old.unconfirmed);
    desired.records = remote.provider.adapt(key.name(), desired.records, &observed.records);
    let mut entry = desired.entry();
    let verdict = match remote.planner.plan(key, &desired.records, &desired.needs, observed, rights) {
        Step::Keep => Verdict::Keep,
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
                _ if rights.adopt && key.is_plain() => Recourse::Adopt,
                _ => Recourse::None,
            };
            Verdict::Problem(Problem::Foreign { zone: zone.id().into(), name: key.name().clone(), foreign, recourse })
        }
    };
    // Someone else's name is not entered: the ledger would let us hold a name that we never had.
    let is_entered = old.is_some() || !matches!(verdict, Verdict::Problem(_));
    Decision { desired, entry: is_entered.then_some(entry), grace_end: None, verdict }
}

/// Nothing that may publish at the key has an address for it.
fn withdraw(facts: Facts<'_>, remote: Remote<'_>, desired: Desired) -> Decision {
    let Some(mut entry) = facts.entry.cloned().or_else(|| recover_entry(facts.key, remote, &desired)) else {
        return Decision { desired, entry: None, grace_end: None, verdict: Verdict::Ignore };
    };
    entry.shared_with.clone_from(&desired.shared_with);
    if desired.left_alone {
        entry.deletion = None;
        return Decision { desired, entry: Some(entry), grace_end: None, verdict: Verdict::LeaveAlone };
    }
    // A headless name follows its pods at once. A deletion that the ledger has is past its grace already.
    let has_grace = entry.source != Source::Headless && entry.deletion.is_none();
    let end = remote.grace_end.unwrap_or(if has_grace { after(remote.now, remote.grace) } else { remote.now });
    let verdict = match remote.deletions {
        _ if end > remote.now => Verdict::Wait(Wait::Grace(end)),
        Deletions::Paused => Verdict::Wait(Wait::Watches),
        Deletions::Deferred => Verdict::Wait(Wait::OtherNames),
        Deletions::Open(brake) => delete(facts, remote, &mut entry, brake),
    };
    if let Verdict::Delete(_) = verdict {
        // A name that another claim waits for changes hands in one write, with no gap.
        let successor = facts.claims.desired(facts.zone, None);
        if !successor.records.is_empty() {
            return publish(Facts { entry: Some(&entry), ..facts }, remote, successor);
        }
    }
    Decision { desired, entry: Some(entry), grace_end: Some(end), verdict }
}

/// The grace is over. Notes the brake's verdict in `entry`, if this is the moment at which the deletion falls due.
fn delete(facts: Facts<'_>, remote: Remote<'_>, entry: &mut SetEntry, brake: Option<DeletionState>) -> Verdict {
    let change = match read(facts, remote).map(|observed| remote.planner.remove(facts.key, observed)) {
        Ok(Some(change)) => change,
        Ok(None) => return Verdict::Release,
        Err(verdict) => return verdict,
    };
    if entry.deletion.is_none() && brake::watches(entry.source) {
        let Some(state) = brake else { return Verdict::Wait(Wait::Brake) };
        entry.deletion = Some(Deletion { state, at: remote.now });
    }
    match entry.deletion {
        Some(deletion) if entry.is_held() => Verdict::Wait(Wait::Approval(deletion.state)),
        _ => Verdict::Delete(Box::new(change)),
    }
}

/// A new entry for a key that the ledger has lost, if the zone shows our marker on it.
fn recover_entry(key: &SetKey, remote: Remote<'_>, desired: &Desired) -> Option<SetEntry> {
    let Observation::Read(observed) = remote.observed else { return None };
    Some(SetEntry { needs: remote.planner.our_marker(key, observed)?.needs, ..desired.entry() })
}

/// What the zone holds, or the verdict for as long as that is not known.
fn read<'a>(facts: Facts<'_>, remote: Remote<'a>) -> Result<&'a Observed, Verdict> {
    match remote.observed {
        Observation::Read(observed) => Ok(observed),
        Observation::Unread => Err(Verdict::Wait(Wait::Read)),
        Observation::Refused(cause) => Err(Verdict::Problem(Problem::Refused {
            zone: Arc::from(facts.zone.id()),
            name: facts.key.name().clone(),
            why: Explanation::of_provider(cause),
        })),
    }
}
