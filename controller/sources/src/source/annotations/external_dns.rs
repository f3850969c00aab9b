//! The addresses for names in external-dns's annotations: those that it would publish with its default flags.

use std::{collections::BTreeMap, net::IpAddr};

use nameplate_core::id::Key;
use nameplate_intent::{
    Fqdn,
    annotation::external_dns::{Access, EndpointsType, ExternalDns, Target},
    config::View,
};

use crate::{
    objects::{Endpoint, NodeFacts, Objects, Pod, Service, Shape},
    source::request::addresses,
};

/// Names, each with its view and its targets.
pub type Names = Vec<(Fqdn, View, Vec<Target>)>;

/// The listed names, pointed at `target` if the object has that annotation, and otherwise at `own`.
fn listed(asked: &ExternalDns, own: impl Fn(View) -> Vec<Target>) -> Names {
    let lists = [(View::External, &asked.hostnames), (View::Internal, &asked.internal_hostnames)];
    let each = |(view, names): (View, &Vec<Fqdn>)| {
        let targets = if asked.targets.is_empty() && !names.is_empty() { own(view) } else { asked.targets.clone() };
        names.iter().map(|name| (name.clone(), view, targets.clone())).collect::<Names>()
    };
    lists.into_iter().flat_map(each).collect()
}

pub fn pod(asked: &ExternalDns, pod: &Pod, node: Option<&NodeFacts>) -> Names {
    listed(asked, |view| match (node, view) {
        (None, _) => Vec::new(),
        (Some(_), View::Internal) => addresses(pod.addresses.first()),
        (Some(node), View::External) => {
            addresses(node.external.iter().chain(node.internal.iter().filter(|ip| ip.is_ipv6())))
        }
    })
}

pub fn service(asked: &ExternalDns, key: &Key, service: &Service, objects: &Objects) -> Names {
    let own_or = |others: &[Target]| {
        if service.external_ips.is_empty() { others.to_vec() } else { addresses(&service.external_ips) }
    };
    match service.shape {
        Shape::Headless if asked.targets.is_empty() => headless(asked, key, service, objects),
        _ => listed(asked, |view| match (service.shape, view) {
            (Shape::NodePort, _) => node_port(asked.access, key, service, objects),
            (Shape::ExternalName, _) => own_or(service.external_name.clone().map(Target::Host).as_slice()),
            (Shape::LoadBalancer, View::External) => own_or(&service.balancer),
            (_, View::External) => Vec::new(),
            (_, View::Internal) => addresses(&service.cluster_ip),
        }),
    }
}

/// Every node that is not cordoned, ready or not, the control plane too.
fn node_port(access: Option<Access>, key: &Key, service: &Service, objects: &Objects) -> Vec<Target> {
    let mut nodes: Vec<_> = if service.local {
        // Nodes with a ready pod; else with one that is terminating but still serves; else with any.
        let tier = |endpoint: &Endpoint| (!endpoint.ready, !endpoint.serving);
        let endpoints = || objects.slices.endpoints(key);
        let best = endpoints().map(tier).min();
        let chosen = endpoints().filter(|endpoint| Some(tier(endpoint)) == best);
        chosen.filter_map(|endpoint| objects.nodes.facts(endpoint.node.as_ref())).collect()
    } else {
        objects.nodes.iter().map(|(_, node)| &node.facts).collect()
    };
    nodes.retain(|node| !node.cordoned);
    let is_public =
        access.map_or(nodes.iter().any(|node| !node.external.is_empty()), |access| access == Access::Public);
    addresses(nodes.into_iter().flat_map(|node| if is_public { &node.external } else { &node.internal }))
}

/// Each name gets every ready pod, and `HOSTNAME.NAME` each pod that has a `spec.hostname`.
fn headless(asked: &ExternalDns, key: &Key, service: &Service, objects: &Objects) -> Names {
    let (mut all, mut by_host) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for endpoint in objects.slices.endpoints(key).filter(|_| service.has_selector) {
        let Some(name) = &endpoint.pod else { continue };
        let pod = objects.pods.get(&key.sibling(name.clone()));
        if !(endpoint.ready || pod.is_some_and(Pod::waits_for_us)) {
            continue;
        }
        let node = objects.nodes.facts(endpoint.node.as_ref());
        let targets = match (pod.map(own_targets).unwrap_or_default(), asked.endpoints_type) {
            ([], None) => vec![Target::Address(endpoint.address)],
            ([], Some(EndpointsType::NodeExternalIp)) => addresses(node.into_iter().flat_map(|node| &node.external)),
            ([], Some(EndpointsType::HostIp)) => addresses(node.and_then(host_ip)),
            (own, _) => own.to_vec(),
        };
        if let Some(host) = pod.and_then(|pod| pod.hostname.as_ref()) {
            by_host.entry(host).or_default().extend(targets.iter().cloned());
        }
        all.extend(targets);
    }
    let mut names = listed(asked, |_| all.clone());
    for (name, view, _) in listed(asked, |_| Vec::new()) {
        let hosts =
            by_host.iter().filter_map(|(host, targets)| Some((name.child(host.as_str()).ok()?, view, targets.clone())));
        names.extend(hosts);
    }
    names
}

/// What the kubelet reports as a pod's `hostIP`.
fn host_ip(node: &NodeFacts) -> Option<&IpAddr> {
    node.internal.first().or(node.external.first())
}

/// A pod's own `target` annotation.
fn own_targets(pod: &Pod) -> &[Target] {
    pod.asked.intent().external_dns.as_ref().map_or(&[], |asked| &asked.targets)
}

/// Whether two states of a pod differ in what the names of its headless Services take from it.
pub fn differs(old: Option<&Pod>, new: Option<&Pod>) -> bool {
    let [old, new] = [old, new].map(|pod| pod.map(|pod| (&pod.hostname, own_targets(pod), pod.waits_for_us())));
    old != new
}
