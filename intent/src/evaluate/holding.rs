//! Whether another namespace holds a name, as far as the ledger tells.

use super::Evaluation;
use crate::{
    Field, Fqdn, Kind, SetKey,
    annotation::{Fault, SHARE_WITH},
    config::{Check, Zone},
    ledger::{Holder, Origin, SetEntry, outside_blocker},
};

/// A Gateway or a ListenerSet, whose routes share their hosts.
pub(super) struct Attachment {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
}

impl Attachment {
    pub fn is_taken_by(&self, zone: &Zone) -> bool {
        self.kind != Kind::Gateway || zone.takes_gateway(&self.namespace, &self.name)
    }

    /// Only the controller knows the Gateway of a ListenerSet, so any Gateway may be that one.
    fn may_share(&self, entry: &SetEntry) -> bool {
        let own = Origin::gateway(self.kind, &self.namespace, &self.name);
        entry.gateways().any(|gateway| self.kind == Kind::ListenerSet || gateway == own)
    }
}

impl Evaluation<'_> {
    /// The check `name-taken`, for the `entry` in `field` that asks for `key` in these zones.
    pub(super) fn check_holders(&mut self, key: &SetKey, zones: &[&Zone], field: &Field, entry: &str) {
        let Some(holders) = self.holders else { return };
        let namespace = self.object.namespace();
        let blocker = zones.iter().find_map(|zone| {
            let is_shared =
                |entry: &&SetEntry| self.gateways.iter().any(|it| it.is_taken_by(zone) && it.may_share(entry));
            let own = holders.sets(zone.id(), key).filter(|entry| !is_shared(entry));
            let own = own.and_then(|entry| Some((key.name().clone(), entry.blocker(namespace)?.clone())));
            let entry_of = |key: &SetKey| Some(holders.sets(zone.id(), key)?.entry.clone());
            let routed = |name: &Fqdn| holders.routing_sets(zone.id(), name);
            own.or_else(|| zone.has_separate_sets().then(|| outside_blocker(key, namespace, &entry_of, &routed))?)
        });
        let Some((name, holder)) = blocker else { return };
        let rule = if name == *key.name() {
            format!("is held by {holder}")
        } else {
            format!("speaks for {name}, which {holder} holds")
        };
        let or = match holder {
            Holder::Namespace(_) => format!(", or have it add {namespace} to {SHARE_WITH}"),
            _ => String::new(),
        };
        self.report.withhold(
            Check::NameTaken,
            field.clone(),
            Some(entry),
            Fault::new(rule, format!("choose another name{or}")),
        );
    }
}
