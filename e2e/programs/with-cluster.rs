//! Runs a command beside a cluster that has the chart installed. `make demo` and `make shell` start it in a seal.

use std::{
    env,
    process::{Command, ExitCode},
};

use anyhow::{Context, Result};
use nameplate_e2e::Cluster;

fn main() -> Result<ExitCode> {
    let mut args = env::args_os().skip(1);
    let program = args.next().context("usage: with-cluster COMMAND [ARG...]")?;

    eprintln!("Starting Kubernetes, building the image and installing the chart...");
    let cluster = Cluster::shared();
    let status = Command::from(cluster.beside(&program))
        .args(args)
        .status()
        .with_context(|| format!("cannot run {}", program.display()))?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
