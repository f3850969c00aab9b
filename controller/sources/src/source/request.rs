//! From the names that a namespaced object asks for to its claims, in the zones that take them.

use std::{borrow::Cow, collections::BTreeMap, net::IpAddr};

use nameplate_core::{claim::Claim, problem::Problem, targets::Targets};
use nameplate_intent::{
    Config, Feature, Fqdn, Needs, SetKey,
    annotation::external_dns::{ExternalDns, Target},
    config::{Source, View, Zone, ZoneRef},
    ledger::Holder,
    limits::{MAX_NAMES, MAX_RECORDS},
};

use super::interface::Claimed;
use crate::{asked::Asked, meta::Meta, wire::Found};

/// What all claims of one namespaced object have in common.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub config: &'a Config,
    pub source: Source,
    pub namespace: &'a str,
    pub meta: &'a Meta,
    pub asked: &'a Asked,
}

/// The most names of endpoints that are listed for one Service, whose names times endpoints can be millions. It is well
/// past the bound on an object, so that a Service which has grown across that bound still claims, and so keeps, what it had.
const MAX_ENDPOINT_NAMES: usize = 4 * MAX_NAMES;

/// Names of one object that point at the same targets.
pub struct List<'a> {
    pub names: Cow<'a, [Fqdn]>,
    pub view: View,
    pub found: Found,
    /// See [`Claim::is_explicit`].
    pub is_explicit: bool,
    /// external-dns's annotations, if they govern these names. A routing policy among those freezes them.
    pub governed_by: Option<&'a ExternalDns>,
    /// What a release must know to find these names at all.
    pub needs: Option<Feature>,
}

pub fn addresses<'a>(addresses: impl IntoIterator<Item = &'a IpAddr>) -> Targets {
    addresses.into_iter().copied().map(Target::Address).collect()
}

/// The targets that the zone's `families` let in.
pub fn taken_by(zone: &Zone, targets: &Targets) -> Targets {
    let taken = |target: &Target| !matches!(target, Target::Address(address) if !zone.takes_address(*address));
    // They are sorted by family, so the first and the last address stand for all.
    let listed = &targets[..targets.partition_point(|target| matches!(target, Target::Address(_)))];
    if listed.first().into_iter().chain(listed.last()).all(taken) {
        return targets.clone();
    }
    targets.iter().filter(|target| taken(target)).cloned().collect()
}

