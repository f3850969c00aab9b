//! Deletions that wait for a person, and their approval.

use nameplate_intent::{
    Fqdn, SetKey,
    ledger::{AnyPage, Deletion, DeletionState},
};

use super::store::{Error, Store, TRIES};

/// A deletion that waits for approval.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Held {
    /// The name.
    pub name: Fqdn,
    /// Why and since when it waits.
    pub deletion: Deletion,
    key: SetKey,
    config_map: String,
}

/// The held deletions of the zone with this id, by name.
pub async fn held(store: &dyn Store, zone: &str) -> Result<Vec<Held>, Error> {
    let mut held = Vec::new();
    for stored in store.list(Some(zone)).await? {
        let Ok(page) = stored.any_page() else { continue };
        let waiting = page.sets.into_iter().filter(|(_, entry)| entry.is_held());
        held.extend(waiting.filter_map(|(key, entry)| {
            Some(Held { name: key.name().clone(), deletion: entry.deletion?, key, config_map: stored.name.clone() })
        }));
    }
    held.sort_by(|a, b| a.key.cmp(&b.key));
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
        let mut page = stored.any_page()?;
        let count = held.iter().filter(|held| mark_approved(&mut page, &held.key, held.deletion.at)).count();
        if count == 0 || store.put(config_map, zone, Some(&stored.version), page.to_json()).await?.is_some() {
            return Ok(count);
        }
    }
    Err(Error::Contended(config_map.into()))
}

/// Approves the deletion of `key` that fell due at `at`, and says whether it was held.
pub(super) fn mark_approved(page: &mut AnyPage, key: &SetKey, at: u64) -> bool {
    let held = page.sets.get_mut(key).filter(|entry| entry.is_held()).and_then(|entry| entry.deletion.as_mut());
    held.filter(|deletion| deletion.at == at).map(|deletion| deletion.state = DeletionState::Approved).is_some()
}
