//! What the cluster wants, kept up to date one object at a time. See [`nameplate_sources::Index`].

use std::{collections::HashSet, sync::Arc};

use nameplate_core::problem::Problem;
use nameplate_intent::{Config, Kind};
use nameplate_server::Authority;
use parking_lot::Mutex;
use strum::VariantArray;

use super::{
    object::{Id, Key, Object, Resource},
    status::Report,
};
use crate::builtin;

/// The index, as tasks share it.
pub type Shared = Arc<Mutex<Index>>;

/// The cluster's objects, and the names that they ask for.
#[derive(Debug)]
pub struct Index {
    index: nameplate_sources::Index,
    resources: Vec<Resource>,
}

impl Index {
    /// An index that knows no object.
    pub fn new(config: Arc<Config>) -> Self {
        let (watched, mut index) = (Kind::watched(&config), nameplate_sources::Index::new(config));
        let resources: Vec<_> = Resource::VARIANTS.iter().copied().filter(|it| watched.contains(&it.kind())).collect();
        // The caller cannot list a kind that has no `Resource`, so the index must not wait for one.
        for kind in watched.into_iter().filter(|kind| resources.iter().all(|resource| resource.kind() != *kind)) {
            index.reset(kind, &HashSet::new());
        }
        Self { index, resources }
    }

    /// The resources that the config needs watched.
    pub fn resources(&self) -> Vec<Resource> {
        self.resources.clone()
    }

    /// Whether every resource has been listed.
    pub fn is_synced(&self) -> bool {
        self.index.is_synced()
    }

    /// Answers queries for the built-in zones, without this index's lock.
    pub fn authority(&self) -> Authority {
        builtin::authority(&self.index)
    }

    /// See [`nameplate_sources::Index::apply`].
    pub fn apply(&mut self, resource: Resource, key: &Key, object: Option<Object>) -> Option<Key> {
        self.index.apply(resource.kind(), key, object)
    }

    /// Ends a list of `resource`: every object but the `kept` is gone.
    pub fn reset(&mut self, resource: Resource, kept: &HashSet<Key>) {
        self.index.reset(resource.kind(), kept);
    }

    /// How the object's names stand.
    pub fn report(&self, id: &Id) -> Report {
        let report = self.index.report(id);
        let [problems, remarks] =
            [report.problems, report.remarks].map(|list| list.iter().map(Problem::print).collect());
        Report { problems, remarks, published: report.published }
    }
}
