//! Reading the whole zone: once at the start, then at each `resync`.

use std::collections::BTreeSet;

use super::{Fault, Millis, Publisher, RETRY, after};
use crate::{
    backoff::Backoff,
    provider::{self, Purpose, Snapshot},
};

#[derive(Debug)]
pub struct Survey {
    /// When the next is due.
    pub at: Option<Millis>,
    /// Why the last failed.
    pub error: Option<provider::Error>,
    is_first: bool,
    /// The zone's serial at the last one, if the zone cannot be listed.
    serial: Option<u32>,
    backoff: Backoff,
}

impl Survey {
    pub fn new(now: Millis) -> Self {
        Self { at: Some(now), error: None, is_first: true, serial: None, backoff: RETRY }
    }
}

impl Publisher {
    /// If a survey is due, queues every name with what the zone has for it. Nothing is written before the first has
    /// worked; when a later one fails, changes go on.
    pub(super) async fn survey(&mut self, now: Millis) -> Result<(), Fault> {
        // A survey that overtook the last would put every name back in line, ahead of the deletions.
        if !self.survey.is_first && (self.survey.at.is_none_or(|at| at > now) || self.agenda.has_backlog()) {
            return Ok(());
        }
        let purpose = if self.survey.is_first { Purpose::Start } else { Purpose::Resync };
        let snapshot = match self.provider.snapshot(self.survey.serial, purpose).await {
            Ok(snapshot) => snapshot,
            Err(error) if self.survey.is_first => return Err(error.into()),
            Err(error) => {
                self.survey.at = Some(after(now, self.survey.backoff.next()));
                self.survey.error = Some(error);
                return Ok(());
            }
        };
        let every = self.task.config().resync.get();
        let (serial, listing) = match snapshot {
            Snapshot::Listed(listing) => (None, Some(listing)),
            Snapshot::Unlisted { serial } => (Some(serial), None),
            Snapshot::Unchanged => (self.survey.serial, None),
        };
        let is_unchanged = listing.is_none() && serial == self.survey.serial;
        self.survey =
            Survey { at: (!every.is_zero()).then(|| after(now, every)), is_first: false, serial, ..Survey::new(now) };
        if is_unchanged {
            return Ok(());
        }

        let mut names = BTreeSet::from_iter(self.task.index.lock().zones[self.task.zone].names());
        names.extend(self.book.entries().map(|(name, _)| name).chain(self.agenda.names()).cloned());
        names.extend(listing.iter().flat_map(|listing| self.planner.owned(listing)));
        for name in &names {
            self.agenda.surveyed(name, listing.as_ref().map(|listing| self.planner.see(name, listing)));
        }
        Ok(())
    }
}
