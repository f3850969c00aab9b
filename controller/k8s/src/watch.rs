//! Keeps a [`Sink`] in step with the API server: list, then watch, for one resource.
//!
//! kube's own watcher is not used, for three reasons: one object that does not decode fails its whole list; it hides
//! bookmarks, by which a quiet watch is told from a dead one; and its objects cannot be dropped while they are parsed.
//!
//! For a CRD, discovery is asked before each list and each watch. The API server ends a CRD's watches whenever the CRD
//! changes, so a new served version, or the CRD's removal, is noticed at once.

mod follow;
mod proof;
mod relist;

use std::{
    collections::HashSet,
    pin::pin,
    time::{Duration, Instant},
};

use futures::{AsyncBufReadExt, AsyncReadExt};
use http::{HeaderValue, header::CONNECTION};
use kube::{
    api::{ListParams, WatchParams},
    core::Request,
};
use nameplate_core::id::Key;
use nameplate_intent::{Kind, Scope};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::timeout;

pub use self::{
    proof::ProofDemand,
    relist::{Relist, RelistRequests},
};
use crate::{api, resource::Resource};

/// A watch that outlives its time by this much has stalled.
const WATCH_SLACK: Duration = Duration::from_secs(10);
const LIST_TIME: Duration = Duration::from_mins(1);
/// Far above the 3 MiB that the API server takes for one object.
const MAX_EVENT: u64 = 32 << 20;

