//! What `explain`, `plan` and `doctor` find out. Nothing here changes the cluster or a zone.
//!
//! The cluster is listed once into an [`Index`](crate::index::Index), and names go through the controller's own claims,
//! ledger, planner and brake, so these commands reach the verdict that the leader reaches. Whoever runs them may lack a
//! right, a key or a route. What cannot be checked is then said to be [`State::Unchecked`], never taken as fine.

mod diagnosis;
mod doctor;
mod explain;
mod fetch;
mod leader;
mod listing;
mod plan;
mod query;
mod reader;
mod rehearsal;
mod release;
mod target;

use std::{net::SocketAddr, sync::Arc};

use nameplate_intent::Config;

pub use self::{
    diagnosis::{Diagnosis, Link, Section, State},
    doctor::Area,
    plan::{Plan, Unpublished, ZonePlan},
    reader::Reading,
    rehearsal::{Action, Move, show},
    release::installed,
    target::Target,
};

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

/// Up to five items, and how many more there are.
fn some_of<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    up_to(5, items, separator)
}

fn up_to<T: ToString>(most: usize, items: impl IntoIterator<Item = T>, separator: &str) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(separator);
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
