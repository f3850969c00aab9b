//! What the command line needs to know about a DNS service, without calling it.

use nameplate_core::{problem::Explanation, provider::Error};

/// A provider's part of a zone's config.
pub trait Settings: Sync {
    /// Where the records go, for people: `RFC 2136 at ns1.example.com`.
    fn describe(&self) -> String;

    /// Whether `error` is only what to expect outside the controller's pod, which has the keys and the sidecars.
    fn is_for_want_of_access(&self, error: &Error) -> bool;

    /// What such an error says that this machine lacks. It gives no fix, since nothing is broken.
    fn lack(&self, error: &Error) -> String {
        format!("it takes the controller's own access, and here: {}", Explanation::of_provider(&error.message).cause)
    }

    /// The `HOST:PORT` of a name server that answers for the zone with no key, if the settings name one.
    fn name_server(&self) -> Option<String> {
        None
    }
}
