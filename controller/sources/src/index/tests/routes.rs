//! Routes among other claims: who shares a host, and which views and policies apply.

use nameplate_intent::{Kind::HttpRoute, annotation::VIEW};

use super::*;

const HOST: &str = "shop.example.com";

fn config() -> Value {
    json!({"zones": [{"name": "example.com", "sources": ["gateway", "ingress"], "builtin": {}}]})
}

fn cluster(config: Value) -> Cluster {
    let mut cluster = Cluster::new(config);
    cluster
        .apply(Manifest::gateway("infra/public", &["192.0.2.1"]))
        .apply(Manifest::gateway("other/own", &["192.0.2.66"]));
    cluster
}

#[test]
fn routes_on_one_gateway_share_a_host_which_stays_while_any_has_it() {
    let mut cluster = cluster(config());
    cluster.apply(Manifest::route("a/web", &[HOST], &["infra/public"]).created(1));
    cluster.apply(Manifest::route("b/web", &[HOST], &["infra/public"]));
    assert_eq!([said(&cluster, HttpRoute, "a/web"), said(&cluster, HttpRoute, "b/web")], ["", ""]);
    cluster.apply(Manifest::route("other/web", &[HOST], &["other/own"]).created(2));
    assert_eq!(cluster.delete(HttpRoute, "a/web").served(0, HOST), ["192.0.2.1"]);
    assert_said(&cluster, HttpRoute, "other/web", "NameTaken");
}

#[test]
fn sharing_brings_that_gateways_addresses_and_no_others() {
    let mut cluster = cluster(config());
    cluster.apply(Manifest::route("a/web", &[HOST], &["infra/public"]).created(1));
    cluster.apply(Manifest::route("other/web", &[HOST], &["infra/public", "other/own"]));
    cluster.apply(Manifest::route("b/web", &[HOST], &["infra/public"]).annotate(TTL, "1"));
    assert!(cluster.records(0, HOST).values().all(|set| set.ttl == 60));
    assert_eq!(cluster.served(0, HOST), ["192.0.2.1"]);
    assert_said(&cluster, HttpRoute, "other/web", "NameTaken");
}

#[test]
fn a_name_moves_from_an_ingress_to_a_route_without_a_gap() {
    let mut cluster = cluster(config());
    cluster.apply(Manifest::ingress("web", &[HOST], &["192.0.2.9"]).created(1));
    cluster.apply(Manifest::route("web", &[HOST], &["infra/public"]));
    assert_eq!(cluster.served(0, HOST), ["192.0.2.1", "192.0.2.9"]);
    assert_eq!(cluster.delete(Kind::Ingress, "web").served(0, HOST), ["192.0.2.1"]);
}

#[test]
fn the_policy_of_the_routes_namespace_applies_even_to_a_listeners_hostname() {
    let mut config = config();
    config["policies"] = json!([{"namespaces": ["ns"], "allowedNames": ["team.example.com"]}]);
    let mut cluster = cluster(config);
    cluster.apply(Manifest::gateway("infra/shop", &["192.0.2.1"]).set("spec/listeners/0/hostname", HOST));
    for hosts in [&[HOST][..], &[]] {
        assert_eq!(cluster.apply(Manifest::route("web", hosts, &["infra/shop"])).served(0, HOST), NONE);
        assert_said(&cluster, HttpRoute, "web", "team.example.com");
    }
}

#[test]
fn the_views_of_a_route_and_of_its_gateway_intersect() {
    let zone = |id: &str| json!({"id": id, "name": "example.com", "view": id, "route53": {"zoneId": id}});
    let config = json!({"zoneDefaults": {"sources": ["gateway"]}, "zones": [zone("internal"), zone("external")]});
    let views = |gateway: Option<&str>, route: Option<&str>| {
        let view =
            |object: Manifest, view: Option<&str>| view.into_iter().fold(object, |it, view| it.annotate(VIEW, view));
        let mut cluster = Cluster::new(config.clone());
        cluster.apply(view(Manifest::gateway("infra/public", &["192.0.2.1"]), gateway));
        cluster.apply(view(Manifest::route("web", &[HOST], &["infra/public"]), route));
        [0, 1].map(|zone| !cluster.records(zone, HOST).is_empty())
    };
    assert_eq!(views(None, None), [true, true]);
    assert_eq!(views(Some("internal"), None), [true, false]);
    assert_eq!(views(None, Some("external")), [false, true]);
    assert_eq!(views(Some("internal"), Some("external")), [false, false]);
    assert_eq!(views(Some("private"), None), [false, false]);
}

#[test]
fn an_internal_gateways_host_in_a_zone_with_both_views_draws_a_warning() {
    let mut cluster = cluster(config());
    cluster.apply(Manifest::gateway("infra/public", &["192.0.2.1"]).annotate(VIEW, "internal"));
    assert_eq!(cluster.apply(Manifest::route("web", &[HOST], &["infra/public"])).served(0, HOST), ["192.0.2.1"]);
    assert_said(&cluster, HttpRoute, "web", "view: both");
}

#[test]
fn an_object_that_stops_decoding_keeps_its_records_and_is_told_why() {
    let mut cluster = cluster(config());
    let route = Manifest::route("web", &[HOST], &["infra/public"]);
    cluster.apply(route.clone()).apply(route.clone().set("spec/hostnames", 7));
    assert_eq!(cluster.served(0, HOST), ["192.0.2.1"]);
    assert_said(&cluster, HttpRoute, "web", "invalid type");
    assert_eq!(said(cluster.apply(route), HttpRoute, "web"), "");
}
