//! The leader's task for one zone: it makes a remote zone follow the index, and keeps the zone's part of the ledger.
//!
//! Each zone has a task and a connection of its own, so a dead zone delays no other.

mod health;
mod holders;
mod publisher;
mod task;
#[cfg(test)]
mod tests;
mod work_queue;

use std::convert::Infallible;

pub use self::task::Task;

/// Works for one zone until it is dropped.
pub async fn run(task: Task) -> Infallible {
    match nameplate_providers::open(task.zone(), task.metrics.meter(task.zone().id())).await {
        Some(provider) => publisher::run(task, provider).await,
        None => holders::run(task).await,
    }
}
