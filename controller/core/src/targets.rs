//! The targets of a claim.

use std::{ops::Deref, sync::Arc};

use nameplate_intent::{Fqdn, annotation::external_dns::Target};

/// A sorted set of targets, with the addresses first.
///
/// Its clones share one copy, so the names of all NodePort Services take the room of one list of nodes, and two clones
/// are found equal without a look at their contents.
#[derive(Clone, Debug, Default, Eq)]
pub struct Targets(Arc<[Target]>);

impl Targets {
    /// Whether `target` is one of them.
    pub fn contains(&self, target: &Target) -> bool {
        self.0.binary_search(target).is_ok()
    }

    /// The host that they make a CNAME to. With an address among them, there is none.
    pub fn cname(&self) -> Option<&Fqdn> {
        self.0.first()?.host()
    }
}

impl PartialEq for Targets {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0 == other.0
    }
}

impl Deref for Targets {
    type Target = [Target];

    fn deref(&self) -> &[Target] {
        &self.0
    }
}

impl<'a> IntoIterator for &'a Targets {
    type Item = &'a Target;
    type IntoIter = std::slice::Iter<'a, Target>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl FromIterator<Target> for Targets {
    fn from_iter<I: IntoIterator<Item = Target>>(targets: I) -> Self {
        let mut targets = Vec::from_iter(targets);
        targets.sort_unstable();
        targets.dedup();
        // The default allocates nothing, and most Services have no load balancer.
        if targets.is_empty() { Self::default() } else { Self(targets.into()) }
    }
}

impl<const N: usize> From<[Target; N]> for Targets {
    fn from(targets: [Target; N]) -> Self {
        targets.into_iter().collect()
    }
}
