//! Claims that the holder of other record sets keeps out. [`outside_blocker`] has the rule.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
};

use nameplate_core::{
    claim::{Claims, Loss, resolve},
    decide::Decision,
    id::Id,
};
use nameplate_intent::{
    Fqdn, SetKey,
    config::Source,
    ledger::{Entry, Holder, guarding_name, outside_blocker},
};

use super::ZoneIndex;
use crate::report::Status;

/// The claims on one key that are kept out.
#[derive(Debug, Default)]
pub struct Barred(BTreeMap<Id, Loss>);

impl Barred {
    /// Decides as if they were not there, and counts them among the losers.
    pub fn decide(&self, claims: &Claims<'_>, decide: impl FnOnce(&Claims<'_>) -> Decision) -> Decision {
        if self.0.is_empty() {
            return decide(claims);
        }
        let mut decision = decide(&Claims::Objects(claims.each().filter(|(id, _)| !self.0.contains_key(id)).collect()));
        decision.desired.losers.extend(self.0.clone());
        decision
    }
}

impl ZoneIndex {
    /// Only a DNSEndpoint can ask for another type, or for an underscore name of its own choosing.
    pub(crate) fn has_guards(&self) -> bool {
        self.config.has_source(Source::DnsEndpoints)
    }

    /// The claims on `key` that are kept out, by the holders that `entry_of` gives. With `presumes`, a name that is on its
    /// way into the ledger counts as held, so that nothing slips in beside it.
    pub fn barred(&self, key: &SetKey, presumes: bool, entry_of: impl Fn(&SetKey) -> Option<Entry>) -> Barred {
        if !self.has_guards() {
            return Barred::default();
        }
        let is_new = entry_of(key).is_none_or(|entry| entry.holder.is_none());
        let holding = |other: &SetKey| match entry_of(other).filter(|entry| entry.holder.is_some()) {
            // The ledger may have a shortened list, or one from before the last change.
            Some(entry) if self.claimants(other).any(|(_, claim)| Some(&claim.holder) == entry.holder.as_ref()) => {
                let own = self.claimants(other).filter(|(_, claim)| Some(&claim.holder) == entry.holder.as_ref());
                Some(Entry { shared_with: own.flat_map(|(_, claim)| claim.share_with.clone()).collect(), ..entry })
            }
            None if presumes && is_new && other != key && other.is_plain() => {
                let has_failed = |id| matches!(self.status(other, id), Some((_, Status::Failed(_))));
                Some(resolve(&self.config, self.claimants(other).filter(|(id, _)| !has_failed(id)), None).entry().entry)
            }
            entry => entry,
        };
        // Thousands of routes may share one host, so each key and each namespace is worked out once.
        let (entries, mut blockers) = (RefCell::new(HashMap::new()), HashMap::new());
        let holding =
            |other: &SetKey| entries.borrow_mut().entry(other.clone()).or_insert_with(|| holding(other)).clone();
        let barred = self.claimants(key).filter_map(|(id, claim)| {
            let Holder::Namespace(namespace) = &claim.holder else { return None };
            let (name, holder) =
                blockers.entry(namespace).or_insert_with(|| outside_blocker(key, namespace, &holding)).clone()?;
            Some((id.clone(), if name == *key.name() { Loss::Taken(holder) } else { Loss::Guarded(name, holder) }))
        });
        Barred(barred.collect())
    }

    /// Notes that `key` has claims, or has none left.
    pub(super) fn link_to_guards(&mut self, key: &SetKey, is_claimed: bool) {
        if self.has_guards() {
            for name in (!key.is_plain()).then(|| key.name().clone()).into_iter().chain(guarding_name(key.name())) {
                if is_claimed { self.guarded.insert(name, key.clone()) } else { self.guarded.remove(&name, key) }
            }
        }
    }

    /// The claimed keys over which the holder of `key` may have a say.
    pub(crate) fn guarded_by(&self, key: &SetKey) -> Vec<SetKey> {
        let name = Some(key.name()).filter(|_| self.has_guards());
        let names = name.cloned().into_iter().chain(name.filter(|name| name.is_wildcard()).and_then(Fqdn::parent));
        let addresses = name.map(SetKey::from).filter(|plain| self.claims.contains_key(plain));
        names.flat_map(|name| self.guarded.of(&name)).cloned().chain(addresses).filter(|other| other != key).collect()
    }
}
