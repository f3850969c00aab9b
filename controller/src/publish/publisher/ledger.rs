//! Saving the ledger. While that fails, only the keys whose entries must be stored first have to wait.

use std::time::Instant;

use nameplate_core::{
    backoff::Backoff,
    problem::{Explanation, Problem},
    time::{Millis, after},
};
use nameplate_sources::report::Status;
use tracing::{info, warn};

use super::{Publisher, outcome::Job};
use crate::publish::{
    health::{REPORT_AFTER, RETRY},
    task::Fault,
    work_queue::State,
};

/// A write that hangs keeps the zone's changes waiting, so the next comes only after so many times as long.
const PAUSE_FACTOR: u32 = 10;

#[derive(Debug)]
pub struct LedgerFault {
    pub retry_at: Millis,
    since: Millis,
    backoff: Backoff,
    /// The cause, once the fault has lasted long enough to be reported.
    reported: Option<String>,
}

impl Publisher {
    /// Saves the ledger, unless it is too soon after a failure. It fails only if the whole zone must wait.
    pub(super) async fn save(&mut self, now: Millis) -> Result<(), Fault> {
        if self.ledger_fault.as_ref().is_some_and(|fault| fault.retry_at > now) {
            return Ok(());
        }
        let zone = self.task.zone().id();
        let started = Instant::now();
        let cause = match self.task.save(&mut self.zone.ledger).await {
            Ok(()) => {
                if self.ledger_fault.take().is_some_and(|fault| fault.reported.is_some()) {
                    info!(zone, "the ledger can be written again");
                    self.task.state.lock().update(|index| index.set_ledger_up(self.task.zone, true));
                }
                return Ok(());
            }
            // Such a page may have holders and holds that this release cannot see.
            Err(Fault::Ledger(error)) if error.is_from_later_release() => {
                self.ledger_fault.iter_mut().for_each(|fault| fault.retry_at = now);
                return Err(error.into());
            }
            Err(fault) => fault.to_string(),
        };
        let fault =
            self.ledger_fault.get_or_insert(LedgerFault { retry_at: now, since: now, backoff: RETRY, reported: None });
        fault.retry_at = after(now, fault.backoff.next_wait() + started.elapsed() * PAUSE_FACTOR);
        if now >= after(fault.since, REPORT_AFTER) && fault.reported.as_ref() != Some(&cause) {
            warn!(zone, error = cause, "new names and deletions wait for the ledger; retrying");
            fault.reported = Some(cause);
            self.task.state.lock().update(|index| index.set_ledger_up(self.task.zone, false));
        }
        Ok(())
    }

    /// Puts a key off until the ledger is tried again.
    pub(super) fn await_ledger(&mut self, job: &Job, now: Millis) {
        let fault = self.ledger_fault.as_ref();
        let state = if job.desired.records.is_empty() { State::Leaving } else { State::Pending };
        self.queue.set(&job.key, state, Some(fault.map_or(now, |fault| fault.retry_at)));
        if let Some(cause) = fault.and_then(|fault| fault.reported.clone()) {
            let why = Explanation { cause, fix: None };
            let problem = Problem::ZoneUnavailable { zone: self.task.zone().id().into(), why };
            self.report(job, Status::Failed(problem.into()), false);
        }
    }
}
