//! Records as a zone file spells them, which is how the stand-ins keep them.

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, Ipv6Addr},
};

use nameplate_intent::quoting::{Escapes::Decimal, quote_whole, unescape_until};
use serde_json::Value;

use crate::servers::line;

#[derive(Clone, PartialEq)]
pub(super) struct Set {
    pub ttl: u32,
    pub values: Vec<String>,
}

/// A zone's sets by name and type, with its SOA.
#[derive(Clone)]
pub(super) struct Sets(pub BTreeMap<(String, String), Set>);

impl Sets {
    pub fn new(apex: &str) -> Self {
        let soa = Set { ttl: 3600, values: vec!["ns.example.net. admin.example.net. 1 3600 300 259200 300".into()] };
        Self([((apex.into(), "SOA".into()), soa)].into())
    }

    /// Without values it removes the set.
    pub fn put(&mut self, name: &str, kind: &str, set: Set) {
        let key = (name.into(), kind.into());
        if set.values.is_empty() {
            self.0.remove(&key)
        } else {
            self.0.insert(key, set)
        };
    }

    /// Whether a set of this type would put a CNAME beside other data.
    pub fn clashes(&self, name: &str, kind: &str) -> bool {
        let here = self.0.range((name.to_owned(), String::new())..).take_while(|((owner, _), _)| owner == name);
        here.into_iter().any(|((_, other), _)| (other == "CNAME") != (kind == "CNAME"))
    }

    pub fn dump(&self) -> Vec<String> {
        let sets = self.0.iter().filter(|((_, kind), _)| kind != "SOA");
        sets.flat_map(|((name, kind), set)| set.values.iter().map(|data| line(name, set.ttl, kind, data))).collect()
    }
}

/// The quoted strings that `data` consists of.
pub(super) fn strings(data: &str) -> Option<Vec<Vec<u8>>> {
    let (mut strings, mut rest) = (Vec::new(), data.as_bytes());
    while !rest.is_empty() {
        let mut string = Vec::new();
        rest = unescape_until(rest.strip_prefix(b"\"")?, Decimal, &mut string).strip_prefix(b"\"")?.trim_ascii_start();
        strings.push(string);
    }
    Some(strings)
}

pub(super) fn quote(string: impl AsRef<[u8]>) -> String {
    quote_whole(string.as_ref(), Decimal)
}

/// A name with its final dot.
pub(super) fn absolute(name: &Value) -> Option<String> {
    Some(format!("{}.", name.as_str()?.trim_end_matches('.')))
}

/// The flags, the tag and the value of a CAA record.
pub(super) fn caa(data: &str) -> Option<(u8, &str, String)> {
    let [flags, tag, value] = data.splitn(3, ' ').collect::<Vec<_>>()[..] else { return None };
    Some((flags.parse().ok()?, tag, String::from_utf8(strings(value)?.concat()).ok()?))
}

/// The one spelling that a service gives back, or `None` for data that is not valid.
pub(super) fn normalise(kind: &str, data: &str) -> Option<String> {
    let numbers_and_name = |count: usize| {
        let words: Vec<_> = data.split(' ').collect();
        let is_valid = words.len() == count + 1 && words[..count].iter().all(|word| word.parse::<u16>().is_ok());
        (is_valid && data.ends_with('.') && data.is_ascii()).then(|| data.to_ascii_lowercase())
    };
    match kind {
        "A" => data.parse::<Ipv4Addr>().ok().map(|address| address.to_string()),
        "AAAA" => data.parse::<Ipv6Addr>().ok().map(|address| address.to_string()),
        "CNAME" | "NS" | "PTR" => numbers_and_name(0),
        "MX" => numbers_and_name(1),
        "SRV" => numbers_and_name(3),
        "TXT" => {
            let strings = strings(data).filter(|it| !it.is_empty() && it.iter().all(|string| string.len() <= 255))?;
            Some(strings.iter().map(quote).collect::<Vec<_>>().join(" "))
        }
        "CAA" => caa(data).map(|(flags, tag, value)| format!("{flags} {tag} {}", quote(value))),
        "SSHFP" => Some(data.into()),
        _ => None,
    }
}
