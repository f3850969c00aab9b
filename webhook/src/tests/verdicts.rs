use nameplate_intent::annotation::{HOSTNAME_PATTERN, INTERNAL, STAMP, SUBDOMAIN, TTL};

use super::*;

#[tokio::test]
async fn a_denial_lists_every_finding_and_keeps_the_warnings() {
    let hook = Hook::new();
    let mut pod = pod("DB_0");
    pod["metadata"]["annotations"][TTL] = "soon".into();
    pod["metadata"]["annotations"]["nameplate.dev/tll"] = "60".into();
    let response = hook.ask("/validate", &review(&pod)).await;
    assert_eq!((&response["allowed"], &response["status"]["code"]), (&json!(false), &json!(403)));
    let lines: Vec<_> = response["status"]["message"].as_str().unwrap().lines().collect();
    assert!(
        matches!(lines[..], ["2 findings:", a, b] if a.ends_with("[ttl]") && b.ends_with("try \"db-0\" [hostname]")),
        "{lines:?}"
    );
    assert!(response["warnings"][0].as_str().unwrap().ends_with("try nameplate.dev/ttl [no-effect]"), "{response}");

    hook.assert_metric(r#"nameplate_admission_reviews_total{webhook="validate",kind="Pod",verdict="denied"} 1"#);
    hook.assert_metric(r#"nameplate_admission_findings_total{check="ttl",level="deny"} 1"#);
    hook.assert_metric(r#"nameplate_admission_findings_total{check="no-effect",level="warn"} 1"#);
    hook.assert_metric(r#"nameplate_admission_duration_seconds_count{webhook="validate"} 1"#);
}

#[tokio::test]
async fn a_patch_is_base64_of_targeted_operations() {
    let patch = r#"[{"op":"add","path":"/spec/hostname","value":"a"},{"op":"add","path":"/metadata/annotations/nameplate.dev~1intent","value":"{\"v\":1,\"hostname\":\"a\"}"}]"#;
    assert_eq!(
        Hook::new().ask("/mutate", &review(&pod("a"))).await,
        json!({"uid": UID, "allowed": true, "patchType": "JSONPatch", "patch": STANDARD.encode(patch)})
    );
}

#[tokio::test]
async fn unknown_fields_survive_and_a_pod_without_annotations_is_untouched() {
    let hook = Hook::new();
    let mut pod = pod("a");
    pod["spec"]["fromTheFuture"] = json!({"hostname": [1, 2]});
    let mutated = hook.mutated(&pod).await;
    assert_eq!(
        (&mutated["spec"]["hostname"], &mutated["spec"]["fromTheFuture"]),
        (&json!("a"), &pod["spec"]["fromTheFuture"])
    );
    for metadata in [json!({}), json!({"annotations": null})] {
        for path in ["/mutate", "/validate"] {
            assert_eq!(hook.ask(path, &review(&json!({"kind": "Pod", "metadata": metadata}))).await, allowed());
        }
    }
}

#[tokio::test]
async fn a_second_pass_keeps_the_generated_name_and_follows_a_later_webhook() {
    let hook = Hook::new();
    let metadata = json!({"generateName": "web-", "annotations": {HOSTNAME_PATTERN: "{pod}"}});
    let unnamed = json!({"kind": "Pod", "metadata": metadata, "spec": {}});
    let mut pod = hook.mutated(&unnamed).await;
    let name = pod["metadata"]["name"].as_str().unwrap().to_owned();
    assert!(name.starts_with("web-") && name.len() == 9 && pod["spec"]["hostname"] == name, "{pod}");
    assert_eq!(hook.ask("/mutate", &review(&pod)).await, allowed());

    pod["metadata"]["annotations"][SUBDOMAIN] = "mesh".into();
    let pod = hook.mutated(&pod).await;
    assert_eq!([&pod["metadata"]["name"], &pod["spec"]["subdomain"]], [&name, "mesh"]);
    let stamp: Value = serde_json::from_str(pod["metadata"]["annotations"][STAMP].as_str().unwrap()).unwrap();
    assert_eq!(stamp["fqdn"], format!("{name}.mesh.team-a.svc.cluster.local"));
    for path in ["/mutate", "/validate"] {
        assert_eq!(hook.ask(path, &review(&pod)).await, allowed());
    }
}

#[tokio::test]
async fn the_call_that_stamps_an_owned_pod_brings_the_warnings_that_validation_would() {
    let mut warned = 0;
    for (mode, hostname, ttl) in
        [("enforce", "a", "60"), ("enforce", "a", "soon"), ("enforce", "DB_0", "60"), ("audit", "DB_0", "soon")]
    {
        let (hook, mut pod) = (Hook::with(json!({"mode": mode}), None), pod(hostname));
        pod["metadata"]["annotations"][TTL] = ttl.into();
        pod["metadata"]["annotations"][INTERNAL] = "a.example.com".into();
        assert_eq!(hook.ask("/mutate", &review(&pod)).await["warnings"], Value::Null, "a bare pod has a second call");

        pod["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "controller": true}]);
        let (first, stamped) = (hook.ask("/mutate", &review(&pod)).await, hook.mutated(&pod).await);
        assert_eq!(first["allowed"], true);
        assert_eq!(stamped["spec"]["hostname"] == hostname, hostname == "a");
        for path in ["/validate", "/mutate"] {
            assert_eq!(hook.ask(path, &review(&stamped)).await["warnings"], first["warnings"], "{path} {pod}");
        }
        warned += usize::from(first["warnings"].to_string().contains("[ttl]"));
        assert_eq!(first["warnings"].to_string().contains("[hostname]"), hostname != "a");
    }
    assert_eq!(warned, 2);
}

#[tokio::test]
async fn an_update_is_judged_against_the_old_object() {
    let mut update = review(&pod("BAD"));
    update["request"]["operation"] = "UPDATE".into();
    for (old, is_allowed) in [("BAD", true), ("good", false)] {
        update["request"]["oldObject"] = pod(old);
        let response = Hook::new().ask("/validate", &update).await;
        assert_eq!(response["allowed"], is_allowed);
        assert!(response.to_string().contains("[hostname]"), "{response}");
    }
}

#[tokio::test]
async fn exempt_writes_pass_even_if_they_are_sent() {
    let hook = Hook::new();
    let mut pod = pod("BAD");
    pod["metadata"]["annotations"][SUBDOMAIN] = "db".into();
    let mut mirror = pod.clone();
    mirror["metadata"]["annotations"]["kubernetes.io/config.mirror"] = "x".into();
    for (field, value) in [
        ("object", mirror),
        ("operation", json!("DELETE")),
        ("operation", json!("CONNECT")),
        ("subResource", json!("status")),
        ("kind", json!({"group": "example.com", "kind": "Pod"})),
    ] {
        let mut review = review(&pod);
        review["request"][field] = value;
        for path in ["/mutate", "/validate"] {
            assert_eq!(hook.ask(path, &review).await, allowed(), "{review}");
        }
    }
}

#[tokio::test]
async fn an_unreadable_object_gets_an_answer_with_its_uid_and_the_cause() {
    let (hook, auditing) = (Hook::new(), Hook::with(json!({"mode": "audit"}), None));
    for (field, value, cause) in [
        ("object", json!("x"), "as a Pod: invalid type: string \"x\", expected an object"),
        ("object", json!({"spec": {"hostname": 1}}), "invalid type: integer `1`, expected a string"),
        ("object", json!([{}, {}]), "as a Pod: invalid type: sequence, expected an object"),
        ("object", Value::Null, "the review has no object"),
        ("operation", json!("UPDATE"), "the review has no oldObject"),
        ("kind", Value::Null, "no operation or no kind"),
    ] {
        let mut review = review(&pod("a"));
        review["request"][field] = value;
        for path in ["/mutate", "/validate"] {
            let response = hook.ask(path, &review).await;
            assert_eq!(response["allowed"], false);
            assert!(response["status"]["message"].as_str().unwrap().contains(cause), "{response}");
            assert_eq!(auditing.ask(path, &review).await["allowed"], true);
        }
    }
}
