//! The brake, which holds deletions when too much of a zone would go at once.

use nameplate_intent::{
    Fqdn,
    config::{self, Source},
    ledger::{DeletionState, Entry},
};

use super::{Millis, Publisher};
use crate::ledger::Book;

const WINDOW: Millis = 5 * 60 * 1000;

/// Whether the brake watches names of this source. Headless names and nodes come and go with scaling.
pub fn watches(source: Source) -> bool {
    matches!(source, Source::Annotations | Source::Ingress)
}

/// The first Unix second that still counts.
pub fn window_start(now: Millis) -> u64 {
    now.saturating_sub(WINDOW) / 1000
}

/// Whether `going` names are too many. `total` counts the zone's names, those going included.
pub fn is_tripped(limits: &config::Deletion, going: usize, total: impl FnOnce() -> usize) -> bool {
    going >= limits.brake_minimum as usize && going * 100 > total() * usize::from(limits.brake_percent)
}

impl Publisher {
    pub(super) fn brake(&self, now: Millis) -> DeletionState {
        verdict(&self.task.config.deletion, &self.book, self.agenda.leaving.keys(), now)
    }
}

/// The fate of deletions that fall due now. It counts the names in their grace, and those that the brake has held or
/// let go in the last five minutes. What a person approved does not count against later deletions.
pub fn verdict<'a>(
    limits: &config::Deletion,
    book: &Book,
    leaving: impl Iterator<Item = &'a Fqdn>,
    now: Millis,
) -> DeletionState {
    let counts = |entry: &&Entry| {
        watches(entry.source)
            && entry.deletion.is_none_or(|deletion| {
                matches!(deletion.state, DeletionState::HeldByBrake | DeletionState::Released)
                    && deletion.at / 1000 >= window_start(now)
            })
    };
    let gone = book.deleted_since(window_start(now));
    let going = gone + leaving.filter_map(|name| book.get(name)).filter(counts).count();
    let total = || gone + book.entries().filter(|(_, entry)| watches(entry.source)).count();
    if is_tripped(limits, going, total) { DeletionState::HeldByBrake } else { DeletionState::Released }
}
