//! What a new pod is given, and that nothing else about it changes.

use super::*;

#[test]
fn a_pod_knows_its_name_and_another_resolves_it() {
    let cluster = Cluster::shared();
    let (default, _turn) = default_namespace(&cluster);
    let example = repository("examples/demo/named-pod.yaml").display().to_string();
    let name = "db-0.db.default.svc.cluster.local";
    let applied = default.kubectl(["apply", "-f", &example]);
    applied.ok();
    assert_eq!(applied.stderr, "");
    cluster.apply(Object::pod("client")).ok();

    let address = default.await_ready("db");
    assert_eq!(default.exec("db", "hostname -f").ok(), name);
    assert_eq!(intent(&default.get("pod/db")), json!({"v": 1, "hostname": "db-0", "subdomain": "db", "fqdn": name}));

    cluster.await_ready("client");
    let lookup = || cluster.exec("client", ["nslookup", "-type=a", name]).stdout;
    let answer = eventually("the other pod to resolve it", lookup, |answer| answer.contains(&format!(" {address}\n")));
    assert!(answer.contains(&CLUSTER_DNS.to_string()), "{answer}");
}

#[test]
fn fields_that_we_do_not_know_survive() {
    let cluster = Cluster::shared();
    let pod = Object::pod("db")
        .annotate("example.com/note", "\"quoted\"\n\u{1f4db}")
        .set("/spec/os/name", "linux")
        .set("/spec/schedulingGates", json!([{"name": "example.com/wait"}]))
        .set("/spec/securityContext/appArmorProfile/type", "RuntimeDefault")
        .set("/spec/containers/0/lifecycle/preStop/sleep/seconds", 1)
        .set("/spec/terminationGracePeriodSeconds", 5);
    let plain = cluster.dry_run(&pod).json();
    let stamped = Object(cluster.dry_run(pod.annotate(HOSTNAME, "db-0").annotate(SUBDOMAIN, "db")).json());

    let expected = Object(plain).set("/spec/hostname", "db-0").set("/spec/subdomain", "db");
    let expected = expected.annotate(HOSTNAME, "db-0").annotate(SUBDOMAIN, "db");
    let expected = expected.annotate(INTENT, text(&stamped.0["metadata"]["annotations"][INTENT]));
    let settled = |pod: Object| pod.unset("/metadata/uid").unset("/metadata/creationTimestamp").unset("/status");
    assert_eq!(settled(stamped), settled(expected));
}

#[test]
fn a_pod_without_annotations_is_admitted_as_it_is() {
    let cluster = Cluster::shared();
    // This field alone sends it to the webhook.
    let pod = Object::pod("db").set("/spec/setHostnameAsFQDN", true).set("/spec/subdomain", "db");
    let stored = cluster.dry_run(pod.clone().set("/spec/hostname", "db-0")).json();
    assert_eq!((text(&stored["spec"]["hostname"]), text(&stored["spec"]["subdomain"])), ("db-0", "db"));
    cluster.dry_run(pod.set("/spec/hostname", "a".repeat(60))).refused_with(&["spec.setHostnameAsFQDN", "at most 64"]);
}

#[test]
fn our_own_output_comes_back_unchanged() {
    let cluster = Cluster::shared();
    let pod = Object::pod("").set("/metadata", json!({"generateName": "web-"}));
    let first = cluster.dry_run(pod.annotate(PATTERN, "{pod}").annotate(SUBDOMAIN, "web")).json();
    assert_eq!(first["spec"]["hostname"], first["metadata"]["name"]);

    let second = cluster.dry_run(&first).json();
    for field in ["/metadata/name", "/metadata/annotations", "/spec"] {
        assert_eq!(second.pointer(field), first.pointer(field), "{field}");
    }
}

#[test]
fn a_forged_stamp_is_replaced_and_an_outdated_one_removed() {
    let cluster = Cluster::shared();
    let forged = r#"{"v":1,"hostname":"bank"}"#;
    let pod = Object::pod("db").annotate(HOSTNAME, "db-0").set("/spec/schedulerName", "none");
    cluster.create(pod.annotate(INTENT, forged)).ok();
    assert_eq!(intent(&cluster.get("pod/db"))["hostname"], "db-0");

    cluster.patch("pod/db", annotation(INTENT, Some(forged))).ok();
    assert_eq!(intent(&cluster.get("pod/db"))["hostname"], "db-0");

    cluster.patch("pod/db", annotation(HOSTNAME, None)).ok();
    let pod = cluster.get("pod/db");
    assert_eq!((&pod["metadata"]["annotations"][INTENT], text(&pod["spec"]["hostname"])), (&Value::Null, "db-0"));
}
