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
