//! Record sets as a service lists them, each with what the service needs back in order to change it.

use std::collections::{BTreeMap, HashSet};

use nameplate_core::{
    marker::{self, Marker},
    provider::{Change, Edit, Outcome},
    record::{RecordSet, Records, Type, Value},
};
use nameplate_intent::Fqdn;

use crate::{
    change::{Abilities, cname_clash, exposed_name, publishes, same_values, vet, vet_delegation},
    cuts::Cuts,
};

/// Says whether a listing must have this name.
pub(crate) type Wanted<'a> = &'a (dyn Fn(&Fqdn) -> bool + Send + Sync);

pub(crate) struct Listing<Handle> {
    sets: BTreeMap<Fqdn, BTreeMap<Type, (RecordSet, Handle)>>,
    pub cuts: Cuts,
    /// The names that have records of a type that we do not read.
    pub others: HashSet<Fqdn>,
}

impl<Handle> Default for Listing<Handle> {
    fn default() -> Self {
        Self { sets: BTreeMap::new(), cuts: Cuts::default(), others: HashSet::new() }
    }
}

impl<Handle> Listing<Handle> {
    /// Notes that `name` has records of the type that is spelt `kind`. Gives the type if its set is to be added.
    pub fn note(&mut self, name: &Fqdn, kind: &str, zone: &Fqdn) -> Option<Type> {
        let known = Type::parse(kind);
        match known {
            Some(Type::Ns) => _ = self.cuts.delegations.insert(name.clone()),
            Some(_) => {}
            None => {
                self.cuts.redirections.extend((kind == "DNAME").then(|| name.clone()));
                self.others.insert(name.clone());
            }
        }
        known.filter(|kind| *kind != Type::Ns || name != zone)
    }

    /// The same, where a name that is not wanted leaves no trace unless it is delegated.
    pub fn note_if(&mut self, is_wanted: bool, name: &Fqdn, kind: &str, zone: &Fqdn) -> Option<Type> {
        let counts = name.is_within(zone) && kind != "SOA" && (is_wanted || kind == "NS");
        counts.then(|| self.note(name, kind, zone))?.filter(|_| is_wanted)
    }

    pub fn insert(&mut self, name: Fqdn, kind: Type, set: RecordSet, handle: Handle) {
        self.sets.entry(name).or_default().insert(kind, (set, handle));
    }

    pub fn remove(&mut self, name: &Fqdn, kind: Type) -> Option<(RecordSet, Handle)> {
        let sets = self.sets.get_mut(name)?;
        let removed = sets.remove(&kind);
        if sets.is_empty() {
            self.sets.remove(name);
        }
        removed
    }

    /// Whether it shows nothing at all of the zone.
    pub fn is_empty(&self) -> bool {
        self.sets.is_empty() && self.cuts.delegations.is_empty() && self.others.is_empty()
    }

    pub fn names(&self) -> impl Iterator<Item = &Fqdn> {
        self.sets.keys()
    }

    /// The records at a name. Where several owners have a marker, only the winner's counts.
    pub fn records(&self, name: &Fqdn) -> Records {
        let sets = self.sets.get(name).into_iter().flatten();
        sets.map(|(kind, (set, _))| (*kind, winner(name, set).unwrap_or_else(|| set.clone()))).collect()
    }

    /// The set as it is stored.
    pub fn set(&self, name: &Fqdn, kind: Type) -> Option<&RecordSet> {
        self.sets.get(name)?.get(&kind).map(|(set, _)| set)
    }

    pub fn handle(&self, edit: &Edit) -> Option<&Handle> {
        self.sets.get(&edit.name)?.get(&edit.kind).map(|(_, handle)| handle)
    }

    /// Whether the edit's set has the values of `set`, as [`Listing::records`] gives it.
    pub fn has(&self, edit: &Edit, set: Option<&RecordSet>) -> bool {
        let stored = self.set(&edit.name, edit.kind);
        same_values(stored.and_then(|stored| winner(&edit.name, stored)).as_ref().or(stored), set)
    }

    /// Gives the outcome of a change that the zone rules out, as it is listed here. The `others` go out with it.
    pub fn admit(&self, change: &Change, others: &[Change], zone: &Fqdn, abilities: Abilities) -> Result<(), Outcome> {
        let name = &change.name;
        vet(change, zone, abilities).map_err(Outcome::Refused)?;
        if !change.edits_in(zone).all(|edit| self.has(edit, edit.before.as_ref())) {
            return Err(Outcome::Stale);
        }
        if let Some(why) = self.cuts.occlusion(&exposed_name(change), zone).filter(|_| publishes(change)) {
            return Err(Outcome::Refused(why));
        }
        vet_delegation(change, self.names().chain(&self.others), others).map_err(Outcome::Refused)?;
        let stays = |kind| {
            let is_edited = change.edits_in(zone).any(|edit| edit.name == *name && edit.kind == kind);
            self.set(name, kind).is_some() && !is_edited
        };
        let has_others = Type::SEPARATE.into_iter().any(stays) || self.others.contains(name);
        let clashes =
            (change.creates_cname() && has_others) || (change.records.iter().any(Edit::creates) && stays(Type::Cname));
        if clashes && !(abilities.flattens_apex && name == zone) {
            Err(Outcome::Refused(cname_clash(name)))
        } else {
            Ok(())
        }
    }
}

/// Of the markers of several owners, which arrived together, the one whose owner sorts first. Every reader and writer
/// comes to the same, even if the loser never gets to remove its own.
fn winner(name: &Fqdn, set: &RecordSet) -> Option<RecordSet> {
    if set.values.len() < 2 || !marker::is_place(name) {
        return None;
    }
    let alone = |value: &Value| {
        let alone = RecordSet { ttl: set.ttl, values: [value.clone()].into() };
        Some((Marker::read(&alone).ok()?.owner, alone))
    };
    let by_owner: BTreeMap<_, _> = set.values.iter().map(alone).collect::<Option<_>>()?;
    (by_owner.len() == set.values.len()).then_some(by_owner)?.into_values().next()
}
