//! One zone's pages, as the leader holds them.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use nameplate_intent::{
    Config, Fqdn,
    config::Zone,
    ledger::{self, DeletionState, Entry, Page},
};
use serde_json::json;
use tracing::{error, warn};

use super::{Error, Store, TRIES, mark_approved, page_number, page_prefix};
use crate::{marker::digest, provider::Fence};

/// A page of the longest entries stays under a ConfigMap's 1 MiB, and one change rewrites no more than this.
const PAGE_NAMES: usize = 750;
/// A longer `sharedWith` is stored as `*`. Admission then lets any claim through, and the controller decides.
const SHARED_BYTES: usize = 512;

/// The two digests that each page carries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Digests {
    config: String,
    adoption: String,
}

/// A name stays on the page where it was first put, so a change never spans two ConfigMaps.
#[derive(Debug)]
pub struct Book {
    zone: String,
    digests: Digests,
    slots: BTreeMap<u32, Slot>,
    places: HashMap<Fqdn, u32>,
    /// Pages that were damaged when they were loaded. They are left as they are, for someone to look at.
    damaged: BTreeSet<u32>,
    /// Pages that someone else may have changed.
    suspect: BTreeSet<u32>,
    /// Names whose deletion was found approved, for the publisher to take.
    pub approved: Vec<Fqdn>,
    /// Names that were last compared with the cluster under another config, for the publisher to take.
    pub reconfigured: Vec<Fqdn>,
}

#[derive(Debug)]
struct Slot {
    page: Page,
    /// `None` until it is stored.
    version: Option<String>,
    dirty: bool,
}

impl Digests {
    pub fn new(config: &Config, zone: &Zone, owner: &str) -> Self {
        // Only a zone above, below or beside this one can take a name from it.
        let related = config.zones.iter().filter(|z| z.name.is_within(&zone.name) || zone.name.is_within(&z.name));
        let mut routes: Vec<_> = related.map(|other| json!([other.name, other.view]).to_string()).collect();
        routes.sort();
        let takes = json!([
            zone.sources(),
            zone.view,
            zone.namespaces,
            zone.families,
            zone.node_domain(),
            zone.ingress_classes
        ]);
        let rules = json!([config.mode, config.checks, config.policies, config.external_dns_annotations]);
        Self {
            config: digest(&json!([routes, takes, rules]).to_string(), 8),
            adoption: digest(&json!([owner, zone.marker_domain(), zone.adopt]).to_string(), 8),
        }
    }
}

impl Book {
    /// Reads the zone's pages. One of a later format version is an error: writing without it could lose a holder.
    pub async fn load(store: &dyn Store, zone: &Zone, digests: Digests) -> Result<Self, Error> {
        let mut book = Self {
            zone: zone.id().into(),
            digests,
            slots: BTreeMap::new(),
            places: HashMap::new(),
            damaged: BTreeSet::new(),
            suspect: BTreeSet::new(),
            approved: Vec::new(),
            reconfigured: Vec::new(),
        };
        for stored in store.list(Some(zone.id())).await? {
            let Some(number) = page_number(zone.id(), &stored.name) else { continue };
            match stored.page() {
                Ok(page) => book.take_in(number, &page, stored.version, &zone.name),
                Err(error @ Error::Page { cause: ledger::Error::Version(_), .. }) => return Err(error),
                Err(error) => {
                    error!(zone = zone.id(), %error, "going on without this page; delete it once it has been looked at");
                    book.damaged.insert(number);
                }
            }
        }
        Ok(book)
    }

    /// Gives a zone that has no page yet the names that were entered under ids which the config no longer has. A zone
    /// whose id has changed so keeps its holders, and holds what it no longer wants.
    pub async fn inherit(&mut self, store: &dyn Store, config: &Config, apex: &Fqdn) -> Result<(), Error> {
        if !self.slots.is_empty() || !self.damaged.is_empty() {
            return Ok(());
        }
        let pages = store.list(None).await?.into_iter().filter_map(|stored| stored.page().ok());
        for page in pages.filter(|page| config.zones.iter().all(|zone| zone.id() != page.zone)) {
            for (name, entry) in page.names.into_iter().filter(|(name, _)| name.is_within(apex)) {
                let unconfirmed = entry.unconfirmed || page.adoption != self.digests.adoption;
                // An approval was for the other id, which may have meant another server.
                self.set(&name, Entry { unconfirmed, deletion: None, ..entry });
                self.reconfigured.push(name);
            }
        }
        Ok(())
    }

    fn take_in(&mut self, number: u32, stored: &Page, version: String, apex: &Fqdn) {
        let mut page = Page::new(&self.zone, &self.digests.config, &self.digests.adoption);
        page.deleted.clone_from(&stored.deleted);
        for (name, entry) in &stored.names {
            if !name.is_within(apex) {
                warn!(zone = self.zone, %name, "forgetting a name from when this id meant another zone; its records stay");
            } else if !self.places.contains_key(name) {
                let unconfirmed = entry.unconfirmed || stored.adoption != page.adoption;
                page.names.insert(name.clone(), Entry { unconfirmed, ..entry.clone() });
                self.places.insert(name.clone(), number);
            }
        }
        if stored.config != page.config {
            self.reconfigured.extend(page.names.keys().cloned());
        }
        self.slots.insert(number, Slot { dirty: page != *stored, page, version: Some(version) });
    }

    pub fn get(&self, name: &Fqdn) -> Option<&Entry> {
        self.slots.get(self.places.get(name)?)?.page.names.get(name)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Fqdn, &Entry)> {
        self.slots.values().flat_map(|slot| &slot.page.names)
    }

