use serde_json::Value;

use super::*;

/// A page as the first release stored it. Every later release must read it whole.
const V1: &str = include_str!("v1.json");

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
