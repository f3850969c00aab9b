//! From the names that a namespaced object asks for to its claims, in the zones that take them.

use std::{collections::BTreeSet, net::IpAddr};

use nameplate_core::{claim::Claim, problem::Problem};
use nameplate_intent::{
    Config, Feature, Fqdn, Intent,
    annotation::external_dns::Target,
    config::{Source, View, Zone},
    ledger::Holder,
};

use super::interface::Claimed;
use crate::meta::Meta;

/// What all claims of one namespaced object have in common.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub config: &'a Config,
    pub source: Source,
    pub namespace: &'a str,
    pub meta: &'a Meta,
    pub intent: &'a Intent,
    /// Whether a zone takes this object, beyond its rules on sources, views and namespaces.
    pub is_for: &'a dyn Fn(&Zone) -> bool,
    /// See [`Claim::left_alone`].
    pub left_alone: bool,
}

pub fn addresses<'a>(addresses: impl IntoIterator<Item = &'a IpAddr>) -> Vec<Target> {
    addresses.into_iter().copied().map(Target::Address).collect()
}

/// The targets that the zone's `families` let in.
pub fn taken_by(zone: &Zone, targets: &[Target]) -> BTreeSet<Target> {
    let taken = |target: &&Target| !matches!(target, Target::Address(address) if !zone.takes_address(*address));
    targets.iter().filter(taken).cloned().collect()
}

impl<'a> Request<'a> {
    pub fn new(config: &'a Config, source: Source, namespace: &'a str, meta: &'a Meta, intent: &'a Intent) -> Self {
        Self { config, source, namespace, meta, intent, is_for: &|_| true, left_alone: false }
    }

    /// The same, for the names that external-dns's annotations govern. A routing policy among those freezes them.
    pub fn for_external_dns(self) -> Self {
        Self { left_alone: self.intent.external_dns.as_ref().is_some_and(|asked| asked.left_alone), ..self }
    }

    /// Claims the object's internal and external names.
    pub fn claim_lists(&self, claimed: &mut Claimed, targets: impl Fn(View) -> Vec<Target>) {
        for (view, names) in [(View::Internal, &self.intent.internal), (View::External, &self.intent.external)] {
            if !names.is_empty() {
                let targets = targets(view);
                for name in names {
                    self.claim(claimed, name, view, &targets);
                }
            }
        }
    }

    /// Claims one name, in each zone of `view` that takes it.
    pub fn claim(&self, claimed: &mut Claimed, name: &Fqdn, view: View, targets: &[Target]) {
        let Self { config, source, namespace, meta, intent, is_for, left_alone } = *self;
        let targets = if left_alone { &[] } else { targets };
        // Where a name that no zone takes is a mistake, the rules have a finding for it.
        let mut zones = config.zones_for(name, view, source, namespace).unwrap_or_default();
        zones.retain(|&zone| is_for(&config[zone]));
        let mut refused = 0;
        for &zone in &zones {
            let taken = taken_by(&config[zone], targets);
            if taken.is_empty() && !targets.is_empty() {
                refused += 1;
                continue;
            }
            let claim = claimed.claims.entry((zone, name.into())).or_insert_with(|| Claim {
                holder: Holder::Namespace(namespace.into()),
                source,
                created: meta.created,
                ttl: intent.ttl,
                share_with: intent.share_with.clone(),
                targets: BTreeSet::new(),
                left_alone: false,
                needs: Feature::needed_by(source),
            });
            claim.targets.extend(taken);
            claim.left_alone |= left_alone;
        }
        if refused > 0 && refused == zones.len() {
            claimed.problems.push(Problem::NoFamily(name.clone()));
        }
    }
}
