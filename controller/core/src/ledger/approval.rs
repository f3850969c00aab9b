//! Deletions that wait for a person, and their approval.

use std::fmt;

use nameplate_intent::{
    Fqdn, SetKey,
    config::{self, Approval},
    ledger::{AnyPage, Deletion, DeletionState, Entry, Holder, SetEntry},
};

use super::store::{Error, Store, TRIES};

/// A deletion that waits for approval.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Held {
    /// The name.
    pub name: Fqdn,
    /// Why and since when it waits.
    pub deletion: Deletion,
    /// Who holds the name until it goes.
    pub holder: Option<Holder>,
    /// What keeps it from going.
    pub cause: Hold,
    key: SetKey,
    parting: Vec<String>,
    config_map: String,
}

/// What keeps a deletion from going ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hold {
    /// The name may be another installation's. See [`Entry::is_stray`].
    Stray,
    /// The name stopped being wanted under a new config.
    Config,
    /// A CRD that the name came from is gone.
    Crd,
    /// The brake.
    Brake,
    /// The config lets no deletion go without approval.
    Always,
    /// The name stays, and only the addresses of owners that have stopped being peers would go.
    Peers,
}

impl Hold {
    /// What waits for approval in this entry, if anything does. The deletion of the whole name comes first.
    pub fn of(entry: &SetEntry) -> Option<Self> {
        Self::of_deletion(entry).or(entry.parting.as_ref().filter(|parting| parting.is_held()).map(|_| Self::Peers))
    }

    fn of_deletion(entry: &Entry) -> Option<Self> {
        match entry.deletion?.state {
            _ if entry.is_stray() => Some(Self::Stray),
            DeletionState::HeldByConfig => Some(Self::Config),
            DeletionState::HeldByCrd => Some(Self::Crd),
            DeletionState::HeldByBrake => Some(Self::Brake),
            DeletionState::Released | DeletionState::Approved => None,
        }
    }

    /// The cause under these rules. The ledger has one state for the brake and for `approval: always`, so that release
    /// 0.1 holds both.
    #[must_use]
    pub fn under(self, rules: &config::Deletion) -> Self {
        if self == Self::Brake && rules.approval == Approval::Always { Self::Always } else { self }
    }
}

impl Held {
    /// The record sets that would go.
    pub fn key(&self) -> &SetKey {
        &self.key
    }

    /// For [`Hold::Peers`]: the owners whose addresses would go from them.
    pub fn parting(&self) -> &[String] {
        &self.parting
    }
}

/// Follows "because".
impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stray => "it is a stray, with our marker but no history here, and may be live elsewhere",
            Self::Config => "the config changed",
            Self::Crd => "a CRD that it came from is gone",
            Self::Brake => "too many names were going at once",
            Self::Always => "deletion.approval is always",
            Self::Peers => "it is shared with an owner that the zone's peers no longer list",
        })
    }
}

/// A user's name, in a form for which a page has room in every entry.
pub fn user_name(user: &str) -> String {
    user.chars().map(|c| if c.is_ascii_graphic() && !matches!(c, '"' | '\\') { c } else { '_' }).take(100).collect()
}

/// The held deletions of the zone with this id, by name.
pub async fn held(store: &dyn Store, zone: &str) -> Result<Vec<Held>, Error> {
    let mut held = Vec::new();
    for stored in store.list(Some(zone)).await? {
        let Ok(page) = stored.any_page() else { continue };
        held.extend(page.sets.into_iter().filter_map(|(key, entry)| {
            let cause = Hold::of(&entry)?;
            let (deletion, parting) = match entry.parting.filter(|_| cause == Hold::Peers) {
                Some(parting) => (parting.deletion, parting.owners),
                None => (entry.entry.deletion?, Vec::new()),
            };
            let (name, holder, config_map) = (key.name().clone(), entry.entry.holder, stored.name.clone());
            Some(Held { name, deletion, holder, cause, key, parting, config_map })
        }));
    }
    held.sort_by(|a, b| a.key.cmp(&b.key));
    Ok(held)
}

/// Lets exactly these deletions go, and gives how many were still held. A name that was wanted again meanwhile is left
/// alone, even if it has since been held anew. `by` is the user, for the log.
pub async fn approve(store: &dyn Store, zone: &str, held: &[Held], by: Option<&str>) -> Result<usize, Error> {
    let mut by_page: Vec<_> = held.iter().collect();
    by_page.sort_by_key(|held| &held.config_map);
    let mut total = 0;
    for group in by_page.chunk_by(|a, b| a.config_map == b.config_map) {
        total += approve_page(store, zone, &group[0].config_map, group, by).await?;
    }
    Ok(total)
}

async fn approve_page(
    store: &dyn Store,
    zone: &str,
    config_map: &str,
    held: &[&Held],
    by: Option<&str>,
) -> Result<usize, Error> {
    for _ in 0..TRIES {
        let Some(stored) = store.get(config_map).await? else { return Ok(0) };
        let mut page = stored.any_page()?;
        let count = held
            .iter()
            .filter(|held| mark_approved(&mut page, &held.key, held.deletion.at, held.cause == Hold::Peers, by))
            .count();
        if count == 0 || store.put(config_map, zone, Some(&stored.version), page.to_json()).await?.is_some() {
            return Ok(count);
        }
    }
    Err(Error::Contended(config_map.into()))
}

/// Approves the deletion of `key` that fell due at `at`, or with `is_parting` its parting, and says whether that was held.
pub(super) fn mark_approved(page: &mut AnyPage, key: &SetKey, at: u64, is_parting: bool, by: Option<&str>) -> bool {
    let Some(entry) = page.sets.get_mut(key) else { return false };
    let held = match &mut entry.parting {
        Some(parting) if is_parting && parting.is_held() => Some(&mut parting.deletion),
        _ if !is_parting && entry.entry.is_held() => entry.entry.deletion.as_mut(),
        _ => None,
    };
    let Some(deletion) = held.filter(|deletion| deletion.at == at) else { return false };
    deletion.state = DeletionState::Approved;
    entry.edit_pending(|pending| pending.approved_by = by.map(user_name));
    true
}
