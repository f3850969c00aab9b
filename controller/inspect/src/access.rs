//! Whether a command has the controller's keys, credentials and sidecars, and what follows where it does not.

use std::sync::Arc;

use nameplate_core::provider::{Error, Provider};
use nameplate_intent::config::Zone;

use crate::{fetch, inspector::Inspector};

/// Where a command runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In a controller's pod. What fails here fails for the controller too.
    Controller,
    /// Anywhere else, such as on a laptop.
    Outside,
}

impl Place {
    /// The provider of `zone`, unless that is built-in.
    pub async fn open(self, zone: &Zone) -> Option<Box<dyn Provider>> {
        match self {
            Self::Controller => nameplate_providers::open(zone, Arc::new(|_| ())).await,
            Self::Outside => nameplate_providers::open_outside(zone, Arc::new(|_| ())).await,
        }
    }

    /// What this place lacks, if `error` is only to be expected here and is no fault of the zone.
    pub fn lack(self, zone: &Zone, error: &Error) -> Option<String> {
        let settings = nameplate_providers::settings(zone).filter(|_| self == Self::Outside)?;
        settings.is_for_want_of_access(error).then(|| settings.lack(error))
    }
}

impl Inspector {
    pub(super) async fn place(&self) -> Place {
        let Some(own) = &self.pod else { return Place::Outside };
        let controllers = self.pods_of("controller").await.unwrap_or_default();
        if controllers.iter().any(|pod| fetch::name(pod) == own) { Place::Controller } else { Place::Outside }
    }
}