    pub fn set(&mut self, name: &Fqdn, mut entry: Entry) {
        if entry.shared_with.iter().map(|pattern| pattern.len() + 3).sum::<usize>() > SHARED_BYTES {
            entry.shared_with = vec!["*".into()];
        }
        let has_room = |number: &u32| {
            !self.damaged.contains(number)
                && self.slots.get(number).is_none_or(|slot| slot.page.names.len() < PAGE_NAMES)
        };
        let number = self.places.get(name).copied().or_else(|| (0..u32::MAX).find(has_room)).unwrap_or_default();
        self.places.insert(name.clone(), number);
        let empty = || Page::new(&self.zone, &self.digests.config, &self.digests.adoption);
        let slot = self.slots.entry(number).or_insert_with(|| Slot { page: empty(), version: None, dirty: true });
        if slot.page.names.get(name) != Some(&entry) {
            slot.page.names.insert(name.clone(), entry);
            slot.dirty = true;
        }
    }

    /// Changes a name's entry, if it has one.
    pub fn edit(&mut self, name: &Fqdn, change: impl FnOnce(&mut Entry)) {
        if let Some(mut entry) = self.get(name).cloned() {
            change(&mut entry);
            self.set(name, entry);
        }
    }

    /// Drops a name.
    pub fn remove(&mut self, name: &Fqdn) {
        if let Some(slot) = self.places.remove(name).and_then(|number| self.slots.get_mut(&number)) {
            slot.page.names.remove(name);
            slot.dirty = true;
        }
    }

    /// Before a name that the brake let go is dropped, counts it; counts from before the second `since` are dropped.
    pub fn count_deletion(&mut self, name: &Fqdn, since: u64) {
        let released = self.get(name).and_then(|entry| entry.deletion).filter(|d| d.state == DeletionState::Released);
        if let Some((deletion, slot)) =
            released.zip(self.places.get(name).and_then(|number| self.slots.get_mut(number)))
        {
            let count = slot.page.deleted.entry(deletion.at / 1000).or_default();
            *count = count.saturating_add(1);
            slot.page.deleted.retain(|second, _| *second >= since);
            slot.dirty = true;
        }
    }

    /// How many names the brake has let go, and that are gone, since this Unix second.
    pub fn deleted_since(&self, second: u64) -> usize {
        self.slots.values().flat_map(|slot| slot.page.deleted.range(second..)).map(|(_, count)| *count as usize).sum()
    }

    /// Notes what the watch saw of the zone's ConfigMaps. The echo of our last write is no news.
    pub fn notice(&mut self, seen: HashMap<Arc<str>, Option<String>>) {
        for (name, version) in seen {
            let Some(number) = page_number(&self.zone, &name) else { continue };
            if self.slots.get(&number).is_some_and(|slot| slot.version != version) {
                self.suspect.insert(number);
            }
        }
    }

    /// Makes the stored pages equal to these, but for approvals, which are taken in. Gives the number of writes.
    pub async fn save(&mut self, store: &dyn Store, fence: &Fence) -> Result<u64, Error> {
        let due = self.slots.iter().filter(|(number, slot)| slot.dirty || self.suspect.contains(number));
        let mut writes = 0;
        for number in due.map(|(number, _)| *number).collect::<Vec<_>>() {
            writes += u64::from(self.save_page(number, store, fence).await?);
        }
        Ok(writes)
    }

    async fn save_page(&mut self, number: u32, store: &dyn Store, fence: &Fence) -> Result<bool, Error> {
        let name = format!("{}{number}", page_prefix(&self.zone));
        let Some(slot) = self.slots.get_mut(&number) else { return Ok(false) };
        for _ in 0..TRIES {
            if self.suspect.contains(&number) {
                self.approved.extend(slot.compare(store, &name).await?);
                self.suspect.remove(&number);
            }
            if !slot.dirty {
                return Ok(false);
            }
            fence.check()?;
            // Until the answer is in, the write may or may not have been made.
            self.suspect.insert(number);
            if let Some(version) = store.put(&name, &self.zone, slot.version.as_deref(), slot.page.to_json()).await? {
                (slot.version, slot.dirty) = (Some(version), false);
                self.suspect.remove(&number);
                return Ok(true);
            }
        }
        Err(Error::Contended(name))
    }
}

impl Slot {
    /// Reads the stored page, and gives the names whose deletion it approves. Any other difference is to be undone.
    async fn compare(&mut self, store: &dyn Store, name: &str) -> Result<Vec<Fqdn>, Error> {
        let stored = store.get(name).await?;
        let page = match stored.as_ref().map(super::Stored::page) {
            Some(Err(error @ Error::Page { cause: ledger::Error::Version(_), .. })) => return Err(error),
            other => other.and_then(Result::ok),
        };
        if page.is_none() && self.version.is_some() {
            warn!(config_map = name, "a page of the ledger was deleted or damaged; writing it again");
        }
        let mut approved = Vec::new();
        for (name, entry) in page.iter().flat_map(|page| &page.names) {
            let approval = entry.deletion.filter(|deletion| deletion.state == DeletionState::Approved);
            if approval.is_some_and(|deletion| mark_approved(&mut self.page, name, deletion.at)) {
                approved.push(name.clone());
            }
        }
        self.version = stored.map(|stored| stored.version);
        self.dirty = page.as_ref() != Some(&self.page);
        Ok(approved)
    }
}
