//! DNS records, as sources want them and providers hold them.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use nameplate_intent::Fqdn;
use serde::Serialize;

/// The record types that Nameplate reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Type {
    /// An IPv4 address.
    A,
    /// An IPv6 address.
    Aaaa,
    /// Another name.
    Cname,
    /// A host and port.
    Srv,
    /// Text. Only markers are ever written.
    Txt,
}

impl Type {
    /// The types that decide whose a name is. Records of any other type at a name are left alone.
    pub const OWNED: [Self; 4] = [Self::A, Self::Aaaa, Self::Cname, Self::Srv];

    /// The type as a zone file spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::A => "A",
            Self::Aaaa => "AAAA",
            Self::Cname => "CNAME",
            Self::Srv => "SRV",
            Self::Txt => "TXT",
        }
    }

    /// Reads the spelling of [`Type::as_str`].
    pub fn parse(text: &str) -> Option<Self> {
        Self::OWNED.into_iter().chain([Self::Txt]).find(|kind| kind.as_str() == text)
    }
}

/// The data of one record.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    /// In an A set.
    A(Ipv4Addr),
    /// In an AAAA set.
    Aaaa(Ipv6Addr),
    /// In a CNAME set.
    Cname(Fqdn),
    /// In an SRV set.
    Srv(Srv),
    /// In a TXT set: the record's strings, joined and without quotes.
    Txt(String),
    /// A Route 53 alias: the only value of an A or AAAA set, which has no TTL of its own (0 here).
    Alias(Box<Alias>),
    /// Something that the other variants cannot hold, such as a set with a routing policy, described for people. Its
    /// name is never changed, not even by adoption.
    Opaque(String),
}

/// The data of an SRV record (RFC 2782).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Srv {
    /// Clients try the lowest first.
    pub priority: u16,
    /// The share among records of one priority.
    pub weight: u16,
    /// The port.
    pub port: u16,
    /// The host.
    pub target: Fqdn,
}

/// The target of a Route 53 alias.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Alias {
    /// The name that it stands for.
    pub target: Fqdn,
    /// The hosted zone of that name.
    pub hosted_zone: String,
    /// Whether Route 53 checks the target's health.
    pub evaluate_target_health: bool,
}

/// The records of one name and type. It has at least one value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RecordSet {
    /// Seconds for which resolvers may keep it.
    pub ttl: u32,
    /// The records' data.
    pub values: BTreeSet<Value>,
}

/// The record sets of one name.
pub type Records = BTreeMap<Type, RecordSet>;

impl From<IpAddr> for Value {
    fn from(address: IpAddr) -> Self {
        match address {
            IpAddr::V4(address) => Self::A(address),
            IpAddr::V6(address) => Self::Aaaa(address),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::A(address) => address.fmt(f),
            Self::Aaaa(address) => address.fmt(f),
            Self::Cname(target) => target.fmt(f),
            Self::Srv(srv) => write!(f, "{} {} {} {}", srv.priority, srv.weight, srv.port, srv.target),
            Self::Alias(alias) => write!(f, "alias {}", alias.target),
            // Whoever can write to the zone chose this text, so it is escaped.
            Self::Txt(text) | Self::Opaque(text) => write!(f, "{text:?}"),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
