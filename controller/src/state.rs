//! What the controller's tasks share: the index, the queues that lead from it to the leader's tasks, and how the watches do.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Instant,
};

use nameplate_core::{
    id::{Id, Key},
    ledger::ZoneLedger,
    names::Row,
    problem::Reason,
    time,
};
use nameplate_intent::{Config, Kind, SetKey, config::ZoneRef};
use nameplate_k8s::watch::ProofDemand;
use nameplate_sources::{Change, Index};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::{
    history::{self, History},
    queue::Queue,
};

/// The state, as tasks share it. The lock is never held across an `await`.
pub type Shared = Arc<Mutex<State>>;

#[derive(Debug)]
pub struct State {
    index: Index,
    /// In the config's order.
    zones: Vec<ZoneWork>,
    /// The Services whose hostnames-map may be out of date.
    pub maps: Queue<Key>,
    /// The objects whose condition and Events may be out of date.
    pub statuses: Queue<Id>,
    /// The unstamped pods that have changed.
    pub unstamped: Queue<Key>,
    /// Tells that the index has put off work.
    pub put_off: Arc<Notify>,
    pub watches: BTreeMap<Kind, WatchState>,
    /// Raised while a deletion waits for the watches to show that they are not behind.
    pub proof: ProofDemand,
    /// The changes to DNS that this leader has made.
    pub history: History,
    /// The objects that have a name which is not published, each with the first reason.
    pub unpublished: HashMap<Id, Reason>,
}

/// What passes between the index and one zone's task.
#[derive(Debug, Default)]
pub struct ZoneWork {
    /// The keys whose claims have changed.
    pub changed: Queue<SetKey>,
    /// The zone's ConfigMaps that were seen to change, each with its new version if it still exists.
    pub pages: HashMap<Arc<str>, Option<String>>,
    pub counts: Counts,
    /// The keys that are still in the zone, though nothing asks for them.
    pub departures: HashMap<SetKey, Departure>,
}

/// A key that waits for its deletion, as `nameplate names` lists it.
#[derive(Debug)]
pub struct Departure {
    pub namespace: Option<String>,
    pub rows: Vec<Row>,
}

/// How many names of a remote zone are in each state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub published: usize,
    pub pending: usize,
    pub blocked: usize,
    pub leaving: usize,
    pub held: usize,
    /// Of the published names, those that someone else keeps changing.
    pub contested: usize,
}

#[derive(Clone, Debug)]
pub struct WatchState {
    /// Its last sign of life, or else the controller's start.
    pub heard: Instant,
    /// Whether it follows its kind, and so can give proof. That of an absent CRD does not.
    pub has_listed: bool,
    /// Whether there may be objects that it has not brought.
    pub is_behind: bool,
    /// When it last showed that it had brought everything.
    pub proven: Option<Instant>,
    pub failure: Option<Failure>,
}

/// A watch's failures since it last worked.
#[derive(Clone, Debug)]
pub struct Failure {
    pub first: Instant,
    pub last: Instant,
    /// That of the last.
    pub cause: String,
}

impl State {
    pub fn new(config: &Config, index: Index) -> Self {
        let watch =
            WatchState { heard: Instant::now(), has_listed: false, is_behind: false, proven: None, failure: None };
        Self {
            index,
            zones: config.zones.iter().map(|_| ZoneWork::default()).collect(),
            maps: Queue::default(),
            statuses: Queue::default(),
            unstamped: Queue::default(),
            put_off: Arc::default(),
            watches: Kind::watched(config).into_iter().map(|kind| (kind, watch.clone())).collect(),
            proof: ProofDemand::default(),
            history: History::new(time::now()),
            unpublished: HashMap::new(),
        }
    }

    pub fn index(&self) -> &Index {
        &self.index
    }

    pub fn zone(&mut self, zone: ZoneRef) -> &mut ZoneWork {
        &mut self.zones[zone.position()]
    }

    pub fn counts(&self, zone: ZoneRef) -> Counts {
        self.zones[zone.position()].counts
    }

