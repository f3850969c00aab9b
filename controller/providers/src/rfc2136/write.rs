//! Sends updates, and works out whose fault it is when one is turned down.

use std::cmp::Ordering;

use hickory_proto::{op::ResponseCode, rr::RecordType};
use nameplate_core::{
    provider::{Change, Edit, Error, ErrorKind, Fence, Outcome, Provider, Purpose},
    record::{RecordSet, Type},
};

use super::{
    Rfc2136,
    reply::Reply,
    request::{Entry, MAX_LEN, Request},
    update::{Update, Write, record_type},
};
use crate::{
    batch::{Batches, Outcomes},
    change::{Abilities, canary, vet, vet_delegation},
};

/// The default of BIND's `max-records-per-type`.
const BIND_SET_LIMIT: usize = 100;
/// What the header and the longest zone name take of a message, and what is left.
const HEAD_ROOM: usize = 300;
const ROOM: usize = MAX_LEN - HEAD_ROOM;
/// Samba repeats an update in its reply, and fails to write a reply of more than 16 KiB once it has made the change.
const ROOM_WITH_KERBEROS: usize = 12_000;

/// What a write has found out about the zone as a whole, so that it asks only once.
#[derive(Default)]
struct Findings {
    granted: bool,
    writable: bool,
    /// The size of the smallest set that was refused for being over BIND's limit.
    too_large: Option<usize>,
}

impl Rfc2136 {
    pub(super) async fn update(
        &mut self,
        changes: &[Change],
        fence: &Fence,
        outcomes: &mut Outcomes,
    ) -> Result<(), Error> {
        self.client.load_key().await?;
        let mut updates = Vec::with_capacity(changes.len());
        let hidden = self.below_new_cuts(changes).await?;
        for (at, change) in changes.iter().enumerate() {
            let is_occluded = self.occlusion(&change.name).is_some();
            updates.push(
                match vet(change, &self.zone, Abilities::PLAIN)
                    .and_then(|()| vet_delegation(change, hidden.iter(), changes))
                {
                    Ok(()) => Update::new(change, &self.zone, &self.known.lock().spellings, is_occluded),
                    Err(why) => {
                        outcomes.settle(at, Outcome::Refused(why));
                        Update::default()
                    }
                },
            );
        }
        if self.client.has_kerberos() {
            self.rule_out_grown_sets(changes, outcomes).await?;
        }
        let mut write = Write { changes, updates, fence, outcomes };
        let by_growth = |write: &Write| -> (Vec<_>, Vec<_>) {
            write.outcomes.open().into_iter().partition(|&at| growth(&changes[at]).is_gt())
        };
        let (growing, rest) = by_growth(&write);
        let Some(error) = self.send(&mut write, [rest, growing].concat(), None).await? else { return Ok(()) };

        // A zone that is full still takes the changes that need no room, and those that make some.
        let (growing, rest) = by_growth(&write);
        if growing.is_empty() {
            return Err(error);
        }
        let makes_room = rest.iter().any(|&at| growth(&changes[at]).is_lt());
        self.send(&mut write, rest, None).await?.map_or(Ok(()), Err)?;
        if makes_room && self.send(&mut write, growing, Some(&error)).await?.is_none() {
            return Ok(());
        } else if !self.is_full(fence).await? {
            return Err(error);
        }
        for at in write.outcomes.open() {
            write.outcomes.settle(at, Outcome::Refused(self.no_room(&changes[at].name)));
        }
        Ok(())
    }

    /// Samba takes a prerequisite on a set's values to be met if the set has those and more. So the sets that are about to
    /// be replaced are looked at first.
    async fn rule_out_grown_sets(&self, changes: &[Change], outcomes: &mut Outcomes) -> Result<(), Error> {
        let replaced = |at: usize| {
            changes[at]
                .records
                .iter()
                .filter(|it| it.alters())
                .filter_map(move |it| Some((at, it, it.before.as_ref()?)))
        };
        let sets: Vec<_> = outcomes.open().into_iter().flat_map(replaced).collect();
        let queries: Vec<_> =
            sets.iter().map(|(_, edit, _)| Request::query(&edit.name, record_type(edit.kind))).collect();
        for ((at, edit, before), reply) in sets.into_iter().zip(self.client.ask_all(&queries, Purpose::Read).await?) {
            if reply.answers.iter().filter(|found| found.name == edit.name).count() > before.values.len() {
                outcomes.settle(at, Outcome::Stale);
            }
        }
        Ok(())
    }

