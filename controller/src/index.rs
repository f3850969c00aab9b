//! What the cluster wants, kept up to date one object at a time.
//!
//! The index is synchronous and does no I/O. Watches put objects in; it turns them into claims and headless records,
//! and queues what changed for the leader's tasks. The work for one object follows the size of that object.

mod external_dns;
mod headless;
mod lookup;
mod map;
mod objects;
mod queue;
mod report;
mod sources;
#[cfg(test)]
mod tests;
mod zone;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use nameplate_intent::{Config, Fqdn, config::Source, ledger::Holders};
use parking_lot::Mutex;

use self::{headless::Headless, objects::Objects, sources::Placement};
pub(crate) use self::{
    queue::Queue,
    report::Subject,
    sources::node_name,
    zone::{Settled, Tally, ZoneState},
};
use crate::{
    dns::Authority,
    object::{Body, Id, Key, Kind, Node, Object, Page, Pod, Resource, Service, Shape, Slice},
    status::Problem,
};

/// The index, as tasks share it. The lock is never held across an `await`.
pub type Shared = Arc<Mutex<Index>>;

/// The cluster's objects, and the names that they ask for.
#[derive(Debug)]
pub struct Index {
    config: Arc<Config>,
    objects: Objects,
    /// In the order of [`Config::zones`].
    pub(crate) zones: Vec<ZoneState>,
    placed: HashMap<Id, Placed>,
    headless: Headless,
    holders: Holders,
    /// When each watch last showed a sign of life; `None` until it has listed.
    watches: BTreeMap<Resource, Option<Instant>>,
    /// The resources whose watch has failed, and has not caught up since.
    behind: HashSet<Resource>,
    synced: Arc<AtomicBool>,
    leading: bool,
    /// The Services whose hostnames-map may be out of date.
    pub(crate) maps: Queue<Key>,
    /// The objects whose status may be out of date.
    pub(crate) reports: Queue<Id>,
}

/// Where one object's claims are.
#[derive(Debug, Default)]
struct Placed {
    claims: Vec<(usize, Fqdn)>,
    /// Why other names of it have no claim.
    problems: Vec<Problem>,
}

impl Index {
    /// An index that knows no object.
    pub fn new(config: Arc<Config>) -> Self {
        let has = |source| config.has_source(source);
        let has_ledger = config.zones.iter().any(zone::uses_ledger);
        let resources = [
            (Resource::Pods, true),
            (Resource::Services, true),
            (Resource::Slices, true),
            (Resource::Endpoints, true),
            (Resource::Nodes, has(Source::Annotations) || has(Source::Nodes)),
            (Resource::Ingresses, has(Source::Ingress)),
            (Resource::Ledger, has_ledger),
        ];
        Self {
            objects: Objects::default(),
            zones: config.zones.iter().cloned().map(ZoneState::new).collect(),
            placed: HashMap::new(),
            headless: Headless::default(),
            holders: Holders::default(),
            watches: resources.into_iter().filter(|(_, used)| *used).map(|(resource, _)| (resource, None)).collect(),
            behind: HashSet::new(),
            synced: Arc::default(),
            leading: false,
            maps: Queue::default(),
            reports: Queue::default(),
            config,
        }
    }

    /// The resources that the config needs watched.
    pub fn resources(&self) -> Vec<Resource> {
        self.watches.keys().copied().collect()
    }

    /// Whether every resource has been listed. Until then nothing is derived: half a cluster would give wrong holders,
    /// and would look like a reason to delete.
    pub fn is_synced(&self) -> bool {
        self.synced.load(Ordering::Acquire)
    }

    /// Answers queries for the built-in zones, without this index's lock.
    pub fn authority(&self) -> Authority {
        let builtin = self.zones.iter().filter(|zone| zone.config.is_builtin());
        Authority::new(builtin.map(|zone| zone.table.clone()), self.synced.clone())
    }

    /// Takes in an object's new state. `None` is an object that is gone, or that does not concern us.
    ///
    /// If the object is kept, it gives the index's own copy of the key, which is cheaper to hold on to than another.
    pub fn apply(&mut self, resource: Resource, key: &Key, object: Option<Object>) -> Option<Key> {
        let Some(Object(body)) = object else {
            self.put(resource, key, None);
            return None;
        };
        let key = self.objects.shared_key(resource, key);
        if !self.objects.has(&key, &body) {
            self.put(resource, &key, Some(body));
        }
        Some(key)
    }

