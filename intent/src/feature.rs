//! What a release must know, to work out a record set as the release that wrote it did.
//!
//! A release deletes what is marked as ours and that nothing asks for. After a rollback that would include every name
//! from a source that the older release cannot read. So such a name's marker and ledger entry are stored in format 2,
//! and list the features that it needs. A release that lacks one of them leaves the name alone.

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Serialize, de::value::StrDeserializer};

use crate::config::Source;

/// Something that a record set can depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Feature {
    /// An Ingress's host in a zone that only the internal view leads to.
    Views,
    /// An address where release 0.1 sees a host name, no target, or an address of the other family.
    Addresses,
    /// A `target` that has displaced another object's own addresses.
    ExplicitTarget,
    /// A claim that is left out because it would close a CNAME loop.
    Loops,
    /// An ordinary name of an object that asks for PTR records too.
    RecordType,
    /// A name of a headless Service with `per-endpoint`.
    PerEndpoint,
    /// A name with `{ordinal}` in it.
    Ordinal,
    /// A host that points at its zone's `target`.
    ZoneTarget,
    /// A name whose zone's `networks` leave out some of its addresses.
    Networks,
    /// A name whose claims differ in their priority.
    Priority,
    /// A name of a Service with `needs-endpoints`.
    NeedsEndpoints,
    /// A name whose marker lists the claims of each installation, so that peers can share it.
    Peers,
    /// A name that was adopted in Cloudflare, and stays behind its proxy or not, as it was found.
    AdoptedProxy,
    /// A name whose addresses follow its zone's `serviceAddresses`.
    ServiceAddresses,
    /// The source that it comes from.
    #[serde(untagged)]
    Source(Source),
}

/// The features that one record set needs. Without any, and with a plain key, it is stored in format 1.
pub type Needs = BTreeSet<Feature>;

impl Feature {
    /// Reads a feature as it is stored. `None` is one that this release lacks.
    pub fn parse(text: &str) -> Option<Self> {
        Self::deserialize(StrDeserializer::<serde::de::value::Error>::new(text)).ok()
    }

    /// What every name from `source` needs.
    pub fn needed_by(source: Source) -> Needs {
        match source {
            // Every release has these four.
            Source::Headless | Source::Annotations | Source::Ingress | Source::Nodes => Needs::new(),
            _ => [Self::Source(source)].into(),
        }
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_feature_keeps_its_stored_name() {
        for (feature, text) in [
            (Feature::Views, "views"),
            (Feature::Addresses, "addresses"),
            (Feature::ExplicitTarget, "explicit-target"),
            (Feature::Loops, "loops"),
            (Feature::RecordType, "record-type"),
            (Feature::PerEndpoint, "per-endpoint"),
            (Feature::Ordinal, "ordinal"),
            (Feature::Priority, "priority"),
            (Feature::NeedsEndpoints, "needs-endpoints"),
            (Feature::Peers, "peers"),
            (Feature::AdoptedProxy, "adopted-proxy"),
            (Feature::ServiceAddresses, "service-addresses"),
            (Feature::Source(Source::Ingress), "ingress"),
        ] {
            assert_eq!((&*feature.to_string(), Feature::parse(text)), (text, Some(feature)));
        }
    }
}
