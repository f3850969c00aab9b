//! The config's `repair`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the controller mends by itself.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Repair {
    /// Evict the pods that started without their name, one of each workload at a time, so that their replacements get it.
    pub unstamped_pods: bool,
}
