//! The names of routes and DNSEndpoints in a remote zone: their grace, their owners, and what never deletes them.

use nameplate_intent::{
    Kind::{DnsEndpoint, Gateway, HttpRoute},
    RecordType, SetKey,
};

use super::*;

fn routed(zone: &Value) -> Rig {
    let mut rig = Rig::new(config(zone), true);
    rig.cluster.apply(Manifest::gateway("infra/public", &["192.0.2.1"])).apply(route("a"));
    assert_eq!(rig.pass(0).values("a"), ["192.0.2.1"]);
    rig
}

fn gateway_zone() -> Value {
    json!({"sources": ["annotations", "gateway"]})
}

fn route(host: &str) -> Manifest {
    Manifest::route(host, &[&format!("{host}.example.com")], &["infra/public"])
}

fn records_zone(adopt: &Value) -> Rig {
    let mut config = config(&json!({"sources": ["annotations", "dnsendpoints"], "adopt": adopt}));
    config["policies"] = json!([{"namespaces": ["*"], "allowedTypes": ["A", "MX", "TXT", "NS"]}]);
    Rig::new(config, true)
}

#[test]
fn a_routes_name_gets_the_grace_and_counts_for_the_brake() {
    let mut rig = routed(&gateway_zone());
    rig.cluster.delete(HttpRoute, "a");
    assert_eq!([rig.pass(29).values("a").len(), rig.pass(1).values("a").len()], [1, 0]);
    let hosts = ["b", "c", "d", "e", "f"];
    for host in hosts {
        rig.cluster.apply(route(host));
    }
    rig.pass(0);
    for host in hosts {
        rig.cluster.delete(HttpRoute, host);
    }
    assert_eq!(rig.pass(30).held().len(), 5);
}

#[test]
fn when_a_crd_goes_the_deletions_of_its_names_are_held_and_others_go_on() {
    for restarts in [false, true] {
        let mut rig = routed(&gateway_zone());
        rig.cluster.apply(service("b", "192.0.2.2"));
        rig.pass(0).cluster.delete(HttpRoute, "a").delete(Service, "b");
        if restarts {
            rig.restart(None);
        }
        rig.cluster.state.lock().update(|index| index.set_absent(HttpRoute));
        assert_eq!((rig.pass(3600).values("a").len(), rig.values("b").len(), rig.held().len()), (1, 0, 1));
        assert_eq!(rig.approve().pass(0).values("a"), NONE);
    }
}

#[test]
fn a_missing_parent_or_an_object_that_does_not_decode_loses_no_record_even_through_a_restart() {
    let mut rig = routed(&gateway_zone());
    rig.cluster.delete(Gateway, "infra/public");
    assert_eq!(rig.pass(90_000).restart(None).pass(90_000).values("a"), ["192.0.2.1"]);
    assert!(rig.said_to(HttpRoute, "a").contains("infra/public, does not exist"));

    let mut rig = routed(&gateway_zone());
    rig.cluster.apply(route("a").set("spec/hostnames", 7));
    assert_eq!(rig.pass(3600).restart(None).pass(3600).values("a"), ["192.0.2.1"]);
    assert!(rig.said_to(HttpRoute, "a").contains("invalid type"));
    rig.cluster.delete(HttpRoute, "a");
    assert_eq!(rig.pass(630).values("a"), NONE);
}

#[test]
fn a_name_from_a_listener_outlasts_its_missing_gateway() {
    let mut rig = routed(&gateway_zone());
    rig.cluster.apply(Manifest::gateway("infra/b", &["192.0.2.2"]).set("spec/listeners/0/hostname", "b.example.com"));
    rig.cluster.apply(Manifest::route("b", &[], &["infra/b"]));
    rig.pass(0).cluster.delete(Gateway, "infra/b");
    assert_eq!(rig.pass(3600).restart(None).pass(3600).values("b"), ["192.0.2.2"]);
}

#[test]
fn a_route_that_waits_for_its_gateway_does_not_keep_its_neighbours_name() {
    let mut rig = routed(&gateway_zone());
    rig.cluster.apply(route("b"));
    rig.pass(0).cluster.delete(Gateway, "infra/public").delete(HttpRoute, "a");
    assert_eq!([rig.pass(30).values("a").len(), rig.values("b").len()], [0, 1]);
}

