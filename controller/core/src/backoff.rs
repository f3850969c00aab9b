//! Waits that grow after each failure.

use std::time::Duration;

/// Doubles from `first` to `most`. Each wait is cut by up to half at random, so that retries do not fall into step.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    first: Duration,
    most: Duration,
    failures: u32,
}

impl Backoff {
    /// A backoff that has seen no failure.
    pub const fn new(first: Duration, most: Duration) -> Self {
        Self { first, most, failures: 0 }
    }

    /// Counts a failure, and gives the wait before the next try.
    pub fn next_wait(&mut self) -> Duration {
        let full = self.first.saturating_mul(2_u32.saturating_pow(self.failures)).min(self.most);
        self.failures = self.failures.saturating_add(1);
        full.mul_f64(1.0 - fastrand::f64() / 2.0)
    }

    /// Counts a success, and says whether it follows a failure.
    pub fn reset(&mut self) -> bool {
        std::mem::take(&mut self.failures) > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_up_to_its_limit_and_starts_over() {
        let mut backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(8));
        for full in [1, 2, 4].into_iter().chain([8; 100]).map(Duration::from_secs) {
            assert!((full / 2..=full).contains(&backoff.next_wait()));
        }
        assert!(backoff.reset());
        assert!(!backoff.reset());
        assert!(backoff.next_wait() <= Duration::from_secs(1));
    }
}
