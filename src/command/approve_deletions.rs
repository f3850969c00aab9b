//! `nameplate approve-deletions`

use std::{
    io::{self, IsTerminal, Write},
    process::ExitCode,
    time::{Duration, SystemTime},
};

use anyhow::{Context, bail, ensure};
use nameplate_core::ledger::{self, Held};
use nameplate_intent::{Config, Fqdn, config::Zone, ledger::DeletionState};
use nameplate_k8s::ledger::ConfigMaps;

use crate::{
    cluster::ReleaseFlags,
    terminal::{self, age, columns, count},
};

const EXAMPLES: &str = "\
Examples:
  nameplate approve-deletions corp -n nameplate-system          List the names, and ask
  nameplate approve-deletions corp -n nameplate-system --yes    In a script

Exit status: 0 if the deletions were approved or none is held, 1 if they stay held, 2 on an error.";

/// Let a zone's held deletions go ahead
///
/// Exactly the names that are printed are approved. The leader then deletes those that still carry its marker and that
/// nothing has asked for since.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ApproveDeletions {
    /// The zone's id, or its name if only one zone has that name
    zone: String,

    /// Approve without asking
    #[arg(short, long)]
    yes: bool,

    #[command(flatten)]
    release: ReleaseFlags,
}

impl ApproveDeletions {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let release = self.release.find().await?;
        let zone = find_zone(&release.config, &self.zone)?.id();
        let store = ConfigMaps::new(release.client.clone(), &release.namespace);
        let held = ledger::held(&store, zone).await?;
        if held.is_empty() {
            let namespace = &release.namespace;
            terminal::print(format!("Zone {zone} has no held deletions in the namespace {namespace}.\n").as_bytes())?;
            return Ok(ExitCode::SUCCESS);
        }
        terminal::print(listing(&held).as_bytes())?;
        if !self.yes && !confirm(&format!("Delete {} from zone {zone}?", count(held.len(), "name")))? {
            return Ok(ExitCode::FAILURE);
        }
        let approved = ledger::approve(&store, zone, &held).await?;
        let others = match held.len() - approved {
            0 => String::new(),
            others => format!(" {} stopped being held meanwhile.", count(others, "name")),
        };
        terminal::print(format!("Approved {} in zone {zone}.{others}\n", count(approved, "deletion")).as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}

fn find_zone<'a>(config: &'a Config, text: &str) -> anyhow::Result<&'a Zone> {
    if let Some(zone) = config.zones.iter().find(|zone| zone.id() == text) {
        return Ok(zone);
    }
    let name = Fqdn::parse(text).ok();
    let named: Vec<_> = config.zones.iter().filter(|zone| Some(&zone.name) == name.as_ref()).collect();
    let ids = |zones: Vec<&Zone>| zones.into_iter().map(Zone::id).collect::<Vec<_>>().join(", ");
    ensure!(named.len() < 2, "several zones are named {text:?}; give one of their ids: {}", ids(named));
    match named.first() {
        Some(zone) => Ok(zone),
        None if config.zones.is_empty() => bail!("there is no zone {text:?}; the config has no zones"),
        None => bail!("there is no zone {text:?}; the config has: {}", ids(config.zones.iter().collect())),
    }
}

fn listing(held: &[Held]) -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let mut rows = vec![["NAME", "HELD FOR", "WHY"].map(String::from)];
    rows.extend(held.iter().map(|held| {
        let why = match held.deletion.state {
            DeletionState::HeldByConfig => "the config changed",
            _ => "too many names were going at once",
        };
        [held.name.to_string(), age(now.saturating_sub(Duration::from_millis(held.deletion.at))), why.into()]
    }));
    columns(&rows).join("\n") + "\n\n"
}

/// Asks on the terminal. Without one, the answer is no: a pipe's `y` was not typed by someone who saw the names.
fn confirm(question: &str) -> anyhow::Result<bool> {
    let mut stderr = io::stderr();
    if !io::stdin().is_terminal() {
        let _ = writeln!(stderr, "Nothing was approved: there is no terminal to ask on. Pass --yes to approve.");
        return Ok(false);
    }
    let _ = write!(stderr, "{question} [y/N] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).context("cannot read the answer")?;
    let is_yes = ["y", "yes"].contains(&answer.trim().to_ascii_lowercase().as_str());
    if !is_yes {
        let _ = writeln!(stderr, "Nothing was approved.");
    }
    Ok(is_yes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_zone_is_found_by_its_id_or_its_only_name() {
        let zone = |name, id, view| {
            format!("{{name: {name}, id: {id}, view: {view}, sources: [annotations], route53: {{zoneId: Z{id}}}}}")
        };
        let zones = [zone("a.test", "a", "both"), zone("b.test", "in", "internal"), zone("b.test", "out", "external")];
        let config = crate::config::parse(&format!("zones: [{}]", zones.join(","))).unwrap();
        let find = |text| find_zone(&config, text).map(Zone::id).map_err(|error| error.to_string());
        assert_eq!([find("in"), find("A.Test.")], [Ok("in"), Ok("a")]);
        assert!(find("b.test").unwrap_err().ends_with("give one of their ids: in, out"));
        assert!(find("c").unwrap_err().ends_with("the config has: a, in, out"));
    }
}
