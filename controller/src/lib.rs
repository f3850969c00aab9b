//! The running controller: it wires the crates below it together, and has the leader's tasks.
//!
//! ```text
//! watches ─▶ index ─▶ built-in zones ─▶ DNS server                        every replica
//!              ├────▶ queue ─▶ decide ─▶ ledger ─▶ provider               the leader, a task for each remote zone
//!              ├────▶ queues ─▶ hostnames-map, conditions, Events         the leader
//!              └────▶ unstamped pods ─▶ ask cluster DNS, evict            the leader
//! ```
//!
//! [`Controller`] is one replica. The public modules are the paths of release 0.1, kept for programs that use them.

mod admission;
mod backlog;
mod builtin;
mod cluster_dns;
mod fair_queue;
mod fitness;
mod follow;
mod history;
mod inquiry;
mod metrics;
mod publish;
mod queue;
mod released;
mod repair;
mod run;
mod schedule;
mod state;
mod threads;
mod writeback;

pub use self::{
    admission::await_admission,
    released::*,
    run::{Controller, Error, Options},
};
