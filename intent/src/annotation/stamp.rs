//! The format of the stamp.

use serde::{Deserialize, Serialize};

use crate::{Fqdn, Label};

/// The value of the annotation `nameplate.dev/intent`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stamp {
    /// The format's version.
    pub v: u32,
    /// The pod's hostname.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hostname: Option<Label>,
    /// The pod's subdomain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subdomain: Option<Label>,
    /// Its full name in the cluster, if it has both.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fqdn: Option<Fqdn>,
    /// Its internal names. `{node}` stays in them while the pod has no node.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub internal: Vec<String>,
    /// Its external names. `{node}` stays in them while the pod has no node.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub external: Vec<String>,
}
