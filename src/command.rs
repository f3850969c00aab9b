//! One module for each command: its flags, and the wiring behind them.

pub mod approve_deletions;
pub mod check;
pub mod completions;
pub mod controller;
pub mod doctor;
pub mod explain;
pub mod plan;
pub mod schema;
pub mod webhook;
