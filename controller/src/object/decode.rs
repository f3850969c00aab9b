//! From the API server's JSON to a cut-down object, or to nothing if the object does not concern us.

use std::{
    net::IpAddr,
    sync::{Arc, OnceLock},
};

use k8s_openapi::jiff::Timestamp;
use nameplate_intent::{self as intent, Config, Fqdn, HostnamesMap, Label, annotation, ledger};

use super::{
    Asked, Body, CONDITION, Condition, Endpoint, Endpoints, Ingress, Key, Meta, Node, NodeFacts, Object, Page, Pod,
    Port, Resource, Service, Shape, Slice, Target,
    wire::{self, Metadata, Standard, Unread},
};

/// One object from a list or a watch.
#[derive(Debug)]
pub struct Decoded {
    /// Its namespace and name.
    pub key: Key,
    /// Its `resourceVersion`.
    pub version: String,
    /// `None` if it does not concern us; an error if only its name could be read.
    pub object: serde_json::Result<Option<Object>>,
}

type Parsed<'a> = serde_json::Result<(Metadata<'a>, Option<Body>)>;

/// Reads one object of `resource`. It fails only if not even the object's name can be read.
pub fn decode(resource: Resource, json: &str, config: &Config) -> serde_json::Result<Decoded> {
    let parsed = match resource {
        Resource::Pods => pod(json, config),
        Resource::Services => service(json, config),
        Resource::Slices => slice(json),
        Resource::Endpoints => endpoints(json),
        Resource::Nodes => node(json),
        Resource::Ingresses => ingress(json, config),
        Resource::Ledger => page(json),
    };
    let (key, version, object) = match parsed {
        Ok((meta, body)) => (Key::new(&meta.namespace, &meta.name), meta.resource_version, Ok(body.map(Object))),
        Err(error) => {
            let meta = serde_json::from_str::<wire::Head>(json)?.metadata;
            (Key::new(&meta.namespace, &meta.name), meta.resource_version, Err(error))
        }
    };
    Ok(Decoded { key, version, object })
}

fn pod<'a>(json: &'a str, config: &Config) -> Parsed<'a> {
    let Standard::<wire::PodSpec, wire::PodStatus> { metadata, spec, status } = serde_json::from_str(json)?;
    let annotated = is_annotated(&metadata, config);
    let gated = spec.readiness_gates.iter().any(|gate| gate.condition_type == CONDITION);
    let condition = condition(&status.conditions);
    // external-dns names each pod of an annotated headless Service by this field.
    let hostname = Label::parse(&spec.hostname).ok().filter(|_| config.external_dns_annotations);
    let is_ours = annotated || gated || condition.is_some();
    if matches!(&*status.phase, "Succeeded" | "Failed") || !(is_ours || hostname.is_some()) {
        return Ok((metadata, None));
    }
    let pod = Pod {
        meta: meta(&metadata),
        asked: if is_ours { ask(intent::Kind::Pod, json, annotated, config)? } else { Asked::default() },
        hostname,
        condition,
        node: spec.node_name.map(Arc::from),
        addresses: addresses(&status.pod_ips),
        terminating: metadata.deletion_timestamp.is_some(),
        gated,
        containers_ready: holds(&status.conditions, "ContainersReady"),
    };
    Ok((metadata, Some(Body::Pod(Box::new(pod)))))
}

fn service<'a>(json: &'a str, config: &Config) -> Parsed<'a> {
    let Standard::<wire::ServiceSpec<'_>, wire::BalancedStatus> { metadata, spec, status } =
        serde_json::from_str(json)?;
    let annotated = is_annotated(&metadata, config);
    let service = Service {
        meta: meta(&metadata),
        asked: if annotated { ask(intent::Kind::Service, json, true, config)? } else { Asked::default() },
        condition: condition(&status.conditions),
        shape: match &*spec.r#type {
            "NodePort" => Shape::NodePort,
            "LoadBalancer" => Shape::LoadBalancer,
            "ExternalName" => Shape::ExternalName,
            _ if spec.cluster_ip == "None" => Shape::Headless,
            _ => Shape::ClusterIp,
        },
        // Kubernetes ignores the selector of an ExternalName Service.
        has_selector: !spec.selector.is_empty() && spec.r#type != "ExternalName",
        local: spec.external_traffic_policy == "Local",
        cluster_ip: address(&spec.cluster_ip),
        external_ips: spec.external_ips.iter().filter_map(|text| address(text)).collect(),
        external_name: Fqdn::parse(&spec.external_name).ok(),
        balancer: balancer(&status.load_balancer),
    };
    Ok((metadata, Some(Body::Service(Box::new(service)))))
}

fn ingress<'a>(json: &'a str, config: &Config) -> Parsed<'a> {
    let Standard::<Unread, wire::BalancedStatus> { metadata, status, .. } = serde_json::from_str(json)?;
    let asked = ask(intent::Kind::Ingress, json, is_annotated(&metadata, config), config)?;
    let ingress = Ingress { meta: meta(&metadata), asked, balancer: balancer(&status.load_balancer) };
    Ok((metadata, Some(Body::Ingress(Box::new(ingress)))))
}

