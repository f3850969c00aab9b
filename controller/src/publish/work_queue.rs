//! What the publisher knows about each key, and which it must look at next.
//!
//! A change waits for the batch that is in flight, and then for its own. So namespaces take turns within a batch, and
//! the keys that make a batch slow go in small batches of their own: large sets, and names that the service refuses.

#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use nameplate_core::{
    backoff::Backoff,
    plan::{Observed, PackedObserved},
    time::Millis,
};
use nameplate_intent::SetKey;

use crate::{fair_queue::FairQueue, state::Counts};

/// The room in a batch, counted in ordinary keys.
const BATCH: usize = 500;
/// The room in a batch that goes ahead of waiting changes.
const SMALL_BATCH: usize = 64;
/// A set with more values than this is large.
const MOST_VALUES: u16 = 16;
/// A large set's room grows with the square of its values, and for so many it equals their number. So modest sets still
/// fill a cloud API's request, and the largest go nearly alone.
const VALUES_AT_PAR: usize = 100;
/// The room for a key that is likely to be refused. A provider finds such keys by sending parts of the batch again.
const REFUSED_ROOM: usize = 250;
/// The room for a key that changes again within [`BUSY_FOR`] of its last write.
const BUSY_ROOM: usize = 16;
const BUSY_FOR: Millis = 5000;
/// How long slow changes rest after a batch of them that entered new names. Each such batch waits for a write of the
/// ledger, however small it is, so back to back they would hold up every other change.
const REST: Millis = 500;
/// They rest only if there was another change within this time.
const CONTENDED_FOR: Millis = 1000;
/// A lane that has been passed over for so many batches goes next, so that endless changes starve nothing.
const MOST_PASSES: u8 = 4;
const KEY_RETRY: Backoff = Backoff::new(Duration::from_secs(2), Duration::from_mins(5));

#[derive(Debug, Default)]
pub struct WorkQueue {
    keys: HashMap<SetKey, Tracked>,
    /// By key: the keys that rest on its claims, and that go into the next batch after it.
    followers: HashMap<SetKey, HashSet<SetKey>>,
    /// In the order of [`Lane`].
    lanes: [Waiting; 4],
    timers: BTreeSet<(Millis, SetKey)>,
    /// The timers of the keys that were refused.
    retries: BTreeSet<(Millis, SetKey)>,
    /// The keys whose deletion waits for the watches.
    unwatched: HashSet<SetKey>,
    /// The namespaces that had a key refused in their last batch. Their other keys may well be refused too.
    suspects: HashSet<Arc<str>>,
    /// Until when other changes are to be expected, since there just were some.
    contended_until: Millis,
    /// Until when slow changes rest.
    resting_until: Millis,
    counts: Counts,
}

/// Why a key waits, the most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// Its claims have changed, or its time has come.
    Changes,
    /// The same, but it is large or likely to be refused.
    SlowChanges,
    /// It is to be compared with the zone.
    Resync,
    /// The service has refused it.
    Retries,
}

const LANES: [Lane; 4] = [Lane::Changes, Lane::SlowChanges, Lane::Resync, Lane::Retries];

#[derive(Debug, Default)]
struct Waiting {
    queue: FairQueue<SetKey>,
    /// For how many batches in a row another lane has gone first.
    passes: u8,
}

#[derive(Debug)]
pub struct Tracked {
    /// What the zone holds, as far as we know. Every write is conditional on it.
    pub observed: Option<Box<PackedObserved>>,
    /// When the change that is still to be published was noticed.
    pub since: Option<Instant>,
    /// Whose turn it waits for. A Node's names have the empty namespace.
    pub namespace: Arc<str>,
    /// How many values are asked for.
    pub values: u16,
    /// When it was last written.
    pub written: Millis,
    /// Writes in a row that found the zone changed.
    pub stale: u8,
    /// Whether it was written, and its objects have yet to hear that it is published.
    pub is_unannounced: bool,
    state: State,
    timer: Option<Millis>,
    /// Set while the service refuses it.
    refused: Option<Box<Backoff>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Pending,
    Published,
    Blocked,
    Leaving,
    Held,
}

impl Tracked {
    pub fn observe(&mut self, observed: Option<Observed>) {
        self.observed = observed.map(|observed| Box::new(observed.into()));
    }
}

