//! Reading from the API server during a review, within bounds on time and memory.

use std::time::Duration;

use http_body_util::{BodyExt, Limited};
use kube::{
    api::{GetParams, ListParams},
    core::Request,
};
use nameplate_intent::{Label, duration};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::{
    sync::Semaphore,
    time::{Instant, timeout_at},
};

use crate::Cluster;

/// How long all the lookups of one review may take.
const TIME_LIMIT: Duration = Duration::from_secs(2);
const AT_ONCE: usize = 16;
const MAX_ANSWER: usize = 4 << 20;

/// The lookups that are under way.
pub struct Lookups(Semaphore);

/// One review's access to its namespace.
pub struct Lookup<'a> {
    client: &'a kube::Client,
    turns: &'a Semaphore,
    namespace: &'a str,
    deadline: Instant,
}

/// One page of a list.
#[derive(Default, Deserialize)]
pub struct Page {
    pub metadata: PageMetadata,
    pub items: Vec<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PageMetadata {
    #[serde(rename = "continue")]
    pub next: String,
}

/// How long a review's lookups may take, given the query of its URL. There the API server says how long it will wait,
/// and half of that is left over, so that a slow lookup never becomes a failed call.
pub fn time_limit(query: Option<&str>) -> Duration {
    let given = query.into_iter().flat_map(|query| query.split('&')).find_map(|pair| pair.strip_prefix("timeout="));
    given.and_then(|text| duration::parse(text).ok()).map_or(TIME_LIMIT, |patience| TIME_LIMIT.min(patience / 2))
}

impl Default for Lookups {
    fn default() -> Self {
        Self(Semaphore::new(AT_ONCE))
    }
}

impl Lookups {
    /// There is none without a cluster, or for text that cannot be a namespace and so has no place in a URL.
    pub fn of<'a>(&'a self, cluster: Option<&'a Cluster>, namespace: &'a str, deadline: Instant) -> Option<Lookup<'a>> {
        let client = &cluster?.client;
        Label::parse(namespace).is_ok().then_some(Lookup { client, turns: &self.0, namespace, deadline })
    }
}

impl Lookup<'_> {
    /// The JSON of one Service, if it exists.
    pub async fn service(&self, name: &Label) -> Result<Option<String>, String> {
        let request = self.at("api/v1", "services").get(name.as_str(), &GetParams::default());
        self.read(request).await
    }

    /// The JSON of the Namespace itself.
    pub async fn namespace(&self) -> Result<Option<String>, String> {
        self.read(Request::new("/api/v1/namespaces").get(self.namespace, &GetParams::default())).await
    }

    /// A page of the objects of one resource. `api` is as in `apis/apps/v1`.
    pub async fn list(&self, api: &str, plural: &str, params: &ListParams) -> Result<Page, String> {
        let json = self.read(self.at(api, plural).list(params)).await?;
        json.map_or(Ok(Page::default()), |json| serde_json::from_str(&json).map_err(|error| error.to_string()))
    }

    fn at(&self, api: &str, plural: &str) -> Request {
        Request::new(format!("/{api}/namespaces/{}/{plural}", self.namespace))
    }

    async fn read(
        &self,
        request: Result<axum::http::Request<Vec<u8>>, kube::core::request::Error>,
    ) -> Result<Option<String>, String> {
        let exchange = async {
            let _turn = self.turns.acquire().await?;
            let response = self.client.send(request?.map(Into::into)).await?;
            let status = response.status();
            let body = Limited::new(response.into_body(), MAX_ANSWER).collect().await?.to_bytes();
            Ok::<_, Box<dyn std::error::Error + Send + Sync>>((status, String::from_utf8(body.into())?))
        };
        let answer = timeout_at(self.deadline, exchange).await.map_err(|_| "the API server did not answer in time")?;
        match answer.map_err(|error| error.to_string())? {
            (status, body) if status.is_success() => Ok(Some(body)),
            (axum::http::StatusCode::NOT_FOUND, _) => Ok(None),
            (status, _) => Err(format!("the API server answered {status}")),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn half_of_the_api_servers_patience_is_left_over() {
        for (query, millis) in
            [(None, 2000), (Some("timeout=30s"), 2000), (Some("a=b&timeout=1s"), 500), (Some("timeout=x"), 2000)]
        {
            assert_eq!(super::time_limit(query).as_millis(), millis, "{query:?}");
        }
    }
}
