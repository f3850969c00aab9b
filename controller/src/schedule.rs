//! Items that each wait for their own time.

use std::{
    collections::{BTreeSet, HashMap},
    hash::Hash,
    time::Instant,
};

/// Each item is in it at most once, at the earliest time that was asked for.
#[derive(Debug)]
pub struct Schedule<T> {
    times: HashMap<T, Instant>,
    order: BTreeSet<(Instant, T)>,
}

impl<T> Default for Schedule<T> {
    fn default() -> Self {
        Self { times: HashMap::new(), order: BTreeSet::new() }
    }
}

impl<T: Clone + Ord + Hash> Schedule<T> {
    pub fn add(&mut self, item: T, at: Instant) {
        if self.times.get(&item).is_some_and(|earlier| *earlier <= at) {
            return;
        }
        if let Some(later) = self.times.insert(item.clone(), at) {
            self.order.remove(&(later, item.clone()));
        }
        self.order.insert((at, item));
    }

    pub fn remove(&mut self, item: &T) {
        if let Some(at) = self.times.remove(item) {
            self.order.remove(&(at, item.clone()));
        }
    }

    pub fn contains(&self, item: &T) -> bool {
        self.times.contains_key(item)
    }

    /// Takes the item that has been due the longest.
    pub fn pop(&mut self, now: Instant) -> Option<T> {
        self.next().filter(|at| *at <= now)?;
        let (_, item) = self.order.pop_first()?;
        self.times.remove(&item);
        Some(item)
    }

    pub fn next(&self) -> Option<Instant> {
        self.order.first().map(|(at, _)| *at)
    }
}

/// Sleeps until `at`, or for ever.
pub async fn until(at: Option<Instant>) {
    match at {
        Some(at) => tokio::time::sleep_until(at.into()).await,
        None => std::future::pending().await,
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn gives_each_item_once_at_its_earliest_time() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut schedule = Schedule::default();
        for (item, seconds) in [("a", 5), ("b", 3), ("a", 1), ("b", 9)] {
            schedule.add(item, at(seconds));
        }
        assert_eq!(schedule.pop(at(0)), None);
        assert_eq!([(); 3].map(|()| schedule.pop(at(10))), [Some("a"), Some("b"), None]);
    }
}
