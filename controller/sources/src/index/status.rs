//! What became of each object's names: the publishers put it in, and the writer of conditions takes it out.

use nameplate_core::{
    claim::Desired,
    history::Made,
    id::Id,
    problem::{Fate, Problem},
    record::{Records, Value},
};
use nameplate_intent::{
    Fqdn, Kind, Label, Scope, SetKey,
    config::{Check, Level, Mode, ZoneRef},
};

use super::{Index, claims::queue_status, cuts::occlusion};
use crate::{
    changes::Change,
    objects::Pod,
    report::{Report, Status, Subject},
    zone::Settled,
};

/// As many as the built-in server follows.
const MOST_CNAMES: usize = 8;

impl Index {
    /// Takes what became of a key in a remote zone, and queues the objects for which that is news.
    pub fn settle(&mut self, zone: ZoneRef, key: &SetKey, settled: &Settled<'_>) {
        self.settle_key(zone, key, settled);
        self.follow_with_pointers(None);
    }

    /// Notes that a key of a remote zone has left its ledger.
    pub fn release(&mut self, zone: ZoneRef, key: &SetKey) {
        self.zones[zone].tell_dependents(key, &mut self.changes);
        self.follow_with_pointers(Some((zone, key)));
    }

    fn settle_key(&mut self, zone: ZoneRef, key: &SetKey, settled: &Settled<'_>) {
        self.loops.settle(self.zones.all(), zone, key, settled);
        self.serve([]);
        let zone = &mut self.zones[zone];
        if !(key.is_plain() && zone.config.reserves(key.name())) {
            zone.settle_claims(key, settled, &mut self.changes);
            return self.wildcards.update(zone, key, &mut self.changes);
        }
        let Some((service, labels)) = zone.settle_headless(key.name(), settled, &mut self.changes) else { return };
        if matches!(settled.status, Status::Failed(_)) {
            self.changes.push(Change::Status(service.of(Kind::Service)));
        }
        if let Some(host) = labels.and_then(|labels| Label::parse(labels).ok()) {
            for pod in self.objects.pods.members(&service, Some(&host)) {
                self.changes.push(Change::Status(pod.of(Kind::Pod)));
            }
        }
    }

    /// Sets what the objects that ask for a key should know beyond its status, and says whether that is news.
    pub fn remark(&mut self, zone: ZoneRef, key: &SetKey, remark: Option<&Problem>) -> bool {
        let zone = &mut self.zones[zone];
        if zone.remarks.get(key) == remark {
            return false;
        }
        let service = zone.headless_service(key);
        let ids = zone.claimants(key).map(|(id, _)| id.clone()).chain(service.as_ref().map(|it| it.of(Kind::Service)));
        let ids: Vec<_> = ids.collect();
        // The claims may have gone since the decision, and nothing would ever clear the remark.
        zone.remarks.set(key, service.as_ref(), remark.filter(|_| !ids.is_empty()));
        for id in ids {
            self.changes.push(Change::Status(id));
        }
        true
    }

    /// Tells of a change to a key of a remote zone, from its old records to its new ones, as one that an object has caused.
    pub fn made(&mut self, zone: ZoneRef, key: &SetKey, desired: &Desired, records: [Records; 2]) -> Made {
        self.zones[zone].made(key, desired, records)
    }

    /// Forgets the objects that have stopped asking for a key of a remote zone.
    pub fn forget_departed(&mut self, zone: ZoneRef, key: &SetKey) {
        self.zones[zone].departed.remove(key);
    }

    /// Notes whether a remote zone's ledger can be written.
    pub fn set_ledger_up(&mut self, zone: ZoneRef, is_up: bool) {
        self.zones[zone].is_ledger_down = !is_up;
    }

    /// Notes that a remote zone as a whole fails, or works again.
    pub fn set_fault(&mut self, zone: ZoneRef, fault: Option<Problem>) {
        if self.zones[zone].fault != fault {
            self.zones[zone].fault = fault;
            self.queue_every_status();
        }
    }

    /// Asks for an object's status to be looked at again.
    pub fn queue_status(&mut self, id: Id) {
        self.changes.push(Change::Status(id));
    }

    pub(super) fn queue_every_status(&mut self) {
        for id in self.objects.ids() {
            queue_status(id, &self.objects, &mut self.changes);
        }
    }

    /// Whether the object is a pod that lists our condition as a readiness gate.
    pub fn is_gated(&self, id: &Id) -> bool {
        self.pod(id).is_some_and(|pod| pod.gated)
    }

    fn pod(&self, id: &Id) -> Option<&Pod> {
        self.objects.pods.get(&id.key).filter(|_| id.kind == Kind::Pod)
    }

    /// The object's status, unless it is gone, going, or in a namespace that gets no write-back.
    pub fn subject(&self, id: &Id) -> Option<Subject> {
        let (object, kind) = (self.objects.get(id)?, id.kind.info());
        let mode =
            if kind.scope == Scope::Cluster { self.config.mode } else { self.config.rules(&id.key.namespace).mode() };
        if mode == Mode::Audit || self.pod(id).is_some_and(|pod| pod.terminating) {
            return None;
        }
        let gated = self.is_gated(id);
        let report = self.report(id);
        let is_published = report.problems.is_empty() && report.unverified.is_empty();
        Some(Subject {
            meta: object.meta().clone(),
            observed_generation: object.unobserved_generation().filter(|_| is_published),
            report,
            has_condition: gated || (kind.has_condition && object.asked().is_some_and(|asked| asked.annotated)),
            condition: object.condition().cloned(),
            gated,
            owner: self.pod(id).and_then(|pod| pod.owner.clone()),
        })
    }

