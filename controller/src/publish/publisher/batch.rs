//! One batch of keys: decide on each, read what a decision needs, save the ledger, and send the changes.

use std::collections::HashSet;

use nameplate_core::{
    claim::Claims,
    decide::{Decision, Deletions, Observation, Verdict, Wait},
    provider::{Change, Purpose},
    time::Millis,
};
use nameplate_intent::SetKey;
use nameplate_sources::report::Status;
use tracing::warn;

use super::{
    Publisher,
    outcome::{Job, Write},
};
use crate::publish::{task::Fault, work_queue::State};

/// How often a deletion looks whether the watches have caught up.
const WAIT_FOR_WATCHES: Millis = 2000;

/// The keys of one batch that are not settled yet.
#[derive(Default)]
struct Batch {
    /// Those that are to be decided again, once their records are read or the brake has been asked.
    open: Vec<SetKey>,
    /// Those that have a change to send, which is not in the ledger yet.
    changes: Vec<(SetKey, u64, Decision)>,
    /// Whether no other changed key is waiting, so that the brake has seen all that are going.
    is_last: bool,
}

impl Publisher {
    pub(super) async fn settle_batch(&mut self, now: Millis) -> Result<(), Fault> {
        let (keys, is_last) = self.queue.batch(now);
        let mut batch = Batch { is_last, ..Batch::default() };
        // No deletion goes ahead before every key of the batch has had a first look, so that the brake counts them all.
        for key in keys {
            self.decide(key, None, Deletions::Deferred, now, &mut batch);
        }
        let open = std::mem::take(&mut batch.open);
        let refusals = self.read(&open).await.inspect_err(|_| {
            open.iter().chain(batch.changes.iter().map(|(key, ..)| key)).for_each(|key| self.queue.push(key));
        })?;
        let deletions = if is_last { Deletions::Open(None) } else { Deletions::Deferred };
        for (key, refusal) in open.into_iter().zip(refusals) {
            self.decide(key, refusal.as_deref(), deletions, now, &mut batch);
        }
        let mut writes = self.enter(&mut batch, now);
        if !batch.open.is_empty() {
            let deletions = Deletions::Open(Some(self.zone.brake(now)));
            for key in std::mem::take(&mut batch.open) {
                self.decide(key, None, deletions, now, &mut batch);
            }
            writes.extend(self.enter(&mut batch, now));
            batch.open.iter().for_each(|key| self.queue.push(key));
        }
        self.send(writes, now).await
    }

    /// Decides on one key, and does what that calls for unless it takes a call to the provider.
    fn decide(&mut self, key: SetKey, refusal: Option<&str>, deletions: Deletions, now: Millis, batch: &mut Batch) {
        let observed = self.queue.observed(&key).map_or(Observation::Unread, Observation::Read);
        let observed = refusal.map_or(observed, Observation::Refused);
        let (decision, revision) = {
            let mut state = self.task.state.lock();
            let is_paused = if deletions == Deletions::Deferred { state.is_behind() } else { !state.may_delete() };
            let deletions = if is_paused { Deletions::Paused } else { deletions };
            let decide =
                |claims: &Claims<'_>| self.zone.decide(&key, claims, &*self.provider, observed, deletions, now);
            let decision = state.update(|index| index.decide(self.task.zone, &key, observed, decide));
            (decision, state.index().zones()[self.task.zone].revision())
        };
        if matches!(decision.verdict, Verdict::Write(..) | Verdict::Delete(_)) {
            self.zone.record_grace(&key, &decision);
            return batch.changes.push((key, revision, decision));
        }
        self.zone.record(&key, &decision, now);
        let job = Job { key, desired: decision.desired, revision };
        if job.desired.records.is_empty() {
            // The claims that the holder keeps out learn of that now, and not only at the end of its grace.
            self.report(&job, Status::Pending, false);
            self.queue.track(&job.key).since = None;
        }
        match decision.verdict {
            Verdict::Keep => self.published(&job, false),
            Verdict::Problem(problem) => self.failed(&job, problem, false, now),
            Verdict::Wait(wait) => self.wait(job.key, wait, now, batch),
            Verdict::LeaveAlone => _ = self.queue.set(&job.key, State::Blocked, None),
            Verdict::Release => self.released(&job.key),
            Verdict::Ignore => self.queue.forget(&job.key),
            Verdict::Serve | Verdict::Write(..) | Verdict::Delete(_) => {}
        }
    }

