//! Records the holders of a built-in zone in the ledger, for admission and for the other replicas.

use std::convert::Infallible;

use nameplate_core::ledger::ZoneLedger;

use super::{health::Health, task::Task};

/// Runs until it is dropped.
pub async fn run(task: Task) -> Infallible {
    let mut health = Health::new(&task);
    let mut ledger = health.load(|| ZoneLedger::load(&*task.store, &task.config, task.zone(), &task.owner)).await;
    let notify = task.state.lock().zone(task.zone).changed.notify();
    let mut keys: Vec<_> = ledger.entries().map(|(key, _)| key.clone()).collect();
    keys.extend(task.state.lock().index().zones()[task.zone].entries().keys().cloned());
    loop {
        {
            let mut state = task.state.lock();
            ledger.notice(std::mem::take(&mut state.zone(task.zone).pages));
            for key in keys.drain(..).chain(state.zone(task.zone).changed.take().into_keys()) {
                match state.index().zones()[task.zone].entries().get(&key) {
                    Some(entry) => ledger.set(&key, entry.clone()),
                    None => ledger.remove(&key),
                }
            }
        }
        match task.save(&mut ledger).await {
            Ok(()) => {
                health.recover();
                notify.notified().await;
            }
            Err(fault) => health.fail(&fault).await,
        }
    }
}
