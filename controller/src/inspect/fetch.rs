//! Reading whole objects, for the few fields that the index does not keep.
//!
//! Even one object is read by a list, because that is the right that the controller's own service account has.

use kube::{
    api::{ListParams, PostParams},
    core::Request,
};
use serde_json::Value;

use super::{Error, Inspector};
use crate::api;

const PAGE: u32 = 200;

type Build = fn(&Request, &ListParams) -> Result<http::Request<Vec<u8>>, kube::core::request::Error>;

/// An API group, which is empty for the core, and a resource of its version `v1`.
#[derive(Clone, Debug)]
pub struct Collection {
    pub group: &'static str,
    pub plural: String,
}

impl Collection {
    pub fn new(group: &'static str, plural: &str) -> Self {
        Self { group, plural: plural.into() }
    }

    pub fn of(kind: nameplate_intent::Kind) -> Self {
        let ending = match kind {
            nameplate_intent::Kind::Endpoints => "",
            nameplate_intent::Kind::Ingress => "es",
            _ => "s",
        };
        Self::new(kind.group(), &(kind.as_str().to_ascii_lowercase() + ending))
    }

    pub fn url(&self, namespace: Option<&str>) -> String {
        let root = if self.group.is_empty() { "/api/v1".into() } else { format!("/apis/{}/v1", self.group) };
        let scope = namespace.map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
        format!("{root}{scope}/{}", self.plural)
    }

    pub fn failed(&self, cause: &api::Error) -> Error {
        Error::List { what: self.plural.clone(), cause: cause.to_string() }
    }
}

impl Inspector {
    /// The objects in one namespace, or in all.
    pub(super) async fn list(
        &self,
        what: &Collection,
        namespace: Option<&str>,
        params: ListParams,
    ) -> Result<Vec<Value>, api::Error> {
        self.pages(&Request::new(what.url(namespace)), params, Request::list, |_| true).await
    }

    /// The metadata of those objects that `keep` picks. No more than a page of the others is held at once.
    pub(super) async fn scan(
        &self,
        what: &Collection,
        keep: impl Fn(&Value) -> bool,
    ) -> Result<Vec<Value>, api::Error> {
        self.pages(&Request::new(what.url(None)), ListParams::default(), Request::list_metadata, keep).await
    }

    /// The objects of this name.
    pub(super) async fn named(
        &self,
        what: &Collection,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Vec<Value>, api::Error> {
        self.list(what, namespace, ListParams::default().fields(&format!("metadata.name={name}"))).await
    }

    /// Asks the API server a question, such as an access review.
    pub(super) async fn review(&self, what: &Collection, body: &Value) -> Result<Value, api::Error> {
        api::call(async {
            let request = Request::new(what.url(None)).create(&PostParams::default(), body.to_string().into());
            self.client.request(request.map_err(kube::Error::BuildRequest)?).await
        })
        .await
    }

    /// The text at a path of the API server.
    pub(super) async fn get_text(&self, path: &str) -> Result<String, api::Error> {
        api::call(async {
            let request = http::Request::get(path).body(Vec::new()).map_err(kube::Error::HttpError)?;
            self.client.request_text(request).await
        })
        .await
    }

    async fn pages(
        &self,
        at: &Request,
        params: ListParams,
        build: Build,
        keep: impl Fn(&Value) -> bool,
    ) -> Result<Vec<Value>, api::Error> {
        let (mut params, mut kept) = (params.limit(PAGE), Vec::new());
        loop {
            let ask = async { self.client.request(build(at, &params).map_err(kube::Error::BuildRequest)?).await };
            let mut page: Value = api::call(ask).await?;
            if let Some(Value::Array(items)) = page.get_mut("items").map(Value::take) {
                kept.extend(items.into_iter().filter(&keep));
            }
            match text(&page, "/metadata/continue") {
                "" => return Ok(kept),
                token => params = params.continue_token(token),
            }
        }
    }
}

/// The text at a JSON pointer; empty if there is none.
pub fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

/// The list at a JSON pointer; empty if there is none.
pub fn items<'a>(object: &'a Value, pointer: &str) -> &'a [Value] {
    object.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// The labels, annotations or selector at a JSON pointer.
pub fn pairs<'a>(object: &'a Value, pointer: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let map = object.pointer(pointer).and_then(Value::as_object).into_iter().flatten();
    map.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)))
}

pub fn name(object: &Value) -> &str {
    text(object, "/metadata/name")
}

pub fn namespace(object: &Value) -> &str {
    text(object, "/metadata/namespace")
}

pub fn condition<'a>(object: &'a Value, kind: &str) -> Option<&'a Value> {
    items(object, "/status/conditions").iter().find(|condition| condition["type"] == kind)
}

pub fn is_ready(object: &Value) -> bool {
    condition(object, "Ready").is_some_and(|ready| ready["status"] == "True")
}
