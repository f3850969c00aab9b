//! The body of a request, through both of the webhook's routes.

#![no_main]

use std::sync::{Arc, LazyLock};

use axum::{
    Router,
    body::{Body, to_bytes},
    http::{Request, StatusCode},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use nameplate_webhook::Admission;
use prometheus_client::registry::Registry;
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};
use tower::ServiceExt;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
static ROUTER: LazyLock<Router> =
    LazyLock::new(|| Admission::new(Arc::new(nameplate_fuzz::config()), None, &mut Registry::default()).router());

libfuzzer_sys::fuzz_target!(init: { LazyLock::force(&ROUTER); }, |body: &[u8]| {
    let Some(validated) = RUNTIME.block_on(post("/validate", body)) else { return };
    assert!(validated["patch"].is_null());
    let mutated = RUNTIME.block_on(post("/mutate", body)).expect("both routes take the same reviews");
    if let Some(patch) = mutated["patch"].as_str() {
        assert_eq!((&mutated["allowed"], &mutated["patchType"]), (&true.into(), &"JSONPatch".into()));
        serde_json::from_slice::<json_patch::Patch>(&STANDARD.decode(patch).unwrap()).unwrap();
    }
});

/// The answer's `response`, unless the body is refused as no review.
async fn post(path: &str, body: &[u8]) -> Option<Value> {
    let request = Request::post(path).header("content-type", "application/json").body(Body::from(body.to_vec()));
    let (head, answer) = ROUTER.clone().oneshot(request.unwrap()).await.unwrap().into_parts();
    let answer = to_bytes(answer, 1 << 20).await.expect("a short review has a short answer");
    if head.status == StatusCode::BAD_REQUEST {
        assert!(answer.len() < 2048, "a refusal quotes too much");
        return None;
    }
    assert_eq!(head.status, StatusCode::OK);
    let response = serde_json::from_slice::<Value>(&answer).unwrap()["response"].take();
    if let Some(uid) = serde_json::from_slice::<Value>(body).unwrap_or_default().pointer("/request/uid") {
        assert_eq!(&response["uid"], uid);
    }
    assert_eq!(response["allowed"] == false, response["status"]["message"].is_string(), "a denial says why");
    // The API server drops a warning that has a control character.
    for warning in response["warnings"].as_array().into_iter().flatten() {
        assert!(!warning.as_str().unwrap().contains(char::is_control), "{warning}");
    }
    Some(response)
}
