use serde_json::{Value, json};

use super::*;
use crate::{source::rig::Rig, testing::Manifest};

fn entrance(path: &str, address: &str) -> Manifest {
    Manifest::new(Kind::Service, path)
        .set("spec", json!({"type": "LoadBalancer", "selector": {"istio": "ingress", "app": "edge"}}))
        .set("status/loadBalancer/ingress", json!([{"ip": address}]))
}

fn edge() -> Manifest {
    entrance("istio/edge", "192.0.2.1").created(1)
}

fn gateway(hosts: &[&str]) -> Manifest {
    Manifest::new(Kind::IstioGateway, "infra/public")
        .set("spec", json!({"selector": {"istio": "ingress"}, "servers": [{"hosts": hosts}]}))
}

fn service() -> Manifest {
    Manifest::new(Kind::VirtualService, "web")
        .set("spec", json!({"hosts": ["a.example.com", "*"], "gateways": ["mesh", "infra/public"]}))
}

/// What the last object brings about, without the objects' names, in a zone with these keys.
fn outcome_in(zone: Value, objects: &[Manifest]) -> Vec<String> {
    let mut rig = Rig::with_config(Istio::default(), zone, json!({"externalDnsAnnotations": true}));
    let lines = objects.iter().map(|object| rig.apply(object)).collect::<Vec<_>>().pop().unwrap();
    lines.iter().map(|line| line.split_once(": ").unwrap().1.replace(".example.com", "")).collect()
}

fn outcome(objects: &[Manifest]) -> Vec<String> {
    outcome_in(json!({}), objects)
}

#[test]
fn a_gateways_hosts_point_at_the_service_that_selects_its_pods() {
    let hosts = gateway(&["a.example.com", "ns/b.example.com", "*", "*/*"]);
    assert_eq!(outcome(&[edge(), hosts.clone()]), ["a -> 192.0.2.1", "b -> 192.0.2.1"]);
    assert_eq!(
        outcome(&[hosts, edge().set("spec/externalIPs", json!(["192.0.2.7"]))]),
        ["a -> 192.0.2.7", "b -> 192.0.2.7"]
    );
}

#[test]
fn a_target_goes_before_an_ingress_and_that_before_the_services() {
    let ingress = Manifest::ingress("istio/alb", &[], &["alb.example.net"]);
    let behind = gateway(&["a.example.com"]).annotate("external-dns.kubernetes.io/ingress", "istio/alb");
    assert_eq!(outcome(&[edge(), behind.clone(), ingress.clone()]), ["a -> alb.example.net"]);
    let lines = outcome(&[edge(), behind.clone()]);
    assert!(lines[0] == "a ->" && lines[1].contains("there is no Ingress \"istio/alb\""), "{lines:?}");
    assert_eq!(
        outcome(&[ingress, behind.annotate("external-dns.kubernetes.io/target", "192.0.2.9")]),
        ["a -> 192.0.2.9"]
    );
}

#[test]
fn a_selector_that_matches_nothing_is_explained_and_the_zones_target_fills_in() {
    let objects = [edge().set("spec/type", "ClusterIP"), gateway(&["a.example.com"])];
    let lines = outcome(&objects);
    assert!(lines[0] == "a ->" && lines[1].contains("has a selector that includes its own"), "{lines:?}");
    assert_eq!(outcome_in(json!({"target": ["edge.example.net"]}), &objects), ["a -> edge.example.net"]);
}

#[test]
fn a_tenants_service_with_the_same_selector_gets_none_of_the_traffic() {
    let lines = outcome(&[edge(), gateway(&["a.example.com"]), entrance("tenant/copy", "192.0.2.66")]);
    assert!(
        lines[0] == "a -> 192.0.2.1" && lines[1].contains("tenant/copy has the Gateway's selector too"),
        "{lines:?}"
    );
}

#[test]
fn a_virtual_service_is_told_of_a_second_service_too() {
    let lines = outcome(&[edge(), entrance("tenant/copy", "192.0.2.66"), gateway(&["*"]), service()]);
    assert!(lines[0] == "a -> 192.0.2.1" && lines[1].contains("ignored in favour of istio/edge"), "{lines:?}");
}

#[test]
fn a_service_beside_the_gateway_goes_before_any_other() {
    let lines = outcome(&[edge(), entrance("infra/own", "192.0.2.2"), gateway(&["a.example.com"])]);
    assert_eq!(lines[0], "a -> 192.0.2.2");
}

#[test]
fn the_target_of_a_gateway_for_another_controller_still_counts_for_its_virtual_services() {
    let theirs = gateway(&["*.example.com"]).annotate("external-dns.kubernetes.io/controller", "none");
    let theirs = theirs.annotate("external-dns.kubernetes.io/target", "tunnel.example.net");
    assert_eq!(outcome(&[edge(), service(), theirs]), ["nothing", "a -> tunnel.example.net"]);
}

#[test]
fn a_virtual_service_binds_where_it_is_exported_to_a_server_that_takes_its_host_and_namespace() {
    let bound =
        |host: &str, export: &[&str]| outcome(&[edge(), gateway(&[host]), service().set("spec/exportTo", export)]);
    for (host, export) in [("*", &[][..]), ("*.example.com", &["*"]), ("ns/a.example.com", &["infra"]), ("*/*", &[])] {
        assert_eq!(bound(host, export), ["a -> 192.0.2.1"], "{host}");
    }
    for (host, export) in
        [("*", &["."][..]), ("./*", &[]), ("other/*", &[]), ("*.a.example.com", &[]), ("b.example.com", &[])]
    {
        let lines = bound(host, export);
        assert!(lines[0] == "a ->" && lines[1].contains("no Gateway of it serves a"), "{host}: {lines:?}");
    }
    assert_eq!(outcome(&[edge(), gateway(&["*"]), service().set("spec/gateways", json!(["mesh"]))]), ["nothing"]);
    assert_eq!(outcome(&[service().annotate("external-dns.kubernetes.io/target", "192.0.2.9")]), ["a -> 192.0.2.9"]);
}

#[test]
fn a_gateway_that_cannot_be_read_is_not_an_absent_one() {
    let absent = outcome(&[edge(), service()]);
    assert!(absent[0] == "a ->" && absent[1].contains("infra/public does not exist"), "{absent:?}");
    assert_eq!(outcome(&[edge(), gateway(&["*"]).set("spec/servers", 7), service()])[0], "a -> as it is");
}