    fn put(&mut self, resource: Resource, key: &Key, body: Option<Body>) {
        match (body, resource) {
            (Some(Body::Pod(pod)), _) => self.pod(key, Some(pod)),
            (None, Resource::Pods) => self.pod(key, None),
            (Some(Body::Service(service)), _) => self.service(key, Some(service)),
            (None, Resource::Services) => self.service(key, None),
            (Some(Body::Slice(slice)), _) => self.slice(key, Some(slice)),
            (None, Resource::Slices) => self.slice(key, None),
            (Some(Body::Node(node)), _) => self.node(key, Some(node)),
            (None, Resource::Nodes) => self.node(key, None),
            (Some(Body::Page(page)), _) => self.page(key, Some(page)),
            (None, Resource::Ledger) => self.page(key, None),
            (Some(Body::Endpoints(endpoints)), _) => self.endpoints(key, Some(endpoints)),
            (None, Resource::Endpoints) => self.endpoints(key, None),
            (Some(Body::Ingress(ingress)), _) => {
                self.objects.ingresses.insert(key.clone(), ingress);
                self.place(&key.of(Kind::Ingress));
            }
            (None, Resource::Ingresses) => {
                self.objects.ingresses.remove(key);
                self.place(&key.of(Kind::Ingress));
            }
        }
    }

    /// Ends a list of `resource`: every object but the `kept` is gone.
    pub fn reset(&mut self, resource: Resource, kept: &HashSet<Key>) {
        for key in self.objects.keys(resource).into_iter().filter(|key| !kept.contains(key)) {
            self.apply(resource, &key, None);
        }
        self.heard(resource);
        if !self.is_synced() && self.watches.values().all(Option::is_some) {
            self.derive_all();
        }
    }

    /// Notes that the watch of `resource` is alive.
    pub(crate) fn heard(&mut self, resource: Resource) {
        self.watches.insert(resource, Some(Instant::now()));
    }

    /// Notes that the watch of `resource` has failed, or has caught up again.
    pub(crate) fn set_behind(&mut self, resource: Resource, is_behind: bool) {
        if is_behind {
            self.behind.insert(resource);
        } else {
            self.behind.remove(&resource);
        }
    }

    /// Whether there may be objects that a failed watch has not brought.
    pub(crate) fn is_behind(&self) -> bool {
        !self.behind.is_empty()
    }

    pub(crate) fn watches(&self) -> impl Iterator<Item = (Resource, Option<Instant>)> {
        self.watches.iter().map(|(resource, heard)| (*resource, *heard))
    }

    pub(crate) fn is_leading(&self) -> bool {
        self.leading
    }

    /// Starts or stops queueing work for the leader's tasks. At the start, everything is queued.
    pub(crate) fn lead(&mut self, leading: bool) {
        self.leading = leading;
        self.maps.enable(leading);
        self.reports.enable(leading);
        self.zones.iter_mut().for_each(|zone| zone.lead(leading));
        for id in self.objects.ids() {
            if id.kind == Kind::Service {
                self.queue_map(&id.key);
            }
            self.queue_report(&id);
        }
    }

    fn derive_all(&mut self) {
        self.objects.share_slices();
        let ids = self.objects.ids();
        // All claims come first, so that the oldest wins whatever the order of the lists.
        let touched: HashSet<_> = ids.iter().flat_map(|id| self.put_claims(id)).collect();
        for (zone, name) in touched {
            self.serve(zone, &name);
        }
        for id in ids.iter().filter(|id| id.kind == Kind::Service) {
            self.render(&id.key, &self.objects.slices_of(&id.key));
        }
        self.synced.store(true, Ordering::Release);
    }

    fn pod(&mut self, key: &Key, pod: Option<Box<Pod>>) {
        let new = pod.as_deref().and_then(Pod::membership);
        let outline = |pod: &Pod| (pod.hostname.clone(), pod.own_targets().to_vec(), pod.waits_for_us());
        let new_outline = pod.as_deref().map(outline);
        let old = self.objects.put_pod(key, pod);
        if old.is_none() && new_outline.is_none() {
            return;
        }
        if self.config.external_dns_annotations && self.is_synced() && old.as_deref().map(outline) != new_outline {
            for service in self.objects.followers_of_pod(key) {
                self.place(&service);
            }
        }
        let old = old.as_deref().and_then(Pod::membership);
        if old != new && self.is_synced() {
            for service in old.iter().chain(&new).map(|member| key.sibling(member.subdomain.as_str())) {
                self.render(&service, &self.objects.slices_with_pod(&service, &key.name));
                self.queue_map(&service);
            }
        }
        self.place(&key.of(Kind::Pod));
    }

