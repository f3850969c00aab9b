//! When a name stays although nothing gives it an address, and who is told.

use nameplate_intent::{Kind, annotation::SHARE_WITH, ledger::Holder};

use super::*;

const OLD: [&str; 1] = ["192.0.2.1"];
const SET_IDENTIFIER: &str = "external-dns.kubernetes.io/set-identifier";

fn addressless(host: &str) -> Manifest {
    Manifest::balancer(host, &format!("{host}.example.com"), &[])
}

fn with(key: &str, value: Value) -> Value {
    let mut config = config(&json!({}));
    config[key] = value;
    config
}

/// A Service that asks for `a.example.com` with external-dns's annotation.
fn theirs(path: &str, address: &str) -> Manifest {
    Manifest::balancer(path, "", &[address]).annotate("external-dns.kubernetes.io/hostname", "a.example.com")
}

#[test]
fn a_name_that_loses_its_address_says_so_at_once_and_stays_for_fifteen_minutes() {
    let mut rig = ten_names(true);
    rig.cluster.apply(addressless("n0")).apply(addressless("n1"));
    let said = rig.pass(0).said("n0");
    assert!(said.starts_with("NoAddress: n0.example.com has no address") && said.contains("stays for 900s"), "{said}");
    assert_eq!(rig.pass(899).values("n0"), OLD);
    rig.cluster.apply(service("n1", OLD[0]));
    assert_eq!([rig.pass(1).values("n0"), rig.values("n1")], [&NONE[..], &OLD]);
    assert!(rig.said("n0").ends_with("its records have been deleted"), "{}", rig.said("n0"));
    assert_eq!((rig.said("n1").as_str(), rig.reason("n1")), ("", Reason::Published));
}

#[test]
fn a_config_that_sets_only_the_grace_uses_it_for_a_lost_address_too() {
    for (deletion, seconds) in [(json!({"grace": "5s"}), 5), (json!({"grace": "5s", "lostAddressGrace": "1m"}), 60)] {
        let mut rig = Rig::new(with("deletion", deletion), true);
        rig.cluster.apply(service("a", OLD[0]));
        rig.pass(0).cluster.apply(addressless("a"));
        assert_eq!(rig.pass(seconds - 1).values("a"), OLD);
        assert_eq!(rig.pass(1).values("a"), NONE);
    }
}

#[test]
fn a_pod_that_restarts_keeps_its_name_for_the_grace() {
    let mut rig = Rig::new(config(&json!({"sources": ["headless"]})), true);
    let pod = Manifest::pod("db-0", &OLD).set("spec/hostname", "db-0").set("spec/subdomain", "db");
    let slice = Manifest::slice("db", "db", &[(OLD[0], "db-0", true)]).set("endpoints/0/hostname", "db-0");
    rig.cluster.apply(Manifest::headless("db")).apply(pod).apply(slice);
    assert_eq!(rig.pass(0).values("db-0.db.ns.svc"), OLD);
    rig.cluster.delete(Kind::Pod, "db-0").apply(Manifest::slice("db", "db", &[]));
    assert_eq!(rig.pass(29).values("db-0.db.ns.svc"), OLD);
    assert_eq!(rig.pass(1).values("db-0.db.ns.svc"), NONE);
}

#[test]
fn a_shared_name_passes_at_once_to_the_namespace_that_had_joined() {
    for shared_with in ["guest", "*"] {
        let mut rig = Rig::new(config(&json!({})), true);
        rig.cluster.apply(service("a", OLD[0]).annotate(SHARE_WITH, shared_with));
        rig.pass(0).cluster.apply(Manifest::balancer("guest/a", "a.example.com", &["192.0.2.2"]));
        assert_eq!(rig.pass(0).values("a"), [OLD[0], "192.0.2.2"]);
        rig.cluster.delete(Service, "a");
        assert_eq!((rig.pass(0).values("a"), rig.reason("guest/a")), (vec!["192.0.2.2".into()], Reason::Published));
        assert_eq!(rig.store.entries().pop_first().unwrap().1.holder, Some(Holder::Namespace("guest".into())));
    }
}

#[test]
fn the_address_of_a_service_that_gains_a_routing_policy_stays_in_a_name_that_it_shares() {
    for path in ["b", "guest/b"] {
        let mut rig = Rig::new(with("externalDnsAnnotations", true.into()), true);
        rig.cluster
            .apply(theirs("a", OLD[0]).created(1).annotate(SHARE_WITH, "guest"))
            .apply(theirs(path, "192.0.2.2"));
        rig.pass(0).cluster.apply(theirs(path, "192.0.2.2").annotate(SET_IDENTIFIER, "blue"));
        assert_eq!(rig.pass(1000).restart(None).pass(1000).values("a"), [OLD[0], "192.0.2.2"]);
        assert_eq!(rig.reason("a"), Reason::Published);

        rig.cluster.apply(theirs("a", "192.0.2.3").created(1).annotate(SHARE_WITH, "guest"));
        assert!(rig.pass(0).said("a").starts_with("Conflict: a.example.com is left as it is"), "{}", rig.said("a"));
        rig.cluster.delete(Service, path);
        assert_eq!(rig.pass(0).values("a"), ["192.0.2.3"]);
    }
}

