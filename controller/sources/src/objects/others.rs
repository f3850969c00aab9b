//! The objects of kinds that only one source reads, such as Ingresses. A new such kind needs no change here.

use std::{any::Any, collections::HashMap};

use nameplate_core::id::Id;

use super::asker::Asker;

/// Each object as the type that its source decoded it to.
#[derive(Debug, Default)]
pub struct Others(HashMap<Id, Box<dyn Asker>>);

impl Others {
    pub(crate) fn get<T: Asker>(&self, id: &Id) -> Option<&T> {
        (self.asker(id)? as &dyn Any).downcast_ref()
    }

    pub(crate) fn asker(&self, id: &Id) -> Option<&dyn Asker> {
        self.0.get(id).map(|object| &**object)
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = &Id> {
        self.0.keys()
    }

    /// Stores or removes an object, and gives its id back.
    pub(crate) fn put(&mut self, id: Id, object: Option<Box<dyn Asker>>) -> Id {
        match object {
            Some(object) => self.0.insert(id.clone(), object),
            None => self.0.remove(&id),
        };
        id
    }
}