/// Why a list or a watch failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request failed.
    #[error("{}", words(.0))]
    Request(#[from] kube::Error),
    /// The cluster could not say which versions of a CRD it serves.
    #[error("cannot find out which version is served: {0}")]
    Discovery(#[from] api::Error),
    /// The request could not be made.
    #[error("cannot build the request: {0}")]
    Build(#[from] kube::core::request::Error),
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
    /// The cluster is at an earlier version than the watch had reached.
    #[error("the cluster is at version {latest}, and the watch had reached {reached}; was etcd restored?")]
    Rewound {
        /// The cluster's `resourceVersion`.
        latest: u64,
        /// The watch's.
        reached: u64,
    },
    /// Nothing came in time.
    #[error("the API server has stopped answering")]
    Stalled(#[from] tokio::time::error::Elapsed),
}

/// Where a watch's objects go.
pub trait Sink: Sync {
    /// Takes one object's JSON. Gives its `resourceVersion`, and its key if the sink may now hold the object. It fails
    /// only if not even those can be read.
    fn apply(&self, json: &str, is_deleted: bool) -> serde_json::Result<(String, Option<Key>)>;

    /// Ends a list: every object but the `kept` is gone.
    fn reset(&self, kept: &HashSet<Key>);

    /// Takes news of the watch itself.
    fn observe(&self, _health: Health) {}

    /// Takes the cause of a failure, which counts as [`Health::Failed`].
    fn fail(&self, _cause: &Error) {
        self.observe(Health::Failed);
    }
}

/// News of a watch itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    /// It has brought an event or a bookmark.
    Alive,
    /// It has just shown that it is not behind the cluster, as a [`ProofDemand`] asks.
    Proven,
    /// A list or a watch has run to its end, so the sink has everything.
    Current,
    /// It has failed, and the sink may lack objects until it is current again.
    Failed,
    /// The cluster does not serve the resource. The sink keeps what it has: the objects may only be out of reach, at a
    /// version that we cannot read.
    Absent,
}

/// The list and watch of one resource.
pub struct Watch {
    /// The cluster.
    pub client: kube::Client,
    /// What to watch.
    pub resource: Resource,
    /// The one namespace to watch, if not all.
    pub namespace: Option<String>,
    /// The selectors, and the size of a list's pages.
    pub params: ListParams,
    /// Whether only the objects' metadata is read.
    pub metadata_only: bool,
}

/// How far a watch has come.
struct Position {
    api_version: &'static str,
    resource_version: String,
    /// When the list, an event or a bookmark last moved it.
    moved: Instant,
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

/// kube follows a refusal's message with a dump of the whole status, so the code and the message are taken alone.
fn words(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => format!("{} ({} {})", status.message, status.code, status.reason),
        other => other.to_string(),
    }
}

impl Error {
    /// Whether going on from the last version is hopeless: it is too old, or from before a restore of etcd.
    fn needs_list(&self) -> bool {
        match self {
            Self::Request(kube::Error::Api(status)) => matches!(status.code, 410 | 504),
            Self::Ended { .. } | Self::Json(_) | Self::Rewound { .. } => true,
            _ => false,
        }
    }
}

impl Watch {
    /// The watch of `kind`, as the table of kinds describes it, for the release in `namespace`.
    pub fn of(client: kube::Client, kind: Kind, namespace: &str) -> Self {
        let watch = kind.info().watch;
        let params = ListParams {
            field_selector: watch.and_then(|watch| watch.fields).map(String::from),
            label_selector: watch.and_then(|watch| watch.labels).map(String::from),
            limit: watch.map(|watch| watch.page_size),
            ..ListParams::default()
        };
        let namespace = (kind.info().scope == Scope::Release).then(|| namespace.into());
        Self {
            client,
            resource: kind.into(),
            namespace,
            params,
            metadata_only: watch.is_some_and(|it| it.metadata_only),
        }
    }

    /// Lists the resource once. One that the cluster does not serve has no objects.
    pub async fn list(&self, sink: &impl Sink) -> Result<(), Error> {
        if let Some(version) = self.resource.served_version(&self.client).await? {
            self.list_at(version, sink).await?;
        } else {
            sink.reset(&HashSet::new());
            sink.observe(Health::Absent);
        }
        Ok(())
    }

    /// Reads every object into the sink, and has it remove those that are gone.
    async fn list_at(&self, api_version: &'static str, sink: &impl Sink) -> Result<Position, Error> {
        let build = if self.metadata_only { Request::list_metadata } else { Request::list };
        let (mut kept, mut params) = (HashSet::new(), self.params.clone());
        loop {
            let request = build(&self.request(api_version), &params)?;
            let text = timeout(LIST_TIME, self.client.request_text(request)).await??;
            let list: List<'_> = serde_json::from_str(&text)?;
            for item in list.items.into_iter().flatten() {
                kept.extend(sink.apply(item.get(), false)?.1);
            }
            params.continue_token = list.metadata.r#continue.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                sink.reset(&kept);
                let resource_version = list.metadata.resource_version;
                return Ok(Position { api_version, resource_version, moved: Instant::now() });
            }
        }
    }

    /// The cluster's newest `resourceVersion`, from the smallest list that can be asked for. `None` if it is no number.
    async fn latest_version(&self, api_version: &str, keep_alive: bool) -> Result<Option<u64>, Error> {
        let mut request = self.request(api_version).list_metadata(&self.params.clone().limit(1))?;
        if !keep_alive {
            request.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        let text = timeout(WATCH_SLACK, self.client.request_text(request)).await??;
        Ok(serde_json::from_str::<Bookmark>(&text)?.metadata.resource_version.parse().ok())
    }

    /// Makes one watch, which the server is asked to end after `seconds`.
    async fn watch(&self, position: &mut Position, seconds: u32, sink: &impl Sink) -> Result<(), Error> {
        timeout(Duration::from_secs(seconds.into()) + WATCH_SLACK, self.stream(position, seconds, sink)).await?
    }

    async fn stream(&self, position: &mut Position, seconds: u32, sink: &impl Sink) -> Result<(), Error> {
        let build = if self.metadata_only { Request::watch_metadata } else { Request::watch };
        let ListParams { label_selector, field_selector, .. } = self.params.clone();
        let params = WatchParams { label_selector, field_selector, timeout: Some(seconds), ..WatchParams::default() };
        let request = build(&self.request(position.api_version), &params, &position.resource_version)?;
        let mut stream = pin!(self.client.request_stream(request).await?);
        let mut line = String::new();
        loop {
            line.clear();
            line.shrink_to(64 << 10);
            if stream.as_mut().take(MAX_EVENT).read_line(&mut line).await? == 0 {
                return Ok(());
            }
            let event: Event<'_> = serde_json::from_str(&line)?;
            position.resource_version = match event.r#type {
                "BOOKMARK" => serde_json::from_str::<Bookmark>(event.object.get())?.metadata.resource_version,
                "ERROR" => {
                    let status: kube::core::Status = serde_json::from_str(event.object.get())?;
                    return Err(Error::Ended { code: status.code, message: status.message });
                }
                other => sink.apply(event.object.get(), other == "DELETED")?.0,
            };
            position.moved = Instant::now();
            sink.observe(Health::Alive);
        }
    }

    fn request(&self, api_version: &str) -> Request {
        self.resource.request_at(api_version, self.namespace.as_deref())
    }
}