impl WorkQueue {
    /// What the zone holds for `key`, if that is known.
    pub fn observed(&self, key: &SetKey) -> Option<Observed> {
        Some(self.keys.get(key)?.observed.as_ref()?.unpack())
    }

    /// Whether that is known.
    pub fn is_observed(&self, key: &SetKey) -> bool {
        self.keys.get(key).is_some_and(|tracked| tracked.observed.is_some())
    }

    /// Whether the key was published, and no claim on it has changed since.
    pub fn is_settled(&self, key: &SetKey) -> bool {
        self.keys.get(key).is_some_and(|tracked| tracked.state == State::Published && tracked.since.is_none())
    }

    pub fn track(&mut self, key: &SetKey) -> &mut Tracked {
        self.keys.entry(key.clone()).or_insert_with(|| {
            self.counts.pending += 1;
            Tracked {
                observed: None,
                since: None,
                namespace: Arc::default(),
                values: 0,
                written: 0,
                stale: 0,
                is_unannounced: false,
                state: State::Pending,
                timer: None,
                refused: None,
            }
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
        let was_refused = tracked.refused.take().is_some();
        *count(&mut self.counts, old) -= 1;
        *count(&mut self.counts, state) += 1;
        if let Some(at) = old_timer {
            (if was_refused { &mut self.retries } else { &mut self.timers }).remove(&(at, key.clone()));
        }
        self.unwatched.remove(key);
        self.timers.extend(timer.map(|at| (at, key.clone())));
        old != state
    }

    /// Puts a deletion off until the watches are current, and at most until `at`.
    pub fn await_watches(&mut self, key: &SetKey, at: Millis) {
        self.set(key, State::Leaving, Some(at));
        self.unwatched.insert(key.clone());
    }

    /// If any deletions wait for the watches, and `are_current` says that they are, queues those deletions.
    pub fn resume_deletions(&mut self, are_current: impl FnOnce() -> bool) {
        if !self.unwatched.is_empty() && are_current() {
            for key in &std::mem::take(&mut self.unwatched) {
                self.push(key);
            }
        }
    }

    /// Records that the service has refused a key, which is tried again on its own back-off. Says whether that is new.
    pub fn refuse(&mut self, key: &SetKey, now: Millis) -> bool {
        let earlier = self.track(key).refused.clone();
        self.set(key, State::Blocked, None);
        let mut backoff = earlier.clone().unwrap_or_else(|| Box::new(KEY_RETRY));
        let at = nameplate_core::time::after(now, backoff.next_wait());
        let tracked = self.track(key);
        (tracked.refused, tracked.timer) = (Some(backoff), Some(at));
        self.retries.insert((at, key.clone()));
        self.suspect(key);
        earlier.is_none()
    }

    /// Notes that a write of this key was refused, so that its namespace gets little room in its next batch.
    pub fn suspect(&mut self, key: &SetKey) {
        let namespace = self.track(key).namespace.clone();
        self.suspects.insert(namespace);
    }

    pub fn is_refused(&self, key: &SetKey) -> bool {
        self.keys.get(key).is_some_and(|tracked| tracked.refused.is_some())
    }

    /// Tries two refused keys again now, since a zone that was full may have room. Each that gets in calls this again.
    pub fn retry_early(&mut self) {
        for _ in 0..2 {
            self.retries.pop_last().inspect(|(_, key)| self.push_to(Lane::Retries, key));
        }
    }

    /// Queues a key whose claims changed at `since`.
    pub fn changed(&mut self, key: &SetKey, since: Instant) {
        let tracked = self.track(key);
        tracked.since.get_or_insert(since);
        // Someone may have cleared the way, and touching the annotation is how they would ask for another look.
        if tracked.state == State::Blocked {
            tracked.observed = None;
        }
        self.push(key);
    }

    /// Has `key` looked at again whenever `leader` next is.
    pub fn follow(&mut self, leader: SetKey, key: &SetKey) {
        self.followers.entry(leader).or_default().insert(key.clone());
    }

    /// Queues a key as a change.
    pub fn push(&mut self, key: &SetKey) {
        let is_slow = self.keys.get(key).is_some_and(|tracked| self.slow_room(tracked).is_some());
        self.push_to(if is_slow { Lane::SlowChanges } else { Lane::Changes }, key);
    }

    /// Queues a key from a resync, with what the listing has for it if there is one. A refused key keeps its back-off.
    pub fn resynced(&mut self, key: &SetKey, observed: Option<Observed>) {
        self.track(key).observe(observed);
        if !self.is_refused(key) {
            self.push_to(Lane::Resync, key);
        }
    }

    fn push_to(&mut self, lane: Lane, key: &SetKey) {
        let namespace = self.keys.get(key).map(|tracked| tracked.namespace.clone()).unwrap_or_default();
        self.lanes[lane as usize].queue.push(&namespace, key.clone());
    }

    /// The next keys to look at, which are all of one lane.
    pub fn batch(&mut self, now: Millis) -> (Lane, Vec<SetKey>) {
        while self.timers.first().is_some_and(|(at, _)| *at <= now) {
            self.timers.pop_first().inspect(|(_, key)| self.push(key));
        }
        while self.retries.first().is_some_and(|(at, _)| *at <= now) {
            self.retries.pop_first().inspect(|(_, key)| self.push_to(Lane::Retries, key));
        }
        let (lane, mut room) = self.next_lane(now);
        let mut batch = Vec::new();
        while room > 0
            && let Some(key) = self.lanes[lane as usize].queue.pop()
        {
            room = room.saturating_sub(self.keys.get(&key).map_or(1, |tracked| self.room_for(tracked, now)));
            batch.push(key);
        }
        for tracked in batch.iter().filter_map(|key| self.keys.get(key)) {
            self.suspects.remove(&tracked.namespace);
        }
        let followers: Vec<_> = batch.iter().filter_map(|key| self.followers.remove(key)).flatten().collect();
        for follower in followers {
            self.push(&follower);
        }
        if lane == Lane::Changes && !batch.is_empty() {
            self.contended_until = now + CONTENDED_FOR;
        }
        (lane, batch)
    }

    /// Notes that a batch of `lane` has entered new names in the ledger.
    pub fn entered(&mut self, lane: Lane, now: Millis) {
        if lane == Lane::SlowChanges && now < self.contended_until {
            self.resting_until = now + REST;
        }
    }

    /// From when a lane can give a batch, if it has keys.
    fn due(&self, lane: Lane) -> Option<Millis> {
        let at = if lane == Lane::SlowChanges { self.resting_until } else { 0 };
        (!self.lanes[lane as usize].queue.is_empty()).then_some(at)
    }

    /// The lane whose turn it is, and the room in its batch.
    fn next_lane(&mut self, now: Millis) -> (Lane, usize) {
        let waiting = || LANES.into_iter().filter(|lane| self.due(*lane).is_some_and(|at| at <= now));
        let first = waiting().next().unwrap_or(Lane::Changes);
        let next = waiting().find(|lane| self.lanes[*lane as usize].passes >= MOST_PASSES).unwrap_or(first);
        for (lane, waiting) in LANES.into_iter().zip(&mut self.lanes) {
            waiting.passes =
                if lane == next || waiting.queue.is_empty() { 0 } else { waiting.passes.saturating_add(1) };
        }
        (next, if next == first { BATCH } else { SMALL_BATCH })
    }

    fn room_for(&self, tracked: &Tracked, now: Millis) -> usize {
        let is_busy = tracked.since.is_some() && now < tracked.written + BUSY_FOR;
        self.slow_room(tracked).unwrap_or(if is_busy { BUSY_ROOM } else { 1 })
    }

    /// The room for a key that makes its batch slow, or `None` for any other.
    fn slow_room(&self, tracked: &Tracked) -> Option<usize> {
        let may_be_refused = tracked.refused.is_some() || self.suspects.contains(&tracked.namespace);
        let large = (tracked.values > MOST_VALUES).then(|| usize::from(tracked.values).pow(2) / VALUES_AT_PAR);
        large.max(may_be_refused.then_some(REFUSED_ROOM))
    }

    /// Whether keys from a resync are still waiting.
    pub fn has_backlog(&self) -> bool {
        !self.lanes[Lane::Resync as usize].queue.is_empty()
    }

    /// When a key next needs a look.
    pub fn next(&self) -> Option<Millis> {
        let timers = self.timers.first().into_iter().chain(self.retries.first());
        LANES.into_iter().filter_map(|lane| self.due(lane)).chain(timers.map(|(at, _)| *at)).min()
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
