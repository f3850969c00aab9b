//! A release, as it is seen from where a command runs.

use std::{net::SocketAddr, sync::Arc};

use nameplate_intent::Config;

/// A release, as it is seen from where a command runs.
pub struct Inspector {
    /// The cluster.
    pub client: kube::Client,
    /// The release's namespace.
    pub namespace: String,
    /// Its config.
    pub config: Arc<Config>,
    /// Set if `config` is only the default, because the release's could not be read, and says why.
    pub config_unread: Option<String>,
    /// The name of the pod that the command runs in. Only from a pod are the addresses of other pods dialled.
    pub pod: Option<String>,
    /// Where the built-in server answers, if not at the controller's pods.
    pub dns: Option<SocketAddr>,
}

/// Why a command cannot do its work.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The API server failed or refused.
    #[error("cannot list {what}: {cause}")]
    List {
        /// The resource.
        what: String,
        /// What went wrong.
        cause: String,
    },
    /// The object to explain does not exist.
    #[error("there is no {0}")]
    Missing(String),
    /// Its name is not enough to find it.
    #[error("several namespaces have {object}: {namespaces}; name one, as in {example}")]
    Ambiguous {
        /// Its kind and name.
        object: String,
        /// Where there is one.
        namespaces: String,
        /// How to name the first.
        example: String,
    },
}
