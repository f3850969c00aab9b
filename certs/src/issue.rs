//! Makes the CA and the serving certificate, and says when each is due for renewal.

use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use time::OffsetDateTime;

use crate::{
    Timestamp,
    pair::{Certificate, Pair, PairError},
};

/// Certificates are valid from this many seconds before they are made, for an API server whose clock runs behind.
const BACKDATE: i64 = 300;
/// The shortest lifetime, in seconds. The API server gets a sixth of a lifetime to learn of a new CA, and that must be
/// at least the one second in which certificates count time.
const SHORTEST: u32 = 6;

/// How long what the webhook issues is valid.
#[derive(Clone, Copy, Debug)]
pub struct Lifetimes {
    pub(crate) serving: i64,
    pub(crate) authority: i64,
}

/// Why lifetimes leave no room to renew in time.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum LifetimeError {
    /// The serving certificate's is too short.
    #[error("the certificate's lifetime must be at least {SHORTEST} seconds")]
    TooShort,
    /// The CA's is shorter than the serving certificate's.
    #[error("the CA's lifetime must be at least as long as the certificate's")]
    OutlivesAuthority,
}

impl Lifetimes {
    /// Takes the lifetimes of the serving certificate and of the CA.
    pub fn from_seconds(serving: u32, authority: u32) -> Result<Self, LifetimeError> {
        if serving < SHORTEST {
            Err(LifetimeError::TooShort)
        } else if authority < serving {
            Err(LifetimeError::OutlivesAuthority)
        } else {
            Ok(Self { serving: serving.into(), authority: authority.into() })
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot sign a certificate: {0}")]
    Sign(#[from] rcgen::Error),
    #[error("cannot date a certificate: {0}")]
    Date(#[from] time::error::ComponentRange),
    #[error("cannot use a new certificate: {0}")]
    Pair(#[from] PairError),
}

pub fn authority(now: Timestamp, lifetime: i64) -> Result<Pair, Error> {
    // Two CAs in one bundle are told apart by their names.
    let name = format!("Nameplate CA {:016x}", fastrand::u64(..));
    let mut params = dated(CertificateParams::default(), &name, now, now + lifetime)?;
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
    let key = KeyPair::generate()?;
    pair(&params.self_signed(&key)?, &key)
}

/// A certificate for the server `name`, which expires no later than its CA.
pub fn serving(authority: &Pair, name: &str, now: Timestamp, lifetime: i64) -> Result<Pair, Error> {
    let not_after = (now + lifetime).min(authority.certificate.not_after);
    let mut params = dated(CertificateParams::new([name.to_owned()])?, "Nameplate webhook", now, not_after)?;
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    params.use_authority_key_identifier_extension = true;
    let authority_key = KeyPair::from_pem(&String::from_utf8_lossy(&authority.key_pem))?;
    let issuer = Issuer::from_ca_cert_der(authority.certificate.der(), authority_key)?;
    let key = KeyPair::generate()?;
    pair(&params.signed_by(&key, &issuer)?, &key)
}

pub fn issued_at(certificate: &Certificate) -> Timestamp {
    certificate.not_before + BACKDATE
}

pub fn lifetime(certificate: &Certificate) -> i64 {
    certificate.not_after - issued_at(certificate)
}

/// Two thirds into the certificate's life; or at once, if it was made to last longer than is wanted now.
pub fn renewal(certificate: &Certificate, wanted_lifetime: i64) -> Timestamp {
    let lifetime = lifetime(certificate);
    if lifetime > wanted_lifetime { certificate.not_before } else { issued_at(certificate) + lifetime * 2 / 3 }
}

fn dated(
    mut params: CertificateParams,
    name: &str,
    now: Timestamp,
    not_after: Timestamp,
) -> Result<CertificateParams, Error> {
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    params.not_before = OffsetDateTime::from_unix_timestamp(now - BACKDATE)?;
    params.not_after = OffsetDateTime::from_unix_timestamp(not_after)?;
    Ok(params)
}

fn pair(certificate: &rcgen::Certificate, key: &KeyPair) -> Result<Pair, Error> {
    Ok(Pair::parse(certificate.pem().as_bytes(), key.serialize_pem().as_bytes())?)
}
