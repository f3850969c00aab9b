//! Runs a command beside a cluster that has the chart installed. `make demo` and `make shell` start it in a seal.

use std::{
    env, fs,
    process::{Command, ExitCode},
};

use anyhow::{Context, Result};
use nameplate_e2e::{CLUSTER_DNS, Cluster, scratch};

fn main() -> Result<ExitCode> {
    let mut args = env::args_os().skip(1);
    let program = args.next().context("usage: with-cluster COMMAND [ARG...]")?;

    eprintln!("Starting Kubernetes, building the image and installing the chart...");
    let cluster = Cluster::shared();

    // The components read the cluster's own file, so the user gets one to change at will.
    let kubeconfig = scratch("user").join("kubeconfig");
    fs::copy(cluster.kubeconfig(), &kubeconfig)?;
    let kubectl = cluster.command("kubectl").env("KUBECONFIG", &kubeconfig);
    kubectl.args("config set-context --current --namespace=default").run().ok();

    let status = Command::new(&program)
        .args(args)
        .env("KUBECONFIG", kubeconfig)
        .env("CLUSTER_DNS", CLUSTER_DNS.ip().to_string())
        .status()
        .with_context(|| format!("cannot run {}", program.display()))?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
