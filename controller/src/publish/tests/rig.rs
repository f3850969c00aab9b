//! A publisher between a zone and a ledger in memory, both of which fail on demand, with time in the test's hands.

use std::{collections::BTreeMap, sync::Arc};

use nameplate_core::{
    history::Line,
    ledger::{self, Held},
    marker,
    names::{self, Row},
    problem::{Problem, Reason},
    provider::Fence,
    record::Records,
    remote_zone::RemoteZone,
    testing::{self, FakeProvider, FakeStore, FakeZone, block_on, name},
    time::Millis,
};
use nameplate_inspect::{DryRun, PlannedChange};
use nameplate_intent::{Config, Kind, SetKey, config::ZoneRef, ledger::Transfer};
use nameplate_sources::testing::{Manifest, Manifests};
use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use serde_json::Value;

use crate::{
    metrics::Metrics,
    publish::{Task, publisher::Publisher},
    state::{Shared, State},
};

/// The objects of a cluster, and the state of a leader that watches them.
pub struct Cluster {
    pub config: Arc<Config>,
    pub objects: Manifests,
    pub state: Shared,
}

pub struct Rig {
    pub cluster: Cluster,
    pub zone: Arc<Mutex<FakeZone>>,
    pub store: Arc<FakeStore>,
    publisher: Publisher,
    pub now: Millis,
}

impl Cluster {
    fn new(config: Arc<Config>, objects: Manifests) -> Self {
        let mut state = State::new(&config, objects.index(&config));
        state.lead(true);
        Self { config, objects, state: Arc::new(state.into()) }
    }

    pub fn owner(&self) -> String {
        self.config.owner.as_ref().map_or("us".into(), ToString::to_string)
    }

    pub fn zone(&self) -> ZoneRef {
        self.config.each_zone().next().unwrap().0
    }

    pub fn apply(&mut self, manifest: Manifest) -> &mut Self {
        self.state.lock().update(|index| manifest.apply_to(index, &self.config));
        self.objects.insert(manifest);
        self
    }

    pub fn delete(&mut self, kind: Kind, path: &str) -> &mut Self {
        let key = self.objects.remove(kind, path);
        self.state.lock().update(|index| index.apply(kind, &key, None));
        self
    }

    pub fn set_behind(&self, kind: Kind, is_behind: bool) {
        self.state.lock().watches.get_mut(&kind).unwrap().is_behind = is_behind;
    }
}

fn start(cluster: &Cluster, zone: &Arc<Mutex<FakeZone>>, store: &Arc<FakeStore>, now: Millis) -> Publisher {
    let task = Task {
        config: cluster.config.clone(),
        zone: cluster.zone(),
        owner: cluster.owner(),
        state: cluster.state.clone(),
        store: store.clone(),
        fence: Fence::new(|| true),
        metrics: Metrics::new(&cluster.state, &mut Registry::default()),
    };
    let loaded = block_on(RemoteZone::load(task.config.clone(), task.zone, &task.owner, &**store)).unwrap();
    Publisher::new(task, Box::new(FakeProvider(zone.clone())), loaded, now)
}

impl Rig {
    pub fn new(config: Value, listable: bool) -> Self {
        let cluster = Cluster::new(Arc::new(Config::from_value(config).unwrap()), Manifests::default());
        let (zone, store, now) =
            (Arc::new(Mutex::new(FakeZone { listable, ..FakeZone::default() })), Arc::default(), 1_800_000_000_000);
        Self { publisher: start(&cluster, &zone, &store, now), cluster, zone, store, now }
    }

    /// Another installation with the same config and `owner`, in a cluster of its own.
    pub fn twin(&self) -> Self {
        self.beside(self.cluster.config.clone())
    }

    /// Another installation that writes to the same zone.
    pub fn neighbour(&self, config: Value) -> Self {
        self.beside(Config::from_value(config).unwrap().into())
    }

    fn beside(&self, config: Arc<Config>) -> Self {
        let cluster = Cluster::new(config, Manifests::default());
        let (zone, store, now) = (self.zone.clone(), Arc::default(), self.now);
        Self { publisher: start(&cluster, &zone, &store, now), cluster, zone, store, now }
    }

    /// A new leader, which knows only the objects, the ledger and the zone.
    pub fn restart(&mut self, config: Option<Value>) -> &mut Self {
        let config =
            config.map_or_else(|| self.cluster.config.clone(), |config| Config::from_value(config).unwrap().into());
        self.cluster = Cluster::new(config, self.cluster.objects.clone());
        self.publisher = start(&self.cluster, &self.zone, &self.store, self.now);
        self
    }

    /// Does one round, and says whether it worked.
    pub fn step(&mut self) -> bool {
        self.cluster.state.lock().zone(self.cluster.zone()).pages = self.store.versions();
        block_on(self.publisher.step(self.now)).is_ok()
    }

