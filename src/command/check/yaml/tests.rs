use std::fmt::Write;

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value as Json, json};

use super::*;

fn plain(node: &Node<'_>) -> Json {
    match &node.value {
        Value::Scalar(text, Type::Text) => json!(text),
        Value::Scalar(_, Type::Null) => Json::Null,
        Value::Scalar(_, Type::Bool(value)) => json!(value),
        Value::Scalar(_, Type::Number(value)) => json!(value),
        Value::List(items) => items.iter().map(|item| plain(item)).collect(),
        Value::Map(entries) => entries.iter().map(|(key, value)| (key.text().unwrap(), plain(value))).collect(),
    }
}

/// Each document that is not empty, or its error.
fn read(text: &str) -> Vec<Json> {
    let read = documents(text).map(|document| document.map_or_else(|error| json!(error.message), |node| plain(&node)));
    read.filter(|document| !document.is_null()).collect()
}

#[test]
fn documents_are_found_however_they_are_separated() {
    for text in [
        "a: 1\n---\nb: 2",
        "---\n# Source: x\n---\na: 1\n--- # next\nb: 2\n---\n",
        "%YAML 1.1\n---\na: 1\n...\n%YAML 1.1\n---\nb: 2\n...\n",
        "--- {a: 1}\n--- {b: 2}\n",
        "a: 1\n\u{FEFF}---\nb: 2\n",
        "a: 1\n---\n\u{FEFF}b: 2\n",
        "{\"a\": 1}\n---\n{\"b\": 2}\n",
        "{\n\t\"a\":\t1\n}{\"b\":2}\n",
    ] {
        assert_eq!(read(text), [json!({"a": 1}), json!({"b": 2})], "{text:?}");
    }
    assert_eq!(read("a: |\n  ---\n  x\n---b: 2"), [json!({"a": "---\nx\n", "---b": 2})]);
}

#[test]
fn a_broken_document_hides_no_other() {
    let documents = read("a: 1\n---\nb: [\n---\nc: 3");
    assert_eq!([&documents[0], &documents[2]], [&json!({"a": 1}), &json!({"c": 3})]);
    assert!(documents[1].as_str().unwrap().starts_with("invalid YAML"));
}

#[test]
fn tags_merges_and_repeats_mean_what_they_do_to_kubectl() {
    let text = "- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {z: 0, <<: [*a, *b], x: 0, '<<': !!str 5, k: 1, k: no}";
    assert_eq!(read(text)[0][2], json!({"x": 0, "y": 1, "z": 2, "<<": "5", "k": false}));
    assert_eq!(read(r#"{"a": "\ud83e\udd80\/"}"#), [json!({"a": "🦀/"})]);
}

#[test]
fn what_passes_a_limit_is_refused() {
    let doubling = (1..60).fold("a0: &a0 [x, x]\n".to_owned(), |mut text, n| {
        writeln!(text, "a{n}: &a{n} [*a{0}, *a{0}]", n - 1).unwrap();
        text
    });
    let chain = format!("a: &a {0}{1}\nb: {0}*a{1}", "[".repeat(150), "]".repeat(150));
    for (text, cause) in [
        (doubling, "aliases expand the document"),
        (chain, "nests more than 200 levels"),
        ("- ".repeat(100_000), "nests more than 200 levels"),
        ("[".repeat(100_000), "nests more than 200 levels"),
        ("&a [*a]".into(), "inside its own anchor"),
        ("<<: 1".into(), "only maps can be merged"),
        ("a: {{ b }}".into(), "a key must be text"),
    ] {
        let documents = read(&text);
        assert!(documents[0].as_str().is_some_and(|error| error.contains(cause)), "{cause}: {documents:?}");
    }
}

fn any_json() -> impl Strategy<Value = Json> {
    let leaf = prop_oneof![
        any::<bool>().prop_map(Json::from),
        any::<i32>().prop_map(Json::from),
        r"[\x00-\x7e\u{a0}-\u{d7ff}🦀]{0,8}".prop_map(Json::from)
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Json::from),
            prop::collection::btree_map("[a-c<: #-]{0,3}", inner, 0..4).prop_map(Json::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn json_is_read_as_it_was_written(value in any_json()) {
        let value = json!({"a": value});
        prop_assert_eq!(read(&format!("{value}\n{value:#}")), [value.clone(), value]);
    }

    #[test]
    fn every_place_is_inside_the_text(text in "(---|\\.\\.\\.|<<|[\n\n  aé1:,&*!|>%#'\"{}\\[\\]\u{FEFF}-]){0,24}") {
        for document in documents(&text) {
            let span = document.map_or_else(|error| error.span, |node| node.span.clone());
            prop_assert!(text.get(span).is_some());
        }
    }
}