    fn wait(&mut self, key: SetKey, wait: Wait, now: Millis, batch: &mut Batch) {
        let is_held = self.zone.ledger.get(&key).is_some_and(|entry| entry.is_held());
        let state = if is_held { State::Held } else { State::Leaving };
        match wait {
            Wait::Grace(end) => _ = self.queue.set(&key, state, Some(end)),
            Wait::Watches => _ = self.queue.set(&key, state, Some(now + WAIT_FOR_WATCHES)),
            Wait::OtherNames if !batch.is_last => self.queue.defer(&key),
            Wait::OtherNames | Wait::Read | Wait::Brake => batch.open.push(key),
            Wait::Approval(_) => {
                if self.queue.set(&key, State::Held, None) {
                    let zone = self.task.zone().id();
                    warn!(zone, name = %key, "holding a deletion until `nameplate approve-deletions {zone}`");
                }
            }
        }
    }

    /// Reads those of the keys whose records are not known. Gives, for each key, the service's refusal to show it.
    async fn read(&mut self, keys: &[SetKey]) -> Result<Vec<Option<String>>, Fault> {
        let unread: Vec<_> = keys.iter().filter(|key| self.queue.observed(key).is_none()).cloned().collect();
        if unread.is_empty() {
            return Ok(vec![None; keys.len()]);
        }
        let names = self.zone.planner.all_names_to_read(&unread);
        let answers = self.provider.read(&names, Purpose::Read).await?;
        let mut found = self.zone.planner.observe_all(&unread, names.into_iter().zip(answers)).into_iter();
        let refusals = keys.iter().map(|key| {
            let observed = &mut self.queue.track(key).observed;
            observed.is_none().then(|| found.next())??.map(|found| *observed = Some(found)).err()
        });
        Ok(refusals.collect())
    }

    /// Puts the batch's changes into the ledger in memory.
    fn enter(&mut self, batch: &mut Batch, now: Millis) -> Vec<(Write, Change)> {
        let mut writes = Vec::new();
        for (key, revision, decision) in batch.changes.drain(..) {
            let is_first = self.zone.ledger.get(&key).is_none();
            self.zone.record(&key, &decision, now);
            let (action, change) = match decision.verdict {
                Verdict::Write(action, change) => (Some(action), change),
                Verdict::Delete(change) => (None, change),
                _ => continue,
            };
            writes.push((Write { job: Job { key, desired: decision.desired, revision }, action, is_first }, *change));
        }
        writes
    }

    async fn send(&mut self, mut writes: Vec<(Write, Change)>, now: Millis) -> Result<(), Fault> {
        if writes.is_empty() {
            return Ok(());
        }
        // The ledger comes first: a record that it does not know of could not be found again without a zone transfer.
        let saved = self.task.save(&mut self.zone.ledger).await;
        saved.inspect_err(|_| writes.iter().for_each(|(write, _)| self.queue.push(&write.job.key)))?;
        {
            // Reading and saving took time, in which a name may have been wanted again.
            let mut state = self.task.state.lock();
            writes.retain(|(write, _)| {
                write.action.is_some() || !state.zone(self.task.zone).changed.contains(&write.job.key)
            });
        }
        writes.sort_by(|(a, _), (b, _)| a.job.key.cmp(&b.job.key));
        // A provider takes one change for a name at a time, so a name's other keys go in the next round.
        let mut names = HashSet::new();
        for (later, _) in writes.extract_if(.., |(write, _)| !names.insert(write.job.key.name().clone())) {
            self.queue.push(&later.job.key);
        }
        let (writes, changes): (Vec<_>, Vec<_>) = writes.into_iter().unzip();
        let outcomes = self.provider.write(&changes, &self.task.fence).await;
        let mut result = Ok(());
        for ((write, change), outcome) in writes.iter().zip(changes).zip(outcomes) {
            result = result.and(self.conclude(write, change, &outcome, now));
        }
        result
    }
}
