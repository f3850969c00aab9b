use serde_json::Value;

use super::*;
use crate::{Feature, RecordType, SetKey, config::Source};

/// A page as the first release stored it. Every later release must read it whole.
const V1: &str = include_str!("v1.json");
/// A page in format 1 with `answer`, `deletedBy` and a stray.
const V1_OPTIONAL: &str = include_str!("v1-optional.json");
/// A page in format 2, with two entries that no release will ever understand.
const V2: &str = include_str!("v2.json");
/// A page in format 2 with names from CRDs, further types and a PTR.
const V2_SOURCES: &str = include_str!("v2-sources.json");
/// A page in format 2 with ranked claims, a name that is shared with a peer, and a routing set.
const V2_PEERS: &str = include_str!("v2-peers.json");
const PAGE_V1: &str = "nameplate-ledger-corp-v2-3e0d8f14-12";
const PAGE_V2: &str = "nameplate-ledger-corp-3e0d8f14-v2-12";

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn entry(name: &str) -> Entry {
    Page::parse(V1).unwrap().names[name].clone()
}

#[test]
fn reads_version_1_whole() {
    let page = Page::parse(V1).unwrap();
    assert_eq!((page.zone.as_str(), page.names.len(), page.deleted[&1_798_000_000]), ("corp", 8, 3));
    let held: Vec<_> = page.names.iter().filter(|(_, entry)| entry.is_held()).map(|(name, _)| name.as_str()).collect();
    assert_eq!(held, ["many.corp.example.com", "moved.corp.example.com"]);
    assert_eq!(serde_json::from_str::<Value>(&page.to_json()).unwrap(), serde_json::from_str::<Value>(V1).unwrap());
}

