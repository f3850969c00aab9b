//! What a zone takes by its selectors and networks, and policies by the labels of a namespace.

use super::*;

const HOST: &str = "a.example.com";

fn served(keys: &Value, object: Manifest) -> Vec<String> {
    let mut config = builtin();
    config["zoneDefaults"] = keys.clone();
    Cluster::new(config).apply(object).served(0, HOST)
}

#[test]
fn selectors_choose_among_the_objects_that_ask() {
    let keys = json!({"labelSelector": "dns!=off", "annotationSelector": "team in (a,b)"});
    for object in [Manifest::balancer("web", HOST, &["192.0.2.1"]), Manifest::ingress("web", &[HOST], &["192.0.2.1"])] {
        assert_eq!(served(&keys, object.clone().annotate("team", "a")), ["192.0.2.1"]);
        assert_eq!(served(&keys, object.clone().annotate("team", "c")), NONE);
        assert_eq!(served(&keys, object.annotate("team", "a").set("metadata/labels/dns", "off")), NONE);
    }
}

#[test]
fn networks_choose_among_the_addresses() {
    let keys = json!({"networks": {"only": ["192.0.2.0/24"], "except": ["192.0.2.128/25"]}});
    let addresses = ["192.0.2.1", "192.0.2.200", "10.0.0.1", "2001:db8::1"];
    assert_eq!(served(&keys, Manifest::balancer("web", HOST, &addresses)), ["192.0.2.1"]);
    assert_eq!(served(&keys, Manifest::ingress("web", &[HOST], &addresses[1..])), NONE);
}

#[test]
fn a_zones_target_is_for_hosts_and_not_for_services() {
    let keys = json!({"target": ["192.0.2.9"]});
    assert_eq!(served(&keys, Manifest::ingress("web", &[HOST], &["192.0.2.1"])), ["192.0.2.9"]);
    assert_eq!(served(&keys, Manifest::balancer("web", HOST, &["192.0.2.1"])), ["192.0.2.1"]);
}

#[test]
fn a_policy_follows_the_labels_of_a_namespace_and_nothing_is_published_before_they_are_known() {
    let mut config = builtin();
    config["policies"] = json!([
        {"namespaceSelector": "tier=public", "allowedNames": ["example.com"]},
        {"namespaces": ["*"], "allowedNames": ["none.example.com"]},
    ]);
    let mut cluster = Cluster::new(config);
    assert_eq!(cluster.apply(Manifest::balancer("web", HOST, &["192.0.2.1"])).served(0, HOST), NONE);
    assert_eq!(cluster.apply(Manifest::namespace("ns", json!({"tier": "public"}))).served(0, HOST), ["192.0.2.1"]);
    assert_eq!(cluster.restarted(None).served(0, HOST), ["192.0.2.1"]);
    assert_eq!(cluster.apply(Manifest::namespace("ns", json!({"tier": "private"}))).served(0, HOST), NONE);
    assert_said(&cluster, Kind::Service, "web", "none.example.com");
}

/// The addresses of a headless Service's name and of a node's, where both objects have the label `dns`.
fn of_service_and_node(keys: &Value, label: &str) -> [Vec<String>; 2] {
    let mut config = builtin();
    config["zoneDefaults"] = keys.clone();
    let node = Manifest::node("node-1", &[("InternalIP", "10.0.0.1"), ("InternalIP", "192.0.2.1")]);
    let slice = Manifest::slice("s", "db", &[("10.0.0.2", "p", true), ("192.0.2.2", "q", true)]);
    let mut cluster = Cluster::new(config);
    cluster
        .apply(node.set("metadata/labels/dns", label))
        .apply(Manifest::headless("db").set("metadata/labels/dns", label))
        .apply(slice.set("endpoints/0/hostname", "a"));
    ["db.ns.svc.example.com", "node-1.example.com"].map(|name| cluster.served(0, name))
}

