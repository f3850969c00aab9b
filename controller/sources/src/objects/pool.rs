//! One copy of each value that several objects have.

use std::{collections::HashSet, hash::Hash, sync::Arc};

/// Below this size, unused values are left in the pool.
const SMALL_POOL: usize = 64;

/// Values that very many objects have: the names of namespaces and of nodes, and the owners of pods.
#[derive(Debug)]
pub struct Pool<T: ?Sized = str> {
    values: HashSet<Arc<T>>,
    /// Its size after the last sweep.
    swept: usize,
}

impl<T: ?Sized> Default for Pool<T> {
    fn default() -> Self {
        Self { values: HashSet::new(), swept: 0 }
    }
}

impl<T: ?Sized + Eq + Hash> Pool<T> {
    /// Puts the pool's copy in the place of `value`. Whenever the pool has doubled, it drops the values that nobody uses.
    pub fn share(&mut self, value: &mut Arc<T>) {
        if let Some(known) = self.values.get(value) {
            return value.clone_from(known);
        }
        if self.values.len() >= SMALL_POOL.max(2 * self.swept) {
            self.values.retain(|value| Arc::strong_count(value) > 1);
            self.swept = self.values.len();
        }
        self.values.insert(value.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pool_keeps_one_copy_of_what_is_in_use_and_drops_the_rest() {
        let (mut pool, mut first, mut second) = (Pool::<str>::default(), Arc::from("node-1"), Arc::from("node-1"));
        pool.share(&mut first);
        for gone in 0..10_000 {
            pool.share(&mut gone.to_string().into());
        }
        pool.share(&mut second);
        assert!(Arc::ptr_eq(&first, &second));
        assert!(pool.values.len() <= SMALL_POOL, "{}", pool.values.len());
    }
}
