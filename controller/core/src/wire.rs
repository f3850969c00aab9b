//! Records as DNS messages carry them.

use nameplate_intent::Fqdn;

use crate::record::{Type, Value};

/// The number of a type.
pub fn code(kind: Type) -> u16 {
    match kind {
        Type::A => 1,
        Type::Ns => 2,
        Type::Cname => 5,
        Type::Ptr => 12,
        Type::Mx => 15,
        Type::Txt => 16,
        Type::Aaaa => 28,
        Type::Srv => 33,
        Type::Caa => 257,
    }
}

/// A record's data, without compression. An alias and an opaque value have none.
pub fn data(value: &Value) -> Vec<u8> {
    let numbers = |numbers: &[u16]| numbers.iter().flat_map(|number| number.to_be_bytes()).collect();
    match value {
        Value::A(address) => address.octets().into(),
        Value::Aaaa(address) => address.octets().into(),
        Value::Cname(target) | Value::Ns(target) | Value::Ptr(target) => name(target),
        Value::Srv(srv) => [numbers(&[srv.priority, srv.weight, srv.port]), name(&srv.target)].concat(),
        Value::Mx(mx) => [numbers(&[mx.preference]), mx.exchange.as_ref().map_or(vec![0], name)].concat(),
        Value::Caa(caa) => [vec![caa.flags], strings([caa.tag.as_bytes()]), caa.value.as_bytes().into()].concat(),
        Value::Txt(text) if text.is_empty() => vec![0],
        Value::Txt(text) => strings(text.as_bytes().chunks(255)),
        Value::Alias(_) | Value::Opaque(_) | Value::Routed(_) => Vec::new(),
    }
}

/// A name without compression.
pub fn name(name: &Fqdn) -> Vec<u8> {
    strings(name.as_str().split('.').chain([""]).map(str::as_bytes))
}

/// Strings of at most 255 bytes, each after its length.
pub fn strings<'a>(strings: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for string in strings {
        bytes.push(u8::try_from(string.len()).unwrap_or(u8::MAX));
        bytes.extend(string.iter().take(255));
    }
    bytes
}
