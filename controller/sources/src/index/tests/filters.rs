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
