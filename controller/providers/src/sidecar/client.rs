//! The four requests of external-dns's webhook protocol.

use std::{collections::BTreeMap, fmt, sync::Arc};

use bytes::Bytes;
use http::{
    Method, Request, Response, StatusCode,
    header::{ACCEPT, CONTENT_TYPE},
    request::Builder,
};
use nameplate_core::provider::{Error, ErrorKind, Fence, Meter, Purpose};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{filter::Filter, json::nullable};
use crate::{
    budget::Registry,
    http::{Caller, Pool},
    text::{causes, excerpt},
};

const MEDIA_TYPE: &str = "application/external.dns.webhook+json;version=1";

/// One record set, as the protocol has it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Endpoint {
    #[serde(default)]
    pub dns_name: String,
    #[serde(default, deserialize_with = "nullable")]
    pub targets: Vec<String>,
    #[serde(default)]
    pub record_type: String,
    #[serde(default, deserialize_with = "nullable", skip_serializing_if = "String::is_empty")]
    pub set_identifier: String,
    /// 0 is unset.
    #[serde(default, deserialize_with = "nullable", rename = "recordTTL")]
    pub ttl: i64,
    /// Always sent: a sidecar in Go that adds a label to a missing map panics.
    #[serde(default, deserialize_with = "nullable")]
    pub labels: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "nullable", skip_serializing_if = "Vec::is_empty")]
    pub provider_specific: Vec<serde_json::Value>,
}

/// The body of `POST /records`. Sidecars from before these keys went to lower case read them too, since Go's decoder
/// ignores case.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Changes {
    pub create: Vec<Endpoint>,
    pub update_old: Vec<Endpoint>,
    pub update_new: Vec<Endpoint>,
    pub delete: Vec<Endpoint>,
}

/// The zones of one sidecar share its connections.
static POOLS: Registry<Result<Pool, Error>> = Registry::new();

pub(super) struct Client {
    url: String,
    pool: Arc<Result<Pool, Error>>,
    caller: Caller,
}

impl Client {
    pub fn new(url: &str, meter: Meter) -> Self {
        let url = url.trim_end_matches('/');
        let pool = POOLS.get_or_insert_with(url, Pool::local);
        Self { url: url.into(), pool, caller: Caller::new(url, meter) }
    }

    pub async fn negotiate(&self, purpose: Purpose) -> Result<Filter, Error> {
        let response = self.ask("/", None, purpose).await?;
        if !response.status().is_success() {
            return Err(self.failure("GET /", &response));
        }
        let media_type = response.headers().get(CONTENT_TYPE).map(|value| String::from_utf8_lossy(value.as_bytes()));
        if media_type.as_deref() != Some(MEDIA_TYPE) {
            return Err(ErrorKind::Unreachable.because(format!(
                "{self} answers with the media type \"{}\", not {MEDIA_TYPE}; check that `url` has the provider's port \
                 (usually 8888) and not that of its health checks",
                excerpt(&media_type.unwrap_or_default())
            )));
        }
        self.decode("GET /", &response)
    }

    pub async fn records(&self, purpose: Purpose) -> Result<Vec<Endpoint>, Error> {
        let response = self.ask("/records", None, purpose).await?;
        if response.status() == StatusCode::OK {
            self.decode("GET /records", &response)
        } else {
            Err(self.failure("GET /records", &response))
        }
    }

    /// Gives the endpoints as the sidecar would store them, or what it said against them.
    pub async fn adjust(&self, endpoints: &[Endpoint]) -> Result<Result<Vec<Endpoint>, Error>, Error> {
        let response = self.ask("/adjustendpoints", Some(self.encode(&endpoints)?), Purpose::Write).await?;
        if response.status() == StatusCode::OK {
            self.decode("POST /adjustendpoints", &response).map(Ok)
        } else {
            self.rejection("POST /adjustendpoints", &response).map(Err)
        }
    }

    /// Gives what the sidecar said against the changes, if anything. It may have made some of them even so.
    pub async fn apply(&self, changes: &Changes, fence: &Fence) -> Result<Option<Error>, Error> {
        let body = self.encode(changes)?;
        let answer =
            self.caller.send(self.pool()?, self.head("/records", true), body, Purpose::Write, Some(fence)).await?;
        let response = answer.map_err(|cause| self.no_answer(&cause))?;
        if response.status() == StatusCode::NO_CONTENT {
            Ok(None)
        } else {
            self.rejection("POST /records", &response).map(Some)
        }
    }

    /// Sends a request that changes nothing.
    async fn ask(&self, path: &str, body: Option<Bytes>, purpose: Purpose) -> Result<Response<Bytes>, Error> {
        let has_body = body.is_some();
        let answer =
            self.caller.ask(self.pool()?, || self.head(path, has_body), body.unwrap_or_default(), purpose).await;
        answer.map_err(|cause| self.no_answer(&cause))
    }

    fn pool(&self) -> Result<&Pool, Error> {
        (*self.pool).as_ref().map_err(Error::clone)
    }

    fn head(&self, path: &str, has_body: bool) -> Builder {
        let head = Request::builder().uri(format!("{}{path}", self.url)).header(ACCEPT, MEDIA_TYPE);
        if has_body { head.method(Method::POST).header(CONTENT_TYPE, MEDIA_TYPE) } else { head }
    }

    fn no_answer(&self, cause: &str) -> Error {
        ErrorKind::Unreachable
            .because(format!("no answer from {self} ({cause}); check `url`, and that the container is running"))
    }

    fn encode(&self, body: &impl Serialize) -> Result<Bytes, Error> {
        let failed = |error| ErrorKind::Unreachable.because(format!("a request to {self} cannot be encoded: {error}"));
        serde_json::to_vec(body).map(Bytes::from).map_err(failed)
    }

    /// Go writes an empty list as `null`.
    fn decode<T: DeserializeOwned + Default>(&self, request: &str, response: &Response<Bytes>) -> Result<T, Error> {
        serde_json::from_slice::<Option<T>>(response.body()).map(Option::unwrap_or_default).map_err(|error| {
            let cause = causes(&error);
            ErrorKind::Unreachable
                .because(format!("{self} answers {request} with something that cannot be read: {cause}"))
        })
    }

    /// Fails unless the status is one that a single bad record could cause.
    fn rejection(&self, request: &str, response: &Response<Bytes>) -> Result<Error, Error> {
        let failure = self.failure(request, response);
        if matches!(response.status().as_u16(), 400 | 409 | 413 | 422 | 500) { Ok(failure) } else { Err(failure) }
    }

    fn failure(&self, request: &str, response: &Response<Bytes>) -> Error {
        let kind = match response.status().as_u16() {
            401 | 403 => ErrorKind::Denied,
            429 => ErrorKind::Throttled,
            _ => ErrorKind::Unreachable,
        };
        let body = excerpt(&String::from_utf8_lossy(response.body()));
        let said = if body.is_empty() { body } else { format!(" ({body})") };
        kind.because(format!(
            "{self} answers {request} with {}{said}; the sidecar's log has the cause",
            response.status()
        ))
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the sidecar at {}", self.url)
    }
}
