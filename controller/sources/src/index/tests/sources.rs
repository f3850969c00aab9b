use super::*;

const API: &str = "api.example.com";

fn on_node(addresses: &[(&str, &str)]) -> Cluster {
    let mut cluster = Cluster::new(builtin());
    cluster.apply(Manifest::node("node-1", addresses));
    cluster
}

fn host_pod(key: &str, addresses: &[&str]) -> Manifest {
    Manifest::pod("api", addresses).set("spec/hostNetwork", true).annotate(key, API)
}

#[test]
fn a_pod_publishes_its_own_addresses_and_not_its_nodes_others() {
    let internal = ["192.0.2.10", "192.0.2.11", "2001:db8::10", "2001:db8::11"].map(|address| ("InternalIP", address));
    let mut cluster = on_node(&[&internal[..], &[("ExternalIP", "198.51.100.1")]].concat());
    for (key, own, expected) in [
        (INTERNAL, &["192.0.2.10"][..], &["192.0.2.10"][..]),
        (INTERNAL, &["2001:db8::10"], &["2001:db8::10"]),
        (INTERNAL, &["192.0.2.99"], &["192.0.2.99"]),
        (INTERNAL, &["192.0.2.10", "2001:db8::11"], &["192.0.2.10", "2001:db8::11"]),
        (INTERNAL, &["192.0.2.10", "fe80::1"], &["192.0.2.10"]),
        (INTERNAL, &[], &[]),
        (EXTERNAL, &["192.0.2.10"], &["198.51.100.1", "2001:db8::10", "2001:db8::11"]),
        (EXTERNAL, &["192.0.2.10", "2001:db8::11"], &["198.51.100.1", "2001:db8::11"]),
    ] {
        assert_eq!(cluster.apply(host_pod(key, own)).values(API), expected, "{key} {own:?}");
    }
}

#[test]
fn a_pod_counts_until_it_finishes_terminates_or_loses_its_node() {
    let mut cluster = on_node(&[]);
    let pod = host_pod(INTERNAL, &["192.0.2.10"]).condition("Ready", false);
    for (path, value) in [("status/phase", "Failed"), ("metadata/deletionTimestamp", "2026-01-01T00:01:00Z")] {
        assert_eq!(cluster.apply(pod.clone()).values(API), ["192.0.2.10"]);
        assert_eq!(cluster.apply(pod.clone().set(path, value)).values(API), NONE);
    }
    assert_eq!(cluster.apply(pod.clone()).delete(Kind::Node, "node-1").values(API), NONE);
    assert_eq!(reasons(&cluster, Kind::Pod, "ns", "api"), [Reason::NoAddress]);
    assert_eq!(cluster.apply(Manifest::node("node-1", &[])).values(API), ["192.0.2.10"]);
    assert_eq!(cluster.apply(pod.set("spec/hostNetwork", false)).values(API), NONE);
    assert_eq!(reasons(&cluster, Kind::Pod, "ns", "api"), [Reason::NoEffect]);
}

#[test]
fn a_load_balancer_gives_its_addresses_or_else_a_cname() {
    let mut cluster = Cluster::new(builtin());
    assert_eq!(cluster.apply(Manifest::balancer("a", API, &["lb.test", "192.0.2.1"])).values(API), ["192.0.2.1"]);
    assert_eq!(cluster.apply(Manifest::balancer("a", API, &["LB.test"])).values(API), ["lb.test"]);
    cluster.apply(Manifest::balancer("a", "example.com", &["lb.test"]));
    assert_eq!(reasons(&cluster, Kind::Service, "ns", "a"), [Reason::Refused]);
}

#[test]
fn a_node_port_points_at_ready_workers() {
    let worker = |name, address| Manifest::node(name, &[("InternalIP", "10.0.0.1"), ("ExternalIP", address)]);
    let service = Manifest::balancer("web", API, &[]).set("spec/type", "NodePort");
    let mut cluster = Cluster::new(builtin());
    cluster
        .apply(service.clone())
        .apply(worker("a", "192.0.2.1"))
        .apply(worker("b", "192.0.2.2").set("spec/unschedulable", true));
    cluster
        .apply(worker("cp", "192.0.2.9").set("metadata/labels", json!({"node-role.kubernetes.io/control-plane": ""})));
    assert_eq!(cluster.values(API), ["192.0.2.1", "192.0.2.2"]);
    assert_eq!(cluster.apply(worker("a", "192.0.2.1").condition("Ready", false)).values(API), ["192.0.2.2"]);
    assert_eq!(
        cluster.apply(worker("b", "192.0.2.2").condition("Ready", false)).values(API),
        ["192.0.2.1", "192.0.2.2"]
    );

    assert_eq!(cluster.apply(service.set("spec/externalTrafficPolicy", "Local")).values(API), NONE);
    let slice = Manifest::slice("s", "web", &[("10.1.0.1", "p", true), ("10.1.0.2", "q", false)]);
    cluster.apply(slice.set("endpoints/0/nodeName", "b").set("endpoints/1/nodeName", "a"));
    assert_eq!(cluster.values(API), ["192.0.2.2"]);
}

