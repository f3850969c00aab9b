//! A webhook that is down, or that came after the workloads, stops as little as it can.

use std::fs;

use super::*;

/// The same image by another name, which is a change to Kubernetes.
const NEW_IMAGE: &str = "docker.io/library/busybox:stable";

fn runs_new_image(pod: &Value) -> bool {
    pod["spec"]["containers"][0]["image"] == NEW_IMAGE
}

#[test]
fn with_the_webhook_down_only_new_and_changed_names_wait() {
    let cluster = Cluster::exclusive();
    let legacy = endpoints("legacy", &["192.0.2.1"], &map_text([("192.0.2.1", "web")]));
    cluster.put([Object::headless("web"), Object::headless("db"), named_pod("db", "db-0", "db")]);
    cluster.put([per_replica("Deployment", "web")]);
    cluster.put(["StatefulSet", "DaemonSet", "CronJob"].map(|kind| per_replica(kind, &kind.to_lowercase())));
    cluster.apply(&legacy).ok();
    for app in ["db", "web", "statefulset", "daemonset"] {
        await_pods(&cluster, app, 1, |pod| !intent(pod).is_null());
    }
    stop_webhook(&cluster);

    objects_without_our_annotations_pass(&cluster);
    exempt_namespaces_and_mirror_pods_pass(&cluster);
    updates_that_change_nothing_we_read_pass(&cluster);
    workloads_keep_rolling(&cluster);

    cluster.apply(per_replica("Deployment", "new")).refused_with(&[UNREACHABLE]);
    cluster.apply(Object::pod("new").set("/spec/setHostnameAsFQDN", true)).refused_with(&[UNREACHABLE]);
    cluster.patch("pod/db", annotation(HOSTNAME, Some("db-1"))).refused_with(&[UNREACHABLE]);
    cluster.apply(per_replica("Deployment", "web").annotate_template(SUBDOMAIN, "db")).refused_with(&[UNREACHABLE]);
    cluster.apply(&legacy).refused_with(&[UNREACHABLE]);

    let everything =
        "pod/db endpoints/legacy deployment/web statefulset/statefulset daemonset/daemonset cronjob/cronjob";
    cluster.kubectl(format!("delete {everything}")).ok();
    await_map(&cluster, "db", &[]);
    await_pods(&cluster, "web", 0, |_| true);
}

fn objects_without_our_annotations_pass(cluster: &Cluster) {
    let others = [Object::pod("plain"), Object::headless("plain"), Object::new("Endpoints", "plain")];
    let objects = others.into_iter().chain(TEMPLATE_KINDS.map(|kind| Object::workload(kind, "plain")));
    let objects: Vec<_> = objects.map(|object| object.annotate("example.com/hostname", "Not_Ours").0).collect();
    cluster.dry_run(json!({"apiVersion": "v1", "kind": "List", "items": objects})).ok();
}

fn exempt_namespaces_and_mirror_pods_pass(cluster: &Cluster) {
    for namespace in ["kube-system", RELEASE_NAMESPACE] {
        cluster.within(namespace).dry_run(per_replica("Deployment", "exempt")).ok();
    }
    cluster.within("kube-system").dry_run(named_pod("exempt", "exempt", "db")).ok();

    let manifest = named_pod("static", "static", "other").set("/metadata/namespace", cluster.namespace());
    let path = cluster.static_pods().join("static.json");
    fs::write(&path, manifest.to_string()).unwrap();
    cluster.await_ready(&format!("static-{NODE_NAME}"));
    fs::remove_file(path).unwrap();
}

fn updates_that_change_nothing_we_read_pass(cluster: &Cluster) {
    for object in ["pod/db", "deployment/web", "cronjob/cronjob", "endpoints/legacy"] {
        let metadata = json!({"labels": {"tier": "1"}, "annotations": {"note": "1"}, "finalizers": ["example.com/x"]});
        cluster.patch(object, json!({"metadata": metadata})).ok();
        cluster.patch(object, json!({"metadata": {"finalizers": null}})).ok();
    }
    cluster.kubectl(format!("set image pod/db cronjob/cronjob main={NEW_IMAGE}")).ok();
}

fn workloads_keep_rolling(cluster: &Cluster) {
    cluster
        .kubectl(format!("set image deployment/web statefulset/statefulset daemonset/daemonset main={NEW_IMAGE}"))
        .ok();
    cluster.patch("statefulset/statefulset", json!({"spec": {"replicas": 2}})).ok();
    cluster.kubectl("create job --from=cronjob/cronjob by-hand").ok();
    await_pods(cluster, "statefulset", 2, runs_new_image);
    await_pods(cluster, "daemonset", 1, runs_new_image);
    await_pods(cluster, "cronjob", 1, runs_new_image);

    // The new pod starts unstamped, and says so. Kubernetes' controllers and ours still write its Endpoints.
    let pod = await_pods(cluster, "web", 1, runs_new_image).remove(0);
    let (name, address) = (text(&pod["metadata"]["name"]), text(&pod["status"]["podIP"]));
    assert_eq!((&pod["spec"]["hostname"], &pod["metadata"]["annotations"][INTENT]), (&Value::Null, &Value::Null));
    let event = cluster.await_event(&format!("pod/{name}"), "Unstamped");
    assert!(event.kind == "Warning" && event.message.contains("recreate the pod"), "{event:?}");
    await_map(cluster, "web", &[(address, name)]);
    await_builtin(cluster, &format!("{name}.web"), &[address]);
    await_everywhere(cluster, "web", &[address]);
    let in_cluster_dns = dns::query(CLUSTER_DNS, &fqdn(cluster, &format!("{name}.web")), RecordType::A);
    assert_eq!(in_cluster_dns.code, ResponseCode::NXDomain);
}

