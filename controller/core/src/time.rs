//! Time as the ledger stores it. Nothing that decides reads a clock: it is told the time.

use std::time::{Duration, SystemTime};

/// Unix time in milliseconds.
pub type Millis = u64;

/// The time by this machine's clock.
pub fn now() -> Millis {
    after(0, SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

/// The time when `wait` has passed since `start`.
pub fn after(start: Millis, wait: Duration) -> Millis {
    start.saturating_add(wait.as_millis().try_into().unwrap_or(Millis::MAX))
}

/// The time in RFC 3339, in UTC.
pub fn rfc3339(at: Millis) -> String {
    let at = i64::try_from(at).ok().and_then(|at| jiff::Timestamp::from_millisecond(at).ok());
    at.unwrap_or(jiff::Timestamp::MAX).to_string()
}
