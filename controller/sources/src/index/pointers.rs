//! The way from the names of remote zones to the source `reverse`, and from there back into the zones.

use std::collections::BTreeSet;

use nameplate_core::id::{Id, Key};
use nameplate_intent::{
    SetKey,
    config::{Source, ZoneRef},
    ledger::AnyPage,
};

use super::Index;
use crate::source::Cluster;

impl Index {
    /// Has the source `reverse` follow the keys that have changed in remote zones, of which one may be `gone`.
    pub(super) fn follow_with_pointers(&mut self, gone: Option<(ZoneRef, &SetKey)>) {
        if !self.config.has_source(Source::Reverse) {
            return;
        }
        let mut keys = Vec::new();
        for zone in self.zones.each_mut() {
            let changed = zone.for_reverse.iter_mut().flat_map(std::mem::take);
            keys.extend(
                changed.map(|key| (gone == Some((zone.id, &key)), key)).map(|(is_gone, key)| ((zone.id, key), is_gone)),
            );
        }
        self.update_pointers(keys);
    }

    pub(super) fn update_pointers(&mut self, keys: Vec<((ZoneRef, SetKey), bool)>) {
        let cluster = Cluster { config: &self.config, objects: &self.objects };
        let mut changed = self.reverse.update(keys, cluster, &mut self.zones, &mut self.changes);
        changed.retain(|(zone, _)| self.config[*zone].is_builtin());
        self.serve(changed);
    }

    /// Takes in a page of the ledger, if PTRs follow the names of its zone.
    pub(super) fn note_entered(&mut self, config_map: &Key, page: Option<&AnyPage>) {
        let names = page.and_then(|page| {
            let zone = self.zones.each().find(|zone| zone.for_reverse.is_some() && zone.config.id() == page.zone)?;
            Some((zone.id, page.sets.keys().filter(|key| key.is_plain()).cloned().collect()))
        });
        match names {
            Some(names) => self.zones.unseen.entered.insert(config_map.clone(), names),
            None => self.zones.unseen.entered.remove(config_map),
        };
    }

    /// For a dry run, which has found that these objects' claims on a key would not be published, and so get no PTRs.
    pub fn foresee(&mut self, zone: ZoneRef, key: &SetKey, left_out: BTreeSet<Id>) {
        self.reverse.foresee((zone, key.clone()), left_out);
        self.update_pointers(vec![((zone, key.clone()), false)]);
    }

    /// The PTRs that are claimed for an object's names.
    pub fn pointers(&self, id: &Id) -> Vec<(ZoneRef, SetKey)> {
        self.reverse.of(id).cloned().collect()
    }
}
