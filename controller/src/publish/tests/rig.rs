//! A publisher between a zone and a ledger in memory, both of which fail on demand, with time in the test's hands.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use nameplate_intent::Fqdn;
use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use serde_json::Value;

use crate::{
    fixture::{self, Cluster, Manifest, block_on, name},
    ledger::{self, Book, Digests, Held, tests::Memory},
    metrics::Metrics,
    object::Kind,
    provider::{Change, Error, ErrorKind, Fence, Outcome, Provider, Purpose, Snapshot},
    publish::{Millis, Publisher, Task},
    record::Records,
    status::Reason,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Glitch {
    FailedRead,
    LostRequest,
    LostReply,
    /// In a zone that is not atomic: only the first step of the first change is made.
    HalfMade,
}

#[derive(Debug, Default)]
pub struct Zone {
    pub names: BTreeMap<Fqdn, Records>,
    pub listable: bool,
    pub stepwise: bool,
    /// Strikes the next call of its kind.
    pub glitch: Option<Glitch>,
    pub refused: Option<Fqdn>,
    pub writes: u32,
    serial: u32,
    calls: usize,
}

struct Client(Arc<Mutex<Zone>>);

pub struct Rig {
    pub cluster: Cluster,
    pub zone: Arc<Mutex<Zone>>,
    pub store: Arc<Memory>,
    publisher: Publisher,
    now: Millis,
}

impl Zone {
    fn call(&mut self, glitch: Glitch) -> Result<(), Error> {
        self.calls += usize::from(matches!(glitch, Glitch::FailedRead | Glitch::LostRequest));
        match self.glitch.take_if(|next| *next == glitch) {
            Some(_) => Err(Error { kind: ErrorKind::Unreachable, message: "injected".into() }),
            None => Ok(()),
        }
    }

    fn make(&mut self, change: &Change) -> Outcome {
        let edits = || change.records.iter().chain([&change.marker]).chain(&change.retired);
        if self.refused.as_ref() == Some(&change.name) {
            return Outcome::Refused("injected".into());
        }
        if edits().any(|edit| self.names.get(&edit.name).and_then(|sets| sets.get(&edit.kind)) != edit.before.as_ref())
        {
            return Outcome::Stale;
        }
        for edit in edits() {
            let sets = self.names.entry(edit.name.clone()).or_default();
            sets.remove(&edit.kind);
            sets.extend(edit.after.clone().map(|set| (edit.kind, set)));
        }
        self.names.retain(|_, sets| !sets.is_empty());
        (self.writes, self.serial) = (self.writes + 1, self.serial + 1);
        Outcome::Done
    }
}

#[async_trait]
impl Provider for Client {
    async fn snapshot(&mut self, serial: Option<u32>, _: Purpose) -> Result<Snapshot, Error> {
        let mut zone = self.0.lock();
        zone.call(Glitch::FailedRead)?;
        Ok(match zone.listable {
            true => Snapshot::Listed(zone.names.clone()),
            false if serial == Some(zone.serial) => Snapshot::Unchanged,
            false => Snapshot::Unlisted { serial: zone.serial },
        })
    }

    async fn read(&mut self, names: &[Fqdn], _: Purpose) -> Result<Vec<Result<Records, String>>, Error> {
        let mut zone = self.0.lock();
        zone.call(Glitch::FailedRead)?;
        Ok(names.iter().map(|name| Ok(zone.names.get(name).cloned().unwrap_or_default())).collect())
    }

    async fn write(&mut self, changes: &[Change], _: &Fence) -> Vec<Outcome> {
        let mut zone = self.0.lock();
        if let (true, Some(change)) = (zone.stepwise, changes.first())
            && let Err(error) = zone.call(Glitch::HalfMade)
        {
            let mut first = change.clone();
            if change.marker.after.is_some() {
                first.records.clear();
            } else {
                first.marker.after.clone_from(&change.marker.before);
            }
            zone.make(&first);
            return vec![Outcome::Failed(error); changes.len()];
        }
        let outcomes =
            zone.call(Glitch::LostRequest).map(|()| changes.iter().map(|change| zone.make(change)).collect());
        let outcomes = outcomes.and_then(|outcomes| zone.call(Glitch::LostReply).map(|()| outcomes));
        outcomes.unwrap_or_else(|error| vec![Outcome::Failed(error); changes.len()])
    }

    fn is_atomic(&self) -> bool {
        !self.0.lock().stepwise
    }
}

fn start(cluster: &Cluster, zone: &Arc<Mutex<Zone>>, store: &Arc<Memory>, now: Millis) -> Publisher {
    cluster.index.lock().lead(true);
    let task = Task {
        config: cluster.config.clone(),
        zone: 0,
        owner: "us".into(),
        index: cluster.index.clone(),
        store: store.clone(),
        fence: Fence::new(|| true),
        metrics: Metrics::new(&cluster.index, &mut Registry::default()),
    };
    let book = block_on(Book::load(&**store, task.config(), Digests::new(&task.config, task.config(), "us"))).unwrap();
    Publisher::new(task, Box::new(Client(zone.clone())), book, now)
}

impl Rig {
    pub fn new(config: Value, listable: bool) -> Self {
        let (cluster, store, now) = (Cluster::new(config), Arc::default(), 1_800_000_000_000);
        let zone = Arc::new(Mutex::new(Zone { listable, ..Zone::default() }));
        Self { publisher: start(&cluster, &zone, &store, now), cluster, zone, store, now }
    }

    /// A new leader, which knows only the objects, the ledger and the zone.
    pub fn restart(&mut self, config: Option<Value>) -> &mut Self {
        self.cluster = self.cluster.restarted(config);
        self.publisher = start(&self.cluster, &self.zone, &self.store, self.now);
        self
    }

    /// Does one round, and says whether it worked.
    pub fn step(&mut self) -> bool {
        self.cluster.index.lock().zones[0].pages = self.store.versions();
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
        for _ in 0..1000 {
            if self.step() {
                let Some(next) = self.publisher.next_step().filter(|at| *at <= end) else {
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
        block_on(ledger::held(&*self.store, "example.com")).unwrap()
    }

    pub fn approve(&mut self) -> &mut Self {
        block_on(ledger::approve(&*self.store, "example.com", &self.held())).unwrap();
        self
    }

    pub fn values(&self, host: &str) -> Vec<String> {
        self.zone.lock().names.get(&name(&format!("{host}.example.com"))).map(fixture::values).unwrap_or_default()
    }

    pub fn reason(&self, service: &str) -> Reason {
        let report = self.cluster.index.lock().report(&Manifest::headless(service).key().of(Kind::Service));
        report.problems.first().or(report.unverified.first()).map_or(Reason::Published, |problem| problem.reason)
    }

    pub fn calls(&self) -> usize {
        self.zone.lock().calls
    }

    pub fn ledger_writes(&self) -> usize {
        self.store.0.lock().writes
    }
}
