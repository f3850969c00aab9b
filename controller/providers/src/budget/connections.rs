//! Turns at the few connections to one server.
//!
//! Each handle on a zone waits for one turn at a time and the queues are first in, first out, so zones take turns.

use std::{pin::pin, sync::Arc, time::Duration};

use nameplate_core::provider::Purpose;
use parking_lot::Mutex;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{Instant, timeout},
};

use super::{Registry, is_listing};

/// The most connections to one server. BIND takes 150 from all its clients together.
const MOST: usize = 8;
/// The most of them that listings, the listings of slow zones, and the changes of slow zones may hold. That always
/// leaves two for the changes of the other zones.
const LISTINGS: usize = 3;
const SLOW_LISTINGS: usize = 1;
const SLOW_CHANGES: usize = 2;
/// A zone that has held a connection for longer than this counts as slow.
const SLOW_CHANGE: Duration = Duration::from_secs(2);
const SLOW_LISTING: Duration = Duration::from_secs(9);
/// For how long it then does. A quick answer does not end that: a secondary that has lost its primary answers queries at
/// once, and leaves each update waiting.
const SLOW_FOR: Duration = Duration::from_mins(2);

static SERVERS: Registry<Server> = Registry::new();

struct Server {
    all: Semaphore,
    listings: Semaphore,
    slow_listings: Semaphore,
    slow_changes: Semaphore,
    last_answer: Mutex<Option<Instant>>,
}

/// One zone's access to the connections of its server. A clone counts as the same zone.
#[derive(Clone)]
pub(crate) struct Connections {
    server: Arc<Server>,
    /// Until when its changes, and its listings, count as slow.
    slow_until: Arc<Mutex<[Option<Instant>; 2]>>,
}

/// The right to use one connection.
pub(crate) struct Turn<'a> {
    zone: &'a Connections,
    is_listing: bool,
    start: Instant,
    _permits: (Option<SemaphorePermit<'a>>, SemaphorePermit<'a>),
}

impl Connections {
    pub fn to(server: &str) -> Self {
        let server = SERVERS.get_or_insert_with(server, || Server {
            all: Semaphore::new(MOST),
            listings: Semaphore::new(LISTINGS),
            slow_listings: Semaphore::new(SLOW_LISTINGS),
            slow_changes: Semaphore::new(SLOW_CHANGES),
            last_answer: Mutex::new(None),
        });
        Self { server, slow_until: Arc::default() }
    }

    /// Waits for a turn, but gives up once the server has answered nobody for `patience`. Otherwise the zones of a dead
    /// server would learn of that only a few at a time.
    pub async fn turn(&self, purpose: Purpose, patience: Duration) -> Option<Turn<'_>> {
        let (server, is_listing) = (&*self.server, is_listing(purpose));
        let is_slow = self.slow_until.lock()[usize::from(is_listing)].is_some_and(|until| Instant::now() < until);
        let lane = match (is_listing, is_slow) {
            (false, false) => None,
            (false, true) => Some(&server.slow_changes),
            (true, false) => Some(&server.listings),
            (true, true) => Some(&server.slow_listings),
        };
        let mut permits = pin!(async {
            let in_lane = match lane {
                Some(lane) => Some(lane.acquire().await.ok()?),
                None => None,
            };
            Some((in_lane, server.all.acquire().await.ok()?))
        });
        loop {
            if let Ok(permits) = timeout(patience, &mut permits).await {
                return Some(Turn { zone: self, is_listing, start: Instant::now(), _permits: permits? });
            } else if server.last_answer.lock().is_none_or(|at| at.elapsed() >= patience) {
                return None;
            }
        }
    }
}

impl Turn<'_> {
    /// Tells those who wait that the server is alive.
    pub fn answered(&self) {
        *self.zone.server.last_answer.lock() = Some(Instant::now());
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if self.start.elapsed() > if self.is_listing { SLOW_LISTING } else { SLOW_CHANGE } {
            self.zone.slow_until.lock()[usize::from(self.is_listing)] = Some(Instant::now() + SLOW_FOR);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The turns that the zones get without waiting.
    async fn turns(zones: &[Connections], purpose: Purpose) -> Vec<Turn<'_>> {
        let mut turns = Vec::new();
        for zone in zones {
            turns.extend(zone.turn(purpose, Duration::ZERO).await);
        }
        turns
    }

    #[tokio::test]
    async fn listings_and_slow_zones_leave_connections_for_the_changes_of_the_rest() {
        let zones = || [(); 10].map(|()| Connections::to("lanes.example.com:53"));
        let (slow, healthy) = (zones(), zones());
        for zone in &slow {
            for purpose in [Purpose::Write, Purpose::Resync] {
                zone.turn(purpose, Duration::ZERO).await.unwrap().start -= Duration::from_secs(10);
            }
        }
        let held = [
            turns(&slow, Purpose::Write).await,
            turns(&slow, Purpose::Resync).await,
            turns(&healthy, Purpose::Start).await,
            turns(&healthy, Purpose::Read).await,
        ];
        assert_eq!(held.each_ref().map(Vec::len), [2, 1, 3, 2]);
        assert!(Connections::to("other.example.com:53").turn(Purpose::Write, Duration::ZERO).await.is_some());
        drop(held);
        assert_eq!(turns(&healthy, Purpose::Write).await.len(), 8);
    }
}
