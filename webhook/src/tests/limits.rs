use std::{convert::Infallible, pin::pin};

use bytes::Bytes;
use futures::{StreamExt, poll, stream};

use super::*;
use crate::body::MAX_BODY;

/// A body that comes in pieces and promises no length.
fn streamed(text: &str, piece: usize, ends: bool) -> Body {
    let pieces: Vec<_> = text.as_bytes().chunks(piece).map(Bytes::copy_from_slice).collect();
    let rest = if ends { stream::empty().boxed() } else { stream::pending().boxed() };
    Body::from_stream(stream::iter(pieces).chain(rest).map(Ok::<_, Infallible>))
}

fn padded(length: usize) -> String {
    let review = review(&pod("a")).to_string();
    " ".repeat(length - review.len()) + &review
}

#[tokio::test]
async fn what_is_no_review_is_refused_with_the_cause() {
    let hook = Hook::new();
    let good = review(&pod("a")).to_string();
    let inside = |json: String| good.replace("\"containers\":[]", &format!("\"containers\":{json}"));
    for (body, cause) in [
        (String::new(), "EOF"),
        (good[..good.len() - 1].into(), "EOF"),
        (r#"{"apiVersion":"admission.k8s.io/v1"}"#.into(), "missing field `request`"),
        (good.replace("\"uid\"", "\"id\""), "missing field `uid`"),
        (good.replace("k8s.io/v1", "k8s.io/v1beta1"), "its apiVersion is \"admission.k8s.io/v1beta1\""),
        ("[".repeat(1_000_000), "nests more than 10000 levels"),
        (inside("[".repeat(10_000) + &"]".repeat(10_000)), "nests more than 10000 levels"),
        (inside(format!("[{}0]", "0,".repeat(500_000))), "more than 500000 values"),
    ] {
        let (status, text) = hook.send(post("/validate", body)).await;
        assert!(status == StatusCode::BAD_REQUEST && text.contains(cause), "{cause}: {status} {text}");
    }
    assert!(hook.send(post("/mutate", &b"\xff"[..])).await.1.contains("utf-8"));
    hook.assert_metric(r#"nameplate_admission_refusals_total{reason="malformed"} 9"#);
    let in_a_string = inside(format!(r#""\"{}""#, "[,".repeat(600_000)));
    assert_eq!(hook.send(post("/validate", in_a_string)).await.0, StatusCode::OK);
}

#[tokio::test]
async fn only_posts_of_json_are_taken() {
    let hook = Hook::new();
    for (method, media, status) in [
        ("POST", "Application/JSON; charset=utf-8", StatusCode::OK),
        ("POST", "application/jsonl", StatusCode::UNSUPPORTED_MEDIA_TYPE),
        ("POST", "", StatusCode::UNSUPPORTED_MEDIA_TYPE),
        ("GET", "application/json", StatusCode::METHOD_NOT_ALLOWED),
    ] {
        let request = Request::builder().method(method).uri("/validate?timeout=10s").header("content-type", media);
        assert_eq!(hook.send(request.body(padded(1000).into()).unwrap()).await.0, status, "{method} {media}");
    }
}

#[tokio::test]
async fn a_body_may_have_8_mib_however_it_is_sent() {
    let hook = Hook::new();
    for (length, status) in [(MAX_BODY, StatusCode::OK), (MAX_BODY + 1, StatusCode::PAYLOAD_TOO_LARGE)] {
        for body in [streamed(&padded(length), 10_000, true), padded(length).into()] {
            assert_eq!(hook.send(post("/validate", body)).await.0, status);
        }
    }
}

#[tokio::test]
async fn stalled_large_bodies_keep_out_only_large_ones_and_not_for_long() {
    let hook = Hook::new();
    let send = |length, ends| hook.send(post("/validate", streamed(&padded(length), 500, ends)));
    let mut stalled = pin!(futures::future::join(send(MAX_BODY, false), send(MAX_BODY, false)));
    assert!(poll!(&mut stalled).is_pending());

    assert_eq!(send(1 << 20, true).await.0, StatusCode::TOO_MANY_REQUESTS);
    assert_eq!(send(100_000, true).await.0, StatusCode::OK);

    let slow = (StatusCode::REQUEST_TIMEOUT, "the body did not arrive within 5 seconds\n".to_owned());
    assert_eq!(stalled.await, (slow.clone(), slow));
    assert_eq!(send(MAX_BODY, true).await.0, StatusCode::OK);
}

#[tokio::test]
async fn a_review_in_one_piece_passes_a_full_pool() {
    let hook = Hook::new();
    let mut stalled = Vec::new();
    let text = padded(128 << 10);
    let refused = loop {
        assert!(stalled.len() <= 192, "the pool has no limit");
        let mut request = Box::pin(hook.send(post("/validate", streamed(&text, 16 << 10, false))));
        if let std::task::Poll::Ready((status, _)) = poll!(&mut request) {
            break status;
        }
        stalled.push(request);
    };
    assert_eq!(refused, StatusCode::TOO_MANY_REQUESTS);
    assert_eq!(hook.ask("/validate", &review(&pod("a"))).await, allowed());
}

#[tokio::test]
async fn unread_answers_count_against_the_pool() {
    let hook = Hook::new();
    let long_uid = review(&pod("a")).to_string().replace(UID, &"0".repeat(6 << 20));
    let send = async || hook.admission.router().oneshot(post("/validate", long_uid.clone())).await.unwrap();
    let unread = [send().await, send().await];
    assert!(unread.iter().all(|response| response.status() == StatusCode::OK));
    assert_eq!(send().await.status(), StatusCode::TOO_MANY_REQUESTS);
    assert_eq!(hook.ask("/validate", &review(&pod("a"))).await, allowed());
    drop(unread);
    assert_eq!(send().await.status(), StatusCode::OK);
}
