//! What the publisher knows about each name, and which it must look at next.

use std::{
    collections::{BTreeSet, HashMap, HashSet, VecDeque},
    time::{Duration, Instant},
};

use nameplate_intent::Fqdn;

use super::Millis;
use crate::{backoff::Backoff, index::Tally, plan::Seen};

/// The most names in one round, which bounds the wait of a change that comes during a burst.
const BATCH: usize = 500;
const NAME_RETRY: Backoff = Backoff::new(Duration::from_secs(2), Duration::from_mins(5));

#[derive(Debug, Default)]
pub struct Agenda {
    names: HashMap<Fqdn, Tracked>,
    /// Names that changed. They go before the rest.
    urgent: Line,
    /// Names from a survey of the zone.
    background: Line,
    /// Names whose grace is over. They wait until the brake has seen every other name that is going.
    overdue: Line,
    timers: BTreeSet<(Millis, Fqdn)>,
    /// The names that nobody wants, with the end of their grace.
    pub leaving: HashMap<Fqdn, Millis>,
    tally: Tally,
}

#[derive(Debug)]
pub struct Tracked {
    /// What the zone holds, as far as we know. Every write is conditional on it.
    pub seen: Option<Seen>,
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

/// First in, first out, each name once.
#[derive(Debug, Default)]
struct Line {
    order: VecDeque<Fqdn>,
    members: HashSet<Fqdn>,
}

impl Line {
    fn push(&mut self, name: &Fqdn) {
        if self.members.insert(name.clone()) {
            self.order.push_back(name.clone());
        }
    }

    /// Moves names into `batch` until that is full, and says whether none is left.
    fn fill(&mut self, batch: &mut BTreeSet<Fqdn>) -> bool {
        while let Some(name) = self.order.pop_front_if(|_| batch.len() < BATCH) {
            self.members.remove(&name);
            batch.insert(name);
        }
        self.order.is_empty()
    }
}

impl Agenda {
    pub fn get(&self, name: &Fqdn) -> Option<&Tracked> {
        self.names.get(name)
    }

    pub fn track(&mut self, name: &Fqdn) -> &mut Tracked {
        self.names.entry(name.clone()).or_insert_with(|| {
            self.tally.pending += 1;
            Tracked { seen: None, since: None, backoff: NAME_RETRY, stale: 0, state: State::Pending, timer: None }
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &Fqdn> {
        self.names.keys()
    }

    pub fn forget(&mut self, name: &Fqdn) {
        self.leaving.remove(name);
        self.set(name, State::Pending, None);
        self.names.remove(name);
        self.tally.pending -= 1;
    }

    /// Records where a name stands and when to look at it again, and says whether the state is new.
    pub fn set(&mut self, name: &Fqdn, state: State, timer: Option<Millis>) -> bool {
        let tracked = self.track(name);
        let (old, old_timer) =
            (std::mem::replace(&mut tracked.state, state), std::mem::replace(&mut tracked.timer, timer));
        *count(&mut self.tally, old) -= 1;
        *count(&mut self.tally, state) += 1;
        if let Some(at) = old_timer {
            self.timers.remove(&(at, name.clone()));
        }
        self.timers.extend(timer.map(|at| (at, name.clone())));
        old != state
    }

    pub fn changed(&mut self, name: &Fqdn, since: Instant) {
        let tracked = self.track(name);
        tracked.since.get_or_insert(since);
        // Someone may have cleared the way, and touching the annotation is how they would ask for another look.
        if tracked.state == State::Blocked {
            tracked.seen = None;
        }
        self.urgent.push(name);
    }

    pub fn hurry(&mut self, name: &Fqdn) {
        self.urgent.push(name);
    }

    pub fn surveyed(&mut self, name: &Fqdn, seen: Option<Seen>) {
        self.track(name).seen = seen;
        self.background.push(name);
    }

    pub fn put_off(&mut self, name: &Fqdn) {
        self.overdue.push(name);
    }

    /// The next names to look at, and whether no others are waiting but overdue ones.
    pub fn batch(&mut self, now: Millis) -> (BTreeSet<Fqdn>, bool) {
        while self.timers.first().is_some_and(|(at, _)| *at <= now) {
            self.timers.pop_first().inspect(|(_, name)| self.urgent.push(name));
        }
        let mut batch = BTreeSet::new();
        let is_all = self.urgent.fill(&mut batch) && self.background.fill(&mut batch);
        if is_all {
            self.overdue.fill(&mut batch);
        }
        (batch, is_all)
    }

    /// Whether names from a survey, or deletions that waited for those, are still in line.
    pub fn has_backlog(&self) -> bool {
        !self.background.order.is_empty() || !self.overdue.order.is_empty()
    }

    /// When a name next needs a look.
    pub fn next(&self) -> Option<Millis> {
        let is_waiting = [&self.urgent, &self.background, &self.overdue].iter().any(|line| !line.order.is_empty());
        if is_waiting { Some(0) } else { self.timers.first().map(|(at, _)| *at) }
    }

    pub fn tally(&self) -> Tally {
        self.tally
    }
}

fn count(tally: &mut Tally, state: State) -> &mut usize {
    match state {
        State::Pending => &mut tally.pending,
        State::Published => &mut tally.published,
        State::Blocked => &mut tally.blocked,
        State::Leaving => &mut tally.leaving,
        State::Held => &mut tally.held,
    }
}
