//! Things that wait for one of the leader's tasks.

use std::{collections::HashMap, hash::Hash, sync::Arc, time::Instant};

use tokio::sync::Notify;

/// A set, so that its size is bounded by the cluster's, however fast things change. On a follower it stays empty.
#[derive(Debug)]
pub struct Queue<T> {
    /// With the time at which each was first queued.
    items: HashMap<T, Instant>,
    enabled: bool,
    bell: Arc<Notify>,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { items: HashMap::new(), enabled: false, bell: Arc::default() }
    }
}

impl<T: Clone + Eq + Hash> Queue<T> {
    pub fn enable(&mut self, enabled: bool) {
        self.enabled = enabled;
        self.items = HashMap::new();
    }

    pub fn is_enabled(&self) -> bool {
        self.enabled
    }

    pub fn push(&mut self, item: &T) {
        if self.enabled && !self.items.contains_key(item) {
            self.items.insert(item.clone(), Instant::now());
            self.bell.notify_one();
        }
    }

    pub fn contains(&self, item: &T) -> bool {
        self.items.contains_key(item)
    }

    pub fn take(&mut self) -> HashMap<T, Instant> {
        std::mem::take(&mut self.items)
    }

    /// Rings when something is queued, for the one task that takes from this queue.
    pub fn bell(&self) -> Arc<Notify> {
        self.bell.clone()
    }
}
