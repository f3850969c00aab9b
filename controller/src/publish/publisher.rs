//! The task of a remote zone, one round at a time.

mod batch;
mod outcome;
mod resync;

use std::{
    convert::Infallible,
    time::{Duration, Instant},
};

use nameplate_core::{
    provider::Provider,
    remote_zone::RemoteZone,
    time::{self, Millis},
};
use tokio::time::timeout;

use self::resync::Resync;
use super::{
    health::Health,
    task::{Fault, Task},
    work_queue::WorkQueue,
};

/// The state of a remote zone's task. It reads no clock: [`Publisher::step`] is told the time.
pub struct Publisher {
    task: Task,
    provider: Box<dyn Provider>,
    zone: RemoteZone,
    queue: WorkQueue,
    resync: Resync,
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
        Self { task, provider, zone, queue: WorkQueue::default(), resync: Resync::new(now) }
    }

    /// Does one round: takes in what changed, and settles one batch of names. What fails is queued again.
    pub async fn step(&mut self, now: Millis) -> Result<(), Fault> {
        let result = self.work(now).await;
        self.task.state.lock().zone(self.task.zone).counts = self.queue.counts();
        result
    }

    /// When there is work to do if nothing changes.
    pub fn next_step(&self) -> Option<Millis> {
        self.queue.next().into_iter().chain(self.resync.at).min()
    }

    async fn work(&mut self, now: Millis) -> Result<(), Fault> {
        self.take_changes();
        self.resync(now).await?;
        self.settle_batch(now).await?;
        self.task.save(&mut self.zone.ledger).await?;
        self.zone.ledger.approved.drain(..).for_each(|key| self.queue.push(&key));
        Ok(())
    }

    fn take_changes(&mut self) {
        let mut state = self.task.state.lock();
        let work = state.zone(self.task.zone);
        self.zone.ledger.notice(std::mem::take(&mut work.pages));
        for (key, since) in work.changed.take() {
            self.queue.changed(&key, since);
        }
    }
}
