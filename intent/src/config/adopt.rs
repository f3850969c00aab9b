//! Which records of others a zone may take over.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Fqdn, RecordType, SetKey};

/// Records of others that may be taken over, where this cluster wants their name.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Adopt {
    /// Whose records: `unmarked`, `external-dns:OWNER` or `nameplate:OWNER`.
    #[schemars(with = "String", regex(pattern = "^(unmarked|(external-dns|nameplate):.+)$"))]
    pub from: AdoptFrom,
    /// These names and all below them. Default: the whole zone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub names: Option<Vec<Fqdn>>,
    /// The types that it covers besides A, AAAA, CNAME and SRV, which it always does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub types: Option<Vec<RecordType>>,
    /// external-dns's `--txt-prefix`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub txt_prefix: Option<String>,
    /// external-dns's `--txt-suffix`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub txt_suffix: Option<String>,
    /// external-dns's `--txt-wildcard-replacement`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub txt_wildcard_replacement: Option<String>,
}

impl Adopt {
    /// Whether `name` is among this rule's names.
    pub fn covers(&self, name: &Fqdn) -> bool {
        self.names.as_ref().is_none_or(|names| names.iter().any(|domain| name.is_within(domain)))
    }

    /// Whether it covers these record sets. A rule about where a name points does not hand over its SPF record.
    pub fn covers_sets(&self, key: &SetKey) -> bool {
        let is_listed = |kind| self.types.as_ref().is_some_and(|types| types.contains(&kind));
        self.covers(key.name()) && key.kind().is_none_or(is_listed)
    }
}

/// The owner of records that we did not write.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum AdoptFrom {
    /// No marker names an owner.
    Unmarked,
    /// external-dns, with this `--txt-owner-id`.
    ExternalDns(String),
    /// Another installation of Nameplate, with this `owner`.
    Nameplate(String),
}

impl TryFrom<String> for AdoptFrom {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.split_once(':') {
            None if text == "unmarked" => Ok(Self::Unmarked),
            Some(("external-dns", owner)) if !owner.is_empty() => Ok(Self::ExternalDns(owner.into())),
            Some(("nameplate", owner)) if !owner.is_empty() => Ok(Self::Nameplate(owner.into())),
            _ => Err(format!("{text:?} must be unmarked, external-dns:OWNER or nameplate:OWNER")),
        }
    }
}

impl From<AdoptFrom> for String {
    fn from(from: AdoptFrom) -> Self {
        from.to_string()
    }
}

impl fmt::Display for AdoptFrom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unmarked => f.write_str("unmarked"),
            Self::ExternalDns(owner) => write!(f, "external-dns:{owner}"),
            Self::Nameplate(owner) => write!(f, "nameplate:{owner}"),
        }
    }
}
