//! What only a built-in zone does: it keeps its own holders, decides on its keys, and answers with the result.

use std::{borrow::Cow, collections::HashMap};

use nameplate_core::{
    claim::{Claims, Loss},
    decide::{Decision, Facts, Verdict, answer, decide},
    problem::Problem,
    record::Records,
};
use nameplate_intent::{
    SetKey,
    config::Source,
    ledger::{SetEntry, Transfer},
};

use super::{Settled, ZoneIndex};
use crate::{changes::Changes, report::Status};

impl ZoneIndex {
    /// The record sets of `key` that it answers with now.
    pub(super) fn served_at(&self, key: &SetKey) -> Records {
        let mut records = self.records(key.name());
        records.retain(|kind, _| key.types().contains(kind));
        records
    }

    /// The holders of a built-in zone's names.
    pub fn entries(&self) -> &HashMap<SetKey, SetEntry> {
        &self.entries
    }

    pub(crate) fn set_transfer(&mut self, key: &SetKey, transfer: Option<Transfer>) {
        if let Some(entry) = self.entries.get_mut(key) {
            entry.edit_pending(|pending| pending.transfer = transfer);
        }
    }

    /// The decision on a key of a built-in zone. The holder is the one in `recorded`, the leader's ledger, if that
    /// gives the key any records here, and otherwise the one that this replica knows.
    pub fn decide(&self, key: &SetKey, recorded: Option<&SetEntry>) -> Decision {
        let mut claims = self.claims(key);
        if let Claims::Objects(claims) = &mut claims {
            let is_vetoed = |it: &Problem| {
                matches!(it, Problem::Lost { loss: Loss::Loop(_) | Loss::LongChain, .. } | Problem::Refused { .. })
            };
            claims.retain(|(id, _)| !matches!(self.status(key, id), Some((_, Status::Failed(it))) if is_vetoed(it)));
        }
        self.decide_among(key, &claims, recorded)
    }

    /// The same, from these claims, of which only those are left out that another holder bars.
    pub(crate) fn decide_among(&self, key: &SetKey, claims: &Claims<'_>, recorded: Option<&SetEntry>) -> Decision {
        let entry_of =
            |other: &SetKey| Some(recorded.filter(|_| other == key).or(self.entries.get(other))?.entry.clone());
        self.barred(key, false, entry_of).decide(claims, |claims| self.decide_unguarded(key, claims, recorded))
    }

    fn decide_unguarded(&self, key: &SetKey, claims: &Claims<'_>, recorded: Option<&SetEntry>) -> Decision {
        let has_records = |entry: &&SetEntry| {
            let desired = claims.desired(&self.config, entry.holder.as_ref());
            !desired.records.is_empty() || (desired.keeps_answer() && entry.answer.is_some())
        };
        let mut entry = recorded.filter(has_records).or(self.entries.get(key)).map(Cow::Borrowed);
        if let Some(entry) = entry.as_mut().filter(|_| claims.each().any(|(_, claim)| claim.keeps_answer())) {
            // The ledger may have room for only a part of the answer, and this replica may still know the whole.
            let own = answer(&self.served_at(key));
            let is_known = |target| own.as_ref().is_some_and(|own| own.targets.contains(target));
            if entry.answer.as_ref().is_none_or(|recorded| recorded.targets.iter().all(is_known)) {
                entry.to_mut().answer = own;
            }
        }
        decide(Facts { zone: &self.config, key, claims, entry: entry.as_deref(), remote: None })
    }

    /// Has a built-in zone answer with what was decided, from now on.
    pub(crate) fn serve(&mut self, key: &SetKey, decision: Decision, changes: &mut Changes) {
        let Decision { desired, entry, verdict, .. } = decision;
        self.tell_served(key, &desired, changes);
        self.table.write().set_key(key, &desired.records, desired.source != Source::DnsEndpoints);
        match entry {
            Some(entry) => self.entries.insert(key.clone(), entry),
            None => self.entries.remove(key),
        };
        let status = match verdict {
            Verdict::Problem(problem) => Status::Failed(problem.into()),
            _ => Status::Published { written: changes.is_leading() },
        };
        let settled = Settled { revision: self.revision, desired: &desired, status, keep_published: false };
        self.settle_claims(key, &settled, changes);
    }
}
