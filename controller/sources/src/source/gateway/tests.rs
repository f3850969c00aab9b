use nameplate_intent::annotation::{EXTERNAL, VIEW};
use serde_json::{Value, json};

use super::*;
use crate::{source::rig::Rig, testing::Manifest};

const NONE: [&str; 0] = [];

fn gateway() -> Manifest {
    Manifest::gateway("infra/public", &["192.0.2.1"])
}

fn route(hosts: &[&str]) -> Manifest {
    Manifest::route("web", hosts, &["infra/public"])
}

fn theirs(key: &str) -> String {
    format!("external-dns.kubernetes.io/{key}")
}

fn rig(zone: Value) -> Rig<Gateways> {
    Rig::with_config(Gateways::default(), zone, json!({"externalDnsAnnotations": true}))
}

/// What the last object comes to, without its name, in a zone with these keys.
fn outcome_in(zone: Value, objects: &[Manifest]) -> Vec<String> {
    let mut rig = rig(zone);
    let lines = objects.iter().map(|object| rig.apply(object)).collect::<Vec<_>>().pop().unwrap();
    lines.iter().map(|line| line.split_once(": ").unwrap().1.replace(".example.com", "")).collect()
}

fn outcome(objects: &[Manifest]) -> Vec<String> {
    outcome_in(json!({}), objects)
}

/// The name `a` is asked for, has no address, and the route is told `why`.
#[track_caller]
fn assert_unattached(objects: &[Manifest], why: &str) {
    let lines = outcome(objects);
    assert!(lines[0] == "a ->" && lines[1..].iter().any(|line| line.contains(why)), "{lines:?}");
}

#[test]
fn a_name_is_the_narrower_of_the_listeners_and_the_routes() {
    let listening = |hostname: &str| gateway().set("spec/listeners/0/hostname", hostname);
    assert_eq!(
        outcome(&[gateway(), route(&["a.example.com", "*.b.example.com"])]),
        ["*.b -> 192.0.2.1", "a -> 192.0.2.1"]
    );
    assert_eq!(outcome(&[listening("*.example.com"), route(&["a.b.example.com"])]), ["a.b -> 192.0.2.1"]);
    assert_eq!(outcome(&[listening("www.example.com"), route(&["*.example.com"])]), ["www -> 192.0.2.1"]);
    assert_eq!(outcome(&[listening("www.example.com"), route(&[])]), ["www -> 192.0.2.1"]);
    assert_eq!(outcome(&[gateway(), route(&[])]), ["nothing"]);
    assert_eq!(outcome(&[listening("192.0.2.9"), route(&[])]), ["nothing"]);
    assert_unattached(
        &[listening("*.a.example.com"), route(&["a.example.com"])],
        "matches the hostname of no listener",
    );
}

#[test]
fn a_listeners_wildcard_is_published_only_where_the_zone_says_so() {
    let objects = [gateway().set("spec/listeners/0/hostname", "*.example.com"), route(&[])];
    assert_eq!(outcome(&objects), ["nothing"]);
    assert_eq!(outcome_in(json!({"listenerWildcards": true}), &objects), ["* -> 192.0.2.1"]);
}

#[test]
fn addresses_go_before_a_host_name_other_types_are_no_address_and_parents_pool() {
    let a = || route(&["a.example.com"]);
    let at = |addresses| Manifest::gateway("infra/public", addresses);
    assert_eq!(outcome(&[at(&["lb.example.net", "2001:db8::1"]), a()]), ["a -> 2001:db8::1"]);
    assert_eq!(outcome(&[at(&["lb.example.net"]), a()]), ["a -> lb.example.net"]);
    let named = gateway().set("status/addresses/0", json!({"type": "NamedAddress", "value": "my-address"}));
    assert_eq!(outcome(&[named, a()]), ["a ->"]);
    let both = Manifest::route("web", &["a.example.com"], &["infra/public", "infra/second"]);
    assert_eq!(
        outcome(&[gateway(), Manifest::gateway("infra/second", &["192.0.2.2"]), both]),
        ["a -> 192.0.2.1 192.0.2.2"]
    );
}

#[test]
fn a_former_parent_that_is_still_in_the_status_does_not_count() {
    let moved = Manifest::route("web", &["a.example.com"], &["infra/public", "infra/old"]);
    let moved = moved.set("spec/parentRefs", json!([{"namespace": "infra", "name": "public"}]));
    assert_eq!(outcome(&[gateway(), Manifest::gateway("infra/old", &["192.0.2.2"]), moved]), ["a -> 192.0.2.1"]);
    // An answer for another section is none for this one.
    assert_eq!(outcome(&[gateway(), route(&["a.example.com"]).set("spec/parentRefs/0/sectionName", "web")]), ["a ->"]);
}

