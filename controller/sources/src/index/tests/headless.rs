use nameplate_core::testing::seeded;
use proptest::prelude::*;

use super::*;
use crate::CONDITION;

const DB: &str = "db.ns.svc.cluster.local";

fn cluster() -> Cluster {
    let mut cluster = Cluster::new(json!({}));
    cluster.apply(Manifest::headless("db"));
    cluster
}

fn below(cluster: &Cluster, labels: &str) -> Vec<String> {
    cluster.values(&format!("{labels}.{DB}"))
}

#[test]
fn ready_endpoints_get_the_records_of_the_specification() {
    let mut cluster = cluster();
    cluster.apply(named_pod("p", "db-0", "10.0.0.1")).apply(named_pod("q", "db-1", "10.0.0.2"));
    cluster.apply(Manifest::slice(
        "v4",
        "db",
        &[("10.0.0.1", "p", true), ("10.0.0.2", "q", false), ("10.0.0.3", "r", true)],
    ));
    cluster.apply(Manifest::slice("v6", "db", &[("fd00::1", "p", true), ("fd00:1::", "r", true)]));
    assert_eq!(cluster.values(DB), ["10.0.0.1", "10.0.0.3", "fd00::1", "fd00:1::"]);
    assert_eq!(below(&cluster, "db-0"), ["10.0.0.1", "fd00::1"]);
    assert_eq!(below(&cluster, "db-1"), NONE);
    assert_eq!(below(&cluster, "fd00-1--0"), ["fd00:1::"]);
    assert_eq!(
        below(&cluster, "_sql._tcp"),
        ["10-0-0-3", "db-0", "fd00-1--0"].map(|host| format!("0 100 5432 {host}.{DB}"))
    );
}

#[test]
fn a_service_is_published_only_while_it_is_headless_and_has_a_named_endpoint() {
    let mut cluster = cluster();
    cluster.apply(Manifest::slice("s", "db", &[("10.0.0.1", "p", true)]));
    assert_eq!(cluster.values(DB), NONE);
    cluster.apply(Manifest::slice("t", "db", &[("10.0.0.2", "q", false)]).set("endpoints/0/hostname", "web-0"));
    assert_eq!(cluster.values(DB), ["10.0.0.1"]);
    cluster.apply(Manifest::headless("db").set("spec/clusterIP", "10.96.0.5"));
    assert_eq!(cluster.values(DB), NONE);
    cluster.apply(Manifest::headless("db")).delete(Kind::EndpointSlice, "t");
    assert_eq!(cluster.zone(0).served(), 0);
}

#[test]
fn a_renamed_pod_is_served_under_its_annotation() {
    let mut cluster = cluster();
    cluster.apply(Manifest::slice("s", "db", &[("10.0.0.1", "p", true)]).set("endpoints/0/hostname", "old"));
    cluster.apply(named_pod("p", "new", "10.0.0.1").set("spec/hostname", "old").set("spec/subdomain", "db"));
    assert_eq!((below(&cluster, "old"), below(&cluster, "new")), (vec![], vec!["10.0.0.1".into()]));
    assert_eq!(reasons(&cluster, Kind::Pod, "ns", "p"), [Reason::Unstamped]);
}

#[test]
fn an_endpoint_in_two_slices_stays_until_it_has_left_both() {
    let mut cluster = cluster();
    cluster.apply(named_pod("p", "a", "10.0.0.1"));
    for slice in ["s", "t"] {
        cluster.apply(Manifest::slice(slice, "db", &[("10.0.0.1", "p", true)]));
    }
    assert_eq!(below(cluster.delete(Kind::EndpointSlice, "s"), "a"), ["10.0.0.1"]);
    assert_eq!(below(cluster.delete(Kind::EndpointSlice, "t"), "a"), NONE);
}

