//! What became of a key: the queue, the ledger, the log and the key's objects each learn their part.

use nameplate_core::{
    capacity::Shortfall,
    claim::Desired,
    decide::{Decision, Verdict},
    history::Cause,
    marker::Marker,
    plan::{Action, Foreign, Observed},
    problem::{Explanation, Fate, Problem},
    provider::{Change, Edit, Outcome},
    time::Millis,
};
use nameplate_intent::SetKey;
use nameplate_sources::{report::Status, zone::Settled};
use tracing::warn;

use super::Publisher;
use crate::publish::{task::Fault, work_queue::State};

/// After this many writes in a row that find the name changed, it goes on to its back-off.
const MAX_STALE: u8 = 3;
/// The least and the most time between two looks at a name that the service does not serve yet.
const POLL: std::ops::RangeInclusive<Millis> = 1024..=16_384;

/// A key, with what it was decided that it should have.
pub struct Job {
    pub key: SetKey,
    pub desired: Desired,
    /// The zone's revision in the index, at the decision.
    pub revision: u64,
    /// See [`Decision::shortfall`].
    shortfall: Option<Shortfall>,
    /// Whether it is leaving although an object of its holder still asks for it.
    pub has_lost_address: bool,
    /// See [`Decision::rests_on_peers`].
    pub rests_on_peers: bool,
}

impl Job {
    pub fn new(key: SetKey, revision: u64, decision: Decision) -> (Self, Verdict) {
        let Decision { desired, entry, shortfall, grace, rests_on_peers, verdict } = decision;
        let awaits_endpoints = desired.awaits_endpoints && !desired.left_alone && entry.is_some();
        let has_lost_address = grace.map_or(awaits_endpoints, |grace| grace.is_asked_for);
        (Self { key, desired, revision, shortfall, has_lost_address, rests_on_peers }, verdict)
    }
}

/// A job whose change is sent.
pub struct Write {
    pub job: Job,
    /// `None` for a deletion.
    pub action: Option<Action>,
    /// Whether this write's entry is the key's first in the ledger.
    pub is_first: bool,
    /// Whether it is a [`Verdict::Amend`].
    pub is_amendment: bool,
    /// Its cause and the user behind it, if the ledger has told those.
    pub cause: Option<(Cause, Option<String>)>,
}

impl Publisher {
    /// Takes what the provider made of a change. It fails if the fault was the whole zone's.
    pub(super) fn conclude(
        &mut self,
        write: &Write,
        change: Change,
        outcome: Outcome,
        now: Millis,
    ) -> Result<(), Fault> {
        let (job, key) = (&write.job, &write.job.key);
        let cause = match outcome {
            Outcome::Done | Outcome::Altered(_) => {
                self.done(write, change, outcome, now);
                return Ok(());
            }
            Outcome::Refused(cause) => Ok(Some(cause)),
            Outcome::Stale => Ok(None),
            Outcome::Failed(error) => Err(error),
        };
        self.unconfirm(write);
        let tracked = self.queue.track(key);
        tracked.observed = None;
        tracked.stale = if cause == Ok(None) { tracked.stale.saturating_add(1) } else { 0 };
        let cause = match cause {
            Ok(Some(_)) if self.zone.capacity.refused(key, &change, now) => {
                self.queue.suspect(key);
                None
            }
            Ok(None) if tracked.stale >= MAX_STALE => Some("its records keep changing under us".into()),
            Ok(cause) => cause,
            Err(error) => {
                if write.action.is_some() {
                    self.queue.set(key, State::Pending, None);
                }
                self.queue.push(key);
                return Err(error.into());
            }
        };
        let Some(cause) = cause else {
            self.queue.push(key);
            return Ok(());
        };
        let had_records =
            write.action == Some(Action::Update) && change.records.iter().any(|edit| edit.before.is_some());
        let (zone, why) = (self.task.zone().id().into(), Explanation::of_provider(&cause));
        self.failed(job, Problem::Refused { zone, name: key.name().clone(), why }, had_records, now);
        Ok(())
    }

    /// A key was entered for this write, which is not known to be made. Until it is, the key may still be adopted.
    pub(super) fn unconfirm(&mut self, write: &Write) {
        if write.is_first && write.action != Some(Action::Update) {
            self.zone.ledger.edit(&write.job.key, |entry| entry.unconfirmed = true);
        }
    }

    fn done(&mut self, write: &Write, change: Change, outcome: Outcome, now: Millis) {
        let key = &write.job.key;
        if !self.provider.is_atomic() && change.drops_a_type() {
            // Its marker still lists the types that have gone, and the next decision narrows it.
            self.queue.push(key);
        }
        if write.action.is_none() || self.queue.is_refused(key) {
            self.queue.retry_early();
        }
        // The keys that this one has taken the place of have nothing left to delete.
        for marker in change.retired.iter().filter_map(|edit| Marker::read(edit.before.as_ref()?).ok()) {
            self.queue.resynced(&marker.key, None);
        }
        let has_new_records = change.records.iter().any(Edit::alters);
        let old = change.records.iter().filter_map(|edit| Some((edit.kind, edit.before.clone()?))).collect();
        let mut observed = Observed::after(change);
        if write.is_amendment {
            self.tell_change(write, [&old, &observed.records], false, now);
            let tracked = self.queue.track(key);
            tracked.observe(Some(observed));
            tracked.stale = 0;
            return self.queue.push(key);
        }
        let is_repair = self.queue.is_settled(key) && has_new_records && write.cause.is_none();
        self.zone.capacity.written(key, write.job.shortfall);
        if let Outcome::Altered(kept) = outcome {
            self.zone.capacity.altered(key, std::mem::replace(&mut observed.records, kept.clone()), kept, now);
            // The next decision finds what is missing, and reports it.
            self.queue.push(key);
        }
        self.tell_change(write, [&old, &observed.records], is_repair, now);
        let Some(action) = &write.action else {
            self.zone.release(key, now);
            return self.released(&write.job, true);
        };
        self.rechecks.set_in_others_hands(key, write.job.rests_on_peers, now);
        if let Action::Adopt(Foreign::Nameplate(_)) = action {
            self.rechecks.adopted(key, now);
        }
        if is_repair {
            self.rechecks.compared(key, true);
        }
        let tracked = self.queue.track(key);
        // A change to a routing set says nothing of its siblings.
        tracked.observe(key.identifier().is_none().then_some(observed));
        tracked.written = now;
        if let Some(since) = tracked.since {
            self.task.metrics.published(self.task.zone().id(), since.elapsed());
        }
        self.zone.ledger.edit(key, |entry| entry.unconfirmed = false);
        self.published(&write.job, true, now);
    }

