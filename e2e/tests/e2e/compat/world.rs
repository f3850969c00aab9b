//! The servers, the replica that runs, and the steps of the test.

use std::{
    collections::BTreeSet,
    mem,
    time::{Instant, SystemTime},
};

use nameplate_e2e::{
    Controller, GATEWAY_API, Kube, Object, Plane, RecordType, dns, eventually, eventually_eq, released,
    servers::{NameServer, Server},
};

use super::{
    Version,
    baseline::Baseline,
    ledger::{self, History, Page},
    load::{Churn, Client, Steps, path},
    names::{self, CHURNED, Case, LATER_PAGE, REMOTE, REVERSE, RIVAL, RecordSet},
};
use crate::publishing::{await_reason, await_resync};

pub struct World {
    // Fields are dropped in order, and the client must stop before the servers that it asks.
    client: Client,
    controller: Controller,
    version: Version,
    /// Whether the current version gets the sources that the released one lacks.
    has_later_sources: bool,
    pub history: History,
    pub bind: NameServer,
    pub plane: Plane,
    pub steady: Vec<Case>,
    baselines: Vec<Baseline>,
    /// What a later release has left, as it was before either version ran.
    later_records: Vec<String>,
    later_page: Page,
    /// How far the churn went, once it has ended.
    churned: Steps,
    started: Instant,
}

impl World {
    /// Starts the released version, beside what a later release has left.
    pub fn start() -> Self {
        let (released, started) = (released(""), Instant::now());
        let (plane, bind) = (Plane::with_controllers(), NameServer::bind(&[REMOTE, REVERSE]).start());
        plane.create_namespace(RIVAL);
        let (later, objects) = names::plant_from_a_later_release(&bind);
        let later_records = bind.dump(REMOTE);
        plane.put(objects.into_iter().chain(names::worker().objects));
        let later_page = ledger::pages(&plane).into_iter().find(|page| page.config_map == LATER_PAGE).unwrap();
        let history = History::record(&plane);

        let mut controller = Controller::from_binary(released, &plane, &names::config(&bind, false));
        controller.start();
        let client = Client::start(bind.address());
        client.questions().replicas.push(controller.dns());
        Self {
            client,
            controller,
            version: Version::Released,
            has_later_sources: false,
            history,
            bind,
            plane,
            steady: vec![later, names::worker()],
            baselines: Vec::new(),
            later_records,
            later_page,
            churned: Steps::default(),
            started,
        }
    }

    /// Has the version that runs publish its copy of the steady names, which may not change from then on.
    pub fn publish_steady_names(&mut self) {
        self.announce("publishes steady names");
        let cases = names::steady(self.version);
        let rivals = || cases.iter().flat_map(|case| &case.rivals);
        self.plane.put(rivals().map(|rival| rival.clone().unset("/metadata/annotations")));
        await_next_second();
        // The first object of each case is stored before the next, so that it is the one to hold a shared name.
        for object in cases.iter().flat_map(|case| &case.objects) {
            self.plane.put([object]);
            if object.0["kind"] == "Service" {
                self.await_published(object);
            }
        }
        cases.iter().flat_map(|case| &case.objects).for_each(|object| self.await_published(object));
        // A built-in name is answered before its holder is recorded.
        let contested = cases.iter().filter(|case| !case.rivals.is_empty()).flat_map(|case| &case.records);
        self.await_entries(&contested.map(|set| set.name.clone()).collect());
        self.plane.put(rivals());
        for (kube, path) in rivals().map(|rival| locate(&self.plane, rival)) {
            await_reason(&kube, &path, "NameTaken");
        }

        self.steady.extend(cases);
        let records: Vec<_> = self.steady.iter().flat_map(|case| case.records.clone()).collect();
        for set in &records {
            self.await_answer(set, &set.values);
        }
        self.await_entries(&BTreeSet::new());
        // A condition's time is in seconds, so a change in the same second would not show.
        await_next_second();
        self.client.questions().records = records;
        self.baselines.push(Baseline::take(self));
    }

    /// Turns the later sources on, and has the current version publish their names, which may not change from then on.
    pub fn add_later_sources(&mut self) {
        self.plane.install_crds(&[GATEWAY_API, "externaldns.k8s.io"]);
        self.has_later_sources = true;
        self.switch(Version::Current);
        let cases = names::of_later_sources();
        self.plane.put(cases.iter().flat_map(|case| &case.objects));
        let records: Vec<_> = cases.iter().flat_map(|case| case.records.clone()).collect();
        self.steady.extend(cases);
        self.await_converged(self.churned);
        self.client.questions().records.extend(records);
        self.baselines.push(Baseline::take(self));
    }

