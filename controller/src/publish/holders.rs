//! Records the holders of a built-in zone in the ledger, for admission and for the other replicas.

use std::{collections::BTreeMap, convert::Infallible, time::Duration};

use nameplate_core::{ledger::ZoneLedger, time};
use tokio::time::timeout;

use super::{health::Health, task::Task};

/// Runs until it is dropped.
pub async fn run(task: Task) -> Infallible {
    let mut health = Health::new(&task);
    let mut ledger = health.load(|| ZoneLedger::load(&*task.store, &task.config, task.zone(), &task.owner)).await;
    let notify = task.state.lock().zone(task.zone).changed.notify();
    let mut keys: Vec<_> = ledger.entries().map(|(key, _)| key.clone()).collect();
    keys.extend(task.state.lock().index().zones()[task.zone].entries().keys().cloned());
    // When each request for a transfer lapses.
    let mut transfers = BTreeMap::new();
    ledger.requested = ledger.entries().filter(|(_, it)| it.transfer().is_some()).map(|(key, _)| key.clone()).collect();
    loop {
        {
            let mut state = task.state.lock();
            for key in std::mem::take(&mut ledger.requested) {
                let transfer = ledger.get(&key).and_then(|entry| entry.transfer()).cloned();
                transfers.insert(key.clone(), transfer.as_ref().map_or(0, |transfer| transfer.until));
                state.update(|index| index.set_transfer(task.zone, &key, transfer.filter(|it| it.until > time::now())));
            }
            for (key, _) in transfers.extract_if(.., |_, until| *until <= time::now()) {
                state.update(|index| index.set_transfer(task.zone, &key, None));
            }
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
                let next = transfers.values().min().map(|until| until.saturating_sub(time::now()));
                if ledger.requested.is_empty() {
                    let _ = timeout(next.map_or(Duration::MAX, Duration::from_millis), notify.notified()).await;
                }
            }
            Err(fault) => health.fail(&fault).await,
        }
    }
}
