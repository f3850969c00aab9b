//! `nameplate schema`

use std::process::ExitCode;

use nameplate_intent::Config;

use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  nameplate schema > nameplate.schema.json

An editor with a YAML language server then checks and completes a config that starts with:
  # yaml-language-server: $schema=nameplate.schema.json";

/// Print the JSON Schema of the config
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Schema;

pub fn run() -> anyhow::Result<ExitCode> {
    terminal::print(format!("{:#}\n", Config::schema()).as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
