//! The annotations' keys, and the syntax of their values.

pub mod external_dns;
pub(crate) mod hosts;
pub(crate) mod label;
pub(crate) mod map;
pub(crate) mod near_miss;
pub(crate) mod pattern;
pub(crate) mod scalar;
pub(crate) mod stamp;
mod target;

pub use self::scalar::Addresses;
use crate::Config;

/// A pod's hostname.
pub const HOSTNAME: &str = "pod.beta.kubernetes.io/hostname";
/// A pod's subdomain: the name of its headless Service.
pub const SUBDOMAIN: &str = "pod.beta.kubernetes.io/subdomain";
/// A pod's hostname, with `{pod}` or `{node}` in it.
pub const HOSTNAME_PATTERN: &str = "nameplate.dev/hostname";
/// The hostnames of an Endpoints object's addresses.
pub const HOSTNAMES_MAP: &str = "endpoints.beta.kubernetes.io/hostnames-map";
/// Host names for clients on the cluster's own network.
pub const INTERNAL: &str = "dns.alpha.kubernetes.io/internal";
/// Host names for clients outside the cluster's network.
pub const EXTERNAL: &str = "dns.alpha.kubernetes.io/external";
/// The TTL of an object's names.
pub const TTL: &str = "nameplate.dev/ttl";
/// The other namespaces that may add addresses to an object's names.
pub const SHARE_WITH: &str = "nameplate.dev/share-with";
/// The one view, `internal` or `external`, that an Ingress's hosts go to.
pub const VIEW: &str = "nameplate.dev/view";
/// Whether a headless Service's names are published, with a name for each of its endpoints below them.
pub const PER_ENDPOINT: &str = "nameplate.dev/per-endpoint";
/// Which [`Addresses`] those names get.
pub const ADDRESSES: &str = "nameplate.dev/addresses";
/// What the webhook made of a pod's annotations. No name is ever taken from it.
pub const STAMP: &str = "nameplate.dev/intent";

const KEYS: [&str; 11] = [
    HOSTNAME,
    SUBDOMAIN,
    HOSTNAME_PATTERN,
    HOSTNAMES_MAP,
    INTERNAL,
    EXTERNAL,
    TTL,
    SHARE_WITH,
    VIEW,
    PER_ENDPOINT,
    ADDRESSES,
];

/// The API server's limit on all the annotations of one object, which it applies only after mutating admission.
pub(crate) const MAX_LEN: usize = 256 * 1024;

/// Whether `key` is an annotation that Nameplate reads. The stamp is not one.
pub fn is_ours(config: &Config, key: &str) -> bool {
    KEYS.contains(&key) || (config.external_dns_annotations && external_dns::suffix(key).is_some())
}

/// Whether `key` is none of ours, but was probably meant to be.
pub fn is_misspelt(config: &Config, key: &str) -> bool {
    !is_ours(config, key) && near_miss::check(key).is_some()
}

/// Every key whose value bears on an object's names under this config. Admission must see a write that changes one.
///
/// [`is_ours`] also accepts the other keys under external-dns's prefixes, which only draw a warning.
pub fn keys(config: &Config) -> Vec<String> {
    let theirs = external_dns::keys().filter(|_| config.external_dns_annotations);
    KEYS.into_iter().map(String::from).chain(theirs).collect()
}

/// Why a value is refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    /// The broken rule, worded to follow the quoted value.
    pub rule: String,
    /// What to do about it.
    pub fix: String,
    /// Whether length is all that is wrong.
    pub too_long: bool,
}

impl Fault {
    pub fn new(rule: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { rule: rule.into(), fix: fix.into(), too_long: false }
    }

    pub fn too_long(rule: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { too_long: true, ..Self::new(rule, fix) }
    }

    /// Refuses a value that is too long for any object to hold, so that the parsers never work on more than that.
    pub fn unless_storable(text: &str) -> Result<(), Self> {
        if text.len() <= MAX_LEN {
            return Ok(());
        }
        Err(Self::new(format!("is {} bytes long, and annotations may have {MAX_LEN}", text.len()), "shorten it"))
    }
}

/// The entries of a comma-separated list, without the spaces around them and without the empty ones.
pub(crate) fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim_ascii).filter(|entry| !entry.is_empty())
}

#[cfg(test)]
pub(crate) fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() }
}
