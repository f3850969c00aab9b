//! How an object's names stand, gathered from every zone concerned.

use nameplate_intent::{
    Finding, Fqdn, Label,
    config::{Check, Mode},
};

use super::{Index, Settled, ZoneState, headless};
use crate::{
    object::{Condition, Id, Key, Kind, Meta, Pod, Shape},
    status::{Problem, Reason, Report, Standing},
};

/// An object whose status may need writing.
#[derive(Debug)]
pub struct Subject {
    pub meta: Meta,
    pub report: Report,
    /// Whether it should carry the condition.
    pub has_condition: bool,
    /// The condition that it carries.
    pub condition: Option<Condition>,
    pub gated: bool,
}

impl Index {
    /// Takes what became of a name in a remote zone, and queues the objects for which that is news.
    pub(crate) fn settle(&mut self, zone: usize, name: &Fqdn, settled: &Settled<'_>) {
        let zone = &mut self.zones[zone];
        if !zone.config.reserves(name) {
            return zone.settle_claims(name, settled, &mut self.reports);
        }
        let Some((service, labels)) = zone.settle_headless(name, settled) else { return };
        if matches!(settled.standing, Standing::Failed(_)) {
            self.reports.push(&service.of(Kind::Service));
        }
        if let Some(host) = labels.and_then(|labels| Label::parse(labels).ok()) {
            for pod in self.objects.members(&service, Some(&host)) {
                self.reports.push(&pod.of(Kind::Pod));
            }
        }
    }

    /// Notes that a remote zone as a whole fails, or works again.
    pub(crate) fn set_fault(&mut self, zone: usize, fault: Option<Problem>) {
        if self.zones[zone].fault != fault {
            self.zones[zone].fault = fault;
            self.objects.ids().iter().for_each(|id| self.queue_report(id));
        }
    }

    /// Queues the object, unless it is a Service that has nothing to do with us. One that is gone is queued too, so
    /// that what was kept about it is dropped.
    pub(super) fn queue_report(&mut self, id: &Id) {
        let service = self.objects.services.get(&id.key).filter(|_| id.kind == Kind::Service);
        if service.is_none_or(|service| service.asked.annotated || service.condition.is_some()) {
            self.reports.push(id);
        }
    }

    /// Whether the object is a pod that lists our condition as a readiness gate.
    pub(crate) fn is_gated(&self, id: &Id) -> bool {
        id.kind == Kind::Pod && self.objects.pods.get(&id.key).is_some_and(|pod| pod.gated)
    }

    /// The object's status, unless it is gone, going, or in a namespace that gets no write-back.
    pub(crate) fn subject(&self, id: &Id) -> Option<Subject> {
        let (meta, asked) = self.objects.get(id)?;
        let pod = self.objects.pods.get(&id.key).filter(|_| id.kind == Kind::Pod);
        let service = self.objects.services.get(&id.key).filter(|_| id.kind == Kind::Service);
        let mode = if id.kind == Kind::Node { self.config.mode } else { self.config.rules(&id.key.namespace).mode() };
        if mode == Mode::Audit || pod.is_some_and(|pod| pod.terminating) {
            return None;
        }
        let gated = self.is_gated(id);
        Some(Subject {
            meta: meta.clone(),
            report: self.report(id),
            has_condition: gated || (id.kind != Kind::Ingress && asked.is_some_and(|asked| asked.annotated)),
            condition: pod.map(|pod| &pod.condition).or(service.map(|service| &service.condition)).cloned().flatten(),
            gated,
        })
    }

    /// How the object's names stand.
    pub fn report(&self, id: &Id) -> Report {
        let mut report = Report::default();
        if let Some((_, Some(asked))) = self.objects.get(id) {
            report.problems.extend(asked.rest().withheld.iter().map(problem));
            report.remarks.extend(asked.rest().ignored.iter().map(problem));
            report
                .remarks
                .extend(asked.rest().unstamped.iter().map(|message| Problem::new(Reason::Unstamped, message)));
        }
        if let Some(placed) = self.placed.get(id) {
            let list = if id.kind == Kind::Node { &mut report.remarks } else { &mut report.problems };
            list.extend(placed.problems.iter().cloned());
            for (zone, name) in &placed.claims {
                let zone = &self.zones[*zone];
                match zone.standing(name, id) {
                    Some((claim, _)) if claim.left_alone && claim.targets.is_empty() => {}
                    Some((claim, _)) if claim.targets.is_empty() => report.problems.push(self.no_address(id, name)),
                    Some((_, standing)) => report.add(zone, name, standing),
                    None => {}
                }
            }
        }
        match id.kind {
            Kind::Pod => {
                self.objects.pods.get(&id.key).into_iter().for_each(|pod| self.member(&id.key, pod, &mut report));
            }
            Kind::Service => {
                report.remarks.extend(self.zones.iter().flat_map(|z| z.headless_problems(&id.key)).cloned());
            }
            Kind::Ingress | Kind::Node => {}
        }
        for list in [&mut report.problems, &mut report.remarks] {
            list.sort();
            list.dedup();
        }
        report.published.sort();
        report.published.dedup();
        report
    }

