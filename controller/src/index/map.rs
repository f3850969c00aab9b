//! The hostnames-map: ours on the Endpoints of a Service with a selector, and the user's on any other.

use std::{net::IpAddr, sync::Arc};

use nameplate_intent::{HostnamesMap, config::Mode};

use super::{Index, objects};
use crate::object::{Endpoints, Key};

impl Index {
    pub(super) fn endpoints(&mut self, key: &Key, endpoints: Option<Endpoints>) {
        let had_map = objects::put(&mut self.objects.endpoints, key, endpoints).is_some();
        let is_users = self.objects.services.get(key).is_some_and(|service| !service.has_selector);
        if is_users && (had_map || self.objects.endpoints.contains_key(key)) && self.is_synced() {
            self.render(key, &self.objects.slices_of(key));
        }
        self.queue_map(key);
    }

    pub(super) fn queue_map(&mut self, service: &Key) {
        if (self.objects.has_members(service) || self.objects.endpoints.contains_key(service)) && self.owns_map(service)
        {
            self.maps.push(service);
        }
    }

    fn owns_map(&self, service: &Key) -> bool {
        self.objects.services.get(service).is_some_and(|service| service.has_selector)
            && self.config.rules(&service.namespace).mode() == Mode::Enforce
    }

    /// The map for Endpoints that list these addresses and pods, or `None` if the map is not ours to write.
    pub(crate) fn hostnames_map(&self, service: &Key, addresses: &[(IpAddr, Arc<str>)]) -> Option<HostnamesMap> {
        let named = addresses.iter().filter_map(|(address, pod)| {
            let member = self.objects.membership(service, pod).filter(|member| member.annotated)?;
            Some((*address, member.hostname))
        });
        // Pods on one node's network share an address, and the map has room for one name. The first by name has it.
        let mut named: Vec<_> = named.collect();
        named.sort();
        named.dedup_by_key(|(address, _)| *address);
        self.owns_map(service).then(|| named.into_iter().collect())
    }
}
