//! Decisions on names, made where the claims of all zones can be seen, so that none closes a CNAME loop.

use std::collections::VecDeque;

use nameplate_core::{
    claim::Claims,
    decide::{Decision, Observation},
    record::Type,
};
use nameplate_intent::{
    SetKey,
    config::ZoneRef,
    ledger::{Transfer, is_guarded},
};

use super::{Index, cuts};
use crate::{
    changes::Change,
    loops::{Answer, Question},
    zone::ZoneIndex,
};

impl Index {
    /// The decision on a key of a remote zone. `decide` makes it, from the claims that close no loop.
    pub fn decide(
        &mut self,
        zone: ZoneRef,
        key: &SetKey,
        observed: Observation<'_>,
        decide: impl Fn(&Claims<'_>) -> Decision,
    ) -> Decision {
        let decision = self.loops.decide(self.zones.all(), &self.zones[zone], key, observed, &decide);
        self.serve([]);
        decision
    }

    /// Takes a request to transfer a key of a built-in zone, or with `None` its end.
    pub fn set_transfer(&mut self, zone: ZoneRef, key: &SetKey, transfer: Option<Transfer>) {
        self.zones[zone].set_transfer(key, transfer);
        self.changes.push(Change::Claims(zone, key.clone()));
        self.serve([(zone, key.clone())]);
    }

    fn vet_builtin(&self, zone: ZoneRef, key: &SetKey) -> Answer {
        let (zone, entry) = (&self.zones[zone], self.pages.get(&self.config[zone], key));
        let recorded = entry.as_ref().filter(|_| !self.is_leading());
        let question = Question { zones: self.zones.all(), zone, key, is_recorded: entry.is_some() };
        self.loops.vet(question, &|claims| {
            let decision = zone.decide_among(key, claims, recorded);
            if entry.is_some() { decision } else { cuts::vet_delegation(zone, key, decision) }
        })
    }

    /// Decides on these keys of built-in zones, and sees to the names that rest on what has changed. A follower goes by
    /// the leader's ledger.
    pub(super) fn serve(&mut self, keys: impl IntoIterator<Item = (ZoneRef, SetKey)>) {
        // Of the CNAMEs in a loop, the last to come is left out. So those that the ledger has go first, and then the
        // oldest, in an order that is the same in every replica. That also settles who guards whom.
        let (mut cnames, others): (Vec<_>, Vec<_>) = keys.into_iter().partition(|(zone, key)| {
            self.zones[*zone].has_guards()
                || self.zones[*zone].claimants(key).any(|(_, claim)| claim.targets.cname().is_some())
        });
        cnames.sort_by_cached_key(|(zone, key)| {
            let created = self.zones[*zone].claimants(key).map(|(_, claim)| claim.created).min();
            let precedence = (key.kind() == Some(Type::Ns), is_guarded(key));
            (self.pages.get(&self.config[*zone], key).is_none(), precedence, created, *zone, key.clone())
        });
        let mut keys: VecDeque<_> = others.into_iter().chain(cnames).collect();
        loop {
            for (zone, name) in self.loops.take_woken() {
                self.changes.push(Change::Claims(zone, (&name).into()));
                keys.extend(self.config[zone].is_builtin().then(|| (zone, name.into())));
            }
            let Some((zone, key)) = keys.pop_front() else { return };
            let answer = self.vet_builtin(zone, &key);
            let decision = self.loops.serve(self.zones.all(), &self.zones[zone], &key, answer);
            let outline = |zone: &ZoneIndex| {
                zone.has_guards().then(|| (zone.entries().get(&key).cloned(), zone.records(key.name())))
            };
            let before = outline(&self.zones[zone]);
            self.zones[zone].serve(&key, decision, &mut self.changes);
            if before != outline(&self.zones[zone]) {
                keys.extend(self.dependents(zone, &key).into_iter().map(|key| (zone, key)));
            }
            self.wildcards.update(&self.zones[zone], &key, &mut self.changes);
        }
    }

    /// The keys of a built-in zone to decide on again, now that `key` has changed. The objects that it may hide are told.
    fn dependents(&mut self, zone: ZoneRef, key: &SetKey) -> Vec<SetKey> {
        let zone = &self.zones[zone];
        let mut keys = zone.guarded_by(key);
        let below = zone
            .claimed_keys()
            .take_while(|_| key.kind() == Some(Type::Ns))
            .filter(|it| it.name().is_within(key.name()));
        for (id, _) in keys.iter().chain(below).flat_map(|key| zone.claimants(key)) {
            self.changes.push(Change::Status(id.clone()));
        }
        keys.extend(cuts::waiting_above(zone, key));
        for key in &keys {
            self.changes.push(Change::Claims(zone.id, key.clone()));
        }
        keys
    }
}
