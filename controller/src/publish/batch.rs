//! One batch of names: what is wanted, what is there, the ledger, the write, and what became of each.

use std::collections::{BTreeMap, BTreeSet};

use nameplate_intent::{
    Fqdn,
    config::Source,
    ledger::{Deletion, DeletionState, Entry},
};
use tracing::{debug, info, warn};

use super::{Fault, Millis, Publisher, after, agenda::State, brake};
use crate::{
    claim::Wanted,
    index::Settled,
    plan::{Action, Foreign, Seen, Step},
    provider::{Change, Outcome, Purpose},
    status::{Problem, Reason, Standing},
};

/// After this many writes in a row that find the name changed, it goes on to its back-off.
const MAX_STALE: u8 = 3;
/// How often a deletion looks whether the watches have caught up.
const WAIT_FOR_WATCHES: Millis = 2000;

/// A name that needs comparing with the zone. With no records wanted, its grace is over.
struct Job {
    name: Fqdn,
    wanted: Wanted,
    clock: u64,
}

/// A job whose change is to be sent.
struct Write {
    job: Job,
    /// `None` for a deletion.
    action: Option<Action>,
    /// Whether this write's entry is the name's first in the ledger.
    is_first: bool,
}

impl Publisher {
    pub(super) async fn settle_batch(&mut self, now: Millis) -> Result<(), Fault> {
        let (names, may_delete) = self.agenda.batch(now);
        let jobs: Vec<_> = names.iter().filter_map(|name| self.look(name, now, may_delete)).collect();
        let names: Vec<_> = jobs.iter().map(|job| job.name.clone()).collect();
        let requeue = |this: &mut Self| names.iter().for_each(|name| this.agenda.hurry(name));

        let jobs = self.read(jobs, now).await.inspect_err(|_| requeue(self))?;
        let mut verdict = None;
        let planned: Vec<_> = jobs.into_iter().filter_map(|job| self.decide(job, now, &mut verdict)).collect();
        if planned.is_empty() {
            return Ok(());
        }
        // The ledger comes first: a record that it does not know of could not be found again without a zone transfer.
        self.task.save(&mut self.book).await.inspect_err(|_| requeue(self))?;
        let (writes, changes): (Vec<_>, Vec<_>) = {
            // Reading and saving took time, in which a name may have been wanted again.
            let zone = &self.task.index.lock().zones[self.task.zone];
            planned
                .into_iter()
                .filter(|(write, _)| write.action.is_some() || !zone.changed.contains(&write.job.name))
                .unzip()
        };
        let outcomes = self.provider.write(&changes, &self.task.fence).await;
        let mut result = Ok(());
        for ((write, change), outcome) in writes.into_iter().zip(changes).zip(outcomes) {
            result = result.and(self.conclude(&write, change, outcome, now));
        }
        result
    }

    /// Finds what is wanted at `name`. Gives a job, unless the name is in its grace or is nothing to us.
    fn look(&mut self, name: &Fqdn, now: Millis, may_delete: bool) -> Option<Job> {
        let job = self.job(name, true);
        if !job.wanted.records.is_empty() {
            self.agenda.leaving.remove(name);
            return Some(job);
        }
        self.report(&job, Standing::Pending, false);
        let seen = self.agenda.get(name).and_then(|tracked| tracked.seen.as_ref());
        let entry = match self.book.get(name) {
            Some(entry) => Entry { shared_with: job.wanted.shared_with.clone(), ..entry.clone() },
            // The listing shows our marker on a name that the ledger has lost.
            None if seen.is_some_and(|seen| self.planner.is_ours(name, seen)) => job.wanted.entry(),
            None => {
                self.agenda.forget(name);
                return None;
            }
        };
        if job.wanted.left_alone {
            self.book.set(name, Entry { deletion: None, ..entry });
            self.agenda.leaving.remove(name);
            self.agenda.set(name, State::Blocked, None);
            return None;
        }
        let has_grace = entry.source != Source::Headless && entry.deletion.is_none();
        let end = if has_grace { after(now, self.task.config.deletion.grace.get()) } else { now };
        let end = *self.agenda.leaving.entry(name.clone()).or_insert(end);
        // The object that wants the name may be one that we cannot see.
        let end = if end <= now && self.task.index.lock().is_behind() { now + WAIT_FOR_WATCHES } else { end };
        let state = if entry.is_held() { State::Held } else { State::Leaving };
        self.book.set(name, entry);
        self.agenda.track(name).since = None;
        if end > now {
            self.agenda.set(name, state, Some(end));
        } else if !may_delete {
            self.agenda.put_off(name);
        }
        (end <= now && may_delete).then_some(job)
    }

