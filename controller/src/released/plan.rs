//! The planner, by name. See [`nameplate_core::plan`], which plans for any record sets of a name.

use std::collections::BTreeMap;

pub use nameplate_core::plan::{Action, Foreign, Mark, Observed as Seen, Rights, Step};
use nameplate_core::{plan, provider::Change, record::Records};
use nameplate_intent::{Fqdn, Needs, config::Zone};

/// Plans for one zone, as one owner.
#[derive(Clone, Debug)]
pub struct Planner(plan::Planner);

impl Planner {
    /// A planner for `zone`.
    pub fn new(zone: &Zone, owner: &str) -> Self {
        Self(plan::Planner::new(zone, owner))
    }

    /// See [`plan::Planner::names_to_read`].
    pub fn witnesses(&self, name: &Fqdn) -> Vec<Fqdn> {
        self.0.names_to_read(&name.into())
    }

    /// See [`plan::Planner::observe`].
    pub fn see(&self, name: &Fqdn, stored: &BTreeMap<Fqdn, Records>) -> Seen {
        self.0.observe(&name.into(), stored)
    }

    /// The names that a listing shows to be ours.
    pub fn owned(&self, stored: &BTreeMap<Fqdn, Records>) -> Vec<Fqdn> {
        self.0.owned(stored).iter().filter(|key| key.is_plain()).map(|key| key.name().clone()).collect()
    }

    /// Whether our marker stands at `name`.
    pub fn is_ours(&self, name: &Fqdn, seen: &Seen) -> bool {
        self.0.our_marker(&name.into(), seen).is_some()
    }

    /// See [`plan::Planner::plan`].
    pub fn plan(&self, name: &Fqdn, wanted: &Records, seen: &Seen, rights: Rights) -> Step {
        self.0.plan(&name.into(), wanted, &Needs::new(), seen, rights)
    }

    /// See [`plan::Planner::cover_both_sides`].
    pub fn cover_both_sides(&self, change: &mut Change) {
        self.0.cover_both_sides(&change.name.clone().into(), &Needs::new(), change);
    }

    /// See [`plan::Planner::remove`].
    pub fn remove(&self, name: &Fqdn, seen: &Seen) -> Option<Change> {
        self.0.remove(&name.into(), seen)
    }
}
