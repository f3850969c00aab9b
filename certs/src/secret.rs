//! What the replicas share through the Secret, and how it changes with time. No I/O happens here.
//!
//! | Key | Holds |
//! |---|---|
//! | `version` | `1` |
//! | `ca.crt` | every CA that the API server should trust, the current one first |
//! | `ca.key` | the current CA's key |
//! | `tls.crt`, `tls.key` | the serving certificate and its key |
//!
//! Every later version must keep the meaning of `ca.crt`, `tls.crt` and `tls.key`: after a rollback they are served as
//! they are.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;

use crate::{
    Lifetimes, Timestamp, issue,
    pair::{Certificate, Pair},
};

const VERSION: &str = "1";
/// The most CAs in the bundle. Each repair of a damaged Secret adds one, so repeated damage would grow it without end.
const MAX_AUTHORITIES: usize = 8;

pub type Data = BTreeMap<String, ByteString>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Issue(#[from] issue::Error),
    #[error("its format has the unknown version {0:?} and no certificate that is still valid; delete it to start anew")]
    Version(String),
}

/// What the Secret should hold.
pub struct Plan {
    /// Equal to the stored data when there is nothing to write.
    pub data: Data,
    pub authorities: Vec<Certificate>,
    pub serving: Pair,
    /// When to plan again: the next moment at which a certificate is due for renewal, or an old CA can be dropped.
    pub review_at: Timestamp,
}

/// Keeps whatever is sound and young enough in `stored`, and makes the rest.
///
/// `trusted` are the CAs that the API server trusts now. A replica may be serving a certificate from any of them, so
/// they stay beside a new CA until every such certificate has been replaced.
pub fn plan(
    stored: &Data,
    trusted: &[Certificate],
    name: &str,
    lifetimes: Lifetimes,
    now: Timestamp,
) -> Result<Plan, Error> {
    let field = |key: &str| stored.get(key).map_or(&[][..], |value| &value.0);
    let listed: Vec<_> = Certificate::all_in(field("ca.crt")).collect();
    let serving = Pair::parse(field("tls.crt"), field("tls.key")).ok();

    let version = String::from_utf8_lossy(field("version").trim_ascii());
    if !version.is_empty() && version != VERSION {
        let serving = serving.filter(|pair| pair.certificate.is_trusted(&listed, name, now));
        let serving = serving.ok_or_else(|| Error::Version(version.chars().take(16).collect()))?;
        let review_at = serving.certificate.not_after + 1;
        return Ok(Plan { data: stored.clone(), authorities: listed, serving, review_at });
    }

    let is_young = |pair: &Pair, lifetime| {
        (pair.certificate.not_before..issue::renewal(&pair.certificate, lifetime)).contains(&now)
    };
    let authority = Pair::parse(field("ca.crt"), field("ca.key")).ok().filter(|ca| is_young(ca, lifetimes.authority));
    let (authority, inherited) = match authority {
        Some(authority) => (authority, &[][..]),
        None => (issue::authority(now, lifetimes.authority)?, trusted),
    };
    let mut authorities = vec![authority.certificate.clone()];
    let serving = serving
        .filter(|pair| is_young(pair, lifetimes.serving) && pair.certificate.is_trusted(&authorities, name, now))
        .map_or_else(|| issue::serving(&authority, name, now, lifetimes.serving), Ok)?;

    let mut review_at = issue::renewal(&authority.certificate, lifetimes.authority)
        .min(issue::renewal(&serving.certificate, lifetimes.serving));
    // The list runs from new to old, so each CA stopped signing when the one before it was made.
    let mut seen = authorities.clone();
    for former in inherited.iter().chain(&listed) {
        let Some(successor) = seen.last().filter(|_| !seen.contains(former)) else { continue };
        let last_needed = former.not_after.min(issue::issued_at(successor) + lifetimes.serving);
        if now <= last_needed && authorities.len() < MAX_AUTHORITIES {
            authorities.push(former.clone());
            review_at = review_at.min(last_needed + 1);
        }
        seen.push(former.clone());
    }

    let mut data = stored.clone();
    data.extend(
        [
            ("version", VERSION.into()),
            ("ca.crt", bundle(&authorities)),
            ("ca.key", authority.key_pem),
            ("tls.crt", serving.certificate.pem().into_bytes()),
            ("tls.key", serving.key_pem.clone()),
        ]
        .map(|(key, value)| (key.to_owned(), ByteString(value))),
    );
    Ok(Plan { data, authorities, serving, review_at })
}

pub fn bundle(authorities: &[Certificate]) -> Vec<u8> {
    authorities.iter().flat_map(|authority| authority.pem().into_bytes()).collect()
}

#[cfg(test)]
mod tests;
