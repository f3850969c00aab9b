//! A page of either format, as the controller holds it, and the text of format 2.

use std::{
    collections::BTreeMap,
    ops::{Deref, DerefMut},
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::page::{Entry, Error, Format, Page, version};
use crate::{Fqdn, Needs, RecordType, SetKey};

const VERSION: u64 = 2;

/// Some of one zone's record sets. The fields that it shares with [`Page`] mean the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AnyPage {
    /// How it is stored.
    pub format: Format,
    /// See [`Page::zone`].
    pub zone: String,
    /// See [`Page::config`].
    pub config: String,
    /// See [`Page::adoption`].
    pub adoption: String,
    /// The entries.
    pub sets: BTreeMap<SetKey, SetEntry>,
    /// The entries of a later release, which need something that this one lacks. They are written back as they are.
    pub unknown: Vec<Value>,
    /// See [`Page::deleted`].
    pub deleted: BTreeMap<u64, u32>,
}

/// An [`Entry`], with the features that its record sets need.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SetEntry {
    /// What both formats store.
    pub entry: Entry,
    /// What only format 2 stores.
    pub needs: Needs,
}

#[derive(Serialize, Deserialize)]
struct PageV2 {
    v: u64,
    zone: String,
    config: String,
    adoption: String,
    sets: Vec<Value>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    deleted: BTreeMap<u64, u32>,
}

#[derive(Serialize, Deserialize)]
struct EntryV2 {
    name: Fqdn,
    #[serde(default, rename = "type", skip_serializing_if = "Option::is_none")]
    kind: Option<RecordType>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    set: Option<String>,
    #[serde(default, skip_serializing_if = "Needs::is_empty")]
    needs: Needs,
    #[serde(flatten)]
    entry: Entry,
}

impl AnyPage {
    /// An empty page of the zone with this id.
    pub fn new(format: Format, zone: &str, config: &str, adoption: &str) -> Self {
        Self { format, ..Page::new(zone, config, adoption).into() }
    }

    /// Reads the page that the ConfigMap of this name holds.
    pub fn parse(config_map: &str, text: &str) -> Result<Self, Error> {
        if Format::of(config_map) == Format::V1 {
            return Page::parse(text).map(Self::from);
        }
        let PageV2 { zone, config, adoption, sets: stored, deleted, .. } = match version(text)? {
            VERSION => serde_json::from_str(text).map_err(Error::Damaged)?,
            other => return Err(Error::NotVersion2(other)),
        };
        let (mut sets, mut unknown) = (BTreeMap::new(), Vec::new());
        for value in stored {
            match EntryV2::deserialize(&value) {
                Ok(EntryV2 { name, kind, set, needs, entry }) => {
                    let key = SetKey::new(name, kind.unwrap_or(RecordType::A), set.as_deref());
                    sets.insert(key, SetEntry { entry, needs });
                }
                Err(_) => unknown.push(value),
            }
        }
        Ok(Self { format: Format::V2, zone, config, adoption, sets, unknown, deleted })
    }

    /// The page as it is stored.
    pub fn to_json(&self) -> String {
        if self.format == Format::V1 {
            return Page::from(self.clone()).to_json();
        }
        let Self { zone, config, adoption, sets, unknown, deleted, .. } = self.clone();
        let known = sets.into_iter().map(|(key, SetEntry { entry, needs })| {
            let (name, kind, set) = (key.name().clone(), key.kind(), key.identifier().map(String::from));
            serde_json::json!(EntryV2 { name, kind, set, needs, entry })
        });
        let page = PageV2 { v: VERSION, zone, config, adoption, sets: known.chain(unknown).collect(), deleted };
        // Text, numbers and maps keyed by either always serialise.
        serde_json::to_string(&page).unwrap_or_default()
    }

    /// Whether it has room for another entry, if a page may have `most`.
    pub fn has_room(&self, most: usize) -> bool {
        self.sets.len() + self.unknown.len() < most
    }
}

impl From<Page> for AnyPage {
    fn from(Page { zone, config, adoption, names, deleted, .. }: Page) -> Self {
        let sets = names.into_iter().map(|(name, entry)| (name.into(), entry.into())).collect();
        Self { format: Format::V1, zone, config, adoption, sets, unknown: Vec::new(), deleted }
    }
}

/// Keeps what format 1 can say: the entries of plain keys, without their needs.
impl From<AnyPage> for Page {
    fn from(any: AnyPage) -> Self {
        let mut page = Self::new(&any.zone, &any.config, &any.adoption);
        let plain = any.sets.into_iter().filter(|(key, _)| key.is_plain());
        page.names = plain.map(|(key, set)| (key.name().clone(), set.entry)).collect();
        page.deleted = any.deleted;
        page
    }
}

impl From<Entry> for SetEntry {
    fn from(entry: Entry) -> Self {
        Self { entry, needs: Needs::new() }
    }
}

impl Deref for SetEntry {
    type Target = Entry;

    fn deref(&self) -> &Entry {
        &self.entry
    }
}

impl DerefMut for SetEntry {
    fn deref_mut(&mut self) -> &mut Entry {
        &mut self.entry
    }
}
