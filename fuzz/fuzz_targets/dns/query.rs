//! A query to the built-in server.

use std::sync::{Arc, LazyLock};

use hickory_proto::op::{Message, MessageType};
use nameplate_core::{
    record::{Srv, Value},
    table::Table,
};
use nameplate_intent::Fqdn;
use nameplate_server::{Authority, Transport};

/// The largest UDP answer that the server gives to a client with EDNS.
const MAX_UDP: u16 = 1232;

/// Short names, which the fuzzer can find, for each shape of answer.
static AUTHORITY: LazyLock<Authority> = LazyLock::new(|| {
    let name = |text: &str| Fqdn::parse(text).unwrap();
    let (mut outer, mut inner) = (Table::new(name("test")), Table::new(name("z.test")));
    for (alias, target) in
        [("c.test", "a.z.test"), ("*.w.test", "c.test"), ("l.test", "l.test"), ("o.test", "o.invalid")]
    {
        outer.add(&name(alias), &Value::Cname(name(target)), 60);
    }
    inner.add(&name("a.z.test"), &Value::A([192, 0, 2, 1].into()), 60);
    outer.add(&name("*.e.e.test"), &Value::Aaaa([0x2001, 0xdb8, 0, 0, 0, 0, 0, 1].into()), 60);
    for index in 0..40 {
        let (target, address) = (name(&format!("{index}.m.test")), Value::A([192, 0, 2, index].into()));
        outer.add(&name("m.test"), &address, 5);
        outer.add(&target, &address, 5);
        outer.add(&name("s.test"), &Value::Srv(Srv { priority: 0, weight: 0, port: 80, target }), 5);
    }
    Authority::new([outer, inner].into_iter().map(|table| Arc::new(table.into())), Arc::new(true.into()))
});

/// An answer parses, belongs to its query, fits its transport, and is itself never answered.
pub fn answer(query: &[u8]) {
    let mut out = Vec::new();
    for transport in [Transport::Udp, Transport::Tcp] {
        let Some(code) = AUTHORITY.respond(query, transport, &mut out) else { return };
        let answer = Message::from_vec(&out).expect("an answer parses");
        assert_eq!((&out[..2], answer.metadata.message_type), (&query[..2], MessageType::Response));
        assert_eq!(u16::from(answer.metadata.response_code), u16::from(code));
        if !answer.queries.is_empty() {
            assert_eq!(answer.queries, Message::from_vec(query).unwrap().queries);
        }
        let limit = if answer.edns.is_some() { MAX_UDP } else { 512 };
        assert!(transport == Transport::Tcp || out.len() <= limit.into(), "{} bytes over UDP", out.len());
        assert_eq!(AUTHORITY.respond(&out, transport, &mut Vec::new()), None);
    }
}
