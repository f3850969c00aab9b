//! The rows of `nameplate names`, from the claims and how each stands.

use nameplate_core::{
    id::Id,
    names::{Row, State},
    problem::Problem,
    record::{Value, records},
    time::rfc3339,
};
use nameplate_intent::{
    Kind, SetKey,
    config::{Check, ZoneRef},
};

use super::Index;
use crate::report::Report;

/// What some rows come from. A caller that shares the index takes a few at a time.
#[derive(Clone, Debug)]
pub enum Listed {
    /// An object, with all that it asks for.
    Object(Id),
    /// One name of a headless Service.
    Headless(ZoneRef, SetKey),
}

/// The name that a problem is about, even if that is no valid one.
fn name_in(problem: &Problem) -> Option<String> {
    let Problem::Finding(finding) = problem else { return problem.name().map(ToString::to_string) };
    let is_about_name = finding.is_unrouted()
        || matches!(finding.check, Check::DnsName | Check::NameAllowed | Check::CnameLoop | Check::Hostname);
    finding.value.clone().filter(|_| is_about_name)
}

/// The row of one name, from a report on nothing else. One that is left alone has no word there.
fn row_of(report: &Report) -> Option<Row> {
    let first = report.problems.iter().chain(&report.standby).chain(&report.unverified).next();
    first.map(Row::of_problem).or_else(|| report.published.first().map(|_| Row::new(State::Published)))
}

impl Index {
    /// All that has names, in one namespace or in the whole cluster.
    pub fn listed(&self, namespace: Option<&str>) -> Vec<Listed> {
        let is_wanted = |other: &str| namespace.is_none_or(|namespace| namespace == other);
        let objects = self.objects.ids().into_iter().filter(|id| is_wanted(&id.key.namespace)).map(Listed::Object);
        let headless = self.zones.each().flat_map(|zone| {
            let is_ours = move |key: &SetKey| zone.headless_service(key).is_some_and(|it| is_wanted(&it.namespace));
            zone.keys().into_iter().filter(is_ours).map(|key| Listed::Headless(zone.id, key))
        });
        objects.chain(headless).collect()
    }

    /// Its rows, which [`nameplate_core::names::merge`] joins with those of others.
    pub fn rows(&self, listed: &Listed) -> Vec<Row> {
        let (id, mut rows) = match listed {
            Listed::Object(id) => (id.clone(), self.object_rows(id)),
            Listed::Headless(zone, key) => {
                let (zone, mut report) = (&self.zones[*zone], Report::default());
                let Some(service) = zone.headless_service(key) else { return Vec::new() };
                zone.report(key.name(), &zone.headless_status(&service, key.name()), &mut report);
                let records = Some(zone.records(key.name())).filter(|records| !records.is_empty());
                let rows = row_of(&report).zip(records).map(|(row, records)| row.at(zone.config.id(), key, &records));
                (service.of(Kind::Service), rows.unwrap_or_default())
            }
        };
        let created = self.objects.get(&id).and_then(|it| u64::try_from(it.meta().created).ok()?.checked_mul(1000));
        for row in &mut rows {
            (row.objects, row.created) = ([id.to_string()].into(), created.map(rfc3339));
        }
        rows
    }

    fn object_rows(&self, id: &Id) -> Vec<Row> {
        let (mut rows, mut told, whole) = (Vec::new(), std::collections::BTreeSet::new(), self.report(id));
        for (zone, key) in self.claimed(id).iter().cloned().chain(self.pointers(id)) {
            let (index, mut report) = (&self.zones[zone], Report::default());
            let Some((claim, _)) = index.status(&key, id) else { continue };
            self.report_claim(id, zone, &key, &mut report);
            told.extend(report.problems.iter().map(Problem::print));
            let row = row_of(&report).or_else(|| whole.problems.first().map(Row::of_problem));
            let ttl = claim.ttl.unwrap_or(index.config.ttl(claim.source));
            let asked = records(claim.targets.iter().map(Value::from), ttl);
            rows.extend(row.unwrap_or(Row::new(State::Unpublished)).at(index.config.id(), &key, &asked));
        }
        let rest =
            whole.problems.iter().filter(|it| !matches!(it, Problem::Pending { .. }) && !told.contains(&it.print()));
        rows.extend(rest.map(|problem| Row { name: name_in(problem), ..Row::of_problem(problem) }));
        rows
    }
}
