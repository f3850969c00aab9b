//! The writer for services that have no atomic, conditional write.
//!
//! Each change is compared with a fresh listing and made in steps, in an order that is safe to break off anywhere: the
//! marker is made first and read back, and is removed last. A change that does not get through is undone.

mod set_by_set;
#[cfg(test)]
mod tests;
mod work;

use std::time::Duration;

use async_trait::async_trait;
use nameplate_core::{
    provider::{Change, Edit, Error, Outcome},
    record::{RecordSet, Records},
};
use nameplate_intent::Fqdn;

use self::work::is_in_the_way;
pub(super) use self::{
    set_by_set::{SetStore, Stop, write_set_by_set},
    work::{Step, Work},
};
use crate::{
    batch::Outcomes,
    change::{Abilities, is_part_of},
    listing::Listing,
};

/// Each stage must show in the listing before the next begins.
const STAGES: [&[Step]; 4] = [&[Step::Mark], &[Step::Clear, Step::Put], &[Step::Retire], &[Step::Unmark]];

/// One write to such a service, with a listing of the names that it concerns.
#[async_trait]
pub(super) trait Service: Send {
    /// What the service needs back in order to change a set.
    type Handle;
    /// The most changes that go through the steps together.
    const GROUP: usize;
    /// The waits for a listing that lags behind a write.
    const LAG: &'static [Duration] = &[];
    const ABILITIES: Abilities = Abilities::PLAIN;

    fn zone(&self) -> &Fqdn;

    fn listing(&self) -> &Listing<Self::Handle>;

    /// Says why the service cannot take the edit, as far as that is known without asking it.
    fn vet(&self, edit: &Edit) -> Result<(), String>;

    /// Lets the service amend the work before any of it is sent.
    async fn prepare(&mut self, _work: &mut Work) -> Result<(), Error> {
        Ok(())
    }

    /// Sends one step of the work, and stops the changes that the service turns down. Says whether it sent anything.
    async fn send(&mut self, work: &mut Work, step: Step) -> Result<bool, Error>;

    /// Brings the listing up to date with what was sent.
    async fn read_back(&mut self) -> Result<(), Error>;

    /// Why the listing does not show an edit that the service has taken.
    fn unlisted(&self, edit: &Edit) -> String;

    /// The records at `name`, now that these edits have gone through.
    fn kept(&mut self, name: &Fqdn, _edits: &[Edit]) -> Records {
        self.listing().records(name)
    }
}

/// Settles those of the changes at `positions` that the listing rules out.
pub(super) fn admit<S: Service>(service: &S, changes: &[Change], positions: &[usize], outcomes: &mut Outcomes) {
    for &at in positions {
        if outcomes.is_open(at)
            && let Err(outcome) = admit_one(service, &changes[at], changes)
        {
            outcomes.settle(at, outcome);
        }
    }
}

/// The changes that are still open, in the order in which to make them.
pub(super) fn in_turn(changes: &[Change], outcomes: &Outcomes) -> Vec<usize> {
    let mut open = outcomes.open();
    open.sort_by_key(|&at| turn(&changes[at]));
    open
}

/// Makes those of the changes at `positions` that were admitted.
pub(super) async fn write<S: Service>(
    service: &mut S,
    changes: &[Change],
    positions: &[usize],
    outcomes: &mut Outcomes,
) -> Result<(), Error> {
    let open: Vec<_> = positions.iter().copied().filter(|&at| outcomes.is_open(at)).collect();
    let alike = open.chunk_by(|&one, &other| turn(&changes[one]) == turn(&changes[other]));
    let groups: Vec<_> = alike.flat_map(|alike| alike.chunks(S::GROUP)).collect();
    for group in groups {
        let mut work = Work::new(group.iter().map(|&at| (at, &changes[at])), service.zone());
        stages(service, &mut work, Some(changes)).await?;
        for (at, edits) in std::mem::take(&mut work.edits) {
            let edits: Vec<_> = edits.into_iter().map(|(_, edit)| edit).collect();
            outcomes.settle(at, conclude(&changes[at], service.kept(&changes[at].name, &edits)));
        }
        undo(service, work, changes, outcomes).await?;
    }
    Ok(())
}

/// What makes no new set goes first, so that a full quota cannot hold it up. A switch to or from a CNAME goes apart from
/// the rest, which keeps its gap short.
fn turn(change: &Change) -> (bool, bool) {
    (change.grows(), change.records.iter().any(|edit| is_in_the_way(edit, change)))
}

fn admit_one<S: Service>(service: &S, change: &Change, others: &[Change]) -> Result<(), Outcome> {
    let mut altered =
        change.edits_in(service.zone()).filter(|edit| edit.alters() && edit.name.is_within(service.zone()));
    altered.try_for_each(|edit| service.vet(edit)).map_err(Outcome::Refused)?;
    service.listing().admit(change, others, service.zone(), S::ABILITIES)
}

