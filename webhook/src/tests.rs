//! Requests to the router, and the bytes that come back.

mod cluster;
mod limits;
mod lookups;
mod verdicts;

use std::sync::Arc;

use axum::{
    body::Body,
    http::{Request, StatusCode},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use http_body_util::BodyExt;
use nameplate_intent::{Config, annotation::HOSTNAME};
use prometheus_client::registry::Registry;
use serde_json::{Value, json};
use tower::ServiceExt;

use crate::{Admission, Cluster};

const UID: &str = "705ab4f5-6393-11e8-b7cc-42010a800002";

struct Hook {
    admission: Admission,
    registry: Registry,
}

impl Hook {
    fn new() -> Self {
        Self::with(Value::Null, None)
    }

    fn with(config: Value, cluster: Option<Cluster>) -> Self {
        let mut registry = Registry::default();
        let admission = Admission::new(Arc::new(Config::from_value(config).unwrap()), cluster, &mut registry);
        Self { admission, registry }
    }

    async fn send(&self, request: Request<Body>) -> (StatusCode, String) {
        let (head, body) = self.admission.router().oneshot(request).await.unwrap().into_parts();
        assert!(head.status != StatusCode::OK || head.headers["content-type"] == "application/json");
        assert_eq!(head.status == StatusCode::TOO_MANY_REQUESTS, head.headers.contains_key("retry-after"));
        (head.status, String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap())
    }

    /// The `response` to a review, which must be a v1 answer to its uid.
    async fn ask(&self, path: &str, review: &Value) -> Value {
        let (status, body) = self.send(post(path, review.to_string())).await;
        assert_eq!(status, StatusCode::OK, "{body}");
        let mut answer: Value = serde_json::from_str(&body).unwrap();
        let head = [&answer["apiVersion"], &answer["kind"], &answer["response"]["uid"]];
        assert_eq!(head, ["admission.k8s.io/v1", "AdmissionReview", UID]);
        answer["response"].take()
    }

    /// The object as the mutating webhook leaves it.
    async fn mutated(&self, object: &Value) -> Value {
        let response = self.ask("/mutate", &review(object)).await;
        let mut object = object.clone();
        if let Some(patch) = response["patch"].as_str() {
            let patch: json_patch::Patch = serde_json::from_slice(&STANDARD.decode(patch).unwrap()).unwrap();
            json_patch::patch(&mut object, &patch).unwrap();
        }
        object
    }

    #[track_caller]
    fn assert_metric(&self, line: &str) {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).unwrap();
        assert!(text.lines().any(|other| other == line), "{line} is not in\n{text}");
    }
}

fn post(path: &str, body: impl Into<Body>) -> Request<Body> {
    Request::post(path).header("content-type", "application/json").body(body.into()).unwrap()
}

/// A review of the creation of an object of the core group.
fn review(object: &Value) -> Value {
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": UID,
        "kind": {"group": "", "version": "v1", "kind": object["kind"]},
        "namespace": "team-a",
        "operation": "CREATE",
        "userInfo": {"username": "someone"},
        "object": object,
        "oldObject": null,
    }})
}

fn pod(hostname: &str) -> Value {
    json!({"kind": "Pod", "metadata": {"name": "web", "annotations": {HOSTNAME: hostname}}, "spec": {"containers": []}})
}

fn allowed() -> Value {
    json!({"uid": UID, "allowed": true})
}