    /// Switches as [`Self::switch_idle`] does, to a version with another config, whose digest goes into the ledger.
    pub fn switch_with_config(&mut self, version: Version) {
        let writes = self.bind.counts().writes;
        self.switch(version);
        self.await_converged(self.churned);
        assert_eq!(self.bind.counts().writes, writes, "the switch to {version:?} sent updates");
        self.assert_steady();
    }

    /// Switches while no object changes, and asserts that neither the zone nor the ledger is written.
    pub fn switch_idle(&mut self, version: Version) {
        let stored = |world: &Self| {
            let soa = dns::query(world.bind.address(), REMOTE, RecordType::SOA).values;
            (soa, world.bind.counts().writes, ledger::pages(&world.plane))
        };
        self.await_converged(self.churned);
        let before = stored(self);
        self.switch(version);
        self.await_converged(self.churned);
        assert_eq!(
            stored(self),
            before,
            "an idle switch to {version:?} changed the serial, sent updates or wrote pages"
        );
        self.assert_steady();
    }

    /// Switches while the churn goes on.
    pub fn switch_under_load(&mut self, version: Version, churn: &Churn) {
        churn.await_turnover();
        self.switch(version);
        self.converge(churn);
    }

    /// Lets the version that runs follow the churn for a while, and then asserts that it catches up.
    pub fn converge(&self, churn: &Churn) {
        churn.await_turnover();
        let paused = churn.pause();
        self.await_converged(*paused);
        self.announce(&format!("has converged after {} steps of churn", paused.0));
        drop(paused);
        self.assert_steady();
    }

    pub fn end(&mut self, churn: Churn) {
        self.churned = churn.stop();
    }

    pub fn tally(&self) -> String {
        let (answers, versions) = (self.client.questions().answers, self.history.until_now(&self.plane).len());
        format!("{} steps of churn, {answers} right answers, {versions} versions of pages", self.churned.0)
    }

    /// Replaces the replica as a rolling update does: the new one is ready before the old one stops.
    fn switch(&mut self, version: Version) {
        let config = names::config(&self.bind, self.has_later_sources && version == Version::Current);
        let mut next = match version {
            Version::Released => Controller::from_binary(released(""), &self.plane, &config),
            Version::Current => Controller::new(&self.plane, &config),
        };
        next.start();
        self.client.questions().replicas.push(next.dns());
        self.client.await_round();
        self.client.questions().replicas = vec![next.dns()];
        mem::replace(&mut self.controller, next).stop();
        self.version = version;
        eventually_eq("the new replica's lead", || self.controller.metrics().sum("nameplate_leader", &[]), 1);
        self.announce("leads");
    }

    /// Waits until the zones, the ledger and the conditions are as the objects ask, and the leader has nothing to do.
    fn await_converged(&self, steps: Steps) {
        await_resync(&self.controller);
        let present: Vec<_> = steps.present().collect();
        let sets = || self.steady.iter().chain(&present).flat_map(|case| &case.records);

        let mut expected = BTreeSet::new();
        for RecordSet { name, kind, values } in sets().filter(|set| set.is_remote()) {
            expected.extend(values.iter().map(|value| format!("{name} {kind} {value}")));
            expected.insert(format!("{name} has a marker"));
        }
        let differences = || {
            // A held deletion would never converge, and this is the better message.
            self.assert_nothing_was_held();
            let found: BTreeSet<_> = dump(&self.bind).iter().map(|line| summary(line)).collect();
            found.symmetric_difference(&expected).cloned().collect::<Vec<_>>()
        };
        eventually("the zone to have no missing or stray record", differences, Vec::is_empty);

        for set in sets().filter(|set| !set.is_remote()) {
            self.await_answer(set, &set.values);
        }
        let gone: Vec<_> = steps.deleted().flat_map(|case| case.records).collect();
        gone.iter().filter(|set| !set.is_remote()).for_each(|set| self.await_answer(set, &[]));
        present.iter().flat_map(|case| &case.objects).for_each(|object| self.await_published(object));

        // The built-in zone has no entries for headless names, which have no holder.
        let has_entry = |set: &&RecordSet| set.is_remote() || !set.name.contains(".svc.");
        let churned: BTreeSet<_> =
            present.iter().flat_map(|case| &case.records).filter(has_entry).map(|set| set.name.clone()).collect();
        eventually_eq("the ledger's churned names", || self.churned_entries(), churned.clone());
        self.await_entries(&churned);
        let is_busy = |state| self.controller.metrics().sum("nameplate_names", &[("state", state)]) > 0;
        eventually_eq("names on their way", || ["pending", "leaving", "held"].map(is_busy), [false; 3]);
    }

