//! What the publisher knows about each key, and which it must look at next.

use std::{
    collections::{BTreeSet, HashMap},
    time::{Duration, Instant},
};

use nameplate_core::{backoff::Backoff, plan::Observed, time::Millis};
use nameplate_intent::SetKey;

use crate::{fair_queue::FairQueue, state::Counts};

/// The most keys in one round, which bounds the wait of a change that comes during a burst.
const BATCH: usize = 500;
const KEY_RETRY: Backoff = Backoff::new(Duration::from_secs(2), Duration::from_mins(5));

#[derive(Debug, Default)]
pub struct WorkQueue {
    keys: HashMap<SetKey, Tracked>,
    /// Keys that changed. They go before the rest.
    urgent: Lane,
    /// Keys from a resync of the zone.
    background: Lane,
    /// Keys whose grace is over. They wait until the brake has seen every other key that is going.
    deferred: Lane,
    timers: BTreeSet<(Millis, SetKey)>,
    counts: Counts,
}

#[derive(Debug)]
pub struct Tracked {
    /// What the zone holds, as far as we know. Every write is conditional on it.
    pub observed: Option<Observed>,
    /// When the change that is still to be published was noticed.
    pub since: Option<Instant>,
    pub backoff: Backoff,
    /// Writes in a row that found the zone changed.
    pub stale: u8,
    state: State,
    timer: Option<Millis>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Pending,
    Published,
    Blocked,
    Leaving,
    Held,
}

/// The keys that wait for the same reason.
#[derive(Debug, Default)]
struct Lane(FairQueue<SetKey>);

impl Lane {
    fn push(&mut self, key: &SetKey) {
        self.0.push(&"".into(), key.clone());
    }

    /// Moves keys into `batch` until that is full, and says whether none is left.
    fn fill(&mut self, batch: &mut BTreeSet<SetKey>) -> bool {
        batch.extend(std::iter::from_fn(|| self.0.pop()).take(BATCH - batch.len()).collect::<Vec<_>>());
        self.0.is_empty()
    }
}

impl WorkQueue {
    /// What the zone holds for `key`, if that is known.
    pub fn observed(&self, key: &SetKey) -> Option<&Observed> {
        self.keys.get(key)?.observed.as_ref()
    }

    pub fn track(&mut self, key: &SetKey) -> &mut Tracked {
        self.keys.entry(key.clone()).or_insert_with(|| {
            self.counts.pending += 1;
            Tracked { observed: None, since: None, backoff: KEY_RETRY, stale: 0, state: State::Pending, timer: None }
        })
    }

    pub fn keys(&self) -> impl Iterator<Item = &SetKey> {
        self.keys.keys()
    }

    pub fn forget(&mut self, key: &SetKey) {
        self.set(key, State::Pending, None);
        self.keys.remove(key);
        self.counts.pending -= 1;
    }

    /// Records where a key stands and when to look at it again, and says whether the state is new.
    pub fn set(&mut self, key: &SetKey, state: State, timer: Option<Millis>) -> bool {
        let tracked = self.track(key);
        let (old, old_timer) =
            (std::mem::replace(&mut tracked.state, state), std::mem::replace(&mut tracked.timer, timer));
        *count(&mut self.counts, old) -= 1;
        *count(&mut self.counts, state) += 1;
        if let Some(at) = old_timer {
            self.timers.remove(&(at, key.clone()));
        }
        self.timers.extend(timer.map(|at| (at, key.clone())));
        old != state
    }

    /// Queues a key whose claims changed at `since`.
    pub fn changed(&mut self, key: &SetKey, since: Instant) {
        let tracked = self.track(key);
        tracked.since.get_or_insert(since);
        // Someone may have cleared the way, and touching the annotation is how they would ask for another look.
        if tracked.state == State::Blocked {
            tracked.observed = None;
        }
        self.urgent.push(key);
    }

    /// Queues a key for the next batch.
    pub fn push(&mut self, key: &SetKey) {
        self.urgent.push(key);
    }

    /// Queues a key from a resync, with what the listing has for it if there is one.
    pub fn resynced(&mut self, key: &SetKey, observed: Option<Observed>) {
        self.track(key).observed = observed;
        self.background.push(key);
    }

    /// Queues a deletion behind every other key.
    pub fn defer(&mut self, key: &SetKey) {
        self.deferred.push(key);
    }

    /// The next keys to look at, and whether no others are waiting but deferred ones.
    pub fn batch(&mut self, now: Millis) -> (BTreeSet<SetKey>, bool) {
        while self.timers.first().is_some_and(|(at, _)| *at <= now) {
            self.timers.pop_first().inspect(|(_, key)| self.urgent.push(key));
        }
        let mut batch = BTreeSet::new();
        let is_all = self.urgent.fill(&mut batch) && self.background.fill(&mut batch);
        if is_all {
            self.deferred.fill(&mut batch);
        }
        (batch, is_all)
    }

    /// Whether keys from a resync, or deletions that waited for those, are still waiting.
    pub fn has_backlog(&self) -> bool {
        !self.background.0.is_empty() || !self.deferred.0.is_empty()
    }

    /// When a key next needs a look.
    pub fn next(&self) -> Option<Millis> {
        let is_waiting = [&self.urgent, &self.background, &self.deferred].iter().any(|queue| !queue.0.is_empty());
        if is_waiting { Some(0) } else { self.timers.first().map(|(at, _)| *at) }
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }
}

fn count(counts: &mut Counts, state: State) -> &mut usize {
    match state {
        State::Pending => &mut counts.pending,
        State::Published => &mut counts.published,
        State::Blocked => &mut counts.blocked,
        State::Leaving => &mut counts.leaving,
        State::Held => &mut counts.held,
    }
}
