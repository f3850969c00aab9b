//! `nameplate completions`

use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::Cli;

const EXAMPLES: &str = "\
Examples:
  source <(nameplate completions bash)
  nameplate completions zsh > \"${fpath[1]}/_nameplate\"
  nameplate completions fish > ~/.config/fish/completions/nameplate.fish";

/// Print a script that completes commands and flags in a shell
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Completions {
    /// The shell to write it for
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        // The generator panics when a write fails, so it gets a buffer.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "nameplate", &mut script);
        super::print(&script)?;
        Ok(ExitCode::SUCCESS)
    }
}
