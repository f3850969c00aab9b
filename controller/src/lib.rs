//! Watches the cluster and publishes its DNS records.
//!
//! ```text
//! watch ─▶ object ─▶ index ─▶ built-in zones ─▶ dns                     every replica
//!                      ├────▶ claim ─▶ plan ─▶ ledger ─▶ provider       the leader, a task for each remote zone
//!                      └────▶ hostnames-map, conditions, Events         the leader
//! ```
//!
//! [`index`], [`claim`] and [`plan`] do no I/O. [`Controller`] wires them to the rest.

mod api;
mod backoff;
pub mod claim;
pub mod dns;
#[cfg(test)]
mod fixture;
pub mod index;
pub mod inspect;
pub mod lease;
pub mod ledger;
pub mod marker;
mod metrics;
pub mod object;
pub mod plan;
pub mod provider;
mod publish;
pub mod record;
mod run;
pub mod status;
mod threads;
mod watch;
mod writeback;

pub use run::{Controller, Error, Options, owner};
