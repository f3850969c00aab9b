//! Certificates and keys, parsed from PEM and checked against each other.

use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use rustls::{
    RootCertStore,
    client::{verify_server_cert_signed_by_trust_anchor, verify_server_name},
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
    sign::CertifiedKey,
};

use crate::Timestamp;

/// Why a certificate and a key cannot be served. It never quotes the key.
#[derive(Debug, thiserror::Error)]
pub enum PairError {
    /// The certificate is missing or damaged.
    #[error("there is no X.509 certificate in PEM")]
    Certificate,
    /// The key is missing, damaged or encrypted.
    #[error("there is no unencrypted private key in PEM")]
    Key,
    /// Each is sound, but they are not a pair.
    #[error("the key does not belong to the certificate")]
    Mismatch,
    /// TLS cannot use this kind of key or certificate.
    #[error("TLS cannot use them: {0}")]
    Unsupported(rustls::Error),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Certificate {
    der: CertificateDer<'static>,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
}

impl Certificate {
    /// The sound certificates in a PEM bundle, in its order.
    pub fn all_in(pem: &[u8]) -> impl Iterator<Item = Self> {
        CertificateDer::pem_slice_iter(pem).filter_map(|der| Self::from_der(der.ok()?))
    }

    fn from_der(der: CertificateDer<'static>) -> Option<Self> {
        let validity = x509_parser::parse_x509_certificate(&der).ok()?.1.validity().clone();
        Some(Self { not_before: validity.not_before.timestamp(), not_after: validity.not_after.timestamp(), der })
    }

    pub fn der(&self) -> &CertificateDer<'static> {
        &self.der
    }

    pub fn pem(&self) -> String {
        // 48 bytes make the 64 characters of a line (RFC 7468, section 2).
        let lines: Vec<_> = self.der.chunks(48).map(|bytes| BASE64_STANDARD.encode(bytes)).collect();
        format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", lines.join("\n"))
    }

    /// Whether a client that trusts `authorities` accepts this certificate from the server `name`.
    pub fn is_trusted(&self, authorities: &[Certificate], name: &str, now: Timestamp) -> bool {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(authorities.iter().filter(|ca| now <= ca.not_after).map(|ca| ca.der.clone()));
        let (Ok(parsed), Ok(name)) = (ParsedCertificate::try_from(&self.der), ServerName::try_from(name)) else {
            return false;
        };
        let now = UnixTime::since_unix_epoch(Duration::from_secs(now.unsigned_abs()));
        let algorithms = aws_lc_rs::default_provider().signature_verification_algorithms.all;
        verify_server_cert_signed_by_trust_anchor(&parsed, &roots, &[], now, algorithms).is_ok()
            && verify_server_name(&parsed, &name).is_ok()
    }
}

/// A certificate, with the rest of its chain, and the key that belongs to it.
#[derive(Clone)]
pub struct Pair {
    pub certificate: Certificate,
    pub key_pem: Vec<u8>,
    pub signer: Arc<CertifiedKey>,
}

impl Pair {
    pub fn parse(chain_pem: &[u8], key_pem: &[u8]) -> Result<Self, PairError> {
        let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(chain_pem).collect();
        let chain = chain.map_err(|_| PairError::Certificate)?;
        let certificate = chain.first().cloned().and_then(Certificate::from_der).ok_or(PairError::Certificate)?;
        let key = PrivateKeyDer::from_pem_slice(key_pem).map_err(|_| PairError::Key)?;
        let signer =
            CertifiedKey::from_der(chain, key, &aws_lc_rs::default_provider()).map_err(|error| match error {
                rustls::Error::InconsistentKeys(_) => PairError::Mismatch,
                other => PairError::Unsupported(other),
            })?;
        Ok(Self { certificate, key_pem: key_pem.to_vec(), signer: Arc::new(signer) })
    }
}
