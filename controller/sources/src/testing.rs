//! For the unit tests of this crate and of those above it: objects as the API server sends them, and an index to put them in.

#![allow(missing_docs, clippy::missing_panics_doc, clippy::return_self_not_must_use, reason = "only tests use this")]

mod custom;

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use nameplate_core::{
    id::Key,
    record::Records,
    testing::{key, values},
};
use nameplate_intent::{Config, Kind};
use serde_json::{Value, json};

use crate::{
    decode::{Decoded, decode},
    index::Index,
    zone::ZoneIndex,
};

/// An object, with its kind.
#[derive(Clone, Debug)]
pub struct Manifest(pub Kind, pub Value);

/// The objects of a cluster.
#[derive(Clone, Debug, Default)]
pub struct Manifests(BTreeMap<(Kind, Key), Manifest>);

/// The objects of a cluster, and an index that has listed them.
pub struct Cluster {
    pub config: Arc<Config>,
    pub index: Index,
    objects: Manifests,
}

impl Manifest {
    /// `path` is `NAME` or `NAMESPACE/NAME`.
    pub fn new(kind: Kind, path: &str) -> Self {
        let (namespace, name) = path.split_once('/').unwrap_or((if kind == Kind::Node { "" } else { "ns" }, path));
        let metadata = json!({"namespace": namespace, "name": name, "uid": path, "resourceVersion": "1"});
        Self(kind, json!({"metadata": metadata})).created(30)
    }

    pub fn pod(path: &str, addresses: &[&str]) -> Self {
        let addresses: Vec<_> = addresses.iter().map(|ip| json!({"ip": ip})).collect();
        Self::new(Kind::Pod, path).set("spec/nodeName", "node-1").set("status/podIPs", addresses)
    }

    pub fn headless(path: &str) -> Self {
        Self::new(Kind::Service, path).set("spec", json!({"clusterIP": "None", "selector": {"app": "x"}}))
    }

    /// A LoadBalancer Service that asks for `names` in the external view.
    pub fn balancer(path: &str, names: &str, targets: &[&str]) -> Self {
        let service = Self::new(Kind::Service, path).set("spec/type", "LoadBalancer");
        service.annotate(nameplate_intent::annotation::EXTERNAL, names).balanced(targets)
    }

    pub fn ingress(path: &str, hosts: &[&str], targets: &[&str]) -> Self {
        let rules: Vec<_> = hosts.iter().map(|host| json!({"host": host})).collect();
        Self::new(Kind::Ingress, path).set("spec/rules", rules).balanced(targets)
    }

    /// Each endpoint is an address, a pod's name and whether it is ready.
    pub fn slice(path: &str, service: &str, endpoints: &[(&str, &str, bool)]) -> Self {
        let endpoint = |(ip, pod, ready): &(&str, &str, bool)| json!({"addresses": [ip], "conditions": {"ready": ready}, "targetRef": {"kind": "Pod", "name": pod}});
        Self::new(Kind::EndpointSlice, path)
            .set("metadata/labels", json!({"kubernetes.io/service-name": service}))
            .set("endpoints", endpoints.iter().map(endpoint).collect::<Vec<_>>())
            .set("ports", json!([{"name": "sql", "port": 5432, "protocol": "TCP"}, {"name": "", "port": 80}]))
    }

    pub fn endpoints(path: &str, map: &str) -> Self {
        Self::new(Kind::Endpoints, path).annotate(nameplate_intent::annotation::HOSTNAMES_MAP, map)
    }

    pub fn node(name: &str, addresses: &[(&str, &str)]) -> Self {
        let addresses: Vec<_> = addresses.iter().map(|(kind, text)| json!({"type": kind, "address": text})).collect();
        Self::new(Kind::Node, name).set("status/addresses", addresses).condition("Ready", true)
    }

    pub fn page(name: &str, page: &Value) -> Self {
        Self::new(Kind::LedgerV1, name).set("data", json!({nameplate_intent::ledger::KEY: page.to_string()}))
    }

