//! The source `headless`: from EndpointSlices to the records of the Kubernetes DNS specification.
//!
//! It makes no claims, because a headless name has its Service's namespace in it, and nobody else can ask for it. It
//! counts the endpoints behind each record instead, so that a change to one endpoint costs the same in any Service.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    net::IpAddr,
    sync::Arc,
};

use nameplate_core::{
    id::{Id, Key},
    problem::{Problem, Unlisted},
    record::{Srv, Value},
    table::Node,
};
use nameplate_intent::{
    Config, Kind, Label,
    config::{self, Mode, Zone, ZoneRef},
};

use super::interface::{Cluster, Output, Source};
use crate::{
    objects::{Endpoint, Event, Objects, Pod, Port, Service, Shape, Slice},
    report::Report,
    service_name,
    zone::{ZoneIndex, Zones},
};

/// What each slice of each headless Service has put into the zones, so that a change is applied as a difference.
#[derive(Debug, Default)]
pub struct Headless(HashMap<Key, HashMap<Arc<str>, SliceRecords>>);

/// What one slice gives.
#[derive(Debug, Default)]
struct SliceRecords {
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
    /// The zones whose selectors leave its Service out.
    unselected: Option<Arc<Vec<ZoneRef>>>,
}

impl Source for Headless {
    fn name(&self) -> config::Source {
        config::Source::Headless
    }

    fn update(&mut self, event: &Event, cluster: Cluster<'_>, out: &mut dyn Output) {
        let objects = cluster.objects;
        match event {
            Event::Listed => {
                for key in objects.services.keys() {
                    self.refresh(key, &objects.slices.names(key), cluster, out);
                }
            }
            Event::Pod { key, old } => {
                for service in objects.pods.changed_memberships(key, old.as_deref()) {
                    self.refresh(&service, &objects.slices.with_pod(&service, &key.name), cluster, out);
                }
            }
            Event::Node(node) => {
                for key in objects.pods.waiting_on(&node.name) {
                    let Some(member) = objects.pods.get(key).and_then(Pod::membership) else { continue };
                    let service = key.sibling(member.subdomain.as_str());
                    self.refresh(&service, &objects.slices.with_pod(&service, &key.name), cluster, out);
                    out.status(key.of(Kind::Pod));
                }
            }
            Event::Service { key, old } if Service::differs_for_endpoints(old.as_deref(), objects.service(key)) => {
                self.refresh(key, &objects.slices.names(key), cluster, out);
                objects.pods.members(key, None).iter().for_each(|pod| out.status(pod.of(Kind::Pod)));
                if objects.endpoints.contains_key(key) {
                    out.status(key.of(Kind::Endpoints));
                }
            }
            Event::Policies(namespace) => {
                for key in objects.services_in(namespace) {
                    self.refresh(&key, &objects.slices.names(&key), cluster, out);
                }
            }
            Event::Slice { key, old } => {
                if old.iter().chain(objects.slices.get(key)).any(|slice| slice.mapped.is_some()) {
                    out.status(key.of(Kind::EndpointSlice));
                }
                let services = objects.slices.services(key, old.as_ref());
                if services.iter().any(|service| objects.pods.has_members(service)) {
                    for pod in changed_pods(key, old.as_ref(), objects) {
                        out.status(pod.of(Kind::Pod));
                    }
                }
                for service in &services {
                    self.refresh(service, std::slice::from_ref(&key.name), cluster, out);
                }
            }
            // With a selector the map is our own, and says nothing that the pods do not.
            Event::Map(key) if objects.service(key).is_none_or(|service| !service.has_selector) => {
                self.refresh(key, &objects.slices.names(key), cluster, out);
                out.status(key.of(Kind::Endpoints));
            }
            _ => {}
        }
    }

