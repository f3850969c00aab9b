//! `nameplate check` beside the real API server.

use std::fs;

use nameplate_e2e::{
    Cluster, Command, IMAGE_VALUES, Object, Plane, Value, chart, eventually, json, nameplate, repository, scratch,
};
use nameplate_intent::{
    annotation::{EXTERNAL, HOSTNAME, SUBDOMAIN},
    config::Check,
};

use super::{install, read, values_with};

const CONFIG: &str = "tests/check/config.yaml";
/// Stands for `default`, where other tests leave Services that admission would find. Its name is as long.
const NAMESPACE: &str = "checked";

/// The findings that `nameplate check` gives, each as its level and the line that admission gives.
fn offline(manifest: &str) -> Vec<String> {
    let output =
        nameplate(format!("check -o json -n {NAMESPACE} - --config")).arg(repository(CONFIG)).stdin(manifest).run();
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    let lines = report["findings"].as_array().unwrap().iter().map(|finding| {
        let [level, field, message, fix, check] =
            ["level", "field", "message", "fix", "check"].map(|key| finding[key].as_str().unwrap());
        format!("{level} {field}: {message}; {fix} [{check}]")
    });
    lines.collect()
}

/// The findings in what kubectl printed.
fn live(stderr: &str) -> Vec<String> {
    let is_ours = |line: &&str| Check::ALL.iter().any(|check| line.ends_with(&format!("[{check}]")));
    let lines = stderr.lines().filter(is_ours).map(|line| match line.strip_prefix("Warning: ") {
        Some(warning) => format!("warn {warning}"),
        None => format!("deny {}", line.split("denied the request: ").last().unwrap().trim_start_matches("- ")),
    });
    lines.collect()
}

#[test]
fn one_table_of_cases_gives_the_same_findings_offline_and_through_the_api_server() {
    let cluster = Cluster::empty();
    install(&cluster, values_with(CONFIG));
    cluster.await_admission();
    let table = read("tests/check/cases.yaml");
    let cases: Vec<_> = table.split("---\n").skip(1).collect();
    assert!(cases.len() > 40);
    for namespace in [NAMESPACE, "legacy", "team-a"] {
        let kube = cluster.create_namespace(namespace);
        eventually("the namespace's service account", || kube.try_get("serviceaccount/default"), Option::is_some);
    }

    for case in cases {
        let namespace = case.lines().find_map(|line| line.strip_prefix("  namespace: ")).unwrap_or(NAMESPACE);
        let output = cluster.within(namespace).dry_run(case);
        let (mut offline, mut live) = (offline(case), live(&output.stderr));
        offline.sort();
        live.sort();
        assert_eq!(live, offline, "{case}{output:?}");
        assert_eq!(output.success(), !case.starts_with("# expect: deny"), "{case}{output:?}");
    }
}

#[test]
fn the_audit_of_a_cluster_reads_every_page_and_every_kind() {
    let plane = Plane::new();
    let pods = (0..520).map(|number| Object::pod(&format!("pod-{number:03}")));
    let owner = json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "a", "uid": "a", "controller": true}]);
    plane.put(pods.chain([
        Object::pod("z-last").annotate(HOSTNAME, "Z"),
        Object::pod("z-owned").annotate(HOSTNAME, "Z").set("/metadata/ownerReferences", owner),
        Object::headless("shop").annotate(EXTERNAL, "a_b.example.com"),
        Object::workload("CronJob", "nightly").annotate_template(HOSTNAME, "a").annotate_template(SUBDOMAIN, "b"),
    ]));

    let output = plane.nameplate("check --cluster -o json");
    assert_eq!(output.code, Some(1), "{output:?}");
    assert!(!output.stderr.contains("Reading"), "progress is for terminals: {output:?}");
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    let found = report["findings"].as_array().unwrap().iter().map(|it| json!([it["name"], it["level"], it["check"]]));
    let expected = json!([["z-last", "deny", "hostname"], ["shop", "deny", "dns-name"], ["shop", "warn", "no-effect"]]);
    assert_eq!(found.collect::<Value>(), expected);
    let rename =
        json!({"kind": "CronJob", "namespace": "default", "name": "nightly", "hostname": "a", "subdomain": "b"});
    assert_eq!((&report["renames"], &report["errors"]), (&json!([rename]), &json!([])));
    assert!(report["summary"]["objects"].as_u64().unwrap() > 520);
}

#[test]
fn what_helm_and_kustomize_render_is_read() {
    let rendered =
        Command::new("helm").args(["template", "nameplate", &chart(), IMAGE_VALUES, "--skip-tests"]).run().ok();
    let output = nameplate("check -").stdin(rendered).run().ok();
    assert!(output.starts_with("Checked 5 objects: no findings.\nSkipped "), "{output}");

    let overlay = scratch("overlay");
    fs::write(overlay.join("web.yaml"), read("examples/per-replica/deployment.yaml")).unwrap();
    fs::write(overlay.join("kustomization.yaml"), "{resources: [web.yaml], nameSuffix: .v2}").unwrap();
    let rendered = Command::new("kubectl").arg("kustomize").arg(&overlay).run().ok();
    let output = nameplate("check -").stdin(rendered).run();
    assert!(output.code == Some(1) && output.stdout.contains("can give \"web.v2-"), "{output:?}");
}
