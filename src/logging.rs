//! The servers' log on standard error, and the report of an error that ends any command.

use std::io::{self, IsTerminal, Write};

use clap::{Args, ValueEnum};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

use crate::terminal::escaped;

#[derive(Debug, Args)]
#[group(id = "log")]
pub struct Flags {
    /// The least important events to log
    #[arg(long, value_name = "LEVEL", env = "NAMEPLATE_LOG_LEVEL", default_value = "info")]
    log_level: Level,

    /// How to write each line of the log
    #[arg(long, value_name = "FORMAT", env = "NAMEPLATE_LOG_FORMAT", default_value = "text")]
    log_format: Format,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Level {
    Error,
    Warn,
    Info,
    Debug,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Flags {
    /// Starts logging for the whole process.
    pub fn start(&self) {
        let level = match self.log_level {
            Level::Error => LevelFilter::ERROR,
            Level::Warn => LevelFilter::WARN,
            Level::Info => LevelFilter::INFO,
            Level::Debug => LevelFilter::DEBUG,
        };
        // Below `warn`, libraries log whole requests, which may hold keys.
        let targets = Targets::new().with_default(level.min(LevelFilter::WARN)).with_target("nameplate", level);
        let lines = fmt::layer().with_writer(io::stderr);
        let lines = match self.log_format {
            Format::Text => lines.with_ansi(io::stderr().is_terminal()).boxed(),
            Format::Json => lines.json().flatten_event(true).with_span_list(false).boxed(),
        };
        tracing_subscriber::registry().with(lines).with(targets).init();
    }
}

/// Reports the error that ends the process: in the log if there is one, so that a JSON log stays JSON.
pub fn fatal(error: &anyhow::Error) {
    let message = describe(error);
    if tracing::dispatcher::has_been_set() {
        tracing::error!("{message}");
    } else {
        let _ = writeln!(io::stderr(), "error: {}", message.lines().map(escaped).collect::<Vec<_>>().join("\n"));
    }
}

/// Joins an error's causes, leaving out those that a library has already quoted in its own message.
fn describe(error: &anyhow::Error) -> String {
    error.chain().skip(1).map(ToString::to_string).fold(error.to_string(), |message, cause| {
        if message.contains(&cause) { message } else { format!("{message}: {cause}") }
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_cause_is_told_once() {
        let error = anyhow::anyhow!("refused").context("connect: refused").context("cannot list pods");
        assert_eq!(super::describe(&error), "cannot list pods: connect: refused");
    }
}