#[test]
fn a_name_with_a_routing_policy_outlasts_a_lost_ledger_and_a_younger_rival() {
    let mut rig = Rig::new(with("externalDnsAnnotations", true.into()), true);
    rig.cluster.apply(theirs("a", OLD[0]).created(1));
    rig.pass(0).cluster.apply(theirs("a", OLD[0]).created(1).annotate(SET_IDENTIFIER, "blue"));
    for rival in [None, Some(theirs("other/a", "192.0.2.2"))] {
        rig.pass(0).store.0.lock().pages.clear();
        rival.map(|rival| rig.cluster.apply(rival));
        assert_eq!((rig.restart(None).pass(3600).values("a"), rig.held().len()), (vec![OLD[0].into()], 0));
    }
    assert_eq!(rig.reason("other/a"), Reason::NameTaken);
}

#[test]
fn names_that_a_typo_in_the_config_holds_stay_held_when_the_ledger_is_lost() {
    let mut rig = ten_names(true);
    assert_eq!(rig.restart(Some(config(&json!({"namespaces": ["sn"]})))).pass(60).held().len(), 10);
    rig.store.0.lock().pages.clear();
    assert_eq!((rig.restart(None).pass(3600).held().len(), rig.zone.lock().names.len()), (10, 20));
    assert_eq!(rig.restart(Some(config(&json!({})))).pass(0).held().len(), 0);
}

#[test]
fn an_entry_that_cannot_be_read_is_left_alone_and_the_rest_of_its_page_holds() {
    for (field, unknown) in [("source", json!("gossip")), ("holder", json!({"planet": "mars"}))] {
        let mut rig = ten_names(true);
        delete(&mut rig, 0..5);
        assert_eq!(rig.pass(30).held().len(), 5);
        rig.cluster.apply(Manifest::balancer("rival/x", "n8.example.com,n9.example.com", &["192.0.2.7"]).created(1));
        for stored in rig.store.0.lock().pages.values_mut() {
            let mut page: Value = serde_json::from_str(&stored.text).unwrap();
            if let Some(entry) = page["names"].get_mut("n9.example.com") {
                entry[field] = unknown.clone();
            }
            stored.text = page.to_string();
        }
        rig.restart(None).pass(3600).cluster.apply(service("new", OLD[0]));
        assert_eq!(rig.pass(0).held().len(), 5);
        assert_eq!(["n0", "n8", "n9", "new"].map(|host| rig.values(host)), [OLD; 4]);
        assert!(rig.said("n9").contains("cannot be read, so it is left alone"), "{}", rig.said("n9"));
        let kept = format!("\"{field}\":{unknown}");
        assert!(rig.store.0.lock().pages.values().any(|stored| stored.text.contains(&kept)));
    }
}

#[test]
fn one_namespace_that_trips_the_brake_holds_only_its_own_deletions() {
    let mut rig = ten_names(true);
    rig.cluster.apply(Manifest::balancer("other/x", "x.example.com", &OLD));
    rig.pass(0).cluster.delete(Service, "other/x");
    delete(&mut rig, 0..8);
    assert_eq!((rig.pass(30).held().len(), rig.values("x").len()), (8, 0));
}

#[test]
fn namespaces_that_trip_the_brake_together_are_all_held() {
    let mut rig = Rig::new(config(&json!({})), true);
    for at in 0..6 {
        rig.cluster.apply(Manifest::balancer(&format!("ns-{at}/x"), &format!("x{at}.example.com"), &OLD));
    }
    rig.pass(0);
    for at in 0..5 {
        rig.cluster.delete(Service, &format!("ns-{at}/x"));
    }
    assert_eq!(rig.pass(30).held().len(), 5);
}

#[test]
fn with_approval_always_a_single_deletion_waits_and_a_change_does_not() {
    let mut rig = Rig::new(with("deletion", json!({"approval": "always"})), true);
    rig.cluster.apply(service("a", OLD[0])).apply(service("b", OLD[0]));
    rig.pass(0).cluster.apply(addressless("a")).apply(service("b", "192.0.2.2"));
    assert_eq!([rig.pass(3600).values("a"), rig.values("b")], [OLD, ["192.0.2.2"]]);
    assert!(rig.said("a").ends_with("stays until its deletion is approved"), "{}", rig.said("a"));
    assert_eq!(rig.approve().pass(0).values("a"), NONE);
}
