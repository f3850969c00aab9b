//! The open connections, and which of them to close when there is no room for another.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tokio::{
    task::{AbortHandle, Id},
    time::Instant,
};

/// What a connection has done so far.
#[derive(Clone, Copy)]
pub struct Progress {
    /// When it was accepted, or its latest request began.
    pub at: Instant,
    /// Whether the headers of any request have arrived.
    pub asked: bool,
    /// Whether any request has had its answer.
    pub answered: bool,
}

pub type Activity = Arc<Mutex<Progress>>;

#[derive(Default)]
pub struct OpenConnections {
    open: HashMap<Id, (Activity, AbortHandle)>,
}

impl OpenConnections {
    pub fn len(&self) -> usize {
        self.open.len()
    }

    pub fn add(&mut self, spawn: impl FnOnce(Activity) -> AbortHandle) {
        let activity = Arc::new(Mutex::new(Progress { at: Instant::now(), asked: false, answered: false }));
        let task = spawn(Arc::clone(&activity));
        self.open.insert(task.id(), (activity, task));
    }

    pub fn remove(&mut self, id: Id) {
        self.open.remove(&id);
    }

    /// Closes the stalest connection of the larger group: those that have had an answer, or those that have not.
    ///
    /// So a flood of silent connections cannot displace the API server's, and a crowd that asked once and stayed cannot
    /// make newcomers displace each other.
    pub fn evict(&mut self) {
        let all = self.open.iter().map(|(id, (activity, _))| (*id, *activity.lock()));
        let (proven, new): (Vec<_>, Vec<_>) = all.partition(|(_, progress)| progress.answered);
        let group = if proven.len() > new.len() { proven } else { new };
        let stalest = group.into_iter().min_by_key(|(_, progress)| progress.at);
        if let Some((_, task)) = stalest.and_then(|(id, _)| self.open.remove(&id)) {
            tracing::debug!("closing a connection to make room");
            task.abort();
        }
    }
}
