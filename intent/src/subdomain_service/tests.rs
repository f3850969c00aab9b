use serde_json::{Value, json};

use super::*;
use crate::evaluate::tests::{Manifest, config, manifest, pod};

fn service(name: &str, app: &str) -> Manifest {
    manifest(Kind::Service, name).set("spec", json!({"clusterIP": "None", "selector": {"app": app}}))
}

fn deployment(subdomain: &str) -> Manifest {
    manifest(Kind::Deployment, "web").set("spec.template.metadata.labels.app", "web").with(SUBDOMAIN, subdomain)
}

fn judge(member: &Manifest, others: &[Manifest], absence: Absence) -> Option<Finding> {
    let mut services = Services::default();
    for other in others {
        services.insert(&other.object());
    }
    Member::of(&Config::default(), &member.object(), None)?.judge(&services, absence)
}

#[test]
fn a_typing_mistake_gets_the_name_that_was_meant() {
    let finding = judge(&deployment("wbe"), &[service("api", "api"), service("web", "web")], Absence::MayFollow);
    assert_eq!(
        finding.unwrap().to_string(),
        format!(
            "spec.template.metadata.annotations[{SUBDOMAIN}]: \"wbe\" names no Service of the namespace, so the pod gets \
             no name in cluster DNS; try \"web\", or add a headless Service of that name that selects the pod \
             [subdomain-service]"
        )
    );
}

#[test]
fn a_service_that_may_follow_is_missed_only_beside_one_that_was_probably_meant() {
    for (written, name, app, is_meant) in [
        ("web", "wbe", "other", true),
        ("postgres", "postgress", "other", true),
        ("web", "web-headless", "web", true),
        ("web", "web-headless", "other", false),
        ("shard1", "shard2", "other", false),
        ("shard1", "shard2", "web", true),
        ("cache-a", "cache-b", "other", false),
        ("db", "dc", "other", false),
        ("web", "all-pods", "web", false),
    ] {
        let finding = judge(&deployment(written), &[service(name, app)], Absence::MayFollow);
        assert_eq!(finding.is_some(), is_meant, "{written} beside {name}");
        let fix = judge(&deployment(written), &[service(name, app)], Absence::Mistake).unwrap().fix;
        assert_eq!(fix.starts_with(&format!("try {name:?}")), is_meant || app == "web", "{written}: {fix}");
    }
}

#[test]
fn a_service_that_is_wrong_says_how() {
    let web = || service("web", "web");
    assert_eq!(judge(&deployment("web"), &[web()], Absence::Mistake), None);
    for (services, words) in [
        (
            vec![web().set("spec.clusterIP", "10.96.0.1")],
            "is not headless, so the pod gets no name in cluster DNS; create",
        ),
        (vec![web().set("spec.clusterIP", ""), service("peers", "web")], "; try \"peers\", or create"),
        (vec![web().set("spec.selector", Value::Null)], "has no selector"),
        (vec![service("web", "shop\u{1b}")], r#"selects app: "shop\u001b", which the pod lacks"#),
    ] {
        let finding = judge(&deployment("web"), &services, Absence::MayFollow).unwrap().to_string();
        assert!(finding.contains(words), "{finding}");
    }
}

#[test]
fn a_label_that_a_controller_adds_counts_for_a_template_only() {
    let by_job = [service("web", "web").set("spec.selector", json!({"job-name": "web"}))];
    assert_eq!(judge(&manifest(Kind::Job, "web").with(SUBDOMAIN, "web"), &by_job, Absence::Mistake), None);
    assert!(judge(&pod().with(SUBDOMAIN, "web"), &by_job, Absence::Mistake).is_some());
}

#[test]
fn it_is_for_annotated_workloads_and_bare_pods() {
    let field = |member: Manifest| judge(&member, &[], Absence::Mistake).map(|finding| finding.field.to_string());
    let stateful = || manifest(Kind::StatefulSet, "db").set("spec.serviceName", "db");
    assert_eq!(field(stateful().with(HOSTNAME_PATTERN, "{pod}")).unwrap(), "spec.serviceName");
    assert_eq!(field(pod().with(HOSTNAME, "a").spec("subdomain", "b")).unwrap(), "spec.subdomain");
    for passed in
        [stateful(), pod().with(HOSTNAME, "a"), pod().with(SUBDOMAIN, "a").owned_by("ReplicaSet"), deployment("A")]
    {
        assert_eq!(field(passed), None);
    }
}

#[test]
fn its_level_follows_the_config_and_an_update_is_refused_only_for_what_it_adds() {
    let level = |keys: Value, old: Option<Manifest>| {
        let old = old.map(|old| old.object());
        Member::of(&config(keys), &deployment("web").object(), old.as_ref()).map(|member| member.level)
    };
    let deny = || json!({"checks": {"subdomain-service": "deny"}});
    assert_eq!(level(json!({}), None), Some(Level::Warn));
    assert_eq!(level(json!({"checks": {"subdomain-service": "ignore"}}), None), None);
    assert_eq!(level(deny(), Some(deployment("other"))), Some(Level::Deny));
    assert_eq!(level(deny(), Some(deployment("web"))), Some(Level::Warn));
    assert_eq!(level(json!({"checks": deny()["checks"], "mode": "audit"}), None), Some(Level::Warn));
}
