//! The area `ledger`: pages that cannot be read, strays, deletions that wait, and zones that have left the config.

use std::collections::BTreeMap;

use nameplate_core::ledger::{Hold, Store};
use nameplate_intent::{Fqdn, ledger::AnyPage};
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
        for (config_map, page) in zones.values().flatten().filter(|(_, page)| !page.unknown.is_empty()) {
            let names =
                page.unknown.iter().map(|it| it.key.as_ref().map_or("one with no name".into(), ToString::to_string));
            let message = format!(
                "{config_map} has entries that cannot be read, whose names are left alone: {}",
                some_of(names, ", ")
            );
            section.broken("pages", message).fix("go back to the release that wrote them, or remove those entries");
        }
        if !section.is_broken() {
            let names: usize = zones.values().flatten().map(|(_, page)| page.sets.len()).sum();
            section.ok("pages", format_args!("all {} can be read, and hold {names} names", stored.len()));
        }
        for (zone, pages) in &zones {
            if self.inspector.config.zone(zone).is_some() {
                self.held(section, zone, pages);
            } else {
                self.retired(section, zone, pages);
            }
        }
    }

    fn held(&self, section: &mut Section, zone: &str, pages: &[(&str, AnyPage)]) {
        let mut holds = BTreeMap::<_, Vec<_>>::new();
        for (key, entry) in pages.iter().flat_map(|(_, page)| &page.sets) {
            if let Some(hold) = Hold::of(entry) {
                holds.entry(hold.under(&self.inspector.config.deletion)).or_default().push(key);
            }
        }
        let approve = format!("nameplate approve-deletions {zone} -n {}", self.inspector.namespace);
        for (hold, names) in holds {
            let names = some_of(names, ", ");
            if hold == Hold::Stray {
                let message = format_args!(
                    "zone {zone}: our marker is on names that this ledger never had and that nothing here asks for: \
                     {names}. They may be live names of another installation or zone entry with the same `owner`, or \
                     be left from a rebuilt cluster or a lost ledger"
                );
                section.broken("strays", message).fix(format_args!(
                    "first find out whether anything else writes this zone under the same `owner`. If so, approve \
                     nothing: give each installation its own `owner`, or each real zone one entry in `zones`. Only if \
                     nothing does, delete the leftovers with {approve} --strays"
                ));
            } else if hold == Hold::Peers {
                let message =
                    format_args!("zone {zone}: {names} are still shared with owners that its peers no longer list");
                section.warn("held", message).fix(format_args!("if that sharing should end, run {approve}"));
            } else {
                let link =
                    section.warn("held", format_args!("zone {zone}: deletions wait for {names}, because {hold}"));
                link.fix(format_args!("if those names should go, run {approve}"));
            }
        }
    }

    fn retired(&self, section: &mut Section, zone: &str, pages: &[(&str, AnyPage)]) {
        let names = || pages.iter().flat_map(|(_, page)| page.sets.keys());
        if names().next().is_none() {
            return;
        }
        let maps = pages.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" ");
        let forget = format!("kubectl -n {} delete configmap {maps}", self.inspector.namespace);
        // After a change of id, the records are those of the new entry, and the old one would delete them.
        let heir =
            |name: &Fqdn| self.inspector.config.zones.iter().find(|it| !it.is_builtin() && name.is_within(&it.name));
        let fix = match names().find_map(|key| heir(key.name())) {
            Some(heir) => format!(
                "such names belong to the zone {}, and their records may be live there; once that has taken them over, \
                 forget the old id with {forget}",
                heir.id()
            ),
            None => format!(
                "to delete the records, put the zone back with `sources: []` and approve; to keep them and forget the \
                 zone, run {forget}"
            ),
        };
        let left = some_of(names(), ", ");
        section.warn("retired", format_args!("zone {zone} is not in the config, and still has {left}")).fix(fix);
    }
}
