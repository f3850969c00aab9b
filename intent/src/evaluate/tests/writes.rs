use proptest::prelude::*;

use super::*;
use crate::{
    Intent,
    annotation::{EXTERNAL, HOSTNAME, HOSTNAME_PATTERN, HOSTNAMES_MAP, INTERNAL, SHARE_WITH, SUBDOMAIN, TTL},
};

fn updated(old: &Manifest, new: &Manifest) -> String {
    verdict(&crate::admit(&zoned(json!({})), &new.object(), Some(&old.object()), None))
}

fn service(names: &str) -> Manifest {
    manifest(Kind::Service, "shop").set("spec.type", "NodePort").with(EXTERNAL, names)
}

#[test]
fn an_update_is_denied_only_for_a_new_finding() {
    let old = manifest(Kind::Deployment, "web").with(HOSTNAME, "BAD");
    assert_eq!(updated(&old, &old.clone().set("spec.replicas", 5)), "warn hostname");
    assert_eq!(updated(&old, &old.clone().with(HOSTNAME, "WORSE")), "deny hostname");
    assert_eq!(updated(&old, &old.clone().with(SUBDOMAIN, "")), "warn hostname, deny subdomain");
    assert_eq!(updated(&service("a_b.example.com"), &service("ok.example.com,a_b.example.com")), "warn dns-name");
}

#[test]
fn a_workload_that_is_too_long_already_may_still_scale() {
    let set = manifest(Kind::StatefulSet, "db").set("spec.serviceName", "s".repeat(34)).spec("setHostnameAsFQDN", true);
    let scaled = |count: i32| set.clone().set("spec.replicas", count);
    assert_eq!(updated(&scaled(10), &scaled(11)), "deny fqdn-length");
    assert_eq!(updated(&scaled(200), &scaled(12)), "warn fqdn-length");
}

#[test]
fn a_long_list_of_findings_is_cut_and_hides_no_new_one() {
    let list = |range: std::ops::Range<u32>| service(&texts(range.map(|n| format!("a_{n}.example.com"))).join(","));
    let findings = list(0..1000).created(&Config::default());
    assert_eq!(findings.len(), 26);
    assert!(findings[25].rule.ends_with("(and 974 more findings of this check)"), "{}", findings[25]);
    assert!(!updated(&list(0..1000), &list(500..1000)).contains("deny"));
    assert_eq!(updated(&list(0..1000), &list(0..1001)).matches("deny").count(), 1);
}

#[test]
fn renaming_a_running_pod_draws_a_warning() {
    let old = pod().with(HOSTNAME, "a").spec("hostname", "a");
    assert_eq!(updated(&old, &old), "");
    assert_eq!(updated(&old, &old.clone().with(HOSTNAME, "b")), "warn no-effect");
}

#[test]
fn a_controllers_object_gets_warnings_and_a_mirror_pod_nothing() {
    let bad = pod().with(HOSTNAME, "BAD");
    bad.clone().owned_by("ReplicaSet").gets("warn hostname", "BAD");
    bad.clone().set("metadata.ownerReferences", json!([{"kind": "ConfigMap"}])).gets("deny hostname", "BAD");
    let mirror = bad.with("kubernetes.io/config.mirror", "x");
    mirror.passes();
    assert_eq!(verdict(&mirror.derived(&Config::default()).findings), "deny hostname");
}

#[test]
fn levels_and_mode_follow_the_namespace() {
    let config = zoned(json!({"checks": {"hostname": "ignore"}, "policies": [
        {"namespaces": ["legacy"], "mode": "audit"},
        {"namespaces": ["team-*", "legacy"], "checks": {"hostname": "deny", "no-effect": "deny"}},
    ]}));
    let pod =
        |namespace| pod().set("metadata.namespace", namespace).with(HOSTNAME, "BAD").with(INTERNAL, "example.com");
    assert_eq!(verdict(&pod("team-a").created(&config)), "deny hostname, deny no-effect");
    assert_eq!(verdict(&pod("legacy").created(&config)), "warn hostname, warn no-effect");
    assert_eq!(verdict(&pod("other").created(&config)), "warn no-effect");
    let audited = pod("legacy").with(HOSTNAME, "a").spec("hostNetwork", true).derived(&config);
    assert_eq!((audited.intent, audited.unstamped), (Intent::default(), None));
    assert_eq!(pod("other").derived(&config).intent, Intent::default());
}

