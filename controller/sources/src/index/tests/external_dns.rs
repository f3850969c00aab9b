use super::*;

const WEB: &str = "web.example.com";
const INSIDE: &str = "inside.example.com";

impl Manifest {
    pub(super) fn theirs(self, suffix: &str, value: &str) -> Self {
        self.annotate(&format!("external-dns.kubernetes.io/{suffix}"), value)
    }

    fn named(self) -> Self {
        self.theirs("hostname", WEB).theirs("internal-hostname", INSIDE)
    }
}

fn cluster() -> Cluster {
    cluster_with(builtin())
}

fn cluster_with(mut config: Value) -> Cluster {
    config["externalDnsAnnotations"] = true.into();
    let mut cluster = Cluster::new(config);
    let addresses = [("InternalIP", "10.0.0.1"), ("InternalIP", "2001:db8::1"), ("ExternalIP", "198.51.100.1")];
    cluster.apply(Manifest::node("node-1", &addresses));
    cluster.apply(
        Manifest::node("node-2", &[("InternalIP", "10.0.0.2"), ("ExternalIP", "198.51.100.2")])
            .condition("Ready", false),
    );
    cluster
}

fn service(spec: Value) -> Manifest {
    Manifest::balancer("web", "", &["192.0.2.1"]).set("spec", spec).named()
}

fn both(cluster: &mut Cluster, manifest: Manifest) -> [String; 2] {
    cluster.apply(manifest);
    [WEB, INSIDE].map(|name| cluster.values(name).join(" "))
}

#[test]
fn a_pod_gives_its_nodes_public_addresses_or_its_first_own() {
    let (mut cluster, pod) = (cluster(), Manifest::pod("p", &["10.1.0.1", "fd00::1"]).named());
    assert_eq!(both(&mut cluster, pod.clone()), ["198.51.100.1 2001:db8::1", "10.1.0.1"]);
    assert_eq!(both(&mut cluster, Manifest::node("node-1", &[("ExternalIP", "198.51.100.9")]))[0], "198.51.100.9");
    assert_eq!(both(&mut cluster, pod.theirs("target", "lb.test")), ["lb.test", "lb.test"]);
}

#[test]
fn each_type_of_service_gives_its_own_addresses() {
    let mut cluster = cluster();
    for (spec, expected) in [
        (json!({"type": "LoadBalancer", "clusterIP": "10.96.0.1"}), ["192.0.2.1", "10.96.0.1"]),
        (
            json!({"type": "LoadBalancer", "clusterIP": "10.96.0.1", "externalIPs": ["192.0.2.7"]}),
            ["192.0.2.7", "10.96.0.1"],
        ),
        (json!({"type": "ClusterIP", "clusterIP": "10.96.0.1", "externalIPs": ["192.0.2.7"]}), ["", "10.96.0.1"]),
        (json!({"type": "ExternalName", "externalName": "db.test."}), ["db.test", "db.test"]),
        (
            json!({"type": "ExternalName", "externalName": "db.test", "externalIPs": ["192.0.2.7"]}),
            ["192.0.2.7", "192.0.2.7"],
        ),
        (json!({"type": "NodePort"}), ["198.51.100.1 198.51.100.2"; 2]),
    ] {
        assert_eq!(both(&mut cluster, service(spec.clone())), expected, "{spec}");
        assert_eq!(both(&mut cluster, service(spec).theirs("target", "192.0.2.9")), ["192.0.2.9"; 2]);
    }
}

#[test]
fn a_node_port_follows_access_cordons_and_the_best_local_pods() {
    let mut cluster = cluster();
    let private = service(json!({"type": "NodePort"})).theirs("access", "private");
    assert_eq!(both(&mut cluster, private)[0], "10.0.0.1 10.0.0.2 2001:db8::1");
    cluster.apply(service(json!({"type": "NodePort", "externalTrafficPolicy": "Local"})));
    let slice = Manifest::slice("s", "web", &[("10.1.0.1", "p", false), ("10.1.0.2", "q", false)]);
    let slice = slice.set("endpoints/0/nodeName", "node-1").set("endpoints/1/nodeName", "node-2");
    assert_eq!(both(&mut cluster, slice.clone())[0], "198.51.100.1 198.51.100.2");
    let slice = slice.set("endpoints/1/conditions/serving", true);
    assert_eq!(both(&mut cluster, slice.clone())[0], "198.51.100.2");
    assert_eq!(both(&mut cluster, slice.set("endpoints/0/conditions/ready", true))[0], "198.51.100.1");
    let cordoned = Manifest::node("node-1", &[("ExternalIP", "198.51.100.1")]).set("spec/unschedulable", true);
    assert_eq!(both(&mut cluster, cordoned)[0], "");
}

