//! What one zone's task works with.

use std::sync::Arc;

use nameplate_core::{
    ledger::{self, Store, ZoneLedger},
    provider::{self, Fence},
};
use nameplate_intent::{
    Config,
    config::{Zone, ZoneRef},
};

use crate::{metrics::Metrics, state::Shared};

/// What one zone's task works with.
#[derive(Clone)]
pub struct Task {
    pub config: Arc<Config>,
    pub zone: ZoneRef,
    pub owner: String,
    pub state: Shared,
    pub store: Arc<dyn Store>,
    pub fence: Fence,
    pub metrics: Metrics,
}

/// Why a zone's work has stopped for now.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Provider(#[from] provider::Error),
    #[error(transparent)]
    Ledger(#[from] ledger::Error),
}

impl Task {
    pub(super) fn zone(&self) -> &Zone {
        &self.config[self.zone]
    }

    pub(super) async fn save(&self, ledger: &mut ZoneLedger) -> Result<(), Fault> {
        self.metrics.wrote("ledger", ledger.save(&*self.store, &self.fence).await?);
        Ok(())
    }
}