    /// Sends the `open` changes. If the zone takes no new record at all, it stops and gives the error. So it does at the
    /// first change that does not fit, in a zone that `was_full` a moment ago.
    async fn send(
        &self,
        write: &mut Write<'_>,
        open: Vec<usize>,
        was_full: Option<&Error>,
    ) -> Result<Option<Error>, Error> {
        let (changes, fence) = (write.changes, write.fence);
        let room = if self.client.has_kerberos() { ROOM_WITH_KERBEROS } else { ROOM };
        let mut batches = Batches::pack(open.into_iter().map(|at| (at, [write.updates[at].size(&self.zone)])), [room]);
        let mut found = Findings { granted: was_full.is_some(), writable: was_full.is_some(), too_large: None };
        while let Some(mut batch) = batches.pop() {
            // Finding each of a thousand such names by halving would take two thousand updates.
            for at in batch.extract_if(.., |at| found.too_large.is_some_and(|size| largest_set(&changes[*at]) >= size))
            {
                write.outcomes.settle(at, Outcome::Refused(self.too_large(&changes[at])));
            }
            if batch.is_empty() {
                continue;
            }
            let parts: Vec<_> = batch.iter().map(|&at| &write.updates[at]).collect();
            let Some(request) = self.request(&parts).filter(|request| request.0.len() <= room + HEAD_ROOM) else {
                if let Some(at) = batches.bisect(batch) {
                    let why = format!("{} has more records than fit in one DNS message", changes[at].name);
                    write.outcomes.settle(at, Outcome::Refused(why));
                }
                continue;
            };
            let reply = self.client.ask(request, Purpose::Write, Some(fence)).await?;
            if reply.code == ResponseCode::NoError {
                (found.granted, found.writable) = (true, true);
                if reply.is_echo {
                    // Only signed queries can tell what became of these.
                    for at in batch {
                        write.outcomes.settle(at, Outcome::Stale);
                    }
                } else {
                    self.verify(write, batch).await?;
                }
                continue;
            }
            let is_failure = reply.code == ResponseCode::ServFail;
            let largest = batch.iter().map(|&at| largest_set(&changes[at])).max().unwrap_or(0);
            if !reply.is_unmet() {
                match self.clear_zone(is_failure && largest <= BIND_SET_LIMIT, &mut found, fence).await {
                    Ok(()) => {}
                    Err(error) if is_failure && error.kind == ErrorKind::Unreachable => return Ok(Some(error)),
                    Err(error) => return Err(error),
                }
            }
            let Some(at) = batches.bisect(batch) else { continue };
            let outcome = if reply.is_unmet() {
                self.unmet(&write.updates[at]).await?
            } else if is_failure && largest <= BIND_SET_LIMIT && was_full.is_some() {
                return Ok(was_full.cloned());
            } else {
                found.too_large = (is_failure && largest > BIND_SET_LIMIT).then_some(largest).or(found.too_large);
                Outcome::Refused(self.refusal(&changes[at], &reply))
            };
            write.outcomes.settle(at, outcome);
        }
        Ok(None)
    }

    pub(super) fn request(&self, parts: &[&Update]) -> Option<Request> {
        let prerequisites = parts.iter().flat_map(|update| update.prerequisites());
        Request::update(&self.zone, prerequisites, parts.iter().flat_map(|update| &update.actions))
    }

    /// Fails if the server would turn down any update of a marker, or with `adds` any that adds a record.
    async fn clear_zone(&self, adds: bool, found: &mut Findings, fence: &Fence) -> Result<(), Error> {
        if !std::mem::replace(&mut found.granted, true) {
            self.check_grant(Purpose::Write, Some(fence)).await?;
        }
        // A server that cannot write its journal still takes an update that changes nothing.
        if adds && !std::mem::replace(&mut found.writable, true) {
            let edit = canary(&self.marker_domain)?;
            let mut actions = vec![Entry::any(&edit.name, RecordType::TXT)];
            actions.extend(Update::unguarded([&edit], &self.known.lock().spellings).actions);
            self.must_take(&actions, Purpose::Write, Some(fence)).await?;
            self.check_grant(Purpose::Write, Some(fence)).await?;
        }
        Ok(())
    }