#[test]
fn owned_pods_wait_for_the_webhook_if_their_failure_policy_says_so() {
    let cluster = Cluster::empty();
    cluster.install("webhook: {ownedPodFailurePolicy: Fail}").ok();
    cluster.await_admission();
    cluster.apply(per_replica("ReplicaSet", "web").set("/spec/replicas", 0)).ok();
    stop_webhook(&cluster);

    cluster.kubectl("scale replicaset/web --replicas=1").ok();
    let event = cluster.await_event("replicaset/web", "FailedCreate");
    assert!(event.message.contains(UNREACHABLE), "{event:?}");
    assert_eq!(cluster.list("pod"), [] as [Value; 0]);
    cluster.apply(Object::workload("ReplicaSet", "plain")).ok();
    await_pods(&cluster, "plain", 1, |_| true);

    cluster.scale("webhook", 1);
    cluster.await_admission();
    // A change spares the test the ReplicaSet controller's back-off.
    cluster.kubectl("scale replicaset/web --replicas=2").ok();
    await_pods(&cluster, "web", 2, |pod| pod["spec"]["hostname"] == pod["metadata"]["name"]);
}

#[test]
fn a_bad_workload_that_predates_the_install_still_scales_and_rolls() {
    let cluster = Cluster::empty();
    let old =
        Object::workload("Deployment", "old").annotate_template(HOSTNAME, "DB_0").annotate_template(SUBDOMAIN, "old");
    cluster.put([&Object::headless("old"), &old]);
    await_pods(&cluster, "old", 1, |_| true);
    cluster.install("").ok();
    cluster.await_admission();

    // An update is denied only for a finding that the old object did not have.
    let changed = old.set("/spec/replicas", 2).set_in_template("/spec/containers/0/image", NEW_IMAGE);
    let changed = changed.annotate_template("nameplate.dev/share-with", "team-a");
    cluster.apply(&changed).ok();
    let refusal = cluster.apply(changed.clone().annotate_template("nameplate.dev/ttl", "soon")).refused();
    let (_, denial) = refusal.split_once("denied the request").expect(&refusal);
    assert!(denial.contains("[ttl]") && !denial.contains("[hostname]"), "{refusal}");
    cluster.apply(changed.annotate_template(HOSTNAME, "DB_1")).refused_with(&["\"DB_1\"", "[hostname]"]);

    // Its pods are let in without the bad name, and an Event says why.
    for pod in await_pods(&cluster, "old", 2, runs_new_image) {
        assert_eq!(pod["spec"]["hostname"], Value::Null);
        let object = format!("pod/{}", text(&pod["metadata"]["name"]));
        let says_why = |event: &Event| event.kind == "Warning" && event.message.contains(r#""DB_0""#);
        eventually("an Event on the bad name", || cluster.events(&object), |events| events.iter().any(says_why));
    }
    await_map(&cluster, "old", &[]);
    await_everywhere(&cluster, "db-0.old", &[]);
}

#[test]
fn an_object_with_a_controlling_owner_gets_a_warning_in_place_of_a_denial() {
    let cluster = Cluster::shared();
    let owned = |controller: bool| {
        let owner =
            json!({"apiVersion": "example.com/v1", "kind": "Db", "name": "db", "uid": "1", "controller": controller});
        Object::pod("db").annotate(HOSTNAME, "DB_0").set("/metadata/ownerReferences", json!([owner]))
    };
    cluster.dry_run(owned(false)).refused_with(&["denied the request", r#"try "db-0""#]);

    let admitted = cluster.dry_run(owned(true));
    assert_eq!(admitted.json()["spec"]["hostname"], Value::Null);
    assert!(admitted.stderr.starts_with("Warning: ") && admitted.stderr.contains(r#"try "db-0""#), "{admitted:?}");
}

#[test]
fn the_webhook_has_no_side_effects_and_reads_next_to_nothing() {
    let cluster = Cluster::shared();
    let name = format!("{RELEASE}.{RELEASE_NAMESPACE}");
    for kind in ["mutating", "validating"] {
        for webhook in cluster.get(&format!("{kind}webhookconfiguration/{name}"))["webhooks"].as_array().unwrap() {
            assert_eq!(webhook["sideEffects"], "None");
            assert!(kind == "validating" || webhook["reinvocationPolicy"] == "IfNeeded", "{webhook}");
        }
    }

    let rules = |account: &str| {
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectRulesReview",
            "spec": {"namespace": cluster.namespace()},
        });
        let user = format!("system:serviceaccount:{RELEASE_NAMESPACE}:{account}");
        let answer = cluster.kubectl_with(format!("create --as={user} --validate=false -o json -f -"), review).json();
        answer["status"]["resourceRules"].as_array().unwrap().clone()
    };
    let (everyones, mut granted) = (rules("nobody"), rules(&format!("{RELEASE}-webhook")));
    granted.retain(|rule| !everyones.contains(rule));
    assert!(!granted.is_empty());
    for rule in granted {
        let reads_services = rule["resources"] == json!(["services"]) && rule["verbs"] == json!(["get", "list"]);
        let lists_revisions =
            rule["resources"] == json!(["replicasets", "controllerrevisions"]) && rule["verbs"] == json!(["list"]);
        let is_own_configuration =
            rule["apiGroups"] == json!(["admissionregistration.k8s.io"]) && rule["resourceNames"] == json!([name]);
        assert!(reads_services || lists_revisions || is_own_configuration, "{rule}");
    }
}
