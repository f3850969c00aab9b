//! A roster as fields of a marker: `holder=shop,lead=eu,peer=eu|lists:us|ttl:60,claim=shop|to:192.0.2.1+192.0.2.2`.
//!
//! Each `claim` belongs to the `peer` before it. A peer wrote the text, so nothing in it is trusted.

use std::{collections::BTreeSet, fmt, str::FromStr};

use nameplate_intent::{
    Label, SetKey,
    annotation::external_dns::Target,
    config::{Glob, Id},
    limits::MAX_PEERS,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{Member, Roster};
use crate::{
    rank::Admitted,
    record::{Value, records},
};

/// What is escaped in the JSON of a value that is neither an address nor a host.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b':');
/// The largest TTL (RFC 2181, section 8).
const MAX_TTL: u32 = i32::MAX.unsigned_abs();

/// The parts of one field's value: `FIRST|KEY:VALUE|FLAG`.
struct Parts<'a>(&'a str);

impl<'a> Parts<'a> {
    fn first(&self) -> &'a str {
        self.0.split('|').next().unwrap_or_default()
    }

    fn has(&self, flag: &str) -> bool {
        self.0.split('|').skip(1).any(|part| part == flag)
    }

    fn get(&self, key: &str) -> Option<&'a str> {
        self.0.split('|').skip(1).find_map(|part| part.strip_prefix(key)?.strip_prefix(':'))
    }

    fn number<T: FromStr>(&self, key: &str) -> Result<Option<T>, T::Err> {
        self.get(key).map(str::parse).transpose()
    }

    fn list<T, C: FromIterator<T>>(&self, key: &str, read: impl Fn(&str) -> Option<T>) -> Option<C> {
        self.get(key).into_iter().flat_map(|list| list.split('+')).map(read).collect()
    }
}

fn owner(text: &str) -> Option<String> {
    Id::try_from(text.to_owned()).ok().map(|_| text.into())
}

fn read_target(text: &str, key: &SetKey) -> Option<Target> {
    let target = if text.starts_with('%') {
        let target: Target = serde_json::from_str(&percent_decode_str(text).decode_utf8().ok()?).ok()?;
        Some(target).filter(Target::is_record_data)?
    } else {
        Target::parse(text)?
    };
    let kind = records([Value::from(&target)].into_iter(), 0).into_keys().next()?;
    key.types().contains(&kind).then_some(target)
}

fn read_member(parts: &Parts<'_>) -> Option<Member> {
    Some(Member {
        owner: owner(parts.first())?,
        peers: parts.list("lists", owner)?,
        priority: parts.number("priority").ok()?.unwrap_or_default(),
        ttl: parts.number("ttl").ok()?.filter(|ttl| *ttl <= MAX_TTL)?,
        claims: Vec::new(),
    })
}

fn read_claim(parts: &Parts<'_>, key: &SetKey) -> Option<Admitted> {
    let claim = Admitted {
        namespace: Label::parse(parts.first()).ok()?.as_str().into(),
        priority: parts.number("priority").ok()?.unwrap_or_default(),
        is_explicit: parts.has("explicit"),
        ttl: parts.number("ttl").ok()?,
        targets: parts.list("to", |text| read_target(text, key))?,
        awaits_endpoints: parts.has("waits"),
        share_with: parts.list("with", |text| Glob::try_from(text.to_owned()).ok().map(|_| text.into()))?,
    };
    claim.ttl.is_none_or(|ttl| ttl <= MAX_TTL).then_some(claim)
}

impl Roster {
    /// Reads the roster in the text of the marker of `key`. `None` is one that is damaged.
    pub(crate) fn read(text: &str, key: &SetKey) -> Option<Self> {
        let mut roster = Self::default();
        for (field, value) in text.split(',').filter_map(|field| field.split_once('=')) {
            match field {
                "holder" => roster.holder = value.into(),
                "lead" => roster.lead = value.into(),
                "peer" => roster.members.push(read_member(&Parts(value))?),
                "claim" => roster.members.last_mut()?.claims.push(read_claim(&Parts(value), key)?),
                _ => {}
            }
        }
        let owners: BTreeSet<_> = roster.members.iter().map(|member| &member.owner).collect();
        let is_sound = owners.len() == roster.members.len()
            && owners.len() <= MAX_PEERS + 1
            && owners.contains(&roster.lead)
            && roster.members.iter().all(|member| !member.claims.is_empty())
            && roster.members.iter().flat_map(|member| &member.claims).any(|claim| claim.namespace == roster.holder);
        is_sound.then_some(roster)
    }
}

fn write_list(f: &mut fmt::Formatter<'_>, key: &str, items: impl Iterator<Item = impl fmt::Display>) -> fmt::Result {
    items.enumerate().try_for_each(|(at, item)| if at == 0 { write!(f, "|{key}:{item}") } else { write!(f, "+{item}") })
}

fn target_text(target: &Target) -> String {
    match target {
        Target::Address(address) => address.to_string(),
        Target::Host(host) => host.to_string(),
        data => utf8_percent_encode(&serde_json::json!(data).to_string(), ESCAPED).to_string(),
    }
}

impl fmt::Display for Roster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unless_zero = |priority: i32| Some(priority).filter(|priority| *priority != 0).into_iter();
        write!(f, "holder={},lead={}", self.holder, self.lead)?;
        for member in &self.members {
            write!(f, ",peer={}", member.owner)?;
            write_list(f, "lists", member.peers.iter())?;
            write_list(f, "priority", unless_zero(member.priority))?;
            write!(f, "|ttl:{}", member.ttl)?;
            for claim in &member.claims {
                write!(f, ",claim={}", claim.namespace)?;
                write_list(f, "to", claim.targets.iter().map(target_text))?;
                write_list(f, "priority", unless_zero(claim.priority))?;
                write_list(f, "ttl", claim.ttl.iter())?;
                write_list(f, "with", claim.share_with.iter())?;
                let flags = [(claim.is_explicit, "|explicit"), (claim.awaits_endpoints, "|waits")];
                flags.into_iter().filter(|(is_set, _)| *is_set).try_for_each(|(_, flag)| f.write_str(flag))?;
            }
        }
        Ok(())
    }
}
