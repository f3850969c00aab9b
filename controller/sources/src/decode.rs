//! From the API server's JSON to a cut-down object, or to nothing if the object does not concern us.

use std::collections::BTreeMap;

use nameplate_core::id::Key;
use nameplate_intent::{
    Config, Kind,
    ledger::{self, AnyPage},
};
use serde::{Deserialize, de::IgnoredAny};

use crate::{
    meta::Meta,
    objects::{Body, Endpoints, Node, Pod, Service, Slice, Unreadable},
    source,
    wire::{self, Head, Metadata, Parsed, Standard, nullable},
};

/// One object from a list or a watch.
#[derive(Debug)]
pub struct Decoded {
    /// Its namespace and name.
    pub key: Key,
    /// Its `resourceVersion`.
    pub version: String,
    /// `None` if it does not concern us; an error if only its name could be read.
    pub object: serde_json::Result<Option<Object>>,
}

/// An object that concerns us.
#[derive(Debug)]
pub struct Object {
    pub(crate) content: Content,
    /// Its text, where policies select namespaces by label, so that it can be read again when those change.
    pub(crate) json: Option<Box<str>>,
}

#[derive(Debug)]
pub(crate) enum Content {
    Object(Body),
    /// A ConfigMap of the ledger: its version, and its page unless that cannot be read.
    Page(String, Option<AnyPage>),
}

/// Reads one object of `kind`. It fails only if not even the object's name can be read.
pub fn decode(kind: Kind, json: &str, config: &Config) -> serde_json::Result<Decoded> {
    let parsed = match kind {
        Kind::Pod => wrap(Pod::decode(json, config), Body::Pod),
        Kind::Service => wrap(Service::decode(json, config), Body::Service),
        Kind::EndpointSlice => wrap(Slice::decode(json, config), Body::Slice),
        Kind::Endpoints => wrap(Endpoints::decode(json), Body::Endpoints),
        Kind::Node => wrap(Node::decode(json, config), Body::Node),
        Kind::Namespace => metadata(json)
            .map(|it| (wire::texts(&it.labels), it))
            .map(|(labels, it)| (it, Some(Content::Object(Body::Namespace(labels))))),
        Kind::LedgerV1 | Kind::LedgerV2 => page(json),
        _ => wrap(source::decode(kind, json, config), Body::Other),
    };
    // Only a CRD's schema can let through what we cannot read. Its author must then be told.
    let parsed =
        parsed.or_else(|error| if kind.is_custom() { unreadable(json, &error).or(Err(error)) } else { Err(error) });
    let object = |content| {
        let is_judged = matches!(&content, Content::Object(body) if body.is_judged());
        Object { content, json: (is_judged && config.selects_namespaces()).then(|| json.into()) }
    };
    let (key, version, object) = match parsed {
        Ok((meta, content)) => (Key::new(&meta.namespace, &meta.name), meta.resource_version, Ok(content.map(object))),
        Err(error) => {
            let meta = serde_json::from_str::<Head>(json)?.metadata;
            (Key::new(&meta.namespace, &meta.name), meta.resource_version, Err(error))
        }
    };
    Ok(Decoded { key, version, object })
}

fn wrap<T>(parsed: Parsed<'_, T>, body: fn(T) -> Body) -> Parsed<'_, Content> {
    parsed.map(|(metadata, object)| (metadata, object.map(body).map(Content::Object)))
}

fn metadata(json: &str) -> serde_json::Result<Metadata<'_>> {
    serde_json::from_str::<Standard<'_, IgnoredAny, IgnoredAny>>(json).map(|object| object.metadata)
}

fn unreadable<'a>(json: &'a str, error: &serde_json::Error) -> Parsed<'a, Content> {
    let (metadata, message) = (metadata(json)?, error.to_string());
    // The position is one in the API server's text, which nobody else sees.
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let object = Unreadable { meta: Meta::of(&metadata), error: format!("{cause:.200}").into() };
    Ok((metadata, Some(Content::Object(Body::Unreadable(object)))))
}

fn page(json: &str) -> Parsed<'_, Content> {
    #[derive(Deserialize)]
    struct ConfigMap<'a> {
        #[serde(borrow)]
        metadata: Metadata<'a>,
        #[serde(default, deserialize_with = "nullable")]
        data: BTreeMap<String, String>,
    }

    let ConfigMap { metadata, data } = serde_json::from_str(json)?;
    let page = data.get(ledger::KEY).and_then(|text| AnyPage::parse(&metadata.name, text).ok());
    let content = Content::Page(metadata.resource_version.clone(), page);
    Ok((metadata, Some(content)))
}
