//! One connection, from its handshake to its end.

use std::{convert::Infallible, net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use axum::{
    Router,
    http::{HeaderValue, Request, StatusCode, Version, header::CONNECTION},
    response::{IntoResponse, Response},
};
use hyper::{body::Incoming, service::Service};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto::Builder,
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    time::{Instant, sleep_until, timeout, timeout_at},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::{Limits, open_connections::Activity};

const MAX_HEADER_BYTES: u32 = 16 << 10;
const MAX_BUFFER_BYTES: usize = 64 << 10;
/// The most HTTP/2 streams on one connection. Each holds a few kB, so this and the limit on connections bound their
/// memory. A client that wants more opens another connection.
const MAX_STREAMS: u32 = 16;
/// At shutdown, a connection that was in use a moment ago gets this long to bring one more request.
const LINGER: Duration = Duration::from_secs(1);

/// What all of a server's connections have in common.
pub struct Shared {
    router: TowerToHyperService<Router>,
    tls: Option<TlsAcceptor>,
    http: Builder<TokioExecutor>,
    limits: Limits,
    /// The server was told to stop.
    stopping: CancellationToken,
    /// The server accepts no more connections.
    closed: CancellationToken,
}

impl Shared {
    pub fn new(router: Router, tls: Option<TlsAcceptor>, limits: Limits, stopping: CancellationToken) -> Self {
        let mut http = Builder::new(TokioExecutor::new());
        // hyper's own limit on headers would also count the idle time before them.
        http.http1().header_read_timeout(None).max_buf_size(MAX_BUFFER_BYTES);
        http.http2().max_concurrent_streams(MAX_STREAMS).max_header_list_size(MAX_HEADER_BYTES);
        // Probes and scrapers speak HTTP/1, where a client that never reads holds one answer and not one per stream.
        let http = if tls.is_some() { http } else { http.http1_only() };
        // Without this step, axum would build the routes anew for each request.
        let router = TowerToHyperService::new(router.with_state(()));
        Self { router, tls, http, limits, stopping, closed: CancellationToken::new() }
    }

    pub fn close(&self) {
        self.closed.cancel();
    }

    pub async fn serve(self: Arc<Self>, stream: TcpStream, peer: SocketAddr, activity: Activity) {
        // This fails only on a connection that is already broken, which the first read reports.
        let _ = stream.set_nodelay(true);
        let Some(tls) = &self.tls else { return self.serve_http(stream, false, peer, &activity).await };
        let deadline = activity.lock().at + self.limits.first_request;
        match timeout_at(deadline, tls.accept(stream)).await {
            Ok(Ok(stream)) => {
                let multiplexed = stream.get_ref().1.alpn_protocol() == Some(b"h2");
                self.serve_http(stream, multiplexed, peer, &activity).await;
            }
            Ok(Err(error)) => tracing::debug!(%peer, %error, "the TLS handshake failed"),
            Err(_) => tracing::debug!(%peer, "the TLS handshake took too long"),
        }
    }

    async fn serve_http<S>(self: &Arc<Self>, stream: S, multiplexed: bool, peer: SocketAddr, activity: &Activity)
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let service = hyper::service::service_fn(|request| Arc::clone(self).answer(request, Arc::clone(activity)));
        let mut connection = pin!(self.http.serve_connection(TokioIo::new(stream), service));
        let outcome = tokio::select! {
            biased;
            outcome = &mut connection => outcome,
            () = self.should_close(activity, multiplexed) => {
                connection.as_mut().graceful_shutdown();
                match timeout(LINGER, &mut connection).await {
                    Ok(outcome) => outcome,
                    Err(_) if activity.lock().asked => timeout(self.limits.request, connection).await.unwrap_or(Ok(())),
                    Err(_) => Ok(()),
                }
            }
        };
        if let Err(error) = outcome {
            tracing::debug!(%peer, %error, "a connection failed");
        }
    }

    /// Completes when the connection should take no further request.
    async fn should_close(&self, activity: &Activity, multiplexed: bool) {
        loop {
            let progress = *activity.lock();
            let closed = self.closed.is_cancelled();
            let limit = if progress.asked { self.limits.idle } else { self.limits.first_request };
            let deadline = progress.at + if closed { limit.min(LINGER) } else { limit };
            if deadline <= Instant::now() {
                return;
            }
            tokio::select! {
                () = sleep_until(deadline) => {}
                () = self.closed.cancelled(), if !closed => {}
                // An HTTP/2 connection can close at once, because its GOAWAY frame tells the client which requests to
                // send again elsewhere.
                () = self.stopping.cancelled(), if multiplexed => return,
            }
        }
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>, activity: Activity) -> Result<Response, Infallible> {
        let multiplexed = request.version() == Version::HTTP_2;
        {
            let mut progress = activity.lock();
            (progress.at, progress.asked) = (Instant::now(), true);
        }
        let mut response = match timeout(self.limits.request, self.router.call(request)).await {
            Ok(Ok(response)) => response,
            Err(_) => (StatusCode::REQUEST_TIMEOUT, "the request took too long\n").into_response(),
        };
        activity.lock().answered = true;
        if !multiplexed && self.stopping.is_cancelled() {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        Ok(response)
    }
}
