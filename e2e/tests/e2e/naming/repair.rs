//! Repair by eviction, under a real kubelet.

use std::collections::BTreeSet;

use super::*;

const GATE: &str = "example.com/open";

fn install(cluster: &Cluster, webhook: &Value) {
    let mut values =
        json!({"config": {"repair": {"unstampedPods": true}}, "controller": {"replicas": 1}, "webhook": webhook});
    values["webhook"]["replicas"] = 1.into();
    cluster.install(&values.to_string()).ok();
    cluster.await_admission();
}

fn uids(kube: &Kube, app: &str) -> BTreeSet<String> {
    kube.select("pod", &format!("app={app}")).iter().map(|pod| text(&pod["metadata"]["uid"]).into()).collect()
}

fn open_gate(kube: &Kube, pod: &Value) {
    let open = json!({"status": {"conditions": [{"type": GATE, "status": "True"}]}}).to_string();
    kube.kubectl(["patch", "pod", text(&pod["metadata"]["name"]), "--subresource=status", "--patch", &open]).ok();
}

/// The API server's own count of the evictions that it has made, dry runs aside.
fn evictions(kube: &Kube) -> u64 {
    let metrics = Metrics { text: kube.kubectl("get --raw /metrics").ok() };
    metrics.sum("apiserver_request_total", &[("subresource", "eviction"), ("dry_run", ""), ("code", "201")])
}

/// Waits until the workload has `count` ready pods, each of which knows its name and is in cluster DNS.
#[track_caller]
fn await_named(kube: &Kube, app: &str, count: usize) {
    for pod in await_pods(kube, app, count, |pod| pod["spec"]["subdomain"] == app) {
        let name = text(&pod["metadata"]["name"]);
        assert_eq!(kube.exec(name, "hostname -f").ok(), fqdn(kube, &format!("{name}.{app}")));
        dns::await_values(
            CLUSTER_DNS,
            &fqdn(kube, &format!("{name}.{app}")),
            RecordType::A,
            &[text(&pod["status"]["podIP"])],
        );
    }
}

