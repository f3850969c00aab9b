//! Kubernetes objects, cut down to the fields in use.

mod asked;
mod decode;
mod wire;

use std::{
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
    net::IpAddr,
    sync::{Arc, OnceLock},
};

pub use nameplate_intent::annotation::external_dns::Target;
use nameplate_intent::{Fqdn, HostnamesMap, Label};
use serde::Serialize;

pub(crate) use self::asked::Asked;
pub use self::decode::{Decoded, decode};

/// The type of the condition that annotated pods and Services carry.
pub const CONDITION: &str = "nameplate.dev/Published";

/// What the controller watches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Resource {
    /// Pods that have not finished.
    Pods,
    /// Services.
    Services,
    /// EndpointSlices.
    Slices,
    /// The metadata of Endpoints.
    Endpoints,
    /// Nodes.
    Nodes,
    /// Ingresses.
    Ingresses,
    /// The ledger's ConfigMaps.
    Ledger,
}

/// An object's namespace, which is empty for a Node, and name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// The namespace.
    pub namespace: Arc<str>,
    /// The name.
    pub name: Arc<str>,
}

/// The kinds of object that ask for names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum Kind {
    /// A Pod.
    Pod,
    /// A Service.
    Service,
    /// An Ingress.
    Ingress,
    /// A Node.
    Node,
}

/// An object that asks for names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id {
    /// Its kind.
    pub kind: Kind,
    /// Its namespace and name.
    pub key: Key,
}

/// An object that concerns us.
#[derive(Debug)]
pub struct Object(pub(crate) Body);

#[derive(Debug)]
pub(crate) enum Body {
    Pod(Box<Pod>),
    Service(Box<Service>),
    Slice(Slice),
    Endpoints(Endpoints),
    Node(Node),
    Ingress(Box<Ingress>),
    Page(Page),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Meta {
    pub uid: Box<str>,
    pub version: Box<str>,
    /// Unix seconds.
    pub created: i64,
}

/// The state of [`CONDITION`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Condition {
    pub is_true: bool,
    /// The [`Condition::digest`] of its reason and message, which are only ever compared.
    pub words: u64,
    pub since: Option<Box<str>>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Pod {
    pub meta: Meta,
    pub asked: Asked,
    pub condition: Option<Condition>,
    pub node: Option<Arc<str>>,
    /// `spec.hostname`, where external-dns's annotations are read.
    pub hostname: Option<Label>,
    pub addresses: Box<[IpAddr]>,
    pub terminating: bool,
    /// Whether it lists [`CONDITION`] as a readiness gate.
    pub gated: bool,
    pub containers_ready: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Headless,
    NodePort,
    LoadBalancer,
    ClusterIp,
    ExternalName,
}

#[derive(Debug)]
pub(crate) struct Service {
    pub meta: Meta,
    pub asked: Asked,
    pub condition: Option<Condition>,
    pub shape: Shape,
    pub has_selector: bool,
    /// `externalTrafficPolicy: Local`.
    pub local: bool,
    pub cluster_ip: Option<IpAddr>,
    pub external_ips: Vec<IpAddr>,
    pub external_name: Option<Fqdn>,
    pub balancer: Vec<Target>,
}

#[derive(Debug)]
pub(crate) struct Ingress {
    pub meta: Meta,
    pub asked: Asked,
    pub balancer: Vec<Target>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Slice {
    pub service: Arc<str>,
    pub ports: Arc<[Port]>,
    pub endpoints: Vec<Endpoint>,
}

/// A named port.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Port {
    /// `_NAME._PROTOCOL`.
    pub labels: String,
    pub number: u16,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Endpoint {
    pub address: IpAddr,
    pub ready: bool,
    /// Ready, or terminating but still able to serve.
    pub serving: bool,
    pub hostname: Option<Label>,
    pub pod: Option<Arc<str>>,
    pub node: Option<Arc<str>>,
}

/// Endpoints that have a hostnames-map.
///
/// Only a Service without a selector needs the map read. Any other's is our own, and comes back with each change to
/// each of its pods, so reading it at once would make a change cost more in a larger Service.
#[derive(Debug)]
pub(crate) struct Endpoints {
    /// Their metadata.
    json: Box<str>,
    map: OnceLock<Option<HostnamesMap>>,
}

#[derive(Debug)]
pub(crate) struct Node {
    pub meta: Meta,
    pub facts: NodeFacts,
}

/// What records are made from. A Node's heartbeat changes none of it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct NodeFacts {
    pub internal: Vec<IpAddr>,
    pub external: Vec<IpAddr>,
    /// Its `Hostname` and `InternalDNS` addresses.
    pub names: Vec<String>,
    pub ready: bool,
    pub cordoned: bool,
    pub worker: bool,
}

/// One ConfigMap of the ledger.
#[derive(Debug)]
pub(crate) struct Page {
    pub version: String,
    /// `None` if it cannot be read.
    pub page: Option<nameplate_intent::ledger::Page>,
}

impl Resource {
    /// The resource's name in URLs, logs and metrics.
    pub fn plural(self) -> &'static str {
        match self {
            Self::Pods => "pods",
            Self::Services => "services",
            Self::Slices => "endpointslices",
            Self::Endpoints => "endpoints",
            Self::Nodes => "nodes",
            Self::Ingresses => "ingresses",
            Self::Ledger => "configmaps",
        }
    }
}

impl Condition {
    pub fn digest(reason: &str, message: &str) -> u64 {
        let mut hasher = DefaultHasher::new();
        (reason, message).hash(&mut hasher);
        hasher.finish()
    }
}

impl Key {
    /// The key of a namespaced object.
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    /// The key of another object in the same namespace.
    pub(crate) fn sibling(&self, name: impl Into<Arc<str>>) -> Self {
        Self { namespace: self.namespace.clone(), name: name.into() }
    }

    pub(crate) fn of(&self, kind: Kind) -> Id {
        Id { kind, key: self.clone() }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.namespace.is_empty() { f.write_str(&self.name) } else { write!(f, "{}/{}", self.namespace, self.name) }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {}", self.kind, self.key)
    }
}
