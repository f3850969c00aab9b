//! The flags that the two servers share.

use std::{net::SocketAddr, path::PathBuf};

use clap::Args;
use nameplate_intent::Config;

use crate::{config, logging};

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
        let config = config::load_or_default(self.config.as_deref())?;
        for warning in config.warnings() {
            tracing::warn!("config: {warning}");
        }
        Ok(config)
    }
}
