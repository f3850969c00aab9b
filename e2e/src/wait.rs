//! Waiting for a condition, never for a time.

use std::{
    fmt::Debug,
    thread,
    time::{Duration, Instant},
};

/// How long a wait lasts before it fails. It is generous because only a failing test ever uses it up.
pub const PATIENCE: Duration = Duration::from_mins(2);

/// Reads a value until it passes `test`, and returns it. On failure, shows `what` and the last value.
#[track_caller]
pub fn eventually<T: Debug>(what: &str, read: impl FnMut() -> T, test: impl FnMut(&T) -> bool) -> T {
    eventually_within(PATIENCE, what, read, test)
}

/// Reads a value until it equals `expected`.
#[track_caller]
pub fn eventually_eq<T: Debug + PartialEq<U>, U: Debug>(what: &str, read: impl FnMut() -> T, expected: U) {
    eventually(&format!("{what} to be {expected:?}"), read, |value| *value == expected);
}

/// Reads until there is a value, and returns it.
#[track_caller]
pub fn eventually_some<T: Debug>(what: &str, read: impl FnMut() -> Option<T>) -> T {
    eventually(what, read, Option::is_some).unwrap()
}

/// [`eventually`], with a limit of its own.
#[track_caller]
pub fn eventually_within<T: Debug>(
    limit: Duration,
    what: &str,
    mut read: impl FnMut() -> T,
    mut test: impl FnMut(&T) -> bool,
) -> T {
    let start = Instant::now();
    loop {
        let value = read();
        if test(&value) {
            return value;
        }
        let waited = start.elapsed();
        assert!(waited < limit, "waited {limit:?} for {what}; the last value was {value:?}");
        thread::sleep((waited / 5).clamp(Duration::from_millis(20), Duration::from_millis(400)));
    }
}
