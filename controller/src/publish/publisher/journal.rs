//! What people are told of the publisher's work: each change with its cause, and the names that are leaving.

use nameplate_core::{
    decide::{Decision, Verdict, Wait},
    history::{Cause, Made},
    names::{Row, State},
    plan::Action,
    record::Records,
    routing::without_siblings,
    time::{Millis, rfc3339},
};
use nameplate_intent::{
    SetKey,
    ledger::{DeletionState, Holder, SetEntry},
};

use super::{
    Publisher,
    outcome::{Job, Write},
};
use crate::{history, state::Departure};

/// The cause of a change, with the user behind it, where the key's entry tells that. `old` is from before the decision.
pub fn cause_in(old: Option<&SetEntry>, decision: &Decision) -> Option<(Cause, Option<String>)> {
    let (old, new) = (old?, decision.entry.as_ref());
    let is_moved = new.is_some_and(|new| new.holder != old.holder);
    if let Some(transfer) = old.transfer().filter(|it| new.and_then(|new| new.namespace()) == Some(&it.to)) {
        return Some((Cause::Transfer, transfer.by.clone()));
    }
    let ends = is_moved || matches!(decision.verdict, Verdict::Delete(_));
    let is_approved = (ends && old.deletion.is_some_and(|deletion| deletion.state == DeletionState::Approved))
        || old.parting.as_ref().is_some_and(|parting| !parting.is_held());
    let pending = old.pending.as_deref();
    match decision.verdict {
        _ if is_approved => Some((Cause::Approval, pending.and_then(|pending| pending.approved_by.clone()))),
        Verdict::Delete(_) => Some((Cause::GraceEnd, None)),
        _ => (is_moved && pending.is_some_and(|pending| pending.free_at.is_some())).then_some((Cause::GraceEnd, None)),
    }
}

impl Publisher {
    /// Logs a change that has been made, and remembers it.
    pub(super) fn tell_change(&mut self, write: &Write, [old, new]: [&Records; 2], is_repair: bool, now: Millis) {
        let key = &write.job.key;
        let (cause, by) = match (&write.action, write.cause.clone()) {
            (Some(Action::Adopt(_)), _) => (Cause::Adoption, None),
            (_, Some(told)) => told,
            _ if is_repair => (Cause::Repair, None),
            (Some(Action::Update), _) if self.queue.track(key).since.is_none() => (Cause::Resync, None),
            _ => (Cause::Object, None),
        };
        let (what, from) = match &write.action {
            _ if write.is_amendment => ("told the name's peers that we have no address for it", None),
            _ if cause == Cause::Repair => ("put back what someone else had changed", None),
            Some(Action::Adopt(from)) => ("adopted", from.adopt_from()),
            Some(Action::Join) => ("joined a peer's name", None),
            Some(_) => ("published", None),
            None => ("deleted", None),
        };
        let (old, new) = (without_siblings(key, old), without_siblings(key, new));
        let mut state = self.task.state.lock();
        let made = state.update(|index| index.made(self.task.zone, key, &write.job.desired, [old, new]));
        let made = Made { cause, by, ..made };
        let line = state.history.record(self.task.zone(), &made, now);
        drop(state);
        history::log(self.task.zone(), &made, &line, what, from.as_deref());
    }

    /// Lists a key that waits for its deletion and that no object of its holder would list.
    pub(super) fn list_departure(&self, job: &Job, wait: Wait) {
        let (state, message) = match wait {
            Wait::Grace(end) => {
                (State::Leaving, format!("nothing asks for it, so it is deleted at {}", rfc3339(end / 1000 * 1000)))
            }
            Wait::Watches | Wait::Brake | Wait::Read => return,
            Wait::Objects => {
                (State::Leaving, "an object that may want it cannot be read, is left alone or lacks its Gateway".into())
            }
            Wait::Target => (State::Leaving, "the name that it points at has yet to go".into()),
            Wait::Transfer => {
                (State::Leaving, "it keeps its answer for the namespace that it is transferred to".into())
            }
            Wait::Approval(_) => (State::Held, "its deletion waits for `nameplate approve-deletions`".into()),
        };
        if job.has_lost_address {
            return self.unlist_departure(&job.key);
        }
        let records =
            self.queue.observed(&job.key).map(|it| without_siblings(&job.key, &it.records)).unwrap_or_default();
        let rows = Row { message: Some(message), ..Row::new(state) }.at(self.task.zone().id(), &job.key, &records);
        let mut shared = self.task.state.lock();
        let namespace = match &job.desired.holder {
            Some(Holder::Namespace(namespace)) => Some(namespace.clone()),
            _ => shared.index().zones()[self.task.zone].headless_service(&job.key).map(|it| it.namespace.to_string()),
        };
        shared.zone(self.task.zone).departures.insert(job.key.clone(), Departure { namespace, rows });
    }

    pub(super) fn unlist_departure(&self, key: &SetKey) {
        self.task.state.lock().zone(self.task.zone).departures.remove(key);
    }

    /// The key has come to rest, so no later change is the doing of the objects that have stopped asking for it.
    pub(super) fn close_journal(&self, key: &SetKey) {
        let mut state = self.task.state.lock();
        state.zone(self.task.zone).departures.remove(key);
        state.update(|index| index.forget_departed(self.task.zone, key));
    }
}
