//! Decisions on names, made where the claims of all zones can be seen, so that none closes a CNAME loop.

use std::collections::VecDeque;

use nameplate_core::{
    claim::Claims,
    decide::{Decision, Observation},
};
use nameplate_intent::{SetKey, config::ZoneRef};

use super::Index;
use crate::{
    changes::Change,
    loops::{Answer, Question},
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

    fn vet_builtin(&self, zone: ZoneRef, key: &SetKey) -> Answer {
        let (zone, entry) = (&self.zones[zone], self.pages.get(&self.config[zone], key));
        let recorded = entry.as_ref().filter(|_| !self.is_leading());
        let question = Question { zones: self.zones.all(), zone, key, is_recorded: entry.is_some() };
        self.loops.vet(question, &|claims| zone.decide_among(key, claims, recorded))
    }

    /// Decides on these keys of built-in zones, and sees to the names that rest on what has changed. A follower goes by
    /// the leader's ledger.
    pub(super) fn serve(&mut self, keys: impl IntoIterator<Item = (ZoneRef, SetKey)>) {
        // Of the CNAMEs in a loop, the last to come is left out. So those that the ledger has go first, and then the
        // oldest, in an order that is the same in every replica.
        let (mut cnames, others): (Vec<_>, Vec<_>) = keys.into_iter().partition(|(zone, key)| {
            self.zones[*zone].claimants(key).any(|(_, claim)| claim.targets.cname().is_some())
        });
        cnames.sort_by_cached_key(|(zone, key)| {
            let created = self.zones[*zone].claimants(key).map(|(_, claim)| claim.created).min();
            (self.pages.get(&self.config[*zone], key).is_none(), created, *zone, key.clone())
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
            self.zones[zone].serve(&key, decision, &mut self.changes);
            self.wildcards.update(&self.zones[zone], &key, &mut self.changes);
        }
    }
}
