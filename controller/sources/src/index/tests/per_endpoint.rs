use nameplate_intent::{
    Feature,
    annotation::{ADDRESSES, HOSTNAMES_MAP, PER_ENDPOINT},
};

use super::*;

const KAFKA: &str = "kafka.example.com";

fn service() -> Manifest {
    let service = Manifest::headless("kafka").set("spec/ports", json!([{"name": "sql", "port": 1}, {"port": 2}]));
    service.annotate(EXTERNAL, KAFKA).annotate(PER_ENDPOINT, "true")
}

/// Two brokers, each on its own node, and an endpoint without a name.
fn slice(is_first_ready: bool) -> Manifest {
    let endpoints =
        [("10.0.0.1", "kafka-0", is_first_ready), ("10.0.0.2", "kafka-1", true), ("10.0.0.3", "other", true)];
    (0..2).fold(Manifest::slice("s", "kafka", &endpoints), |slice, at| {
        slice
            .set(&format!("endpoints/{at}/hostname"), format!("kafka-{at}"))
            .set(&format!("endpoints/{at}/nodeName"), format!("n{at}"))
    })
}

/// Each name that the object claims, without the zone, and its values.
fn claimed(cluster: &Cluster, kind: Kind, name: &str) -> Vec<String> {
    let keys = cluster.index.claimed(&Key::new("ns", name).of(kind)).iter();
    let mut lines: Vec<_> = keys
        .map(|(_, key)| {
            format!("{key}: {}", cluster.values(key.name().as_str()).join(", ")).replace(".example.com", "")
        })
        .collect();
    lines.sort();
    lines
}

#[test]
fn the_service_each_named_endpoint_and_each_named_port_get_a_name() {
    let mut cluster = Cluster::new(builtin());
    cluster.apply(service()).apply(slice(true));
    assert_eq!(
        claimed(&cluster, Kind::Service, "kafka"),
        [
            "_sql._tcp.kafka: 0 100 5432 kafka-0.kafka, 0 100 5432 kafka-1.kafka",
            "kafka-0.kafka: 10.0.0.1",
            "kafka-1.kafka: 10.0.0.2",
            "kafka: 10.0.0.1, 10.0.0.2, 10.0.0.3",
        ]
    );
    assert_eq!(reasons(&cluster, Kind::Service, "ns", "kafka"), []);
    for (_, key) in cluster.index.claimed(&Key::new("ns", "kafka").of(Kind::Service)) {
        assert_eq!(cluster.zone(0).entries()[key].needs, [Feature::PerEndpoint].into(), "{key}");
    }
    cluster.apply(service().annotate(PER_ENDPOINT, "false"));
    assert_eq!(claimed(&cluster, Kind::Service, "kafka"), NONE);
}

#[test]
fn node_addresses_follow_the_nodes() {
    let mut cluster = Cluster::new(builtin());
    cluster.apply(service().annotate(ADDRESSES, "node-external")).apply(slice(true));
    cluster.apply(Manifest::node("n0", &[("InternalIP", "10.1.0.1"), ("ExternalIP", "192.0.2.1")]));
    cluster.apply(Manifest::node("n1", &[("InternalIP", "10.1.0.2")]));
    assert_eq!(
        claimed(&cluster, Kind::Service, "kafka"),
        [
            "_sql._tcp.kafka: 0 100 5432 kafka-0.kafka",
            "kafka-0.kafka: 192.0.2.1",
            "kafka-1.kafka: ",
            "kafka: 192.0.2.1"
        ]
    );
    let problem = &cluster.index.report(&Key::new("ns", "kafka").of(Kind::Service)).problems[0];
    assert!(problem.print().message.ends_with("on a Node with an ExternalIP"), "{problem:?}");
    cluster.apply(service().annotate(ADDRESSES, "node-internal"));
    assert_eq!(cluster.values(KAFKA), ["10.1.0.1", "10.1.0.2"]);
}

#[test]
fn a_name_stays_claimed_while_its_pod_is_unready_or_waits_to_start() {
    let mut cluster = Cluster::new(builtin());
    cluster.apply(service()).apply(slice(false));
    assert!(claimed(&cluster, Kind::Service, "kafka").contains(&"kafka-0.kafka: ".into()));

    cluster.apply(Manifest::slice("s", "kafka", &[]).set("ports", Value::Null));
    assert_eq!(claimed(&cluster, Kind::Service, "kafka"), ["kafka: "]);
    let pod =
        |addresses| Manifest::pod("kafka-0", addresses).set("spec/hostname", "kafka-0").set("spec/subdomain", "kafka");
    cluster.apply(pod(&[]));
    assert_eq!(claimed(&cluster, Kind::Service, "kafka"), ["_sql._tcp.kafka: ", "kafka-0.kafka: ", "kafka: "]);
    assert_eq!(reasons(&cluster, Kind::Pod, "ns", "kafka-0"), []);

    // With an address, the slices speak for it, and it takes no memory.
    cluster.apply(pod(&["10.0.0.1"]));
    assert_eq!(
        (claimed(&cluster, Kind::Service, "kafka"), cluster.index.objects.keys(Kind::Pod)),
        (vec!["kafka: ".into()], vec![])
    );
}

