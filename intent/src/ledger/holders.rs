//! Who holds each name, for those who only read the ledger.

use std::collections::HashMap;

use super::{
    any_page::{AnyPage, SetEntry},
    page::{Entry, Format, Page},
};
use crate::{Fqdn, SetKey};

/// The held names of the whole ledger, kept up to date one ConfigMap at a time.
#[derive(Clone, Debug, Default)]
pub struct Holders {
    pages: HashMap<String, AnyPage>,
}

impl Holders {
    /// Takes in the page that the ConfigMap `config_map` now holds.
    pub fn apply(&mut self, config_map: &str, page: Page) {
        self.apply_any(config_map, page.into());
    }

    /// The same, for a page of either format.
    pub fn apply_any(&mut self, config_map: &str, mut page: AnyPage) {
        page.sets.retain(|_, entry| entry.holder.is_some());
        self.pages.insert(config_map.into(), page);
    }

    /// Forgets a ConfigMap's page.
    pub fn remove(&mut self, config_map: &str) {
        self.pages.remove(config_map);
    }

    /// Puts a whole new list of the pages in one format in the place of the last.
    pub fn replace(&mut self, format: Format, listed: Self) {
        self.pages.retain(|config_map, _| Format::of(config_map) != format);
        self.pages.extend(listed.pages);
    }

    /// The entry of `name` in the zone with this id, if someone holds it.
    pub fn get(&self, zone: &str, name: &Fqdn) -> Option<&Entry> {
        self.sets(zone, &name.into()).map(|set| &set.entry)
    }

    pub(crate) fn sets(&self, zone: &str, key: &SetKey) -> Option<&SetEntry> {
        self.pages.values().filter(|page| page.zone == zone).find_map(|page| page.sets.get(key))
    }

    /// The held routing sets at `name`, in the zone with this id.
    pub(crate) fn routing_sets(&self, zone: &str, name: &Fqdn) -> Vec<SetKey> {
        let pages = self.pages.values().filter(|page| page.zone == zone);
        let keys =
            pages.flat_map(|page| page.sets.range(SetKey::from(name)..).take_while(|(key, _)| key.name() == name));
        keys.map(|(key, _)| key).filter(|key| key.identifier().is_some()).cloned().collect()
    }

    /// Every held key of the zone with this id.
    pub(crate) fn keys<'a>(&'a self, zone: &'a str) -> impl Iterator<Item = &'a SetKey> {
        self.pages.values().filter(move |page| page.zone == zone).flat_map(|page| page.sets.keys())
    }
}
