//! The ledger: which names a zone has, who holds each, and which deletions are held.
//!
//! The leader keeps each zone's pages in memory and writes those that change. The only other writer is [`approve`].

mod book;
mod store;
#[cfg(test)]
pub(crate) mod tests;

use nameplate_intent::{
    Fqdn,
    ledger::{Deletion, DeletionState, Page},
};

pub use self::store::{ConfigMaps, Store, Stored};
pub(crate) use self::{
    book::{Book, Digests},
    store::PAGES_AT_ONCE,
};
use crate::marker::digest;

/// Why the ledger cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The API server failed.
    #[error("cannot {step} the ledger: {cause}")]
    Api {
        /// What was tried.
        step: &'static str,
        /// What went wrong.
        cause: String,
    },
    /// A page cannot be understood.
    #[error("cannot use the ledger's ConfigMap {config_map}: {cause}")]
    Page {
        /// The page's ConfigMap.
        config_map: String,
        /// What is wrong with it.
        cause: nameplate_intent::ledger::Error,
    },
    /// Every try met a newer version.
    #[error("something else keeps writing the ledger's ConfigMap {0}")]
    Contended(String),
    /// The lease ran out.
    #[error(transparent)]
    Fenced(#[from] crate::provider::Error),
}

/// How often a write that meets a newer version is tried.
const TRIES: usize = 5;

/// The value of the ledger's label for the zone with this id. An id itself may not be a legal label.
fn zone_label(zone: &str) -> String {
    digest(zone, 4)
}

fn page_prefix(zone: &str) -> String {
    let readable = zone.chars().take(40).map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' });
    format!("nameplate-ledger-{}-{}-", readable.collect::<String>(), zone_label(zone))
}

/// Which page of the zone `config_map` is, if it is one.
pub(crate) fn page_number(zone: &str, config_map: &str) -> Option<u32> {
    let digits = config_map.strip_prefix(&page_prefix(zone))?;
    digits.parse().ok().filter(|number: &u32| number.to_string() == digits)
}

/// A deletion that waits for approval.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Held {
    /// The name.
    pub name: Fqdn,
    /// Why and since when it waits.
    pub deletion: Deletion,
    config_map: String,
}

/// The held deletions of the zone with this id, by name.
pub async fn held(store: &dyn Store, zone: &str) -> Result<Vec<Held>, Error> {
    let mut held = Vec::new();
    for stored in store.list(Some(zone)).await? {
        let Ok(page) = stored.page() else { continue };
        let waiting = page.names.into_iter().filter(|(_, entry)| entry.is_held());
        held.extend(waiting.filter_map(|(name, entry)| {
            Some(Held { name, deletion: entry.deletion?, config_map: stored.name.clone() })
        }));
    }
    held.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(held)
}

/// Lets exactly these deletions go, and gives how many were still held. A name that was wanted again meanwhile is left
/// alone, even if it has since been held anew.
pub async fn approve(store: &dyn Store, zone: &str, held: &[Held]) -> Result<usize, Error> {
    let mut by_page: Vec<_> = held.iter().collect();
    by_page.sort_by_key(|held| &held.config_map);
    let mut total = 0;
    for group in by_page.chunk_by(|a, b| a.config_map == b.config_map) {
        total += approve_page(store, zone, &group[0].config_map, group).await?;
    }
    Ok(total)
}

async fn approve_page(store: &dyn Store, zone: &str, config_map: &str, held: &[&Held]) -> Result<usize, Error> {
    for _ in 0..TRIES {
        let Some(stored) = store.get(config_map).await? else { return Ok(0) };
        let mut page = stored.page()?;
        let count = held.iter().filter(|held| mark_approved(&mut page, &held.name, held.deletion.at)).count();
        if count == 0 || store.put(config_map, zone, Some(&stored.version), page.to_json()).await?.is_some() {
            return Ok(count);
        }
    }
    Err(Error::Contended(config_map.into()))
}

/// Approves the deletion of `name` that fell due at `at`, and says whether it was held.
fn mark_approved(page: &mut Page, name: &Fqdn, at: u64) -> bool {
    let held = page.names.get_mut(name).filter(|entry| entry.is_held()).and_then(|entry| entry.deletion.as_mut());
    held.filter(|deletion| deletion.at == at).map(|deletion| deletion.state = DeletionState::Approved).is_some()
}
