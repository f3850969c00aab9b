//! `plan`: every name of every zone, against live DNS.

use std::collections::BTreeSet;

use futures::future::join_all;
use nameplate_core::{id::Id, problem::Reason};
use nameplate_sources::zone::{ZoneIndex, Zones};

use crate::{
    access::Place,
    inspector::{Error, Inspector},
    plan::{Plan, Unpublished, ZonePlan},
    planned::PlannedChange,
    reader::{Reading, describe},
};

impl Inspector {
    /// Works out what a controller with this config would do now. It needs no release.
    pub async fn plan(&self) -> Result<Plan, Error> {
        let index = self.index().await.map_err(|unlisted| unlisted.error)?;
        let place = self.place().await;
        let mut zones = join_all(index.zones().each().map(|zone| self.plan_zone(index.zones(), zone, place))).await;
        self.ask_leader(&index, &mut zones).await;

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

    async fn plan_zone(&self, zones: &Zones, zone: &ZoneIndex, place: Place) -> ZonePlan {
        let (reading, cause, names) = match self.dry_run(zone, place).await {
            None => (Reading::Builtin, None, zone.keys().iter().map(|key| PlannedChange::builtin(zone, key)).collect()),
            Some(Err(cause)) => (Reading::Unreadable, Some(cause), Vec::new()),
            Some(Ok(mut dry_run)) => {
                let names = dry_run.all(zones).await.into_values().collect();
                (dry_run.reader.reading, dry_run.reader.cause, names)
            }
        };
        let zone = &zone.config;
        ZonePlan { id: zone.id().into(), name: zone.name.clone(), provider: describe(zone), reading, cause, names }
    }
}
