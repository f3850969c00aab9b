//! Names that are carved out from under another namespace's wildcard.
//!
//! DNS prefers the exact name, so its traffic leaves the wildcard's holder. That is allowed, and both are told.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use nameplate_core::{claim::Claim, id::Id, problem::Problem};
use nameplate_intent::{
    Fqdn, SetKey,
    config::ZoneRef,
    ledger::{self, Holder},
};

use crate::{
    changes::{Change, Changes},
    report::{Report, Status},
    zone::{ZoneIndex, Zones},
};

/// A wildcard's holder is told of no more names than this at a time.
const MOST_TOLD: usize = 3;

/// Each zone's wildcards, by the domain that they cover. Only the leader keeps them.
#[derive(Debug, Default)]
pub struct Wildcards(HashMap<ZoneRef, HashMap<Box<str>, Wildcard>>);

#[derive(Debug)]
struct Wildcard {
    key: SetKey,
    /// The namespaces that claim it, and those that they share it with. Neither carves anything out.
    insiders: Vec<String>,
    /// The names of other namespaces that have this as their nearest wildcard.
    carved: BTreeSet<SetKey>,
}

impl Wildcards {
    pub fn new(zones: &Zones) -> Self {
        let mut all = Self::default();
        for zone in zones.each() {
            let found = zone.claimed_keys().filter_map(|key| Some((domain(key)?.into(), Wildcard::new(zone, key)?)));
            let wildcards = all.0.entry(zone.id).or_insert(found.collect());
            zone.claimed_keys().for_each(|key| place(wildcards, zone, key, &mut Changes::default()));
        }
        all
    }

    /// Takes in that something was decided on `key`, and queues the objects on the other side of a carve-out.
    pub fn update(&mut self, zone: &ZoneIndex, key: &SetKey, changes: &mut Changes) {
        let Some(wildcards) = self.0.get_mut(&zone.id) else { return };
        if let Some(domain) = domain(key) {
            let (old, new) = (wildcards.remove(domain), Wildcard::new(zone, key));
            old.iter().flat_map(|old| &old.carved).for_each(|carved| queue(zone, carved, changes));
            let is_same = old.as_ref().map(|it| &it.insiders) == new.as_ref().map(|it| &it.insiders);
            wildcards.extend(if is_same { old } else { new }.map(|wildcard| (domain.into(), wildcard)));
            if !is_same {
                let is_below =
                    |key: &&SetKey| key.name().as_str().strip_suffix(domain).is_some_and(|it| it.ends_with('.'));
                zone.claimed_keys().filter(is_below).for_each(|key| place(wildcards, zone, key, changes));
            }
        }
        place(wildcards, zone, key, changes);
    }

    /// Adds the carve-outs in which the object's claim on `key` has a part.
    pub fn report(&self, zone: &ZoneIndex, key: &SetKey, id: &Id, report: &mut Report) {
        let Some(wildcards) = self.0.get(&zone.id).filter(|wildcards| !wildcards.is_empty()) else { return };
        if !matches!(zone.status(key, id), Some((_, Status::Published { .. }))) {
            return;
        }
        let above = domains_above(key.name()).find_map(|domain| wildcards.get(domain));
        let above = above.filter(|wildcard| wildcard.carved.contains(key) && wildcard.excludes(&id.key.namespace));
        let own = domain(key).and_then(|domain| wildcards.get(domain)).into_iter();
        let below = own.flat_map(|wildcard| wildcard.carved.iter().map(move |carved| (wildcard, carved)));
        let pairs = above.map(|wildcard| (wildcard, key)).into_iter().chain(below);
        let told = pairs.filter_map(|(wildcard, carved)| wildcard.carve_out(zone, carved));
        for problem in told.take(MOST_TOLD) {
            if matches!(problem, Problem::Pending { .. }) { &mut report.unverified } else { &mut report.remarks }
                .push(problem);
        }
    }
}

impl Wildcard {
    fn new(zone: &ZoneIndex, key: &SetKey) -> Option<Self> {
        let insiders = claims(zone, key)
            .flat_map(|(id, claim, _)| claim.share_with.iter().cloned().chain([id.key.namespace.to_string()]));
        let insiders: BTreeSet<_> = insiders.collect();
        (!insiders.is_empty()).then(|| Self {
            key: key.clone(),
            insiders: Vec::from_iter(insiders),
            carved: BTreeSet::new(),
        })
    }

    fn excludes(&self, namespace: &str) -> bool {
        !ledger::shares(&self.insiders, namespace)
    }

    /// The warning about `carved`, unless one side is not in the zone. It is pending until a new leader knows that.
    fn carve_out(&self, zone: &ZoneIndex, carved: &SetKey) -> Option<Problem> {
        let side = |key, is_it: &dyn Fn(&str) -> bool| -> Option<(Arc<str>, bool)> {
            let mut standing = claims(zone, key).filter(|(.., status)| !matches!(status, Status::Failed(_)));
            let (id, _, status) = standing.find(|(id, ..)| is_it(&id.key.namespace))?;
            Some((id.key.namespace.clone(), matches!(status, Status::Published { .. })))
        };
        let ((holder, is_above), (by, is_below)) =
            (side(&self.key, &|_| true)?, side(carved, &|it| self.excludes(it))?);
        Some(if is_above && is_below {
            Problem::CarvedOut { name: carved.name().clone(), by, wildcard: self.key.name().clone(), holder }
        } else {
            Problem::Pending { zone: zone.config.id().into() }
        })
    }
}

/// The claims of namespaces on `key` that have an address and have not lost to another.
fn claims<'a>(zone: &'a ZoneIndex, key: &'a SetKey) -> impl Iterator<Item = (&'a Id, &'a Claim, &'a Status)> {
    let all = zone.claimants(key).filter_map(|(id, _)| zone.status(key, id).map(|(claim, status)| (id, claim, status)));
    all.filter(|(_, claim, status)| {
        let has_lost = matches!(status, Status::Failed(problem) if matches!(**problem, Problem::Lost { .. }));
        matches!(claim.holder, Holder::Namespace(_)) && !claim.targets.is_empty() && !has_lost
    })
}

/// Files `key` under its nearest wildcard, if it is carved out of that, and under no other.
fn place(wildcards: &mut HashMap<Box<str>, Wildcard>, zone: &ZoneIndex, key: &SetKey, changes: &mut Changes) {
    let mut is_nearest = key.is_plain();
    for domain in domains_above(key.name()) {
        let Some(wildcard) = wildcards.get_mut(domain) else { continue };
        let is_carved = is_nearest && claims(zone, key).any(|(id, ..)| wildcard.excludes(&id.key.namespace));
        let is_news = if is_carved { wildcard.carved.insert(key.clone()) } else { wildcard.carved.remove(key) };
        if is_carved || is_news {
            queue(zone, &wildcard.key, changes);
        }
        if is_news {
            queue(zone, key, changes);
        }
        is_nearest = false;
    }
}

fn queue(zone: &ZoneIndex, key: &SetKey, changes: &mut Changes) {
    zone.claimants(key).for_each(|(id, _)| changes.push(Change::Status(id.clone())));
}

/// The domain that `key` covers, if it is a wildcard.
fn domain(key: &SetKey) -> Option<&str> {
    key.name().as_str().strip_prefix("*.").filter(|_| key.is_plain())
}

/// The domains whose wildcard would otherwise answer for `name`, the nearest first.
fn domains_above(name: &Fqdn) -> impl Iterator<Item = &str> {
    let text = name.as_str().strip_prefix("*.").unwrap_or(name.as_str());
    text.match_indices('.').map(|(at, _)| &text[at + 1..])
}
