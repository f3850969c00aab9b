//! What the controller reads from DNS clients, DNS servers and its own stores. Each parser gets every input.

#![no_main]
#![expect(dead_code, reason = "only the reading half of the controller's modules is used")]

#[path = "dns/query.rs"]
mod query;
#[path = "dns/rfc2136.rs"]
mod rfc2136;
#[path = "../../controller/providers/src/text.rs"]
mod text;

use nameplate_core::{
    marker::Marker,
    problem::{Reason, Reported},
    rank::rank,
    record::{RecordSet, Type, Value},
};
use nameplate_intent::ledger::AnyPage;

use self::text::Escapes;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    query::answer(bytes);
    rfc2136::read_reply(bytes);
    if let Ok(text) = str::from_utf8(bytes) {
        rfc2136::read_key(text);
        read_stored(text);
        read_record(text, Escapes::Octal);
        read_record(text, Escapes::Decimal);
    }
});

/// A marker, a page of the ledger or a condition's message means the same once it has been written back.
fn read_stored(text: &str) {
    if let Ok(marker) = Marker::read(&RecordSet { ttl: 1, values: [Value::Txt(text.into())].into() }) {
        if let Some(roster) = &marker.roster {
            let candidates = roster.candidates().1;
            let ranking = rank(&candidates);
            assert_eq!(ranking.targets.is_empty(), candidates.iter().all(|it| it.claim.targets.is_empty()));
        }
        assert_eq!(Marker::read(&marker.to_set()), Ok(marker));
    }
    for config_map in ["page-0", "page-v2-0"] {
        if let Ok(page) = AnyPage::parse(config_map, text) {
            assert_eq!(AnyPage::parse(config_map, &page.to_json()).unwrap().sets, page.sets);
        }
    }
    let problems = Reported::parse(Reason::Refused, text);
    assert_eq!(problems.iter().map(|problem| problem.explanation.to_string()).collect::<Vec<_>>().join("; "), text);
}

/// So does a record as an HTTP API carries it.
fn read_record(text: &str, escapes: Escapes) {
    text::parse_name(text, escapes);
    for kind in Type::OWNED.into_iter().chain([Type::Txt]) {
        match text::parse(kind, text, escapes) {
            Value::Opaque(shown) => assert!(!shown.contains(char::is_control), "not safe to print: {shown:?}"),
            value => assert_eq!(text::parse(kind, &text::print(&value, escapes), escapes), value),
        }
    }
}