/// The lists of names below those of `parents`: for each of `children`, its labels in front of each name.
pub fn below<'a, 'l>(
    parents: &[List<'a>],
    children: impl IntoIterator<Item = (&'l str, Found)>,
    config: &Config,
    namespace: &str,
) -> Vec<List<'a>> {
    let (mut lists, mut count) = (Vec::new(), 0);
    for (labels, found) in children {
        if count > MAX_ENDPOINT_NAMES {
            break;
        }
        for parent in parents {
            let names = parent.names.iter().filter_map(|name| name.child(labels).ok());
            let is_taken = |name: &Fqdn| config.zones_for(name, parent.view, Source::Annotations, namespace).is_ok();
            let names: Vec<_> = names.filter(is_taken).collect();
            count += names.len();
            lists.push(List { names: names.into(), found: found.clone(), ..*parent });
        }
    }
    lists
}

impl<'a> List<'a> {
    /// The list, unless it has no names. Only then is `own` asked for the object's addresses.
    pub fn new(names: &'a [Fqdn], view: View, own: impl FnOnce() -> Found) -> Option<Self> {
        let list =
            || Self { names: names.into(), view, found: own(), is_explicit: false, governed_by: None, needs: None };
        (!names.is_empty()).then(list)
    }

    /// The same, for names that point at `target` if the object has that annotation.
    pub fn governed(
        asked: Option<&'a ExternalDns>,
        names: &'a [Fqdn],
        view: View,
        own: impl FnOnce() -> Found,
    ) -> Option<Self> {
        let written = asked.map(|asked| &asked.targets).filter(|targets| !targets.is_empty());
        let found = || written.map_or_else(own, |targets| targets.iter().cloned().collect::<Targets>().into());
        Some(Self { is_explicit: written.is_some(), governed_by: asked, ..Self::new(names, view, found)? })
    }
}

impl Request<'_> {
    /// Claims each name in the zones that `route` gives it, each with what a release needs to find that zone.
    ///
    /// An object that is too large still claims its names, and leaves them alone. Without claims they would be deleted.
    pub fn claim(&self, lists: &[List<'_>], route: impl Fn(&Fqdn, View) -> Vec<(ZoneRef, Option<Feature>)>) -> Claimed {
        let mut claimed = Claimed::default();
        let routed: Vec<Vec<_>> =
            lists.iter().map(|list| list.names.iter().map(|name| route(name, list.view)).collect()).collect();
        let counts = routed.iter().map(|zones| zones.iter().filter(|zones| !zones.is_empty()).count());
        let (names, records) = counts.zip(lists).fold((0, 0), |(names, records), (count, list)| {
            (names + count, records + count * list.found.targets.len())
        });
        let mut is_frozen = self.asked.is_left_alone();
        if !is_frozen && (names > MAX_NAMES || records > MAX_RECORDS) {
            claimed.problems.push(Problem::TooLarge);
            is_frozen = true;
        }
        for (list, routed) in lists.iter().zip(routed) {
            let left_alone = is_frozen || list.governed_by.is_some_and(|asked| asked.left_alone);
            let targets = if left_alone { Targets::default() } else { list.found.targets.clone() };
            let mut by_zone = BTreeMap::new();
            for (name, zones) in list.names.iter().zip(routed) {
                let mut is_placed = zones.is_empty();
                for (zone, feature) in zones {
                    let taken = by_zone.entry(zone).or_insert_with(|| taken_by(&self.config[zone], &targets));
                    if targets.is_empty() || !taken.is_empty() {
                        let mut claim = self.one(list, taken.clone(), left_alone);
                        claim.needs.extend(feature);
                        add(&mut claimed, (zone, name.into()), claim);
                        is_placed = true;
                    }
                }
                if !is_placed {
                    claimed.problems.push(Problem::NoFamily(name.clone()));
                }
            }
        }
        claimed
    }

    fn one(&self, list: &List<'_>, targets: Targets, left_alone: bool) -> Claim {
        let mut needs: Needs = Feature::needed_by(self.source);
        needs.extend(list.governed_by.iter().flat_map(|asked| &asked.needs));
        needs.extend(list.needs.into_iter().chain(list.found.is_reread.then_some(Feature::Addresses)));
        Claim {
            holder: Holder::Namespace(self.namespace.into()),
            source: self.source,
            created: self.meta.created,
            ttl: self.asked.intent().ttl,
            share_with: self.asked.intent().share_with.clone(),
            targets,
            is_explicit: list.is_explicit,
            left_alone,
            needs,
        }
    }
}

/// A name that is in two lists of one object, and reaches one zone by both, has the targets of both. If only one
/// list has an explicit target, that one counts, as it does between two objects.
fn add(claimed: &mut Claimed, place: (ZoneRef, SetKey), mut claim: Claim) {
    if let Some(other) = claimed.claims.remove(&place) {
        if claim.targets != other.targets && claim.is_explicit != other.is_explicit {
            claim.needs.insert(Feature::ExplicitTarget);
            if other.is_explicit {
                claim.targets = other.targets;
            }
        } else if claim.targets != other.targets {
            claim.targets = claim.targets.iter().chain(&other.targets).cloned().collect();
        }
        claim.is_explicit |= other.is_explicit;
        claim.left_alone |= other.left_alone;
        claim.needs.extend(other.needs);
    }
    claimed.claims.insert(place, claim);
}
