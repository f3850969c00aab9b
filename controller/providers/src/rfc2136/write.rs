//! Sends updates, and works out whose fault it is when one is turned down.

use hickory_proto::{op::ResponseCode, rr::RecordType};
use nameplate_core::provider::{Change, Edit, Error, ErrorKind, Fence, Outcome, Purpose};

use super::{
    Rfc2136,
    reply::Reply,
    request::{Entry, MAX_LEN, Request},
    update::Update,
};
use crate::{
    batch::{Batches, Outcomes},
    change::{canary, same_values, vet},
};

/// The default of BIND's `max-records-per-type`.
const BIND_SET_LIMIT: usize = 100;
/// What is left of a message after the header and the longest zone name.
const ROOM: usize = MAX_LEN - 300;

/// What one write has found out about the zone as a whole, so that it asks only once.
#[derive(Default)]
struct Known {
    granted: bool,
    writable: bool,
}

impl Rfc2136 {
    pub(super) async fn update(
        &mut self,
        changes: &[Change],
        fence: &Fence,
        outcomes: &mut Outcomes,
    ) -> Result<(), Error> {
        self.load_key().await?;
        let mut updates = Vec::with_capacity(changes.len());
        for (at, change) in changes.iter().enumerate() {
            updates.push(match vet(change, &self.zone, false) {
                Ok(()) => Update::new(change, &self.zone, &self.spellings),
                Err(why) => {
                    outcomes.settle(at, Outcome::Refused(why));
                    Update::default()
                }
            });
        }
        let zone = self.zone.clone();
        let pack = |open: Vec<usize>| Batches::pack(open.into_iter().map(|at| (at, [updates[at].size(&zone)])), [ROOM]);
        let mut batches = pack(outcomes.open());
        let mut known = Known::default();
        while let Some(batch) = batches.pop() {
            let parts: Vec<_> = batch.iter().map(|&at| &updates[at]).collect();
            let Some(request) = self.request(&parts) else {
                if let Some(at) = batches.bisect(batch) {
                    let why = format!("{} has more records than fit in one DNS message", changes[at].name);
                    outcomes.settle(at, Outcome::Refused(why));
                }
                continue;
            };
            let reply = self.client.ask(request, Purpose::Write, Some(fence)).await?;
            if reply.code == ResponseCode::NoError {
                known = Known { granted: true, writable: true };
                self.verify(batch, changes, &updates, fence, outcomes).await?;
                continue;
            }
            if !reply.is_unmet() {
                let oversized = batch.iter().any(|&at| largest_set(&changes[at]) > BIND_SET_LIMIT);
                if let Err(error) = self.clear_zone(&reply, oversized, &mut known, fence).await {
                    // A zone that is full still takes the changes that need no room, and those that make some.
                    let (growing, rest): (Vec<_>, Vec<_>) =
                        outcomes.open().into_iter().partition(|&at| changes[at].grows());
                    if reply.code != ResponseCode::ServFail || growing.is_empty() {
                        return Err(error);
                    }
                    for at in growing {
                        outcomes.settle(at, Outcome::Failed(error.clone()));
                    }
                    (batches, known) = (pack(rest), Known::default());
                    continue;
                }
            }
            if let Some(at) = batches.bisect(batch) {
                let outcome = if reply.is_unmet() {
                    self.unmet(&updates[at]).await?
                } else {
                    Outcome::Refused(self.refusal(&changes[at], &reply))
                };
                outcomes.settle(at, outcome);
            }
        }
        Ok(())
    }

    fn request(&self, parts: &[&Update]) -> Option<Request> {
        let prerequisites = parts.iter().flat_map(|update| update.prerequisites());
        Request::update(&self.zone, prerequisites, parts.iter().flat_map(|update| &update.actions))
    }

    /// Fails if the server would turn down any update as it did this one.
    async fn clear_zone(
        &mut self,
        reply: &Reply,
        oversized: bool,
        known: &mut Known,
        fence: &Fence,
    ) -> Result<(), Error> {
        if !std::mem::replace(&mut known.granted, true) {
            self.check_grant(Purpose::Write, Some(fence)).await?;
        }
        // A server that cannot write its journal still takes an update that changes nothing.
        if reply.code == ResponseCode::ServFail && !oversized && !std::mem::replace(&mut known.writable, true) {
            let edit = canary(&self.marker_domain)?;
            let mut actions = vec![Entry::any(&edit.name, RecordType::TXT)];
            actions.extend(Update::unguarded([&edit], &self.spellings).actions);
            self.must_take(&actions, Purpose::Write, Some(fence)).await?;
            self.check_grant(Purpose::Write, Some(fence)).await?;
        }
        Ok(())
    }

    /// Deletes the canary, which is not there: an update that needs the right to write markers and changes nothing.
    pub(super) async fn check_grant(&mut self, purpose: Purpose, fence: Option<&Fence>) -> Result<(), Error> {
        self.must_take(&[Entry::any(&canary(&self.marker_domain)?.name, RecordType::TXT)], purpose, fence).await
    }

    async fn must_take(&mut self, actions: &[Entry], purpose: Purpose, fence: Option<&Fence>) -> Result<(), Error> {
        let Some(request) = Request::update(&self.zone, [], actions) else { return Ok(()) };
        let reply = self.client.ask(request, purpose, fence).await?;
        self.verdict(&reply, purpose).await.map(drop)
    }