#[test]
fn while_a_status_is_behind_its_spec_the_last_answer_stays() {
    let edited = route(&["a.example.com"]).set("metadata/generation", 2);
    assert_eq!(outcome(&[gateway(), edited.clone()]), ["a -> 192.0.2.1"]);
    let moving = edited.set("spec/parentRefs/0/name", "next");
    let lines = outcome(&[gateway(), Manifest::gateway("infra/next", &["192.0.2.2"]), moving]);
    assert!(lines[0] == "a -> as it is" && lines[1].contains("behind its spec"), "{lines:?}");
}

#[test]
fn a_status_that_names_a_missing_parent_leaves_the_name_as_it_is_and_says_so() {
    let lines = outcome(&[route(&["a.example.com"])]);
    assert_eq!(lines[0], "a -> as it is");
    assert!(lines.iter().any(|line| line.contains("infra/public, does not exist")), "{lines:?}");
}

#[test]
fn losing_acceptance_is_losing_the_address_and_not_the_name() {
    let refusal = json!([{"type": "Accepted", "status": "False", "reason": "Bad", "message": "no\u{1b}[2J"}]);
    let a = || route(&["a.example.com"]);
    assert_unattached(&[gateway(), a().set("status/parents/0/conditions", refusal.clone())], r#""Bad: no\u{1b}[2J""#);
    assert_unattached(&[gateway().condition("Accepted", false), a()], "infra/public is not accepted");
    let listeners = json!([{"name": "web", "conditions": refusal}]);
    assert_unattached(&[gateway().set("status/listeners", listeners), a()], "no accepted listener");
    let unresolved = json!([{"type": "ResolvedRefs", "status": "False"}, {"type": "Accepted", "status": "True"}]);
    assert_eq!(outcome(&[gateway(), a().set("status/parents/0/conditions", unresolved)]), ["a -> 192.0.2.1"]);
}

#[test]
fn a_section_and_a_port_pick_listeners_and_each_kind_fits_its_protocols() {
    let listeners = [("a", 80, "HTTP"), ("b", 443, "HTTPS"), ("c", 443, "TLS")].map(|(name, port, protocol)| {
        let mut listener = Manifest::listener(name, port, protocol);
        listener["hostname"] = format!("{name}.example.com").into();
        listener
    });
    let names = |kind, mut parent: Value| {
        (parent["namespace"], parent["name"]) = ("infra".into(), "public".into());
        let objects =
            [gateway().set("spec/listeners", listeners.to_vec()), Manifest::new(kind, "web").attached(vec![parent])];
        outcome(&objects).join(",").replace(" -> 192.0.2.1", "")
    };
    assert_eq!(names(Kind::HttpRoute, json!({})), "a,b");
    assert_eq!(names(Kind::GrpcRoute, json!({"port": 443})), "b");
    assert_eq!(names(Kind::TlsRoute, json!({})), "c");
    assert_eq!(names(Kind::HttpRoute, json!({"sectionName": "a"})), "a");
    assert_eq!(names(Kind::HttpRoute, json!({"sectionName": "a", "port": 443})), "nothing");
    assert_eq!(names(Kind::HttpRoute, json!({"group": "", "kind": "Service"})), "nothing");
    let only_grpc = gateway().set("spec/listeners/0/allowedRoutes/kinds", json!([{"kind": "GRPCRoute"}]));
    assert_unattached(&[only_grpc, route(&["a.example.com"])], "no such listener for the kind HTTPRoute");
}

#[test]
fn a_listener_lets_in_its_own_namespace_or_those_that_it_selects() {
    let closed = gateway().set("spec/listeners/0/allowedRoutes", Value::Null);
    assert_unattached(&[closed.clone(), route(&["a.example.com"])], "lets in the routes of namespace ns");
    assert_eq!(
        outcome(&[closed, Manifest::route("infra/web", &["a.example.com"], &["infra/public"])]),
        ["a -> 192.0.2.1"]
    );

    let mut rig = rig(json!({}));
    let selector = json!({"from": "Selector", "selector": {"matchLabels": {"tier": "public"}}});
    rig.apply(&gateway().set("spec/listeners/0/allowedRoutes/namespaces", selector));
    rig.apply(&route(&["a.example.com"]));
    assert_eq!(
        rig.apply(&Manifest::namespace("ns", json!({"tier": "public"}))),
        ["HTTPRoute ns/web: a.example.com -> 192.0.2.1"]
    );
    assert_eq!(rig.apply(&Manifest::namespace("ns", json!({})))[0], "HTTPRoute ns/web: a.example.com ->");
}

#[test]
fn a_listener_set_has_its_gateways_addresses_once_it_is_admitted_and_accepted() {
    let open = gateway().set("spec/allowedListeners/namespaces/from", "All");
    let set = Manifest::new(Kind::ListenerSet, "more").condition("Accepted", true).set(
        "spec",
        json!({
            "parentRef": {"namespace": "infra", "name": "public"},
            "listeners": [{"name": "a", "port": 80, "protocol": "HTTP", "hostname": "a.example.com"}],
        }),
    );
    let route = route(&[]).attached(vec![json!({"kind": "ListenerSet", "name": "more"})]);
    assert_eq!(outcome(&[open.clone(), set.clone(), route.clone()]), ["a -> 192.0.2.1"]);
    assert_unattached(&[gateway(), set.clone(), route.clone()], "does not admit ListenerSet ns/more");
    assert_unattached(
        &[open.clone(), set.clone().condition("Accepted", false), route.clone()],
        "ns/more is not accepted",
    );
    assert!(outcome(&[set, route, open]).contains(&"a -> 192.0.2.1".into()));
}

#[test]
fn a_gateway_and_a_route_without_hostnames_are_named_by_annotation() {
    assert_eq!(outcome(&[gateway().annotate(EXTERNAL, "edge.example.com")]), ["edge -> 192.0.2.1"]);
    for (kind, protocol) in [(Kind::TcpRoute, "TCP"), (Kind::UdpRoute, "UDP")] {
        let route = Manifest(kind, route(&[]).annotate(EXTERNAL, "db.example.com").1);
        assert_eq!(outcome(&[gateway().set("spec/listeners/0/protocol", protocol), route]), ["db -> 192.0.2.1"]);
    }
}

#[test]
fn the_keys_of_external_dns_mean_what_they_mean_there() {
    let a = || route(&["a.example.com"]);
    assert_eq!(outcome(&[gateway().annotate(&theirs("target"), "cdn.example.net"), a()]), ["a -> cdn.example.net"]);
    assert_eq!(outcome(&[gateway(), a().annotate(&theirs("target"), "cdn.example.net")]), ["a -> 192.0.2.1"]);
    assert_eq!(outcome(&[gateway().annotate(&theirs("controller"), "other"), a()]), ["nothing"]);
    assert_eq!(outcome(&[gateway(), a().annotate(&theirs("controller"), "other")]), ["nothing"]);
    let more = || a().annotate(&theirs("hostname"), "b.example.com");
    let from = |source| more().annotate(&theirs("gateway-hostname-source"), source);
    assert_eq!(outcome(&[gateway(), more()]), ["a -> 192.0.2.1", "b -> 192.0.2.1"]);
    assert_eq!(outcome(&[gateway(), from("annotation-only")]), ["b -> 192.0.2.1"]);
    assert_eq!(outcome(&[gateway(), from("defined-hosts-only")]), ["a -> 192.0.2.1"]);
    let lines = outcome(&[gateway().set("spec/listeners/0/hostname", "a.example.com"), from("annotation-only")]);
    assert!(lines[0] == "b ->" && lines[1].contains("b matches the hostname of no listener"), "{lines:?}");
}

#[test]
fn a_zone_chooses_its_gateways_and_may_point_their_hosts_elsewhere() {
    let objects = [gateway(), route(&["a.example.com"])];
    assert_eq!(outcome_in(json!({"gateways": ["infra/*"]}), &objects), ["a -> 192.0.2.1"]);
    assert_eq!(outcome_in(json!({"gateways": ["infra/private"]}), &objects), ["nothing"]);
    let target = || json!({"target": ["edge.example.net"]});
    assert_eq!(outcome_in(target(), &objects), ["a -> edge.example.net"]);
    assert_eq!(outcome_in(target(), &[gateway(), route(&["a.example.com"]).set("status", json!({}))]), ["a ->"]);
}

#[test]
fn views_that_have_nothing_in_common_give_no_name_and_a_reason() {
    let lines = outcome(&[gateway().annotate(VIEW, "internal"), route(&["a.example.com"]).annotate(VIEW, "external")]);
    assert!(lines.len() == 1 && lines[0].contains("nothing in common"), "{lines:?}");
}

#[test]
fn a_routes_change_touches_no_other_route_and_only_a_real_change_of_the_gateway_touches_all() {
    let mut rig = rig(json!({}));
    let routes =
        |lines: Vec<String>| lines.into_iter().filter(|line| line.starts_with("HTTPRoute")).collect::<Vec<_>>();
    rig.apply(&gateway());
    for name in ["a", "b", "c"] {
        assert_eq!(rig.apply(&Manifest::route(name, &[&format!("{name}.example.com")], &["infra/public"])).len(), 1);
    }
    let counted = gateway().set("status/listeners", json!([{"name": "web", "attachedRoutes": 3}]));
    assert_eq!(routes(rig.apply(&counted)), NONE);
    assert_eq!(routes(rig.apply(&Manifest::gateway("infra/public", &["192.0.2.2"]))).len(), 3);
}
