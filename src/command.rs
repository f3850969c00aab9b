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

use std::io::{self, Write};

use anyhow::Context;

/// Writes to standard output. A reader that has seen enough, such as `head`, is no error.
pub fn print(output: &[u8]) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(output).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}
