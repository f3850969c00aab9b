//! A page in format 1, and the entries that both formats share.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

use crate::{
    Fqdn, Needs, SetKey,
    config::Source,
    object::{LEDGER_V1, LEDGER_V2},
};

/// The label on every ConfigMap that holds a page in format 1.
pub const LABEL: &str = LEDGER_V1;
/// The key of the page in a ConfigMap's `data`.
pub const KEY: &str = "page.json";
const VERSION: u32 = 1;

/// The two formats of markers and of the ledger's pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::VariantArray)]
pub enum Format {
    /// What every release reads.
    V1,
    /// For what release 0.1 would get wrong. It leaves such a marker alone, and never reads such a page.
    V2,
}

impl Format {
    /// The format in which the marker and the entry of these record sets are stored.
    pub fn for_set(key: &SetKey, needs: &Needs) -> Self {
        if key.is_plain() && needs.is_empty() { Self::V1 } else { Self::V2 }
    }

    /// The format of the page in the ConfigMap of this name.
    pub fn of(config_map: &str) -> Self {
        let before_number = config_map.trim_end_matches(|c: char| c.is_ascii_digit());
        if before_number.ends_with(Self::V2.infix()) { Self::V2 } else { Self::V1 }
    }

    /// What stands before the page's number, in the name of its ConfigMap.
    pub const fn infix(self) -> &'static str {
        match self {
            Self::V1 => "-",
            Self::V2 => "-v2-",
        }
    }

    /// The label on the ConfigMaps that hold such pages.
    pub const fn label(self) -> &'static str {
        match self {
            Self::V1 => LABEL,
            Self::V2 => LEDGER_V2,
        }
    }
}

/// Some of one zone's names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    v: u32,
    /// The zone's id.
    pub zone: String,
    /// A digest of the config keys that decide which names the zone gets, as they were when the page was last compared
    /// with the cluster. Under another digest, a name that is no longer wanted may be the config's doing.
    pub config: String,
    /// A digest of `owner`, `markerDomain` and `adopt`. Under another digest, the page's names may be adopted again.
    pub adoption: String,
    /// The names.
    pub names: BTreeMap<Fqdn, Entry>,
    /// For the brake: how many of the page's names were deleted, by Unix time in seconds.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub deleted: BTreeMap<u64, u32>,
}

/// What the ledger knows about a name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    /// Where the name came from.
    pub source: Source,
    /// Who holds it. A headless name has no holder, nor has one that was found in the zone and that nobody wants.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holder: Option<Holder>,
    /// The other namespaces that may add addresses, as patterns that [`shares`] reads.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shared_with: Vec<String>,
    /// Set until our marker has been seen at the name. Only such a name may be adopted: any other that is no longer
    /// ours was taken from us.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unconfirmed: bool,
    /// Set once the name's grace has run out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deletion: Option<Deletion>,
}

/// The holder of a name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Holder {
    /// The objects of this namespace.
    Namespace(String),
    /// The Node whose own name it is.
    Node(String),
    /// A Node that reports it among its addresses. It yields to every other claim.
    NodeAddress(String),
    /// The source `reverse`, whichever object the address belongs to. It yields to every other claim.
    Reverse,
}

/// A deletion that is due.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deletion {
    /// Whether it may go ahead.
    pub state: DeletionState,
    /// When it fell due, in Unix milliseconds. An approval is for this deletion only, not for a later one of the name.
    pub at: u64,
}

/// Whether a deletion may go ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum DeletionState {
    /// Too many names were going at once, or the config has every deletion wait for approval.
    HeldByBrake,
    /// The config changed, or the name is [a stray](Entry::is_stray).
    HeldByConfig,
    /// A CRD that the name came from is gone. Only pages in format 2 have this state.
    HeldByCrd,
    /// The brake let it go.
    Released,
    /// A person let it go.
    Approved,
}

/// Why a page cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A later release wrote it.
    #[error("its format version is {0}, and this release reads {VERSION}")]
    Version(u64),
    /// A later release wrote it, where a page in format 2 belongs.
    #[error("its format version is {0}, and this release reads 2 under that label")]
    NotVersion2(u64),
    /// It is not a page.
    #[error("it is damaged: {0}")]
    Damaged(#[source] serde_json::Error),
}

impl Error {
    /// Whether the page is sound, but in a format that this release does not know.
    pub fn is_from_later_release(&self) -> bool {
        !matches!(self, Self::Damaged(_))
    }
}

impl Page {
    /// An empty page of the zone with this id.
    pub fn new(zone: &str, config: &str, adoption: &str) -> Self {
        Self {
            v: VERSION,
            zone: zone.into(),
            config: config.into(),
            adoption: adoption.into(),
            names: BTreeMap::new(),
            deleted: BTreeMap::new(),
        }
    }

    /// The page as it is stored.
    pub fn to_json(&self) -> String {
        // Text, numbers and maps keyed by either always serialise.
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl Entry {
    /// Whether the name's deletion waits for approval.
    pub fn is_held(&self) -> bool {
        self.deletion
            .is_some_and(|deletion| !matches!(deletion.state, DeletionState::Released | DeletionState::Approved))
    }

    /// Whether the name was found in the zone with our marker, though the ledger never had it and nothing asks for it.
    /// It may be a live name of another installation with the same `owner`, so its deletion is held.
    pub fn is_stray(&self) -> bool {
        self.holder.is_none()
            && self.unconfirmed
            && self.deletion.is_some_and(|deletion| deletion.state == DeletionState::HeldByConfig)
    }

    /// The namespace that holds the name, unless a Node or nobody does.
    pub fn namespace(&self) -> Option<&str> {
        if let Some(Holder::Namespace(namespace)) = &self.holder { Some(namespace) } else { None }
    }

    /// The holder that keeps the objects of `namespace` from the name, if any does.
    pub fn blocker(&self, namespace: &str) -> Option<&Holder> {
        self.holder.as_ref().filter(|holder| match holder {
            Holder::Namespace(holder) => holder != namespace && !shares(&self.shared_with, namespace),
            Holder::Node(_) => true,
            Holder::NodeAddress(_) | Holder::Reverse => false,
        })
    }
}

/// Whether a `share-with` list takes in `namespace`. In an entry, `*` stands for any text.
pub fn shares(list: &[String], namespace: &str) -> bool {
    list.iter().any(|pattern| crate::config::glob_matches(pattern, namespace))
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Namespace(namespace) => write!(f, "namespace {namespace}"),
            Self::Node(node) | Self::NodeAddress(node) => write!(f, "Node {node}"),
            Self::Reverse => f.write_str("the source reverse"),
        }
    }
}
