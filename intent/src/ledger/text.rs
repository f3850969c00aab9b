//! The JSON text of a page, in both formats. Each entry is read on its own, so that a bad one costs no other.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    any_page::{Answer, AnyPage, Deleted, Origin, Parting, SetEntry, Unknown},
    page::{Entry, Error, Format, Page},
    pending::Pending,
};
use crate::{Fqdn, Needs, RecordType, SetKey};

/// A page whose entries are a `T`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored<T> {
    v: u64,
    zone: String,
    config: String,
    adoption: String,
    #[serde(flatten)]
    entries: T,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    deleted: Deleted,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    deleted_by: BTreeMap<String, Deleted>,
}

#[derive(Serialize, Deserialize)]
struct Names<N: Ord, E> {
    names: BTreeMap<N, E>,
}

#[derive(Serialize, Deserialize)]
struct Sets {
    sets: Vec<Value>,
}

/// An entry in format 1, as it is read or written.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Named<E, A, P, V> {
    Known {
        #[serde(flatten)]
        entry: E,
        #[serde(skip_serializing_if = "Option::is_none")]
        answer: Option<A>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pending: Option<P>,
    },
    Unknown(V),
}

#[derive(Serialize, Deserialize)]
struct KeyV2 {
    name: Fqdn,
    #[serde(default, rename = "type", skip_serializing_if = "Option::is_none")]
    kind: Option<RecordType>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    set: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct EntryV2 {
    #[serde(flatten)]
    key: KeyV2,
    #[serde(default, skip_serializing_if = "Needs::is_empty")]
    needs: Needs,
    #[serde(flatten)]
    entry: Entry,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    answer: Option<Box<Answer>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    origin: Option<Box<Origin>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    parting: Option<Box<Parting>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pending: Option<Box<Pending>>,
}

impl From<KeyV2> for SetKey {
    fn from(KeyV2 { name, kind, set }: KeyV2) -> Self {
        Self::new(name, kind.unwrap_or(RecordType::A), set.as_deref())
    }
}

impl Page {
    /// Reads a page, without the entries that cannot be read.
    pub fn parse(text: &str) -> Result<Self, Error> {
        AnyPage::read(Format::V1, text).map(Self::from)
    }
}

impl AnyPage {
    /// Reads the page that the ConfigMap of this name holds.
    pub fn parse(config_map: &str, text: &str) -> Result<Self, Error> {
        Self::read(Format::of(config_map), text)
    }

    fn read(format: Format, text: &str) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Head {
            v: u64,
        }
        match (format, serde_json::from_str::<Head>(text).map_err(Error::Damaged)?.v) {
            (Format::V1, 1) => Self::read_with(format, text, Self::take_names),
            (Format::V2, 2) => Self::read_with(format, text, Self::take_sets),
            (Format::V1, other) => Err(Error::Version(other)),
            (Format::V2, other) => Err(Error::NotVersion2(other)),
        }
    }

    fn read_with<'a, T: Deserialize<'a>>(format: Format, text: &'a str, take: fn(&mut Self, T)) -> Result<Self, Error> {
        let Stored { zone, config, adoption, entries, deleted, deleted_by, .. } =
            serde_json::from_str(text).map_err(Error::Damaged)?;
        let mut page = Self { deleted, deleted_by, ..Self::new(format, &zone, &config, &adoption) };
        take(&mut page, entries);
        Ok(page)
    }

    fn take_names(&mut self, Names { names }: Names<String, Named<Entry, Box<Answer>, Box<Pending>, Value>>) {
        for (name, named) in names {
            match (Fqdn::parse_stored(&name).ok().map(SetKey::from), named) {
                (Some(key), Named::Known { entry, answer, pending }) => {
                    self.sets.insert(key, SetEntry { answer, pending, ..entry.into() });
                }
                (key, named) => self.unknown.push(Unknown { key, name, value: json!(named) }),
            }
        }
    }

    fn take_sets(&mut self, Sets { sets }: Sets) {
        for value in sets {
            if let Ok(EntryV2 { key, needs, entry, answer, origin, parting, pending }) = EntryV2::deserialize(&value) {
                self.sets.insert(key.into(), SetEntry { entry, needs, answer, origin, parting, pending });
            } else {
                let key = KeyV2::deserialize(&value).ok().map(SetKey::from);
                self.unknown.push(Unknown { key, name: String::new(), value });
            }
        }
    }

    /// The page as it is stored.
    pub fn to_json(&self) -> String {
        if self.format == Format::V1 {
            let known = self.sets.iter().map(|(key, SetEntry { entry, answer, pending, .. })| {
                (key.name().as_str(), Named::Known { entry, answer: answer.as_ref(), pending: pending.as_ref() })
            });
            let unknown = self.unknown.iter().map(|unknown| (&*unknown.name, Named::Unknown(&unknown.value)));
            return self.write(1, Names { names: known.chain(unknown).collect() });
        }
        let known = self.sets.iter().map(|(key, set)| {
            let SetEntry { entry, needs, answer, origin, parting, pending } = set.clone();
            let key = KeyV2 { name: key.name().clone(), kind: key.kind(), set: key.identifier().map(String::from) };
            json!(EntryV2 { key, needs, entry, answer, origin, parting, pending })
        });
        self.write(2, Sets { sets: known.chain(self.unknown.iter().map(|unknown| unknown.value.clone())).collect() })
    }

    fn write(&self, v: u64, entries: impl Serialize) -> String {
        let (zone, config, adoption) = (self.zone.clone(), self.config.clone(), self.adoption.clone());
        let (deleted, deleted_by) = (self.deleted.clone(), self.deleted_by.clone());
        // Text, numbers and maps keyed by either always serialise.
        serde_json::to_string(&Stored { v, zone, config, adoption, entries, deleted, deleted_by }).unwrap_or_default()
    }
}