    /// Does one round that takes this many seconds.
    pub fn slow_step(&mut self, seconds: u64) {
        self.step();
        self.now += seconds * 1000;
    }

    /// Lets this many seconds go by, with a round whenever the publisher asks for one.
    pub fn pass(&mut self, seconds: u64) -> &mut Self {
        let end = self.now + seconds * 1000;
        for _ in 0..5000 {
            if self.step() {
                let is_woken = !self.cluster.state.lock().zone(self.cluster.zone()).changed.is_empty();
                let Some(next) = is_woken.then_some(self.now).or(self.publisher.next_step()).filter(|at| *at <= end)
                else {
                    self.now = end;
                    return self;
                };
                self.now = self.now.max(next);
            }
        }
        panic!("the publisher does not come to rest");
    }

    /// Sets a host's records behind the publisher's back.
    pub fn tamper(&mut self, host: &str, records: Records) -> &mut Self {
        let mut zone = self.zone.lock();
        zone.names.insert(name(&format!("{host}.example.com")), records);
        zone.serial += 1;
        drop(zone);
        self
    }

    pub fn held(&self) -> Vec<Held> {
        block_on(ledger::held(&*self.store, self.cluster.config.zones[0].id())).unwrap()
    }

    pub fn approve(&mut self) -> &mut Self {
        block_on(ledger::approve(&*self.store, self.cluster.config.zones[0].id(), &self.held(), Some("admin")))
            .unwrap();
        self
    }

    /// Asks for a host to be given to a namespace within an hour, or calls that off.
    pub fn transfer(&mut self, host: &str, to: Option<&str>) -> &mut Self {
        let request = to.map(|to| Transfer { to: to.into(), by: Some("admin".into()), until: self.now + 3_600_000 });
        let held = block_on(ledger::holdings(&*self.store, &name(&format!("{host}.example.com")))).unwrap();
        assert!(block_on(ledger::request_transfer(&*self.store, &held[0], request.as_ref())).unwrap());
        self
    }

    pub fn history(&self, host: &str) -> Vec<Line> {
        self.cluster.state.lock().history.of(&name(&format!("{host}.example.com")), false, None).changes
    }

    /// What `names` lists.
    pub fn rows(&self, namespace: Option<&str>) -> Vec<Row> {
        let state = self.cluster.state.lock();
        let listed = state.index().listed(namespace).into_iter().flat_map(|listed| state.index().rows(&listed));
        names::merge(listed.chain(state.departures(namespace)).collect())
    }

    pub fn values(&self, host: &str) -> Vec<String> {
        self.zone.lock().names.get(&name(&format!("{host}.example.com"))).map(testing::values).unwrap_or_default()
    }

    pub fn reason(&self, service: &str) -> Reason {
        let report = self.cluster.state.lock().index().report(&Manifest::headless(service).key().of(Kind::Service));
        let first = report.problems.iter().chain(&report.unverified).chain(&report.standby).next();
        first.map_or(Reason::Published, Problem::reason)
    }

    /// What `plan` says of the zone.
    pub fn plan(&self) -> BTreeMap<SetKey, PlannedChange> {
        let Cluster { config, objects, .. } = &self.cluster;
        let (index, zone) = (objects.index(config), self.cluster.zone());
        let loaded = block_on(RemoteZone::load(config.clone(), zone, &self.cluster.owner(), &*self.store)).unwrap();
        let provider = Box::new(FakeProvider(self.zone.clone()));
        block_on(DryRun::new(loaded, &index.zones()[zone], provider, self.now).all(index.zones()))
    }

    /// The text of a host's marker.
    pub fn marker(&self, host: &str) -> String {
        let place = marker::place(&testing::key(&format!("{host}.example.com")), &name("example.com")).unwrap();
        let values = self.zone.lock().names.get(&place).map(testing::values).unwrap_or_default();
        values.concat().trim_matches('"').into()
    }

    pub fn writes(&self) -> u32 {
        self.zone.lock().writes
    }

    /// What the Service's warnings say.
    pub fn said(&self, service: &str) -> String {
        self.said_to(Kind::Service, service)
    }

    pub fn said_to(&self, kind: Kind, path: &str) -> String {
        let report = self.cluster.state.lock().index().report(&Manifest::new(kind, path).key().of(kind));
        let warnings = report
            .problems
            .iter()
            .chain(&report.remarks)
            .chain(&report.standby)
            .filter(|problem| !problem.is_passing());
        warnings.map(|problem| format!("{}: {}", problem.reason(), problem.explain())).collect::<Vec<_>>().join("\n")
    }

    pub fn calls(&self) -> usize {
        self.zone.lock().calls
    }

    pub fn ledger_writes(&self) -> usize {
        self.store.0.lock().writes
    }
}
