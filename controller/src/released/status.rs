//! Whether an object's names are published, and if not, why. See [`nameplate_core::problem`].

pub use nameplate_core::problem::{Printed as Problem, Reason};
use nameplate_intent::Fqdn;

/// How all of an object's names stand.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// What keeps names from being published, the most pressing first.
    pub problems: Vec<Problem>,
    /// What people should know, though every zone has its names.
    pub remarks: Vec<Problem>,
    /// The names that are published.
    pub published: Vec<Fqdn>,
}
