//! The types of DNS record that Nameplate knows.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

/// The record types that Nameplate reads.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, EnumString, IntoStaticStr,
)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum RecordType {
    /// An IPv4 address.
    A,
    /// An IPv6 address.
    Aaaa,
    /// Another name.
    Cname,
    /// A host and port.
    Srv,
    /// Text.
    Txt,
    /// A mail server.
    Mx,
    /// Who may issue certificates.
    Caa,
    /// A delegation.
    Ns,
    /// The name of an address.
    Ptr,
}

impl RecordType {
    /// The types that say where a name points. They are owned together, under one marker, because a name can go from
    /// any of them to any other. Each other type at a name has an owner of its own.
    pub const OWNED: [Self; 4] = [Self::A, Self::Aaaa, Self::Cname, Self::Srv];

    /// The types that each have an owner of their own.
    pub const SEPARATE: [Self; 5] = [Self::Txt, Self::Mx, Self::Caa, Self::Ns, Self::Ptr];

    /// Every type.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::OWNED.into_iter().chain(Self::SEPARATE)
    }

    /// The type as a zone file spells it.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Reads the spelling of [`RecordType::as_str`].
    pub fn parse(text: &str) -> Option<Self> {
        text.parse().ok()
    }
}

impl schemars::JsonSchema for RecordType {
    fn schema_name() -> Cow<'static, str> {
        "RecordType".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string", "enum": Self::all().collect::<Vec<_>>()})
    }
}
