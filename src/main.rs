//! The `nameplate` binary: flags, wiring and terminal output. The work is done by the crates beside it.

mod admin;
mod cli;
mod cluster;
mod command;
mod config;
#[cfg(test)]
mod generated;
#[cfg(test)]
mod imports;
mod inspection;
mod logging;
mod server_flags;
mod shutdown;
mod terminal;
mod text;

use std::{env, num::NonZero, path::PathBuf, process::ExitCode, thread};

use anyhow::Context;
use clap::{CommandFactory, FromArgMatches};

/// A pod without a CPU limit sees every core of its node, and each idle thread would only cost memory.
const MAX_THREADS: usize = 4;

fn main() -> ExitCode {
    run(parse()).unwrap_or_else(|error| {
        logging::fatal(&error);
        ExitCode::from(2)
    })
}

/// Parses the command line. If the binary is called `kubectl-nameplate`, as a kubectl plugin is, the help says `kubectl
/// nameplate`.
fn parse() -> cli::Cli {
    let program = PathBuf::from(env::args_os().next().unwrap_or_default());
    let is_plugin = program.file_stem().is_some_and(|name| name == "kubectl-nameplate");
    let command = cli::Cli::command().bin_name(if is_plugin { "kubectl nameplate" } else { "nameplate" });
    cli::Cli::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit())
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
