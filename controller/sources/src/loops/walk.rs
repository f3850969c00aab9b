//! Follows a CNAME through our zones, as a resolver would.

use std::collections::{BTreeSet, HashMap};

use nameplate_core::{
    claim::Claim,
    record::{Records, Value},
};
use nameplate_intent::{
    Fqdn, SetKey,
    config::{View, ZoneRef},
};

use crate::{report::Status, zone::ZoneIndex};

/// The most names that are followed. Resolvers give up far sooner, and it bounds the work for one name.
const MAX_CHAIN: usize = 64;

/// A name in one zone.
pub type Place = (ZoneRef, Fqdn);

/// What a zone holds at a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Nothing,
    Cname(Fqdn),
    Other,
}

/// What is known of a name in a remote zone.
#[derive(Clone, Debug)]
pub struct Known {
    pub stored: Content,
    /// What a write that is on its way will leave there.
    pub coming: Option<Content>,
}

/// Where a CNAME leads.
pub enum Ending {
    /// Anywhere but back.
    Elsewhere,
    /// Back, through these names.
    Loop(Vec<Fqdn>),
    /// Back through these names, if some that have not been read, or are being written, turn out so.
    Unsure(Vec<Fqdn>),
    TooLong,
}

/// The search, within one view, for a way back to `start`.
pub struct Walk<'a> {
    known: &'a HashMap<Place, Known>,
    zones: &'a [ZoneIndex],
    home: &'a ZoneIndex,
    start: &'a Fqdn,
    view: View,
    chain: Vec<Fqdn>,
    followed: BTreeSet<Place>,
    /// Every name that was looked at.
    passed: BTreeSet<Place>,
}

impl Content {
    pub fn of(records: &Records) -> Self {
        Self::with_first(records.values().flat_map(|set| &set.values).next())
    }

    /// What a built-in zone answers with.
    pub fn served(zone: &ZoneIndex, name: &Fqdn) -> Self {
        let table = zone.table().read();
        Self::with_first(table.get(name.as_str()).and_then(|node| node.values.first()).map(|(value, _)| value))
    }

    /// A CNAME stands alone at its name, so one value tells all.
    fn with_first(value: Option<&Value>) -> Self {
        match value {
            None => Self::Nothing,
            Some(Value::Cname(target)) => Self::Cname(target.clone()),
            Some(Value::Alias(alias)) => Self::Cname(alias.target.clone()),
            Some(_) => Self::Other,
        }
    }
}

impl Known {
    /// The names that it leads to, now or soon.
    pub fn targets(&self) -> impl Iterator<Item = &Fqdn> {
        [&self.stored].into_iter().chain(&self.coming).filter_map(|content| match content {
            Content::Cname(target) => Some(target),
            Content::Nothing | Content::Other => None,
        })
    }
}

impl<'a> Walk<'a> {
    /// Where a CNAME from `start` in the zone `home` to `target` leads, and the names on which that depends.
    pub fn run(
        known: &'a HashMap<Place, Known>,
        zones: &'a [ZoneIndex],
        home: &'a ZoneIndex,
        start: &'a Fqdn,
        target: &Fqdn,
    ) -> (Ending, BTreeSet<Place>) {
        let mut passed = BTreeSet::new();
        for view in [View::Internal, View::External].into_iter().filter(|view| home.config.has_view(*view)) {
            let mut walk =
                Self { known, zones, home, start, view, chain: Vec::new(), followed: BTreeSet::new(), passed };
            match walk.follow(target, true) {
                Some(ending) => return (ending, walk.passed),
                None => passed = walk.passed,
            }
        }
        (Ending::Elsewhere, passed)
    }

    /// Goes on to `name`. The way so far `is_sure` unless it has a guess in it.
    fn follow(&mut self, name: &Fqdn, is_sure: bool) -> Option<Ending> {
        if self.chain.len() >= MAX_CHAIN {
            return Some(Ending::TooLong);
        }
        self.chain.push(name.clone());
        let ending = self.zones_of(name).into_iter().find_map(|zone| self.resolve(zone, name, is_sure));
        self.chain.pop();
        ending
    }

