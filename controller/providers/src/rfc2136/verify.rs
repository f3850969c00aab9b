//! Reads back what an update has left in the zone. A server may say NOERROR and still drop a record (RFC 2136, section
//! 3.4.2.2), trim a set or cap a TTL.

use std::collections::BTreeMap;

use hickory_proto::op::ResponseCode;
use nameplate_core::{
    provider::{Change, Edit, Error, Fence, Outcome, Purpose},
    record::{RecordSet, Records, Type},
};

use super::{
    Rfc2136,
    reply::Data,
    request::Request,
    update::{Update, Write, record_type},
};
use crate::{
    batch::Batches,
    change::{is_part_of, publishes, same_values},
};

impl Rfc2136 {
    /// Settles the changes of an update that the server took. One more update, of prerequisites alone, usually shows that
    /// all their values were kept.
    pub(super) async fn verify(&self, write: &mut Write<'_>, batch: Vec<usize>) -> Result<(), Error> {
        for change in batch.iter().map(|&at| &write.changes[at]) {
            let cuts = &mut self.known.lock().cuts;
            if publishes(change) && !change.is_delegation() {
                cuts.clear_path(&change.name, &self.zone);
            }
            cuts.follow(change);
        }
        let (mut kept, doubtful): (Vec<_>, Vec<_>) =
            batch.into_iter().partition(|&at| write.updates[at].proof.is_empty());
        let mut batches = Batches::pack(doubtful.into_iter().map(|at| (at, [])), []);
        let mut has_resent = false;
        while let Some(batch) = batches.pop() {
            let proof: Vec<_> = batch.iter().flat_map(|&at| &write.updates[at].proof).collect();
            if self.holds(&proof, Purpose::Verify).await? {
                kept.extend(batch);
            } else if !std::mem::replace(&mut has_resent, true) && self.resend_cnames(write, &batch).await? {
                batches.retry(batch);
            } else if let Some(at) = batches.bisect(batch) {
                let outcome = self.read_back(&write.changes[at], write.fence).await?;
                write.outcomes.settle(at, outcome);
            }
        }
        let changes: Vec<_> = kept.iter().map(|&at| &write.changes[at]).collect();
        for (at, outcome) in kept.into_iter().zip(self.check_ttls(&changes).await?) {
            write.outcomes.settle(at, outcome);
        }
        Ok(())
    }

    /// Knot drops a CNAME that takes the place of signed records, since their signatures are still at the name during
    /// that update. They are gone after it, so the CNAME is sent again by itself. Says whether any was taken.
    async fn resend_cnames(&self, write: &Write<'_>, batch: &[usize]) -> Result<bool, Error> {
        let rest_of = |change: &Change| {
            let rest = |edit: &Edit| {
                let before = edit.after.clone().filter(|_| edit.kind != Type::Cname);
                Edit { before, ..edit.clone() }
            };
            let edits: Vec<_> = change.records.iter().chain([&change.marker]).map(rest).collect();
            Update::unguarded(&edits, &self.known.lock().spellings)
        };
        let takes_a_place = |change: &&Change| {
            change.creates_cname() && change.edits_in(&self.zone).any(|edit| edit.name == change.name && edit.removes())
        };
        let updates: Vec<_> = batch.iter().map(|&at| &write.changes[at]).filter(takes_a_place).map(rest_of).collect();
        let mut batches = Batches::pack((0..updates.len()).map(|at| (at, [])), []);
        let mut is_taken = false;
        while let Some(batch) = batches.pop() {
            if let Some(request) = self.request(&batch.iter().map(|&at| &updates[at]).collect::<Vec<_>>())
                && self.client.ask(request, Purpose::Write, Some(write.fence)).await?.code == ResponseCode::NoError
            {
                is_taken = true;
            } else {
                batches.bisect(batch);
            }
        }
        Ok(is_taken)
    }

