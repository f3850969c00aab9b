//! The fields that are read from the API server's JSON. The parser skips all others without keeping them.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// Reads `null` as the default: Go writes an empty list that way.
fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// A map whose values are seldom needed.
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

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    pub hostname: String,
    pub node_name: Option<String>,
    #[serde(deserialize_with = "nullable")]
    pub readiness_gates: Vec<Gate>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Gate {
    pub condition_type: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PodStatus {
    pub phase: String,
    #[serde(rename = "podIPs", deserialize_with = "nullable")]
    pub pod_ips: Vec<Place>,
    #[serde(deserialize_with = "nullable")]
    pub conditions: Vec<Condition>,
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
pub struct ServiceSpec<'a> {
    pub r#type: String,
    #[serde(rename = "clusterIP")]
    pub cluster_ip: String,
    #[serde(borrow, deserialize_with = "nullable")]
    pub selector: Lazy<'a>,
    pub external_traffic_policy: String,
    #[serde(rename = "externalIPs", deserialize_with = "nullable")]
    pub external_ips: Vec<String>,
    pub external_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NodeSpec {
    pub unschedulable: bool,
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

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NodeStatus {
    #[serde(deserialize_with = "nullable")]
    pub addresses: Vec<NodeAddress>,
    #[serde(deserialize_with = "nullable")]
    pub conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NodeAddress {
    pub r#type: String,
    pub address: String,
}

#[derive(Deserialize)]
pub struct Slice<'a> {
    #[serde(borrow)]
    pub metadata: Metadata<'a>,
    #[serde(default, deserialize_with = "nullable")]
    pub ports: Vec<Port>,
    #[serde(default, deserialize_with = "nullable")]
    pub endpoints: Vec<Endpoint>,
}

#[derive(Deserialize)]
pub struct Port {
    pub name: Option<String>,
    pub protocol: Option<String>,
    #[serde(rename = "port")]
    pub number: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Endpoint {
    #[serde(deserialize_with = "nullable")]
    pub addresses: Vec<String>,
    pub conditions: EndpointConditions,
    pub hostname: Option<String>,
    pub node_name: Option<String>,
    pub target_ref: Option<Reference>,
}

#[derive(Default, Deserialize)]
pub struct EndpointConditions {
    pub ready: Option<bool>,
    pub serving: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Reference {
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

#[derive(Deserialize)]
pub struct ConfigMap<'a> {
    #[serde(borrow)]
    pub metadata: Metadata<'a>,
    #[serde(default, deserialize_with = "nullable")]
    pub data: BTreeMap<String, String>,
}
