use proptest::prelude::*;

use super::*;
use crate::annotation::{HOSTNAME, HOSTNAME_PATTERN, SUBDOMAIN};

fn replicas(kind: Kind, name: &str) -> Manifest {
    manifest(kind, name).with(HOSTNAME_PATTERN, "{pod}")
}

fn stateful(count: i32) -> Manifest {
    manifest(Kind::StatefulSet, "db").set("spec.serviceName", "db").set("spec.replicas", count)
}

#[test]
fn a_finding_has_field_value_rule_and_fix_on_every_kind() {
    for kind in Kind::ALL.into_iter().filter(|kind| *kind == Kind::Pod || kind.template_prefix().is_some()) {
        let prefix = kind.template_prefix().unwrap_or_default();
        assert_eq!(
            texts(manifest(kind, "db").with(HOSTNAME, "DB_0").created(&Config::default())),
            [format!(
                "{prefix}metadata.annotations[{HOSTNAME}]: \"DB_0\" contains 'D', and a label may have only a-z, 0-9 \
                 and '-'; try \"db-0\" [hostname]"
            )]
        );
        manifest(kind, "db")
            .with(HOSTNAME, "")
            .with(SUBDOMAIN, "a.b")
            .gets("deny hostname, deny subdomain", "is empty");
    }
}

#[test]
fn either_half_may_come_from_a_field() {
    for pod in [pod().with(HOSTNAME, "a").spec("subdomain", "b"), pod().spec("hostname", "a").with(SUBDOMAIN, "b")] {
        pod.passes();
        let intent = pod.derived(&Config::default()).intent;
        assert!(intent.annotated_name);
        assert_eq!(texts(intent.hostname.into_iter().chain(intent.subdomain)), ["a", "b"]);
    }
    let plain = pod().spec("hostname", "a").derived(&Config::default()).intent;
    assert_eq!((texts(plain.hostname), plain.annotated_name), (vec!["a".into()], false));
    pod().with(HOSTNAME, "a").passes();
    pod().with(SUBDOMAIN, "b").gets("warn no-effect", "it has no hostname");
}

#[test]
fn an_annotation_must_agree_with_the_fields_and_the_other_annotation() {
    pod().with(HOSTNAME, "a").spec("hostname", "a").passes();
    pod().with(HOSTNAME, "web").with(HOSTNAME_PATTERN, "{pod}").passes();
    pod().with(HOSTNAME, "a").spec("hostname", "b").gets("deny field-conflict", "spec.hostname, which is \"b\"");
    pod().with(SUBDOMAIN, "a").spec("subdomain", "b").gets("deny field-conflict", "spec.subdomain");
    pod().with(HOSTNAME, "a").with(HOSTNAME_PATTERN, "{pod}").gets("deny field-conflict", HOSTNAME_PATTERN);
    replicas(Kind::Deployment, "web").spec("hostname", "b").gets("deny field-conflict", "spec.template.spec.hostname");
}

#[test]
fn an_annotation_must_agree_with_what_a_controller_sets() {
    stateful(3).with(HOSTNAME_PATTERN, "{pod}").with(SUBDOMAIN, "db").passes();
    stateful(1).with(HOSTNAME, "db-0").passes();
    stateful(3).set("spec.serviceName", "").with(SUBDOMAIN, "other").passes();
    stateful(3).with(HOSTNAME, "db-2").gets("deny field-conflict", "the StatefulSet gives its pods");
    stateful(3).with(HOSTNAME_PATTERN, "x-{pod}").gets("deny field-conflict", "such as \"db-2\"");
    stateful(3).with(SUBDOMAIN, "other").gets("deny field-conflict", "serviceName, \"db\"");

    let indexed = manifest(Kind::Job, "batch").set("spec.completionMode", "Indexed").set("spec.completions", 4);
    indexed.clone().set("spec.parallelism", 4).with(SUBDOMAIN, "batch").passes();
    indexed
        .with(HOSTNAME_PATTERN, "{pod}")
        .gets("deny field-conflict", "indexed Job gives its pods, such as \"batch-3\"");
}

#[test]
fn a_pattern_is_refused_if_any_replica_could_get_a_bad_name() {
    replicas(Kind::Deployment, "web.v2").gets("deny hostname", "can give \"web.v2-xxxxxxxxxx-xxxxx\"");
    // The API server shortens a generated name, so the pod's name alone always fits.
    replicas(Kind::Deployment, &"a".repeat(63)).passes();
    for (kind, pod_name) in [(Kind::Deployment, 20), (Kind::DaemonSet, 9), (Kind::Job, 9), (Kind::CronJob, 18)] {
        let prefixed = |length| manifest(kind, "web").with(HOSTNAME_PATTERN, &format!("{}{{pod}}", "a".repeat(length)));
        prefixed(63 - pod_name).passes();
        prefixed(64 - pod_name).gets("deny fqdn-length", "64 bytes long");
    }
}

#[test]
fn a_hostname_may_use_the_node_only_where_it_is_known() {
    let by_node = |kind| manifest(kind, "edge").with(HOSTNAME_PATTERN, "edge-{node}");
    by_node(Kind::DaemonSet).with(SUBDOMAIN, "edge").passes();
    by_node(Kind::Deployment).spec("nodeName", "n1").passes();
    by_node(Kind::Deployment).gets("deny hostname", "its node is not known");
    by_node(Kind::Pod).gets("deny hostname", "its node is not known");

    let pinned = |nodes: &[&str]| {
        let term = |node| json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]});
        let path = "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms";
        by_node(Kind::Pod).spec(path, nodes.iter().map(term).collect::<Value>())
    };
    assert_eq!(texts(pinned(&["n1.corp", "n1.corp"]).derived(&Config::default()).intent.hostname), ["edge-n1"]);
    pinned(&["n1", "n2"]).gets("deny hostname", "its node is not known");
}

