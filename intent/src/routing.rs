//! Route 53's routing policies, by which several record sets share a name and a type.

use std::fmt;

/// What tells one record set of a name from its siblings, and which queries it answers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Routing {
    /// The set's identifier.
    pub identifier: String,
    /// Its policy. All sets of one name and type have the same kind.
    pub policy: Policy,
    /// The ID of a health check that exists already.
    pub health_check: Option<String>,
}

/// Which queries a set answers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Policy {
    /// This share of them.
    Weighted(u8),
    /// Those from where this AWS region is the quickest to reach.
    Latency(String),
    /// All, while it is healthy.
    Primary,
    /// All, while the primary set is not healthy.
    Secondary,
    /// Those from the continent with this code.
    Continent(String),
    /// Those from the country with this code, or from one subdivision of it. `*` is every place without a set.
    Country(String, Option<String>),
    /// All, together with up to seven other sets.
    MultiValue,
}

impl Policy {
    /// Whether the set's queries go to its siblings once it is gone. Those from a place may get no answer.
    pub fn falls_back(&self) -> bool {
        !matches!(self, Self::Continent(_) | Self::Country(..))
    }
}

/// `set "blue", weight 10`
impl fmt::Display for Routing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "set {:?}, ", self.identifier)?;
        match &self.policy {
            Policy::Weighted(weight) => write!(f, "weight {weight}"),
            Policy::Latency(region) => write!(f, "region {}", region.escape_debug()),
            Policy::Primary => f.write_str("primary"),
            Policy::Secondary => f.write_str("secondary"),
            Policy::Continent(code) => write!(f, "continent {}", code.escape_debug()),
            Policy::Country(code, None) => write!(f, "country {}", code.escape_debug()),
            Policy::Country(code, Some(part)) => write!(f, "country {}-{}", code.escape_debug(), part.escape_debug()),
            Policy::MultiValue => f.write_str("multivalue"),
        }?;
        self.health_check.as_ref().map_or(Ok(()), |id| write!(f, ", health check {}", id.escape_debug()))
    }
}
