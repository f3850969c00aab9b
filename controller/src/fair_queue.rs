//! A queue in which namespaces take turns, so that one tenant's backlog is never in front of another's work.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    hash::Hash,
    sync::Arc,
};

/// First in, first out within a namespace, and one item of each namespace in turn. It has each item once.
#[derive(Debug)]
pub struct FairQueue<T> {
    /// The namespaces that have items, in the order of their turns.
    turns: VecDeque<Arc<str>>,
    lines: HashMap<Arc<str>, VecDeque<T>>,
    members: HashSet<T>,
}

impl<T> Default for FairQueue<T> {
    fn default() -> Self {
        Self { turns: VecDeque::new(), lines: HashMap::new(), members: HashSet::new() }
    }
}

impl<T: Clone + Eq + Hash> FairQueue<T> {
    /// Queues `item` behind the others of its namespace. One that is queued already keeps its place.
    pub fn push(&mut self, namespace: &Arc<str>, item: T) {
        if self.members.insert(item.clone()) {
            let line = self.lines.entry(namespace.clone()).or_default();
            if line.is_empty() {
                self.turns.push_back(namespace.clone());
            }
            line.push_back(item);
        }
    }

    /// The oldest item of the namespace whose turn it is.
    pub fn pop(&mut self) -> Option<T> {
        let namespace = self.turns.pop_front()?;
        let line = self.lines.get_mut(&namespace)?;
        let item = line.pop_front()?;
        if line.is_empty() {
            self.lines.remove(&namespace);
        } else {
            self.turns.push_back(namespace);
        }
        self.members.remove(&item);
        if self.is_empty() {
            // A first sync queues everything, and the room for that would stay taken.
            *self = Self::default();
        }
        Some(item)
    }

    pub fn is_empty(&self) -> bool {
        self.turns.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn namespaces_take_turns_and_an_item_keeps_its_place() {
        let mut queue = FairQueue::default();
        for item in ["a1", "a2", "a3", "a1", "b1", "c1", "b2"] {
            queue.push(&item[..1].into(), item);
        }
        assert_eq!(queue.pop(), Some("a1"));
        queue.push(&"a".into(), "a1");
        assert_eq!(std::iter::from_fn(|| queue.pop()).collect::<Vec<_>>(), ["b1", "c1", "a2", "b2", "a3", "a1"]);
        assert!(queue.is_empty());
    }
}