#[test]
fn the_kernels_limit_counts_the_longest_ordinal() {
    // With a one-digit ordinal, the full name has exactly 64 bytes.
    let set = |count| stateful(count).set("spec.serviceName", "s".repeat(34)).spec("setHostnameAsFQDN", true);
    set(10).passes();
    set(11).gets("deny fqdn-length", "65 bytes long, and with setHostnameAsFQDN a pod starts only with at most 64");
    set(2).set("spec.ordinals.start", 9).gets("deny fqdn-length", "\"db-10.");
    set(11).spec("setHostnameAsFQDN", false).passes();
    manifest(Kind::Pod, &"a".repeat(70)).spec("setHostnameAsFQDN", true).passes();
}

#[test]
fn a_full_name_has_at_most_253_bytes() {
    let long = "a".repeat(63);
    let config = config(json!({"clusterDomain": format!("{long}.{long}")}));
    let pod = pod().with(HOSTNAME, &long).with(SUBDOMAIN, &long);
    assert_eq!(verdict(&pod.created(&config)), "deny fqdn-length");
    assert_eq!(pod.derived(&config).intent, crate::Intent::default());
}

#[test]
fn replicas_that_share_a_name_draw_a_warning() {
    let pool = |kind| manifest(kind, "pool").with(HOSTNAME, "worker").with(SUBDOMAIN, "pool");
    pool(Kind::Deployment).passes();
    pool(Kind::Job).set("spec.parallelism", 2).set("spec.completions", 1).passes();
    manifest(Kind::DaemonSet, "pool").with(HOSTNAME, "worker").passes();
    replicas(Kind::Deployment, "pool").with(SUBDOMAIN, "pool").set("spec.replicas", 2).passes();
    for shared in [
        pool(Kind::Deployment).set("spec.replicas", 2),
        pool(Kind::DaemonSet),
        pool(Kind::CronJob).set("spec.jobTemplate.spec.parallelism", 2),
    ] {
        shared.gets("warn shared-hostname", "\"worker.pool\"");
    }
}

#[test]
fn an_edited_annotation_renames_a_running_pod_unless_a_controller_names_it() {
    let renamed = pod().spec("hostname", "old").with(HOSTNAME, "new");
    let derived = renamed.derived(&Config::default());
    assert_eq!((texts(derived.intent.hostname), derived.findings), (vec!["new".into()], vec![]));
    assert!(derived.unstamped.unwrap().starts_with("spec.hostname is \"old\", and pod.beta"));
    assert_eq!(renamed.clone().with(HOSTNAME, "old").derived(&Config::default()).unstamped, None);

    let of_job = renamed.clone().owned_by("Job");
    assert_eq!(texts(of_job.derived(&Config::default()).intent.hostname), ["new"]);
    for kept in [renamed.owned_by("StatefulSet"), of_job.with("batch.kubernetes.io/job-completion-index", "0")] {
        let Derived { intent, findings, unstamped } = kept.derived(&Config::default());
        assert_eq!((texts(intent.hostname), intent.annotated_name, unstamped), (vec!["old".into()], true, None));
        assert_eq!(verdict(&findings), "deny field-conflict");
    }
}

#[test]
fn only_an_annotation_that_changes_a_field_is_a_rename() {
    let rename = |manifest: Manifest| crate::rename(&Config::default(), &manifest.object());
    let web = manifest(Kind::Deployment, "web");
    assert_eq!(rename(web.clone().with(HOSTNAME, "a")).unwrap().hostname.unwrap(), "a");
    assert_eq!(rename(web.clone().with(HOSTNAME, "a").spec("hostname", "a")), None);
    assert_eq!(rename(web.with(HOSTNAME, "A")), None);
    assert_eq!(rename(stateful(2).with(SUBDOMAIN, "db")), None);
}

proptest! {
    #![proptest_config(crate::annotation::seeded())]

    #[test]
    fn a_pattern_that_a_deployment_may_have_names_every_pod(
        name in "[a-z]([a-z.-]{0,60}[a-z])?",
        pattern in r"[a-z-]{0,30}\{pod\}[a-z-]{0,3}",
        hash in "[b-d4-9]{6,10}",
    ) {
        let config = Config::default();
        if manifest(Kind::Deployment, &name).with(HOSTNAME_PATTERN, &pattern).created(&config).is_empty() {
            let name = format!("{:.58}b2c4d", format!("{name}-{hash}-"));
            let derived = manifest(Kind::Pod, &name).with(HOSTNAME_PATTERN, &pattern).derived(&config);
            prop_assert_eq!(texts(derived.intent.hostname), [pattern.replace("{pod}", &name)]);
        }
    }
}

#[test]
fn a_node_pattern_that_was_refused_at_creation_stays_unpublished() {
    let pod = pod().with(HOSTNAME_PATTERN, "{node}").with(SUBDOMAIN, "db").spec("nodeName", "n1");
    let hostname = |pod: Manifest| pod.derived(&Config::default()).intent.hostname.map(|name| name.to_string());
    assert_eq!(hostname(pod.clone().owned_by("ReplicaSet")), None);
    assert_eq!(hostname(pod.clone().owned_by("ReplicaSet").spec("hostname", "n1")).as_deref(), Some("n1"));
    assert_eq!(hostname(pod.owned_by("DaemonSet")).as_deref(), Some("n1"));
}
