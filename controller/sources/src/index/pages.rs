//! The ledger's ConfigMaps, as far as the index needs them.

use std::collections::HashMap;

use nameplate_core::id::Key;
use nameplate_intent::{
    Kind, SetKey,
    config::{Zone, ZoneRef},
    ledger::{AnyPage, SetEntry},
};

use crate::zone::{ZoneIndex, Zones};

/// The holders that the leader has recorded for the built-in zones. Every replica answers for those, and all must agree.
#[derive(Debug, Default)]
pub struct Pages {
    config_maps: HashMap<Key, (Kind, Option<AnyPage>)>,
}

impl Pages {
    pub fn keys(&self, kind: Kind) -> impl Iterator<Item = &Key> {
        self.config_maps.iter().filter(move |(_, (known, _))| *known == kind).map(|(key, _)| key)
    }

    pub fn get(&self, zone: &Zone, key: &SetKey) -> Option<SetEntry> {
        let pages = self.config_maps.values().filter_map(|(_, page)| page.as_ref());
        pages.filter(|page| page.zone == zone.id()).find_map(|page| {
            let unknown = || page.unknown.iter().find(|unknown| unknown.key.as_ref() == Some(key))?.salvage();
            page.sets.get(key).cloned().or_else(unknown)
        })
    }

    /// Takes in a ConfigMap, with its page if that can be read. Gives the keys that have another holder, or another last
    /// answer, in `zones`.
    pub fn insert(&mut self, kind: Kind, key: &Key, page: Option<AnyPage>, zones: &Zones) -> Vec<(ZoneRef, SetKey)> {
        let is_its = |zone: &&ZoneIndex| page.as_ref().is_some_and(|page| zone.config.id() == page.zone);
        let zone = zones.each().filter(|zone| zone.config.is_builtin()).find(is_its);
        let mut disputed = Vec::new();
        if let Some((zone, page)) = zone.zip(page.as_ref()) {
            let agrees = |key, entry: &SetEntry| {
                zone.entries()
                    .get(key)
                    .is_some_and(|ours| (&ours.holder, &ours.answer) == (&entry.holder, &entry.answer))
            };
            disputed
                .extend(page.sets.iter().filter(|(key, it)| !agrees(key, it)).map(|(key, _)| (zone.id, key.clone())));
            disputed.extend(page.unknown.iter().filter_map(|unknown| Some((zone.id, unknown.key.clone()?))));
        }
        self.config_maps.insert(key.clone(), (kind, page.filter(|_| zone.is_some())));
        disputed
    }

    pub fn remove(&mut self, key: &Key) {
        self.config_maps.remove(key);
    }
}
