//! Which claims each object has made, and the way from a source's output into the zones.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use nameplate_core::{
    id::{Id, Key},
    problem::Problem,
    record::Value,
};
use nameplate_intent::{Fqdn, Kind, SetKey, config::ZoneRef};

use crate::{
    changes::{Change, Changes},
    objects::Objects,
    source::{Claimed, Output},
    zone::Zones,
};

/// Where one object's claims are. The zones have the claims themselves.
#[derive(Debug, Default)]
pub struct Placed {
    pub keys: Vec<(ZoneRef, SetKey)>,
    /// Why other names of it have no claim.
    pub problems: Vec<Problem>,
    pub remarks: Box<[Problem]>,
    awaited: Box<[Arc<str>]>,
}

/// Puts what the sources make of one event into the index.
pub struct Placer<'a> {
    pub objects: &'a Objects,
    pub placed: &'a mut HashMap<Id, Placed>,
    pub zones: &'a mut Zones,
    pub changes: &'a mut Changes,
    /// The keys of built-in zones whose claims have changed.
    pub touched: HashSet<(ZoneRef, SetKey)>,
    /// How many records the changed claims ask for.
    pub records: usize,
}

/// Asks for an object's status to be looked at, unless it is a Service that has nothing to do with us. One that is gone
/// is asked for too, so that what was kept about it is dropped.
pub fn queue_status(id: Id, objects: &Objects, changes: &mut Changes) {
    let service = objects.services.get(&id.key).filter(|_| id.kind == Kind::Service);
    if service.is_none_or(|service| {
        service.asked.annotated || service.condition.is_some() || !service.asked.ignored().is_empty()
    }) {
        changes.push(Change::Status(id));
    }
}

impl Placer<'_> {
    fn touch(&mut self, zone: ZoneRef, key: SetKey) {
        if self.zones[zone].config.is_builtin() {
            self.touched.insert((zone, key));
        }
    }
}

impl Output for Placer<'_> {
    fn claims(&mut self, id: Id, Claimed { claims, problems, remarks, awaited }: Claimed) {
        let old = self.placed.remove(&id).unwrap_or_default();
        self.zones.unseen.set_awaited(&id, &old.awaited, &awaited);
        for (zone, key) in old.keys.into_iter().filter(|place| !claims.contains_key(place)) {
            self.zones[zone].withdraw(&key, &id, self.changes);
            self.changes.push(Change::Status(id.clone()));
            self.touch(zone, key);
        }
        if !claims.is_empty() || !problems.is_empty() || !awaited.is_empty() {
            let (keys, remarks, awaited) = (claims.keys().cloned().collect(), remarks.into(), awaited.into());
            self.placed.insert(id.clone(), Placed { keys, problems, remarks, awaited });
        }
        for ((zone, key), claim) in claims {
            let records = claim.targets.len();
            if self.zones[zone].claim(&key, &id, claim, self.changes) {
                self.records += records;
                self.touch(zone, key);
            }
        }
        self.status(id);
    }

    fn record(&mut self, zone: ZoneRef, service: &Key, name: &Fqdn, value: &Value, is_present: bool) {
        self.zones[zone].count(service, name, value, is_present, self.changes);
    }

    fn status(&mut self, id: Id) {
        queue_status(id, self.objects, self.changes);
    }
}
