//! One module for each command: its flags, and the wiring behind them.

pub mod approve_deletions;
pub mod check;
pub mod completions;
pub mod controller;
pub mod doctor;
pub mod explain;
pub mod history;
pub mod import;
pub mod names;
pub mod plan;
pub mod schema;
pub mod transfer;
pub mod webhook;
