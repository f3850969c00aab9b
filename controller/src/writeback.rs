//! What the leader writes back to the cluster: the hostnames-map, conditions and Events.
//!
//! These have tasks of their own, so a slow API server never delays a record.

mod condition;
mod event;
mod event_queue;
mod map;
mod status;
mod workloads;

use nameplate_core::provider::Fence;

use crate::{metrics::Metrics, state::Shared};

/// What the write-back tasks work with.
#[derive(Clone)]
pub struct Writer {
    pub client: kube::Client,
    pub state: Shared,
    pub fence: Fence,
    pub metrics: Metrics,
    /// This replica's name, for Events.
    pub instance: String,
}