    /// What is wanted at `name`, either under its present holder or as if it were free.
    fn job(&self, name: &Fqdn, is_held: bool) -> Job {
        let zone = &self.task.index.lock().zones[self.task.zone];
        let holder = self.book.get(name).filter(|_| is_held).and_then(|entry| entry.holder.as_ref());
        Job { name: name.clone(), wanted: zone.wanted(name, holder), clock: zone.clock() }
    }

    /// Reads the names whose records are not known, and drops the jobs of those that cannot be read.
    async fn read(&mut self, mut jobs: Vec<Job>, now: Millis) -> Result<Vec<Job>, Fault> {
        let is_unknown =
            |this: &Self, job: &Job| this.agenda.get(&job.name).is_none_or(|tracked| tracked.seen.is_none());
        let unknown = jobs.iter().filter(|job| is_unknown(self, job));
        let names: BTreeSet<_> = unknown.flat_map(|job| self.planner.witnesses(&job.name)).collect();
        if names.is_empty() {
            return Ok(jobs);
        }
        let names = Vec::from_iter(names);
        let (mut stored, mut failures) = (BTreeMap::new(), BTreeMap::new());
        let answers = self.provider.read(&names, Purpose::Read).await?;
        for (name, answer) in names.into_iter().zip(answers) {
            match answer {
                Ok(records) => drop(stored.insert(name, records)),
                Err(cause) => drop(failures.insert(name, cause)),
            }
        }
        jobs.retain(|job| {
            if !is_unknown(self, job) {
                return true;
            }
            let failure = self.planner.witnesses(&job.name).iter().find_map(|witness| failures.get(witness));
            match failure {
                Some(cause) => self.refused(job, cause, false, now),
                None => self.agenda.track(&job.name).seen = Some(self.planner.see(&job.name, &stored)),
            }
            failure.is_none()
        });
        Ok(jobs)
    }

    /// Plans one job, and puts what it needs into the ledger. `verdict` is the brake's, once it has been asked.
    fn decide(&mut self, job: Job, now: Millis, verdict: &mut Option<DeletionState>) -> Option<(Write, Change)> {
        let seen = self.agenda.get(&job.name)?.seen.clone()?;
        if !job.wanted.records.is_empty() {
            return self.decide_wanted(job, &seen);
        }
        let Some(change) = self.planner.remove(&job.name, &seen) else {
            self.release(&job.name, now);
            return None;
        };
        if self.book.get(&job.name).is_some_and(|entry| entry.deletion.is_none() && brake::watches(entry.source)) {
            let state = *verdict.get_or_insert_with(|| self.brake(now));
            self.book.edit(&job.name, |entry| entry.deletion = Some(Deletion { state, at: now }));
        }
        if self.book.get(&job.name).is_some_and(Entry::is_held) {
            if self.agenda.set(&job.name, State::Held, None) {
                let zone = self.task.config().id();
                warn!(zone, name = %job.name, "holding a deletion until `nameplate approve-deletions {zone}`");
            }
            return None;
        }
        // A name that another claim waits for changes hands in one write, with no gap.
        let successor = self.job(&job.name, false);
        if successor.wanted.records.is_empty() {
            Some((Write { job, action: None, is_first: false }, change))
        } else {
            self.agenda.leaving.remove(&job.name);
            self.decide_wanted(successor, &seen)
        }
    }

    fn decide_wanted(&mut self, job: Job, seen: &Seen) -> Option<(Write, Change)> {
        let name = &job.name;
        let old = self.book.get(name);
        let (is_first, unconfirmed) = (old.is_none(), old.is_some_and(|entry| entry.unconfirmed));
        let rights = job.wanted.rights(old);
        let records = self.provider.adapt(name, job.wanted.records.clone(), &seen.records);
        match self.planner.plan(name, &records, seen, rights) {
            Step::Keep => {
                self.book.set(name, job.wanted.entry());
                self.published(&job, false);
                None
            }
            Step::Blocked(foreign) => {
                self.book.edit(name, |entry| *entry = Entry { unconfirmed, ..job.wanted.entry() });
                self.blocked(&job, &foreign, !is_first && !unconfirmed, rights.adopt);
                None
            }
            Step::Write(action, mut change) => {
                if !self.provider.is_atomic() {
                    self.planner.cover_both_sides(&mut change);
                }
                let unconfirmed = matches!(action, Action::Adopt(_)) || (unconfirmed && action == Action::Create);
                self.book.set(name, Entry { unconfirmed, ..job.wanted.entry() });
                Some((Write { job, action: Some(action), is_first }, *change))
            }
        }
    }