#[test]
fn tells_a_later_version_from_damage() {
    assert!(matches!(Page::parse(r#"{"v":2,"names":[]}"#), Err(Error::Version(2))));
    for text in ["", "{", "{}", r#"{"v":1}"#, &V1[..V1.len() / 2]] {
        assert!(matches!(Page::parse(text), Err(Error::Damaged(_))), "{text}");
    }
}

#[test]
fn a_holder_blocks_those_it_does_not_share_with() {
    let shared = entry("*.shop.corp.example.com");
    for namespace in ["shop", "canary", "team-a"] {
        assert_eq!(shared.blocker(namespace), None);
    }
    assert_eq!(shared.blocker("other"), Some(&Holder::Namespace("shop".into())));
    assert_eq!(entry("node-1.corp.example.com").blocker("shop"), Some(&Holder::Node("node-1".into())));
    assert_eq!(entry("rack-4.corp.example.com").blocker("shop"), None);
}

#[test]
fn holders_follow_their_config_maps() {
    let name = "node-1.corp.example.com".parse().unwrap();
    let mut holders = Holders::default();
    holders.apply("page-0", Page::parse(V1).unwrap());
    assert_eq!(holders.get("corp", &name), Some(&entry("node-1.corp.example.com")));
    assert_eq!(holders.get("other", &name), None);
    holders.remove("page-0");
    assert_eq!(holders.get("corp", &name), None);
}

#[test]
fn version_1_comes_back_unchanged_from_a_page_of_either_format() {
    let page = AnyPage::parse(PAGE_V1, V1).unwrap();
    assert_eq!((page.format, page.to_json()), (Format::V1, Page::parse(V1).unwrap().to_json()));
}

#[test]
fn reads_version_2_whole_and_keeps_the_entries_of_a_later_release() {
    let page = AnyPage::parse(PAGE_V2, V2).unwrap();
    let key = |name: &str, kind, set| SetKey::new(format!("{name}.corp.example.com").parse().unwrap(), kind, set);
    let addresses = &page.sets[&key("shop", RecordType::A, None)];
    assert_eq!(addresses.needs, [Feature::Source(Source::Ingress)].into());
    assert_eq!(addresses.holder, Some(Holder::Namespace("shop".into())));
    assert_eq!(page.sets[&key("shop", RecordType::Txt, None)].holder, Some(Holder::Namespace("mail".into())));
    assert!(page.sets[&key("www", RecordType::A, Some("blue, or \"green\""))].is_held());
    assert_eq!((page.format, page.sets.len(), page.unknown.len()), (Format::V2, 3, 2));
    assert_eq!(json(&page.to_json()), json(V2));
}

#[test]
fn reads_the_origins_and_types_of_version_2_whole() {
    let page = AnyPage::parse(PAGE_V2, V2_SOURCES).unwrap();
    let set = |name: &str, kind| &page.sets[&SetKey::new(name.parse().unwrap(), kind, None)];
    let route = set("shop.corp.example.com", RecordType::A);
    assert!(route.is_held() && route.kinds().eq([crate::Kind::HttpRoute]));
    assert!(route.gateways().eq([&*Origin::gateway(crate::Kind::Gateway, "infra", "public")]));
    assert_eq!(set("1.2.0.192.in-addr.arpa", RecordType::Ptr).holder, Some(Holder::Reverse));
    assert_eq!((page.sets.len(), page.unknown.len()), (3, 0));
    assert_eq!(json(&page.to_json()), json(V2_SOURCES));
}

#[test]
fn reads_the_entries_of_shared_names_whole() {
    let page = AnyPage::parse(PAGE_V2, V2_PEERS).unwrap();
    let partings: Vec<_> = page.sets.values().filter_map(|entry| entry.parting.as_ref()).collect();
    assert!(matches!(partings[..], [parting] if parting.is_held() && parting.owners == ["prod-us"]));
    assert_eq!((page.sets.len(), page.unknown.len()), (3, 0));
    assert_eq!(json(&page.to_json()), json(V2_PEERS));
}

#[test]
fn what_is_pending_is_kept_in_either_format_and_is_no_part_of_the_released_page() {
    let text = include_str!("v1-pending.json");
    let page = AnyPage::parse(PAGE_V1, text).unwrap();
    assert_eq!(page.sets.values().filter_map(|entry| Some(&*entry.transfer()?.to)).collect::<Vec<_>>(), ["new"]);
    assert_eq!(json(&page.to_json()), json(text));
    let moved = AnyPage { format: Format::V2, ..page };
    assert_eq!(AnyPage::parse(PAGE_V2, &moved.to_json()).unwrap(), moved);
    assert_eq!(Page::parse(text).unwrap().names.len(), 2);
}

#[test]
fn a_page_must_have_the_version_that_its_place_calls_for() {
    assert!(matches!(AnyPage::parse(PAGE_V1, V2), Err(Error::Version(2))));
    assert!(matches!(AnyPage::parse(PAGE_V2, r#"{"v":3}"#), Err(Error::NotVersion2(3))));
    assert!(matches!(AnyPage::parse(PAGE_V2, r#"{"v":2}"#), Err(Error::Damaged(_))));
}

#[test]
fn a_new_list_of_one_format_leaves_the_holders_of_the_other() {
    let listed = |config_map, text| {
        let mut holders = Holders::default();
        holders.apply(config_map, AnyPage::parse(config_map, text).unwrap().into());
        holders
    };
    let holder = |holders: &Holders, host: &str| {
        holders.get("corp", &format!("{host}.corp.example.com").parse().unwrap())?.holder.clone()
    };
    let mut holders = listed(PAGE_V1, V1);
    holders.replace(Format::V2, listed(PAGE_V2, V2));
    assert_eq!(holder(&holders, "node-1"), Some(Holder::Node("node-1".into())));
    holders.replace(Format::V1, Holders::default());
    assert_eq!([holder(&holders, "node-1"), holder(&holders, "shop")], [None, Some(Holder::Namespace("shop".into()))]);
}

#[test]
fn an_entry_that_cannot_be_read_costs_no_other_and_is_written_back() {
    for (field, value) in [("source", r#""from-the-future""#), ("holder", r#"{"cluster":"eu"}"#), ("deletion", "7")] {
        let mut stored = json(V1);
        stored["names"]["node-1.corp.example.com"][field] = json(value);
        stored["names"]["not a name"] = json("null");
        let page = AnyPage::parse(PAGE_V1, &stored.to_string()).unwrap();
        let keys: Vec<_> = page.unknown.iter().filter_map(|unknown| unknown.key.as_ref()).map(SetKey::name).collect();
        assert_eq!((page.sets.len(), keys[0].as_str()), (7, "node-1.corp.example.com"), "{field}");
        assert_eq!(json(&page.to_json()), stored);
        assert_eq!(Page::parse(&stored.to_string()).unwrap().names.len(), 7);
    }
}

#[test]
fn reads_the_optional_fields_that_release_0_1_ignores() {
    let page = AnyPage::parse(PAGE_V1, V1_OPTIONAL).unwrap();
    let answer = page.sets.values().find_map(|entry| entry.answer.as_ref()).unwrap();
    assert_eq!((answer.ttl, answer.targets.len(), page.deleted_by["shop"][&1_798_000_000]), (60, 2, 2));
    assert_eq!(page.sets.values().filter(|entry| entry.is_stray()).count(), 1);
    assert_eq!(json(&page.to_json()), json(V1_OPTIONAL));
    // This is how release 0.1 reads a page.
    assert_eq!(serde_json::from_str::<Page>(V1_OPTIONAL).unwrap(), page.into());
}
