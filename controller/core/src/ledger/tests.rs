use nameplate_intent::{
    Config, Feature, Kind, RecordType, SetKey,
    config::Source,
    ledger::{Deletion, DeletionState, Entry, Holder, Origin, Parting, SetEntry},
};
use serde_json::json;

use super::*;
use crate::{
    provider::Fence,
    testing::{FakeStore, block_on, key, name},
};

const ZONE: &str = "example.com";
const FIRST: &str = "nameplate-ledger-example-com-a379a6f6-0";

fn load(store: &FakeStore) -> Result<ZoneLedger, Error> {
    let config = Config::from_value(json!({"zones": [{"name": ZONE, "route53": {}}]})).unwrap();
    block_on(ZoneLedger::load(store, &config, &config.zones[0], "us"))
}

fn save(ledger: &mut ZoneLedger, store: &FakeStore) -> u64 {
    block_on(ledger.save(store, &Fence::new(|| true))).unwrap()
}

fn entry(held_at: Option<u64>) -> SetEntry {
    let deletion = held_at.map(|at| Deletion { state: DeletionState::HeldByBrake, at });
    Entry { source: Source::Annotations, holder: None, shared_with: vec![], unconfirmed: false, deletion }.into()
}

fn with_page(text: &str) -> FakeStore {
    let store = FakeStore::default();
    block_on(store.put(FIRST, ZONE, None, text.into())).unwrap();
    store
}

#[test]
fn the_largest_entries_fit_a_config_map_and_one_change_writes_one_page() {
    let store = FakeStore::default();
    let mut ledger = load(&store).unwrap();
    let long = |at: usize| key(&format!("{0}.{0}.{0}.{at:049}.{ZONE}", "a".repeat(63)));
    let holder = Some(Holder::NodeAddress("n".repeat(253)));
    let largest = SetEntry::from(Entry {
        holder,
        shared_with: vec!["s".repeat(61); 8],
        unconfirmed: true,
        ..entry(Some(u64::MAX)).entry
    });
    for at in 0..2000 {
        ledger.set(&long(at), largest.clone());
    }
    assert_eq!(save(&mut ledger, &store), 3);
    assert!(store.0.lock().pages.values().all(|stored| stored.text.len() < 1_000_000));
    assert_eq!(store.entries()[&long(0)], largest);

    let mut ledger = load(&store).unwrap();
    assert_eq!(save(&mut ledger, &store), 0);
    ledger.set(&long(1000), Entry { shared_with: vec!["s".repeat(61); 9], ..entry(None).entry }.into());
    assert_eq!(save(&mut ledger, &store), 1);
    assert_eq!(store.entries()[&long(1000)].shared_with, ["*"]);
}

#[test]
fn the_largest_entries_of_format_2_fit_a_config_map_too() {
    let texts = |letter: &str| (0..8).map(|at| format!("{at}{}", letter.repeat(60))).collect::<Vec<_>>();
    let kinds = Kind::ALL.into_iter().filter(|kind| kind.is_custom()).map(|kind| kind.id().into()).collect();
    let sources = ["gateway", "dnsendpoints", "istio", "traefik", "openshift", "contour"];
    let features = [
        "views",
        "addresses",
        "explicit-target",
        "loops",
        "record-type",
        "per-endpoint",
        "zone-target",
        "networks",
        "priority",
        "needs-endpoints",
    ];
    let largest = SetEntry {
        entry: Entry {
            holder: Some(Holder::Namespace("n".repeat(63))),
            shared_with: texts("s"),
            unconfirmed: true,
            ..entry(Some(u64::MAX)).entry
        },
        needs: sources.into_iter().chain(features).filter_map(Feature::parse).collect(),
        answer: Some(
            serde_json::from_value(json!({"ttl": 60, "targets": [format!("{0}.{0}.{0}.{0}", "a".repeat(62))]}))
                .unwrap(),
        ),
        origin: Some(Box::new(Origin { kinds, gateways: texts("g").into_iter().collect() })),
        parting: None,
        pending: None,
    };
    // Only a built-in zone keeps an answer, and it has neither routing sets nor peers.
    let mut remote = SetEntry { answer: None, ..largest.clone() };
    remote.edit_pending(|it| (it.free_at, it.approved_by) = (Some(u64::MAX), Some(user_name(&"\"".repeat(999)))));
    let parting = Parting { owners: vec!["o".repeat(147); 2], deletion: largest.deletion.unwrap() };
    let shared = SetEntry { needs: [Feature::Peers].into(), parting: Some(Box::new(parting)), ..remote.clone() };
    for (identifier, largest) in [(None, largest), (Some(&*"\"".repeat(128)), remote), (None, shared)] {
        let store = FakeStore::default();
        let mut ledger = load(&store).unwrap();
        for at in 0..500 {
            let name = format!("{0}.{0}.{0}.{at:049}.{ZONE}", "a".repeat(63)).parse().unwrap();
            ledger.set(&SetKey::new(name, RecordType::A, identifier), largest.clone());
        }
        assert_eq!(save(&mut ledger, &store), 2);
        assert!(store.0.lock().pages.values().all(|stored| stored.text.len() < 1_000_000));
        assert!(store.entries().values().all(|stored| *stored == largest));
    }
}

