//! Objects of the kinds that CRDs define.

use nameplate_intent::Kind;
use serde_json::{Value, json};

use super::Manifest;

impl Manifest {
    pub fn namespace(name: &str, labels: Value) -> Self {
        Self::new(Kind::Namespace, &format!("/{name}")).set("metadata/labels", labels)
    }

    /// An accepted Gateway with the listener `web`, which lets in every route.
    pub fn gateway(path: &str, addresses: &[&str]) -> Self {
        let address = |text: &&str| json!({"type": if text.parse::<std::net::IpAddr>().is_ok() { "IPAddress" } else { "Hostname" }, "value": text});
        Self::new(Kind::Gateway, path)
            .set("spec/listeners", json!([Self::listener("web", 80, "HTTP")]))
            .set("status/addresses", addresses.iter().map(address).collect::<Value>())
            .condition("Accepted", true)
    }

    pub fn listener(name: &str, port: u16, protocol: &str) -> Value {
        json!({"name": name, "port": port, "protocol": protocol, "allowedRoutes": {"namespaces": {"from": "All"}}})
    }

    /// An HTTPRoute that each Gateway, as `NAMESPACE/NAME`, has accepted.
    pub fn route(path: &str, hosts: &[&str], gateways: &[&str]) -> Self {
        let parent =
            |path: &&str| path.split_once('/').map(|(namespace, name)| json!({"namespace": namespace, "name": name}));
        Self::new(Kind::HttpRoute, path)
            .set("spec/hostnames", hosts)
            .attached(gateways.iter().filter_map(parent).collect())
    }

    /// Sets a route's parents, each of which has accepted its first generation.
    pub fn attached(self, parents: Vec<Value>) -> Self {
        let accepted = json!([{"type": "Accepted", "status": "True", "observedGeneration": 1}]);
        let answers: Value =
            parents.iter().map(|parent| json!({"parentRef": parent, "conditions": accepted})).collect();
        self.set("metadata/generation", 1).set("spec/parentRefs", parents).set("status/parents", answers)
    }

    /// Each entry is `NAME TYPE VALUE`.
    pub fn dns_endpoint(path: &str, entries: &[&str]) -> Self {
        let entry = |line: &&str| {
            let words: Vec<_> = line.splitn(3, ' ').collect();
            json!({"dnsName": words[0], "recordType": words[1], "targets": words[2..]})
        };
        Self::new(Kind::DnsEndpoint, path)
            .set("metadata/generation", 1)
            .set("spec/endpoints", entries.iter().map(entry).collect::<Value>())
    }
}
