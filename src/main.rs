//! The `nameplate` binary: flags, wiring and terminal output. The work is done by the crates beside it.

mod admin;
mod cli;
mod cluster;
mod command;
mod config;
#[cfg(test)]
mod generated;
mod logging;
mod shutdown;
mod terminal;
mod text;

use std::{num::NonZero, process::ExitCode, thread};

use anyhow::Context;
use clap::Parser;

/// A pod without a CPU limit sees every core of its node, and each idle thread would only cost memory.
const MAX_THREADS: usize = 4;

fn main() -> ExitCode {
    run(cli::Cli::parse()).unwrap_or_else(|error| {
        logging::fatal(&error);
        ExitCode::from(2)
    })
}

fn run(cli: cli::Cli) -> anyhow::Result<ExitCode> {
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build();
    let runtime = runtime.context("cannot start the runtime")?;
    let outcome = runtime.block_on(cli.command.run());
    // Dropping the runtime would wait for a blocked name lookup or read of standard input.
    runtime.shutdown_background();
    outcome
}