    /// How the object's names stand.
    pub fn report(&self, id: &Id) -> Report {
        let mut report = Report::default();
        let asked = self.objects.get(id).and_then(|object| object.asked());
        if let Some(asked) = asked {
            report.problems.extend(asked.withheld().iter().cloned().map(Problem::Finding));
            report.remarks.extend(asked.ignored().iter().cloned().map(Problem::Finding));
        }
        report.problems.extend(self.objects.others.unreadable(id).map(|it| Problem::Unreadable(it.error.clone())));
        // An object has not asked for its PTRs, so one that cannot be published is no failure of it, and one that
        // gives way to a DNSEndpoint is not worth a word.
        for (zone, key) in self.reverse.of(id) {
            if let Some((_, Status::Failed(problem))) = self.zones[*zone].status(key, id)
                && !matches!(**problem, Problem::Lost { .. })
            {
                report.remarks.push(Problem::clone(problem));
            }
        }
        if let Some(pod) = self.pod(id) {
            self.report_unstamped(&id.key, pod, &mut report);
        }
        if let Some(placed) = self.placed.get(id) {
            // A Node has not asked for its names, so one that cannot be published is no failure of it.
            let list = if asked.is_some() { &mut report.problems } else { &mut report.remarks };
            list.extend(placed.problems.iter().cloned());
            report.remarks.extend(placed.remarks.iter().cloned());
            for (zone, key) in &placed.keys {
                self.report_claim(id, *zone, key, &mut report);
                self.wildcards.report(&self.zones[*zone], key, id, &mut report);
                report.remarks.extend(self.outside_cname(id, *zone, key));
            }
        }
        for source in &self.sources {
            source.report(id, self.cluster(), &self.zones, &mut report);
        }
        report.tidy();
        report
    }

    /// The built-in server does not recurse, and CoreDNS's `forward` passes its answer on as it is. So a client gets no
    /// address for a name whose CNAMEs lead out of the built-in zones.
    fn outside_cname(&self, id: &Id, zone: ZoneRef, key: &SetKey) -> Option<Problem> {
        let zone = Some(&self.zones[zone]).filter(|zone| zone.config.is_builtin())?;
        zone.status(key, id).filter(|(_, status)| matches!(status, Status::Published { .. }))?;
        let mut target = key.name().clone();
        for _ in 0..MOST_CNAMES {
            let builtin =
                self.zones.each().filter(|zone| zone.config.is_builtin() && target.is_within(&zone.config.name));
            let Some(zone) = builtin.max_by_key(|zone| zone.config.name.as_str().len()) else {
                return Some(Problem::OutsideCname { name: key.name().clone(), target });
            };
            let table = zone.table().read();
            let (Value::Cname(next), _) = table.find(target.as_str())?.values.first()? else { return None };
            target = next.clone();
        }
        None
    }

    pub(super) fn report_claim(&self, id: &Id, zone: ZoneRef, key: &SetKey, report: &mut Report) {
        let Some((claim, status)) = self.zones[zone].status(key, id) else { return };
        report.is_recent |= self.zones[zone].is_recent(key, id);
        let remark = self.zones[zone].remarks.get(key);
        let fate = match remark {
            Some(Problem::AddressLost { fate, .. }) => Some(*fate),
            _ => self.zones[zone].entries().get(key).and_then(|entry| entry.answer.as_ref()).map(|_| Fate::Stays),
        };
        if let Some(hidden) = occlusion(&self.zones[zone], key).filter(|_| matches!(status, Status::Published { .. })) {
            report.problems.push(hidden);
        } else if !claim.targets.is_empty() {
            // A name that is its own target has a finding that says so.
            let is_found = |problem: &Problem| matches!(problem, Problem::Finding(it) if it.check == Check::CnameLoop);
            if !(claim.targets.cname() == Some(key.name()) && report.problems.iter().any(is_found)) {
                self.zones[zone].report(key.name(), status, report);
            }
            let short = claim.targets.cname().filter(|host| !host.as_str().contains('.'));
            let is_checked =
                |_: &&Fqdn| self.config.rules(&id.key.namespace).level(Check::SingleLabel) != Level::Ignore;
            report.remarks.extend(short.filter(is_checked).cloned().map(Problem::SingleLabel));
            report.remarks.extend(
                remark
                    .filter(|it| {
                        !matches!(it, Problem::AddressLost { .. }) && matches!(status, Status::Published { .. })
                    })
                    .cloned(),
            );
        } else if let Some(source) = self.sources.iter().find(|it| it.name() == claim.source && !claim.left_alone) {
            let (name, cause) = (key.name().clone(), source.why_no_address(id, &self.objects));
            report.problems.push(match fate {
                Some(fate) => Problem::AddressLost { name, cause, fate },
                None => Problem::NoAddress { name, cause },
            });
        }
    }
}
