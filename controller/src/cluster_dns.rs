//! Asks cluster DNS whether it serves the names of unstamped pods, as it does when CoreDNS falls through to us.
//!
//! No other pod is ever asked about: Kubernetes serves a stamped pod's name by itself.

use std::{
    collections::HashMap,
    convert::Infallible,
    time::{Duration, Instant},
};

use nameplate_core::{backoff::Backoff, id::Key};
use nameplate_sources::Question;
use tokio::{net::lookup_host, time::sleep};

use crate::{
    fair_queue::FairQueue,
    schedule::{Schedule, until},
    state::Shared,
};

/// The rest after each question, of which only one is open at a time.
const PACE: Duration = Duration::from_millis(100);
/// How often one pod is asked about while it does not change.
const AGAIN: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(30));

/// Runs until it is dropped.
pub async fn run(state: Shared) -> Infallible {
    let notify = state.lock().unstamped.notify();
    let (mut due, mut waiting) = (FairQueue::<Key>::default(), Schedule::<Key>::default());
    let mut backoffs = HashMap::new();
    loop {
        for (pod, at) in state.lock().unstamped.take() {
            backoffs.remove(&pod);
            waiting.add(pod, at);
        }
        while let Some(pod) = waiting.pop(Instant::now()) {
            due.push(&pod.namespace.clone(), pod);
        }
        let Some(pod) = due.pop() else {
            tokio::select! {
                () = notify.notified() => {}
                () = until(waiting.next()) => {}
            }
            continue;
        };
        let Some(question) = state.lock().index().question(&pod) else {
            backoffs.remove(&pod);
            continue;
        };
        // A pod without an address comes here again when it gets one.
        let has_address = !question.addresses.is_empty();
        let is_served = has_address && is_served(&question).await;
        state.lock().update(|index| index.set_answer(&pod, question, is_served));
        if has_address {
            let wait = backoffs.entry(pod.clone()).or_insert(AGAIN).next_wait();
            waiting.add(pod, Instant::now() + wait);
            sleep(PACE).await;
        }
    }
}

/// Asks this pod's own resolver, which has its own time limits. The final dot keeps the search path out of it.
async fn is_served(Question { name, addresses }: &Question) -> bool {
    let found = lookup_host((format!("{name}."), 0)).await;
    found.is_ok_and(|mut found| found.any(|answer| addresses.contains(&answer.ip())))
}
