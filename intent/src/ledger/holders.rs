//! Who holds each name, for those who only read the ledger.

use std::collections::HashMap;

use super::page::{Entry, Format, Page};
use crate::Fqdn;

/// The held names of the whole ledger, kept up to date one ConfigMap at a time.
#[derive(Clone, Debug, Default)]
pub struct Holders {
    pages: HashMap<String, Page>,
}

impl Holders {
    /// Takes in the page that the ConfigMap `config_map` now holds.
    pub fn apply(&mut self, config_map: &str, mut page: Page) {
        page.names.retain(|_, entry| entry.holder.is_some());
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
        self.pages.values().filter(|page| page.zone == zone).find_map(|page| page.names.get(name))
    }
}