    fn no_address(&self, id: &Id, name: &Fqdn) -> Problem {
        let (pod, shape) =
            (self.objects.pods.get(&id.key), self.objects.services.get(&id.key).map(|service| service.shape));
        let cause = match id.kind {
            Kind::Pod if pod.is_some_and(|pod| pod.addresses.is_empty()) => "the pod has none yet",
            Kind::Pod => "the pod's Node is gone, or reports no address of this view",
            Kind::Service if shape == Some(Shape::Headless) => "the Service selects no ready pod that has one",
            Kind::Service if shape == Some(Shape::NodePort) => {
                "no worker node that serves the Service has an address of this view"
            }
            Kind::Service | Kind::Ingress => "the load balancer has none yet",
            Kind::Node => "the Node reports no InternalIP",
        };
        Problem::new(Reason::NoAddress, format_args!("{name} has no address: {cause}"))
    }

    /// Adds the pod's name below its headless Service.
    fn member(&self, key: &Key, pod: &Pod, report: &mut Report) {
        let Some(member) = pod.membership() else { return };
        let service = key.sibling(member.subdomain.as_str());
        let takes_pod = |zone: &&ZoneState| {
            zone.takes_headless(&key.namespace)
                && (pod.addresses.is_empty() || pod.addresses.iter().any(|address| zone.config.takes_address(*address)))
        };
        for zone in self.zones.iter().filter(takes_pod) {
            let name =
                headless::service_name(&service, &zone.config).and_then(|s| s.child(member.hostname.as_str()).ok());
            let Some(name) = name else {
                let message = format_args!("the pod's name in zone {} would pass 253 bytes", zone.config.id());
                report.problems.push(Problem::new(Reason::Invalid, message));
                continue;
            };
            let is_listed = zone
                .table
                .read()
                .get(name.as_str())
                .is_some_and(|node| pod.addresses.iter().any(|address| node.contains(&(*address).into())));
            if is_listed {
                report.add(zone, &name, &zone.headless_standing(&service, &name));
            } else {
                report.problems.push(self.why_unlisted(key, pod, &service));
            }
        }
    }

    fn why_unlisted(&self, key: &Key, pod: &Pod, service: &Key) -> Problem {
        let name = &service.name;
        let (reason, message) = match self.objects.services.get(service) {
            None => (Reason::NoService, format!("the subdomain needs a headless Service named {name}; there is none")),
            Some(found) if found.shape != Shape::Headless => {
                (Reason::NoService, format!("Service {name} is not headless; it needs clusterIP: None"))
            }
            Some(_) if pod.addresses.is_empty() => (Reason::NoAddress, "the pod has no address yet".into()),
            Some(_) if self.objects.slices_with_pod(service, &key.name).is_empty() => (
                Reason::NotSelected,
                format!("Service {name} does not list the pod; its selector must match the pod's labels"),
            ),
            Some(_) => {
                (Reason::NotReady, format!("the pod is not ready, and Service {name} publishes only ready pods"))
            }
        };
        Problem::new(reason, message)
    }
}

fn problem(finding: &Finding) -> Problem {
    Problem::new(Reason::of(finding), finding)
}

impl Reason {
    /// The reason that an object gets for a finding.
    pub(crate) fn of(finding: &Finding) -> Self {
        match finding.check {
            Check::NameAllowed | Check::AnnotationSchema => Self::NotAllowed,
            Check::NameTaken => Self::NameTaken,
            Check::NoEffect if finding.is_unrouted() => Self::NoZone,
            Check::NoEffect => Self::NoEffect,
            _ => Self::Invalid,
        }
    }
}

impl Report {
    fn add(&mut self, zone: &ZoneState, name: &Fqdn, standing: &Standing) {
        match standing {
            Standing::Published { written } => {
                self.published.push(name.clone());
                self.written |= written;
            }
            Standing::Failed(problem) => self.problems.push(problem.clone()),
            Standing::Pending | Standing::Unverified => {
                let waiting = || Problem::new(Reason::Pending, format_args!("waiting for zone {}", zone.config.id()));
                let list = if *standing == Standing::Pending { &mut self.problems } else { &mut self.unverified };
                list.push(zone.fault.clone().unwrap_or_else(waiting));
            }
        }
    }
}
