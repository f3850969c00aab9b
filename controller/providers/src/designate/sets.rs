//! Designate's record sets as ours, and ours as Designate takes them.

use std::fmt::Write;

use nameplate_core::record::{RecordSet, Type, Value};
use nameplate_intent::Fqdn;

use super::api::{Set, Zone};
use crate::{
    listing::{Listing, Wanted},
    text::{self, Escapes::Decimal},
};

/// Designate takes 255 characters in a string of a TXT record, counting its quotes and its escapes as written.
const STRING_ROOM: usize = 253;

/// Why Designate's name servers do not have what its API has taken.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Delivery {
    Pending,
    Failed,
}

/// Adds a set to the listing, with its ID as its handle. Gives its name unless it is `ACTIVE`.
pub(super) fn add(
    listing: &mut Listing<String>,
    set: Set,
    (apex, zone): (&Fqdn, &Zone),
    is_wanted: Wanted<'_>,
) -> Option<(Fqdn, Delivery)> {
    let name = text::parse_name(&set.name, Decimal).filter(|_| set.status != "DELETED" && set.action != "DELETE")?;
    let kind = listing.note_if(is_wanted(&name), &name, &set.kind, apex)?;
    let values = text::parse_set(kind, &set.records);
    listing.insert(name.clone(), kind, RecordSet { ttl: set.ttl.unwrap_or(zone.ttl), values }, set.id);
    let delivery = if set.status == "ERROR" { Delivery::Failed } else { Delivery::Pending };
    (set.status != "ACTIVE").then_some((name, delivery))
}

/// Says why Designate cannot store these records, where its own message would not.
pub(super) fn vet(name: &Fqdn, kind: Type, set: &RecordSet) -> Result<(), String> {
    let is_service = name.as_str().split('.').take_while(|label| label.starts_with('_')).count() >= 2;
    // It stores a CAA record's value with no quotes, so its name servers would cut this one short or reject the zone.
    let needs_quotes = |c: char| !c.is_ascii_graphic() || "\"\\;()".contains(c);
    let is_odd =
        |value: &Value| matches!(value, Value::Caa(caa) if caa.value.is_empty() || caa.value.contains(needs_quotes));
    if kind == Type::Srv && !is_service {
        Err(format!(
            "Designate takes SRV records only at _SERVICE._PROTOCOL.NAME, and {name} is none; turn off serviceSrv"
        ))
    } else if set.values.iter().any(is_odd) {
        Err(format!(
            "Designate cannot store the CAA records of {name}; give each a value of one word, with no semicolon"
        ))
    } else {
        Ok(())
    }
}

pub(super) fn print(value: &Value) -> String {
    match value {
        Value::Txt(text) => quote(text),
        Value::Caa(caa) => format!("{} {} {}", caa.flags, caa.tag, caa.value),
        _ => text::print_absolute(value),
    }
}

/// Designate splits at `" "` with no regard for backslashes, so quotes are written as numbers.
fn quote(text: &str) -> String {
    let (mut quoted, mut room) = (String::from('"'), STRING_ROOM);
    for byte in text.bytes() {
        let is_plain = matches!(byte, b' '..=b'~') && !b"\"\\".contains(&byte);
        let width = if is_plain { 1 } else { 4 };
        if room < width {
            quoted.push_str("\" \"");
            room = STRING_ROOM;
        }
        room -= width;
        // Writing to a string cannot fail.
        _ = if is_plain { quoted.write_char(byte.into()) } else { write!(quoted, "\\{byte:03}") };
    }
    quoted + "\""
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_is_split_as_designate_wants_and_reads_back() {
        let mut random = fastrand::Rng::with_seed(15);
        for _ in 0..1000 {
            let letters = (0..random.usize(..600)).filter_map(|_| random.choice(['a', 'a', '1', ' ', '"', '\\', 'é']));
            let value = Value::Txt(letters.collect());
            let printed = print(&value);
            let strings: Vec<_> = printed[1..printed.len() - 1].split("\" \"").collect();
            assert!(strings.iter().all(|it| it.len() <= 253 && !it.contains('"')), "{printed}");
            assert_eq!((strings.len() > 1, text::parse(Type::Txt, &printed, Decimal)), (printed.len() > 255, value));
        }
    }
}