    /// The zones of this view that answer for `name`. Of several with one name, a client that has reached ours stays there.
    fn zones_of(&self, name: &Fqdn) -> Vec<&'a ZoneIndex> {
        let around =
            self.zones.iter().filter(|zone| zone.config.has_view(self.view) && name.is_within(&zone.config.name));
        let nearest = around.clone().map(|zone| &zone.config.name).max_by_key(|apex| apex.as_str().len());
        if nearest == Some(&self.home.config.name) {
            return vec![self.home];
        }
        around.filter(|zone| Some(&zone.config.name) == nearest).collect()
    }

    /// Follows what `zone` answers for `name`: its own records, or the wildcard of the closest name above it that
    /// exists (RFC 4592, section 3.3.1).
    fn resolve(&mut self, zone: &ZoneIndex, name: &Fqdn, mut is_sure: bool) -> Option<Ending> {
        if let Some(ending) = self.enter(zone, name, is_sure) {
            return Some(ending);
        }
        let mut below = name.clone();
        while below != zone.config.name && !zone.config.reserves(&below) {
            is_sure &= self.is_missing(zone, &below)?;
            below = below.parent()?;
            let wildcard = below.child("*").ok()?;
            self.chain.push(wildcard.clone());
            let ending = self.enter(zone, &wildcard, is_sure);
            self.chain.pop();
            if ending.is_some() {
                return ending;
            }
            is_sure &= self.is_missing(zone, &wildcard)?;
        }
        None
    }

    /// Follows the CNAMEs that stand at exactly this name.
    fn enter(&mut self, zone: &ZoneIndex, name: &Fqdn, is_sure: bool) -> Option<Ending> {
        if zone.id == self.home.id && name == self.start {
            return Some(if is_sure { Ending::Loop(self.chain.clone()) } else { Ending::Unsure(self.chain.clone()) });
        }
        let place = (zone.id, name.clone());
        if !self.followed.insert(place.clone()) {
            return None;
        }
        let targets: BTreeSet<_> = match (self.known.get(&place), Content::served(zone, name)) {
            (_, Content::Cname(target)) => [(target, true)].into(),
            _ if zone.config.is_builtin() => BTreeSet::new(),
            // A CNAME that is being replaced may be gone in a moment.
            (Some(known), _) => {
                let stays =
                    |target: &Fqdn| known.coming.as_ref().is_none_or(|it| *it == Content::Cname(target.clone()));
                known.targets().map(|target| (target.clone(), stays(target))).collect()
            }
            (None, _) => {
                let claims = zone.claimants(&name.into());
                claims.filter_map(|(_, claim)| Some((claim.targets.cname()?.clone(), false))).collect()
            }
        };
        self.passed.insert(place);
        targets.iter().find_map(|(target, stays)| self.follow(target, is_sure && *stays))
    }

    /// `None` if the name exists. Otherwise, whether it is sure to be missing.
    fn is_missing(&mut self, zone: &ZoneIndex, name: &Fqdn) -> Option<bool> {
        let (place, key) = ((zone.id, name.clone()), SetKey::from(name));
        if zone.id == self.home.id && name == self.start {
            return None;
        }
        self.passed.insert(place.clone());
        let is_published = |(id, claim): (_, &Claim)| {
            !claim.targets.is_empty() && matches!(zone.status(&key, id), Some((_, Status::Published { .. })))
        };
        match self.known.get(&place) {
            _ if zone.config.is_builtin() => (Content::served(zone, name) == Content::Nothing).then_some(true),
            Some(known) => (known.stored == Content::Nothing).then_some(known.coming.is_none()),
            None => (!zone.claimants(&key).any(is_published)).then_some(false),
        }
    }
}