    fn conclude(&mut self, write: &Write, change: Change, outcome: Outcome, now: Millis) -> Result<(), Fault> {
        let (job, name) = (&write.job, &write.job.name);
        if outcome == Outcome::Done {
            self.done(write, change, now);
            return Ok(());
        }
        if write.is_first && write.action != Some(Action::Update) {
            self.book.edit(name, |entry| entry.unconfirmed = true);
        }
        let tracked = self.agenda.track(name);
        tracked.seen = None;
        tracked.stale = if outcome == Outcome::Stale { tracked.stale.saturating_add(1) } else { 0 };
        let is_restless = tracked.stale >= MAX_STALE;
        let had_records = write.action == Some(Action::Update);
        match outcome {
            Outcome::Refused(cause) => self.refused(job, &cause, had_records, now),
            Outcome::Stale if is_restless => self.refused(job, "its records keep changing under us", had_records, now),
            Outcome::Stale | Outcome::Done => self.agenda.hurry(name),
            Outcome::Failed(error) => {
                if write.action.is_some() {
                    self.agenda.set(name, State::Pending, None);
                }
                self.agenda.hurry(name);
                return Err(error.into());
            }
        }
        Ok(())
    }

    fn done(&mut self, write: &Write, change: Change, now: Millis) {
        let (zone, name) = (self.task.config().id(), &write.job.name);
        if !self.provider.is_atomic() && change.drops_a_type() {
            // Its marker still lists the types that have gone.
            self.agenda.hurry(name);
        }
        let seen = Seen::after(change);
        let values = || {
            seen.records
                .values()
                .flat_map(|set| &set.values)
                .take(8)
                .map(ToString::to_string)
                .collect::<Vec<_>>()
                .join(" ")
        };
        match &write.action {
            // Headless names follow every pod, and would drown the rest.
            _ if write.job.wanted.source == Source::Headless => debug!(zone, %name, values = values(), "published"),
            Some(Action::Adopt(from)) => info!(zone, %name, values = values(), from = from.adopt_from(), "adopted"),
            Some(_) => info!(zone, %name, values = values(), "published"),
            None => info!(zone, %name, "deleted"),
        }
        if write.action.is_none() {
            return self.release(name, now);
        }
        let tracked = self.agenda.track(name);
        tracked.seen = Some(seen);
        if let Some(since) = tracked.since {
            self.task.metrics.published(self.task.config().id(), since.elapsed());
        }
        self.book.edit(name, |entry| entry.unconfirmed = false);
        self.published(&write.job, true);
    }

    /// Lets go of a name that has no record of ours. The claims that its holder kept out get their turn.
    fn release(&mut self, name: &Fqdn, now: Millis) {
        self.book.count_deletion(name, brake::window_start(now));
        self.book.remove(name);
        self.agenda.forget(name);
        self.agenda.hurry(name);
    }

    fn published(&mut self, job: &Job, written: bool) {
        let tracked = self.agenda.track(&job.name);
        (tracked.since, tracked.stale) = (None, 0);
        tracked.backoff.reset();
        self.agenda.set(&job.name, State::Published, None);
        self.report(job, Standing::Published { written }, false);
    }

    /// The name is someone else's. It is read again at the next resync, or when its claims change.
    fn blocked(&mut self, job: &Job, foreign: &Foreign, was_ours: bool, may_adopt: bool) {
        let (zone, name) = (self.task.config().id(), &job.name);
        let cure = match foreign.adopt_from() {
            _ if was_ours => "; it was taken from us, and is not taken back until those records are removed".into(),
            Some(from) if may_adopt => format!("; remove them, or add {{from: {from}}} to the zone's adopt"),
            _ => String::new(),
        };
        let problem = Problem::new(Reason::ForeignRecord, format_args!("{name} in zone {zone} {foreign}{cure}"));
        if self.agenda.set(name, State::Blocked, None) {
            warn!(zone, %name, "{}", problem.message);
        }
        self.agenda.track(name).since = None;
        self.report(job, Standing::Failed(problem), false);
    }

    /// The service will not take the name. It is tried again on its own back-off.
    fn refused(&mut self, job: &Job, cause: &str, keep_published: bool, now: Millis) {
        let (zone, name) = (self.task.config().id(), &job.name);
        let retry = after(now, self.agenda.track(name).backoff.next());
        if self.agenda.set(name, State::Blocked, Some(retry)) {
            warn!(zone, %name, cause, "a name was refused; retrying");
        }
        let problem = Problem::new(Reason::Refused, format_args!("zone {zone} refused {name}: {cause}"));
        self.report(job, Standing::Failed(problem), keep_published);
    }

    fn report(&self, job: &Job, standing: Standing, keep_published: bool) {
        let settled = Settled { clock: job.clock, wanted: &job.wanted, standing, keep_published };
        self.task.index.lock().settle(self.task.zone, &job.name, &settled);
    }
}
