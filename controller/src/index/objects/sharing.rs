//! One copy of each text that several objects have.

use std::{collections::HashSet, sync::Arc};

use super::Objects;
use crate::object::{Body, Key, Pod, Resource, Slice};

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
    fn share(&mut self, text: &mut Arc<str>) {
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

impl Objects {
    /// The copy of `key` to keep.
    pub fn shared_key(&mut self, resource: Resource, key: &Key) -> Key {
        if let Some((known, _)) = self.pods.get_key_value(key).filter(|_| resource == Resource::Pods) {
            return known.clone();
        }
        let mut key = key.clone();
        self.pool.share(&mut key.namespace);
        key
    }

    /// Whether just this pod or slice is stored already, as nearly all are when the cluster is listed again.
    pub fn has(&self, key: &Key, object: &Body) -> bool {
        match object {
            Body::Pod(pod) => self.pods.get(key) == Some(pod),
            Body::Slice(slice) => self.slices.get(key) == Some(slice),
            _ => false,
        }
    }

    /// Makes a pod's new state use the texts that its last state has lent to others.
    pub(super) fn share_pod(&mut self, key: &Key, pod: &mut Pod) {
        pod.node.iter_mut().for_each(|node| self.pool.share(node));
        if let Some(old) = self.pods.get(key).filter(|old| old.asked.hostname == pod.asked.hostname) {
            pod.asked.hostname.clone_from(&old.asked.hostname);
        }
    }

    /// Makes a slice's endpoints use their pods' texts.
    pub(super) fn share_slice(&mut self, key: &Key, slice: &mut Slice) {
        for endpoint in &mut slice.endpoints {
            endpoint.node.iter_mut().for_each(|node| self.pool.share(node));
            let pod = endpoint.pod.as_ref().and_then(|name| self.pods.get_key_value(&key.sibling(name.clone())));
            let Some((key, pod)) = pod else { continue };
            endpoint.pod = Some(key.name.clone());
            if endpoint.hostname == pod.asked.hostname {
                endpoint.hostname.clone_from(&pod.asked.hostname);
            }
        }
    }

    /// The same for every slice, since at a start they may be listed before their pods.
    pub fn share_slices(&mut self) {
        let mut slices = std::mem::take(&mut self.slices);
        for (key, slice) in &mut slices {
            self.share_slice(key, slice);
        }
        self.slices = slices;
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
