//! The parts of the API server's JSON that several kinds have. The parser skips all other fields without keeping them.

use std::{collections::BTreeMap, net::IpAddr};

use nameplate_intent::{
    Config, Fqdn,
    annotation::{self, external_dns::Target},
};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// Reads `null` as the default: Go writes an empty list that way.
pub fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// An object's metadata, and the object unless it does not concern us.
pub type Parsed<'a, T> = serde_json::Result<(Metadata<'a>, Option<T>)>;

/// A map whose values are seldom needed, and so are left unparsed.
pub type Lazy<'a> = BTreeMap<String, &'a RawValue>;

#[derive(Deserialize)]
pub struct Head {
    pub metadata: Identity,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Identity {
    pub namespace: String,
    pub name: String,
    pub resource_version: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata<'a> {
    pub namespace: String,
    pub name: String,
    pub resource_version: String,
    pub uid: String,
    pub creation_timestamp: Option<String>,
    pub deletion_timestamp: Option<String>,
    #[serde(borrow, deserialize_with = "nullable")]
    pub annotations: Lazy<'a>,
    #[serde(borrow, deserialize_with = "nullable")]
    pub labels: Lazy<'a>,
}

#[derive(Deserialize)]
pub struct Standard<'a, Spec: Default, Status: Default> {
    #[serde(borrow)]
    pub metadata: Metadata<'a>,
    #[serde(default)]
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}

/// A spec or status of which nothing is read.
#[derive(Default, Deserialize)]
pub struct Unread {}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    pub r#type: String,
    pub status: String,
    pub reason: String,
    pub message: String,
    pub last_transition_time: Option<String>,
}

/// An entry of `podIPs` or of a load balancer's `ingress`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Place {
    pub ip: String,
    pub hostname: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BalancedStatus {
    pub load_balancer: Balancer,
    #[serde(deserialize_with = "nullable")]
    pub conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Balancer {
    #[serde(deserialize_with = "nullable")]
    pub ingress: Vec<Place>,
}

impl Metadata<'_> {
    /// Whether it has any annotation that we read.
    pub fn is_annotated(&self, config: &Config) -> bool {
        self.annotations.keys().any(|key| annotation::is_ours(config, key))
    }

    pub fn label(&self, key: &str) -> Option<String> {
        serde_json::from_str(self.labels.get(key)?.get()).ok()
    }
}

impl Balancer {
    /// Its addresses; with none, its first hostname.
    pub fn targets(&self) -> Vec<Target> {
        let addresses: Vec<_> =
            self.ingress.iter().filter_map(|place| address(&place.ip)).map(Target::Address).collect();
        if !addresses.is_empty() {
            return addresses;
        }
        let hosts = self.ingress.iter().filter_map(|place| Fqdn::parse(&place.hostname).ok());
        hosts.filter(|host| !host.is_wildcard()).min().map(Target::Host).into_iter().collect()
    }
}

pub fn address(text: &str) -> Option<IpAddr> {
    text.parse::<IpAddr>().ok().map(|address| address.to_canonical())
}

/// Whether the condition of this type is true.
pub fn holds(conditions: &[Condition], kind: &str) -> bool {
    conditions.iter().any(|condition| condition.r#type == kind && condition.status == "True")
}
