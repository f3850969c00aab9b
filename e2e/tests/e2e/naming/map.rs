//! The hostnames-map: ours where a Service has a selector, and the user's where it has none.

use super::*;

#[test]
fn follows_pods_that_are_added_renamed_unready_and_deleted() {
    let cluster = Cluster::shared();
    let probe =
        json!({"exec": {"command": ["test", "!", "-e", "/tmp/unready"]}, "periodSeconds": 1, "timeoutSeconds": 20});
    cluster.apply(Object::headless("db")).ok();
    cluster.apply(Object::pod("unnamed").label("app", "db")).ok();
    cluster.apply(named_pod("other", "other", "elsewhere").label("app", "db")).ok();
    cluster.apply(named_pod("a", "db-0", "db").set("/spec/containers/0/readinessProbe", probe)).ok();
    let [a, ..] = ["a", "unnamed", "other"].map(|pod| cluster.await_ready(pod));
    await_map(&cluster, "db", &[(&a, "db-0")]);

    cluster.apply(named_pod("b", "db-1", "db")).ok();
    let b = cluster.await_ready("b");
    await_map(&cluster, "db", &[(&a, "db-0"), (&b, "db-1")]);
    await_everywhere(&cluster, "db-1.db", &[&b]);

    let renamed = cluster.patch("pod/b", annotation(HOSTNAME, Some("primary")));
    renamed.ok();
    assert!(renamed.stderr.contains("does not rename a running pod in cluster DNS"), "{renamed:?}");
    await_map(&cluster, "db", &[(&a, "db-0"), (&b, "primary")]);
    await_builtin(&cluster, "primary.db", &[&b]);
    await_builtin(&cluster, "db-1.db", &[]);

    // An unready pod leaves DNS, and stays in the map.
    await_everywhere(&cluster, "db-0.db", &[&a]);
    cluster.exec("a", "touch /tmp/unready").ok();
    await_everywhere(&cluster, "db-0.db", &[]);
    cluster.kubectl("delete pod b").ok();
    await_map(&cluster, "db", &[(&a, "db-0")]);

    cluster.kubectl("delete pod a").ok();
    await_map(&cluster, "db", &[]);
}

#[test]
fn is_put_back_when_it_is_edited() {
    let cluster = Cluster::shared();
    cluster.put([Object::headless("db"), named_pod("a", "db-0", "db")]);
    let address = cluster.await_ready("a");
    await_map(&cluster, "db", &[(&address, "db-0")]);

    cluster.patch("endpoints/db", annotation("example.com/kept", Some("yes"))).ok();
    for edit in [Some(&*map_text([(&*address, "bank")])), None] {
        cluster.patch("endpoints/db", annotation(MAP, edit)).ok();
        await_map(&cluster, "db", &[(&address, "db-0")]);
    }
    assert_eq!(cluster.get("endpoints/db")["metadata"]["annotations"]["example.com/kept"], "yes");
    await_everywhere(&cluster, "bank.db", &[]);
}

#[test]
fn covers_pods_that_are_older_than_the_install() {
    let cluster = Cluster::empty();
    cluster.put([Object::headless("db"), named_pod("old", "db-0", "db"), named_pod("bad", "DB_1", "db")]);
    let [old, _] = ["old", "bad"].map(|pod| cluster.await_ready(pod));
    assert_eq!(cluster.get("pod/old")["spec"]["hostname"], Value::Null);

    cluster.install("").ok();
    await_map(&cluster, "db", &[(&old, "db-0")]);
    await_builtin(&cluster, "db-0.db", &[&old]);
}

#[test]
fn a_hand_written_one_resolves_through_coredns() {
    let cluster = Cluster::shared();
    let addresses = ["192.0.2.1", "192.0.2.2"];
    let apply = |map: &str| cluster.apply(endpoints("legacy", &addresses, map)).ok();
    cluster.apply(Object::headless("legacy").unset("/spec/selector")).ok();

    let as_typed = r#"{ "192.0.2.2": {"hostname": "mail", "rack": 7}, "192.0.2.1": {"HostName": "web"} }"#;
    apply(as_typed);
    await_everywhere(&cluster, "web.legacy", &["192.0.2.1"]);
    await_everywhere(&cluster, "mail.legacy", &["192.0.2.2"]);
    assert_eq!(cluster.get("endpoints/legacy")["metadata"]["annotations"][MAP], as_typed);

    // An entry that changes or leaves takes its copy with it.
    cluster.patch("endpoints/legacy", annotation(MAP, Some(&map_text([("192.0.2.1", "www")])))).ok();
    await_everywhere(&cluster, "www.legacy", &["192.0.2.1"]);
    await_everywhere(&cluster, "web.legacy", &[]);
    await_everywhere(&cluster, "mail.legacy", &[]);

    cluster.patch("endpoints/legacy", annotation(MAP, None)).ok();
    await_everywhere(&cluster, "www.legacy", &[]);
}

#[test]
fn two_replicas_with_one_name_draw_a_warning_and_share_it() {
    let cluster = Cluster::shared();
    cluster.apply(Object::headless("pool")).ok();
    let pool = Object::workload("Deployment", "pool").set("/spec/replicas", 2);
    let applied = cluster.apply(pool.annotate_template(HOSTNAME, "worker").annotate_template(SUBDOMAIN, "pool"));
    applied.ok();
    assert!(applied.stderr.starts_with("Warning: ") && applied.stderr.contains("[shared-hostname]"), "{applied:?}");

    let pods = await_pods(&cluster, "pool", 2, |pod| pod["spec"]["hostname"] == "worker");
    let [first, second] = [0, 1].map(|index| text(&pods[index]["status"]["podIP"]));
    await_map(&cluster, "pool", &[(first, "worker"), (second, "worker")]);
    await_everywhere(&cluster, "worker.pool", &[first, second]);
}

/// No kubelet here could run so many, so their status is given by hand.
#[test]
fn of_1200_pods_dns_has_all_and_the_map_has_those_in_the_endpoints() {
    let plane = Plane::with_controllers();
    let controller = Controller::run(&plane, "");
    let names: BTreeMap<_, _> =
        (0..1200).map(|n| (format!("10.1.{}.{}", n / 200, n % 200 + 1), format!("w-{n}"))).collect();
    plane.put([Object::node("node-1", &[("InternalIP", "192.0.2.1")])]);
    plane.put(names.iter().map(|(address, name)| named_pod(name, name, "big").running("node-1", &[address])));
    plane.put([Object::headless("big")]);

    let addresses: Vec<_> = names.keys().map(String::as_str).collect();
    dns::await_values(controller.dns(), &fqdn(&plane, "big"), RecordType::A, &addresses);
    for (address, name) in &names {
        dns::await_values(controller.dns(), &fqdn(&plane, &format!("{name}.big")), RecordType::A, &[address]);
    }

    let listed_and_mapped = || {
        let endpoints = plane.try_get("endpoints/big")?;
        let listed: Vec<_> =
            endpoints["subsets"][0]["addresses"].as_array()?.iter().map(|at| text(&at["ip"])).collect();
        let expected = map_text(listed.iter().map(|address| (*address, &*names[*address])));
        Some((listed.len(), endpoints["metadata"]["annotations"][MAP] == expected))
    };
    eventually_eq(
        "the number of addresses, and whether the map has just those,",
        listed_and_mapped,
        Some((1000, true)),
    );
}
