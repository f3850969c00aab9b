//! The ledger's ConfigMaps, as far as the index needs them.

use std::collections::HashMap;

use nameplate_core::id::Key;
use nameplate_intent::{
    Kind, SetKey,
    config::{Zone, ZoneRef},
    ledger::{Holders, Page, SetEntry},
};

use crate::zone::Zones;

/// The holders that the leader has recorded for the built-in zones. Every replica answers for those, and all must agree.
#[derive(Debug, Default)]
pub struct Pages {
    config_maps: HashMap<Key, Kind>,
    holders: Holders,
}

impl Pages {
    pub fn keys(&self, kind: Kind) -> impl Iterator<Item = &Key> {
        self.config_maps.iter().filter(move |(_, known)| **known == kind).map(|(key, _)| key)
    }

    pub fn get(&self, zone: &Zone, key: &SetKey) -> Option<SetEntry> {
        self.holders.get(zone.id(), key.name()).filter(|_| key.is_plain()).cloned().map(SetEntry::from)
    }

    /// Takes in a ConfigMap, with its page if that can be read. Gives the keys that have another holder in `zones`.
    pub fn insert(&mut self, kind: Kind, key: &Key, page: Option<Page>, zones: &Zones) -> Vec<(ZoneRef, SetKey)> {
        self.holders.remove(&key.name);
        self.config_maps.insert(key.clone(), kind);
        let Some(page) = page else { return Vec::new() };
        let Some(zone) = zones.each().find(|zone| zone.config.is_builtin() && zone.config.id() == page.zone) else {
            return Vec::new();
        };
        let disputed = page.names.iter().filter_map(|(name, entry)| {
            let key = SetKey::from(name);
            (zone.entries().get(&key).and_then(|ours| ours.holder.as_ref()) != entry.holder.as_ref())
                .then_some((zone.id, key))
        });
        let disputed = disputed.collect();
        self.holders.apply(&key.name, page);
        disputed
    }

    pub fn remove(&mut self, key: &Key) {
        self.holders.remove(&key.name);
        self.config_maps.remove(key);
    }
}
