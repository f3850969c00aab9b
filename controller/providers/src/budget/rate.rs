//! Paces the requests to one account.
//!
//! The account's limit is not known: it changes, and other clients use it too. So requests go out unpaced until one is
//! throttled. From then on the rate falls with each that is throttled, and creeps up with each that is not.

use std::{pin::pin, time::Duration};

use nameplate_core::provider::Purpose;
use parking_lot::Mutex;
use tokio::{
    sync::Semaphore,
    time::{Instant, sleep_until, timeout},
};

use super::is_listing;

/// Requests a second, after the first that is throttled. It is just below the lowest limit that AWS has documented.
const FIRST_RATE: f64 = 4.5;
const LOWEST_RATE: f64 = 1.0;
/// It takes 45 rises to make up for one fall, so at the limit about one request in 45 is throttled.
const FALL: f64 = 0.8;
const RISE: f64 = 1.005;
/// Pacing ends when nothing has been throttled for this long.
const CALM: Duration = Duration::from_secs(30);
/// A request waits for the answer to the one before it, so that a crowd cannot run into the limit all at once. It waits
/// no longer than this, so that a slow zone holds up no other.
const HEAD_START: Duration = Duration::from_millis(200);
/// After this many requests for changes, a listing gets one. A zone publishes nothing before its first listing.
const CHANGES_IN_A_ROW: u32 = 4;
/// How soon a request that has given way looks again.
const GIVE_WAY: Duration = Duration::from_millis(10);

/// The requests of one account. Its queues are first in, first out, so zones take turns.
pub(crate) struct RateLimiter {
    changes: Semaphore,
    listings: Semaphore,
    pace: Mutex<Option<Pace>>,
}

struct Pace {
    rate: f64,
    throttled_at: Instant,
    /// When the next request may start.
    next: Instant,
    changes_in_a_row: u32,
}

impl RateLimiter {
    pub fn new() -> Self {
        Self { changes: Semaphore::new(1), listings: Semaphore::new(1), pace: Mutex::new(None) }
    }

    /// Runs `request` when its turn has come.
    pub async fn send<T>(&self, purpose: Purpose, request: impl Future<Output = T>, is_throttled: fn(&T) -> bool) -> T {
        let is_listing = is_listing(purpose);
        let (queue, other) = if is_listing { (&self.listings, &self.changes) } else { (&self.changes, &self.listings) };
        let mut first_in_line = Some(queue.acquire().await);
        while let Some(until) = self.admit(is_listing, other.available_permits() == 0, Instant::now()) {
            sleep_until(until).await;
        }
        let (start, mut request) = (Instant::now(), pin!(request));
        let answer = if let Ok(answer) = timeout(HEAD_START, &mut request).await {
            answer
        } else {
            first_in_line.take();
            request.await
        };
        self.learn(start, is_throttled(&answer), Instant::now());
        answer
    }

    /// Lets a request start, or says when to ask again. With `has_rival`, one of the other kind is waiting too.
    fn admit(&self, is_listing: bool, has_rival: bool, now: Instant) -> Option<Instant> {
        let mut pace = self.pace.lock();
        pace.take_if(|pace| now >= pace.throttled_at + CALM);
        let pace = pace.as_mut()?;
        if now < pace.next {
            return Some(pace.next);
        } else if has_rival && is_listing != (pace.changes_in_a_row >= CHANGES_IN_A_ROW) {
            return Some(now + GIVE_WAY);
        }
        pace.next = now + Duration::from_secs_f64(pace.rate.recip());
        pace.changes_in_a_row = if is_listing { 0 } else { pace.changes_in_a_row.saturating_add(1) };
        None
    }

    fn learn(&self, start: Instant, is_throttled: bool, now: Instant) {
        let mut current = self.pace.lock();
        let rate = match (&mut *current, is_throttled) {
            (None, false) => return,
            (Some(pace), false) => return pace.rate *= RISE,
            // It left before the rate last fell, and says nothing about the present one.
            (Some(pace), true) if start < pace.throttled_at => return,
            (Some(pace), true) => (pace.rate * FALL).max(LOWEST_RATE),
            (None, true) => FIRST_RATE,
        };
        // The pause is for a limit that counts the requests of the last second, which a burst has just used up.
        let pause = Duration::from_secs_f64(if current.is_some() { rate.recip() } else { 1.0 });
        let changes_in_a_row = current.as_ref().map_or(0, |pace| pace.changes_in_a_row);
        *current = Some(Pace { rate, throttled_at: now, next: now + pause, changes_in_a_row });
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    #[test]
    fn finds_the_accounts_limit_and_is_seldom_throttled() {
        for limit in [2, 5, 10] {
            let (limiter, start) = (RateLimiter::new(), Instant::now());
            let (mut now, mut last_second, mut sent, mut throttled) = (start, VecDeque::new(), 0, 0);
            while now < start + Duration::from_mins(5) {
                while let Some(until) = limiter.admit(true, false, now) {
                    now = until;
                }
                last_second.retain(|&at| now - at < Duration::from_secs(1));
                let is_throttled = last_second.len() >= limit;
                last_second.extend((!is_throttled).then_some(now));
                (sent, throttled) = (sent + 1, throttled + usize::from(is_throttled));
                limiter.learn(now, is_throttled, now + Duration::from_millis(5));
                now += Duration::from_millis(5);
            }
            assert!(throttled * 10 < sent, "{throttled} of {sent} at {limit} a second");
            assert!((sent - throttled) * 10 > limit * 300 * 6, "only {sent} at {limit} a second");
        }
    }

    #[test]
    fn changes_go_first_and_listings_still_get_a_turn() {
        let (limiter, start) = (RateLimiter::new(), Instant::now());
        limiter.learn(start, true, start);
        let winner = |second| {
            let goes = |is_listing| limiter.admit(is_listing, true, start + Duration::from_secs(second)).is_none();
            [(true, 'l'), (false, 'c')].into_iter().find(|&(is_listing, _)| goes(is_listing)).unwrap().1
        };
        assert_eq!((1..=10).map(winner).collect::<String>(), "cccclccccl");
    }
}
