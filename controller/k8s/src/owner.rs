//! The name on an installation's markers.

use k8s_openapi::api::core::v1::Namespace;
use kube::Api;
use nameplate_intent::Config;

use crate::api;

/// Why the default owner cannot be worked out.
#[derive(Debug, thiserror::Error)]
#[error("cannot read the namespace kube-system, whose UID makes the default owner: {0}")]
pub struct Error(pub api::Error);

/// The config's `owner`, or `UID-OF-KUBE-SYSTEM/NAMESPACE`.
pub async fn owner(client: &kube::Client, namespace: &str, config: &Config) -> Result<String, Error> {
    if let Some(owner) = &config.owner {
        return Ok(owner.to_string());
    }
    let system = api::call(Api::<Namespace>::all(client.clone()).get_metadata("kube-system")).await.map_err(Error)?;
    Ok(format!("{}/{namespace}", system.metadata.uid.unwrap_or_default()))
}
