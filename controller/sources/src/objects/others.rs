//! The objects of kinds that only one source reads, such as Ingresses. A new such kind needs no change here.

use std::{any::Any, collections::HashMap, sync::Arc};

use nameplate_core::id::Id;

use super::asker::Asker;
use crate::{asked::Asked, meta::Meta};

#[derive(Debug, Default)]
pub struct Others {
    /// Each object as the type that its source decoded it to.
    read: HashMap<Id, Box<dyn Asker>>,
    /// Those whose newest state cannot be read. The last that could is still in `read`.
    unreadable: HashMap<Id, Unreadable>,
}

/// An object of which only the metadata can be read.
#[derive(Debug)]
pub struct Unreadable {
    pub meta: Meta,
    pub error: Arc<str>,
}

impl Others {
    pub(crate) fn get<T: Asker>(&self, id: &Id) -> Option<&T> {
        (&**self.read.get(id)? as &dyn Any).downcast_ref()
    }

    pub(crate) fn asker(&self, id: &Id) -> Option<&dyn Asker> {
        self.read.get(id).map(|object| &**object).or_else(|| Some(self.unreadable.get(id)?))
    }

    pub(crate) fn unreadable(&self, id: &Id) -> Option<&Unreadable> {
        self.unreadable.get(id)
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = &Id> {
        self.read.keys().chain(self.unreadable.keys().filter(|id| !self.read.contains_key(id)))
    }

    /// Stores or removes an object, and gives its id back.
    pub(crate) fn put(&mut self, id: Id, object: Option<Box<dyn Asker>>) -> Id {
        self.unreadable.remove(&id);
        match object {
            Some(object) => self.read.insert(id.clone(), object),
            None => self.read.remove(&id),
        };
        id
    }

    pub(crate) fn put_unreadable(&mut self, id: Id, object: Unreadable) -> Id {
        self.unreadable.insert(id.clone(), object);
        id
    }
}

impl Asker for Unreadable {
    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn asked(&self) -> Option<&Asked> {
        None
    }
}