    /// Deletes the canary, which is not there: an update that needs the right to write markers and changes nothing.
    pub(super) async fn check_grant(&self, purpose: Purpose, fence: Option<&Fence>) -> Result<(), Error> {
        self.must_take(&[Entry::any(&canary(&self.marker_domain)?.name, RecordType::TXT)], purpose, fence).await
    }

    async fn must_take(&self, actions: &[Entry], purpose: Purpose, fence: Option<&Fence>) -> Result<(), Error> {
        let Some(request) = Request::update(&self.zone, [], actions) else { return Ok(()) };
        let reply = self.client.ask(request, purpose, fence).await?;
        self.verdict(&reply, purpose).await.map(drop)
    }

    /// Whether the zone meets the prerequisites.
    pub(super) async fn holds(&self, prerequisites: &[&Entry], purpose: Purpose) -> Result<bool, Error> {
        let Some(request) = Request::update(&self.zone, prerequisites.iter().copied(), []) else { return Ok(false) };
        let reply = self.client.ask(request, purpose, None).await?;
        self.verdict(&reply, purpose).await
    }

    /// Whether the prerequisites held, for an update against which a sound zone can have nothing else.
    pub(super) async fn verdict(&self, reply: &Reply, purpose: Purpose) -> Result<bool, Error> {
        if reply.code == ResponseCode::NoError || reply.is_unmet() {
            return Ok(!reply.is_unmet());
        }
        self.serial(purpose).await?;
        Err(match reply.code {
            ResponseCode::Refused | ResponseCode::NotAuth | ResponseCode::NotImp => self.no_grant(),
            _ => ErrorKind::Unreachable.because(format!(
                "{} answers {} to any update of {}; see its log, and check that it can write the zone's journal and that \
                 the zone is not full{}",
                self.client.server(),
                reply.code_name(),
                self.zone,
                if self.client.has_kerberos() { ", or on Samba that the account has a grant to create names in it" } else { "" }
            )),
        })
    }

    /// Finds which of one change's prerequisites failed.
    async fn unmet(&self, update: &Update) -> Result<Outcome, Error> {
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
            ResponseCode::Refused if change.after(Type::Mx).is_some() => format!(
                "{server} refuses the MX records of {name} ({code}): the grant of {} does not cover them, or a \
                 mail server in the zone has no address (BIND's check-integrity)",
                self.client.signer_name()
            ),
            // Samba answers SERVFAIL where its directory denies the write.
            ResponseCode::Refused | ResponseCode::ServFail
                if self.client.has_kerberos() && largest_set(change) <= BIND_SET_LIMIT =>
            {
                format!(
                    "{server} refuses to update {name} ({code}), most likely since {} has no grant for it; in Active Directory a name \
                 belongs to the account that made it, so give ours the right to change it, and in BIND widen update-policy",
                    self.client.signer_name()
                )
            }
            ResponseCode::Refused | ResponseCode::NotAuth => format!(
                "{server} refuses to update {name} ({code}): the grant of {} does not cover this name or type, or \
                 the server does not take it for a host name (BIND's check-names){}",
                self.client.signer_name(),
                if change.creates_cname() {
                    ", or a CNAME cannot stand beside its other records (PowerDNS)"
                } else {
                    ""
                }
            ),
            ResponseCode::ServFail => self.too_large(change),
            _ => format!("{server} takes other updates, but not that of {name} ({code}); see its log"),
        }
    }

    fn too_large(&self, change: &Change) -> String {
        format!(
            "{} takes other updates, but not that of {} (SERVFAIL), which has {} records of one type; BIND's \
             max-records-per-type is {BIND_SET_LIMIT} by default, and max-records may leave too little room in the zone",
            self.client.server(),
            change.name,
            largest_set(change)
        )
    }
}

/// How the number of the zone's records after the change compares with that before it.
fn growth(change: &Change) -> Ordering {
    let count = |side: fn(&Edit) -> &Option<RecordSet>| -> usize {
        let edits = change.records.iter().chain([&change.marker]).chain(&change.retired);
        edits.flat_map(side).map(|set| set.values.len()).sum()
    };
    count(|edit| &edit.after).cmp(&count(|edit| &edit.before))
}

fn largest_set(change: &Change) -> usize {
    change.records.iter().filter_map(|edit| edit.after.as_ref()).map(|set| set.values.len()).max().unwrap_or(0)
}
