//! Where a zone's records go, and the settings of each DNS service.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The keys of a zone that each name a [`Backend`].
pub(super) const KEYS: [&str; 8] =
    ["builtin", "rfc2136", "route53", "cloudflare", "azure", "google", "designate", "externalDnsWebhook"];

/// The built-in server has no settings.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Builtin {}

/// A server that takes dynamic updates (RFC 2136) signed with TSIG. It needs `keyFile` or `kerberos`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Rfc2136 {
    /// The primary server, as HOST or HOST:PORT.
    #[schemars(length(min = 1))]
    pub server: String,
    /// The TSIG key, as tsig-keygen writes it. A changed file is picked up.
    #[serde(default, skip_serializing_if = "is_unset")]
    #[schemars(length(min = 1))]
    pub key_file: PathBuf,
    /// The key's name, if `keyFile` has nothing but the secret, in base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1))]
    pub key_name: Option<String>,
    /// The algorithm of such a key. Default: hmac-sha256.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["hmac-sha256", "hmac-sha384", "hmac-sha512", null]))]
    pub key_algorithm: Option<String>,
    /// Sign with Kerberos (GSS-TSIG), as Active Directory wants.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kerberos: Option<Kerberos>,
}

/// An account in a Kerberos realm. It needs `keytabFile` or `passwordFile`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Kerberos {
    /// The account, as NAME@REALM.
    pub principal: String,
    /// A keytab with its AES keys. A changed file is picked up.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1))]
    pub keytab_file: Option<PathBuf>,
    /// A file with its password. A changed file is picked up.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1))]
    pub password_file: Option<PathBuf>,
    /// The realm's KDC, as HOST or HOST:PORT. Default: the host of `server`, with the port 88.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1))]
    pub kdc: Option<String>,
}

/// A zone in OpenStack Designate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Designate {
    /// A clouds.yaml, as OpenStack's own clients read it. A changed file is picked up.
    #[schemars(length(min = 1))]
    pub clouds_file: PathBuf,
    /// The entry of its `clouds`. It may be left out if there is only one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1))]
    pub cloud: Option<String>,
    /// The zone's ID. Without it the zone is found by name.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = "^[0-9a-fA-F-]{32,36}$"))]
    pub zone_id: Option<String>,
}

/// A hosted zone in Amazon Route 53.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Route53 {
    /// The hosted zone's ID. Without it the zone is found by name, and two of that name is an error.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = "^(/hostedzone/)?[A-Za-z0-9]+$"))]
    pub zone_id: Option<String>,
    /// Publish external-dns's `set-identifier`, with its weighted, latency, failover, geolocation or multivalue policy.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub routing_policies: bool,
    /// A role to assume, as for a zone in another account.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = "^arn:aws[a-z-]*:iam::[0-9]{12}:role/.+$"))]
    pub role_arn: Option<String>,
    /// The external ID that the role's trust policy asks for.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1))]
    pub external_id: Option<String>,
}

/// A zone in Cloudflare.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Cloudflare {
    /// A file with an API token. A changed file is picked up.
    #[schemars(length(min = 1))]
    pub token_file: PathBuf,
    /// Put names behind Cloudflare's proxy, unless external-dns's `cloudflare-proxied` says otherwise.
    #[serde(default)]
    pub proxied: bool,
    /// The zone's ID. Without it the zone is found by name.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = "^[0-9a-f]{32}$"))]
    pub zone_id: Option<String>,
    /// The API's URL. Default: `https://api.cloudflare.com/client/v4`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = "^https?://.+"))]
    pub endpoint: Option<String>,
}

/// A zone in Azure DNS or Azure Private DNS.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Azure {
    /// The subscription that has the zone.
    #[schemars(length(min = 1))]
    pub subscription_id: String,
    /// Its resource group.
    #[schemars(length(min = 1))]
    pub resource_group: String,
    /// Whether it is a zone of Private DNS.
    #[serde(default)]
    pub private: bool,
    /// The URL of Resource Manager. Default: `https://management.azure.com`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = "^https?://.+"))]
    pub endpoint: Option<String>,
}

/// A managed zone in Google Cloud DNS.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Google {
    /// The ID of the project that has the zone.
    #[schemars(length(min = 1))]
    pub project: String,
    /// The zone's resource name, which is not its domain. Without it the zone is found by its domain.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1))]
    pub managed_zone: Option<String>,
    /// The API's URL. Default: `https://dns.googleapis.com`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = "^https?://.+"))]
    pub endpoint: Option<String>,
}

/// A provider sidecar written for external-dns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ExternalDnsWebhook {
    /// Where the sidecar listens.
    #[serde(default = "sidecar_url")]
    #[schemars(regex(pattern = "^http://.+"))]
    pub url: String,
}

/// Where a zone's records go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend<'a> {
    /// The controller's own DNS server.
    Builtin,
    /// A server that takes dynamic updates.
    Rfc2136(&'a Rfc2136),
    /// Amazon Route 53.
    Route53(&'a Route53),
    /// Cloudflare.
    Cloudflare(&'a Cloudflare),
    /// Azure DNS, or Azure Private DNS.
    Azure(&'a Azure),
    /// Google Cloud DNS.
    Google(&'a Google),
    /// OpenStack Designate.
    Designate(&'a Designate),
    /// A provider sidecar written for external-dns.
    ExternalDnsWebhook(&'a ExternalDnsWebhook),
}

fn sidecar_url() -> String {
    "http://127.0.0.1:8888".into()
}

fn is_unset(path: &Path) -> bool {
    path.as_os_str().is_empty()
}

impl Rfc2136 {
    /// The file that holds its key, its keytab or its password.
    pub fn secret_file(&self) -> &Path {
        let kerberos = self.kerberos.as_ref().and_then(|it| it.keytab_file.as_ref().or(it.password_file.as_ref()));
        kerberos.unwrap_or(&self.key_file)
    }

    /// The key that is at fault, and what is wrong with it.
    pub(super) fn mistake(&self) -> Option<(&'static str, String)> {
        if self.key_algorithm.is_some() && self.key_name.is_none() {
            return Some((".rfc2136.keyAlgorithm", "has no effect without keyName".into()));
        } else if self.key_name.is_some() && is_unset(&self.key_file) {
            return Some((".rfc2136.keyName", "has no effect without keyFile".into()));
        }
        let Some(kerberos) = &self.kerberos else {
            return is_unset(&self.key_file).then(|| (".rfc2136", "needs keyFile, or kerberos".into()));
        };
        if !is_unset(&self.key_file) {
            return Some((".rfc2136", "takes keyFile or kerberos, and not both".into()));
        } else if kerberos.keytab_file.is_some() == kerberos.password_file.is_some() {
            return Some((".rfc2136.kerberos", "needs exactly one of keytabFile and passwordFile".into()));
        }
        let is_word = |word: &str| !word.is_empty() && !word.contains(|c: char| c.is_control() || "@\\".contains(c));
        let (names, realm) = kerberos.principal();
        let is_sound = names.into_iter().chain([realm]).all(is_word) && !realm.contains(' ');
        let message = || format!("{:?} is not NAME@REALM, as in \"dns@CORP.EXAMPLE.COM\"", kerberos.principal);
        (!is_sound).then(|| (".rfc2136.kerberos.principal", message()))
    }
}

impl Kerberos {
    /// The parts of the principal's name, and its realm.
    pub fn principal(&self) -> (Vec<&str>, &str) {
        let (name, realm) = self.principal.rsplit_once('@').unwrap_or((&self.principal, ""));
        (name.split('/').collect(), realm)
    }
}
