//! Feeds the index from one watch.

use std::{collections::HashSet, sync::Arc, time::Instant};

use nameplate_core::id::Key;
use nameplate_intent::{Config, Kind};
use nameplate_k8s::watch::{Error, Health, Sink};
use nameplate_sources::decode;

use crate::state::{Failure, Shared};

/// Where the objects of one kind go.
pub struct IndexSink {
    pub kind: Kind,
    pub config: Arc<Config>,
    pub state: Shared,
}

impl Sink for IndexSink {
    fn apply(&self, json: &str, is_deleted: bool) -> serde_json::Result<(String, Option<Key>)> {
        // Decoding is the larger part of the work, and needs no lock.
        let mut decoded = decode(self.kind, json, &self.config)?;
        if is_deleted {
            decoded.object = Ok(None);
        }
        let version = std::mem::take(&mut decoded.version);
        Ok((version, self.state.lock().update(|index| index.take(self.kind, decoded))))
    }

    fn reset(&self, kept: &HashSet<Key>) {
        let mut state = self.state.lock();
        state.update(|index| index.reset(self.kind, kept));
        state.watches.entry(self.kind).and_modify(|watch| (watch.heard, watch.has_listed) = (Instant::now(), true));
    }

    fn fail(&self, cause: &Error) {
        self.observe(Health::Failed);
        if let Some(watch) = self.state.lock().watches.get_mut(&self.kind) {
            let last = Instant::now();
            let first = watch.failure.as_ref().map_or(last, |failure| failure.first);
            watch.failure = Some(Failure { first, last, cause: cause.to_string() });
        }
    }

    fn observe(&self, health: Health) {
        let mut state = self.state.lock();
        let Some(watch) = state.watches.get_mut(&self.kind) else { return };
        watch.failure.take_if(|_| matches!(health, Health::Current | Health::Absent));
        match health {
            Health::Alive => watch.heard = Instant::now(),
            Health::Proven => state.prove(self.kind),
            Health::Current => (watch.heard, watch.is_behind) = (Instant::now(), false),
            Health::Failed => watch.is_behind = true,
            Health::Absent => {
                // The index holds the deletions of the names that came from it, and nothing else needs to wait.
                (watch.heard, watch.is_behind, watch.has_listed) = (Instant::now(), false, false);
                state.update(|index| index.set_absent(self.kind));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use nameplate_intent::config::ZoneRef;
    use nameplate_k8s::watch::ProofDemand;
    use nameplate_sources::{Index, testing::Manifest, zone::ZoneIndex};
    use serde_json::json;

    use super::*;
    use crate::state::State;

    /// The sink for Ingresses, which stand in for a CRD, with every other kind listed.
    fn last_sink() -> IndexSink {
        let zone = json!({"name": "example.com", "sources": ["ingress"], "builtin": {}});
        let config = Arc::new(Config::from_value(json!({"zones": [zone]})).unwrap());
        let state = Shared::new(State::new(&config, Index::new(config.clone())).into());
        let sink = |kind| IndexSink { kind, config: config.clone(), state: state.clone() };
        for kind in Kind::watched(&config).into_iter().filter(|kind| *kind != Kind::Ingress) {
            sink(kind).reset(&HashSet::new());
        }
        sink(Kind::Ingress)
    }

    fn zone(sink: &IndexSink) -> ZoneRef {
        sink.config.each_zone().next().unwrap().0
    }

    /// Whether the index is complete, whether deletions wait, and how many names are served.
    fn outline(sink: &IndexSink) -> (bool, bool, usize) {
        let state = sink.state.lock();
        (
            state.index().is_synced(),
            state.is_behind(zone(sink)),
            state.index().zones().each().map(ZoneIndex::served).sum(),
        )
    }

    #[test]
    fn a_deletion_asks_for_proof_and_waits_until_every_watch_has_given_it() {
        let sink = last_sink();
        sink.reset(&HashSet::new());
        let (demand, kinds) = (sink.state.lock().proof.clone(), Kind::watched(&sink.config));
        let notify = sink.state.lock().zone(zone(&sink)).changed.notify();
        assert!(!demand.is_raised());
        for kind in kinds {
            assert!(!sink.state.lock().may_delete(zone(&sink)) && demand.is_raised());
            assert!(notify.notified().now_or_never().is_none());
            IndexSink { kind, config: sink.config.clone(), state: sink.state.clone() }.observe(Health::Proven);
        }
        assert!(notify.notified().now_or_never().is_some());
        assert!(sink.state.lock().may_delete(zone(&sink)) && !demand.is_raised());

        // An event shows that a watch lives, but not how far behind it is.
        sink.state.lock().watches.get_mut(&sink.kind).unwrap().proven =
            Instant::now().checked_sub(ProofDemand::VALIDITY);
        sink.observe(Health::Alive);
        assert!(!sink.state.lock().may_delete(zone(&sink)));
    }

    #[test]
    fn a_kind_that_is_not_served_holds_no_other_up_and_keeps_its_objects_until_that_is_confirmed() {
        let sink = last_sink();
        sink.observe(Health::Failed);
        assert_eq!(outline(&sink), (false, true, 0));
        sink.observe(Health::Absent);
        assert_eq!(outline(&sink), (true, false, 0));

        let ingress = Manifest::ingress("web", &["web.example.com"], &["192.0.2.1"]);
        let (_, key) = sink.apply(&ingress.1.to_string(), false).unwrap();
        sink.reset(&key.into_iter().collect());
        sink.observe(Health::Current);
        assert_eq!(outline(&sink), (true, false, 1));
        sink.observe(Health::Absent);
        assert_eq!(outline(&sink), (true, false, 1));
        sink.observe(Health::Absent);
        assert_eq!(outline(&sink), (true, false, 0));
    }
}
