use std::collections::{BTreeMap, HashMap};

use async_trait::async_trait;
use nameplate_intent::{
    Config,
    config::Source,
    ledger::{Entry, Holder},
};
use parking_lot::Mutex;
use serde_json::json;

use super::*;
use crate::{
    fixture::{block_on, name},
    provider::Fence,
};

/// Stands in for the ConfigMaps, to inject faults.
#[derive(Debug, Default)]
pub struct Memory(pub Mutex<State>);

#[derive(Debug, Default)]
pub struct State {
    pub pages: BTreeMap<String, Stored>,
    pub writes: usize,
    /// The next write fails: after it is made if this holds `true`, else before.
    pub fault: Option<bool>,
}

#[async_trait]
impl Store for Memory {
    async fn list(&self, _: Option<&str>) -> Result<Vec<Stored>, Error> {
        Ok(self.0.lock().pages.values().cloned().collect())
    }

    async fn get(&self, name: &str) -> Result<Option<Stored>, Error> {
        Ok(self.0.lock().pages.get(name).cloned())
    }

    async fn put(&self, name: &str, _: &str, version: Option<&str>, text: String) -> Result<Option<String>, Error> {
        let mut state = self.0.lock();
        if state.pages.get(name).map(|stored| &*stored.version) != version {
            return Ok(None);
        }
        let fault = state.fault.take();
        state.writes += 1;
        let version = state.writes.to_string();
        if fault != Some(false) {
            state.pages.insert(name.into(), Stored { name: name.into(), version: version.clone(), text });
        }
        fault.map_or(Ok(Some(version)), |_| Err(Error::Api { step: "write", cause: "injected".into() }))
    }
}

impl Memory {
    pub fn entries(&self) -> BTreeMap<Fqdn, Entry> {
        self.0.lock().pages.values().flat_map(|stored| stored.page().unwrap().names).collect()
    }

    /// What a watch of the pages would have seen.
    pub fn versions(&self) -> HashMap<std::sync::Arc<str>, Option<String>> {
        self.0.lock().pages.values().map(|stored| (stored.name.as_str().into(), Some(stored.version.clone()))).collect()
    }
}

const ZONE: &str = "example.com";
const FIRST: &str = "nameplate-ledger-example-com-a379a6f6-0";

fn load(store: &Memory) -> Result<Book, Error> {
    let config = Config::from_value(json!({"zones": [{"name": ZONE, "route53": {}}]})).unwrap();
    block_on(Book::load(store, &config.zones[0], Digests::new(&config, &config.zones[0], "us")))
}

fn save(book: &mut Book, store: &Memory) -> u64 {
    block_on(book.save(store, &Fence::new(|| true))).unwrap()
}

fn entry(held_at: Option<u64>) -> Entry {
    let deletion = held_at.map(|at| Deletion { state: DeletionState::HeldByBrake, at });
    Entry { source: Source::Annotations, holder: None, shared_with: vec![], unconfirmed: false, deletion }
}

fn with_page(text: &str) -> Memory {
    let store = Memory::default();
    block_on(store.put(FIRST, ZONE, None, text.into())).unwrap();
    store
}

#[test]
fn the_largest_entries_fit_a_config_map_and_one_change_writes_one_page() {
    let store = Memory::default();
    let mut book = load(&store).unwrap();
    let long = |at: usize| name(&format!("{0}.{0}.{0}.{at:049}.{ZONE}", "a".repeat(63)));
    let holder = Some(Holder::NodeAddress("n".repeat(253)));
    let largest = Entry { holder, shared_with: vec!["s".repeat(61); 8], unconfirmed: true, ..entry(Some(u64::MAX)) };
    for at in 0..2000 {
        book.set(&long(at), largest.clone());
    }
    assert_eq!(save(&mut book, &store), 3);
    assert!(store.0.lock().pages.values().all(|stored| stored.text.len() < 1_000_000));
    assert_eq!(store.entries()[&long(0)], largest);

    let mut book = load(&store).unwrap();
    assert_eq!(save(&mut book, &store), 0);
    book.set(&long(1000), Entry { shared_with: vec!["s".repeat(61); 9], ..entry(None) });
    assert_eq!(save(&mut book, &store), 1);
    assert_eq!(store.entries()[&long(1000)].shared_with, ["*"]);
}

#[test]
fn a_page_that_is_deleted_or_damaged_under_the_leader_is_written_again() {
    let store = Memory::default();
    let mut book = load(&store).unwrap();
    book.set(&name("a.example.com"), entry(None));
    save(&mut book, &store);
    store.0.lock().pages.clear();
    book.notice([(FIRST.into(), None)].into());
    assert_eq!(save(&mut book, &store), 1);
    block_on(store.put(FIRST, ZONE, Some("2"), "junk".into())).unwrap().unwrap();
    book.notice(store.versions());
    assert_eq!((save(&mut book, &store), store.entries().len()), (1, 1));
    book.notice(store.versions());
    assert_eq!(save(&mut book, &store), 0);
}

#[test]
fn a_page_found_damaged_is_kept_and_a_later_version_stops_the_zone() {
    let store = with_page("junk");
    let mut book = load(&store).unwrap();
    book.set(&name("a.example.com"), entry(None));
    assert_eq!((save(&mut book, &store), store.0.lock().pages.len()), (1, 2));
    assert_eq!(store.0.lock().pages[FIRST].text, "junk");
    let error = load(&with_page(r#"{"v":2}"#)).unwrap_err().to_string();
    assert_eq!(
        error,
        format!("cannot use the ledger's ConfigMap {FIRST}: its format version is 2, and this release reads 1")
    );
}

#[test]
fn nothing_is_written_past_the_fence() {
    let store = Memory::default();
    let mut book = load(&store).unwrap();
    book.set(&name("a.example.com"), entry(None));
    assert!(matches!(block_on(book.save(&store, &Fence::new(|| false))), Err(Error::Fenced(_))));
    assert_eq!(store.0.lock().writes, 0);
}

#[test]
fn an_approval_covers_exactly_the_deletions_that_were_shown() {
    let store = Memory::default();
    let mut book = load(&store).unwrap();
    let [shown, wanted_again, held_anew, later] = ["a", "b", "c", "d"].map(|host| name(&format!("{host}.{ZONE}")));
    for name in [&shown, &wanted_again, &held_anew] {
        book.set(name, entry(Some(1)));
    }
    save(&mut book, &store);
    let printed = block_on(held(&store, ZONE)).unwrap();
    book.set(&held_anew, entry(Some(2)));
    book.set(&later, entry(Some(1)));
    save(&mut book, &store);
    book.set(&wanted_again, entry(None));
    assert_eq!(block_on(approve(&store, ZONE, &printed)).unwrap(), 2);

    save(&mut book, &store);
    assert_eq!(book.approved, [shown]);
    assert_eq!(store.entries()[&wanted_again], entry(None));
    assert_eq!(
        block_on(held(&store, ZONE)).unwrap().into_iter().map(|held| held.name).collect::<Vec<_>>(),
        [held_anew, later]
    );
}