#[test]
fn a_map_is_read_only_without_a_selector() {
    let mut cluster = cluster();
    cluster.apply(Manifest::slice("s", "db", &[("fd00::1", "p", true)]));
    cluster.apply(Manifest::endpoints("db", r#"{"FD00:0::1":{"hostname":"mine"}}"#));
    assert_eq!(below(&cluster, "mine"), NONE);
    cluster.apply(Manifest::headless("db").set("spec/selector", Value::Null));
    assert_eq!(below(&cluster, "mine"), ["fd00::1"]);
    assert!(cluster.index.hostnames_map(&Key::new("ns", "db"), &[]).is_none());
    assert_eq!(below(cluster.delete(Kind::Endpoints, "db"), "mine"), NONE);
}

#[test]
fn the_map_lists_pods_that_take_their_name_from_annotations() {
    let mut cluster = cluster();
    cluster.apply(named_pod("both", "a", "10.0.0.1"));
    cluster.apply(Manifest::pod("half", &[]).annotate(SUBDOMAIN, "db").set("spec/hostname", "b"));
    cluster.apply(named_pod("elsewhere", "c", "10.0.0.3").annotate(SUBDOMAIN, "other"));
    cluster
        .apply(Manifest::pod("fields", &[]).annotate(TTL, "5").set("spec/hostname", "d").set("spec/subdomain", "db"));
    cluster.apply(named_pod("invalid", "E", "10.0.0.5"));
    let pods = ["both", "half", "elsewhere", "fields", "invalid", "unknown"].into_iter().zip(1..);
    let addresses: Vec<_> = pods.map(|(pod, last)| ([10, 0, 0, last].into(), PodRef::new(pod, None))).collect();
    let map = cluster.index.hostnames_map(&Key::new("ns", "db"), &addresses).unwrap();
    assert_eq!(map.to_json(), r#"{"10.0.0.1":{"HostName":"a"},"10.0.0.2":{"HostName":"b"}}"#);
}

#[test]
fn a_gated_pod_goes_by_its_containers() {
    let mut cluster = cluster();
    let gated = named_pod("p", "a", "10.0.0.1").set("spec/readinessGates", json!([{"conditionType": CONDITION}]));
    cluster.apply(Manifest::slice("s", "db", &[("10.0.0.1", "p", false)]));
    assert_eq!(below(cluster.apply(gated.clone().condition("ContainersReady", false)), "a"), NONE);
    let ready = gated.condition("ContainersReady", true);
    assert_eq!(below(cluster.apply(ready.clone()), "a"), ["10.0.0.1"]);
    assert_eq!(below(cluster.apply(ready.set("metadata/deletionTimestamp", "2026-01-01T00:01:00Z")), "a"), NONE);
}

#[test]
fn a_gated_pod_counts_as_ready_only_while_it_waits_for_nothing_else() {
    let zone = json!({"name": "cluster.local", "sources": ["headless", "annotations"], "builtin": {}});
    let mut cluster = Cluster::new(json!({"zones": [zone]}));
    cluster.apply(Manifest::headless("db")).apply(Manifest::slice("s", "db", &[("10.0.0.1", "p", false)]));
    // Each condition is its status, its reason, and the second of its last change.
    let pod = |other: &str, ours: (&str, &str, u8), ready: (&str, &str, u8)| {
        let all =
            [("ContainersReady", ("True", "", 0)), ("other", (other, "", 0)), (CONDITION, ours), ("Ready", ready)];
        let conditions = all.map(|(kind, (status, reason, second))| {
            let time = format!("2026-01-01T00:00:0{second}Z");
            json!({"type": kind, "status": status, "reason": reason, "lastTransitionTime": time})
        });
        let gates = json!([{"conditionType": CONDITION}, {"conditionType": "other"}]);
        named_pod("p", "a", "10.0.0.1").set("spec/readinessGates", gates).set("status/conditions", conditions.to_vec())
    };
    let (shut, open, waiting) = (("False", "", 1), ("True", "", 2), ("False", "ReadinessGatesNotReady", 1));
    for (what, pod, is_published) in [
        ("another gate is shut", pod("False", shut, waiting), false),
        ("only ours is shut", pod("True", shut, waiting), true),
        ("the kubelet has yet to see it open", pod("True", open, waiting), true),
        ("the slice has yet to follow", pod("True", open, ("True", "", 3)), true),
        ("the other gate shuts again", pod("False", open, waiting), false),
        ("the node has died", pod("True", open, ("False", "", 4)), false),
        ("the same, with a reason", pod("True", open, ("False", "NodeNotReady", 4)), false),
    ] {
        assert_eq!(!below(cluster.apply(pod), "a").is_empty(), is_published, "{what}");
    }
    cluster.apply(pod("True", open, waiting));
    assert_eq!(below(cluster.apply(Manifest::node("node-1", &[]).condition("Ready", false)), "a"), NONE);
    assert_eq!(below(cluster.apply(Manifest::node("node-1", &[])), "a"), ["10.0.0.1"]);
}

#[test]
fn an_endpoint_of_the_last_pod_of_a_name_is_not_the_new_pods() {
    let zone = json!({"name": "cluster.local", "sources": ["headless", "annotations"], "builtin": {}});
    let mut cluster = Cluster::new(json!({"externalDnsAnnotations": true, "zones": [zone]}));
    let pod = |host, address| named_pod("p", host, address).set("spec/hostname", host).set("metadata/uid", host);
    let slice =
        |uid, address| Manifest::slice("s", "db", &[(address, "p", true)]).set("endpoints/0/targetRef/uid", uid);
    let map = |cluster: &Cluster, uid| {
        let addresses = [([10, 0, 0, 1].into(), PodRef::new("p", Some(uid)))];
        cluster.index.hostnames_map(&Key::new("ns", "db"), &addresses).unwrap().to_json()
    };
    cluster.apply(Manifest::headless("db").theirs("hostname", "db.cluster.local"));
    cluster.apply(pod("old", "10.0.0.1")).apply(slice("old", "10.0.0.1"));
    assert_eq!([below(&cluster, "old"), cluster.values("old.db.cluster.local")], [["10.0.0.1"]; 2]);
    assert_eq!(map(&cluster, "old"), r#"{"10.0.0.1":{"HostName":"old"}}"#);

    cluster.apply(pod("new", "10.0.0.2"));
    assert_eq!([below(&cluster, "new"), cluster.values("new.db.cluster.local")], [NONE; 2]);
    assert_eq!(map(&cluster, "old"), "{}");
    cluster.apply(slice("new", "10.0.0.2"));
    assert_eq!([below(&cluster, "new"), cluster.values("new.db.cluster.local")], [["10.0.0.2"]; 2]);
}

#[test]
fn the_report_names_the_first_missing_link() {
    let mut cluster = Cluster::new(json!({}));
    let pod = named_pod("p", "a", "10.0.0.1").set("spec/hostname", "a").set("spec/subdomain", "db");
    let mut after = |manifest| reasons(cluster.apply(manifest), Kind::Pod, "ns", "p");
    assert_eq!(after(pod.clone().set("status/podIPs", Value::Null)), [Reason::NoService]);
    assert_eq!(after(Manifest::headless("db")), [Reason::NoAddress]);
    assert_eq!(after(pod), [Reason::NotSelected]);
    assert_eq!(after(Manifest::slice("s", "db", &[("10.0.0.1", "p", false)])), [Reason::NotReady]);
    assert_eq!(after(Manifest::slice("s", "db", &[("10.0.0.1", "p", true)])), []);
}

/// A change to one of a few objects, or its deletion.
fn change() -> impl Strategy<Value = (Manifest, bool)> {
    let service = || prop::sample::select(vec!["db", "web"]);
    let pod = (0..4, 0..3, service()).prop_map(|(pod, host, service): (i32, i32, _)| {
        named_pod(&format!("p{pod}"), &format!("h{host}"), "10.0.0.1").annotate(SUBDOMAIN, service)
    });
    let slice = (0..3, service(), prop::collection::vec((0..4, 0..4, any::<bool>()), 0..4), 1..3).prop_map(
        |(slice, service, endpoints, port): (i32, _, Vec<(i32, i32, bool)>, i32)| {
            let texts: Vec<_> =
                endpoints.iter().map(|(ip, pod, ready)| (format!("10.0.0.{ip}"), format!("p{pod}"), *ready)).collect();
            let endpoints: Vec<_> = texts.iter().map(|(ip, pod, ready)| (&**ip, &**pod, *ready)).collect();
            Manifest::slice(&format!("s{slice}"), service, &endpoints).set("ports/0/port", port)
        },
    );
    let shape = prop::sample::select(vec![
        json!({"clusterIP": "None", "selector": {"a": "b"}}),
        json!({"clusterIP": "None"}),
        json!({}),
    ]);
    let services = (service(), shape).prop_map(|(service, spec)| Manifest::headless(service).set("spec", spec));
    let map = (service(), 0..4).prop_map(|(service, ip): (_, i32)| {
        Manifest::endpoints(service, &format!(r#"{{"10.0.0.{ip}":{{"HostName":"mapped"}}}}"#))
    });
    (prop_oneof![3 => pod, 3 => slice, 2 => services, 1 => map], prop::bool::weighted(0.2))
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn changes_one_by_one_give_what_a_fresh_list_gives(changes in prop::collection::vec(change(), 1..40)) {
        let dump = |cluster: &Cluster| {
            let names = cluster.zone(0).keys();
            names.into_iter().map(|name| (cluster.values(name.name().as_str()), name)).collect::<HashSet<_>>()
        };
        let mut cluster = cluster();
        for (manifest, is_deleted) in changes {
            if is_deleted {
                cluster.delete(manifest.0, &manifest.key().name);
            } else {
                cluster.apply(manifest);
            }
            prop_assert_eq!(dump(&cluster), dump(&cluster.restarted(None)));
        }
    }
}
