//! A refusal gives the field, the value, the rule and a fix.

use super::*;

/// The annotation, a bad value, and what the refusal says of the rule and the fix.
const BAD_VALUES: [(&str, &str, &str, &str); 6] = [
    (HOSTNAME, "DB_0", "contains 'D'", r#"try "db-0""#),
    (HOSTNAME, "", "is empty", "give it a name"),
    (SUBDOMAIN, "db.default", "contains '.'", r#"try "db""#),
    (PATTERN, "web", "neither {pod} nor {node}", r#"try "{pod}""#),
    ("dns.alpha.kubernetes.io/external", "pay_api.example.com", "contains '_'", r#"try "pay-api.example.com""#),
    ("nameplate.dev/ttl", "soon", "is neither", r#"try "60""#),
];

#[track_caller]
fn assert_finding(output: &Output, field: &str, value: &str, rule: &str, fix: &str) {
    let message = output.refused();
    let finding = message.lines().find(|line| line.contains(&format!("{field}: {value:?} ")));
    let finding = finding.unwrap_or_else(|| panic!("nothing on {field} and {value:?}: {output:?}"));
    assert!(message.contains("nameplate.dev\" denied the request"), "{output:?}");
    assert!(finding.contains(rule) && finding.contains(fix), "expected {rule:?} and {fix:?}: {finding}");
}

#[test]
fn rejects_bad_values_on_a_pod() {
    let cluster = Cluster::shared();
    for (key, value, rule, fix) in BAD_VALUES {
        let output = cluster.apply(Object::pod("db").annotate(key, value));
        assert_finding(&output, &format!(" metadata.annotations[{key}]"), value, rule, fix);
    }
    assert_eq!(cluster.try_get("pod/db"), None);
}

#[test]
fn rejects_bad_values_on_every_kind_of_template_and_lists_them_all() {
    let cluster = Cluster::shared();
    let bad = [BAD_VALUES[0], BAD_VALUES[2], BAD_VALUES[4], BAD_VALUES[5]];
    for kind in TEMPLATE_KINDS {
        let plain = Object::workload(kind, "db");
        let template = plain.template_path()[1..].replace('/', ".");
        let annotated = bad.iter().fold(plain.clone(), |object, (key, value, ..)| object.annotate_template(key, value));
        let output = cluster.apply(annotated);
        for (key, value, rule, fix) in bad {
            assert_finding(&output, &format!(" {template}.metadata.annotations[{key}]"), value, rule, fix);
        }
        assert_eq!(cluster.try_get(&format!("{kind}/db")), None);

        let good = cluster.dry_run(plain.annotate_template(PATTERN, "{pod}").annotate_template(SUBDOMAIN, "db"));
        let stored = good.json();
        assert_eq!(good.stderr, "", "a correct {kind} draws no warning");
        assert!(!stored.to_string().contains(INTENT), "a workload is never stamped: {stored}");
    }
}

#[test]
fn rejects_bad_maps_on_endpoints() {
    let cluster = Cluster::shared();
    let two_names = r#"{"fd00::1":{"HostName":"a"},"fd00:0::1":{"HostName":"b"}}"#;
    for (map, value, rule, fix) in [
        ("not json", "not json", "is not JSON", r#"write it as {"10.245.1.6""#),
        ("", "", "is empty", "write {}"),
        (r#"{"192.0.2.1":{"HostName":"My_Web"}}"#, "My_Web", "contains 'M'", r#"try "my-web""#),
        (r#"{"192.0.2.01":{"HostName":"web"}}"#, "192.0.2.01", "leading zero", r#"try "192.0.2.1""#),
        (r#"{"web":{"HostName":"web"}}"#, "web", "is not an IP address", "use an address"),
        (two_names, "fd00::1", "two names", "keep one"),
    ] {
        let output = cluster.apply(endpoints("legacy", &["192.0.2.1"], map));
        assert_finding(&output, &format!(" metadata.annotations[{MAP}]"), value, rule, fix);
    }
    assert_eq!(cluster.try_get("endpoints/legacy"), None);
}

#[test]
fn rejects_an_edit_that_breaks_a_good_object() {
    let cluster = Cluster::shared();
    let good = Object::workload("Deployment", "db").set("/spec/replicas", 0).annotate_template(HOSTNAME, "db-0");
    cluster.apply(&good).ok();
    let (key, value, rule, fix) = BAD_VALUES[0];
    let output = cluster.apply(good.annotate_template(key, value));
    assert_finding(&output, &format!("spec.template.metadata.annotations[{key}]"), value, rule, fix);
}

#[test]
fn rejects_an_annotation_that_disagrees_with_the_spec() {
    let cluster = Cluster::shared();
    let output = cluster.apply(Object::pod("db").annotate(HOSTNAME, "db-0").set("/spec/hostname", "db-1"));
    let field = format!("metadata.annotations[{HOSTNAME}]");
    assert_finding(&output, &field, "db-0", r#"spec.hostname, which is "db-1""#, "remove one of the two");
}
