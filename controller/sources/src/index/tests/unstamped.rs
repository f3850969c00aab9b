use nameplate_intent::annotation::STAMP;

use super::*;
use crate::CONDITION;

fn cluster(config: Value) -> Cluster {
    let mut cluster = Cluster::new(config);
    cluster.index.lead(true);
    cluster.apply(Manifest::headless("db")).apply(Manifest::slice("s", "db", &[("10.0.0.1", "p", true)]));
    cluster.apply(named_pod("p", "a", "10.0.0.1"));
    cluster
}

/// How many problems, remarks and unverified problems the pod has.
fn outline(cluster: &Cluster) -> [usize; 3] {
    let report = cluster.index.report(&Key::new("ns", "p").of(Kind::Pod));
    [report.problems.len(), report.remarks.len(), report.unverified.len()]
}

#[test]
fn an_unstamped_pod_is_published_only_while_cluster_dns_gives_its_address() {
    let (mut cluster, pod) = (cluster(json!({})), Key::new("ns", "p"));
    assert!(cluster.index.take_changes().contains(&Change::Unstamped(pod.clone())));
    assert_eq!((outline(&cluster), reasons(&cluster, Kind::Pod, "ns", "p")), ([1, 0, 0], vec![Reason::Unstamped]));
    let question = cluster.index.question(&pod).unwrap();
    assert_eq!(question.name.as_str(), "a.db.ns.svc.cluster.local");
    for (is_served, expected) in [(true, [0, 0, 0]), (false, [1, 0, 0]), (true, [0, 0, 0])] {
        cluster.index.set_answer(&pod, question.clone(), is_served);
        assert_eq!(
            (outline(&cluster), cluster.index.take_changes()),
            (expected, vec![Change::Status(pod.of(Kind::Pod))])
        );
    }

    // An answer holds only for the name that was asked for.
    cluster.apply(named_pod("p", "b", "10.0.0.1"));
    cluster.index.set_answer(&pod, question, true);
    assert_eq!(outline(&cluster), [1, 0, 0]);
    cluster.apply(named_pod("p", "b", "10.0.0.1").set("spec/hostname", "b").set("spec/subdomain", "db"));
    assert_eq!((outline(&cluster), cluster.index.question(&pod)), ([0, 0, 0], None));
}

#[test]
fn a_true_condition_stands_until_this_leader_has_asked() {
    let mut cluster = cluster(json!({}));
    cluster.apply(named_pod("p", "a", "10.0.0.1").condition(CONDITION, true));
    assert_eq!(outline(&cluster), [0, 0, 1]);
}

#[test]
fn without_a_zone_for_the_cluster_domain_it_is_only_a_warning() {
    let cluster = cluster(builtin());
    assert_eq!((outline(&cluster), cluster.index.question(&Key::new("ns", "p"))), ([0, 1, 0], None));
}

#[test]
fn only_a_workloads_pod_that_the_webhook_never_saw_can_be_repaired() {
    let owned = |version: &str, kind: &str| {
        let owner = json!([{"apiVersion": version, "kind": kind, "name": "db", "uid": "1", "controller": true}]);
        named_pod("p", "a", "10.0.0.1").set("metadata/ownerReferences", owner)
    };
    for (pod, is_repairable) in [
        (owned("apps/v1", "ReplicaSet"), true),
        (owned("example.com/v1", "Database"), true),
        (owned("batch/v1", "Job").set("spec/restartPolicy", "OnFailure"), false),
        (owned("example.com/v1", "TaskRun").set("spec/restartPolicy", "Never"), false),
        (owned("v1", "Node"), false),
        (owned("../v1/x", "ReplicaSet"), false),
        (owned("apps/v1", "ReplicaSet").annotate(STAMP, "{}"), false),
        (owned("apps/v1", "ReplicaSet").set("metadata/deletionTimestamp", "2026-01-01T00:01:00Z"), false),
        (named_pod("p", "a", "10.0.0.1"), false),
    ] {
        let mut cluster = cluster(json!({}));
        cluster.apply(pod.clone());
        assert_eq!(cluster.index.repairable().len(), usize::from(is_repairable), "{pod:?}");
    }
}
