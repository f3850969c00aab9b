//! Load that goes on beside a test's own steps.

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

/// Runs `work`, while another thread calls `change` with 1, 2, 3 and so on: at once, and then once in each `period`.
pub fn while_repeating<T>(period: Duration, change: impl Fn(usize) + Send, work: impl FnOnce() -> T) -> T {
    thread::scope(|scope| {
        // The sender goes when `work` ends, even by a panic, and that ends the thread.
        let (_running, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            for turn in 1.. {
                let start = Instant::now();
                change(turn);
                if ended.recv_timeout(period.saturating_sub(start.elapsed())) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
            }
        });
        work()
    })
}
