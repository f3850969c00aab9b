//! Writes through a sidecar, which has no condition, no atomicity and no result for each record.
//!
//! So each change is compared with a fresh listing and made in steps, in an order that is safe to break off anywhere. A
//! listing then shows what was kept, and a change that was not is undone.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use nameplate_core::{
    provider::{Change, Edit, Error, ErrorKind, Fence, Outcome, Purpose},
    record::{Records, Type},
};

use super::{
    Sidecar, Ttl,
    client::{Changes, Endpoint},
    listing::{LAG, Listing},
};
use crate::{
    batch::{Batches, Outcomes},
    change::{canary, cname_clash, exposed_name, is_part_of, publishes, vet, vet_delegation},
};

/// The most changes in one request. Fewer are sent to a sidecar that is slow.
pub(super) const BATCH: usize = 50;
/// external-dns's server gives up on an answer after 10 seconds. So batches shrink when one takes half of that, and grow
/// back while they are quick.
const SLOW: Duration = Duration::from_secs(5);
const QUICK: Duration = Duration::from_secs(2);

/// A sidecar makes the parts of one request in any order, so each step is a request of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    /// Make or change the marker.
    Mark,
    /// Remove what cannot stand beside the new records: a CNAME, or everything else for a CNAME's sake.
    Clear,
    /// Make and change records.
    Put,
    /// Remove the records that are left over, and a former owner's markers.
    Retire,
    /// Remove the marker.
    Unmark,
}

/// Each stage must show in a listing before the next begins.
const STAGES: [&[Step]; 3] = [&[Step::Mark, Step::Clear, Step::Put], &[Step::Retire], &[Step::Unmark]];

struct Task {
    step: Step,
    edit: Edit,
    /// The new set as it is sent.
    endpoint: Option<Endpoint>,
}

/// Changes on their way, by position.
#[derive(Default)]
struct Work {
    tasks: BTreeMap<usize, Vec<Task>>,
    refused: BTreeMap<usize, String>,
}

struct Writer<'a> {
    sidecar: &'a mut Sidecar,
    fence: &'a Fence,
    listing: Listing,
    /// The sidecar has been seen to take a write, so a failure is not the whole zone's.
    works: bool,
}

pub(super) async fn write(
    sidecar: &mut Sidecar,
    changes: &[Change],
    fence: &Fence,
    outcomes: &mut Outcomes,
) -> Result<(), Error> {
    if changes.is_empty() {
        return Ok(());
    }
    let listing = sidecar.list(Purpose::Read).await?;
    let mut writer = Writer { sidecar, fence, listing, works: false };
    writer.admit_all(changes, outcomes);
    if writer.listing.is_empty() && !outcomes.open().is_empty() {
        writer.listing = writer.sidecar.prove(Listing::default(), fence).await?;
        writer.works = true;
        writer.admit_all(changes, outcomes);
    }
    let mut open = outcomes.open();
    open.sort_by_key(|&at| turn(&changes[at]));
    for group in open.chunk_by(|&one, &other| turn(&changes[one]) == turn(&changes[other])) {
        let mut work = writer.plan(group.iter().map(|&at| (at, &changes[at])));
        writer.run(&mut work, changes, outcomes).await?;
    }
    Ok(())
}

/// What makes no new set goes first, so that a full quota cannot hold it up. A switch to or from a CNAME goes apart from
/// the rest, which keeps its gap short.
fn turn(change: &Change) -> (bool, bool) {
    (change.grows(), change.records.iter().any(|edit| is_in_the_way(edit, change)))
}

/// Whether the edit removes a set that must go before the change's new ones can be made.
fn is_in_the_way(edit: &Edit, change: &Change) -> bool {
    let clashes = change.creates_cname() || (edit.kind == Type::Cname && change.records.iter().any(Edit::creates));
    clashes && edit.removes() && edit.name == change.name
}

