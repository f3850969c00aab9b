//! The data of the records that hold more than an address or an alias.

use std::{fmt, net::IpAddr};

use serde::{Deserialize, Serialize};

use crate::{
    Fqdn,
    quoting::{self, Escapes},
};

/// The data of one such record.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "each variant is the record type of its name")]
pub enum RecordData {
    Srv(Srv),
    Txt(String),
    Mx(Mx),
    Caa(Caa),
    Ns(Fqdn),
    Ptr(Fqdn),
}

/// The data of an SRV record (RFC 2782).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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

/// The data of an MX record (RFC 1035, section 3.3.9).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Mx {
    /// Senders try the lowest first.
    pub preference: u16,
    /// The mail server. `None` is written `.`, and says that the name takes no mail (RFC 7505).
    pub exchange: Option<Fqdn>,
}

/// The data of a CAA record (RFC 8659).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Caa {
    /// 128 if an issuer that does not know the tag must refuse.
    pub flags: u8,
    /// The property, such as `issue`.
    pub tag: String,
    /// Its value, without quotes.
    pub value: String,
}

/// Whether `text` is an ownership marker: Nameplate's, or one of external-dns's.
pub fn is_marker(text: &str) -> bool {
    let mut fields = text.trim_matches(['"', '\\', ' ']).split(',');
    fields.any(|field| field.starts_with("nameplate=") || field == "heritage=external-dns")
}

/// The name under which the PTR of `address` stands (RFC 1035, section 3.5, and RFC 3596, section 2.5).
pub fn pointer_name(address: IpAddr) -> Option<Fqdn> {
    let (labels, tree): (Vec<_>, _) = match address {
        IpAddr::V4(address) => (address.octets().iter().rev().map(u8::to_string).collect(), "in-addr"),
        IpAddr::V6(address) => (format!("{:032x}", address.to_bits()).chars().rev().map(String::from).collect(), "ip6"),
    };
    Fqdn::parse(&format!("{}.{tree}.arpa", labels.join("."))).ok()
}

impl Srv {
    /// The record for a port of one endpoint of a Service. All endpoints have an equal share.
    pub fn of_endpoint(target: Fqdn, port: u16) -> Self {
        Self { priority: 0, weight: 100, port, target }
    }

    /// Reads `PRIORITY WEIGHT PORT HOST`.
    pub fn parse(text: &str) -> Option<Self> {
        let [priority, weight, port, target] = text.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let (priority, weight, port) = (priority.parse().ok()?, weight.parse().ok()?, port.parse().ok()?);
        Some(Self { priority, weight, port, target: Fqdn::parse(target).ok()? })
    }
}

impl Mx {
    /// Reads `PREFERENCE HOST`.
    pub fn parse(text: &str) -> Option<Self> {
        let [preference, exchange] = text.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let exchange = if exchange == "." { None } else { Some(Fqdn::parse(exchange).ok()?) };
        Some(Self { preference: preference.parse().ok()?, exchange })
    }
}

impl Caa {
    /// Reads `FLAGS TAG "VALUE"`. A value of one word needs no quotes.
    pub fn parse(text: &str, escapes: Escapes) -> Option<Self> {
        let (flags, rest) = text.trim().split_once(char::is_whitespace)?;
        let (tag, value) = rest.trim_start().split_once(char::is_whitespace)?;
        let is_bare = !value.trim_start().contains([' ', '\t', '"', '\\']);
        let value = if is_bare { value.trim_start().into() } else { quoting::unquote(value, escapes)? };
        Self::new(flags.parse().ok()?, tag.as_bytes(), &value)
    }

    /// The record with these fields, if the tag is a word and the value is text.
    pub fn new(flags: u8, tag: &[u8], value: &[u8]) -> Option<Self> {
        let tag = str::from_utf8(tag).ok().filter(|_| tag.iter().all(u8::is_ascii_alphanumeric))?;
        let value = str::from_utf8(value).ok().filter(|_| (1..=255).contains(&tag.len()))?;
        Some(Self { flags, tag: tag.into(), value: value.into() })
    }

    /// The record as a zone file has it.
    pub fn print(&self, escapes: Escapes) -> String {
        format!("{} {} {}", self.flags, self.tag, quoting::quote_whole(self.value.as_bytes(), escapes))
    }
}

impl fmt::Display for Mx {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.preference, self.exchange.as_ref().map_or(".", Fqdn::as_str))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pointer_name_is_the_address_backwards() {
        let name = |address: &str| pointer_name(address.parse().unwrap()).unwrap().to_string();
        assert_eq!(name("192.0.2.10"), "10.2.0.192.in-addr.arpa");
        assert_eq!(name("2001:db8::a:1f"), "f.1.0.0.a.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.8.b.d.0.1.0.0.2.ip6.arpa");
    }
}
