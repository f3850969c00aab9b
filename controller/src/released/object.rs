//! Kubernetes objects, cut down to the fields in use. See [`nameplate_sources`], and [`Kind`] for the table of kinds.

pub use nameplate_core::id::{Id, Key};
use nameplate_intent::Config;
pub use nameplate_intent::{Kind, annotation::external_dns::Target};
pub use nameplate_sources::{CONDITION, Decoded, Object};

/// What the controller watches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::VariantArray)]
pub enum Resource {
    /// Pods that have not finished.
    Pods,
    /// Services.
    Services,
    /// EndpointSlices.
    Slices,
    /// The metadata of Endpoints.
    Endpoints,
    /// Nodes.
    Nodes,
    /// Ingresses.
    Ingresses,
    /// The ledger's ConfigMaps.
    Ledger,
}

impl Resource {
    /// The resource's name in URLs, logs and metrics.
    pub fn plural(self) -> &'static str {
        self.kind().plural()
    }

    pub(super) fn kind(self) -> Kind {
        match self {
            Self::Pods => Kind::Pod,
            Self::Services => Kind::Service,
            Self::Slices => Kind::EndpointSlice,
            Self::Endpoints => Kind::Endpoints,
            Self::Nodes => Kind::Node,
            Self::Ingresses => Kind::Ingress,
            Self::Ledger => Kind::LedgerV1,
        }
    }
}

/// Reads one object of `resource`. It fails only if not even the object's name can be read.
pub fn decode(resource: Resource, json: &str, config: &Config) -> serde_json::Result<Decoded> {
    nameplate_sources::decode(resource.kind(), json, config)
}