    /// Whether the zone meets the prerequisites.
    pub(super) async fn holds(&mut self, prerequisites: &[&Entry], purpose: Purpose) -> Result<bool, Error> {
        let Some(request) = Request::update(&self.zone, prerequisites.iter().copied(), []) else { return Ok(false) };
        let reply = self.client.ask(request, purpose, None).await?;
        self.verdict(&reply, purpose).await
    }

    /// Whether the prerequisites held, for an update against which a sound zone can have nothing else.
    pub(super) async fn verdict(&mut self, reply: &Reply, purpose: Purpose) -> Result<bool, Error> {
        if reply.code == ResponseCode::NoError || reply.is_unmet() {
            return Ok(!reply.is_unmet());
        }
        self.serial(purpose).await?;
        Err(match reply.code {
            ResponseCode::Refused | ResponseCode::NotAuth | ResponseCode::NotImp => self.no_grant(),
            _ => ErrorKind::Unreachable.because(format!(
                "{} answers {} to any update of {}; see its log, and check that it can write the zone's journal and that \
                 the zone is not full",
                self.client.server(),
                reply.code_name(),
                self.zone
            )),
        })
    }

    /// Finds which of one change's prerequisites failed.
    async fn unmet(&mut self, update: &Update) -> Result<Outcome, Error> {
        if !update.guards.is_empty()
            && self.holds(&update.conditions.iter().collect::<Vec<_>>(), Purpose::Verify).await?
        {
            for guard in &update.guards {
                if !self.holds(&guard.entries.iter().collect::<Vec<_>>(), Purpose::Verify).await? {
                    return Ok(Outcome::Refused(guard.refusal.clone()));
                }
            }
        }
        Ok(Outcome::Stale)
    }

    fn refusal(&self, change: &Change, reply: &Reply) -> String {
        let (server, name, code) = (self.client.server(), &change.name, reply.code_name());
        match reply.code {
            ResponseCode::Refused | ResponseCode::NotAuth => format!(
                "{server} refuses to update {name} ({code}): the grant of the key {} does not cover this name or type, or \
                 the server does not take it for a host name (BIND's check-names)",
                self.client.key_name()
            ),
            ResponseCode::ServFail => format!(
                "{server} takes other updates, but not that of {name} ({code}), which has {} records of one type; BIND's \
                 max-records-per-type is {BIND_SET_LIMIT} by default",
                largest_set(change)
            ),
            _ => format!("{server} takes other updates, but not that of {name} ({code}); see its log"),
        }
    }

    /// Settles the changes of an update that the server took. It may drop records and still say NOERROR (RFC 2136,
    /// section 3.4.2.2), so new sets are looked for afterwards.
    async fn verify(
        &mut self,
        batch: Vec<usize>,
        changes: &[Change],
        updates: &[Update],
        fence: &Fence,
        outcomes: &mut Outcomes,
    ) -> Result<(), Error> {
        let (plain, new): (Vec<_>, Vec<_>) = batch.into_iter().partition(|&at| updates[at].proof.is_empty());
        for at in plain {
            outcomes.settle(at, Outcome::Done);
        }
        let mut batches = Batches::pack(new.into_iter().map(|at| (at, [])), []);
        while let Some(batch) = batches.pop() {
            let proof: Vec<_> = batch.iter().flat_map(|&at| &updates[at].proof).collect();
            if self.holds(&proof, Purpose::Verify).await? {
                for at in batch {
                    outcomes.settle(at, Outcome::Done);
                }
            } else if let Some(at) = batches.bisect(batch) {
                let outcome = self.undo(&changes[at], fence).await?;
                outcomes.settle(at, outcome);
            }
        }
        Ok(())
    }

    /// Puts back what a change replaced, after the server kept only a part of it.
    async fn undo(&mut self, change: &Change, fence: &Fence) -> Result<Outcome, Error> {
        let edits: Vec<_> = change.edits_in(&self.zone).cloned().collect();
        let names: Vec<_> = edits.iter().map(|edit| edit.name.clone()).collect();
        let mut inverse = Vec::new();
        let mut dropped = false;
        for (edit, found) in edits.into_iter().zip(self.query(&names, Purpose::Verify).await?) {
            let Ok(mut records) = found else { return Ok(Outcome::Stale) };
            let now = records.remove(&edit.kind);
            if !same_values(now.as_ref(), edit.after.as_ref()) {
                if now.is_some() && !same_values(now.as_ref(), edit.before.as_ref()) {
                    // Someone else has written since.
                    return Ok(Outcome::Stale);
                }
                dropped = true;
            }
            inverse.push(Edit { before: now, after: edit.before, ..edit });
        }
        let request = self.request(&[&Update::unguarded(&inverse, &self.spellings)]);
        let Some(request) = request.filter(|_| dropped) else { return Ok(Outcome::Stale) };
        if self.client.ask(request, Purpose::Write, Some(fence)).await?.code != ResponseCode::NoError {
            return Ok(Outcome::Stale);
        }
        Ok(Outcome::Refused(format!(
            "{} said NOERROR but dropped the records of {}, so the change was undone; a CNAME must be alone at its name, \
             and the server's log may give another cause",
            self.client.server(),
            change.name
        )))
    }
}

fn largest_set(change: &Change) -> usize {
    change.records.iter().filter_map(|edit| edit.after.as_ref()).map(|set| set.values.len()).max().unwrap_or(0)
}
