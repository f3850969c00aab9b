//! The TXT record that says whose a name is.
//!
//! It stands at `HASH._nameplate.MARKERDOMAIN` and reads `nameplate=1,owner=OWNER,types=A+AAAA,name=NAME`. It has no
//! space, quote or semicolon, which DNS services escape in different ways.

use std::{
    collections::BTreeSet,
    fmt::{self, Write},
};

use nameplate_intent::Fqdn;
use sha2::{Digest, Sha256};

use crate::{
    provider::MARKER_LABEL,
    record::{RecordSet, Type, Value},
};

const VERSION: &str = "1";
/// Only the controller reads markers, and from the primary, so no cache matters.
const TTL: u32 = 300;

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

/// Why a TXT set at a marker's place is not a marker that we understand. Either way, the name is left alone.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A later release wrote it.
    #[error("has the format version {0:?}, and this release reads {VERSION}")]
    Version(String),
    /// Someone else wrote it.
    #[error("is damaged")]
    Damaged,
}

/// The first `bytes` of the SHA-256 of `text`, in hex.
pub(crate) fn digest(text: &str, bytes: usize) -> String {
    Sha256::digest(text).iter().take(bytes).fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

/// Where the marker of `name` stands. Only a domain that the config refuses as too long has no such place.
pub fn place(name: &Fqdn, domain: &Fqdn) -> Option<Fqdn> {
    domain.child(&format!("{}.{MARKER_LABEL}", digest(name.as_str(), 16))).ok()
}

impl Marker {
    /// Reads the TXT set at a marker's place.
    pub fn read(set: &RecordSet) -> Result<Self, Error> {
        let [Value::Txt(text)] = Vec::from_iter(&set.values)[..] else { return Err(Error::Damaged) };
        let field = |key: &str| {
            text.split(',').find_map(|field| field.strip_prefix(key)?.strip_prefix('=')).ok_or(Error::Damaged)
        };
        if field("nameplate")? != VERSION {
            return Err(Error::Version(field("nameplate")?.chars().take(16).collect()));
        }
        let types = field("types")?.split('+').map(|text| Type::parse(text).filter(|kind| Type::OWNED.contains(kind)));
        Ok(Self {
            owner: field("owner")?.into(),
            name: Fqdn::parse(field("name")?).map_err(|_| Error::Damaged)?,
            types: types.collect::<Option<_>>().ok_or(Error::Damaged)?,
        })
    }

    /// The TXT set to store.
    pub fn to_set(&self) -> RecordSet {
        RecordSet { ttl: TTL, values: [Value::Txt(self.to_string())].into() }
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let types: Vec<_> = self.types.iter().map(|kind| kind.as_str()).collect();
        write!(f, "nameplate={VERSION},owner={},types={},name={}", self.owner, types.join("+"), self.name)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Markers as the first release stored them: place, then text. Every later release must find and read them.
    const V1: &str = include_str!("marker/v1.txt");

    fn read(text: &str) -> Result<Marker, Error> {
        Marker::read(&RecordSet { ttl: TTL, values: [Value::Txt(text.into())].into() })
    }

    #[test]
    fn finds_and_reads_version_1() {
        let domain = "example.com".parse().unwrap();
        assert_eq!(V1.lines().count(), 4);
        for (stored_at, text) in V1.lines().map(|line| line.split_once(' ').unwrap()) {
            let marker = read(text).unwrap();
            assert_eq!(marker.to_string(), text);
            assert_eq!(place(&marker.name, &domain).unwrap().as_str(), stored_at);
        }
    }

    #[test]
    fn tells_a_later_version_from_damage() {
        assert_eq!(read("nameplate=2,holder=x"), Err(Error::Version("2".into())));
        for text in
            ["", "v=spf1", "nameplate=1", "nameplate=1,owner=a,types=MX,name=a.b", "nameplate=1,owner=a,types=A,name="]
        {
            assert_eq!(read(text), Err(Error::Damaged), "{text}");
        }
        let good = Value::Txt("nameplate=1,owner=a,types=A,name=a.b".into());
        assert_eq!(
            Marker::read(&RecordSet { ttl: 1, values: [good, Value::Txt("x".into())].into() }),
            Err(Error::Damaged)
        );
    }

    proptest! {
        #![proptest_config(crate::fixture::seeded(256))]

        #[test]
        fn reads_what_it_writes(
            owner in "[A-Za-z0-9_.:/-]{1,128}",
            name in r"(\*\.)?[a-z0-9_-]{1,63}(\.[a-z0-9-]{1,20}){0,6}",
            types in prop::sample::subsequence(Type::OWNED.to_vec(), 1..=4),
        ) {
            let marker = Marker { owner, name: name.parse().unwrap(), types: types.into_iter().collect() };
            prop_assert_eq!(Marker::read(&marker.to_set()), Ok(marker));
        }
    }
}