#[test]
fn a_headless_service_names_each_ready_pod_that_has_a_hostname() {
    let mut cluster = cluster();
    let (headless, first) = (Manifest::headless("web").named(), "web-0.web.example.com");
    let slice =
        Manifest::slice("s", "web", &[("10.1.0.1", "p", true), ("10.1.0.2", "q", true), ("10.1.0.3", "r", false)]);
    cluster.apply(headless.clone()).apply(slice.set("endpoints/0/nodeName", "node-1"));
    let pod = Manifest::pod("p", &["10.1.0.1"]).set("spec/hostname", "web-0");
    assert_eq!(both(&mut cluster, pod.clone()), ["10.1.0.1 10.1.0.2"; 2]);
    assert_eq!([cluster.values(first), cluster.values("web-0.inside.example.com")], [["10.1.0.1"]; 2]);
    assert!(!cluster.index.subject(&pod.key().of(Kind::Pod)).unwrap().has_condition);

    assert_eq!(cluster.apply(headless.clone().theirs("endpoints-type", "HostIP")).values(first), ["10.0.0.1"]);
    assert_eq!(
        cluster.apply(headless.clone().theirs("endpoints-type", "NodeExternalIP")).values(first),
        ["198.51.100.1"]
    );
    assert_eq!(cluster.apply(pod.theirs("target", "192.0.2.5")).values(first), ["192.0.2.5"]);
    assert_eq!(cluster.apply(headless.clone().theirs("target", "192.0.2.6")).values(first), NONE);
    assert_eq!(both(&mut cluster, headless.set("spec/selector", Value::Null)), [""; 2]);
}

#[test]
fn an_ingress_follows_its_target_and_a_weighted_name_is_reported() {
    let mut cluster = cluster();
    let ingress = Manifest::ingress("web", &[WEB], &["192.0.2.1"]).theirs("target", "lb.test");
    assert_eq!(cluster.apply(ingress.clone()).values(WEB), ["lb.test"]);
    assert_eq!(cluster.apply(ingress.theirs("set-identifier", "blue")).values(WEB), NONE);
    assert_eq!(reasons(&cluster, Kind::Ingress, "ns", "web"), [Reason::NoEffect, Reason::OutsideCname]);
}

#[test]
fn a_builtin_name_that_gains_a_routing_policy_keeps_its_answer_in_every_replica() {
    let served = |cluster: &Cluster| nameplate_core::testing::values(&cluster.zone(0).records(key(WEB).name()));
    let service = |address| Manifest::balancer("web", "", &[address]).theirs("hostname", WEB);
    let mut cluster = cluster();
    cluster.apply(service("192.0.2.1")).apply(service("192.0.2.2").theirs("set-identifier", "blue"));
    assert_eq!(served(&cluster), ["192.0.2.1"]);

    // A replica that starts later has only the leader's ledger to go by.
    let answer = &cluster.zone(0).entries()[&key(WEB)].answer;
    let entry = json!({"source": "annotations", "holder": {"namespace": "ns"}, "answer": answer});
    let page = json!({"v": 1, "zone": "example.com", "config": "", "adoption": "", "names": {WEB: entry}});
    assert_eq!(served(&cluster.apply(Manifest::page("p", &page)).restarted(None)), ["192.0.2.1"]);
    assert_eq!(served(cluster.delete(Kind::Service, "web")), NONE);
}

#[test]
fn an_explicit_target_beats_the_addresses_that_the_same_object_gives_the_name() {
    let service =
        Manifest::balancer("web", WEB, &["192.0.2.1"]).theirs("hostname", WEB).theirs("target", "tunnel.test");
    assert_eq!(cluster().apply(service).values(WEB), ["tunnel.test"]);
}

#[test]
fn service_addresses_change_the_answer_in_their_zone_alone() {
    let slice = Manifest::slice("s", "web", &[("10.1.0.1", "p", true), ("10.1.0.2", "q", false)]);
    let cordoned = Manifest::node("node-3", &[("ExternalIP", "198.51.100.3")]).set("spec/unschedulable", true);
    let (headless, node_port) = (Manifest::headless("web").named(), service(json!({"type": "NodePort"})));
    let nodes = "198.51.100.1 198.51.100.2";
    for (option, object, usual, changed) in [
        ("clusterIP", service(json!({"type": "ClusterIP", "clusterIP": "10.96.0.1"})), "", "10.96.0.1".into()),
        ("hostIP", headless.clone(), "10.1.0.1", "10.0.0.1".into()),
        ("notReady", headless, "10.1.0.1", "10.1.0.1 10.1.0.2".into()),
        ("cordonedNodes", node_port.clone(), nodes, format!("{nodes} 198.51.100.3")),
        ("internalIPv6", node_port, nodes, format!("{nodes} 2001:db8::1")),
    ] {
        let other = json!({"id": "other", "name": "example.com", "route53": {}, "serviceAddresses": {option: true}});
        let mut cluster = cluster_with(json!({"zones": [builtin()["zones"][0], other]}));
        cluster.apply(cordoned.clone()).apply(slice.clone().set("endpoints/0/nodeName", "node-1")).apply(object);
        let asked = |zone| {
            let (claim, _) = cluster.zone(zone).status(&key(WEB), &Key::new("ns", "web").of(Kind::Service)).unwrap();
            claim
                .targets
                .iter()
                .map(|it| nameplate_core::record::Value::from(it).to_string())
                .collect::<Vec<_>>()
                .join(" ")
        };
        assert_eq!([asked(0), asked(1)], [usual.into(), changed], "{option}");
    }
}
