//! The objects, and the links that lead from a change in one to the others that it affects.

mod sharing;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    hash::Hash,
    sync::Arc,
};

use nameplate_intent::Label;

use crate::object::{Asked, Endpoints, Id, Ingress, Key, Kind, Meta, Node, Pod, Resource, Service, Shape, Slice};

/// Each `put_` function stores or removes an object and keeps the links true.
#[derive(Debug, Default)]
pub struct Objects {
    pub pods: HashMap<Key, Box<Pod>>,
    pub services: HashMap<Key, Box<Service>>,
    pub slices: HashMap<Key, Slice>,
    pub endpoints: HashMap<Key, Endpoints>,
    pub nodes: HashMap<Key, Node>,
    pub ingresses: HashMap<Key, Box<Ingress>>,
    pub pages: HashSet<Key>,
    /// The Services whose listed names follow nodes or endpoints: NodePort ones, and headless ones with external-dns's
    /// annotations.
    pub followers: BTreeSet<Key>,
    /// By Service: the names of its slices.
    slices_by_service: Links<Key, Arc<str>>,
    /// By Service: the hostname and the name of each pod that has it as its subdomain.
    members: Links<Key, (Label, Arc<str>)>,
    /// By Node: its pods that list host names.
    pods_by_node: Links<Arc<str>, Key>,
    pool: sharing::Pool,
}

/// A pod's part in the headless Service that its subdomain names.
#[derive(Debug, PartialEq, Eq)]
pub struct Membership {
    pub subdomain: Label,
    pub hostname: Label,
    /// Whether the name comes from annotations, so that it belongs in the hostnames-map.
    pub annotated: bool,
    /// Whether it waits for nothing but our readiness gate, which opens only once it is published.
    pub waits_for_us: bool,
}

impl Pod {
    pub(super) fn membership(&self) -> Option<Membership> {
        Some(Membership {
            subdomain: self.asked.subdomain.clone()?,
            hostname: self.asked.hostname.clone()?,
            annotated: self.asked.annotated_name,
            waits_for_us: self.waits_for_us(),
        })
    }

    pub(super) fn waits_for_us(&self) -> bool {
        self.gated && self.containers_ready && !self.terminating
    }
}

impl Objects {
    pub fn keys(&self, resource: Resource) -> Vec<Key> {
        match resource {
            Resource::Pods => self.pods.keys().cloned().collect(),
            Resource::Services => self.services.keys().cloned().collect(),
            Resource::Slices => self.slices.keys().cloned().collect(),
            Resource::Endpoints => self.endpoints.keys().cloned().collect(),
            Resource::Nodes => self.nodes.keys().cloned().collect(),
            Resource::Ingresses => self.ingresses.keys().cloned().collect(),
            Resource::Ledger => self.pages.iter().cloned().collect(),
        }
    }

    /// Every object that can ask for names.
    pub fn ids(&self) -> Vec<Id> {
        let pods = self.pods.keys().map(|key| key.of(Kind::Pod));
        pods.chain(self.services.keys().map(|key| key.of(Kind::Service)))
            .chain(self.ingresses.keys().map(|key| key.of(Kind::Ingress)))
            .chain(self.nodes.keys().map(|key| key.of(Kind::Node)))
            .collect()
    }

    pub fn get(&self, id: &Id) -> Option<(&Meta, Option<&Asked>)> {
        match id.kind {
            Kind::Pod => self.pods.get(&id.key).map(|pod| (&pod.meta, Some(&pod.asked))),
            Kind::Service => self.services.get(&id.key).map(|service| (&service.meta, Some(&service.asked))),
            Kind::Ingress => self.ingresses.get(&id.key).map(|ingress| (&ingress.meta, Some(&ingress.asked))),
            Kind::Node => self.nodes.get(&id.key).map(|node| (&node.meta, None)),
        }
    }

    pub fn node(&self, name: &Arc<str>) -> Option<&Node> {
        self.nodes.get(&Key { namespace: "".into(), name: name.clone() })
    }

    pub fn put_pod(&mut self, key: &Key, mut pod: Option<Box<Pod>>) -> Option<Box<Pod>> {
        if let Some(pod) = &mut pod {
            self.share_pod(key, pod);
        }
        let old = put(&mut self.pods, key, pod);
        for (pod, linked) in [(old.as_ref(), false), (self.pods.get(key), true)] {
            let Some(pod) = pod else { continue };
            if let Some(Membership { subdomain, hostname, .. }) = pod.membership() {
                self.members.set(key.sibling(subdomain.as_str()), (hostname, key.name.clone()), linked);
            }
            if let Some(node) = pod.node.clone().filter(|_| pod.asked.lists_names()) {
                self.pods_by_node.set(node, key.clone(), linked);
            }
        }
        old
    }

    pub fn put_service(&mut self, key: &Key, service: Option<Box<Service>>) -> Option<Box<Service>> {
        let follows = |service: &Service| {
            matches!(service.shape, Shape::NodePort | Shape::Headless) && service.asked.lists_names()
        };
        if service.as_deref().is_some_and(follows) {
            self.followers.insert(key.clone());
        } else {
            self.followers.remove(key);
        }
        put(&mut self.services, key, service)
    }

