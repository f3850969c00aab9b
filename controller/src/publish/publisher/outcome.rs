//! What became of a key: the queue, the ledger, the log and the key's objects each learn their part.

use nameplate_core::{
    claim::Desired,
    plan::{Action, Observed},
    problem::{Explanation, Problem},
    provider::{Change, Outcome},
    time::{Millis, after},
};
use nameplate_intent::{SetKey, config::Source};
use nameplate_sources::{report::Status, zone::Settled};
use tracing::{debug, info, warn};

use super::Publisher;
use crate::publish::{task::Fault, work_queue::State};

/// After this many writes in a row that find the name changed, it goes on to its back-off.
const MAX_STALE: u8 = 3;
/// A line of the log shows no more of a name's values than this.
const LOGGED_VALUES: usize = 8;

/// A key, with what it was decided that it should have.
pub struct Job {
    pub key: SetKey,
    pub desired: Desired,
    /// The zone's revision in the index, at the decision.
    pub revision: u64,
}

/// A job whose change is sent.
pub struct Write {
    pub job: Job,
    /// `None` for a deletion.
    pub action: Option<Action>,
    /// Whether this write's entry is the key's first in the ledger.
    pub is_first: bool,
}

impl Publisher {
    /// Takes what the provider made of a change. It fails if the fault was the whole zone's.
    pub(super) fn conclude(
        &mut self,
        write: &Write,
        change: Change,
        outcome: &Outcome,
        now: Millis,
    ) -> Result<(), Fault> {
        let (job, key) = (&write.job, &write.job.key);
        if *outcome == Outcome::Done {
            self.done(write, change, now);
            return Ok(());
        }
        let had_records = write.action == Some(Action::Update);
        if write.is_first && !had_records {
            self.zone.ledger.edit(key, |entry| entry.unconfirmed = true);
        }
        let tracked = self.queue.track(key);
        tracked.observed = None;
        tracked.stale = if *outcome == Outcome::Stale { tracked.stale.saturating_add(1) } else { 0 };
        let cause = match outcome {
            Outcome::Refused(cause) => cause,
            Outcome::Stale if tracked.stale >= MAX_STALE => "its records keep changing under us",
            Outcome::Stale | Outcome::Done | Outcome::Altered(_) => {
                self.queue.push(key);
                return Ok(());
            }
            Outcome::Failed(error) => {
                if write.action.is_some() {
                    self.queue.set(key, State::Pending, None);
                }
                self.queue.push(key);
                return Err(error.clone().into());
            }
        };
        let (zone, why) = (self.task.zone().id().into(), Explanation::of_provider(cause));
        self.failed(job, Problem::Refused { zone, name: key.name().clone(), why }, had_records, now);
        Ok(())
    }

    fn done(&mut self, write: &Write, change: Change, now: Millis) {
        let (zone, key) = (self.task.zone().id(), &write.job.key);
        if !self.provider.is_atomic() && change.drops_a_type() {
            // Its marker still lists the types that have gone, and the next decision narrows it.
            self.queue.push(key);
        }
        let observed = Observed::after(change);
        let values = || {
            let values = observed.records.values().flat_map(|set| &set.values).take(LOGGED_VALUES);
            values.map(ToString::to_string).collect::<Vec<_>>().join(" ")
        };
        match &write.action {
            // Headless names follow every pod, and would drown the rest.
            _ if write.job.desired.source == Source::Headless => {
                debug!(zone, name = %key, values = values(), "published");
            }
            Some(Action::Adopt(from)) => {
                info!(zone, name = %key, values = values(), from = from.adopt_from(), "adopted");
            }
            Some(_) => info!(zone, name = %key, values = values(), "published"),
            None => info!(zone, name = %key, "deleted"),
        }
        if write.action.is_none() {
            self.zone.release(key, now);
            return self.released(key);
        }
        let tracked = self.queue.track(key);
        tracked.observed = Some(observed);
        if let Some(since) = tracked.since {
            self.task.metrics.published(zone, since.elapsed());
        }
        self.zone.ledger.edit(key, |entry| entry.unconfirmed = false);
        self.published(&write.job, true);
    }

    /// The key has left the ledger. It is looked at once more, so that the claims which its holder kept out get their turn.
    pub(super) fn released(&mut self, key: &SetKey) {
        self.queue.forget(key);
        self.queue.push(key);
    }

    pub(super) fn published(&mut self, job: &Job, written: bool) {
        let tracked = self.queue.track(&job.key);
        (tracked.since, tracked.stale) = (None, 0);
        tracked.backoff.reset();
        self.queue.set(&job.key, State::Published, None);
        self.report(job, Status::Published { written }, false);
    }

    /// A name that the service refuses is tried again on its own back-off. One that is someone else's is read again only
    /// at the next resync, or when its claims change.
    pub(super) fn failed(&mut self, job: &Job, problem: Problem, keep_published: bool, now: Millis) {
        let (zone, key) = (self.task.zone().id(), &job.key);
        if let Problem::Refused { why, .. } = &problem {
            let retry = after(now, self.queue.track(key).backoff.next_wait());
            if self.queue.set(key, State::Blocked, Some(retry)) {
                warn!(zone, name = %key, cause = why.to_string(), "a name was refused; retrying");
            }
        } else {
            if self.queue.set(key, State::Blocked, None) {
                warn!(zone, name = %key, "{}", problem.explain());
            }
            self.queue.track(key).since = None;
        }
        self.report(job, Status::Failed(problem.into()), keep_published);
    }

    pub(super) fn report(&self, job: &Job, status: Status, keep_published: bool) {
        let settled = Settled { revision: job.revision, desired: &job.desired, status, keep_published };
        self.task.state.lock().update(|index| index.settle(self.task.zone, &job.key, &settled));
    }
}