#[test]
fn a_name_that_only_a_new_source_leaves_alone_gets_a_marker_that_a_rollback_respects() {
    let mut rig = records_zone(&json!([]));
    rig.cluster.apply(service("a", "192.0.2.1"));
    let weighted =
        Manifest::dns_endpoint("x", &["a.example.com A 192.0.2.2"]).set("spec/endpoints/0/setIdentifier", "blue");
    rig.pass(0).cluster.apply(weighted).delete(Service, "a");
    assert_eq!(rig.pass(600).values("a"), ["192.0.2.1"]);
    let marker = text(&["nameplate=2,owner=us,types=A,name=a.example.com,needs=dnsendpoints"]);
    assert!(rig.zone.lock().names.values().any(|records| *records == marker));
}

#[test]
fn a_delegation_above_a_name_in_the_ledger_is_refused_whatever_the_provider_sees() {
    let mut rig = records_zone(&json!([]));
    rig.cluster.apply(service("www.shop", "192.0.2.1"));
    rig.pass(0).cluster.apply(Manifest::dns_endpoint("other/x", &["shop.example.com NS ns.example.net"]));
    assert_eq!(rig.pass(60).values("shop"), NONE);
    assert!(rig.said_to(DnsEndpoint, "other/x").contains("would hide the records of www.shop.example.com"));
    rig.cluster.delete(Service, "www.shop");
    assert_eq!(rig.pass(600).values("shop"), ["ns.example.net"]);
}

#[test]
fn a_route_that_is_no_longer_accepted_keeps_its_name_and_its_last_answer() {
    let mut rig = routed(&gateway_zone());
    rig.cluster.apply(route("a").set("status/parents/0/conditions/0/status", "False"));
    rig.cluster.apply(Manifest::balancer("other/x", "a.example.com", &["192.0.2.66"]));
    assert_eq!((rig.pass(120).values("a"), rig.reason("other/x")), (vec!["192.0.2.1".into()], Reason::NameTaken));
}

#[test]
fn a_failing_watch_pauses_deletions_only_in_the_zones_that_depend_on_it() {
    for (sources, left) in [(json!(["annotations"]), 0), (json!(["annotations", "gateway"]), 1)] {
        let mut config = config(&json!({"sources": sources}));
        config["zones"]
            .as_array_mut()
            .unwrap()
            .push(json!({"name": "example.net", "sources": ["gateway"], "route53": {}}));
        let mut rig = Rig::new(config, true);
        rig.cluster.apply(service("a", "192.0.2.1"));
        rig.pass(0).cluster.delete(Service, "a").set_behind(HttpRoute, true);
        assert_eq!(rig.pass(700).values("a").len(), left);
    }
}

#[test]
fn our_mx_stands_beside_anothers_address_and_anothers_text_is_theirs_until_a_rule_lists_the_type() {
    let mut rig = records_zone(&json!([{"from": "unmarked"}]));
    rig.tamper("a", records(&["192.0.2.66"]).into_iter().chain(text(&["v=spf1 -all"])).collect());
    rig.cluster.apply(Manifest::dns_endpoint("x", &["a.example.com MX 10 mail.example.net", "a.example.com TXT ours"]));
    let values = |rig: &Rig| rig.values("a").join(" | ").replace('"', "");
    assert_eq!(values(rig.pass(0)), "192.0.2.66 | v=spf1 -all | 10 mail.example.net");
    assert!(rig.said_to(DnsEndpoint, "x").starts_with("ForeignRecord"), "{}", rig.said_to(DnsEndpoint, "x"));

    let listing = records_zone(&json!([{"from": "unmarked", "types": ["TXT"]}])).cluster.config;
    rig.restart(Some(serde_json::to_value(&*listing).unwrap()));
    assert_eq!(values(rig.pass(0)), "192.0.2.66 | ours | 10 mail.example.net");
    rig.cluster.delete(DnsEndpoint, "x");
    assert_eq!(values(rig.pass(30)), "192.0.2.66");
    assert_eq!(rig.zone.lock().names.len(), 1);
}

#[test]
fn a_challenge_for_anothers_name_is_never_written_even_when_both_arrive_at_once() {
    let mut rig = records_zone(&json!([]));
    rig.cluster.apply(Manifest::dns_endpoint(
        "other/x",
        &["_acme-challenge.a.example.com TXT token", "a.example.com TXT token"],
    ));
    rig.cluster.apply(service("a", "192.0.2.1").created(1));
    assert!(rig.step());
    assert_eq!((rig.values("_acme-challenge.a").len(), rig.pass(0).values("a")), (0, vec!["192.0.2.1".into()]));
    rig.cluster.apply(service("a", "192.0.2.1").annotate(nameplate_intent::annotation::SHARE_WITH, "other"));
    assert_eq!([rig.pass(0).values("_acme-challenge.a").len(), rig.values("a").len()], [1, 2]);
}

