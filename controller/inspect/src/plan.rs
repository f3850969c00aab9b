//! `plan`: every name of every zone, against live DNS.

use std::collections::BTreeSet;

use futures::future::join_all;
use nameplate_core::{
    id::Id,
    problem::{Printed, Reason},
};
use nameplate_intent::Fqdn;
use nameplate_sources::zone::ZoneIndex;
use serde::Serialize;

use crate::{
    inspector::{Error, Inspector},
    planned::{Action, PlannedChange},
    reader::{Reading, describe},
};

/// What a controller with this config would do now.
#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    /// The zones, in the config's order.
    pub zones: Vec<ZonePlan>,
    /// What objects ask for that reaches no zone.
    pub unpublished: Vec<Unpublished>,
}

/// What it would do in one zone.
#[derive(Clone, Debug, Serialize)]
pub struct ZonePlan {
    /// The zone's id.
    pub id: String,
    /// Its name.
    pub name: Fqdn,
    /// Where its records go, for people.
    pub provider: String,
    /// How its records were found.
    pub reading: Reading,
    /// Why it could not be read as the controller reads it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The names that are wanted or ours, by action and then by name.
    pub names: Vec<PlannedChange>,
}

/// Something that an object asks for in vain.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Unpublished {
    /// The object's kind, namespace and name.
    pub object: String,
    /// What its condition or an Event would say.
    #[serde(flatten)]
    pub problem: Printed,
}

impl Plan {
    /// Whether every name could be read.
    pub fn is_complete(&self) -> bool {
        self.zones.iter().all(|zone| zone.reading != Reading::Unreadable) && !self.has(Action::Unknown)
    }

    /// Whether something would stay undone until a person acts.
    pub fn needs_attention(&self) -> bool {
        let lasts = |reason: Reason| !reason.is_passing() && reason != Reason::NameSkipped;
        self.has(Action::Hold) || self.has(Action::Block) || self.unpublished.iter().any(|it| lasts(it.problem.reason))
    }

    fn has(&self, action: Action) -> bool {
        self.zones.iter().flat_map(|zone| &zone.names).any(|name| name.action == action)
    }
}

impl Inspector {
    /// Works out what a controller with this config would do now. It needs no release.
    pub async fn plan(&self) -> Result<Plan, Error> {
        let index = self.index().await.map_err(|unlisted| unlisted.error)?;
        let mut zones = join_all(index.zones().each().map(|zone| self.plan_zone(zone))).await;

        let of = |id: &Id, problem| Unpublished { object: id.to_string(), problem };
        let mut unpublished = BTreeSet::new();
        for id in index.objects().ids() {
            let report = index.report(&id);
            let skipped = report.remarks.into_iter().filter(|remark| remark.reason() == Reason::NameSkipped);
            let problems = report.problems.into_iter().filter(|problem| problem.reason() != Reason::Pending);
            unpublished.extend(problems.chain(skipped).map(|problem| of(&id, problem.print())));
        }
        for zone in &mut zones {
            for planned in &zone.names {
                unpublished.extend(planned.losers.iter().map(|(id, loss)| of(id, loss.problem(&planned.name))));
            }
            zone.names.retain(|planned| !planned.is_idle());
            zone.names.sort_by(|a, b| (a.action, &a.name).cmp(&(b.action, &b.name)));
        }
        Ok(Plan { zones, unpublished: unpublished.into_iter().collect() })
    }

    async fn plan_zone(&self, zone: &ZoneIndex) -> ZonePlan {
        let (reading, cause, names) = match self.dry_run(zone).await {
            None => (Reading::Builtin, None, zone.keys().iter().map(|key| PlannedChange::builtin(zone, key)).collect()),
            Some(Err(cause)) => (Reading::Unreadable, Some(cause), Vec::new()),
            Some(Ok(mut dry_run)) => {
                let names = dry_run.all(zone).await.into_values().collect();
                (dry_run.reader.reading, dry_run.reader.cause, names)
            }
        };
        let zone = &zone.config;
        ZonePlan { id: zone.id().into(), name: zone.name.clone(), provider: describe(zone), reading, cause, names }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_problem_that_will_not_pass_by_itself_needs_attention() {
        let needs_attention = |reason| {
            let unpublished = Unpublished { object: String::new(), problem: Printed { reason, message: "".into() } };
            Plan { zones: Vec::new(), unpublished: vec![unpublished] }.needs_attention()
        };
        let passing = [Reason::NoAddress, Reason::NotReady, Reason::NameSkipped];
        assert_eq!(passing.map(needs_attention), [false; 3]);
        assert_eq!([Reason::Invalid, Reason::NameTaken, Reason::NoZone].map(needs_attention), [true; 3]);
    }
}
