//! Changes, cut into the steps in which they are sent.

use std::collections::BTreeMap;

use nameplate_core::{
    provider::{Change, Edit},
    record::Type,
};
use nameplate_intent::Fqdn;

/// A service may make the parts of one request in any order, so no request mixes steps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    /// Make or change the marker.
    Mark,
    /// Remove what cannot stand beside the new records: a CNAME, or everything else for a CNAME's sake.
    Clear,
    /// Make and change records.
    Put,
    /// Remove the records that are left over, and a former owner's markers.
    Retire,
    /// Remove the marker.
    Unmark,
}

/// Changes on their way, by their positions in the write.
pub(crate) struct Work {
    pub(super) edits: BTreeMap<usize, Vec<(Step, Edit)>>,
    /// Those that go no further, each with the service's reason. With none, someone else has got in between.
    pub(super) stopped: BTreeMap<usize, Option<String>>,
}

/// Whether the edit removes a set that must go before the change's new ones can be made.
pub(super) fn is_in_the_way(edit: &Edit, change: &Change) -> bool {
    let clashes = change.creates_cname() || (edit.kind == Type::Cname && change.records.iter().any(Edit::creates));
    clashes && edit.removes() && edit.name == change.name
}

impl Work {
    pub(super) fn new<'a>(changes: impl Iterator<Item = (usize, &'a Change)>, zone: &Fqdn) -> Self {
        let steps = |change: &Change| {
            let step = |edit: &Edit| match (edit.name == change.marker.name, edit.removes()) {
                (true, false) => Step::Mark,
                (true, true) => Step::Unmark,
                (false, true) if is_in_the_way(edit, change) => Step::Clear,
                (false, false) if change.records.contains(edit) => Step::Put,
                (false, _) => Step::Retire,
            };
            change.edits_in(zone).filter(|edit| edit.alters()).map(|edit| (step(edit), edit.clone())).collect()
        };
        Self { edits: changes.map(|(at, change)| (at, steps(change))).collect(), stopped: BTreeMap::new() }
    }

    /// The changes that have something to do in `step`.
    pub fn at(&self, step: Step) -> Vec<usize> {
        self.edits.keys().copied().filter(|at| self.of(&[*at], step).next().is_some()).collect()
    }

    pub fn of(&self, changes: &[usize], step: Step) -> impl Iterator<Item = &Edit> {
        let edits = changes.iter().filter_map(|at| self.edits.get(at)).flatten();
        edits.filter(move |(its, _)| *its == step).map(|(_, edit)| edit)
    }

    pub fn of_mut(&mut self, change: usize, step: Step) -> impl Iterator<Item = &mut Edit> {
        let edits = self.edits.get_mut(&change).into_iter().flatten();
        edits.filter(move |(its, _)| *its == step).map(|(_, edit)| edit)
    }

    /// Stops a change that the service will not take.
    pub fn refuse(&mut self, change: usize, why: String) {
        self.edits.remove(&change);
        self.stopped.insert(change, Some(why));
    }

    /// Stops a change whose name is no longer as it expects.
    pub fn overtake(&mut self, change: usize) {
        self.edits.remove(&change);
        self.stopped.insert(change, None);
    }
}
