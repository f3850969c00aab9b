//! Keeps the index in step with the API server: list, then watch, for one resource.
//!
//! kube's own watcher is not used, for three reasons: one object that does not decode fails its whole list; it hides
//! bookmarks, by which a quiet watch is told from a dead one; and its objects cannot be dropped while they are parsed.

mod relist;

use std::{
    collections::HashSet,
    convert::Infallible,
    fmt::Write,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{AsyncBufReadExt, AsyncReadExt};
use nameplate_intent::{Config, ledger};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

pub(crate) use self::relist::Relist;
use self::relist::{Duty, Receipt};
use crate::{
    backoff::Backoff,
    index::Shared,
    object::{self, Key, Resource},
};

/// Objects in one page of a list. A page is the most that is ever held of unrelated objects.
const PAGE: u32 = 200;
/// The server ends each watch after this long, which proves that the connection was alive.
const WATCH_TIME: Duration = Duration::from_secs(30);
/// The first watch after a failure is this short, since only its end shows that it has caught up.
const CATCH_UP_TIME: Duration = Duration::from_secs(2);
/// A watch that outlives its time by this much has stalled.
const WATCH_SLACK: Duration = Duration::from_secs(10);
const LIST_TIME: Duration = Duration::from_mins(1);
/// Far above the 3 MiB that the API server takes for one object.
const MAX_EVENT: u64 = 32 << 20;

/// Why a list or a watch failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request failed.
    #[error("{0}")]
    Request(#[from] kube::Error),
    /// The request could not be made.
    #[error("cannot build the request: {0}")]
    Build(#[from] http::Error),
    /// The connection broke.
    #[error("the connection broke: {0}")]
    Read(#[from] std::io::Error),
    /// The answer is not what the API promises.
    #[error("cannot read the answer: {0}")]
    Json(#[from] serde_json::Error),
    /// The watch carried an error.
    #[error("the watch ended with {code}: {message}")]
    Ended {
        /// The HTTP status.
        code: u16,
        /// The server's words.
        message: String,
    },
    /// Nothing came in time.
    #[error("the API server has stopped answering")]
    Stalled(#[from] tokio::time::error::Elapsed),
}

/// The list and watch of one resource.
pub struct Watch {
    /// The cluster.
    pub client: kube::Client,
    /// The release's namespace, where the ledger is.
    pub namespace: String,
    /// What to watch.
    pub resource: Resource,
    /// The rules by which objects are read.
    pub config: Arc<Config>,
    /// Where they go.
    pub index: Shared,
}

#[derive(Deserialize)]
struct List<'a> {
    metadata: ListMeta,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListMeta {
    resource_version: String,
    r#continue: Option<String>,
}

#[derive(Deserialize)]
struct Event<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Deserialize)]
struct Bookmark {
    metadata: ListMeta,
}

impl Error {
    /// Whether going on from the last version is hopeless: it is too old, or from before a restore of etcd.
    fn needs_list(&self) -> bool {
        match self {
            Self::Request(kube::Error::Api(status)) => matches!(status.code, 410 | 504),
            Self::Ended { .. } | Self::Json(_) => true,
            _ => false,
        }
    }
}

impl Watch {
    /// Follows the resource for ever, and starts over when asked to. The index keeps its last state through any failure.
    pub(crate) async fn run(self, mut duty: Duty) -> Infallible {
        loop {
            let receipt = duty.receipt();
            tokio::select! {
                never = self.follow(&receipt) => return never,
                () = duty.asked() => {}
            }
        }
    }

    async fn follow(&self, receipt: &Receipt) -> Infallible {
        let (mut version, mut backoff) = (None, Backoff::new(Duration::from_millis(250), Duration::from_secs(10)));
        let (resource, mut time) = (self.resource.plural(), WATCH_TIME);
        loop {
            let started = Instant::now();
            let result = match &mut version {
                None => self.list().await.map(|listed| version = Some(listed)),
                Some(version) => {
                    timeout(time + WATCH_SLACK, self.watch(version, time)).await.map_err(Error::from).flatten()
                }
            };
            match result {
                Ok(()) => {
                    time = WATCH_TIME;
                    self.index.lock().set_behind(self.resource, false);
                    receipt.sign();
                    if backoff.reset() {
                        info!(resource, "the watch works again");
                    }
                    // A server that ends every watch at once must not be asked in a tight loop.
                    if started.elapsed() < Duration::from_secs(1) && version.is_some() {
                        sleep(Duration::from_millis(20)).await;
                    }
                }
                Err(error) => {
                    warn!(resource, %error, "cannot follow the cluster; keeping the last state");
                    time = CATCH_UP_TIME;
                    self.index.lock().set_behind(self.resource, true);
                    if error.needs_list() {
                        version = None;
                    }
                    if started.elapsed() > WATCH_TIME / 2 {
                        backoff.reset();
                    }
                    sleep(backoff.next()).await;
                }
            }
        }
    }

    /// Reads every object into the index, removes those that are gone, and gives the version to watch from.
    pub async fn list(&self) -> Result<String, Error> {
        let limit = if self.resource == Resource::Ledger { crate::ledger::PAGES_AT_ONCE } else { PAGE };
        let (mut kept, mut query) = (HashSet::new(), format!("limit={limit}"));
        loop {
            let request = self.request(&query, "PartialObjectMetadataList")?;
            let text = timeout(LIST_TIME, self.client.request_text(request)).await??;
            let list: List<'_> = serde_json::from_str(&text)?;
            for item in list.items.into_iter().flatten() {
                kept.extend(self.take(item.get(), false)?.1);
            }
            let Some(token) = list.metadata.r#continue.filter(|token| !token.is_empty()) else {
                self.index.lock().reset(self.resource, &kept);
                return Ok(list.metadata.resource_version);
            };
            query = format!("limit={limit}&continue={}", escape(&token));
        }
    }

    async fn watch(&self, version: &mut String, time: Duration) -> Result<(), Error> {
        let (seconds, from) = (time.as_secs(), escape(version));
        let query = format!("watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}&resourceVersion={from}");
        let mut stream = pin!(self.client.request_stream(self.request(&query, "PartialObjectMetadata")?).await?);
        let mut line = String::new();
        loop {
            self.index.lock().heard(self.resource);
            line.clear();
            line.shrink_to(64 << 10);
            if stream.as_mut().take(MAX_EVENT).read_line(&mut line).await? == 0 {
                return Ok(());
            }
            let event: Event<'_> = serde_json::from_str(&line)?;
            *version = match event.r#type {
                "BOOKMARK" => serde_json::from_str::<Bookmark>(event.object.get())?.metadata.resource_version,
                "ERROR" => {
                    let status: kube::core::Status = serde_json::from_str(event.object.get())?;
                    return Err(Error::Ended { code: status.code, message: status.message });
                }
                other => self.take(event.object.get(), other == "DELETED")?.0,
            };
        }
    }

    /// Hands one object to the index. Gives its version, and its key if the index may hold it.
    fn take(&self, json: &str, deleted: bool) -> Result<(String, Option<Key>), Error> {
        let decoded = object::decode(self.resource, json, &self.config)?;
        let object = match decoded.object {
            _ if deleted => None,
            Ok(object) => object,
            Err(error) => {
                let resource = self.resource.plural();
                warn!(resource, object = %decoded.key, %error, "cannot read an object; keeping its last state");
                return Ok((decoded.version, Some(decoded.key)));
            }
        };
        let kept = self.index.lock().apply(self.resource, &decoded.key, object);
        Ok((decoded.version, kept))
    }

    fn request(&self, query: &str, metadata_kind: &str) -> Result<http::Request<Vec<u8>>, http::Error> {
        let plural = self.resource.plural();
        let url = match self.resource {
            Resource::Pods => {
                format!("/api/v1/pods?{query}&fieldSelector={}", escape("status.phase!=Succeeded,status.phase!=Failed"))
            }
            Resource::Slices => format!("/apis/discovery.k8s.io/v1/{plural}?{query}"),
            Resource::Ingresses => format!("/apis/networking.k8s.io/v1/{plural}?{query}"),
            Resource::Ledger => {
                format!(
                    "/api/v1/namespaces/{}/{plural}?{query}&labelSelector={}",
                    self.namespace,
                    escape(ledger::LABEL)
                )
            }
            Resource::Services | Resource::Endpoints | Resource::Nodes => format!("/api/v1/{plural}?{query}"),
        };
        let accept = match self.resource {
            Resource::Endpoints => format!("application/json;as={metadata_kind};g=meta.k8s.io;v=v1"),
            _ => "application/json".into(),
        };
        http::Request::get(url).header(http::header::ACCEPT, accept).body(Vec::new())
    }
}

/// Percent-encodes a query value.
fn escape(text: &str) -> String {
    text.bytes().fold(String::new(), |mut escaped, byte| {
        if byte.is_ascii_alphanumeric() {
            escaped.push(byte.into());
        } else {
            let _ = write!(escaped, "%{byte:02X}");
        }
        escaped
    })
}
