//! Names that someone else has a hand in. Nothing in the cluster tells when that changes, so they are read again.

use std::collections::{HashMap, HashSet};

use nameplate_core::time::Millis;
use nameplate_intent::SetKey;

use super::Publisher;

/// Short enough that a name which has become free is published within a minute.
const EVERY: Millis = 45_000;
/// Changes wait while names are read, and not while a zone is listed. So for more keys than this, the zone is listed.
const MOST_BY_NAME: usize = 4;
/// The same for a zone that cannot be listed, whose resync reads every name of ours.
const MOST_BY_NAME_UNLISTED: usize = 100;
/// For how long the installation that a name was adopted from is thought likely to take it back.
const ADOPTED_FOR: Millis = 24 * 60 * 60 * 1000;
/// One repair is someone's edit. So many in a row are a program that disagrees with us.
const CONTESTED_AFTER: u8 = 2;

#[derive(Debug, Default)]
pub struct Rechecks {
    at: Option<Millis>,
    /// The keys that others' records block, or that are shared with peers.
    in_others_hands: HashSet<SetKey>,
    /// The keys that were adopted from another installation, which may still be running and take them back, each
    /// with the time of that.
    adopted: HashMap<SetKey, Millis>,
    /// For how many resyncs in a row a key's records have had to be put back.
    repairs: HashMap<SetKey, u8>,
}

impl Rechecks {
    pub fn next(&self) -> Option<Millis> {
        self.at
    }

    pub fn set_in_others_hands(&mut self, key: &SetKey, is_so: bool, now: Millis) {
        if is_so {
            self.in_others_hands.insert(key.clone());
            self.at.get_or_insert(now + EVERY);
        } else {
            self.in_others_hands.remove(key);
        }
    }

    pub fn adopted(&mut self, key: &SetKey, now: Millis) {
        self.adopted.insert(key.clone(), now);
        self.at.get_or_insert(now + EVERY);
    }

    /// Notes whether a comparison with the zone found that the records had to be put back.
    pub fn compared(&mut self, key: &SetKey, was_repaired: bool) {
        if was_repaired {
            let repairs = self.repairs.entry(key.clone()).or_default();
            *repairs = repairs.saturating_add(1);
        } else {
            self.repairs.remove(key);
        }
    }

    pub fn is_contested(&self, key: &SetKey) -> bool {
        self.repairs.get(key).is_some_and(|repairs| *repairs >= CONTESTED_AFTER)
    }

    pub fn contested(&self) -> usize {
        self.repairs.values().filter(|repairs| **repairs >= CONTESTED_AFTER).count()
    }

    pub fn forget(&mut self, key: &SetKey) {
        self.in_others_hands.remove(key);
        self.adopted.remove(key);
        self.repairs.remove(key);
    }
}

impl Publisher {
    pub(super) fn recheck(&mut self, now: Millis) {
        if self.rechecks.at.is_none_or(|at| at > now) {
            return;
        }
        self.rechecks.adopted.retain(|_, at| now < *at + ADOPTED_FOR);
        let keys: HashSet<_> = self.rechecks.in_others_hands.iter().chain(self.rechecks.adopted.keys()).collect();
        if keys.len() > if self.resync.lists() { MOST_BY_NAME } else { MOST_BY_NAME_UNLISTED } {
            self.resync.hasten(now);
        } else {
            for key in &keys {
                self.queue.resynced(key, None);
            }
        }
        self.rechecks.at = (!keys.is_empty()).then_some(now + EVERY);
    }
}