    pub fn put_slice(&mut self, key: &Key, mut slice: Option<Slice>) -> Option<Slice> {
        if let Some(slice) = &mut slice {
            self.share_slice(key, slice);
        }
        let old = put(&mut self.slices, key, slice);
        for (slice, linked) in [(old.as_ref(), false), (self.slices.get(key), true)] {
            if let Some(slice) = slice {
                self.slices_by_service.set(key.sibling(slice.service.clone()), key.name.clone(), linked);
            }
        }
        old
    }

    /// Says whether anything that records are made from has changed.
    pub fn put_node(&mut self, key: &Key, node: Option<Node>) -> bool {
        let old = put(&mut self.nodes, key, node);
        let new = self.nodes.get(key);
        old.as_ref().map(|node| (&node.meta.uid, &node.facts)) != new.map(|node| (&node.meta.uid, &node.facts))
    }

    pub fn slices_of(&self, service: &Key) -> Vec<Arc<str>> {
        self.slices_by_service.of(service).cloned().collect()
    }

    pub fn each_slice(&self, service: &Key) -> impl Iterator<Item = (&Arc<str>, &Slice)> {
        let slices = self.slices_by_service.of(service);
        slices.filter_map(|name| Some((name, self.slices.get(&service.sibling(name.clone()))?)))
    }

    pub fn slices_with_pod(&self, service: &Key, pod: &str) -> Vec<Arc<str>> {
        let lists_pod = |slice: &Slice| slice.endpoints.iter().any(|endpoint| endpoint.pod.as_deref() == Some(pod));
        self.each_slice(service).filter(|(_, slice)| lists_pod(slice)).map(|(name, _)| name.clone()).collect()
    }

    /// Our pods whose endpoints differ between `old` and the slice as it is now.
    pub fn changed_pods(&self, key: &Key, old: Option<&Slice>) -> Vec<Key> {
        fn entries(slice: Option<&Slice>) -> HashSet<(&Arc<str>, std::net::IpAddr, bool)> {
            let endpoints = slice.into_iter().flat_map(|slice| &slice.endpoints);
            endpoints.filter_map(|endpoint| Some((endpoint.pod.as_ref()?, endpoint.address, endpoint.ready))).collect()
        }
        let new = self.slices.get(key);
        if !old.into_iter().chain(new).any(|slice| self.has_members(&key.sibling(slice.service.clone()))) {
            return Vec::new();
        }
        let (old, new) = (entries(old), entries(new));
        let changed = old.symmetric_difference(&new).map(|(pod, ..)| key.sibling((*pod).clone()));
        changed.filter(|pod| self.pods.contains_key(pod)).collect()
    }

    pub fn has_members(&self, service: &Key) -> bool {
        self.members.0.contains_key(service)
    }

    /// The pods that have `service` as their subdomain: all, or those with one hostname.
    pub fn members(&self, service: &Key, hostname: Option<&Label>) -> Vec<Key> {
        let Some(members) = self.members.0.get(service) else { return Vec::new() };
        let from = hostname.map_or_else(|| members.range(..), |host| members.range((host.clone(), Arc::from(""))..));
        let matching = from.take_while(|(host, _)| hostname.is_none_or(|wanted| host == wanted));
        matching.map(|(_, pod)| service.sibling(pod.clone())).collect()
    }

    /// The part that `pod` has in `service`, if that is its subdomain.
    pub fn membership(&self, service: &Key, pod: &Arc<str>) -> Option<Membership> {
        let membership = self.pods.get(&service.sibling(pod.clone()))?.membership()?;
        (membership.subdomain.as_str() == &*service.name).then_some(membership)
    }

    /// The Services that follow their endpoints and have this pod among them.
    pub fn followers_of_pod(&self, pod: &Key) -> Vec<Id> {
        let beside = self.followers.range(pod.sibling("")..).take_while(|service| service.namespace == pod.namespace);
        beside
            .filter(|service| !self.slices_with_pod(service, &pod.name).is_empty())
            .map(|key| key.of(Kind::Service))
            .collect()
    }

    /// The objects whose addresses depend on this Node.
    pub fn users_of_node(&self, node: &Arc<str>) -> Vec<Id> {
        let pods = self.pods_by_node.of(node).map(|pod| pod.of(Kind::Pod));
        pods.chain(self.followers.iter().map(|service| service.of(Kind::Service))).collect()
    }
}

impl Asked {
    fn lists_names(&self) -> bool {
        let intent = &self.rest().intent;
        let theirs = intent.external_dns.iter().flat_map(|asked| [&asked.hostnames, &asked.internal_hostnames]);
        theirs.chain([&intent.internal, &intent.external]).any(|names| !names.is_empty())
    }
}

pub fn put<T>(map: &mut HashMap<Key, T>, key: &Key, value: Option<T>) -> Option<T> {
    match value {
        Some(value) => map.insert(key.clone(), value),
        None => map.remove(key),
    }
}

/// A set for each key, with no empty sets.
#[derive(Debug)]
struct Links<K, V>(HashMap<K, BTreeSet<V>>);

impl<K, V> Default for Links<K, V> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Eq + Hash, V: Ord> Links<K, V> {
    fn set(&mut self, key: K, value: V, linked: bool) {
        if linked {
            self.0.entry(key).or_default().insert(value);
        } else if self.0.get_mut(&key).is_some_and(|values| values.remove(&value) && values.is_empty()) {
            self.0.remove(&key);
        }
    }

    fn of<'a>(&'a self, key: &K) -> impl Iterator<Item = &'a V> + use<'a, K, V> {
        self.0.get(key).into_iter().flatten()
    }
}