    /// The key has left the ledger. It is looked at once more, so that the claims which its holder kept out get their turn.
    pub(super) fn released(&mut self, job: &Job, was_deleted: bool) {
        if was_deleted {
            self.tell_fate(job, Fate::Deleted);
        } else {
            self.remark(&job.key, None);
        }
        self.task.state.lock().update(|index| index.release(self.task.zone, &job.key));
        self.forget(&job.key);
        self.queue.push(&job.key);
    }

    pub(super) fn forget(&mut self, key: &SetKey) {
        self.resync.touch(key);
        self.queue.forget(key);
        self.rechecks.forget(key);
        self.close_journal(key);
    }

    pub(super) fn published(&mut self, job: &Job, written: bool, now: Millis) {
        self.close_journal(&job.key);
        let tracked = self.queue.track(&job.key);
        let written = std::mem::take(&mut tracked.is_unannounced) || written;
        (tracked.since, tracked.stale) = (None, 0);
        if self.provider.is_pending(job.key.name()) {
            // The looks get rarer with time, and fall on round moments, so that one read serves many names.
            let step = ((now - tracked.written) / 2).clamp(*POLL.start(), *POLL.end());
            let step = 1 << step.ilog2();
            tracked.is_unannounced = written;
            self.queue.set(&job.key, State::Pending, Some((now / step + 1) * step));
            return self.report(job, Status::Pending, false);
        }
        let parting = self.zone.ledger.get(&job.key).and_then(|entry| entry.parting.as_ref());
        let parting = parting.filter(|parting| parting.is_held()).map(|parting| parting.owners.join(", "));
        let is_new = self.queue.set(&job.key, if parting.is_some() { State::Held } else { State::Published }, None);
        if let Some(owners) = parting.filter(|_| is_new) {
            let (zone, key) = (self.task.zone().id(), &job.key);
            warn!(
                zone, name = %key, owners,
                "holding the removal of addresses that peers no longer allows until `nameplate approve-deletions {zone} --only {}`",
                key.name().as_argument()
            );
        }
        let (zone, name) = (|| self.task.zone().id().into(), || job.key.name().clone());
        let contested = self.rechecks.is_contested(&job.key).then(|| Problem::Contested { zone: zone(), name: name() });
        let altered = job.shortfall.map(|shortfall| Problem::Altered { zone: zone(), name: name(), shortfall });
        self.remark(&job.key, contested.or(altered));
        self.report(job, Status::Published { written }, false);
    }

    /// A name that the service refuses is tried again on its own back-off.
    pub(super) fn failed(&mut self, job: &Job, problem: Problem, keep_published: bool, now: Millis) {
        let (zone, key) = (self.task.zone().id(), &job.key);
        if let Problem::Refused { why, .. } = &problem {
            if self.queue.refuse(key, now) {
                warn!(zone, name = %key, cause = why.to_string(), "a name was refused; retrying");
            }
        } else {
            if self.queue.set(key, State::Blocked, None) {
                warn!(zone, name = %key, "{}", problem.explain());
            }
            self.queue.track(key).since = None;
        }
        if !job.desired.records.is_empty() {
            self.unlist_departure(key);
        }
        self.remark(key, None);
        self.report(job, Status::Failed(problem.into()), keep_published);
    }

    /// Tells the objects that still ask for a leaving key what becomes of its last answer.
    pub(super) fn tell_fate(&self, job: &Job, fate: Fate) {
        // The index knows why each object has no address, and fills that in.
        let problem = Problem::AddressLost { name: job.key.name().clone(), cause: "", fate };
        self.remark(&job.key, job.has_lost_address.then_some(problem));
    }

    /// Sets what the key's objects should know beyond its status, and logs what is new.
    pub(super) fn remark(&self, key: &SetKey, remark: Option<Problem>) {
        let is_news = self.task.state.lock().update(|index| index.remark(self.task.zone, key, remark.as_ref()));
        let zone = self.task.zone().id();
        match remark.filter(|_| is_news) {
            Some(Problem::AddressLost { fate, .. }) => warn!(zone, name = %key, "a name has lost its address; {fate}"),
            Some(remark) => warn!(zone, name = %key, "{}", remark.explain()),
            None => {}
        }
    }

    pub(super) fn report(&self, job: &Job, status: Status, keep_published: bool) {
        let settled = Settled { revision: job.revision, desired: &job.desired, status, keep_published };
        self.task.state.lock().update(|index| index.settle(self.task.zone, &job.key, &settled));
    }
}
