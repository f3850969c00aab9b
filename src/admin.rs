//! The admin server: `/livez`, `/readyz` and `/metrics`, over plain HTTP.

use std::{net::SocketAddr, sync::Arc};

use anyhow::Context;
use axum::{
    Router,
    extract::State,
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
    routing::get,
};
use nameplate_webhook::server::Server;
use prometheus_client::{
    encoding::text,
    metrics::{family::Family, gauge::Gauge},
    registry::Registry,
};
use tokio_util::sync::CancellationToken;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Check = Box<dyn Fn() -> bool + Send + Sync>;

/// What the admin server tells about the process.
pub struct Admin {
    registry: Registry,
    checks: Vec<(&'static str, Check)>,
    routes: Router,
}

impl Admin {
    /// Serves the registry's metrics under the names that they were registered with.
    pub fn new(mut registry: Registry) -> Self {
        let build = Family::<[(&str, &str); 1], Gauge>::default();
        build.get_or_create(&[("version", env!("CARGO_PKG_VERSION"))]).set(1);
        registry.register("nameplate_build_info", "Always 1, with the program's version as a label", build);
        Self { registry, checks: Vec::new(), routes: Router::new() }
    }

    /// Serves these routes too.
    pub fn with_routes(self, routes: Router) -> Self {
        Self { routes, ..self }
    }

    /// Adds a condition of readiness. `/readyz` lists each by name, and fails while any is false.
    pub fn ready_when(mut self, name: &'static str, check: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        self.checks.push((name, Box::new(check)));
        self
    }

    /// Serves until the future is dropped, so that probes are still answered during a drain.
    pub async fn serve(self, address: SocketAddr) -> anyhow::Result<()> {
        let server = Server::bind(address).with_context(|| format!("cannot listen on {address} (--admin)"))?;
        tracing::info!(address = %server.address()?, "serving probes and metrics");
        server.serve(self.router(), CancellationToken::new()).await;
        Ok(())
    }

    fn router(self) -> Router {
        let routes = self.routes.clone();
        Router::new()
            .route("/livez", get(async || "ok\n"))
            .route("/readyz", get(async |State(admin): State<Arc<Self>>| admin.readiness()))
            .route("/metrics", get(async |State(admin): State<Arc<Self>>| admin.metrics()))
            .with_state(Arc::new(self))
            .merge(routes)
    }

    fn readiness(&self) -> (StatusCode, String) {
        let mut status = StatusCode::OK;
        let mut report = String::new();
        for (name, check) in &self.checks {
            if check() {
                report.extend([name, ": ok\n"]);
            } else {
                report.extend([name, ": not ready\n"]);
                status = StatusCode::SERVICE_UNAVAILABLE;
            }
        }
        (status, report)
    }

    fn metrics(&self) -> Response {
        let mut body = String::new();
        match text::encode(&mut body, &self.registry) {
            Ok(()) => ([(CONTENT_TYPE, OPEN_METRICS)], body).into_response(),
            Err(_) => (StatusCode::INTERNAL_SERVER_ERROR, "a metric cannot be encoded\n").into_response(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    #[test]
    fn readiness_names_the_check_that_fails() {
        static LISTED: AtomicBool = AtomicBool::new(false);
        let admin = Admin::new(Registry::default())
            .ready_when("certificate", || true)
            .ready_when("watches", || LISTED.load(Ordering::Relaxed));
        assert_eq!(
            admin.readiness(),
            (StatusCode::SERVICE_UNAVAILABLE, "certificate: ok\nwatches: not ready\n".into())
        );
        LISTED.store(true, Ordering::Relaxed);
        assert_eq!(admin.readiness(), (StatusCode::OK, "certificate: ok\nwatches: ok\n".into()));
    }
}
