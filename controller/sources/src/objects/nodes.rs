//! Nodes.

use std::{collections::HashMap, net::IpAddr, sync::Arc};

use nameplate_core::id::Key;
use nameplate_intent::{Config, config::ZoneRef};
use serde::Deserialize;

use super::asker::Asker;
use crate::{
    asked::Asked,
    meta::Meta,
    wire::{self, Parsed, Standard, nullable},
};

/// A Node.
#[derive(Debug)]
pub struct Node {
    pub(crate) meta: Meta,
    pub(crate) facts: NodeFacts,
}

/// What records are made from. A Node's heartbeat changes none of it.
#[derive(Debug, PartialEq, Eq)]
pub struct NodeFacts {
    pub(crate) internal: Vec<IpAddr>,
    pub(crate) external: Vec<IpAddr>,
    /// Its `Hostname` and `InternalDNS` addresses.
    pub(crate) names: Vec<String>,
    pub(crate) ready: bool,
    pub(crate) cordoned: bool,
    pub(crate) worker: bool,
    /// The zones whose selectors leave its own names out.
    pub(crate) unselected: Box<[ZoneRef]>,
}

/// Every Node.
#[derive(Debug, Default)]
pub struct Nodes(HashMap<Key, Node>);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    unschedulable: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    #[serde(deserialize_with = "nullable")]
    addresses: Vec<Address>,
    #[serde(deserialize_with = "nullable")]
    conditions: Vec<wire::Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Address {
    r#type: String,
    address: String,
}

impl Node {
    pub(crate) fn decode<'a>(json: &'a str, config: &Config) -> Parsed<'a, Self> {
        let Standard::<Spec, Status> { metadata, spec, status } = serde_json::from_str(json)?;
        let of_type = |kind| status.addresses.iter().filter(move |it| it.r#type == kind).map(|it| &*it.address);
        let has_role = |role: &str| metadata.labels.contains_key(&format!("node-role.kubernetes.io/{role}"));
        // The order in which kOps reads a node's role.
        let worker = !(has_role("master") || has_role("control-plane"))
            && (has_role("node")
                || !has_role("api-server")
                    && !matches!(metadata.label("kubernetes.io/role").as_deref(), Some("master" | "control-plane")));
        let facts = NodeFacts {
            internal: of_type("InternalIP").filter_map(wire::address).collect(),
            external: of_type("ExternalIP").filter_map(wire::address).collect(),
            names: of_type("Hostname").chain(of_type("InternalDNS")).map(String::from).collect(),
            ready: wire::holds(&status.conditions, "Ready"),
            cordoned: spec.unschedulable,
            worker,
            unselected: metadata.unselected(config),
        };
        let node = Self { meta: Meta::of(&metadata), facts };
        Ok((metadata, Some(node)))
    }
}

impl Asker for Node {
    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn asked(&self) -> Option<&Asked> {
        None
    }
}

impl Nodes {
    pub(crate) fn get(&self, name: &Arc<str>) -> Option<&Node> {
        self.0.get(&Key { namespace: Arc::default(), name: name.clone() })
    }

    /// The facts of the Node that a pod or an endpoint is on, if it is on one that exists.
    pub(crate) fn facts(&self, name: Option<&Arc<str>>) -> Option<&NodeFacts> {
        Some(&self.get(name?)?.facts)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Key, &Node)> {
        self.0.iter()
    }

    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }

    /// Stores or removes a Node, and says whether anything that records are made from has changed.
    pub(super) fn put(&mut self, key: &Key, node: Option<Node>) -> bool {
        let old = match node {
            Some(node) => self.0.insert(key.clone(), node),
            None => self.0.remove(key),
        };
        let [old, new] = [old.as_ref(), self.0.get(key)].map(|node| node.map(|node| (&node.meta.uid, &node.facts)));
        old != new
    }
}
