//! Which zones an account has, for `nameplate import --discover`.

use nameplate_intent::Fqdn;

use crate::{
    text::{Escapes::Decimal, parse_name},
    unicode::to_ascii,
};

/// One zone of an account.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Discovered {
    /// Its domain.
    pub name: Fqdn,
    /// What the service calls it, where two of its zones can have one domain.
    pub id: Option<String>,
    /// Whether only the account's own networks can see it.
    pub is_private: bool,
}

impl Discovered {
    /// A zone as a service's JSON names it.
    pub(crate) fn new(name: &str, id: Option<String>, is_private: bool) -> Option<Self> {
        Some(Self { name: parse_name(&to_ascii(name), Decimal)?, id, is_private })
    }
}