    fn service(&mut self, key: &Key, service: Option<Box<Service>>) {
        let outline = |service: &Service| (service.shape == Shape::Headless, service.has_selector);
        let new = service.as_deref().map(outline);
        if self.objects.put_service(key, service).as_deref().map(outline) != new && self.is_synced() {
            self.render(key, &self.objects.slices_of(key));
            self.queue_map(key);
            for pod in self.objects.members(key, None) {
                self.queue_report(&pod.of(Kind::Pod));
            }
        }
        self.place(&key.of(Kind::Service));
    }

    fn slice(&mut self, key: &Key, slice: Option<Slice>) {
        let new = slice.as_ref().map(|slice| slice.service.clone());
        let old = self.objects.put_slice(key, slice);
        if !self.is_synced() {
            return;
        }
        for pod in self.objects.changed_pods(key, old.as_ref()) {
            self.queue_report(&pod.of(Kind::Pod));
        }
        let old = old.map(|slice| slice.service).filter(|service| Some(service) != new.as_ref());
        for service in new.into_iter().chain(old).map(|name| key.sibling(name)) {
            self.render(&service, std::slice::from_ref(&key.name));
            if self.objects.followers.contains(&service) {
                self.place(&service.of(Kind::Service));
            }
        }
    }

    fn node(&mut self, key: &Key, node: Option<Node>) {
        if self.objects.put_node(key, node) && self.is_synced() {
            self.place(&key.of(Kind::Node));
            for id in self.objects.users_of_node(&key.name) {
                self.place(&id);
            }
        }
    }

    fn page(&mut self, key: &Key, page: Option<Page>) {
        let version = page.as_ref().map(|page| page.version.clone());
        self.zones.iter_mut().for_each(|zone| zone.page_changed(&key.name, version.as_deref()));
        match &page {
            Some(_) => self.objects.pages.insert(key.clone()),
            None => self.objects.pages.remove(key),
        };
        self.holders.remove(&key.name);
        // Only built-in zones need the holders here: every replica answers for them, and all must agree.
        let Some(page) = page.and_then(|page| page.page) else { return };
        let Some(zone) = self.zones.iter().position(|zone| zone.config.is_builtin() && zone.config.id() == page.zone)
        else {
            return;
        };
        let disputed = page.names.iter().filter(|(name, entry)| self.zones[zone].holder(name) != entry.holder.as_ref());
        let disputed: Vec<_> = disputed.map(|(name, _)| name.clone()).collect();
        self.holders.apply(&key.name, page);
        if self.is_synced() && !self.leading {
            for name in &disputed {
                self.serve(zone, name);
            }
        }
    }

    /// Brings one object's claims up to date.
    fn place(&mut self, id: &Id) {
        if self.is_synced() {
            for (zone, name) in self.put_claims(id) {
                self.serve(zone, &name);
            }
            self.queue_report(id);
        }
    }

    /// Replaces one object's claims, and gives the names whose claims changed.
    fn put_claims(&mut self, id: &Id) -> Vec<(usize, Fqdn)> {
        let Placement { claims, problems } = sources::place(&self.config, &self.objects, id);
        let old = self.placed.remove(id).unwrap_or_default();
        let mut touched: Vec<_> = old.claims.into_iter().filter(|place| !claims.contains_key(place)).collect();
        for (zone, name) in &touched {
            self.zones[*zone].withdraw(name, id);
        }
        if !claims.is_empty() || !problems.is_empty() {
            self.placed.insert(id.clone(), Placed { claims: claims.keys().cloned().collect(), problems });
        } else if !touched.is_empty() {
            self.reports.push(id);
        }
        for ((zone, name), claim) in claims {
            if self.zones[zone].claim(&name, id, claim) {
                touched.push((zone, name));
            }
        }
        touched
    }

    /// In a built-in zone, settles a name's claims at once. A follower goes by the leader's ledger.
    fn serve(&mut self, zone: usize, name: &Fqdn) {
        let zone = &mut self.zones[zone];
        if zone.config.is_builtin() {
            let recorded = self.holders.get(zone.config.id(), name).filter(|_| !self.leading);
            zone.serve(name, recorded.and_then(|entry| entry.holder.as_ref()), &mut self.reports);
        }
    }
}