#[test]
fn selectors_and_networks_hold_for_headless_services_and_nodes() {
    let keys = json!({"labelSelector": "dns=on"});
    assert_eq!(of_service_and_node(&keys, "on"), [vec!["10.0.0.2", "192.0.2.2"], vec!["10.0.0.1"]]);
    assert_eq!(of_service_and_node(&keys, "off"), [NONE, NONE]);
    let keys = json!({"networks": {"only": ["192.0.2.0/24"]}});
    assert_eq!(of_service_and_node(&keys, "on"), [["192.0.2.2"], ["192.0.2.1"]]);
}

#[test]
fn a_zones_target_fills_only_the_endpoints_that_have_none() {
    let zone = json!({"name": "example.com", "sources": ["dnsendpoints"], "target": ["192.0.2.9"], "builtin": {}});
    let mut cluster = Cluster::new(json!({"zones": [zone]}));
    cluster.apply(Manifest::dns_endpoint("x", &["a.example.com A", "b.example.com A 192.0.2.1"]));
    assert_eq!([cluster.served(0, HOST), cluster.served(0, "b.example.com")], [["192.0.2.9"], ["192.0.2.1"]]);
}

#[test]
fn an_audited_namespaces_routes_and_endpoints_get_no_record() {
    for (mode, count) in [("enforce", 2), ("audit", 0)] {
        let mut cluster = Cluster::new(json!({
            "zones": [{"name": "example.com", "sources": ["gateway", "dnsendpoints"], "builtin": {}}],
            "policies": [{"namespaces": ["ns"], "mode": mode}],
        }));
        cluster
            .apply(Manifest::gateway("infra/public", &["192.0.2.1"]))
            .apply(Manifest::route("web", &[HOST], &["infra/public"]))
            .apply(Manifest::dns_endpoint("x", &["b.example.com A 192.0.2.2"]));
        assert_eq!(cluster.zone(0).keys().len(), count, "{mode}");
    }
}

#[test]
fn domains_choose_among_the_names() {
    for (domains, is_taken) in [
        (json!({"only": [HOST]}), true),
        (json!({"only": ["*.example.com"], "except": ["b.example.com"]}), true),
        (json!({"only": ["*.a.example.com", "b.example.com"]}), false),
        (json!({"except": ["A.example.com."]}), false),
        (json!({"matching": r"^a\."}), true),
        (json!({"matching": r"^b\."}), false),
        (json!({"matching": "example", "notMatching": "^a"}), false),
    ] {
        for object in [Manifest::balancer("w", HOST, &["192.0.2.1"]), Manifest::ingress("w", &[HOST], &["192.0.2.1"])] {
            assert_eq!(served(&json!({"domains": domains}), object).len(), usize::from(is_taken), "{domains}");
        }
    }
}

#[test]
fn service_types_and_ingress_hosts_choose_among_the_objects_and_their_fields() {
    let service = Manifest::balancer("web", HOST, &["192.0.2.1"]);
    assert_eq!(served(&json!({"serviceTypes": ["LoadBalancer"]}), service.clone()), ["192.0.2.1"]);
    assert_eq!(served(&json!({"serviceTypes": ["NodePort"]}), service), NONE);

    let by_rule = Manifest::ingress("web", &[HOST], &["192.0.2.1"]);
    let by_tls = Manifest::ingress("web", &[], &["192.0.2.1"]).set("spec/tls", json!([{"hosts": [HOST]}]));
    let by_both = by_rule.clone().set("spec/tls", json!([{"hosts": [HOST]}]));
    for (field, expected) in [("rules", [1, 0, 1]), ("tls", [0, 1, 1])] {
        let mut config = builtin();
        (config["externalDnsAnnotations"], config["zoneDefaults"]) = (true.into(), json!({"ingressHosts": [field]}));
        let count = |object: &Manifest| Cluster::new(config.clone()).apply(object.clone()).served(0, HOST).len();
        assert_eq!([&by_rule, &by_tls, &by_both].map(count), expected, "{field}");
    }
}
