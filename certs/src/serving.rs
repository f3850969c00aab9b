//! The certificate that handshakes get, and the metrics about it.

use std::{fmt, sync::Arc};

use parking_lot::RwLock;
use prometheus_client::{
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};
use rustls::{
    ServerConfig,
    crypto::aws_lc_rs,
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use time::OffsetDateTime;

use crate::pair::{Certificate, Pair};

/// A handle on the certificate in use. Replacing it affects new connections only.
#[derive(Clone)]
pub struct Serving {
    pair: Arc<RwLock<Option<Pair>>>,
    expiry: Family<[(&'static str, &'static str); 1], Gauge>,
    errors: Counter,
}

impl Serving {
    /// Starts with no certificate, and registers the metrics.
    pub fn new(registry: &mut Registry) -> Self {
        let serving = Self { pair: Arc::default(), expiry: Family::default(), errors: Counter::default() };
        registry.register(
            "nameplate_certificate_expiry_timestamp_seconds",
            "When the serving certificate, or the CA that the webhook made, expires",
            serving.expiry.clone(),
        );
        registry.register(
            "nameplate_certificate_errors",
            "Failures to load, renew or publish a certificate",
            serving.errors.clone(),
        );
        serving
    }

    /// Whether there is a certificate that has not expired.
    pub fn is_ready(&self) -> bool {
        self.certificate().is_some_and(|certificate| crate::now() <= certificate.not_after)
    }

    /// A TLS configuration that always presents the current certificate.
    pub fn tls_config(&self) -> Result<ServerConfig, rustls::Error> {
        Ok(ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(self.clone())))
    }

    pub(crate) fn certificate(&self) -> Option<Certificate> {
        self.pair.read().as_ref().map(|pair| pair.certificate.clone())
    }

    pub(crate) fn replace(&self, pair: Pair) {
        let not_after = pair.certificate.not_after;
        *self.pair.write() = Some(pair);
        self.expiry.get_or_create(&[("certificate", "serving")]).set(not_after);
        let expires = OffsetDateTime::from_unix_timestamp(not_after).ok().map(tracing::field::display);
        tracing::info!(expires, "serving a new certificate");
    }

    pub(crate) fn note_authority(&self, authority: &Certificate) {
        self.expiry.get_or_create(&[("certificate", "ca")]).set(authority.not_after);
    }

    pub(crate) fn count_error(&self) {
        self.errors.inc();
    }
}

impl ResolvesServerCert for Serving {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.pair.read().as_ref().map(|pair| Arc::clone(&pair.signer))
    }
}

impl fmt::Debug for Serving {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Serving").finish_non_exhaustive()
    }
}