#[test]
fn any_field_may_be_null_but_not_of_another_type() {
    for kind in Kind::ALL {
        let nulls = r#"{"metadata": {"annotations": {"a": null}, "name": null}, "spec": null, "subsets": null}"#;
        assert_eq!(crate::derive(&Config::default(), &Object::parse(kind, nulls).unwrap()), Derived::default());
        for text in ["[]", "null", "{} {}", r#"{"metadata": 1}"#, r#"{"metadata": {"annotations": {"a": 1}}}"#] {
            assert!(Object::parse(kind, text).is_err(), "{kind} {text}");
        }
    }
}

proptest! {
    #![proptest_config(crate::annotation::seeded())]

    #[test]
    fn any_text_gives_findings_of_one_safe_line_that_never_deny_a_second_time(
        kind in prop::sample::select(&Kind::ALL[..]),
        name in "[a-zé.\n]{0,70}",
        annotations in prop::collection::vec(
            (
                prop::sample::select(&[
                    HOSTNAME, HOSTNAME_PATTERN, SUBDOMAIN, HOSTNAMES_MAP, INTERNAL, EXTERNAL, TTL, SHARE_WITH,
                    "nameplate.dev/\x1b[2J",
                ][..]),
                "(\\{pod\\}|\\{node\\}|\\.example\\.com|[a-c1,*_é\"\n\x1b\u{202e}-]){0,6}",
            ),
            0..5,
        ),
        replicas in any::<i32>(),
    ) {
        let manifest = manifest(kind, &name).set("spec.replicas", replicas).spec("setHostnameAsFQDN", true);
        let manifest = annotations.iter().fold(manifest, |manifest, (key, value)| manifest.with(key, value));
        for line in texts(manifest.created(&tenant())) {
            prop_assert!(!line.contains(|c: char| c.is_control() || c == '\u{202e}'), "{:?}", line);
        }
        prop_assert!(!updated(&manifest, &manifest).contains("deny"));
        let intent = manifest.spec("hostNetwork", true).derived(&tenant()).intent;
        let domain = "a.example.com".parse().unwrap();
        prop_assert!(intent.internal.iter().chain(&intent.external).all(|name| name.is_within(&domain)));
    }
}

fn tenant() -> Config {
    zoned(json!({"policies": [{"allowedNames": ["a.example.com"]}]}))
}

#[test]
fn a_mistake_that_only_moves_in_a_list_is_not_a_new_one() {
    let config = zoned(json!({"policies": [{"allowedNames": ["ok.example.com"]}]}));
    let ingress = |rules| manifest(Kind::Ingress, "web").set("spec.rules", rules).object();
    let old = ingress(json!([{"host": "bad.example.com"}]));
    let new = ingress(json!([{"host": "ok.example.com"}, {"host": "bad.example.com"}]));
    assert_eq!(verdict(&crate::admit(&config, &new, None, None)), "deny name-allowed");
    assert_eq!(verdict(&crate::admit(&config, &new, Some(&old), None)), "warn name-allowed");
}

#[test]
fn the_schema_passes_over_endpoints_that_kubernetes_writes() {
    let config = zoned(json!({"policies": [{"annotationSchema": {"required": ["example.com/owner"]}}]}));
    let endpoints = manifest(Kind::Endpoints, "db").with(crate::annotation::HOSTNAMES_MAP, "{}");
    assert_eq!(verdict(&endpoints.created(&config)), "deny annotation-schema");
    assert_eq!(endpoints.with("endpoints.kubernetes.io/last-change-trigger-time", "now").created(&config), []);
}
