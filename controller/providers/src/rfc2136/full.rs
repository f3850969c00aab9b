//! Tells a zone that is full from one that cannot be written. BIND answers SERVFAIL to a new record in both.

use std::time::{Duration, Instant};

use hickory_proto::op::ResponseCode;
use nameplate_core::{
    provider::{Edit, Error, Fence, Purpose},
    record::{RecordSet, Type},
};
use nameplate_intent::Fqdn;

use super::{Rfc2136, update::Update};

/// For how long a zone that was found to be full is taken to be. Finding out raises its serial.
const FULL_FOR: Duration = Duration::from_mins(1);
/// The most markers that are read to find one that exists.
const MARKERS_TRIED: usize = 8;

impl Rfc2136 {
    /// Whether a zone that takes no new record takes a change that needs no room: another TTL for one of our markers,
    /// which is then put back. Without such a marker nothing of ours is there, and nothing can be held up.
    pub(super) async fn is_full(&self, fence: &Fence) -> Result<bool, Error> {
        if self.known.lock().full_at.is_some_and(|at| at.elapsed() < FULL_FOR) {
            return Ok(true);
        }
        let places = &self.markers[..self.markers.len().min(MARKERS_TRIED)];
        let mut stored = places.iter().zip(self.query(places, Purpose::Verify).await?);
        let Some((name, set)) = stored.find_map(|(name, records)| Some((name, records.ok()?.remove(&Type::Txt)?)))
        else {
            return Ok(false);
        };
        // A lower one, since the server may cap a higher one and so see no change.
        let other = RecordSet { ttl: set.ttl.checked_sub(1).unwrap_or(1), ..set.clone() };
        if !self.rewrite(name, &set, &other, fence).await? {
            return Ok(false);
        }
        self.rewrite(name, &other, &set, fence).await?;
        self.known.lock().full_at = Some(Instant::now());
        Ok(true)
    }

    async fn rewrite(&self, name: &Fqdn, before: &RecordSet, after: &RecordSet, fence: &Fence) -> Result<bool, Error> {
        let edit =
            Edit { name: name.clone(), kind: Type::Txt, before: Some(before.clone()), after: Some(after.clone()) };
        let update = Update::unguarded([&edit], &self.known.lock().spellings);
        let Some(request) = self.request(&[&update]) else { return Ok(false) };
        Ok(self.client.ask(request, Purpose::Write, Some(fence)).await?.code == ResponseCode::NoError)
    }

    pub(super) fn no_room(&self, name: &Fqdn) -> String {
        format!(
            "the zone {} on {} is full, and has no room for the records of {name}; remove some, or raise BIND's max-records",
            self.zone,
            self.client.server()
        )
    }
}
