//! The public paths of release 0.1, when all of the controller was this one crate.
//!
//! Most are re-exports of what has moved to the crates below. Where a type has changed its shape since, its old shape
//! stands here as a thin wrapper. The product itself uses none of these paths.

pub mod claim;
pub mod index;
pub mod ledger;
pub mod marker;
pub mod object;
pub mod plan;
pub mod status;

use nameplate_intent::Config;

use crate::run::Error;

/// The built-in DNS server. See [`nameplate_server`].
pub mod dns {
    pub use nameplate_server::{Authority, Transport};
}

/// What `explain`, `plan` and `doctor` find out. See [`nameplate_inspect`].
pub mod inspect {
    pub use nameplate_inspect::{
        Action, Area, Diagnosis, Error, Inspector, Link, Plan, PlannedChange as Move, Reading, Section, State, Target,
        Unpublished, ZonePlan, installed, show,
    };
}

/// Leader election. See [`nameplate_k8s::lease`].
pub mod lease {
    pub use nameplate_k8s::lease::NAME;
}

/// DNS services. See [`nameplate_core::provider`] and [`nameplate_providers`].
pub mod provider {
    pub use nameplate_core::provider::{
        Access, Change, Edit, Error, ErrorKind, Fence, Meter, Outcome, Probe, Provider, Purpose, Snapshot,
    };
    pub use nameplate_providers::{open, open_with};
}

/// DNS records. See [`nameplate_core::record`].
pub mod record {
    pub use nameplate_core::record::{Alias, RecordSet, Records, Srv, Type, Value};
}

/// The name on this installation's markers: the config's `owner`, or `UID-OF-KUBE-SYSTEM/NAMESPACE`.
pub async fn owner(client: &kube::Client, namespace: &str, config: &Config) -> Result<String, Error> {
    nameplate_k8s::owner::owner(client, namespace, config).await.map_err(|error| Error::Owner(error.0.to_string()))
}
