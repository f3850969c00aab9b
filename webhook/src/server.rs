//! Serves a router over HTTP/1.1 and HTTP/2, within limits that keep slow and idle clients from shutting out the rest.
//!
//! A full server makes room by closing its least useful connection, and so never stops accepting.

mod connection;
mod open_connections;

use std::{io, net::SocketAddr, panic, sync::Arc, time::Duration};

use axum::Router;
use rustls::ServerConfig;
use tokio::{
    net::{TcpListener, TcpSocket},
    task::{JoinError, JoinSet},
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use self::{connection::Shared, open_connections::OpenConnections};

const BACKLOG: u32 = 1024;
/// How long the requests under way may take at shutdown. After a shutdown delay of five seconds, this still fits in the
/// 30 seconds that a pod usually gets before it is killed.
const DRAIN_LIMIT: Duration = Duration::from_secs(20);

#[derive(Clone, Copy)]
struct Limits {
    connections: usize,
    /// From a connection's start, through its TLS handshake, to the end of its first request's headers.
    first_request: Duration,
    /// From a request's headers to its answer. The API server waits 30 seconds at most.
    request: Duration,
    /// Between requests. Go's client gives up an idle connection after 90 seconds, and should be the one to close:
    /// a request that crosses our closing is lost.
    idle: Duration,
}

const LIMITS: Limits = Limits {
    connections: 512,
    first_request: Duration::from_secs(10),
    request: Duration::from_secs(30),
    idle: Duration::from_mins(2),
};

/// A listening socket, and how to serve on it.
pub struct Server {
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    limits: Limits,
    shutdown_delay: Duration,
}

impl Server {
    /// Listens on `address`, for plain HTTP unless [`Server::with_tls`] follows.
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        Ok(Self { listener: socket.listen(BACKLOG)?, tls: None, limits: LIMITS, shutdown_delay: Duration::ZERO })
    }

    /// Speaks TLS.
    #[must_use]
    pub fn with_tls(self, mut config: ServerConfig) -> Self {
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Self { tls: Some(TlsAcceptor::from(Arc::new(config))), ..self }
    }

    /// Goes on accepting for this long after being told to stop, while the news reaches whatever routes to us.
    #[must_use]
    pub fn with_shutdown_delay(self, shutdown_delay: Duration) -> Self {
        Self { shutdown_delay, ..self }
    }

    /// The address that it listens on.
    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves until `stop` is cancelled and the requests under way have been answered.
    ///
    /// From `stop` on, each answer also ends its connection, which moves clients to other replicas with no race.
    pub async fn serve(self, routes: Router, stop: CancellationToken) {
        let Self { listener, tls, limits, shutdown_delay } = self;
        let shared = Arc::new(Shared::new(routes, tls, limits, stop.clone()));
        let mut connections = OpenConnections::default();
        let mut tasks = JoinSet::new();
        let mut closing = std::pin::pin!(async {
            stop.cancelled().await;
            sleep(shutdown_delay).await;
        });
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept() => accepted,
                Some(ended) = tasks.join_next_with_id() => {
                    connections.remove(ended.map_or_else(pass_on_panic, |(id, ())| id));
                    continue;
                }
                () = &mut closing => break,
            };
            match accepted {
                Ok((stream, peer)) => {
                    if connections.len() >= limits.connections {
                        connections.evict();
                    }
                    connections.add(|activity| tasks.spawn(Arc::clone(&shared).serve(stream, peer, activity)));
                }
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                // Most likely the process is out of file descriptors.
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    connections.evict();
                    sleep(Duration::from_millis(50)).await;
                }
            }
        }

        // Closing the socket would reset the connections that the kernel has accepted and we have not.
        for (stream, peer) in backlog(listener) {
            connections.add(|activity| tasks.spawn(Arc::clone(&shared).serve(stream, peer, activity)));
        }
        shared.close();
        let drain = async {
            while let Some(ended) = tasks.join_next().await {
                let _ = ended.map_err(pass_on_panic);
            }
        };
        if timeout(DRAIN_LIMIT, drain).await.is_err() {
            tracing::warn!(connections = tasks.len(), "closing connections that did not finish in time");
        }
    }
}

fn backlog(listener: TcpListener) -> impl Iterator<Item = (tokio::net::TcpStream, SocketAddr)> {
    let listener = listener.into_std().ok();
    let next = move || {
        let (stream, peer) = listener.as_ref()?.accept().ok()?;
        stream.set_nonblocking(true).ok()?;
        Some((tokio::net::TcpStream::from_std(stream).ok()?, peer))
    };
    std::iter::from_fn(next).take(BACKLOG as usize)
}

/// Gives the id of a task that was aborted to make room. If the task panicked, the panic goes on and ends the process.
fn pass_on_panic(error: JoinError) -> tokio::task::Id {
    if error.is_panic() {
        panic::resume_unwind(error.into_panic());
    }
    error.id()
}

#[cfg(test)]
mod tests;
