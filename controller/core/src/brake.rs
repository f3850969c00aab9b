//! The brake, which holds deletions when too much of a zone would go at once.

use std::collections::BTreeSet;

use nameplate_intent::{
    config::{self, Source},
    ledger::{DeletionState, Entry, SetEntry},
};

use crate::{ledger::ZoneLedger, time::Millis};

/// The time within which deletions count as going at once.
pub(crate) const WINDOW: Millis = 5 * 60 * 1000;

/// Whose deletions the brake holds, of those that fall due now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Brake {
    /// Everyone's.
    Zone,
    /// Those of these namespaces, which may be none.
    Namespaces(BTreeSet<String>),
}

/// Whether the brake watches names of this source. Headless names, nodes and their PTRs come and go with scaling.
pub(crate) fn watches(source: Source) -> bool {
    !matches!(source, Source::Headless | Source::Nodes | Source::Reverse)
}

/// The first Unix second whose deletions still count towards the brake.
pub(crate) fn window_start(now: Millis) -> u64 {
    now.saturating_sub(WINDOW) / 1000
}

impl Brake {
    /// Counts the entries that are `leaving`, and the names that the brake has held or let go in the last five minutes.
    /// What a person approved does not count against later deletions.
    pub(crate) fn new<'a>(
        limits: &config::Deletion,
        ledger: &'a ZoneLedger,
        leaving: impl Iterator<Item = &'a SetEntry>,
        now: Millis,
    ) -> Self {
        let counts = |entry: &&SetEntry| {
            watches(entry.source)
                && entry.deletion.is_none_or(|deletion| {
                    matches!(deletion.state, DeletionState::HeldByBrake | DeletionState::Released)
                        && deletion.at / 1000 >= window_start(now)
                })
        };
        let (gone, mut by_namespace) = ledger.deleted_since(window_start(now));
        let mut going = gone;
        for entry in leaving.filter(counts) {
            going += 1;
            if let Some(namespace) = entry.namespace() {
                *by_namespace.entry(namespace).or_default() += 1;
            }
        }
        if going < limits.brake_minimum as usize {
            return Self::Namespaces(BTreeSet::new());
        }
        // Strays may be another installation's, and would make the zone look larger than our part of it is.
        let total = gone + ledger.entries().filter(|(_, entry)| watches(entry.source) && !entry.is_stray()).count();
        let trips = |going: usize| {
            going >= limits.brake_minimum as usize && going * 100 > total * usize::from(limits.brake_percent)
        };
        by_namespace.retain(|_, own| trips(*own));
        if trips(going.saturating_sub(by_namespace.values().sum())) {
            Self::Zone
        } else {
            Self::Namespaces(by_namespace.into_keys().map(String::from).collect())
        }
    }

    /// The fate of this entry's deletion.
    pub(crate) fn verdict(&self, entry: &Entry) -> DeletionState {
        match self {
            Self::Namespaces(held) if !entry.namespace().is_some_and(|it| held.contains(it)) => DeletionState::Released,
            _ => DeletionState::HeldByBrake,
        }
    }
}
