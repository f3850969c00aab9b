//! The brake, which holds deletions when too much of a zone would go at once.

use nameplate_intent::{
    SetKey,
    config::{self, Source},
    ledger::{DeletionState, SetEntry},
};

use crate::{ledger::ZoneLedger, time::Millis};

const WINDOW: Millis = 5 * 60 * 1000;

/// Whether the brake watches names of this source. Headless names and nodes come and go with scaling.
pub fn watches(source: Source) -> bool {
    !matches!(source, Source::Headless | Source::Nodes)
}

/// The first Unix second whose deletions still count towards the brake.
pub fn window_start(now: Millis) -> u64 {
    now.saturating_sub(WINDOW) / 1000
}

/// Whether `going` names are too many. `total` counts the zone's names, those going included.
fn is_tripped(limits: &config::Deletion, going: usize, total: impl FnOnce() -> usize) -> bool {
    going >= limits.brake_minimum as usize && going * 100 > total() * usize::from(limits.brake_percent)
}

/// The fate of deletions that fall due now. It counts the names in their grace, and those that the brake has held or
/// let go in the last five minutes. What a person approved does not count against later deletions.
pub fn verdict<'a>(
    limits: &config::Deletion,
    ledger: &ZoneLedger,
    leaving: impl Iterator<Item = &'a SetKey>,
    now: Millis,
) -> DeletionState {
    let counts = |entry: &&SetEntry| {
        watches(entry.source)
            && entry.deletion.is_none_or(|deletion| {
                matches!(deletion.state, DeletionState::HeldByBrake | DeletionState::Released)
                    && deletion.at / 1000 >= window_start(now)
            })
    };
    let gone = ledger.deleted_since(window_start(now));
    let going = gone + leaving.filter_map(|name| ledger.get(name)).filter(counts).count();
    let total = || gone + ledger.entries().filter(|(_, entry)| watches(entry.source)).count();
    if is_tripped(limits, going, total) { DeletionState::HeldByBrake } else { DeletionState::Released }
}