    fn report(&self, id: &Id, Cluster { config, objects }: Cluster<'_>, zones: &Zones, report: &mut Report) {
        if id.kind == Kind::Endpoints {
            let findings = objects.hand_written(&id.key).map_or(&[][..], |endpoints| endpoints.read(config).withheld());
            report.problems.extend(findings.iter().cloned().map(Problem::Finding));
        } else if id.kind == Kind::Service {
            report.remarks.extend(zones.each().flat_map(|zone| zone.headless_problems(&id.key)).cloned());
        } else if let Some(pod) = objects.pods.get(&id.key).filter(|_| id.kind == Kind::Pod) {
            report_pod(&id.key, pod, objects, zones, report);
        }
    }
}

fn takes(zone: &Zone, namespace: &str) -> bool {
    zone.has_source(config::Source::Headless) && zone.takes_namespace(namespace) && !zone.name.is_reverse()
}

impl Headless {
    /// Brings the records from these slices of the Service `key` up to date.
    fn refresh(&mut self, key: &Key, slices: &[Arc<str>], cluster: Cluster<'_>, out: &mut dyn Output) {
        let Cluster { config, objects } = cluster;
        let service = objects.service(key).filter(|service| {
            service.shape == Shape::Headless
                && config.zones.iter().any(|zone| takes(zone, &key.namespace))
                && config.rules(&key.namespace).mode() == Mode::Enforce
        });
        let mut group = self.0.remove(key).unwrap_or_default();
        if service.is_none() && group.is_empty() {
            return;
        }
        let mut replaced = Vec::new();
        for name in slices {
            let slice = objects.slices.get(&key.sibling(name.clone())).filter(|slice| slice.service == key.name);
            let old = match service.zip(slice) {
                Some((service, slice)) => group.insert(name.clone(), SliceRecords::new(key, service, slice, cluster)),
                None => group.remove(name),
            };
            replaced.extend(old.filter(|old| old.shown).map(|old| (name, old.rows)));
        }

        // Additions go first, so that a name whose address changes is never missing.
        let named = group.values().any(|slice| slice.named);
        for (name, old) in &mut replaced {
            if let Some(new) = group.get_mut(*name).filter(|_| named) {
                new.rows.iter().filter(|row| !old.remove(row)).for_each(|row| row.count(key, true, config, out));
                new.shown = true;
            }
        }
        for slice in group.values_mut().filter(|slice| slice.shown != named) {
            slice.rows.iter().for_each(|row| row.count(key, named, config, out));
            slice.shown = named;
        }
        replaced.iter().flat_map(|(_, old)| old).for_each(|row| row.count(key, false, config, out));
        if !group.is_empty() {
            self.0.insert(key.clone(), group);
        }
    }
}

impl SliceRecords {
    fn new(key: &Key, service: &Service, slice: &Slice, Cluster { config, objects }: Cluster<'_>) -> Self {
        let (mut rows, mut named) = (Vec::new(), false);
        let unselected = (!service.unselected.is_empty()).then(|| Arc::new(service.unselected.to_vec()));
        for endpoint in &slice.endpoints {
            let (host, is_ready) = objects.name_and_readiness(key, service, endpoint, config);
            named |= host.is_some();
            if is_ready {
                rows.push(Row {
                    address: endpoint.address,
                    host: host.cloned(),
                    ports: slice.ports.clone(),
                    unselected: unselected.clone(),
                });
            }
        }
        // A tree that is built all at once has full nodes, and so takes less memory than one that grows.
        Self { rows: rows.into_iter().collect(), named, shown: false }
    }
}

impl Row {
    /// Adds its records to every zone that takes them, or takes them away.
    fn count(&self, key: &Key, is_present: bool, config: &Config, out: &mut dyn Output) {
        let is_selected = |id| self.unselected.as_ref().is_none_or(|zones| !zones.contains(&id));
        let zones = config.each_zone().filter(|(_, it)| takes(it, &key.namespace) && it.takes_address(self.address));
        for (id, zone) in zones.filter(|(id, _)| is_selected(*id)) {
            let Some(service) = service_name::of(key, &zone.name) else { continue };
            let host = match &self.host {
                Some(host) => service.child(host.as_str()),
                None => service.child(&service_name::dashed(self.address)),
            };
            out.record(id, key, &service, &self.address.into(), is_present);
            let Ok(host) = host else { continue };
            out.record(id, key, &host, &self.address.into(), is_present);
            for port in &*self.ports {
                let below = port.is_named().then(|| service.child(&port.labels).ok()).flatten();
                for name in below.iter().chain(zone.service_srv.then_some(&service)) {
                    out.record(id, key, name, &Value::Srv(Srv::of_endpoint(host.clone(), port.number)), is_present);
                }
            }
        }
    }
}

