//! The task of a remote zone, one round at a time.

mod batch;
mod journal;
mod ledger;
mod outcome;
mod recheck;
mod resync;

use std::{
    convert::Infallible,
    time::{Duration, Instant},
};

use nameplate_core::{
    decide::{Deletions, Observation},
    provider::Provider,
    record::Type,
    remote_zone::RemoteZone,
    time::{self, Millis},
};
use nameplate_intent::SetKey;
use tokio::time::timeout;

use self::{ledger::LedgerFault, recheck::Rechecks, resync::Resync};
use super::{
    health::Health,
    task::{Fault, Task},
    work_queue::WorkQueue,
};
use crate::state::Counts;

/// The state of a remote zone's task. It reads no clock: [`Publisher::step`] is told the time.
pub struct Publisher {
    task: Task,
    provider: Box<dyn Provider>,
    zone: RemoteZone,
    queue: WorkQueue,
    resync: Resync,
    rechecks: Rechecks,
    /// Set while the ledger cannot be written.
    ledger_fault: Option<LedgerFault>,
    /// Whether a round has failed, and its keys have yet to be tried again. Other keys' success shows nothing meanwhile.
    has_failed_keys: bool,
}

/// Publishes to a remote zone until it is dropped.
pub async fn run(task: Task, provider: Box<dyn Provider>) -> Infallible {
    // The ledger needs the wall clock's time. It is read once and then moved on by the monotonic clock, so that setting
    // the machine's clock never cuts a grace short.
    let (epoch, started) = (time::now(), Instant::now());
    let now = || time::after(epoch, started.elapsed());
    let mut health = Health::new(&task);
    let zone = health.load(|| RemoteZone::load(task.config.clone(), task.zone, &task.owner, &*task.store)).await;
    let mut publisher = Publisher::new(task.clone(), provider, zone, now());
    let notify = task.state.lock().zone(task.zone).changed.notify();
    loop {
        if let Err(fault) = publisher.step(now()).await {
            health.fail(&fault).await;
            continue;
        }
        match publisher.resync.error.clone() {
            Some(error) => health.report(&error.into()),
            None if publisher.has_failed_keys => {}
            None => health.recover(),
        }
        let wait = publisher.next_step().map_or(Duration::MAX, |at| Duration::from_millis(at.saturating_sub(now())));
        if wait.is_zero() {
            tokio::task::yield_now().await;
        } else {
            let _ = timeout(wait, notify.notified()).await;
        }
    }
}

impl Publisher {
    pub fn new(task: Task, provider: Box<dyn Provider>, mut zone: RemoteZone, now: Millis) -> Self {
        {
            let state = task.state.lock();
            zone.hold_reconfigured(|key| state.index().zones()[task.zone].claims(key), now);
        }
        let (queue, rechecks) = Default::default();
        Self {
            task,
            provider,
            zone,
            queue,
            resync: Resync::new(now),
            rechecks,
            ledger_fault: None,
            has_failed_keys: false,
        }
    }

    /// Does one round: takes in what changed, and settles one batch of names. What fails is queued again.
    pub async fn step(&mut self, now: Millis) -> Result<(), Fault> {
        let result = self.work(now).await;
        self.has_failed_keys |= result.is_err();
        self.zone.ledger.requested.drain(..).for_each(|key| self.queue.push(&key));
        let counts = Counts { contested: self.rechecks.contested(), ..self.queue.counts() };
        self.task.state.lock().zone(self.task.zone).counts = counts;
        result
    }

    /// When there is work to do if nothing changes.
    pub fn next_step(&self) -> Option<Millis> {
        let ledger = self.ledger_fault.as_ref().map(|fault| fault.retry_at);
        let retry = self.has_failed_keys.then_some(0);
        [retry, self.queue.next(), self.resync.next(), self.rechecks.next(), ledger].into_iter().flatten().min()
    }

    async fn work(&mut self, now: Millis) -> Result<(), Fault> {
        self.take_changes(now);
        self.queue.resume_deletions(|| self.task.state.lock().may_delete(self.task.zone));
        self.recheck(now);
        self.resync(now).await?;
        self.settle_batch(now).await?;
        self.save(now).await
    }

    fn take_changes(&mut self, now: Millis) {
        let changed = {
            let mut state = self.task.state.lock();
            let work = state.zone(self.task.zone);
            self.zone.ledger.notice(std::mem::take(&mut work.pages));
            work.changed.take()
        };
        for (key, since) in changed {
            self.triage(&key, now);
            self.zone.capacity.changed(&key, now);
            self.queue.changed(&key, since);
        }
    }

    /// What must be known of a key before it waits in the queue: whose turn it takes, how large it is, and whether it is
    /// leaving. So the brake counts every name that is going, however long the queue is.
    fn triage(&mut self, key: &SetKey, now: Millis) {
        let state = self.task.state.lock();
        let index = &state.index().zones()[self.task.zone];
        let holder = self.zone.ledger.get(key).and_then(|entry| entry.namespace());
        let (namespace, values) = index.weigh(key, holder);
        let tracked = self.queue.track(key);
        tracked.values = values.try_into().unwrap_or(u16::MAX);
        if let Some(namespace) = namespace {
            tracked.namespace = namespace;
        }
        if self.zone.may_leave(key, index.claimants(key).map(|(_, claim)| claim)) {
            let observed = self.queue.observed(key);
            let observed = observed.as_ref().map_or(Observation::Unread, Observation::Read);
            let decision = self.zone.decide(key, &index.claims(key), &*self.provider, observed, Deletions::Paused, now);
            // A CNAME may yet be left out for closing a loop, and its grace must then go on.
            if !decision.desired.records.contains_key(&Type::Cname) {
                self.zone.record_grace(key, &decision);
            }
        }
    }
}
