use std::convert::Infallible;

use axum::http::Response;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::runtime::watcher::Event;
use nameplate_intent::{
    annotation::{EXTERNAL, HOSTNAMES_MAP},
    ledger::{self, Holders},
};

use super::*;

/// An API server that answers every read of the Service team-a/db in one way.
fn api_server(code: u16, answer: Value) -> Cluster {
    let service = tower::service_fn(move |request: Request<kube::client::Body>| {
        assert_eq!((request.method().as_str(), request.uri().path()), ("GET", "/api/v1/namespaces/team-a/services/db"));
        let response = Response::builder().status(code).body(Body::from(answer.to_string())).unwrap();
        std::future::ready(Ok::<_, Infallible>(response))
    });
    Cluster { client: kube::Client::new(service, "nameplate"), namespace: "nameplate".into() }
}

fn failure(code: u16, reason: &str) -> Cluster {
    api_server(code, json!({"kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": reason}))
}

fn endpoints() -> Value {
    json!({
        "kind": "Endpoints",
        "metadata": {"name": "db", "annotations": {HOSTNAMES_MAP: r#"{"10.0.0.1":{"HostName":"a"}}"#}},
        "subsets": [{"addresses": [{"ip": "10.0.0.1"}]}],
    })
}

#[tokio::test]
async fn a_map_is_copied_unless_the_service_has_a_selector() {
    for (cluster, hostname) in [
        (None, json!("a")),
        (Some(failure(404, "NotFound")), json!("a")),
        (Some(api_server(200, json!({"spec": {"selector": {}}}))), json!("a")),
        (Some(api_server(200, json!({"spec": {"selector": {"app": "db"}}}))), Value::Null),
    ] {
        let mutated = Hook::with(Value::Null, cluster).mutated(&endpoints()).await;
        assert_eq!(mutated["subsets"][0]["addresses"][0]["hostname"], hostname);
    }
}

#[tokio::test]
async fn a_service_that_cannot_be_read_gives_a_warning_and_no_patch() {
    let response = Hook::with(Value::Null, Some(failure(403, "Forbidden"))).ask("/mutate", &review(&endpoints())).await;
    assert_eq!((&response["allowed"], &response["patch"]), (&json!(true), &Value::Null));
    assert!(response["warnings"][0].as_str().unwrap().contains("Forbidden"), "{response}");
}

#[tokio::test]
async fn name_taken_follows_the_ledger_once_it_is_listed() {
    let hook = Hook::with(json!({"zones": [{"name": "example.com", "builtin": {}}]}), None);
    let entry = json!({"source": "annotations", "holder": {"namespace": "team-b"}});
    let mut page = ledger::Page::new("example.com", "", "");
    page.names = serde_json::from_value(json!({"a.example.com": entry})).unwrap();
    let page = page.to_json();
    let map = |text: &str| -> ConfigMap {
        serde_json::from_value(json!({"metadata": {"name": "page"}, "data": {ledger::KEY: text}})).unwrap()
    };
    let metadata = json!({"annotations": {EXTERNAL: "a.example.com"}});
    let claim = review(&json!({"kind": "Service", "metadata": metadata, "spec": {"type": "NodePort"}}));

    let mut listing = Holders::default();
    for (event, taken) in [
        (Event::Init, false),
        (Event::InitApply(map(&page)), false),
        (Event::InitDone, true),
        (Event::Apply(map("damaged")), false),
        (Event::Apply(map(&page)), true),
        (Event::Delete(map(&page)), false),
        (Event::Apply(map(&page)), true),
        (Event::Init, true),
        (Event::InitDone, false),
    ] {
        hook.admission.0.service.ledger.apply(ledger::Format::V1, &event, &mut listing);
        let response = hook.ask("/validate", &claim).await;
        assert_eq!(response["allowed"], !taken, "{event:?}");
        assert_eq!(response.to_string().contains("is held by namespace team-b"), taken);
    }
}