#[test]
fn an_ingress_goes_to_zones_that_take_its_class() {
    let zone = json!({"name": "example.com", "sources": ["ingress"], "ingressClasses": ["public"], "builtin": {}});
    let mut cluster = Cluster::new(json!({"zones": [zone]}));
    let ingress = Manifest::ingress("web", &[API, "web.example.net"], &["192.0.2.1"]);
    assert_eq!(cluster.apply(ingress.clone()).values(API), NONE);
    assert_eq!(cluster.apply(ingress.set("spec/ingressClassName", "public")).values(API), ["192.0.2.1"]);
    assert_eq!(reasons(&cluster, Kind::Ingress, "ns", "web"), []);
}

#[test]
fn a_node_gets_the_names_that_it_reports_and_we_may_publish() {
    let zone = json!({"name": "example.com", "sources": ["nodes"], "nodeDomain": "nodes.example.com", "builtin": {}});
    let mut cluster = Cluster::new(json!({"zones": [zone]}));
    let skipped =
        ["ip-1.ec2.internal", "www.example.com", "10.0.0.1", "*.nodes.example.com", "a_b", "nodes.example.com"];
    let mut addresses = vec![("Hostname", "Rack-4"), ("InternalDNS", "vm.nodes.example.com."), ("ExternalDNS", "out")];
    addresses.extend(["10.0.0.1", "10.0.0.2", "fd00::1"].map(|address| ("InternalIP", address)));
    addresses.extend(skipped.map(|name| ("InternalDNS", name)));
    cluster.apply(Manifest::node("node-1", &addresses).condition("Ready", false));
    for host in ["node-1", "rack-4", "vm"] {
        assert_eq!(cluster.values(&format!("{host}.nodes.example.com")), ["10.0.0.1", "fd00::1"]);
    }
    assert_eq!(cluster.zone(0).served(), 3);
    assert_eq!(reasons(&cluster, Kind::Node, "", "node-1"), skipped.map(|_| Reason::NameSkipped));
}

#[test]
fn split_horizon_gives_each_view_its_addresses_and_families() {
    let mut cluster = Cluster::new(json!({"zones": [
        {"name": "example.com", "id": "in", "view": "internal", "builtin": {}},
        {"name": "example.com", "id": "out", "view": "external", "families": ["ipv4"], "route53": {}},
    ]}));
    cluster.apply(Manifest::node("node-1", &[("ExternalIP", "198.51.100.1"), ("ExternalIP", "2001:db8::1")]));
    cluster.apply(host_pod(INTERNAL, &["192.0.2.10"]).annotate(EXTERNAL, API));
    assert_eq!(cluster.values(API), ["192.0.2.10"]);
    assert_eq!(nameplate_core::testing::values(&cluster.records(1, API)), ["198.51.100.1"]);
    cluster.apply(Manifest::balancer("six", "six.example.com", &["2001:db8::2"]));
    assert_eq!(reasons(&cluster, Kind::Service, "ns", "six"), [Reason::NoZone]);
}

#[test]
fn each_name_that_cannot_be_published_is_reported_once_and_the_rest_go_out() {
    let mut config = builtin();
    config["policies"] = json!([{"allowedNames": ["example.com", "example.net"]}]);
    let mut cluster = Cluster::new(config);
    let names = "pay_api.example.com, shop.example.com, a.example.org, a.example.net, a.ns.svc.example.com";
    cluster.apply(Manifest::balancer("web", names, &["192.0.2.1"]));
    assert_eq!(cluster.zone(0).keys(), [key("shop.example.com")]);
    let expected = [Reason::Invalid, Reason::NotAllowed, Reason::NoZone, Reason::NoZone];
    assert_eq!(reasons(&cluster, Kind::Service, "ns", "web"), expected);
}

#[test]
fn a_stored_bad_ttl_or_share_is_reported_and_the_name_goes_out() {
    let mut cluster = Cluster::new(builtin());
    cluster.apply(Manifest::balancer("web", API, &["192.0.2.1"]).annotate(TTL, "1d").annotate(SHARE_WITH, "Team_B"));
    assert_eq!(cluster.values(API), ["192.0.2.1"]);
    assert_eq!(reasons(&cluster, Kind::Service, "ns", "web"), [Reason::Invalid; 2]);
}
