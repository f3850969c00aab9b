//! Reviews that need other objects: a subdomain's Service, and a workload's earlier templates.

use std::convert::Infallible;

use axum::http::Response;
use nameplate_intent::annotation::SUBDOMAIN;
use parking_lot::Mutex;

use super::*;

type Calls = Arc<Mutex<Vec<String>>>;

/// A webhook whose API server has these objects, by what follows the namespace in their path. It never answers a call
/// for one that is `null`.
fn hook(config: Value, objects: Value) -> (Hook, Calls) {
    let calls = Calls::default();
    let seen = calls.clone();
    let server = tower::service_fn(move |request: Request<kube::client::Body>| {
        let path = request.uri().path().split_once("/namespaces/team-a/").unwrap().1;
        seen.lock().push(path.into());
        let answer = objects.get(path).cloned();
        async move {
            if answer.as_ref().is_some_and(Value::is_null) {
                std::future::pending::<()>().await;
            }
            let response = Response::builder().status(if answer.is_some() { 200 } else { 404 });
            Ok::<_, Infallible>(response.body(Body::from(json!(answer).to_string())).unwrap())
        }
    });
    let cluster = Cluster { client: kube::Client::new(server, "nameplate"), namespace: "nameplate".into() };
    (Hook::with(config, Some(cluster)), calls)
}

fn member(subdomain: &str) -> Value {
    let mut pod = pod("a");
    pod["metadata"]["annotations"][SUBDOMAIN] = subdomain.into();
    pod["metadata"]["labels"] = json!({"app": "web"});
    pod
}

#[tokio::test]
async fn a_right_service_costs_one_call_a_near_miss_two_and_an_owned_pod_none() {
    let web = json!({"metadata": {"name": "web"}, "spec": {"clusterIP": "None", "selector": {"app": "web"}}});
    let (hook, calls) = hook(Value::Null, json!({"services/web": web, "services": {"metadata": {}, "items": [web]}}));
    let mut owned = member("wbe");
    owned["metadata"]["ownerReferences"] = json!([{"kind": "ReplicaSet", "controller": true}]);
    for (pod, expected, warns) in [
        (member("web"), &["services/web"][..], false),
        (member("wbe"), &["services/wbe", "services"], true),
        (member("applied-next"), &["services/applied-next", "services"], false),
        (owned, &[], false),
    ] {
        hook.ask("/mutate", &review(&pod)).await;
        let response = hook.ask("/validate", &review(&pod)).await;
        assert_eq!(std::mem::take(&mut *calls.lock()), expected);
        let warning = response["warnings"][0].as_str();
        assert_eq!((&response["allowed"], warning.is_some()), (&json!(true), warns), "{response}");
        assert!(warning.is_none_or(|text| text.contains("try \"web\"") && text.ends_with("[subdomain-service]")));
    }
}

#[tokio::test]
async fn a_lookup_that_hangs_refuses_nothing() {
    let (hook, _) = hook(json!({"checks": {"subdomain-service": "deny"}}), json!({"services/web": null}));
    assert_eq!(hook.ask("/validate?timeout=100ms", &review(&member("web"))).await, allowed());
}

#[tokio::test]
async fn only_a_template_that_the_workload_once_had_is_a_rollback() {
    let template = |hostname: &str, image: &str| json!({"metadata": {"annotations": {HOSTNAME: hostname}}, "spec": {"containers": [{"image": image}]}});
    let revision = |owner: &str, mut template: Value| {
        template["metadata"]["labels"] = json!({"pod-template-hash": "abc"});
        template["$patch"] = "replace".into();
        let spec = json!({"template": template});
        json!({"metadata": {"ownerReferences": [{"uid": owner}]}, "spec": spec, "data": {"spec": spec}})
    };
    let mut with_subdomain = template("DB_0", "v1");
    with_subdomain["metadata"]["annotations"][SUBDOMAIN] = "web".into();
    let revisions = [
        revision("ours", json!({"metadata": {}, "spec": {"containers": [{"image": "v1"}]}})),
        revision("ours", template("DB_0", "v1")),
        revision("ours", with_subdomain.clone()),
        revision("other", template("DB_1", "v1")),
    ];
    let history = json!({"metadata": {}, "items": revisions});
    let update = |kind: &str, template_now: Value| {
        let workload = |template| json!({"metadata": {"name": "db", "uid": "ours"}, "spec": {"template": template}});
        let mut review = review(&workload(template_now));
        review["request"]["kind"] = json!({"group": "apps", "kind": kind});
        review["request"]["operation"] = "UPDATE".into();
        review["request"]["oldObject"] = workload(template("db-0", "v2"));
        review
    };
    let (sound, _) = hook(Value::Null, json!({"replicasets": history, "controllerrevisions": history}));
    for kind in ["Deployment", "DaemonSet"] {
        let response = sound.ask("/validate", &update(kind, template("DB_0", "v1"))).await;
        assert!(
            response["allowed"] == true && response["warnings"][0].to_string().contains("[hostname]"),
            "{response}"
        );
        let mut with_more = template("DB_0", "v1");
        with_more["metadata"]["annotations"][SUBDOMAIN] = "B".into();
        for (new, check) in
            [(template("DB_0", "v3"), "[hostname]"), (template("DB_1", "v1"), "[hostname]"), (with_more, "[subdomain]")]
        {
            let response = sound.ask("/validate", &update(kind, new)).await;
            assert!(response["status"]["message"].to_string().contains(check), "{response}");
        }
    }

    let (slow, _) = hook(Value::Null, json!({"replicasets": history, "services/web": null}));
    assert_eq!(slow.ask("/validate?timeout=1s", &update("Deployment", with_subdomain)).await["allowed"], true);

    let (hanging, _) = hook(Value::Null, json!({"replicasets": null}));
    let response = hanging.ask("/validate?timeout=100ms", &update("Deployment", template("DB_0", "v1"))).await;
    assert!(response["allowed"] == false && response["warnings"][0].to_string().contains("in time"), "{response}");
}