/// Our pods whose endpoints differ between `old` and the slice as it is now.
fn changed_pods(key: &Key, old: Option<&Slice>, objects: &Objects) -> Vec<Key> {
    let [old, new] = [old, objects.slices.get(key)].map(|slice| -> HashSet<_> {
        let endpoints = slice.into_iter().flat_map(|slice| &slice.endpoints);
        endpoints.filter_map(|it| Some((it.pod.as_ref()?, it.pod_uid, it.address, it.ready))).collect()
    });
    let changed = old.symmetric_difference(&new).map(|(pod, ..)| key.sibling((*pod).clone()));
    changed.filter(|pod| objects.pods.get(pod).is_some()).collect()
}

/// Adds the pod's name below its headless Service.
fn report_pod(key: &Key, pod: &Pod, objects: &Objects, zones: &Zones, report: &mut Report) {
    let Some(member) = pod.membership() else { return };
    let service = key.sibling(member.subdomain.as_str());
    let takes_pod = |zone: &&ZoneIndex| {
        takes(&zone.config, &key.namespace)
            && objects.service(&service).is_none_or(|service| !service.unselected.contains(&zone.id))
            && (pod.addresses.is_empty() || pod.addresses.iter().any(|address| zone.config.takes_address(*address)))
    };
    for zone in zones.each().filter(takes_pod) {
        let name = service_name::of(&service, &zone.config.name).and_then(|it| it.child(member.hostname.as_str()).ok());
        let Some(name) = name else {
            report.problems.push(Problem::NameTooLong { zone: zone.config.id().into() });
            continue;
        };
        let has_pod = |node: &Node| pod.addresses.iter().any(|address| node.contains(&(*address).into()));
        if zone.table().read().get(name.as_str()).is_some_and(has_pod) {
            zone.report(&name, &zone.headless_status(&service, &name), report);
            continue;
        }
        let is_pod = |endpoint: &Endpoint| {
            let named = endpoint.pod_ref().filter(|it| it.name == key.name);
            named.is_some_and(|it| objects.pods.referred(&service, &it).is_some())
        };
        let cause = match objects.service(&service) {
            None => Unlisted::NoService,
            Some(found) if found.shape != Shape::Headless => Unlisted::NotHeadless,
            Some(_) if pod.addresses.is_empty() => Unlisted::NoAddress,
            Some(_) if !objects.slices.endpoints(&service).any(is_pod) => Unlisted::NotSelected,
            Some(_) => Unlisted::NotReady,
        };
        report.problems.push(Problem::Unlisted { service: service.name.clone(), cause });
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::rig::Rig, *};
    use crate::testing::Manifest;

    #[test]
    fn a_new_address_of_one_endpoint_is_added_before_the_old_one_goes_and_touches_no_other() {
        let mut rig = Rig::new(Headless::default(), json!({}));
        let slice = |address| {
            let slice = Manifest::slice("s", "db", &[(address, "p", true), ("10.0.0.9", "q", true)]);
            slice.set("endpoints/0/hostname", "a").set("ports", json!([]))
        };
        assert_eq!(rig.apply(&slice("10.0.0.1")), [""; 0]);
        assert_eq!(rig.apply(&Manifest::headless("db")).len(), 4);
        assert_eq!(
            rig.apply(&slice("10.0.0.2")),
            [
                "+ db.ns.svc.example.com 10.0.0.2",
                "+ a.db.ns.svc.example.com 10.0.0.2",
                "- db.ns.svc.example.com 10.0.0.1",
                "- a.db.ns.svc.example.com 10.0.0.1",
            ]
        );
    }
}
