//! What the index cannot see, and so which names may only seem unwanted.

use std::{collections::BTreeSet, sync::Arc};

use nameplate_core::{decide::Doubt, id::Id};
use nameplate_intent::{Kind, ledger::SetEntry};

use crate::objects::links::Links;

#[derive(Debug, Default)]
pub struct Unseen {
    /// The kinds whose CRD the cluster does not serve.
    pub absent: BTreeSet<Kind>,
    /// By kind and namespace: the names of the objects that cannot be read.
    unreadable: Links<(Kind, Arc<str>), Arc<str>>,
    /// By Gateway and namespace: the routes that wait for it.
    awaited: Links<(Arc<str>, Arc<str>), Id>,
}

impl Unseen {
    pub fn set_readable(&mut self, Id { kind, key }: &Id, is_readable: bool) {
        if is_readable {
            self.unreadable.remove(&(*kind, key.namespace.clone()), &key.name);
        } else {
            self.unreadable.insert((*kind, key.namespace.clone()), key.name.clone());
        }
    }

    /// Replaces the Gateways that a route waits for.
    pub fn set_awaited(&mut self, route: &Id, old: &[Arc<str>], new: &[Arc<str>]) {
        let place = |gateway: &Arc<str>| (gateway.clone(), route.key.namespace.clone());
        for gateway in old {
            self.awaited.remove(&place(gateway), route);
        }
        for gateway in new {
            self.awaited.insert(place(gateway), route.clone());
        }
    }

    /// Why the name with this entry may still be wanted, unless its deletion has been settled already.
    pub fn doubt(&self, entry: &SetEntry) -> Option<Doubt> {
        let namespace =
            Arc::<str>::from(entry.namespace().filter(|_| entry.origin.is_some() && entry.deletion.is_none())?);
        if entry
            .kinds()
            .flat_map(|kind| [kind].into_iter().chain(kind.parent()))
            .any(|kind| self.absent.contains(&kind))
        {
            return Some(Doubt::CrdGone);
        }
        let is_unseen = entry.kinds().any(|kind| self.unreadable.get(&(kind, namespace.clone())).is_some())
            || entry.gateways().any(|gateway| self.awaited.get(&(gateway.into(), namespace.clone())).is_some());
        is_unseen.then_some(Doubt::Unseen)
    }
}
