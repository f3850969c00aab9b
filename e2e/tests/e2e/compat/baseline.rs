//! All that is stored about the steady names at one moment, to hold every later moment against.

use std::collections::{BTreeMap, BTreeSet};

use nameplate_e2e::{Kube, Object, Value, json, servers::NameServer};

use super::{
    ledger::{self, Page},
    names::CHURNED,
    world::{World, dump, locate},
};
use crate::publishing::PUBLISHED;

pub struct Baseline {
    /// The lines of a zone transfer, with TTLs and markers.
    records: BTreeSet<String>,
    /// How many updates BIND had logged.
    updates: usize,
    pages: Vec<Page>,
    /// How many versions the ledger's history had.
    versions: usize,
    conditions: Vec<(Object, Value)>,
}

impl Baseline {
    pub fn take(world: &World) -> Self {
        // A marker's text has its name in it, so this leaves out the markers of churned names too.
        let records: BTreeSet<_> = dump(&world.bind).into_iter().filter(|line| !line.contains(CHURNED)).collect();
        let updated = updated_names(&world.bind);
        // Were the log to change its form, no update would be found in it any more, and nothing else would fail.
        for line in &records {
            assert!(updated.iter().any(|name| name == owner(line)), "BIND's log shows no update for {line}");
        }
        let versions = world.history.until_now(&world.plane).len();
        let cases = world.steady.iter().filter(|case| !case.is_later);
        let objects = cases.flat_map(|case| case.objects.iter().chain(&case.rivals));
        let conditions = objects.map(|object| (object.clone(), condition(&world.plane, object))).collect();
        Self { records, updates: updated.len(), pages: ledger::pages(&world.plane), versions, conditions }
    }

    /// Asserts that nothing has changed since, not even for a moment. Names that came later are passed over.
    pub fn assert_kept(&self, world: &World) {
        let owners: BTreeSet<_> = self.records.iter().map(|line| owner(line)).collect();
        let now: BTreeSet<_> = dump(&world.bind).into_iter().filter(|line| owners.contains(owner(line))).collect();
        let differences: Vec<_> = now.symmetric_difference(&self.records).collect();
        assert!(differences.is_empty(), "these steady records came or went: {differences:#?}");
        for name in &updated_names(&world.bind)[self.updates..] {
            assert!(!owners.contains(&**name), "BIND got an update for the steady name {name}");
        }

        let (history, present) = (world.history.until_now(&world.plane), ledger::pages(&world.plane));
        for before in &self.pages {
            let is_same = |page: &&Page| page.config_map == before.config_map;
            assert!(present.iter().any(|page| is_same(&page)), "the page {} is gone", before.config_map);
            let steady: BTreeMap<_, _> =
                before.entries().into_iter().filter(|(name, _)| !name.contains(CHURNED)).collect();
            for page in history[self.versions..].iter().filter(is_same) {
                let entries = page.entries();
                for (name, entry) in &steady {
                    assert_eq!(entries.get(name), Some(entry), "{name} in version {} of its page", page.version);
                }
            }
        }

        for (object, before) in &self.conditions {
            assert_eq!(condition(&world.plane, object), *before, "the condition of {}", object.0["metadata"]);
        }
    }
}

/// The name in a line of a zone transfer.
fn owner(line: &str) -> &str {
    line.split(' ').next().unwrap()
}

/// The name in each action of each update that BIND has taken, in order. It also logs one that changes nothing.
fn updated_names(bind: &NameServer) -> Vec<String> {
    let name = |line: &str| {
        let (_, action) = line.split_once("updating zone")?.1.split_once("': ")?;
        let is_action = action.starts_with("add") || action.starts_with("delet");
        Some(action.split('\'').nth(1).filter(|_| is_action)?.to_owned())
    };
    bind.log().lines().filter_map(name).collect()
}

/// The parts of an object's condition that a version may not change. The time shows a change that was undone.
fn condition(kube: &Kube, object: &Object) -> Value {
    let (kube, path) = locate(kube, object);
    let condition = Kube::condition(&kube.get(&path), PUBLISHED).cloned().unwrap_or_default();
    json!([condition["status"], condition["reason"], condition["lastTransitionTime"]])
}
