//! The command line: the list of commands, and the flags that the two servers share.

use std::{net::SocketAddr, path::PathBuf, process::ExitCode};

use clap::{Args, Parser, Subcommand};
use nameplate_intent::Config;

use crate::{command, config, logging};

const EXAMPLES: &str = "\
Examples:
  nameplate explain shop.example.com           Say why a name does not resolve
  nameplate doctor                             Check that a release works
  nameplate check deploy/                      Check manifests before they are applied
  nameplate schema > nameplate.schema.json     Let an editor complete the config
  nameplate webhook --tls-dir ./tls            Serve admission reviews with no cluster

Exit status 2 means that a command could not do its work.";

/// Gives pods, Services and nodes the DNS names that their annotations ask for.
#[derive(Debug, Parser)]
#[command(name = "nameplate", version, max_term_width = 120, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    Webhook(Box<command::webhook::Webhook>),
    Controller(command::controller::Controller),
    ApproveDeletions(command::approve_deletions::ApproveDeletions),
    Check(command::check::Check),
    Plan(command::plan::Plan),
    Explain(command::explain::Explain),
    Doctor(command::doctor::Doctor),
    Schema(command::schema::Schema),
    Completions(command::completions::Completions),
}

impl Command {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Webhook(command) => command.run().await,
            Self::Controller(command) => command.run().await,
            Self::ApproveDeletions(command) => command.run().await,
            Self::Check(command) => command.run().await,
            Self::Plan(command) => command.run().await,
            Self::Explain(command) => Box::pin(command.run()).await,
            Self::Doctor(command) => Box::pin(command.run()).await,
            Self::Schema(_) => command::schema::run(),
            Self::Completions(command) => command.run(),
        }
    }
}

/// The flags of both `webhook` and `controller`.
#[derive(Debug, Args)]
pub struct ServerFlags {
    /// The config, in YAML [default: every key at its default]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Where to serve /livez, /readyz and /metrics
    #[arg(long, value_name = "ADDRESS", default_value = "0.0.0.0:8080")]
    pub admin: SocketAddr,

    #[command(flatten)]
    log: logging::Flags,
}

impl ServerFlags {
    /// Starts the log and reads the config.
    pub fn start(&self) -> anyhow::Result<Config> {
        self.log.start();
        config::load_or_default(self.config.as_deref())
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn flags_do_not_collide() {
        Cli::command().debug_assert();
    }

    #[test]
    fn every_command_has_a_summary_and_examples() {
        for command in Cli::command().get_subcommands_mut() {
            assert!(command.get_about().is_some(), "{command} has no summary");
            assert!(command.render_long_help().to_string().contains("Examples:"), "{command} has no examples");
        }
    }
}
