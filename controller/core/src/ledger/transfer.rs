//! Asking the leader to give a name to another namespace.

use nameplate_intent::{
    Fqdn, SetKey,
    ledger::{SetEntry, Transfer},
};

use super::store::{Error, Store, TRIES};

/// The entry of one key, with its place in the ledger.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holding {
    /// The zone's id.
    pub zone: String,
    /// The key.
    pub key: SetKey,
    /// Its entry.
    pub entry: SetEntry,
    config_map: String,
}

/// The entries at `name`, of every type and in every zone.
pub async fn holdings(store: &dyn Store, name: &Fqdn) -> Result<Vec<Holding>, Error> {
    let mut found = Vec::new();
    for stored in store.list(None).await? {
        let Ok(page) = stored.any_page() else { continue };
        let at_name = page.sets.into_iter().filter(|(key, _)| key.name() == name);
        found.extend(at_name.map(|(key, entry)| Holding {
            zone: page.zone.clone(),
            key,
            entry,
            config_map: stored.name.clone(),
        }));
    }
    Ok(found)
}

/// Puts `transfer` on the entry, or with `None` calls off the one that it has. Says whether it still had its holder.
pub async fn request_transfer(
    store: &dyn Store,
    holding: &Holding,
    transfer: Option<&Transfer>,
) -> Result<bool, Error> {
    for _ in 0..TRIES {
        let Some(stored) = store.get(&holding.config_map).await? else { return Ok(false) };
        let mut page = stored.any_page()?;
        match page.sets.get_mut(&holding.key).filter(|entry| entry.holder == holding.entry.holder) {
            Some(entry) => entry.edit_pending(|pending| pending.transfer = transfer.cloned()),
            None => return Ok(false),
        }
        if store.put(&stored.name, &holding.zone, Some(&stored.version), page.to_json()).await?.is_some() {
            return Ok(true);
        }
    }
    Err(Error::Contended(holding.config_map.clone()))
}