/// The names at which the built-in reverse zone points the address 192.0.2.`last`.
fn pointer(rig: &Rig, last: u8) -> Vec<String> {
    let state = rig.cluster.state.lock();
    let records = state.index().zones().all()[1].records(&name(&format!("{last}.2.0.192.in-addr.arpa")));
    nameplate_core::testing::values(&records)
}

fn with_reverse(view: &str) -> Rig {
    let mut config = config(&json!({"sources": ["annotations", "dnsendpoints", "nodes"], "view": "external"}));
    config["externalDnsAnnotations"] = true.into();
    let reverse = json!({"name": "2.0.192.in-addr.arpa", "sources": ["reverse"], "view": view, "builtin": {}});
    config["zones"].as_array_mut().unwrap().push(reverse);
    Rig::new(config, true)
}

#[test]
fn a_ptr_follows_the_best_published_name_and_goes_with_the_last() {
    let mut rig = with_reverse("both");
    rig.cluster.apply(service("young", "192.0.2.1")).apply(service("old", "192.0.2.1").created(1));
    assert_eq!(pointer(&rig, 1), NONE);
    assert_eq!(pointer(rig.pass(0), 1), ["old.example.com"]);
    rig.cluster.apply(Manifest::node("node-1", &[("InternalIP", "192.0.2.1")]).created(50));
    assert!(pointer(rig.pass(0), 1)[0].starts_with("node-1."), "{:?}", pointer(&rig, 1));
    rig.cluster.delete(Node, "node-1").delete(Service, "old");
    assert_eq!(pointer(rig.pass(0), 1), ["young.example.com"]);
    rig.pass(400).cluster.delete(Service, "young");
    assert_eq!([pointer(rig.pass(29), 1).len(), pointer(rig.pass(1), 1).len()], [1, 0]);
}

#[test]
fn a_written_ptr_wins_and_the_object_with_the_address_is_not_warned() {
    let mut config = serde_json::to_value(&*with_reverse("both").cluster.config).unwrap();
    config["zones"][1]["sources"] = json!(["reverse", "dnsendpoints"]);
    config["policies"] = json!([{"allowedTypes": ["PTR"]}]);
    let mut rig = Rig::new(config, true);
    rig.cluster.apply(service("a", "192.0.2.1"));
    rig.pass(0).cluster.apply(Manifest::dns_endpoint("mail/x", &["1.2.0.192.in-addr.arpa PTR mx.example.com"]));
    assert_eq!((pointer(rig.pass(0), 1), rig.said("a")), (vec!["mx.example.com".into()], String::new()));
}

#[test]
fn a_new_leader_asks_for_no_ptr_until_it_has_found_the_name_in_its_zone() {
    let mut config = config(&json!({}));
    config["zones"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "2.0.192.in-addr.arpa", "sources": ["reverse"], "route53": {}}));
    let mut rig = Rig::new(config, true);
    rig.cluster.apply(service("a", "192.0.2.1"));
    let key = SetKey::new(name("1.2.0.192.in-addr.arpa"), RecordType::Ptr, None);
    let targets = |rig: &Rig| rig.cluster.state.lock().index().zones().all()[1].weigh(&key, None).1;
    assert_eq!([targets(rig.restart(None)), targets(rig.pass(0))], [0, 1]);
}

#[test]
fn no_ptr_comes_from_a_wildcard_a_written_address_a_name_that_is_not_ours_or_another_view() {
    let mut rig = with_reverse("both");
    let written =
        Manifest::balancer("c", "", &["192.0.2.33"]).annotate("external-dns.kubernetes.io/hostname", "c.example.com");
    rig.tamper("d", records(&["192.0.2.66"])).cluster.apply(Manifest::balancer("a", "*.example.com", &["192.0.2.1"]));
    rig.cluster.apply(Manifest::dns_endpoint("b", &["b.example.com A 192.0.2.2"]));
    rig.cluster
        .apply(written.annotate("external-dns.kubernetes.io/target", "192.0.2.3"))
        .apply(service("d", "192.0.2.4"));
    assert_eq!([rig.pass(0).values("b"), rig.values("c")], [["192.0.2.2"], ["192.0.2.3"]]);
    assert_eq!([1, 2, 3, 4].map(|last| pointer(&rig, last)).concat(), NONE);

    let mut rig = with_reverse("internal");
    rig.cluster.apply(service("a", "192.0.2.1"));
    assert_eq!(pointer(rig.pass(0), 1), NONE);
}
