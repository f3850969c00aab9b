//! Things that wait for one of the leader's tasks.

use std::{collections::HashMap, hash::Hash, sync::Arc, time::Instant};

use tokio::sync::Notify;

/// A set, so that its size is bounded by the cluster's, however fast things change.
#[derive(Debug)]
pub struct Queue<T> {
    /// With the time at which each was first queued.
    items: HashMap<T, Instant>,
    notify: Arc<Notify>,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { items: HashMap::new(), notify: Arc::default() }
    }
}

impl<T: Eq + Hash> Queue<T> {
    pub fn push(&mut self, item: T) {
        self.items.entry(item).or_insert_with(|| {
            self.notify.notify_one();
            Instant::now()
        });
    }

    pub fn contains(&self, item: &T) -> bool {
        self.items.contains_key(item)
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn take(&mut self) -> HashMap<T, Instant> {
        std::mem::take(&mut self.items)
    }

    /// Wakes the one task that takes from this queue, whenever something is queued.
    pub fn notify(&self) -> Arc<Notify> {
        self.notify.clone()
    }
}
