//! Joins the small indexes: objects come in, the sources turn the events into claims, and the zones keep those.

mod backlog;
mod claims;
mod cuts;
mod map;
mod names;
mod pages;
mod pointers;
mod policies;
mod serve;
mod status;
#[cfg(test)]
mod tests;
mod unstamped;
mod wildcards;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    net::IpAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use nameplate_core::id::{Id, Key};
use nameplate_intent::{Config, HostnamesMap, Kind, SetKey, config::ZoneRef};
use tracing::warn;

use self::{
    backlog::Backlog,
    claims::{Placed, Placer},
    pages::Pages,
    policies::Texts,
    unstamped::Unstamped,
    wildcards::Wildcards,
};
pub use self::{
    names::Listed,
    unstamped::{Question, Replica},
};
use crate::{
    changes::{Change, Changes},
    decode::{Content, Decoded, Object},
    loops::Loops,
    objects::{Event, Objects, PodRef},
    source::{self, Cluster, Source, reverse::Reverse},
    zone::Zones,
};

/// The cluster's objects, and the names that they ask for.
#[derive(Debug)]
pub struct Index {
    config: Arc<Config>,
    objects: Objects,
    sources: Vec<Box<dyn Source>>,
    reverse: Reverse,
    texts: Texts,
    placed: HashMap<Id, Placed>,
    zones: Zones,
    loops: Loops,
    backlog: Backlog,
    pages: Pages,
    wildcards: Wildcards,
    unstamped: Unstamped,
    /// The kinds that have yet to be listed for the first time.
    unlisted: BTreeSet<Kind>,
    synced: Arc<AtomicBool>,
    changes: Changes,
}

impl Index {
    /// An index that knows no object.
    pub fn new(config: Arc<Config>) -> Self {
        Self {
            objects: Objects::default(),
            sources: source::all(),
            reverse: Reverse::default(),
            texts: Texts::default(),
            placed: HashMap::new(),
            zones: Zones::new(&config),
            loops: Loops::default(),
            backlog: Backlog::default(),
            pages: Pages::default(),
            wildcards: Wildcards::default(),
            unstamped: Unstamped::default(),
            unlisted: Kind::watched(&config).into_iter().collect(),
            synced: Arc::default(),
            changes: Changes::default(),
            config,
        }
    }

    /// Whether every kind has been listed. Until then nothing is derived: half a cluster would give wrong holders, and
    /// would look like a reason to delete.
    pub fn is_synced(&self) -> bool {
        self.synced.load(Ordering::Acquire)
    }

    /// [`Index::is_synced`], for those who must not wait for the index's lock.
    pub fn synced_flag(&self) -> Arc<AtomicBool> {
        self.synced.clone()
    }

    /// The config, which has been told of the namespaces' labels.
    pub fn config(&self) -> &Arc<Config> {
        &self.config
    }

    /// The objects.
    pub fn objects(&self) -> &Objects {
        &self.objects
    }

    /// The zones.
    pub fn zones(&self) -> &Zones {
        &self.zones
    }

    /// The keys that an object claims, each with its zone.
    pub fn claimed(&self, id: &Id) -> &[(ZoneRef, SetKey)] {
        self.placed.get(id).map_or(&[], |placed| &placed.keys)
    }

    /// The map for Endpoints that list these addresses and pods, or `None` if the map is not ours to write.
    pub fn hostnames_map(&self, service: &Key, addresses: &[(IpAddr, PodRef)]) -> Option<HostnamesMap> {
        map::of(service, addresses, self.cluster())
    }

    /// Takes in an object from a list or a watch, and gives its key unless the index is sure not to have the object.
    /// One that could not be read keeps its last state.
    pub fn take(&mut self, kind: Kind, Decoded { key, object, .. }: Decoded) -> Option<Key> {
        match object {
            Ok(object) => self.apply(kind, &key, object),
            Err(error) => {
                warn!(resource = kind.plural(), object = %key, %error, "cannot read an object; keeping its last state");
                Some(key)
            }
        }
    }

    /// Takes in an object's new state. `None` is an object that is gone, or that does not concern us.
    ///
    /// If the object is kept, it gives the index's own copy of the key, which is cheaper to hold on to than another.
    pub fn apply(&mut self, kind: Kind, key: &Key, object: Option<Object>) -> Option<Key> {
        let kept = object.as_ref().map(|_| self.objects.shared_key(kind, key));
        let key = kept.as_ref().unwrap_or(key);
        let content = self.under_policies(kind, key, object);
        self.put(kind, key, content);
        kept
    }