#[test]
fn a_typing_mistake_leaves_every_answer_as_it_is() {
    let mut cluster = Cluster::new(builtin());
    cluster.apply(service()).apply(slice(true));
    cluster.apply(service().annotate(ADDRESSES, "node")).apply(slice(false));
    assert_eq!(reasons(&cluster, Kind::Service, "ns", "kafka"), [Reason::Invalid]);
    let served = |name: &str| nameplate_core::testing::values(&cluster.zone(0).records(&name.parse().unwrap())).len();
    assert_eq!([KAFKA, "kafka-0.kafka.example.com", "_sql._tcp.kafka.example.com"].map(served), [3, 1, 2]);
}

#[test]
fn a_statefulsets_pod_keeps_its_claims_while_it_ends() {
    let mut cluster = Cluster::new(builtin());
    let owner =
        json!([{"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "kafka", "uid": "1", "controller": true}]);
    let pod =
        Manifest::pod("kafka-7", &["10.1.0.1"]).set("spec/hostNetwork", true).set("metadata/ownerReferences", owner);
    let pod = pod.annotate(INTERNAL, "b{ordinal}.example.com,{pod}.example.com");
    cluster.apply(Manifest::node("node-1", &[("InternalIP", "10.1.0.1")])).apply(pod.clone());
    assert_eq!(claimed(&cluster, Kind::Pod, "kafka-7"), ["b7: 10.1.0.1", "kafka-7: 10.1.0.1"]);
    let needs =
        ["b7", "kafka-7"].map(|label| cluster.zone(0).entries()[&key(&format!("{label}.example.com"))].needs.len());
    assert_eq!(needs, [1, 0]);
    cluster.apply(pod.set("metadata/deletionTimestamp", "2026-01-01T00:01:00Z"));
    assert_eq!(claimed(&cluster, Kind::Pod, "kafka-7"), ["b7: ", "kafka-7: "]);
}

#[test]
fn service_srv_gives_the_services_own_name_every_port() {
    let mut cluster = Cluster::new(json!({"zones": [{"name": "cluster.local", "builtin": {}, "serviceSrv": true}]}));
    cluster
        .apply(Manifest::headless("db"))
        .apply(Manifest::slice("s", "db", &[("10.0.0.1", "p", true)]).set("endpoints/0/hostname", "a"));
    let name = "db.ns.svc.cluster.local";
    assert_eq!(cluster.values(name), ["10.0.0.1".into(), format!("0 100 80 a.{name}"), format!("0 100 5432 a.{name}")]);
    assert_eq!(cluster.restarted(Some(json!({}))).values(name), ["10.0.0.1"]);
}

#[test]
fn a_hand_written_map_names_endpoints_and_a_broken_one_is_reported() {
    let mut cluster = Cluster::new(builtin());
    let slice = |map| Manifest::slice("s", "kafka", &[("10.0.0.1", "p", true)]).annotate(HOSTNAMES_MAP, map);
    cluster.apply(service().set("spec/selector", Value::Null)).apply(slice(r#"{"10.0.0.1":{"HostName":"a"}}"#));
    assert_eq!(
        [cluster.values("a.kafka.example.com"), cluster.values("a.kafka.ns.svc.example.com")],
        [["10.0.0.1"]; 2]
    );
    cluster.apply(slice("{")).apply(Manifest::endpoints("kafka", "["));
    assert_eq!(
        [Kind::EndpointSlice, Kind::Endpoints].map(|kind| reasons(
            &cluster,
            kind,
            "ns",
            if kind == Kind::Endpoints { "kafka" } else { "s" }
        )),
        [[Reason::Invalid]; 2]
    );

    // With a selector the map is ours, and is simply written again. A mirrored slice only repeats its Endpoints.
    let mirrored = json!({"kubernetes.io/service-name": "kafka", "endpointslice.kubernetes.io/managed-by": "endpointslicemirroring-controller.k8s.io"});
    cluster.apply(service()).apply(slice("{").set("metadata/labels", mirrored));
    assert_eq!(
        [reasons(&cluster, Kind::Endpoints, "ns", "kafka"), reasons(&cluster, Kind::EndpointSlice, "ns", "s")],
        [[]; 2]
    );
}

#[test]
fn a_pods_hostname_does_not_lead_into_a_reserved_domain() {
    let mut config = builtin();
    config["policies"] = json!([{"namespaces": ["other"], "reservedNames": ["kafka-0.kafka.example.com"]}]);
    let mut cluster = Cluster::new(config);
    cluster.apply(service()).apply(slice(true));
    assert_eq!(cluster.values("kafka-0.kafka.example.com"), NONE);
    assert_eq!(cluster.values("kafka-1.kafka.example.com"), ["10.0.0.2"]);
}