    /// The rows of the keys that wait for their deletion, in one namespace or in all.
    pub fn departures(&self, namespace: Option<&str>) -> Vec<Row> {
        let all = self.zones.iter().flat_map(|zone| zone.departures.values());
        let wanted = all.filter(|it| namespace.is_none() || it.namespace.as_deref() == namespace);
        wanted.flat_map(|it| it.rows.iter().cloned()).collect()
    }

    /// Changes the index, and queues the work that follows from that.
    pub fn update<T>(&mut self, change: impl FnOnce(&mut Index) -> T) -> T {
        let result = change(&mut self.index);
        if self.index.has_put_off() {
            self.put_off.notify_one();
        }
        for change in self.index.take_changes() {
            match change {
                Change::Claims(zone, key) => self.zone(zone).changed.push(key),
                Change::Status(id) => self.statuses.push(id),
                Change::Map(service) => self.maps.push(service),
                Change::Unstamped(pod) => self.unstamped.push(pod),
                Change::Served(zone, made) => {
                    let zone = &self.index.config()[zone];
                    let line = self.history.record(zone, &made, time::now());
                    history::log(zone, &made, &line, if made.new.is_empty() { "deleted" } else { "published" }, None);
                }
                Change::Page(config_map, version) => self.page_changed(config_map, version),
            }
        }
        result
    }

    fn page_changed(&mut self, config_map: Arc<str>, version: Option<String>) {
        let zone = self.index.zones().each().find(|zone| ZoneLedger::has_page(zone.config.id(), &config_map));
        if let Some(zone) = zone.map(|zone| zone.id) {
            self.zone(zone).pages.insert(config_map, version);
            self.zone(zone).changed.notify().notify_one();
        }
    }

    /// Starts or stops queueing work for the leader's tasks, none of which may be running. A follower's queues are empty.
    pub fn lead(&mut self, is_leading: bool) {
        (self.maps, self.statuses, self.unstamped, self.unpublished) = Default::default();
        self.history = History::new(time::now());
        self.zones.fill_with(ZoneWork::default);
        self.update(|index| index.lead(is_leading));
    }

    /// Whether the view of the cluster is fresh enough for a deletion in `zone` to rest on it. It is asked when one falls due.
    ///
    /// A watch that hangs looks like a quiet one, and may hide the object that has taken the name over. So each that
    /// bears on the zone must have given proof just now. If not, they are asked for it, and the zones' tasks are woken
    /// when it is there.
    pub fn may_delete(&mut self, zone: ZoneRef) -> bool {
        if self.is_behind(zone) {
            return false;
        }
        let is_proven = self.is_proven(zone);
        if is_proven {
            self.proof.withdraw();
        } else {
            self.proof.raise();
        }
        is_proven
    }

    /// Takes a watch's proof that it is not behind the cluster.
    pub fn prove(&mut self, kind: Kind) {
        self.watches.entry(kind).and_modify(|watch| watch.proven = Some(Instant::now()));
        for (zone, _) in
            self.index.config().each_zone().filter(|(zone, _)| self.proof.is_raised() && self.is_proven(*zone))
        {
            self.zones[zone.position()].changed.notify().notify_one();
        }
    }

    fn is_proven(&self, zone: ZoneRef) -> bool {
        let is_fresh = |at: Instant| at.elapsed() < ProofDemand::VALIDITY;
        self.watches_of(zone).all(|watch| !watch.has_listed || watch.proven.is_some_and(is_fresh))
    }

    /// Whether there may be objects with names in `zone` that a failed watch has not brought.
    pub fn is_behind(&self, zone: ZoneRef) -> bool {
        self.watches_of(zone).any(|watch| watch.is_behind)
    }

    fn watches_of(&self, zone: ZoneRef) -> impl Iterator<Item = &WatchState> {
        let config = self.index.config();
        self.watches.iter().filter(move |(kind, _)| kind.bears_on(config, &config[zone])).map(|(_, watch)| watch)
    }
}
