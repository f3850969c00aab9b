//! Writes one set to Designate.

use async_trait::async_trait;
use nameplate_core::{
    provider::{Edit, Error, Fence, Purpose},
    record::RecordSet,
};
use serde_json::json;

use super::{Service, api::Objection, sets};
use crate::{
    listing::Listing,
    stepwise::{SetStore, Stop},
};

#[async_trait]
impl SetStore for Service {
    const NAME: &'static str = "Designate";

    fn vet(&self, edit: &Edit) -> Result<(), String> {
        edit.after.as_ref().map_or(Ok(()), |set| sets::vet(&edit.name, edit.kind, set))
    }

    async fn store(&self, edit: &Edit, listing: &mut Listing<String>, fence: &Fence) -> Result<Option<Stop>, Error> {
        let (Edit { name, kind, .. }, zone) = (edit, self.known_zone(Purpose::Write).await?);
        loop {
            let least = self.known.lock().min_ttl;
            let wanted = edit.after.clone().map(|set| RecordSet { ttl: set.ttl.max(least), ..set });
            if listing.set(name, *kind) == wanted.as_ref() {
                return Ok(None);
            }
            let id = listing.handle(edit).map(String::as_str);
            let body = wanted.as_ref().map(|RecordSet { ttl, values }| {
                let mut body = json!({"ttl": ttl, "records": values.iter().map(sets::print).collect::<Vec<_>>()});
                if id.is_none() {
                    (body["name"], body["type"]) = (format!("{name}.").into(), kind.as_str().into());
                }
                body
            });
            return Ok(Some(Stop::Refused(match self.api.write(&zone, id, body, fence).await? {
                Ok(stored) => {
                    listing.remove(name, *kind);
                    let undelivered = stored.and_then(|set| sets::add(listing, set, (&self.apex, &zone), &|_| true));
                    let is_gone = listing.records(name).is_empty();
                    self.learn(undelivered, std::time::Instant::now(), &|it| is_gone && it == name);
                    return Ok(None);
                }
                Err(Objection::MinTtl(higher)) => {
                    self.known.lock().min_ttl = higher;
                    if least == 0 && higher > 0 {
                        continue;
                    }
                    format!("Designate's least TTL has changed to {higher}; the next try of {name} will use it")
                }
                Err(Objection::Overtaken) => return Ok(Some(Stop::Overtaken)),
                Err(Objection::Quota(which)) => over_quota(edit, &which),
                Err(Objection::Invalid(why)) => format!("Designate refuses the {kind} records of {name} ({why})"),
            })));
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