#[test]
fn a_page_that_is_deleted_or_damaged_under_the_leader_is_written_again() {
    let store = FakeStore::default();
    let mut ledger = load(&store).unwrap();
    ledger.set(&key("a.example.com"), entry(None));
    save(&mut ledger, &store);
    store.0.lock().pages.clear();
    ledger.notice([(FIRST, None)]);
    assert_eq!(save(&mut ledger, &store), 1);
    block_on(store.put(FIRST, ZONE, Some("2"), "junk".into())).unwrap().unwrap();
    ledger.notice(store.versions());
    assert_eq!((save(&mut ledger, &store), store.entries().len()), (1, 1));
    ledger.notice(store.versions());
    assert_eq!(save(&mut ledger, &store), 0);
}

#[test]
fn a_page_found_damaged_is_kept_and_a_later_version_stops_the_zone() {
    let store = with_page("junk");
    let mut ledger = load(&store).unwrap();
    ledger.set(&key("a.example.com"), entry(None));
    assert_eq!((save(&mut ledger, &store), store.0.lock().pages.len()), (1, 2));
    assert_eq!(store.0.lock().pages[FIRST].text, "junk");
    let error = load(&with_page(r#"{"v":2}"#)).unwrap_err().to_string();
    assert_eq!(
        error,
        format!("cannot use the ledger's ConfigMap {FIRST}: its format version is 2, and this release reads 1")
    );
}

#[test]
fn nothing_is_written_past_the_fence() {
    let store = FakeStore::default();
    let mut ledger = load(&store).unwrap();
    ledger.set(&key("a.example.com"), entry(None));
    assert!(matches!(block_on(ledger.save(&store, &Fence::new(|| false))), Err(Error::Fenced(_))));
    assert_eq!(store.0.lock().writes, 0);
}

#[test]
fn an_approval_covers_exactly_the_deletions_that_were_shown() {
    let store = FakeStore::default();
    let mut ledger = load(&store).unwrap();
    let [shown, wanted_again, held_anew, later] = ["a", "b", "c", "d"].map(|host| key(&format!("{host}.{ZONE}")));
    for name in [&shown, &wanted_again, &held_anew] {
        ledger.set(name, entry(Some(1)));
    }
    save(&mut ledger, &store);
    let printed = block_on(held(&store, ZONE)).unwrap();
    ledger.set(&held_anew, entry(Some(2)));
    ledger.set(&later, entry(Some(1)));
    save(&mut ledger, &store);
    ledger.set(&wanted_again, entry(None));
    assert_eq!(block_on(approve(&store, ZONE, &printed, None)).unwrap(), 2);

    save(&mut ledger, &store);
    assert_eq!(ledger.requested, [shown]);
    assert_eq!(store.entries()[&wanted_again], entry(None));
    assert_eq!(
        block_on(held(&store, ZONE)).unwrap().into_iter().map(|held| SetKey::from(held.name)).collect::<Vec<_>>(),
        [held_anew, later]
    );
}

const SECOND_KIND: &str = "nameplate-ledger-example-com-a379a6f6-v2-0";

fn with_needs() -> SetEntry {
    SetEntry { needs: [Feature::Source(Source::Ingress)].into(), ..entry(None) }
}

/// The keys on each stored page, in the order of the pages' names.
fn layout(store: &FakeStore) -> Vec<(String, Vec<String>)> {
    let keys = |stored: &Stored| stored.any_page().unwrap().sets.keys().map(ToString::to_string).collect();
    store.0.lock().pages.values().map(|stored| (stored.name.clone(), keys(stored))).collect()
}

#[test]
fn only_what_format_1_cannot_say_goes_on_the_second_kind_of_page() {
    let store = FakeStore::default();
    let mut ledger = load(&store).unwrap();
    ledger.set(&key("a.example.com"), entry(None));
    save(&mut ledger, &store);
    let first_only = store.0.lock().pages.clone();
    assert_eq!(first_only.keys().collect::<Vec<_>>(), [FIRST]);

    let text = SetKey::new(name("a.example.com"), RecordType::Txt, None);
    ledger.set(&text, entry(Some(1)));
    ledger.set(&key("b.example.com"), with_needs());
    assert_eq!(save(&mut ledger, &store), 1);
    assert_eq!(store.0.lock().pages[FIRST], first_only[FIRST]);
    assert_eq!(layout(&store)[1], (SECOND_KIND.into(), vec!["a.example.com TXT".into(), "b.example.com".into()]));

    let mut ledger = load(&store).unwrap();
    assert_eq!(ledger.get(&key("b.example.com")), Some(&with_needs()));
    assert_eq!(block_on(approve(&store, ZONE, &block_on(held(&store, ZONE)).unwrap(), None)).unwrap(), 1);
    ledger.notice(store.versions());
    save(&mut ledger, &store);
    assert_eq!(ledger.requested, [text]);
}

#[test]
fn an_entry_that_changes_its_format_is_on_some_page_at_every_moment() {
    let web = key("web.example.com");
    for (before, after) in [(entry(None), with_needs()), (with_needs(), entry(None))] {
        for writes_allowed in 0..=2 {
            let store = FakeStore::default();
            let mut ledger = load(&store).unwrap();
            ledger.set(&web, before.clone());
            save(&mut ledger, &store);
            ledger.set(&web, after.clone());
            let checks = std::sync::atomic::AtomicU8::new(0);
            let fence = Fence::new(move || checks.fetch_add(1, std::sync::atomic::Ordering::Relaxed) < writes_allowed);
            assert_eq!(block_on(ledger.save(&store, &fence)).is_ok(), writes_allowed == 2);

            let mut next_leader = load(&store).unwrap();
            assert!(next_leader.get(&web).is_some(), "lost after {writes_allowed} writes");
            next_leader.set(&web, after.clone());
            save(&mut next_leader, &store);
            assert_eq!(layout(&store).iter().map(|(_, keys)| keys.len()).sum::<usize>(), 1);
            assert_eq!(store.entries()[&web], after);
        }
    }
}

#[test]
fn the_entries_of_a_later_release_outlive_our_writes_to_their_page() {
    let later = json!({"name": "later.example.com", "source": "annotations", "needs": ["from-the-future"], "more": 1});
    let page = json!({"v": 2, "zone": ZONE, "config": "", "adoption": "", "sets": [later]});
    let store = FakeStore::default();
    block_on(store.put(SECOND_KIND, ZONE, None, page.to_string())).unwrap();
    let mut ledger = load(&store).unwrap();
    assert_eq!(ledger.entries().count(), 0);
    ledger.set(&key("b.example.com"), with_needs());
    assert_eq!(save(&mut ledger, &store), 1);
    assert_eq!(store.0.lock().pages[SECOND_KIND].any_page().unwrap().unknown[0].value, later);
}
