//! The marker in format 1. See [`nameplate_core::marker`], which has both formats.

use std::{collections::BTreeSet, fmt};

pub use nameplate_core::marker::Error;
use nameplate_core::{
    marker,
    record::{RecordSet, Type},
};
use nameplate_intent::{Fqdn, Needs, ledger::Format};

/// A name's marker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marker {
    /// The installation that owns the name.
    pub owner: String,
    /// The name.
    pub name: Fqdn,
    /// The types that it owns there.
    pub types: BTreeSet<Type>,
}

/// Where the marker of `name` stands. Only a domain that the config refuses as too long has no such place.
pub fn place(name: &Fqdn, domain: &Fqdn) -> Option<Fqdn> {
    marker::place(&name.into(), domain)
}

impl Marker {
    /// Reads the TXT set at a marker's place.
    pub fn read(set: &RecordSet) -> Result<Self, Error> {
        match marker::Marker::read(set)? {
            newer if newer.format() != Format::V1 => Err(Error::Version("2".into())),
            marker::Marker { owner, key, types, .. } => Ok(Self { owner, name: key.name().clone(), types }),
        }
    }

    /// The TXT set to store.
    pub fn to_set(&self) -> RecordSet {
        self.current().to_set()
    }

    fn current(&self) -> marker::Marker {
        let Self { owner, name, types } = self.clone();
        marker::Marker { owner, key: name.into(), types, needs: Needs::new(), roster: None }
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.current().fmt(f)
    }
}
