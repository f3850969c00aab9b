//! What `explain`, `plan` and `doctor` find out. Nothing here changes the cluster or a zone, or writes to a terminal.
//!
//! The cluster is listed once into an [`Index`](nameplate_sources::Index), and each name goes through the leader's own
//! [`decide`](nameplate_core::decide::decide), so these commands reach the verdict that the leader reaches. Whoever runs
//! them may lack a right, a key or a route. What cannot be checked is then said to be [`State::Unchecked`], and is never
//! taken as fine.

mod access;
mod coverage;
mod diagnosis;
mod doctor;
mod dry_run;
mod explain;
mod fetch;
mod hosts;
mod inspector;
mod leader;
mod listing;
mod plan;
mod planned;
mod planning;
mod query;
mod ranking;
mod reader;
mod release;
mod skipped;
mod target;
mod words;

pub use self::{
    diagnosis::{Diagnosis, Link, Section, State},
    doctor::Area,
    dry_run::DryRun,
    inspector::{Error, Inspector},
    plan::{Plan, Unpublished, ZonePlan},
    planned::{Action, PlannedChange, show},
    ranking::{ClaimState, RankedClaim},
    reader::Reading,
    release::installed,
    target::Target,
};