    fn assert_steady(&self) {
        self.client.await_round();
        self.assert_nothing_was_held();
        self.baselines.iter().for_each(|baseline| baseline.assert_kept(self));
        let zone = self.bind.dump(REMOTE);
        assert_eq!(
            self.later_records.iter().find(|line| !zone.contains(line)),
            None,
            "a later release's record is gone"
        );
        assert!(ledger::pages(&self.plane).contains(&self.later_page), "the later release's page was changed");
    }

    fn assert_nothing_was_held(&self) {
        for page in self.history.until_now(&self.plane) {
            assert!(!page.content.to_string().contains("\"heldBy"), "a deletion was held: {}", page.content);
        }
    }

    fn churned_entries(&self) -> BTreeSet<String> {
        let pages = ledger::pages(&self.plane);
        let names = pages.iter().flat_map(|page| page.entries().into_keys());
        names.filter(|name| name.contains(CHURNED)).map(String::from).collect()
    }

    /// Waits until the ledger has these names, and every published steady name in it is confirmed.
    fn await_entries(&self, names: &BTreeSet<String>) {
        // The first case is the later release's, whose names can never be confirmed.
        let ours = self.steady[1..].iter().flat_map(|case| &case.records).filter(|set| set.is_remote());
        let names: Vec<_> = ours.map(|set| &set.name).chain(names).collect();
        let unsettled = || {
            let pages = ledger::pages(&self.plane);
            let entries: Vec<_> = pages.iter().map(Page::entries).collect();
            let is_settled = |name: &str| {
                entries.iter().any(|page| page.get(name).is_some_and(|entry| entry["unconfirmed"] != true))
            };
            names.iter().filter(|name| !is_settled(name)).collect::<Vec<_>>()
        };
        eventually("the ledger to confirm these names", unsettled, Vec::is_empty);
    }

    fn await_answer(&self, set: &RecordSet, values: &[String]) {
        let server = if set.is_remote() { self.bind.address() } else { self.controller.dns() };
        let values: Vec<_> = values.iter().map(String::as_str).collect();
        dns::await_values(server, &set.name.replace('*', "any"), set.kind, &values);
    }

    /// Waits for the object's condition to be true, if it is one that gets a condition.
    fn await_published(&self, object: &Object) {
        let has_condition = ["Pod", "Service"].iter().any(|kind| object.0["kind"] == *kind);
        if has_condition && object.0["metadata"]["annotations"].is_object() {
            let (kube, path) = locate(&self.plane, object);
            await_reason(&kube, &path, "Published");
        }
    }

    fn announce(&self, what: &str) {
        println!("{:4}s {:?} {what}", self.started.elapsed().as_secs(), self.version);
    }
}

/// The records of both zones on BIND.
pub fn dump(bind: &NameServer) -> Vec<String> {
    [bind.dump(REMOTE), bind.dump(REVERSE)].concat()
}

/// Access to the object's namespace, and its `KIND/NAME`.
pub fn locate(kube: &Kube, object: &Object) -> (Kube, String) {
    (kube.within(object.0["metadata"]["namespace"].as_str().unwrap_or(kube.namespace())), path(object))
}

/// A line of a zone transfer without its TTL, or for a marker only the name that it is for.
fn summary(line: &str) -> String {
    let [name, _ttl, rest] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{line:?} is no record") };
    match rest.split([',', '"']).find_map(|field| field.strip_prefix("name=")) {
        Some(marked) if name.contains("._nameplate.") => format!("{marked} has a marker"),
        _ => format!("{name} {rest}"),
    }
}

/// The API server's times are in whole seconds of the same clock.
fn await_next_second() {
    let second = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let before = second();
    eventually("the next second", second, |now| *now > before);
}