    /// `path` is keys and indices, separated by slashes.
    pub fn set(mut self, path: &str, value: impl Into<Value>) -> Self {
        let place = path.split('/').fold(&mut self.1, |value, step| match step.parse::<usize>() {
            Ok(index) => &mut value[index],
            Err(_) => &mut value[step],
        });
        *place = value.into();
        self
    }

    pub fn annotate(mut self, key: &str, value: &str) -> Self {
        self.1["metadata"]["annotations"][key] = value.into();
        self
    }

    pub fn created(self, second: u8) -> Self {
        self.set("metadata/creationTimestamp", format!("2026-01-01T00:00:{second:02}Z"))
    }

    pub fn condition(self, kind: &str, holds: bool) -> Self {
        self.set("status/conditions", json!([{"type": kind, "status": if holds { "True" } else { "False" }}]))
    }

    fn balanced(self, targets: &[&str]) -> Self {
        let key = |text: &str| if text.parse::<std::net::IpAddr>().is_ok() { "ip" } else { "hostname" };
        self.set("status/loadBalancer/ingress", targets.iter().map(|text| json!({key(text): text})).collect::<Vec<_>>())
    }

    pub fn key(&self) -> Key {
        Key::new(self.1["metadata"]["namespace"].as_str().unwrap(), self.1["metadata"]["name"].as_str().unwrap())
    }

    pub fn decode(&self, config: &Config) -> Decoded {
        decode(self.0, &self.1.to_string(), config).unwrap()
    }

    pub fn apply_to(&self, index: &mut Index, config: &Config) {
        index.apply(self.0, &self.key(), self.decode(config).object.unwrap());
    }
}

impl Manifests {
    pub fn insert(&mut self, manifest: Manifest) {
        self.0.insert((manifest.0, manifest.key()), manifest);
    }

    /// Removes the object at `path`, and gives its key.
    pub fn remove(&mut self, kind: Kind, path: &str) -> Key {
        let key = Manifest::new(kind, path).key();
        self.0.remove(&(kind, key.clone()));
        key
    }

    /// The index of a controller that starts now.
    pub fn index(&self, config: &Arc<Config>) -> Index {
        let mut index = Index::new(config.clone());
        for kind in Kind::watched(config) {
            let listed: Vec<_> = self.0.values().filter(|manifest| manifest.0 == kind).collect();
            for manifest in &listed {
                manifest.apply_to(&mut index, config);
            }
            index.reset(kind, &listed.into_iter().map(Manifest::key).collect::<HashSet<_>>());
        }
        index
    }
}

impl Cluster {
    pub fn new(config: Value) -> Self {
        Self::listed(Arc::new(Config::from_value(config).unwrap()), Manifests::default())
    }

    /// The same objects, as a controller that starts now finds them.
    pub fn restarted(&self, config: Option<Value>) -> Self {
        let config = config.map_or_else(|| self.config.clone(), |config| Arc::new(Config::from_value(config).unwrap()));
        Self::listed(config, self.objects.clone())
    }

    fn listed(config: Arc<Config>, objects: Manifests) -> Self {
        Self { index: objects.index(&config), config, objects }
    }

    pub fn apply(&mut self, manifest: Manifest) -> &mut Self {
        manifest.apply_to(&mut self.index, &self.config);
        self.objects.insert(manifest);
        self
    }

    pub fn delete(&mut self, kind: Kind, path: &str) -> &mut Self {
        self.index.apply(kind, &self.objects.remove(kind, path), None);
        self
    }

    /// The zone at this place in the config.
    pub fn zone(&self, position: usize) -> &ZoneIndex {
        self.index.zones().each().nth(position).unwrap()
    }

    /// The values at a name of the first zone: as served if it is built-in, else as a newcomer would get them.
    pub fn values(&self, text: &str) -> Vec<String> {
        values(&self.records(0, text))
    }

    /// What a built-in zone answers at a name, in all types.
    pub fn served(&self, zone: usize, text: &str) -> Vec<String> {
        values(&self.zone(zone).records(key(text).name()))
    }

    pub fn records(&self, zone: usize, text: &str) -> Records {
        let (zone, key) = (self.zone(zone), key(text));
        zone.claims(&key)
            .desired(&zone.config, zone.entries().get(&key).and_then(|entry| entry.holder.as_ref()))
            .records
    }
}