/// With the `changes` that the work came from, each must still find its records as it expects once its marker stands.
async fn stages(service: &mut impl Service, work: &mut Work, changes: Option<&[Change]>) -> Result<(), Error> {
    service.prepare(work).await?;
    for steps in STAGES {
        let mut has_sent = false;
        for &step in steps {
            has_sent |= service.send(work, step).await?;
        }
        if has_sent {
            verify(service, work, steps).await?;
        }
        if let Some(changes) = changes.filter(|_| steps == [Step::Mark]) {
            let is_as_expected = |edit: &Edit| service.listing().has(edit, edit.before.as_ref());
            let mut marked = work.at(Step::Mark);
            marked.retain(|&at| !changes[at].records.iter().all(is_as_expected));
            for at in marked {
                work.overtake(at);
            }
        }
    }
    Ok(())
}

/// Stops the changes whose edits of these steps do not show.
async fn verify<S: Service>(service: &mut S, work: &mut Work, steps: &[Step]) -> Result<(), Error> {
    let mut waits = S::LAG.iter();
    loop {
        service.read_back().await?;
        let (listing, wait) = (service.listing(), waits.next());
        let is_lost = |(step, edit): &&(Step, Edit)| {
            // Until the waits are over, a set that lacks some of its values may only be late.
            let is_trimmed = is_part_of(listing.set(&edit.name, edit.kind), edit.after.as_ref());
            let is_final = *step == Step::Put && is_trimmed && wait.is_none();
            steps.contains(step) && !listing.has(edit, edit.after.as_ref()) && !is_final
        };
        let lost = work.edits.iter().filter_map(|(at, edits)| Some((*at, edits.iter().find(is_lost)?.1.clone())));
        let (overtaken, lost): (Vec<_>, Vec<_>) = lost.partition(|(_, edit)| has_anothers(listing, edit));
        for (at, _) in overtaken {
            work.overtake(at);
        }
        if let Some(wait) = wait.filter(|_| !lost.is_empty()) {
            tokio::time::sleep(*wait).await;
            continue;
        }
        for (at, edit) in lost {
            work.refuse(at, service.unlisted(&edit));
        }
        return Ok(());
    }
}

/// Whether the edit's set has a value that is on neither of its sides.
fn has_anothers<H>(listing: &Listing<H>, edit: &Edit) -> bool {
    let mut stored = listing.set(&edit.name, edit.kind).into_iter().flat_map(|set| &set.values);
    stored.any(|value| edit.values().all(|ours| ours != value))
}

/// The outcome of a change that has gone through every stage, and has left these records at its name.
fn conclude(change: &Change, mut stored: Records) -> Outcome {
    stored.retain(|kind, _| change.after(*kind).is_some());
    let is_kept = |edit: &Edit| !edit.alters() || stored.get(&edit.kind) == edit.after.as_ref();
    if change.records.iter().all(is_kept) { Outcome::Done } else { Outcome::Altered(stored) }
}

/// Puts back what the stopped changes have replaced, and settles them.
async fn undo(
    service: &mut impl Service,
    work: Work,
    changes: &[Change],
    outcomes: &mut Outcomes,
) -> Result<(), Error> {
    let inverses: Vec<_> = work.stopped.keys().map(|&at| (at, inverse(service.listing(), &changes[at]))).collect();
    let mut undoing = Work::new(inverses.iter().map(|(at, change)| (*at, change)), service.zone());
    stages(service, &mut undoing, None).await?;
    for (at, why) in work.stopped {
        // What could not be put back is not as the caller believes.
        let is_back = |edit: &Edit| service.listing().has(edit, edit.before.as_ref());
        let why = why.filter(|_| changes[at].edits_in(service.zone()).all(is_back));
        outcomes.settle(at, why.map_or(Outcome::Stale, Outcome::Refused));
    }
    Ok(())
}

/// The change that takes back what `change` has done so far. It removes nothing that someone else has written.
fn inverse<H>(listing: &Listing<H>, change: &Change) -> Change {
    let is_contested = has_anothers(listing, &change.marker);
    let invert = |edit: &Edit| {
        let now = listing.set(&edit.name, edit.kind).cloned();
        let is_untouched = !edit.alters() || listing.has(edit, edit.before.as_ref());
        // A service that takes one call for each record may have stopped in the middle of a set.
        let after =
            if is_untouched || is_contested || has_anothers(listing, edit) { now.clone() } else { edit.before.clone() };
        Edit { before: now, after, ..edit.clone() }
    };
    let mut marker = invert(&change.marker);
    if let Some((RecordSet { values, .. }, ours)) = marker.after.as_mut().zip(change.marker.after.as_ref())
        && is_contested
        && change.marker.alters()
    {
        values.retain(|value| !ours.values.contains(value));
    }
    let (records, retired) = (change.records.iter().map(invert).collect(), change.retired.iter().map(invert).collect());
    Change { name: change.name.clone(), records, marker, retired }
}
