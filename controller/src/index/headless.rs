//! The source `headless`: from EndpointSlices to the records of the Kubernetes DNS specification.

use std::{
    collections::{BTreeSet, HashMap},
    net::IpAddr,
    sync::Arc,
};

use nameplate_intent::{
    Fqdn, Label,
    config::{Mode, Zone},
};

use super::{Index, ZoneState};
use crate::{
    object::{Key, Port, Service, Shape, Slice},
    record::{Srv, Value},
};

/// What each slice of each headless Service has put into the zones, so that a change is applied as a difference.
#[derive(Debug, Default)]
pub struct Headless(HashMap<Key, HashMap<Arc<str>, Rendered>>);

#[derive(Debug, Default)]
struct Rendered {
    rows: BTreeSet<Row>,
    /// Whether some endpoint, ready or not, has a name.
    named: bool,
    /// Whether the rows are in the zones. They are while any slice of the Service is named.
    shown: bool,
}

/// One ready address.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    address: IpAddr,
    host: Option<Label>,
    ports: Arc<[Port]>,
}

/// `SERVICE.NAMESPACE.svc.ZONE`, unless that is too long.
pub fn service_name(service: &Key, zone: &Zone) -> Option<Fqdn> {
    zone.name.child(&format!("{}.{}.svc", service.name, service.namespace)).ok()
}

/// The Service of a headless name, and the labels in front of it.
pub fn split<'a>(name: &'a Fqdn, zone: &Zone) -> Option<(Key, Option<&'a str>)> {
    let mut labels = name.labels_before(&zone.name)?.strip_suffix(".svc")?.rsplitn(3, '.');
    Some((Key::new(labels.next()?, labels.next()?), labels.next()))
}

impl Index {
    /// Brings the records from these slices of `key` up to date.
    pub(super) fn render(&mut self, key: &Key, slices: &[Arc<str>]) {
        let service = self.objects.services.get(key).filter(|service| {
            service.shape == Shape::Headless
                && self.zones.iter().any(|zone| zone.takes_headless(&key.namespace))
                && self.config.rules(&key.namespace).mode() == Mode::Enforce
        });
        let mut group = self.headless.0.remove(key).unwrap_or_default();
        if service.is_none() && group.is_empty() {
            return;
        }
        let mut replaced = Vec::new();
        for name in slices {
            let slice = self.objects.slices.get(&key.sibling(name.clone())).filter(|slice| slice.service == key.name);
            let old = match service.zip(slice) {
                Some((service, slice)) => group.insert(name.clone(), self.rows(key, service, slice)),
                None => group.remove(name),
            };
            replaced.extend(old.filter(|old| old.shown).map(|old| (name, old.rows)));
        }

        // Additions go first, so that a name whose address changes is never missing.
        let named = group.values().any(|slice| slice.named);
        let zones = &mut self.zones;
        for (name, old) in &mut replaced {
            if let Some(new) = group.get_mut(*name).filter(|_| named) {
                new.rows.iter().filter(|row| !old.remove(row)).for_each(|row| count(zones, key, row, true));
                new.shown = true;
            }
        }
        for slice in group.values_mut().filter(|slice| slice.shown != named) {
            slice.rows.iter().for_each(|row| count(zones, key, row, named));
            slice.shown = named;
        }
        replaced.iter().flat_map(|(_, old)| old).for_each(|row| count(zones, key, row, false));
        if !group.is_empty() {
            self.headless.0.insert(key.clone(), group);
        }
    }

    fn rows(&self, key: &Key, service: &Service, slice: &Slice) -> Rendered {
        let users = self.objects.endpoints.get(key).filter(|_| !service.has_selector);
        let users_map = users.and_then(|endpoints| endpoints.map(&self.config));
        let (mut rows, mut named) = (Vec::new(), false);
        for endpoint in &slice.endpoints {
            let pod = endpoint.pod.as_ref().filter(|_| service.has_selector);
            let member = pod.and_then(|pod| self.objects.membership(key, pod));
            let mapped = match &member {
                Some(member) => Some(&member.hostname).filter(|_| member.annotated),
                None => users_map.and_then(|map| map.get(endpoint.address)),
            };
            let host = mapped.or(endpoint.hostname.as_ref()).cloned();
            named |= host.is_some();
            if endpoint.ready || member.is_some_and(|member| member.waits_for_us) {
                rows.push(Row { address: endpoint.address, host, ports: slice.ports.clone() });
            }
        }
        // A tree that is built at once has full nodes.
        Rendered { rows: rows.into_iter().collect(), named, shown: false }
    }
}

/// Adds one row's records to every zone that takes them, or takes them away.
fn count(zones: &mut [ZoneState], key: &Key, row: &Row, present: bool) {
    for zone in zones.iter_mut().filter(|z| z.takes_headless(&key.namespace) && z.config.takes_address(row.address)) {
        let Some(service) = service_name(key, &zone.config) else { continue };
        let host = match &row.host {
            Some(host) => service.child(host.as_str()),
            None => service.child(&dashed(row.address)),
        };
        zone.count(key, &service, &row.address.into(), present);
        let Ok(host) = host else { continue };
        zone.count(key, &host, &row.address.into(), present);
        for port in &*row.ports {
            if let Ok(name) = service.child(&port.labels) {
                let srv = Srv { priority: 0, weight: 100, port: port.number, target: host.clone() };
                zone.count(key, &name, &Value::Srv(srv), present);
            }
        }
    }
}

/// The label that CoreDNS gives an endpoint without a hostname.
fn dashed(address: IpAddr) -> String {
    let label = address.to_string().replace(['.', ':'], "-");
    if label.ends_with('-') { label + "0" } else { label }
}