impl Writer<'_> {
    fn admit_all(&self, changes: &[Change], outcomes: &mut Outcomes) {
        for at in outcomes.open() {
            if let Err(outcome) = self.admit(&changes[at], changes) {
                outcomes.settle(at, outcome);
            }
        }
    }

    fn admit(&self, change: &Change, others: &[Change]) -> Result<(), Outcome> {
        let (zone, name) = (&self.sidecar.zone, &change.name);
        vet(change, zone, false).map_err(Outcome::Refused)?;
        let mut altered = change.edits_in(zone).filter(|edit| edit.alters());
        altered.try_for_each(|edit| self.sidecar.covers(&edit.name)).map_err(Outcome::Refused)?;
        if !change.edits_in(zone).all(|edit| self.listing.has(edit, edit.before.as_ref())) {
            return Err(Outcome::Stale);
        }
        if let Some(why) = self.listing.cuts.occlusion(&exposed_name(change), zone).filter(|_| publishes(change)) {
            return Err(Outcome::Refused(why));
        }
        vet_delegation(change, self.listing.names().chain(&self.listing.others), others).map_err(Outcome::Refused)?;
        let stays = |kind| {
            let is_edited = change.edits_in(zone).any(|edit| edit.name == *name && edit.kind == kind);
            self.listing.set(name, kind).is_some() && !is_edited
        };
        let has_others = Type::SEPARATE.into_iter().any(stays) || self.listing.others.contains(name);
        if (change.creates_cname() && has_others) || (change.records.iter().any(Edit::creates) && stays(Type::Cname)) {
            return Err(Outcome::Refused(cname_clash(name)));
        }
        Ok(())
    }

    fn plan<'c>(&self, changes: impl Iterator<Item = (usize, &'c Change)>) -> Work {
        let tasks = |change: &Change| {
            let step = |edit: &Edit| match (edit.name == change.marker.name, edit.removes()) {
                (true, false) => Step::Mark,
                (true, true) => Step::Unmark,
                (false, true) if is_in_the_way(edit, change) => Step::Clear,
                (false, false) if change.records.contains(edit) => Step::Put,
                (false, _) => Step::Retire,
            };
            let edits = change.edits_in(&self.sidecar.zone).filter(|edit| edit.alters());
            edits
                .map(|edit| Task { step: step(edit), edit: edit.clone(), endpoint: self.listing.draft(edit) })
                .collect()
        };
        Work { tasks: changes.map(|(at, change)| (at, tasks(change))).collect(), refused: BTreeMap::new() }
    }

    /// Lets the sidecar amend the records, as external-dns does before it plans. Markers do not pass through there.
    async fn adjust(&mut self, work: &mut Work) -> Result<(), Error> {
        let mut batches = Batches::pack(work.at(Step::Put).into_iter().map(|at| (at, [])), []);
        let mut answers = false;
        while let Some(batch) = batches.pop() {
            let drafts: Vec<_> = work.of(&batch, Step::Put).filter_map(|task| task.endpoint.clone()).collect();
            let adjusted = match self.sidecar.client.adjust(&drafts).await? {
                Ok(endpoints) => Listing::new(endpoints, &self.sidecar.zone),
                Err(error) => {
                    if !std::mem::replace(&mut answers, true) {
                        self.sidecar.client.adjust(&[]).await??;
                    }
                    if let Some(at) = batches.bisect(batch) {
                        work.refuse(at, error.message);
                    }
                    continue;
                }
            };
            for at in batch {
                let mut puts = work.tasks.get_mut(&at).into_iter().flatten().filter(|task| task.step == Step::Put);
                let turned_down = puts.find_map(|Task { edit, endpoint, .. }| {
                    *endpoint = adjusted.endpoint(edit).cloned();
                    let kept =
                        adjusted.set(&edit.name, edit.kind).filter(|kept| is_part_of(Some(kept), edit.after.as_ref()));
                    let Some((kept, asked)) = kept.zip(edit.after.as_mut()) else {
                        return Some(format!("{} records of {}", edit.kind, edit.name));
                    };
                    asked.values.clone_from(&kept.values);
                    None
                });
                if let Some(what) = turned_down {
                    work.refuse(
                        at,
                        format!("{} drops or rewrites the {what} when asked to adjust them", self.sidecar.client),
                    );
                }
            }
        }
        Ok(())
    }

    async fn run(&mut self, work: &mut Work, changes: &[Change], outcomes: &mut Outcomes) -> Result<(), Error> {
        self.stages(work).await?;
        for (at, tasks) in std::mem::take(&mut work.tasks) {
            let outcome = self.conclude(&changes[at], tasks);
            outcomes.settle(at, outcome);
        }
        let inverses: Vec<_> = work.refused.keys().filter_map(|&at| Some((at, self.inverse(&changes[at])?))).collect();
        let mut undoing = self.plan(inverses.iter().map(|(at, change)| (*at, change)));
        self.stages(&mut undoing).await?;
        for (at, why) in std::mem::take(&mut work.refused) {
            // What could not be put back is not as the caller believes.
            outcomes.settle(at, if undoing.tasks.contains_key(&at) { Outcome::Refused(why) } else { Outcome::Stale });
        }
        Ok(())
    }

    /// The outcome of a change that has gone through every stage, by what the listing shows of it.
    fn conclude(&mut self, change: &Change, tasks: Vec<Task>) -> Outcome {
        for Edit { name, kind, after, .. } in tasks.into_iter().map(|task| task.edit) {
            let ttl = after.zip(self.listing.set(&name, kind));
            let ttl = ttl.map(|(asked, listed)| Ttl { asked: asked.ttl, listed: listed.ttl });
            match ttl.filter(|ttl| ttl.asked != ttl.listed && (ttl.listed == 0 || name == change.marker.name)) {
                Some(ttl) => self.sidecar.ttls.insert((name, kind), ttl),
                None => self.sidecar.ttls.remove(&(name, kind)),
            };
        }
        let mut stored: Records = self.sidecar.records(&self.listing, &change.name);
        stored.retain(|kind, _| change.after(*kind).is_some());
        let is_kept = |edit: &Edit| !edit.alters() || stored.get(&edit.kind) == edit.after.as_ref();
        if change.records.iter().all(is_kept) { Outcome::Done } else { Outcome::Altered(stored) }
    }

    async fn stages(&mut self, work: &mut Work) -> Result<(), Error> {
        self.adjust(work).await?;
        for steps in STAGES {
            let mut sent = false;
            for &step in steps {
                sent |= self.step(work, step).await?;
            }
            if sent {
                self.verify(work, steps).await?;
            }
        }
        Ok(())
    }

    /// Says whether anything was sent.
    async fn step(&mut self, work: &mut Work, step: Step) -> Result<bool, Error> {
        let mut batches = Batches::pack(work.at(step).into_iter().map(|at| (at, [1])), [BATCH]);
        let mut sent = false;
        while let Some(mut batch) = batches.pop() {
            batches.retry(batch.split_off(self.sidecar.batch_size.min(batch.len())));
            let mut request = Changes::default();
            batch.retain(|&at| {
                let differs = |task: &&Task| self.listing.diff(&task.edit, task.endpoint.as_ref(), &mut request);
                work.of(&[at], step).filter(differs).count() > 0
            });
            if batch.is_empty() {
                continue;
            }
            sent = true;
            for task in work.of(&batch, step).filter(|_| step == Step::Unmark) {
                self.sidecar.evidence.removing(&task.edit.name);
            }
            let error = match self.apply(&request, batch.len()).await {
                Ok(Some(error)) => error,
                Ok(None) => {
                    self.works = true;
                    continue;
                }
                // The sidecar may have run out of time. If it still lists, the rest goes out in smaller batches.
                Err(error) if error.kind == ErrorKind::Unreachable && batch.len() > 1 => {
                    self.listing = self.sidecar.list(Purpose::Verify).await?;
                    batches.retry(batch);
                    continue;
                }
                Err(error) => return Err(error),
            };
            // Part of the request may have been made, and must not be sent again.
            self.listing = self.sidecar.list(Purpose::Verify).await?;
            if !self.works {
                self.try_canary().await?;
            }
            if let Some(at) = batches.bisect(batch) {
                let sets: Vec<_> =
                    work.of(&[at], step).map(|task| format!("{} {}", task.edit.name, task.edit.kind)).collect();
                work.refuse(at, format!("other records are taken, but for {} {error}", sets.join(" and ")));
            }
        }
        Ok(sent)
    }

    /// Sends a request with `size` changes, and learns from it how many the next may have.
    async fn apply(&mut self, request: &Changes, size: usize) -> Result<Option<Error>, Error> {
        let start = Instant::now();
        let result = self.sidecar.client.apply(request, self.fence).await;
        let most = &mut self.sidecar.batch_size;
        if start.elapsed() >= SLOW || result.as_ref().is_err_and(|error| error.kind == ErrorKind::Unreachable) {
            *most = (size / 2).max(1);
        } else if result == Ok(None) && size == *most && start.elapsed() < QUICK {
            *most = (size + size.div_ceil(4)).min(BATCH);
        }
        result
    }

    /// Fails if the sidecar takes no write at all.
    async fn try_canary(&mut self) -> Result<(), Error> {
        let edit = canary(&self.sidecar.marker_domain)?;
        for wanted in [self.listing.draft(&edit), None] {
            let mut request = Changes::default();
            if self.listing.diff(&edit, wanted.as_ref(), &mut request) {
                self.sidecar.client.apply(&request, self.fence).await?.map_or(Ok(()), Err)?;
                self.listing = self.sidecar.list(Purpose::Verify).await?;
            }
        }
        self.works = true;
        Ok(())
    }

    async fn verify(&mut self, work: &mut Work, steps: &[Step]) -> Result<(), Error> {
        let mut waits = LAG.into_iter();
        loop {
            self.listing = self.sidecar.list(Purpose::Verify).await?;
            let wait = waits.next();
            let is_lost = |Task { step, edit, .. }: &&Task| {
                // Until the waits are over, a set that lacks some of its values may only be late.
                let is_trimmed = is_part_of(self.listing.set(&edit.name, edit.kind), edit.after.as_ref());
                let is_final = *step == Step::Put && is_trimmed && wait.is_none();
                steps.contains(step) && !self.listing.has(edit, edit.after.as_ref()) && !is_final
            };
            let lost: Vec<_> = work
                .tasks
                .iter()
                .filter_map(|(at, tasks)| Some((*at, tasks.iter().find(is_lost)?.edit.clone())))
                .collect();
            if let Some(wait) = wait.filter(|_| !lost.is_empty()) {
                tokio::time::sleep(wait).await;
                continue;
            }
            for (at, Edit { name, kind, .. }) in lost {
                let why = format!(
                    "{} took a change to the {kind} records of {name}, but does not list it; check that it supports the \
                     type, has the zone and is not in dry-run mode",
                    self.sidecar.client
                );
                work.refuse(at, why);
            }
            return Ok(());
        }
    }

    /// The change that puts back what `change` has replaced so far, unless someone else has written there too.
    fn inverse(&self, change: &Change) -> Option<Change> {
        let invert = |edit: &Edit| {
            let now = self.listing.set(&edit.name, edit.kind).cloned();
            if self.listing.has(edit, edit.before.as_ref()) {
                return Some(Edit { before: now.clone(), after: now, ..edit.clone() });
            }
            // A sidecar that makes one call for each record may have stopped in the middle of a set.
            let is_ours = now.iter().flat_map(|set| &set.values).all(|value| edit.values().any(|ours| ours == value));
            (edit.alters() && is_ours).then(|| Edit { before: now, after: edit.before.clone(), ..edit.clone() })
        };
        Some(Change {
            name: change.name.clone(),
            records: change.records.iter().map(invert).collect::<Option<_>>()?,
            marker: invert(&change.marker)?,
            retired: change.retired.iter().map(invert).collect::<Option<_>>()?,
        })
    }
}

impl Work {
    /// The changes that have something to do in `step`.
    fn at(&self, step: Step) -> Vec<usize> {
        self.tasks.iter().filter(|(_, tasks)| tasks.iter().any(|task| task.step == step)).map(|(at, _)| *at).collect()
    }

    fn of(&self, changes: &[usize], step: Step) -> impl Iterator<Item = &Task> {
        changes.iter().filter_map(|at| self.tasks.get(at)).flatten().filter(move |task| task.step == step)
    }

    fn refuse(&mut self, change: usize, why: String) {
        self.tasks.remove(&change);
        self.refused.insert(change, why);
    }
}
