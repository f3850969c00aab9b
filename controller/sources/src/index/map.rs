//! The hostnames-map that we write, on the Endpoints of a Service with a selector.

use std::net::IpAddr;

use nameplate_core::id::Key;
use nameplate_intent::{HostnamesMap, config::Mode};

use crate::{
    objects::{Event, PodRef, Service},
    source::Cluster,
};

/// The Services whose map is ours to write, and that `event` may have put out of date.
pub fn affected(event: &Event, cluster: Cluster<'_>) -> Vec<Key> {
    let objects = cluster.objects;
    let mut services = match event {
        Event::Listed => objects.services.keys().cloned().collect(),
        Event::Pod { key, old } => objects.pods.changed_memberships(key, old.as_deref()),
        Event::Service { key, old } if Service::differs_for_endpoints(old.as_deref(), objects.service(key)) => {
            vec![key.clone()]
        }
        Event::Policies(namespace) => objects.services_in(namespace),
        Event::Map(key) | Event::Endpoints(key) => vec![key.clone()],
        _ => Vec::new(),
    };
    services
        .retain(|key| (objects.pods.has_members(key) || objects.endpoints.contains_key(key)) && is_ours(key, cluster));
    services
}

fn is_ours(service: &Key, Cluster { config, objects }: Cluster<'_>) -> bool {
    objects.service(service).is_some_and(|service| service.has_selector)
        && config.rules(&service.namespace).mode() == Mode::Enforce
}

/// The map for Endpoints that list these addresses and pods, or `None` if the map is not ours to write.
pub fn of(service: &Key, addresses: &[(IpAddr, PodRef)], cluster: Cluster<'_>) -> Option<HostnamesMap> {
    let named = addresses.iter().filter_map(|(address, pod)| {
        let member =
            cluster.objects.pods.referred(service, pod)?.membership_in(service).filter(|member| member.annotated)?;
        Some((*address, member.hostname))
    });
    // Pods on one node's network share an address, and the map has room for one name. The first by name has it.
    let mut named: Vec<_> = named.collect();
    named.sort();
    named.dedup_by_key(|(address, _)| *address);
    is_ours(service, cluster).then(|| named.into_iter().collect())
}