    /// The outcome of a change that the zone does not show whole. Unless each set has some of its values, it is undone.
    async fn read_back(&self, change: &Change, fence: &Fence) -> Result<Outcome, Error> {
        let edits: Vec<_> = change.edits_in(&self.zone).cloned().collect();
        let mut names: Vec<_> = edits.iter().map(|edit| edit.name.clone()).collect();
        names.sort();
        names.dedup();
        let Ok(found) = self.query(&names, Purpose::Verify).await?.into_iter().collect::<Result<Vec<_>, _>>() else {
            return Ok(Outcome::Stale);
        };
        let found: BTreeMap<_, _> = names.into_iter().zip(found).collect();
        let stored = |edit: &Edit| found.get(&edit.name).and_then(|records| records.get(&edit.kind));
        let differing: Vec<_> = edits.iter().filter(|edit| !same_values(stored(edit), edit.after.as_ref())).collect();
        let is_trimmed = |edit: &&Edit| change.records.contains(edit) && is_part_of(stored(edit), edit.after.as_ref());
        let is_anothers = |edit: &&Edit| {
            stored(edit).is_some() && !same_values(stored(edit), edit.before.as_ref()) && !is_trimmed(edit)
        };
        if differing.is_empty() || differing.iter().any(is_anothers) {
            return Ok(Outcome::Stale);
        } else if differing.iter().all(is_trimmed) {
            let records = change.records.iter().filter_map(|edit| Some((edit.kind, stored(edit)?.clone())));
            return Ok(Outcome::Altered(records.collect()));
        }
        let invert = |edit: &Edit| Edit { before: stored(edit).cloned(), after: edit.before.clone(), ..edit.clone() };
        let inverse = Update::unguarded(&edits.iter().map(invert).collect::<Vec<_>>(), &self.known.lock().spellings);
        let Some(request) = self.request(&[&inverse]) else { return Ok(Outcome::Stale) };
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

    /// The outcomes of changes whose values were all kept. No prerequisite can test a TTL, but a server's bounds on it
    /// are the same for the whole zone, so one query for each TTL in doubt tells what became of it.
    async fn check_ttls(&self, changes: &[&Change]) -> Result<Vec<Outcome>, Error> {
        let kept = self.known.lock().kept_ttls.clone();
        let in_doubt = |edit: &Edit| {
            let ttl = edit.after.as_ref()?.ttl;
            let is_sure = match &edit.before {
                Some(before) => before.ttl == ttl,
                None => kept.as_ref().is_some_and(|kept| kept.contains(&ttl)),
            };
            (!is_sure).then_some(ttl)
        };
        let edits = changes.iter().flat_map(|change| &change.records);
        let samples: BTreeMap<_, _> = edits.filter_map(|edit| Some((in_doubt(edit)?, edit))).collect();
        let queries: Vec<_> = samples.values().map(|edit| Request::query(&edit.name, record_type(edit.kind))).collect();
        let mut replaced = BTreeMap::new();
        for ((asked, edit), reply) in samples.into_iter().zip(self.client.ask_all(&queries, Purpose::Verify).await?) {
            // A delegation's own records come as a referral.
            let referral = reply.authorities.iter().filter(|_| edit.kind == Type::Ns);
            let mut answers = reply.answers.iter().chain(referral).filter(|found| found.name == edit.name);
            let Some(found) = answers.find(|found| matches!(found.data, Data::Value(..) | Data::Text(..))) else {
                continue;
            };
            let kept = &mut self.known.lock().kept_ttls;
            let range = kept.take().filter(|_| found.ttl == asked).unwrap_or(found.ttl..=found.ttl);
            *kept = Some(found.ttl.min(*range.start())..=found.ttl.max(*range.end()));
            replaced.extend((found.ttl != asked).then_some((asked, found.ttl)));
        }
        let outcome = |change: &&Change| {
            let new_ttl = |edit: &Edit| replaced.get(&in_doubt(edit)?).copied();
            if change.records.iter().all(|edit| new_ttl(edit).is_none()) {
                return Outcome::Done;
            }
            let stored = |edit: &Edit| {
                let set = edit.after.clone()?;
                Some((edit.kind, RecordSet { ttl: new_ttl(edit).unwrap_or(set.ttl), ..set }))
            };
            Outcome::Altered(change.records.iter().filter_map(stored).collect::<Records>())
        };
        Ok(changes.iter().map(outcome).collect())
    }
}
