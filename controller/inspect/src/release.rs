//! The release's pods, and what they say of themselves.

use std::{
    collections::BTreeSet,
    fmt,
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Limited};
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, api::ListParams};
use nameplate_intent::Kind;
use nameplate_k8s::{api, resource::Resource};
use serde_json::Value;
use tokio::time::timeout;

use crate::{
    fetch::{self, is_ready, items, name, text},
    inspector::{Error, Inspector},
    leader::Leader,
};

const WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const MAX_METRICS: usize = 8 << 20;

/// One page of `/metrics`.
pub struct Scrape(pub String);

/// How the leader counts the names of one zone.
pub struct Counts {
    published: f64,
    pending: f64,
    pub blocked: f64,
}

/// What the chart labels the objects of one part with, whatever the release is called.
pub fn labelled(part: &str) -> ListParams {
    ListParams::default().labels(&format!("app.kubernetes.io/name=nameplate,app.kubernetes.io/component={part}"))
}

/// The namespaces that have a release, in order: of all, or of this one.
pub async fn installed(client: &kube::Client, namespace: Option<&str>) -> Result<Vec<String>, Error> {
    let maps: Api<ConfigMap> =
        namespace.map_or_else(|| Api::all(client.clone()), |namespace| Api::namespaced(client.clone(), namespace));
    let found = api::call(maps.list_metadata(&labelled("config"))).await;
    let found = found.map_err(|error| fetch::failed(&Resource::v1("", "configmaps"), &error))?;
    Ok(Vec::from_iter(found.into_iter().filter_map(|map| map.metadata.namespace).collect::<BTreeSet<_>>()))
}

/// The address of one of the named ports of a pod's first container.
pub fn address(pod: &Value, port: &str) -> Option<SocketAddr> {
    let port = items(pod, "/spec/containers/0/ports").iter().find(|found| found["name"] == port)?;
    let ip: IpAddr = text(pod, "/status/podIP").parse().ok()?;
    Some((ip, port["containerPort"].as_u64()?.try_into().ok()?).into())
}

impl Inspector {
    /// The pods of `webhook` or `controller`, but for those that are ending.
    pub(super) async fn pods_of(&self, part: &str) -> Result<Vec<Value>, api::Error> {
        let mut pods = self.list(&Resource::from(Kind::Pod), Some(&self.namespace), labelled(part)).await?;
        pods.retain(|pod| pod["metadata"]["deletionTimestamp"].is_null() && pod["status"]["phase"] != "Failed");
        Ok(pods)
    }

    /// Where the built-in server can be asked from here.
    pub(super) async fn builtin_servers(&self) -> Vec<SocketAddr> {
        if self.dns.is_some() || self.pod.is_none() {
            return self.dns.into_iter().collect();
        }
        let pods = self.pods_of("controller").await.unwrap_or_default();
        pods.iter().filter(|pod| is_ready(pod)).filter_map(|pod| address(pod, "dns-tcp")).collect()
    }

    /// How to see what cannot be seen from here.
    pub(super) fn in_a_pod(&self) -> String {
        format!("run this in a controller pod: kubectl -n {} exec POD -- nameplate …", self.namespace)
    }

    /// The metrics of the leader, which is one of `controllers`.
    pub(super) async fn scrape_leader(&self, leader: &Leader, controllers: &[Value]) -> Result<Scrape, String> {
        let leader = match leader {
            Leader::Alive(leader) => leader,
            Leader::None(cause) | Leader::Unknown(cause) => return Err(cause.clone()),
        };
        let pod = controllers.iter().find(|pod| name(pod) == leader);
        self.scrape(pod.ok_or_else(|| format!("the leader, {leader}, is not among the release's pods"))?).await
    }

    /// A pod's metrics: directly from another pod, and otherwise through the API server's proxy.
    pub(super) async fn scrape(&self, pod: &Value) -> Result<Scrape, String> {
        let failed = |cause: &dyn fmt::Display| format!("cannot read the metrics of {}: {cause}", name(pod));
        let admin = address(pod, "admin").ok_or_else(|| failed(&"it has no address"))?;
        if self.pod.is_some() {
            let page = get(http::Request::get(format!("http://{admin}/metrics")), None, MAX_METRICS);
            return match timeout(WAIT, page).await.map_err(|_| failed(&"no answer in time"))? {
                Ok(page) if page.status.is_success() => Ok(Scrape(String::from_utf8_lossy(&page.body).into())),
                Ok(page) => Err(failed(&format_args!("it answers {}", page.status))),
                Err(error) => Err(failed(&error)),
            };
        }
        let target = format!("{}:{}", name(pod), admin.port());
        self.proxy(Kind::Pod, Some(&self.namespace), &target, "metrics")
            .await
            .map(Scrape)
            .map_err(|error| failed(&error))
    }
}

/// The answer to a request.
pub struct Response {
    pub status: http::StatusCode,
    pub body: Bytes,
}

/// Sends a request with no body, directly or `through` the API server, and reads at most `limit` bytes.
pub async fn get(
    request: http::request::Builder,
    through: Option<&kube::Client>,
    limit: usize,
) -> Result<Response, Box<dyn std::error::Error + Send + Sync>> {
    let send = async {
        let (status, body) = if let Some(client) = through {
            let response = client.send(request.body(kube::client::Body::empty())?).await?;
            (response.status(), Limited::new(response.into_body(), limit).collect().await?)
        } else {
            let client = Client::builder(TokioExecutor::new()).build_http();
            let response = client.request(request.body(Empty::<Bytes>::new())?).await?;
            (response.status(), Limited::new(response.into_body(), limit).collect().await?)
        };
        Ok(Response { status, body: body.to_bytes() })
    };
    timeout(LONGEST_WAIT, send).await.map_err(|_| "no answer in time")?
}

impl Scrape {
    /// The greatest sample of `metric` that has all these labels.
    pub fn max(&self, metric: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let samples = self.0.lines().filter_map(|line| line.strip_prefix(metric)?.rsplit_once(' '));
        let matching = samples.filter(|(set, _)| {
            let has =
                |(label, value): &(&str, &str)| set.replacen('{', ",", 1).contains(&format!(",{label}=\"{value}\""));
            (set.is_empty() || set.starts_with('{')) && labels.iter().all(has)
        });
        matching.filter_map(|(_, value)| value.parse().ok()).reduce(f64::max)
    }

    /// Whether the replica can use the zone with this id.
    pub fn is_up(&self, zone: &str) -> Option<bool> {
        self.max("nameplate_zone_up", &[("zone", zone)]).map(|up| up > 0.0)
    }

    /// The counts of the zone with this id.
    pub fn counts(&self, zone: &str) -> Option<Counts> {
        let count = |state| self.max("nameplate_names", &[("zone", zone), ("state", state)]);
        Some(Counts { published: count("published")?, pending: count("pending")?, blocked: count("blocked")? })
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { published, pending, blocked } = self;
        write!(f, "the leader has {published} names published, {pending} pending and {blocked} blocked")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_is_found_by_its_whole_name_and_labels() {
        let page = Scrape("up{zone=\"a\"} 1\nup{subzone=\"b\"} 2\nup_total{zone=\"a\"} 9\nup 0.5\n# up 7\n".into());
        assert_eq!(page.max("up", &[("zone", "a")]), Some(1.0));
        assert_eq!(page.max("up", &[("zone", "b")]), None);
        assert_eq!(page.max("up", &[]), Some(2.0));
    }
}
