//! Joins the index's built-in zones to the DNS server.

#[cfg(test)]
mod tests;

use nameplate_server::Authority;
use nameplate_sources::Index;

/// Answers queries for the built-in zones, without the index's lock.
pub fn authority(index: &Index) -> Authority {
    let builtin = index.zones().each().filter(|zone| zone.config.is_builtin());
    Authority::new(builtin.map(|zone| zone.table().clone()), index.synced_flag())
}
