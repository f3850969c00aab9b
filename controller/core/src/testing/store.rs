//! A ledger's storage in memory.

use std::collections::{BTreeMap, HashMap};

use async_trait::async_trait;
use nameplate_intent::{SetKey, ledger::SetEntry};
use parking_lot::Mutex;

use crate::ledger::{Error, Store, Stored, zone_label};

/// Stands in for the ConfigMaps, to inject faults.
#[derive(Debug, Default)]
pub struct FakeStore(pub Mutex<State>);

#[derive(Debug, Default)]
pub struct State {
    pub pages: BTreeMap<String, Stored>,
    pub writes: usize,
    /// The next write fails: after it is made if this holds `true`, else before.
    pub fault: Option<bool>,
    /// Every write fails.
    pub is_read_only: bool,
}

#[async_trait]
impl Store for FakeStore {
    async fn list(&self, zone: Option<&str>) -> Result<Vec<Stored>, Error> {
        let label = zone.map(zone_label).unwrap_or_default();
        Ok(self.0.lock().pages.values().filter(|stored| stored.name.contains(&label)).cloned().collect())
    }

    async fn get(&self, name: &str) -> Result<Option<Stored>, Error> {
        Ok(self.0.lock().pages.get(name).cloned())
    }

    async fn put(&self, name: &str, _: &str, version: Option<&str>, text: String) -> Result<Option<String>, Error> {
        let mut state = self.0.lock();
        if state.pages.get(name).map(|stored| &*stored.version) != version {
            return Ok(None);
        }
        let fault = state.fault.take().or(state.is_read_only.then_some(false));
        state.writes += 1;
        let version = state.writes.to_string();
        if fault != Some(false) {
            state.pages.insert(name.into(), Stored { name: name.into(), version: version.clone(), text });
        }
        fault.map_or(Ok(Some(version)), |_| Err(Error::Api { step: "write", cause: "injected".into() }))
    }
}

impl FakeStore {
    pub fn entries(&self) -> BTreeMap<SetKey, SetEntry> {
        self.0.lock().pages.values().flat_map(|stored| stored.any_page().unwrap().sets).collect()
    }

    /// What a watch of the pages would have seen.
    pub fn versions(&self) -> HashMap<std::sync::Arc<str>, Option<String>> {
        self.0.lock().pages.values().map(|stored| (stored.name.as_str().into(), Some(stored.version.clone()))).collect()
    }
}
