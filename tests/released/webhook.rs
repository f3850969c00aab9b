//! `nameplate_webhook`.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use axum::Router;
use nameplate_intent::Config;
use nameplate_webhook::{Admission, Cluster, server::Server};
use prometheus_client::registry::Registry;
use rustls::ServerConfig;
use tokio_util::sync::CancellationToken;

use crate::pin::Shareable;

literals! {
    Cluster { client: kube::Client, namespace: String }
}
items! {
    Admission::new: fn(Arc<Config>, Option<Cluster>, &mut Registry) -> Admission;
    Admission::router: fn(&Admission) -> Router;
    Server::bind: fn(SocketAddr) -> io::Result<Server>;
    Server::with_tls: fn(Server, ServerConfig) -> Server;
    Server::with_shutdown_delay: fn(Server, Duration) -> Server;
    Server::address: fn(&Server) -> io::Result<SocketAddr>;
}
async_functions! {
    Admission::watch_ledger: fn(&Admission) -> ();
    Server::serve: fn(Server, Router, CancellationToken) -> ();
}
implements!(Admission, Cluster: Shareable + Clone);
implements!(Server: Shareable);