#[test]
fn pods_that_started_without_the_webhook_are_replaced_once_that_would_help_and_their_budget_allows() {
    let cluster = Cluster::empty();
    install(&cluster, &json!({"objectSelector": {"matchExpressions": [{"key": "skip", "operator": "DoesNotExist"}]}}));
    let idle = |kind, name| per_replica(kind, name).set("/spec/replicas", 0);
    let budget = json!({"minAvailable": 2, "selector": {"matchLabels": {"app": "guarded"}}});
    let apps = ["web", "db", "guarded", "skipped", "job"];
    cluster.put(apps.map(Object::headless));
    cluster.put([
        idle("Deployment", "web").set_in_template("/spec/readinessGates", json!([{"conditionType": PUBLISHED}])),
        // With a serviceName, a StatefulSet names its pods without us.
        idle("StatefulSet", "db").unset("/spec/serviceName"),
        idle("Deployment", "guarded"),
        Object::new("PodDisruptionBudget", "guarded").set("/spec", budget),
        idle("Deployment", "skipped").set_in_template("/metadata/labels/skip", "yes"),
        per_replica("Job", "job").set("/spec/parallelism", 0),
    ]);
    let before = evictions(&cluster);
    cluster.scale("webhook", 0);
    cluster.kubectl("scale deployment/web statefulset/db deployment/guarded deployment/skipped --replicas=2").ok();
    cluster.patch("job/job", json!({"spec": {"parallelism": 2}})).ok();
    for app in apps {
        eventually_eq("the pods", || uids(&cluster, app).len(), 2);
    }
    let first = apps.map(|app| uids(&cluster, app));
    for workload in ["deployment/web", "statefulset/db", "deployment/guarded", "deployment/skipped"] {
        await_warning(&cluster, workload, "Unrepaired", "its replacement would not be stamped either");
    }
    assert_eq!(evictions(&cluster), before);

    cluster.scale("webhook", 1);
    await_named(&cluster, "web", 2);
    await_named(&cluster, "db", 2);
    await_warning(&cluster, "deployment/guarded", "Unrepaired", "PodDisruptionBudget");
    assert_eq!((evictions(&cluster), uids(&cluster, "guarded")), (before + 4, first[2].clone()));
    cluster.await_event("pod/db-0", "Evicted");

    cluster.patch("poddisruptionbudget/guarded", json!({"spec": {"minAvailable": 1}})).ok();
    await_named(&cluster, "guarded", 2);
    assert_eq!(
        (evictions(&cluster), [uids(&cluster, "skipped"), uids(&cluster, "job")]),
        (before + 6, [first[3].clone(), first[4].clone()])
    );
    let journal = || cluster.release().get("configmap/nameplate-repair")["data"]["evictions.json"].take();
    eventually_eq("the evictions under way", journal, r#"{"v":1,"evictions":[]}"#);

    let create = format!("create --as=system:serviceaccount:{RELEASE_NAMESPACE}:{RELEASE}-controller -f -");
    cluster.kubectl_with(create, Object::pod("real")).refused_with(&["only as a dry run"]);
}

#[test]
fn a_new_leader_goes_on_waiting_for_a_replacement_and_stays_stopped_after_an_unstamped_one() {
    let cluster = Cluster::empty();
    let slow =
        per_replica("Deployment", "slow").set_in_template("/spec/readinessGates", json!([{"conditionType": GATE}]));
    cluster.put([Object::headless("slow"), Object::headless("loop")]);
    cluster.put([slow, per_replica("Deployment", "loop")].map(|workload| workload.set("/spec/replicas", 2)));
    await_pods(&cluster, "loop", 2, |_| true);
    let (before, first) = (evictions(&cluster), ["slow", "loop"].map(|app| uids(&cluster, app)));
    let survivors = || [0, 1].map(|at| uids(&cluster, ["slow", "loop"][at]).intersection(&first[at]).count());

    // For `loop` the dry run is stamped and the real pod is not, which is the worst that a flaky webhook can do.
    let expression = "request.dryRun == true || object.?metadata.?labels.?app.orValue('') != 'loop'";
    install(&cluster, &json!({"matchConditions": [{"name": "flaky", "expression": expression}]}));
    await_warning(&cluster, "deployment/loop", "Unrepaired", "repair has stopped");
    eventually_eq("the first pods that are left", survivors, [1, 1]);

    for _ in 0..2 {
        cluster.scale("controller", 0);
        cluster.kubectl("delete events --all").ok();
        cluster.scale("controller", 1);
        await_warning(&cluster, "deployment/loop", "Unrepaired", "repair has stopped");
    }
    assert_eq!((survivors(), evictions(&cluster)), ([1, 1], before + 2));

    let stamped = || {
        cluster
            .select("pod", "app=slow")
            .into_iter()
            .filter(|pod| pod["spec"]["hostname"].is_string())
            .collect::<Vec<_>>()
    };
    open_gate(&cluster, &stamped()[0]);
    eventually_eq("the stamped pods", || stamped().len(), 2);
    assert_eq!((survivors(), evictions(&cluster)), ([0, 1], before + 3));
}

#[test]
fn a_stuck_rollout_keeps_its_serving_pod_and_a_scale_down_stalls_nothing() {
    let cluster = Cluster::empty();
    let gates = json!([{"conditionType": GATE}]);
    let shrinking = per_replica("Deployment", "shrinking").set_in_template("/spec/readinessGates", gates.clone());
    cluster.put([Object::headless("stuck"), per_replica("Deployment", "stuck"), shrinking.set("/spec/replicas", 2)]);
    await_pods(&cluster, "stuck", 1, |_| true);
    let template = json!({"metadata": {"annotations": null}, "spec": {"readinessGates": gates}});
    cluster.patch("deployment/stuck", json!({"spec": {"template": template}})).ok();
    eventually_eq("the pods", || ["stuck", "shrinking"].map(|app| uids(&cluster, app).len()), [2, 2]);
    for pod in cluster.select("pod", "app=shrinking") {
        open_gate(&cluster, &pod);
    }
    await_pods(&cluster, "shrinking", 2, |_| true);
    let (before, stuck, first) = (evictions(&cluster), uids(&cluster, "stuck"), uids(&cluster, "shrinking"));

    install(&cluster, &json!({}));
    await_warning(&cluster, "deployment/stuck", "Unrepaired", "in the middle of a rollout");
    eventually_eq("the replacements", || uids(&cluster, "shrinking").difference(&first).count(), 1);
    // The replacement is not ready, so it is the one that goes.
    cluster.kubectl("scale deployment/shrinking --replicas=1").ok();
    eventually_eq("the first pods that are left", || uids(&cluster, "shrinking").intersection(&first).count(), 0);
    assert_eq!((evictions(&cluster), uids(&cluster, "stuck")), (before + 2, stuck));
}
