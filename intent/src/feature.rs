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
#[serde(untagged)]
pub enum Feature {
    /// The source that it comes from.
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
            // Every release has these four. Any other source needs itself: `[Self::Source(source)].into()`.
            Source::Headless | Source::Annotations | Source::Ingress | Source::Nodes => Needs::new(),
        }
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Source(source) => source.fmt(f),
        }
    }
}
