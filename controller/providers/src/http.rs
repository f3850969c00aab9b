//! Requests to a DNS service's HTTP API, within the budget of connections that its zones share.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{Response, request::Builder};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{
        Client,
        connect::{HttpConnector, dns::Name},
    },
    rt::{TokioExecutor, TokioTimer},
};
use nameplate_core::provider::{Error, Fence, Meter, Purpose};
use rustls::{ClientConfig, RootCertStore};
use tower::{service_fn, util::BoxCloneSyncService};

use crate::{budget::Connections, resolve::resolve, text::causes};

const MAX_BODY: usize = 32 << 20;
const CONNECT_LIMIT: Duration = Duration::from_secs(5);
/// A sidecar often makes one call to its cloud for each set.
const CALL_LIMIT: Duration = Duration::from_mins(1);

type Resolver = BoxCloneSyncService<Name, std::vec::IntoIter<SocketAddr>, io::Error>;

/// The open connections to some servers.
#[derive(Clone)]
pub(super) struct Pool(Client<HttpsConnector<HttpConnector<Resolver>>, Full<Bytes>>);

/// One zone's turns at those connections, and the count of its requests.
#[derive(Clone)]
pub(super) struct Caller {
    connections: Connections,
    meter: Meter,
}

/// An answer of any status, or the cause for which none came.
pub(super) type Answer = Result<Response<Bytes>, String>;

impl Pool {
    /// Over HTTPS it trusts these roots.
    pub fn new(roots: RootCertStore) -> Self {
        let resolver = service_fn(|host: Name| async move { resolve(host.as_str(), 0).await.map(Vec::into_iter) });
        let mut tcp = HttpConnector::new_with_resolver(Resolver::new(resolver));
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_LIMIT));
        tcp.enforce_http(false);
        let tls = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
        let tls = tls.with_safe_default_protocol_versions().expect("aws-lc-rs has TLS 1.2 and 1.3");
        let tls = tls.with_root_certificates(Arc::new(roots)).with_no_client_auth();
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1();
        Self(Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector.wrap_connector(tcp)))
    }
}

impl Caller {
    /// Zones with the same `service` share its budget.
    pub fn new(service: &str, meter: Meter) -> Self {
        Self { connections: Connections::to(service), meter }
    }

    /// Sends a request that changes nothing, and again if it fails at once, as it does on a connection that the server
    /// has just closed.
    pub async fn ask(&self, pool: &Pool, head: impl Fn() -> Builder, body: Bytes, purpose: Purpose) -> Answer {
        let start = tokio::time::Instant::now();
        let send = || async { self.send(pool, head(), body.clone(), purpose, None).await.map_err(|it| it.message)? };
        match send().await {
            Err(_) if start.elapsed() < CONNECT_LIMIT => send().await,
            answer => answer,
        }
    }

    /// Sends a request once. It fails only if `fence` has closed.
    pub async fn send(
        &self,
        pool: &Pool,
        head: Builder,
        body: Bytes,
        purpose: Purpose,
        fence: Option<&Fence>,
    ) -> Result<Answer, Error> {
        let timed_out = || Err("timed out".into());
        let Some(turn) = self.connections.turn(purpose, CALL_LIMIT + CONNECT_LIMIT).await else {
            return Ok(timed_out());
        };
        fence.map_or(Ok(()), Fence::check)?;
        let exchange = async {
            let request = head.body(Full::new(body)).map_err(|error| causes(&error))?;
            (self.meter)(purpose);
            let (head, body) = pool.0.request(request).await.map_err(|error| causes(&error))?.into_parts();
            turn.answered();
            let body = Limited::new(body, MAX_BODY).collect().await.map_err(|error| causes(&*error))?;
            Ok(Response::from_parts(head, body.to_bytes()))
        };
        Ok(tokio::time::timeout(CALL_LIMIT, exchange).await.unwrap_or_else(|_| timed_out()))
    }
}
