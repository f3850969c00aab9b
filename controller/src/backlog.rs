//! Paces the work that the index puts off, so that it takes a bounded share of the processor however fast nodes change.

use std::{convert::Infallible, time::Duration};

use nameplate_sources::Index;
use tokio::{task::yield_now, time::sleep};

use crate::state::Shared;

/// The rest after a round, for each record that it has changed. It is many times what a record costs. So a small cluster
/// hardly waits, and in a large one the changes of many nodes fall into one round.
const REST: Duration = Duration::from_micros(10);
const MAX_REST: Duration = Duration::from_secs(5);

/// Runs until it is dropped. The first change after a quiet time goes out at once.
pub async fn run(state: Shared) -> Infallible {
    let notify = state.lock().put_off.clone();
    state.lock().update(Index::pace);
    loop {
        while !state.lock().index().has_put_off() {
            notify.notified().await;
        }
        let mut records = state.lock().update(Index::start_round);
        let step = || state.lock().update(Index::step);
        while let Some(changed) = step() {
            records += changed;
            yield_now().await;
        }
        sleep(REST.saturating_mul(records.try_into().unwrap_or(u32::MAX)).min(MAX_REST)).await;
    }
}
