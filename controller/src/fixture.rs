//! For unit tests: objects as the API server sends them, and an index to put them in.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use nameplate_intent::{Config, Fqdn};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    claim,
    index::{Index, Shared},
    object::{self, Key, Resource},
    record::{self, RecordSet, Records, Type},
};

/// An object, with the resource that it belongs to.
#[derive(Clone, Debug)]
pub struct Manifest(pub Resource, pub Value);

/// The objects of a cluster, and an index that has listed them.
pub struct Cluster {
    pub config: Arc<Config>,
    pub index: Shared,
    objects: BTreeMap<(Resource, Key), Manifest>,
}

pub fn name(text: &str) -> Fqdn {
    Fqdn::parse_stored(text).unwrap()
}

/// Addresses give A and AAAA records, and anything else a CNAME.
pub fn records(values: &[&str]) -> Records {
    let value =
        |text: &&str| text.parse::<std::net::IpAddr>().map_or_else(|_| record::Value::Cname(name(text)), Into::into);
    claim::records(values.iter().map(value), 60)
}

pub fn text(values: &[&str]) -> Records {
    let values = values.iter().map(|text| record::Value::Txt((*text).into())).collect();
    [(Type::Txt, RecordSet { ttl: 300, values })].into()
}

pub fn values(records: &Records) -> Vec<String> {
    records.values().flat_map(|set| &set.values).map(ToString::to_string).collect()
}

impl Manifest {
    /// `path` is `NAME` or `NAMESPACE/NAME`.
    fn new(resource: Resource, path: &str) -> Self {
        let (namespace, name) =
            path.split_once('/').unwrap_or((if resource == Resource::Nodes { "" } else { "ns" }, path));
        let metadata = json!({"namespace": namespace, "name": name, "uid": path, "resourceVersion": "1"});
        Self(resource, json!({"metadata": metadata})).created(30)
    }

    pub fn pod(path: &str, addresses: &[&str]) -> Self {
        let addresses: Vec<_> = addresses.iter().map(|ip| json!({"ip": ip})).collect();
        Self::new(Resource::Pods, path).set("spec/nodeName", "node-1").set("status/podIPs", addresses)
    }

    pub fn headless(path: &str) -> Self {
        Self::new(Resource::Services, path).set("spec", json!({"clusterIP": "None", "selector": {"app": "x"}}))
    }

    /// A LoadBalancer Service that asks for `names` in the external view.
    pub fn balancer(path: &str, names: &str, targets: &[&str]) -> Self {
        let service = Self::new(Resource::Services, path).set("spec/type", "LoadBalancer");
        service.annotate(nameplate_intent::annotation::EXTERNAL, names).balanced(targets)
    }

    pub fn ingress(path: &str, hosts: &[&str], targets: &[&str]) -> Self {
        let rules: Vec<_> = hosts.iter().map(|host| json!({"host": host})).collect();
        Self::new(Resource::Ingresses, path).set("spec/rules", rules).balanced(targets)
    }

    /// Each endpoint is an address, a pod's name and whether it is ready.
    pub fn slice(path: &str, service: &str, endpoints: &[(&str, &str, bool)]) -> Self {
        let endpoint = |(ip, pod, ready): &(&str, &str, bool)| json!({"addresses": [ip], "conditions": {"ready": ready}, "targetRef": {"kind": "Pod", "name": pod}});
        Self::new(Resource::Slices, path)
            .set("metadata/labels", json!({"kubernetes.io/service-name": service}))
            .set("endpoints", endpoints.iter().map(endpoint).collect::<Vec<_>>())
            .set("ports", json!([{"name": "sql", "port": 5432, "protocol": "TCP"}, {"name": "", "port": 80}]))
    }

    pub fn endpoints(path: &str, map: &str) -> Self {
        Self::new(Resource::Endpoints, path).annotate(nameplate_intent::annotation::HOSTNAMES_MAP, map)
    }

    pub fn node(name: &str, addresses: &[(&str, &str)]) -> Self {
        let addresses: Vec<_> = addresses.iter().map(|(kind, text)| json!({"type": kind, "address": text})).collect();
        Self::new(Resource::Nodes, name).set("status/addresses", addresses).condition("Ready", true)
    }

    pub fn page(name: &str, page: &Value) -> Self {
        Self::new(Resource::Ledger, name).set("data", json!({nameplate_intent::ledger::KEY: page.to_string()}))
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

    pub fn apply_to(&self, index: &mut Index, config: &Config) {
        let decoded = object::decode(self.0, &self.1.to_string(), config).unwrap();
        index.apply(self.0, &decoded.key, decoded.object.unwrap());
    }
}

impl Cluster {
    pub fn new(config: Value) -> Self {
        Self::listed(Arc::new(Config::from_value(config).unwrap()), BTreeMap::new())
    }

    /// The same objects, as a controller that starts now finds them.
    pub fn restarted(&self, config: Option<Value>) -> Self {
        let config = config.map_or_else(|| self.config.clone(), |config| Arc::new(Config::from_value(config).unwrap()));
        Self::listed(config, self.objects.clone())
    }

    fn listed(config: Arc<Config>, objects: BTreeMap<(Resource, Key), Manifest>) -> Self {
        let mut index = Index::new(config.clone());
        for resource in index.resources() {
            let listed: Vec<_> = objects.values().filter(|manifest| manifest.0 == resource).collect();
            for manifest in &listed {
                manifest.apply_to(&mut index, &config);
            }
            index.reset(resource, &listed.into_iter().map(Manifest::key).collect::<HashSet<_>>());
        }
        Self { config, index: Arc::new(Mutex::new(index)), objects }
    }

    pub fn apply(&mut self, manifest: Manifest) -> &mut Self {
        manifest.apply_to(&mut self.index.lock(), &self.config);
        self.objects.insert((manifest.0, manifest.key()), manifest);
        self
    }

    pub fn delete(&mut self, resource: Resource, path: &str) -> &mut Self {
        let key = Manifest::new(resource, path).key();
        self.index.lock().apply(resource, &key, None);
        self.objects.remove(&(resource, key));
        self
    }

    /// The values at a name of the first zone: as served if it is built-in, else as a newcomer would get them.
    pub fn values(&self, text: &str) -> Vec<String> {
        values(&self.records(0, text))
    }

    pub fn records(&self, zone: usize, text: &str) -> Records {
        let (zone, name) = (&self.index.lock().zones[zone], name(text));
        zone.wanted(&name, zone.entries().get(&name).and_then(|entry| entry.holder.as_ref())).records
    }
}

/// The settings of a property test whose cases are the same on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config { cases, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() }
}

/// Runs a future that has only fakes behind it, and so never waits.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    futures::FutureExt::now_or_never(future).expect("a fake waited")
}
