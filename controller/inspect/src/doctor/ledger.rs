//! The area `ledger`: pages that cannot be read, deletions that wait, and zones that have left the config.

use std::collections::BTreeMap;

use nameplate_core::ledger::Store;
use nameplate_intent::ledger::AnyPage;
use nameplate_k8s::ledger::ConfigMaps;

use super::Doctor;
use crate::{diagnosis::Section, words::some_of};

impl Doctor<'_> {
    pub(super) async fn ledger(&self, section: &mut Section) {
        let namespace = &self.inspector.namespace;
        let stored = match ConfigMaps::new(self.inspector.client.clone(), namespace).list(None).await {
            Ok(stored) => stored,
            Err(error) => {
                section.unchecked("pages", error);
                return;
            }
        };
        let mut zones = BTreeMap::<String, Vec<(&str, AnyPage)>>::new();
        for stored in &stored {
            match stored.any_page() {
                Ok(page) => zones.entry(page.zone.clone()).or_default().push((&stored.name, page)),
                Err(error) if error.is_from_later_release() => {
                    section
                        .broken("pages", error)
                        .fix("go back to the later release; this one does not write that zone");
                }
                Err(error) => {
                    section.broken("pages", error).fix(format_args!(
                        "keep a copy, then run kubectl -n {namespace} delete configmap {}; names that are still wanted are \
                         recorded again",
                        stored.name
                    ));
                }
            }
        }
        if !section.is_broken() {
            let names: usize = zones.values().flatten().map(|(_, page)| page.sets.len()).sum();
            section.ok("pages", format_args!("all {} can be read, and hold {names} names", stored.len()));
        }
        for (zone, pages) in &zones {
            let names = || pages.iter().flat_map(|(_, page)| &page.sets);
            let held: Vec<_> = names().filter(|(_, entry)| entry.is_held()).map(|(name, _)| name).collect();
            if self.inspector.config.zone(zone).is_none() && names().next().is_some() {
                let left = some_of(names().map(|(name, _)| name), ", ");
                let maps = pages.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" ");
                section.warn("retired", format_args!("zone {zone} is not in the config, and still has {left}")).fix(format_args!(
                    "to delete the records, put the zone back with `sources: []` and approve; to keep them and forget \
                     the zone, run kubectl -n {namespace} delete configmap {maps}"
                ));
            } else if !held.is_empty() {
                let link =
                    section.warn("held", format_args!("zone {zone}: deletions wait for {}", some_of(held, ", ")));
                link.fix(format_args!(
                    "if those names should go, run nameplate approve-deletions {zone} -n {namespace}"
                ));
            }
        }
    }
}
