//! `nameplate_intent::ledger`, which has the pages, and `nameplate_controller::ledger`, which stores them.

use std::{
    collections::BTreeMap,
    fmt::{Debug, Display},
    hash::Hash,
};

use async_trait::async_trait;
use k8s_openapi::api::core::v1::ConfigMap;
use nameplate_controller::{
    ledger::{ConfigMaps, Error, Held, Store, Stored, approve, held},
    provider,
};
use nameplate_intent::{
    Fqdn,
    config::Source,
    ledger::{Deletion, DeletionState, Entry, Error as PageError, Holder, Holders, KEY, LABEL, Page, shares},
};
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use crate::{
    fixture::{name, now},
    pin::{Data, Failure, Shareable},
};

literals! {
    Deletion { state: DeletionState, at: u64 }
    Entry {
        source: Source, holder: Option<Holder>, shared_with: Vec<String>, unconfirmed: bool, deletion: Option<Deletion>,
    }
    Stored { name: String, version: String, text: String }
}
fields! {
    Held { name: Fqdn, deletion: Deletion }
    Page { zone: String, config: String, adoption: String, names: BTreeMap<Fqdn, Entry>, deleted: BTreeMap<u64, u32> }
}
variants! {
    DeletionState { HeldByBrake, HeldByConfig, Released, Approved }
    Error {
        Api { step: &'static str, cause: String },
        Page { config_map: String, cause: PageError },
        Contended(String),
        Fenced(provider::Error),
    }
    Holder { Namespace(String), Node(String), NodeAddress(String) }
    PageError { Version(u64), Damaged(serde_json::Error) }
}
items! {
    KEY: &str;
    LABEL: &str;
    shares: fn(&[String], &str) -> bool;
    ConfigMaps::new: fn(kube::Client, &str) -> ConfigMaps;
    Entry::is_held: fn(&Entry) -> bool;
    Entry::blocker: for<'a> fn(&'a Entry, &str) -> Option<&'a Holder>;
    Holders::apply: fn(&mut Holders, &str, Page);
    Holders::remove: fn(&mut Holders, &str);
    Holders::get: for<'a> fn(&'a Holders, &str, &Fqdn) -> Option<&'a Entry>;
    Page::new: fn(&str, &str, &str) -> Page;
    Page::parse: fn(&str) -> Result<Page, PageError>;
    Page::to_json: fn(&Page) -> String;
    Stored::page: fn(&Stored) -> Result<Page, Error>;
}
async_functions! {
    held: fn(&dyn Store, &str) -> Result<Vec<Held>, Error>;
    approve: fn(&dyn Store, &str, &[Held]) -> Result<usize, Error>;
}
implements!(Box<dyn Store>: Send + Sync);
implements!(ConfigMaps: Shareable + Clone + Debug + Store);
implements!(Deletion, DeletionState: Data + Copy + Serialize + DeserializeOwned);
implements!(Entry, Page: Data + Serialize + DeserializeOwned);
implements!(Error: Failure + From<provider::Error>);
implements!(Held: Data);
implements!(Holder: Data + Hash + Display + Serialize + DeserializeOwned);
implements!(Holders: Shareable + Clone + Debug + Default);
implements!(PageError: Failure);
implements!(Stored: Data + From<ConfigMap>);

/// A store with one page, of the zone `corp`.
struct Memory(Mutex<Stored>);

#[async_trait]
impl Store for Memory {
    async fn list(&self, zone: Option<&str>) -> Result<Vec<Stored>, Error> {
        Ok(Vec::from_iter(zone.is_none_or(|zone| zone == "corp").then(|| self.0.lock().clone())))
    }

    async fn get(&self, name: &str) -> Result<Option<Stored>, Error> {
        Ok(Some(self.0.lock().clone()).filter(|stored| stored.name == name))
    }

    async fn put(&self, name: &str, zone: &str, version: Option<&str>, text: String) -> Result<Option<String>, Error> {
        let mut stored = self.0.lock();
        assert_eq!((name, zone), (&*stored.name, "corp"));
        if version != Some(&stored.version) {
            return Ok(None);
        }
        stored.version.push('+');
        stored.text = text;
        Ok(Some(stored.version.clone()))
    }
}

fn page() -> Page {
    let waiting = |state, at| json!({"source": "annotations", "deletion": {"state": state, "at": at}});
    let names = json!({
        "a.example.com": waiting("heldByBrake", 1),
        "b.example.com": waiting("heldByConfig", 2),
        "c.example.com": waiting("released", 3),
        "web.example.com": {"source": "ingress", "holder": {"namespace": "shop"}, "sharedWith": ["team-*"]},
    });
    Page::parse(&json!({"v": 1, "zone": "corp", "config": "c", "adoption": "a", "names": names}).to_string()).unwrap()
}

#[test]
fn approving_lets_go_exactly_the_deletions_that_were_listed() {
    let store = Memory(Mutex::new(Stored { name: "page-0".into(), version: "1".into(), text: page().to_json() }));
    assert_eq!(now(held(&store, "other")).unwrap(), []);
    let listed = now(held(&store, "corp")).unwrap();
    assert_eq!(
        listed.iter().map(|held| (held.name.as_str(), held.deletion)).collect::<Vec<_>>(),
        [
            ("a.example.com", Deletion { state: DeletionState::HeldByBrake, at: 1 }),
            ("b.example.com", Deletion { state: DeletionState::HeldByConfig, at: 2 }),
        ]
    );

    assert_eq!(now(approve(&store, "corp", &listed[..1])).unwrap(), 1);
    let mut expected = page();
    expected.names.get_mut("a.example.com").unwrap().deletion =
        Some(Deletion { state: DeletionState::Approved, at: 1 });
    assert_eq!(store.0.lock().page().unwrap(), expected);
    assert_eq!(now(held(&store, "corp")).unwrap(), listed[1..]);
    assert_eq!(now(approve(&store, "corp", &listed[..1])).unwrap(), 0);
}

#[test]
fn a_config_map_gives_its_page_or_says_why_not() {
    assert_eq!((LABEL, KEY), ("nameplate.dev/ledger", "page.json"));
    let read = |text: &str| {
        let config_map = json!({"metadata": {"name": "page-0", "resourceVersion": "7"}, "data": {KEY: text}});
        Stored::from(serde_json::from_value::<ConfigMap>(config_map).unwrap()).page()
    };
    let empty = Page::new("corp", "c", "a");
    assert_eq!(read(&empty.to_json()).unwrap(), empty);
    assert!(matches!(read("{"), Err(Error::Page { cause: PageError::Damaged(_), .. })));
    assert!(matches!(read(r#"{"v":99}"#), Err(Error::Page { cause: PageError::Version(99), .. })));
}

#[test]
fn holders_say_who_blocks_a_namespace() {
    let (mut holders, web) = (Holders::default(), name("web.example.com"));
    holders.apply("page-0", page());
    let entry = holders.get("corp", &web).unwrap();
    let blockers = ["shop", "team-a", "other"].map(|namespace| entry.blocker(namespace).map(Holder::to_string));
    assert_eq!(blockers, [None, None, Some("namespace shop".into())]);
    holders.remove("page-0");
    assert_eq!(holders.get("corp", &web), None);
}
