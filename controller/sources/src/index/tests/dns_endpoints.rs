//! Record sets of several types and owners at one name, in a built-in zone.

use nameplate_intent::Kind::DnsEndpoint;

use super::*;

const HOST: &str = "shop.example.com";

fn cluster() -> Cluster {
    Cluster::new(json!({
        "zones": [{"name": "example.com", "sources": ["annotations", "dnsendpoints"], "builtin": {}}],
        "policies": [{"namespaces": ["*"], "allowedTypes": ["A", "CNAME", "MX", "TXT", "NS", "CAA"]}],
    }))
}

#[test]
fn another_namespace_needs_the_holders_leave_for_any_type_at_a_name_and_for_underscore_names_below() {
    for (name, entry) in [
        (HOST, "TXT token"),
        (HOST, "CAA 0 issue ca.example.net"),
        ("_acme-challenge.shop.example.com", "CNAME ca.example.net"),
    ] {
        let mut cluster = cluster();
        let service = Manifest::balancer("shop/web", HOST, &["192.0.2.1"]).created(1);
        let count = |cluster: &Cluster| cluster.served(0, name).iter().filter(|value| *value != "192.0.2.1").count();
        cluster.apply(service.clone()).apply(Manifest::dns_endpoint("other/x", &[&format!("{name} {entry}")]));
        assert_eq!([count(&cluster), count(&cluster.restarted(None))], [0, 0], "{entry}");
        assert_said(&cluster, DnsEndpoint, "other/x", "NameTaken");
        assert_eq!(count(cluster.apply(service.clone().annotate(SHARE_WITH, "other"))), 1, "{entry}");
        assert!(!said(&cluster, DnsEndpoint, "other/x").contains("NameTaken"));
        assert_eq!(count(cluster.apply(service)), 0, "{entry}");
    }
}

#[test]
fn a_challenge_that_came_first_yields_to_the_holder_of_the_name_or_of_its_wildcard() {
    for held in [HOST, "*.shop.example.com"] {
        let (mut cluster, challenge) = (cluster(), "_acme-challenge.shop.example.com");
        cluster.apply(Manifest::dns_endpoint("other/x", &[&format!("{challenge} TXT token")]).created(1));
        assert_eq!(cluster.served(0, challenge).len(), 1);
        assert_eq!(cluster.apply(Manifest::balancer("shop/web", held, &["192.0.2.1"])).served(0, challenge), NONE);
    }
}

#[test]
fn one_namespaces_types_at_a_name_come_and_go_on_their_own() {
    let mut cluster = cluster();
    cluster.apply(Manifest::balancer("web", HOST, &["192.0.2.1"]));
    cluster.apply(Manifest::dns_endpoint("mail", &["shop.example.com MX 10 mail.example.net"]));
    assert_eq!(cluster.served(0, HOST), ["192.0.2.1", "10 mail.example.net"]);
    assert_eq!(cluster.delete(Kind::Service, "web").served(0, HOST), ["10 mail.example.net"]);
}

#[test]
fn a_delegation_hides_no_name_that_is_served_and_a_name_below_one_is_told() {
    let (mut cluster, below) = (cluster(), "a.lab.example.com");
    cluster.apply(Manifest::balancer("web", below, &["192.0.2.1"]));
    cluster.apply(Manifest::dns_endpoint("lab", &["lab.example.com NS ns.example.net"]));
    assert_eq!(cluster.served(0, "lab.example.com"), NONE);
    assert_said(&cluster, DnsEndpoint, "lab", "would hide other records");
    assert_eq!(cluster.delete(Kind::Service, "web").served(0, "lab.example.com"), ["ns.example.net"]);
    cluster.apply(Manifest::balancer("web", below, &["192.0.2.1"]));
    assert_said(&cluster, Kind::Service, "web", "the zone delegates lab.example.com");
}

#[test]
fn the_generation_is_observed_only_once_all_is_published() {
    let mut cluster = cluster();
    let observed =
        |cluster: &Cluster| cluster.index.subject(&Key::new("ns", "x").of(DnsEndpoint)).unwrap().observed_generation;
    let good = Manifest::dns_endpoint("x", &["a.example.com A 192.0.2.1"]);
    assert_eq!(
        observed(cluster.apply(Manifest::dns_endpoint("x", &["a.example.com A 192.0.2.1", "b.example.com A x"]))),
        None
    );
    assert_eq!(observed(cluster.apply(good.clone())), Some(1));
    assert_eq!(observed(cluster.apply(good.set("status/observedGeneration", 1))), None);
}

#[test]
fn a_bad_value_leaves_its_set_as_it_was() {
    let mut cluster = cluster();
    cluster.apply(Manifest::dns_endpoint("x", &["shop.example.com MX 10 mail.example.net"]));
    cluster.apply(Manifest::dns_endpoint("x", &["shop.example.com MX mail.example.net"]));
    assert_eq!(cluster.served(0, HOST), ["10 mail.example.net"]);
    assert_said(&cluster, DnsEndpoint, "x", "spec.endpoints[0].targets[0]");
}
