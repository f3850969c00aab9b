//! Writes to Designate, which takes one set in a request and answers with what it has stored.

use async_trait::async_trait;
use nameplate_core::{
    provider::{Change, Edit, Error, Fence, Purpose},
    record::{RecordSet, Type},
};
use nameplate_intent::Fqdn;
use serde_json::json;

use super::{
    Designate,
    api::Objection,
    sets::{self, View},
};
use crate::{
    batch::Outcomes,
    stepwise::{self, Listing, Service, Step, Work},
};

/// The most changes that rest on one look at the zone. Each takes a few requests, and the look ages meanwhile.
const CHANGES_FOR_A_LOOK: usize = 50;

struct Writer<'a> {
    designate: &'a Designate,
    fence: &'a Fence,
    view: View,
}

pub(super) async fn write(
    designate: &Designate,
    changes: &[Change],
    fence: &Fence,
    outcomes: &mut Outcomes,
) -> Result<(), Error> {
    for positions in stepwise::in_turn(changes, outcomes).chunks(CHANGES_FOR_A_LOOK) {
        let group: Vec<_> = positions.iter().map(|&at| &changes[at]).collect();
        let mut writer = Writer { designate, fence, view: designate.look_for(&group).await? };
        stepwise::admit(&writer, changes, positions, outcomes);
        stepwise::write(&mut writer, changes, positions, outcomes).await?;
    }
    Ok(())
}

#[async_trait]
impl Service for Writer<'_> {
    type Handle = String;
    /// With many markers made first, a zone's quota could fill before any name had its records.
    const GROUP: usize = 1;

    fn zone(&self) -> &Fqdn {
        &self.designate.zone
    }

    fn listing(&self) -> &Listing<String> {
        &self.view.listing
    }

    fn vet(&self, edit: &Edit) -> Result<(), String> {
        edit.after.as_ref().map_or(Ok(()), |set| sets::vet(&edit.name, edit.kind, set))
    }

    async fn send(&mut self, work: &mut Work, step: Step) -> Result<bool, Error> {
        let changes = work.at(step);
        for &at in &changes {
            let edits: Vec<_> = work.of(&[at], step).cloned().collect();
            for edit in edits {
                match self.store(&edit).await? {
                    Ok(()) => continue,
                    Err(Some(why)) => work.refuse(at, why),
                    Err(None) => work.overtake(at),
                }
                break;
            }
        }
        Ok(!changes.is_empty())
    }

    /// Each answer has brought it up to date. A second marker at one place is refused, so none can come unseen.
    async fn read_back(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn unlisted(&self, edit: &Edit) -> String {
        format!("Designate took the {} records of {}, but stored others; see its log", edit.kind, edit.name)
    }
}

impl Writer<'_> {
    /// Gives the edit's set its new values. The inner error is Designate's reason, or `None` if someone else was faster.
    async fn store(&mut self, edit: &Edit) -> Result<Result<(), Option<String>>, Error> {
        let (Designate { api, known, zone: apex, .. }, Edit { name, kind, .. }) = (self.designate, edit);
        loop {
            let least = known.lock().min_ttl;
            let wanted = edit.after.clone().map(|set| RecordSet { ttl: set.ttl.max(least), ..set });
            if self.view.listing.set(name, *kind) == wanted.as_ref() {
                return Ok(Ok(()));
            }
            let id = self.view.listing.handle(edit).map(String::as_str);
            let body = wanted.as_ref().map(|RecordSet { ttl, values }| {
                let mut body = json!({"ttl": ttl, "records": values.iter().map(sets::print).collect::<Vec<_>>()});
                if id.is_none() {
                    (body["name"], body["type"]) = (format!("{name}.").into(), kind.as_str().into());
                }
                body
            });
            let why = match api.write(&self.view.zone, id, body, self.fence).await? {
                Ok(stored) => {
                    self.view.listing.remove(name, *kind);
                    if let Some(set) = stored {
                        self.view.add(set, apex, |_| true);
                    }
                    self.designate.written(&self.view, name, (*kind == Type::Ns).then_some(wanted.is_some()));
                    return Ok(Ok(()));
                }
                Err(Objection::MinTtl(higher)) if higher > least && least == 0 => {
                    known.lock().min_ttl = higher;
                    continue;
                }
                Err(Objection::MinTtl(higher)) => {
                    known.lock().min_ttl = higher;
                    format!("Designate's least TTL has changed to {higher}; the next try of {name} will use it")
                }
                Err(Objection::Overtaken) => {
                    self.view.listing.remove(name, *kind);
                    self.designate.look_at(name, &mut self.view, Purpose::Verify).await?;
                    return Ok(Err(None));
                }
                Err(Objection::Quota(which)) => over_quota(edit, &which),
                Err(Objection::Invalid(why)) => format!("Designate refuses the {kind} records of {name} ({why})"),
            };
            return Ok(Err(Some(why)));
        }
    }
}

fn over_quota(edit: &Edit, which: &str) -> String {
    let Edit { name, kind, after, .. } = edit;
    let (cause, cure) = if which.contains("recordset_records") {
        let count = after.as_ref().map_or(0, |set| set.values.len());
        (format!("the {count} {kind} records of {name}"), "give the name fewer, or raise recordset_records")
    } else {
        ("more records in the zone".into(), "remove some, or raise zone_recordsets and zone_records")
    };
    let which = which.trim_end_matches('.');
    format!("Designate's quota has no room for {cause} ({which}); {cure} with `openstack dns quota set`")
}
