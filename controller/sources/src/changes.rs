//! What the index tells the leader's tasks.

use std::sync::Arc;

use nameplate_core::{
    history::Made,
    id::{Id, Key},
};
use nameplate_intent::{SetKey, config::ZoneRef};

/// Something that the leader should look at again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// The claims on these record sets have changed.
    Claims(ZoneRef, SetKey),
    /// This object's condition and Events may be out of date.
    Status(Id),
    /// This Service's hostnames-map may be out of date.
    Map(Key),
    /// This pod is or was unstamped, and has changed, so cluster DNS may have another answer for it.
    Unstamped(Key),
    /// A built-in zone answers differently now.
    Served(ZoneRef, Box<Made>),
    /// This ConfigMap of the ledger has a new version, or with `None` is gone.
    Page(Arc<str>, Option<String>),
}

/// The changes that nobody has taken yet. A follower has no use for them, and keeps none.
#[derive(Debug, Default)]
pub struct Changes {
    is_leading: bool,
    list: Vec<Change>,
}

impl Changes {
    pub fn new(is_leading: bool) -> Self {
        Self { is_leading, list: Vec::new() }
    }

    pub fn is_leading(&self) -> bool {
        self.is_leading
    }

    pub fn push(&mut self, change: Change) {
        if self.is_leading {
            self.list.push(change);
        }
    }

    pub fn take(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.list)
    }
}
