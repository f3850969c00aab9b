//! Reading the whole zone: once at the start, then at each `resync`.

use std::{collections::HashSet, panic::resume_unwind};

use nameplate_core::{
    backoff::Backoff,
    provider::{self, PackedSnapshot, Provider, Purpose},
    time::{Millis, after},
};
use nameplate_intent::SetKey;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use super::Publisher;
use crate::publish::{health::RETRY, task::Fault, work_queue::State};

type Listed = Result<PackedSnapshot, provider::Error>;

#[derive(Debug)]
pub struct Resync {
    /// When the next is due.
    at: Option<Millis>,
    /// Why the last failed.
    pub error: Option<provider::Error>,
    is_first: bool,
    /// The zone's serial at the last one, if the zone cannot be listed.
    serial: Option<u32>,
    backoff: Backoff,
    running: Option<Running>,
}

/// A listing that is read on a task of its own, while changes go on.
#[derive(Debug)]
struct Running {
    task: AbortOnDropHandle<()>,
    result: oneshot::Receiver<Listed>,
    /// The keys whose names the listing keeps.
    keys: HashSet<SetKey>,
    /// The keys that were read or written meanwhile. The listing may be older than that.
    touched: HashSet<SetKey>,
}

impl Resync {
    pub fn new(now: Millis) -> Self {
        Self { at: Some(now), error: None, is_first: true, serial: None, backoff: RETRY, running: None }
    }

    /// When a resync is to start. One that is running wakes the publisher itself.
    pub fn next(&self) -> Option<Millis> {
        self.at.filter(|_| self.running.is_none())
    }

    /// Has the next resync start now, unless it waits after a failure.
    pub fn hasten(&mut self, now: Millis) {
        if self.error.is_none() {
            self.at = Some(now);
        }
    }

    /// Whether the last resync found that the zone can be listed.
    pub fn lists(&self) -> bool {
        self.serial.is_none()
    }

    /// Notes that a key is being read or written.
    pub fn touch(&mut self, key: &SetKey) {
        if let Some(running) = &mut self.running {
            running.touched.insert(key.clone());
        }
    }
}

impl Publisher {
    /// Starts a resync if one is due, and takes in one that has ended. Nothing is written before the first has worked;
    /// when a later one fails, changes go on.
    pub(super) async fn resync(&mut self, now: Millis) -> Result<(), Fault> {
        if let Some(mut running) = self.resync.running.take() {
            match running.result.try_recv() {
                Ok(listed) => return self.take_listing(listed, &running.keys, &running.touched, now),
                Err(oneshot::error::TryRecvError::Empty) => self.resync.running = Some(running),
                // Only a panic ends the task with no result, and a task that dies ends the process.
                Err(oneshot::error::TryRecvError::Closed) => {
                    if let Err(Ok(panic)) = running.task.await.map_err(tokio::task::JoinError::try_into_panic) {
                        resume_unwind(panic);
                    }
                }
            }
            return Ok(());
        }
        // A resync that overtook the last would put the keys at the front of the line back in it, and the rest never.
        if !self.resync.is_first && (self.resync.at.is_none_or(|at| at > now) || self.queue.has_backlog()) {
            return Ok(());
        }
        let mut known = self.task.state.lock().index().zones()[self.task.zone].keys();
        known.extend(self.queue.keys().chain(self.zone.ledger.entries().map(|(key, _)| key)).cloned());
        let keys = HashSet::from_iter(known);
        let mut fork = if self.resync.is_first { None } else { self.provider.fork() };
        let provider = fork.as_mut().unwrap_or(&mut self.provider);
        provider.list_only(self.zone.planner.filter(keys.iter()));
        provider.expect_markers(&self.zone.known_markers());
        if let Some(fork) = fork {
            self.start_listing(fork, keys);
            return Ok(());
        }
        let purpose = if self.resync.is_first { Purpose::Start } else { Purpose::Resync };
        let listed = self.provider.packed_snapshot(self.resync.serial, purpose).await;
        self.take_listing(listed, &keys, &HashSet::new(), now)
    }

    fn start_listing(&mut self, mut provider: Box<dyn Provider>, keys: HashSet<SetKey>) {
        let (serial, notify) = (self.resync.serial, self.task.state.lock().zone(self.task.zone).changed.notify());
        let (sender, result) = oneshot::channel();
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            let listed = match provider.is_unchanged().await {
                Ok(false) => provider.packed_snapshot(serial, Purpose::Resync).await,
                result => result.map(|_| PackedSnapshot::Unchanged),
            };
            // The publisher is gone if nobody receives this.
            let _ = sender.send(listed);
            notify.notify_one();
        }));
        self.resync.running = Some(Running { task, result, keys, touched: HashSet::new() });
    }

    /// Queues every key, with what the zone has for it.
    fn take_listing(
        &mut self,
        listed: Listed,
        keys: &HashSet<SetKey>,
        touched: &HashSet<SetKey>,
        now: Millis,
    ) -> Result<(), Fault> {
        let is_unchanged = matches!(listed, Ok(PackedSnapshot::Unchanged));
        let (serial, listing) = match listed {
            Ok(PackedSnapshot::Listed(listing)) => (None, Some(listing)),
            Ok(PackedSnapshot::Unlisted(serial)) => (Some(serial), None),
            Ok(PackedSnapshot::Unchanged) => (self.resync.serial, None),
            Err(error) if self.resync.is_first => return Err(error.into()),
            Err(error) => {
                self.resync.at = Some(after(now, self.resync.backoff.next_wait()));
                self.resync.error = Some(error);
                return Ok(());
            }
        };
        let every = self.task.zone().resync.get();
        self.resync =
            Resync { at: (!every.is_zero()).then(|| after(now, every)), is_first: false, serial, ..Resync::new(now) };
        for key in self.zone.capacity.expire(now) {
            self.queue.set(&key, State::Pending, None);
            self.queue.resynced(&key, None);
        }
        if is_unchanged {
            return Ok(());
        }
        for key in self.zone.keys(keys.iter().cloned().collect(), listing.as_ref()) {
            if !touched.contains(&key) {
                let observed = listing.as_ref().map(|listing| self.zone.planner.observe(&key, listing));
                // Of a key that was not known, the listing has only the marker, so it is read again by name.
                let is_whole = keys.contains(&key);
                if let Some(observed) = observed.as_ref().filter(|_| !is_whole) {
                    self.zone.hold_stray(&key, &*self.provider, observed, now);
                }
                self.triage(&key, now);
                self.queue.resynced(&key, observed.filter(|_| is_whole));
            }
        }
        Ok(())
    }
}