    fn put(&mut self, kind: Kind, key: &Key, content: Option<Content>) {
        // A Service whose only annotation was a typo may stop concerning us, and its warning must then end.
        if kind == Kind::Service && self.objects.services.get(key).is_some_and(|old| !old.asked.ignored().is_empty()) {
            self.changes.push(Change::Status(key.of(kind)));
        }
        let event = match content {
            Some(Content::Object(body)) => self.objects.put(kind, key, Some(body)),
            Some(Content::Page(version, page)) => {
                self.changes.push(Change::Page(key.name.clone(), Some(version)));
                self.note_entered(key, page.as_ref());
                let disputed = self.pages.insert(kind, key, page, &self.zones);
                if self.is_synced() && !self.is_leading() {
                    self.serve(disputed);
                }
                None
            }
            None if matches!(kind, Kind::LedgerV1 | Kind::LedgerV2) => {
                self.changes.push(Change::Page(key.name.clone(), None));
                self.note_entered(key, None);
                self.pages.remove(key);
                None
            }
            None => self.objects.put(kind, key, None),
        };
        match &event {
            Some(Event::Namespace(namespace)) => self.relabel(namespace),
            Some(Event::Other(id)) if kind.is_custom() => {
                self.zones.unseen.set_readable(id, self.objects.others.unreadable(id).is_none());
            }
            _ => {}
        }
        if let Some(event) = event.filter(|_| self.is_synced()) {
            self.derive(&event);
        }
    }

    /// Notes that the cluster does not serve the CRD of `kind`. The objects that are known of it go when that is noted
    /// a second time, since one answer may come from an API server that is just starting.
    pub fn set_absent(&mut self, kind: Kind) {
        if self.unlisted.contains(&kind) || self.is_absent(kind) {
            self.reset(kind, &HashSet::new());
        }
        self.zones.unseen.absent.insert(kind);
    }

    /// Whether the cluster was last found not to serve the CRD of `kind`.
    fn is_absent(&self, kind: Kind) -> bool {
        self.zones.unseen.absent.contains(&kind)
    }

    /// Ends a list of `kind`: every object but the `kept` is gone.
    pub fn reset(&mut self, kind: Kind, kept: &HashSet<Key>) {
        let known = self.objects.keys(kind).into_iter().chain(self.pages.keys(kind).cloned());
        for key in known.filter(|key| !kept.contains(key)).collect::<Vec<_>>() {
            self.apply(kind, &key, None);
        }
        self.zones.unseen.absent.remove(&kind);
        if kind == Kind::Namespace && self.unlisted.contains(&kind) && self.config.selects_namespaces() {
            self.follow_namespaces();
        }
        if self.unlisted.remove(&kind) && self.unlisted.is_empty() {
            self.objects.share_texts();
            self.derive(&Event::Listed);
            self.synced.store(true, Ordering::Release);
        }
    }

    /// Whether this replica leads.
    pub fn is_leading(&self) -> bool {
        self.changes.is_leading()
    }

    /// Starts or stops recording changes for the leader's tasks. At the start, every map and status counts as changed.
    pub fn lead(&mut self, is_leading: bool) {
        // A new leader must not write addresses that its own list of the cluster has outdated.
        self.finish();
        self.changes = Changes::new(is_leading);
        self.zones.unverify();
        self.wildcards = if is_leading { Wildcards::new(&self.zones) } else { Wildcards::default() };
        self.loops.forget_remote();
        self.serve([]);
        let named = self.zones.each().filter(|zone| zone.for_reverse.is_some());
        let keys = named.flat_map(|zone| zone.keys().into_iter().map(|key| (zone.id, key))).chain(self.reverse.names());
        self.update_pointers(keys.map(|place| (place, true)).collect());
        self.queue_maps(&Event::Listed);
        self.queue_unstamped(&Event::Listed);
        self.queue_every_status();
    }

    /// The changes since the last call.
    pub fn take_changes(&mut self) -> Vec<Change> {
        self.changes.take()
    }

    fn cluster(&self) -> Cluster<'_> {
        Cluster { config: &self.config, objects: &self.objects }
    }

    fn derive(&mut self, event: &Event) {
        let Self { config, objects, sources, placed, zones, changes, .. } = self;
        let mut placer = Placer { objects, placed, zones, changes, touched: HashSet::new(), records: 0 };
        for source in sources {
            source.update(event, Cluster { config, objects }, &mut placer);
        }
        // Every claim is in before any name is decided, so that the oldest wins whatever the order of the objects.
        let touched = placer.touched;
        self.serve(touched);
        self.finish_unless_paced();
        self.follow_with_pointers(None);
        self.queue_maps(event);
        self.queue_unstamped(event);
    }

    fn queue_maps(&mut self, event: &Event) {
        if self.is_leading() {
            for service in map::affected(event, self.cluster()) {
                self.changes.push(Change::Map(service));
            }
        }
    }
}
