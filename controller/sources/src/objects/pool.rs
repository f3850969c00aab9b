//! One copy of each text that several objects have.

use std::{collections::HashSet, sync::Arc};

/// Below this size, unused texts are left in the pool.
const SMALL_POOL: usize = 64;

/// Texts that very many objects have: the names of namespaces and of nodes.
#[derive(Debug, Default)]
pub struct Pool {
    texts: HashSet<Arc<str>>,
    /// Its size after the last sweep.
    swept: usize,
}

impl Pool {
    /// Puts the pool's copy in the place of `text`. Whenever the pool has doubled, it drops the texts that nobody uses.
    pub fn share(&mut self, text: &mut Arc<str>) {
        if let Some(known) = self.texts.get(text) {
            return text.clone_from(known);
        }
        if self.texts.len() >= SMALL_POOL.max(2 * self.swept) {
            self.texts.retain(|text| Arc::strong_count(text) > 1);
            self.swept = self.texts.len();
        }
        self.texts.insert(text.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pool_keeps_one_copy_of_what_is_in_use_and_drops_the_rest() {
        let (mut pool, mut first, mut second) = (Pool::default(), Arc::from("node-1"), Arc::from("node-1"));
        pool.share(&mut first);
        for gone in 0..10_000 {
            pool.share(&mut gone.to_string().into());
        }
        pool.share(&mut second);
        assert!(Arc::ptr_eq(&first, &second));
        assert!(pool.texts.len() <= SMALL_POOL, "{}", pool.texts.len());
    }
}
