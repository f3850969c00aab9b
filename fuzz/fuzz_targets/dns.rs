//! What the controller reads from DNS clients, DNS servers and its own stores. Each parser gets every input.

#![no_main]
#![expect(dead_code, reason = "only the reading half of the controller's modules is used")]

#[path = "../../controller/src/marker.rs"]
mod marker;
#[path = "dns/query.rs"]
mod query;
#[path = "../../controller/src/record.rs"]
mod record;
#[path = "dns/rfc2136.rs"]
mod rfc2136;
#[path = "../../controller/src/provider/text.rs"]
mod text;

// The modules above name these two, in code that reads no input.
mod provider {
    pub const MARKER_LABEL: &str = "unused";
}
mod claim {
    use crate::record::{Records, Value};

    pub fn records(_: impl Iterator<Item = Value>, _: u32) -> Records {
        unreachable!()
    }
}

use nameplate_intent::ledger::Page;

use self::{
    marker::Marker,
    record::{RecordSet, Type, Value},
    text::Escapes,
};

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

/// A marker or a page of the ledger means the same once it has been written back.
fn read_stored(text: &str) {
    if let Ok(marker) = Marker::read(&RecordSet { ttl: 1, values: [Value::Txt(text.into())].into() }) {
        assert_eq!(Marker::read(&marker.to_set()), Ok(marker));
    }
    if let Ok(page) = Page::parse(text) {
        assert_eq!(Page::parse(&page.to_json()).unwrap(), page);
    }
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