fn slice(json: &str) -> Parsed<'_> {
    let wire::Slice { metadata, ports, endpoints } = serde_json::from_str(json)?;
    let Some(service) = label(&metadata, "kubernetes.io/service-name") else { return Ok((metadata, None)) };
    let ports = ports.into_iter().filter_map(|port| {
        let name = port.name.filter(|name| !name.is_empty())?;
        let protocol = port.protocol.as_deref().unwrap_or("TCP").to_ascii_lowercase();
        Some(Port { labels: format!("_{name}._{protocol}"), number: port.number?.try_into().ok()? })
    });
    let mut kept = Vec::with_capacity(endpoints.len());
    for endpoint in endpoints {
        let is_ours = |to: &wire::Reference| to.kind == "Pod" && ["", &metadata.namespace].contains(&&*to.namespace);
        let pod = endpoint.target_ref.filter(is_ours).map(|to| Arc::<str>::from(to.name));
        let node = endpoint.node_name.map(Arc::<str>::from);
        let hostname = endpoint.hostname.and_then(|text| Label::parse(&text).ok());
        let ready = endpoint.conditions.ready.unwrap_or(true);
        let serving = endpoint.conditions.serving.unwrap_or(ready);
        kept.extend(endpoint.addresses.iter().filter_map(|text| address(text)).map(|address| Endpoint {
            address,
            ready,
            serving,
            hostname: hostname.clone(),
            pod: pod.clone(),
            node: node.clone(),
        }));
    }
    Ok((metadata, Some(Body::Slice(Slice { service: service.into(), ports: ports.collect(), endpoints: kept }))))
}

fn endpoints(json: &str) -> Parsed<'_> {
    let Standard::<Unread, Unread> { metadata, .. } = serde_json::from_str(json)?;
    if !metadata.annotations.contains_key(annotation::HOSTNAMES_MAP) {
        return Ok((metadata, None));
    }
    Ok((metadata, Some(Body::Endpoints(Endpoints { json: json.into(), map: OnceLock::new() }))))
}

impl Endpoints {
    /// Their map, unless it is invalid.
    pub fn map(&self, config: &Config) -> Option<&HostnamesMap> {
        self.map
            .get_or_init(|| ask(intent::Kind::Endpoints, &self.json, true, config).ok()?.rest().intent.map.clone())
            .as_ref()
    }
}

fn node(json: &str) -> Parsed<'_> {
    let Standard::<wire::NodeSpec, wire::NodeStatus> { metadata, spec, status } = serde_json::from_str(json)?;
    let of_type = |kind| status.addresses.iter().filter(move |entry| entry.r#type == kind).map(|entry| &*entry.address);
    let has_role = |role: &str| metadata.labels.contains_key(&format!("node-role.kubernetes.io/{role}"));
    // The order in which kOps reads a node's role.
    let worker = !(has_role("master") || has_role("control-plane"))
        && (has_role("node")
            || !has_role("api-server")
                && !matches!(label(&metadata, "kubernetes.io/role").as_deref(), Some("master" | "control-plane")));
    let facts = NodeFacts {
        internal: of_type("InternalIP").filter_map(address).collect(),
        external: of_type("ExternalIP").filter_map(address).collect(),
        names: of_type("Hostname").chain(of_type("InternalDNS")).map(String::from).collect(),
        ready: holds(&status.conditions, "Ready"),
        cordoned: spec.unschedulable,
        worker,
    };
    let node = Node { meta: meta(&metadata), facts };
    Ok((metadata, Some(Body::Node(node))))
}

fn page(json: &str) -> Parsed<'_> {
    let wire::ConfigMap { metadata, data } = serde_json::from_str(json)?;
    let page = data.get(ledger::KEY).and_then(|text| ledger::Page::parse(text).ok());
    let version = metadata.resource_version.clone();
    Ok((metadata, Some(Body::Page(Page { version, page }))))
}

fn is_annotated(metadata: &Metadata<'_>, config: &Config) -> bool {
    metadata.annotations.keys().any(|key| annotation::is_ours(config, key))
}

fn ask(kind: intent::Kind, json: &str, annotated: bool, config: &Config) -> serde_json::Result<Asked> {
    Ok(Asked::new(annotated, intent::derive(config, &intent::Object::parse(kind, json)?)))
}

fn meta(metadata: &Metadata<'_>) -> Meta {
    let created = metadata.creation_timestamp.as_ref().and_then(|text| text.parse::<Timestamp>().ok());
    Meta {
        uid: metadata.uid.as_str().into(),
        version: metadata.resource_version.as_str().into(),
        created: created.map_or(i64::MAX, Timestamp::as_second),
    }
}

fn label(metadata: &Metadata<'_>, key: &str) -> Option<String> {
    serde_json::from_str(metadata.labels.get(key)?.get()).ok()
}

fn address(text: &str) -> Option<IpAddr> {
    text.parse::<IpAddr>().ok().map(|address| address.to_canonical())
}

/// Made at its exact size: shrinking would leave a gap behind each pod.
fn addresses(places: &[wire::Place]) -> Box<[IpAddr]> {
    let mut addresses = Vec::with_capacity(places.len());
    addresses.extend(places.iter().filter_map(|place| address(&place.ip)));
    addresses.into()
}

fn holds(conditions: &[wire::Condition], kind: &str) -> bool {
    conditions.iter().any(|condition| condition.r#type == kind && condition.status == "True")
}

fn condition(conditions: &[wire::Condition]) -> Option<Condition> {
    conditions.iter().find(|condition| condition.r#type == CONDITION).map(|condition| Condition {
        is_true: condition.status == "True",
        words: Condition::digest(&condition.reason, &condition.message),
        since: condition.last_transition_time.as_deref().map(Box::from),
    })
}

/// The status addresses; with none, the first status hostname.
fn balancer(balancer: &wire::Balancer) -> Vec<Target> {
    let addresses: Vec<_> =
        balancer.ingress.iter().filter_map(|place| address(&place.ip)).map(Target::Address).collect();
    if !addresses.is_empty() {
        return addresses;
    }
    let hosts = balancer.ingress.iter().filter_map(|place| Fqdn::parse(&place.hostname).ok());
    hosts.filter(|host| !host.is_wildcard()).min().map(Target::Host).into_iter().collect()
}
