//! Reading the whole zone: once at the start, then at each `resync`.

use nameplate_core::{
    backoff::Backoff,
    provider::{self, Purpose, Snapshot},
    time::{Millis, after},
};

use super::Publisher;
use crate::publish::{health::RETRY, task::Fault};

#[derive(Debug)]
pub struct Resync {
    /// When the next is due.
    pub at: Option<Millis>,
    /// Why the last failed.
    pub error: Option<provider::Error>,
    is_first: bool,
    /// The zone's serial at the last one, if the zone cannot be listed.
    serial: Option<u32>,
    backoff: Backoff,
}

impl Resync {
    pub fn new(now: Millis) -> Self {
        Self { at: Some(now), error: None, is_first: true, serial: None, backoff: RETRY }
    }
}

impl Publisher {
    /// If a resync is due, queues every name with what the zone has for it. Nothing is written before the first has
    /// worked; when a later one fails, changes go on.
    pub(super) async fn resync(&mut self, now: Millis) -> Result<(), Fault> {
        // A resync that overtook the last would put every name back in line, ahead of the deletions.
        if !self.resync.is_first && (self.resync.at.is_none_or(|at| at > now) || self.queue.has_backlog()) {
            return Ok(());
        }
        let purpose = if self.resync.is_first { Purpose::Start } else { Purpose::Resync };
        let snapshot = match self.provider.snapshot(self.resync.serial, purpose).await {
            Ok(snapshot) => snapshot,
            Err(error) if self.resync.is_first => return Err(error.into()),
            Err(error) => {
                self.resync.at = Some(after(now, self.resync.backoff.next_wait()));
                self.resync.error = Some(error);
                return Ok(());
            }
        };
        let every = self.task.zone().resync.get();
        let (serial, listing) = match snapshot {
            Snapshot::Listed(listing) => (None, Some(listing)),
            Snapshot::Unlisted { serial } => (Some(serial), None),
            Snapshot::Unchanged => (self.resync.serial, None),
        };
        let is_unchanged = listing.is_none() && serial == self.resync.serial;
        self.resync =
            Resync { at: (!every.is_zero()).then(|| after(now, every)), is_first: false, serial, ..Resync::new(now) };
        if is_unchanged {
            return Ok(());
        }

        let mut known = self.task.state.lock().index().zones()[self.task.zone].keys();
        known.extend(self.queue.keys().cloned());
        for key in &self.zone.keys(known, listing.as_ref()) {
            self.queue.resynced(key, listing.as_ref().map(|listing| self.zone.planner.observe(key, listing)));
        }
        Ok(())
    }
}
