//! Work that the sources put off, because one Node's change can touch every address of every NodePort name.
//!
//! An index does this work at once, unless its owner paces it. Then any number of changes make one round, and a round
//! goes in small steps, between which the index's lock is free.

use std::collections::HashSet;

use nameplate_core::id::Id;
use nameplate_intent::{SetKey, config::ZoneRef};

use super::{Index, claims::Placer};
use crate::{changes::Change, source::Cluster};

/// What is left of one round.
#[derive(Debug, Default)]
pub struct Backlog {
    is_paced: bool,
    /// Each object to derive again, with the place of its source.
    objects: Vec<(usize, Id)>,
    /// The keys of built-in zones whose claims the round has changed.
    unserved: Vec<(ZoneRef, SetKey)>,
}

impl Index {
    /// From now on, work that the sources put off waits for [`Index::start_round`] and [`Index::step`].
    pub fn pace(&mut self) {
        self.backlog.is_paced = true;
    }

    /// Whether there is work for a new round.
    pub fn has_put_off(&self) -> bool {
        self.sources.iter().any(|source| source.has_put_off())
    }

    /// Takes on all that has been put off. Gives the cost that any round has, in the unit of [`Index::step`].
    pub fn start_round(&mut self) -> usize {
        for (place, source) in self.sources.iter_mut().enumerate() {
            self.backlog.objects.extend(source.take_put_off().into_iter().map(|id| (place, id)));
        }
        self.objects.nodes.count()
    }

    /// Derives one object or serves one name, and gives the number of records that it has changed. `None` ends the round.
    pub fn step(&mut self) -> Option<usize> {
        if let Some((zone, key)) = self.backlog.unserved.pop() {
            // Whoever records the holders may have looked at the key while it waited here.
            self.changes.push(Change::Claims(zone, key.clone()));
            self.serve([(zone, key)]);
            return Some(0);
        }
        let Self { config, objects, sources, placed, zones, changes, backlog, .. } = self;
        let (place, id) = backlog.objects.pop()?;
        let mut placer = Placer { objects, placed, zones, changes, touched: HashSet::new(), records: 0 };
        sources[place].derive(id, Cluster { config, objects }, &mut placer);
        backlog.unserved.extend(placer.touched);
        let records = placer.records;
        self.follow_with_pointers(None);
        Some(records)
    }

    pub(super) fn finish_unless_paced(&mut self) {
        if !self.backlog.is_paced {
            self.finish();
        }
    }

    /// Does all the work that has been put off.
    pub(super) fn finish(&mut self) {
        self.start_round();
        while self.step().is_some() {}
    }
}
