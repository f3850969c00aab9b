//! Text as zone files quote it (RFC 1035, section 5.1).

use std::fmt::Write;

/// How `\NNN` is read: Route 53 counts in octal, and zone files in decimal.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "each variant is its base")]
pub enum Escapes {
    Octal = 8,
    Decimal = 10,
}

/// Quoted strings of at most 255 bytes each, as a TXT record has them.
///
/// Route 53 states that limit in characters, and does not say what an escape counts as. So there it counts as written.
pub fn quote(text: &str, escapes: Escapes) -> String {
    let width = |byte: u8| match (escapes, byte) {
        (Escapes::Octal, b'"' | b'\\') => 2,
        (Escapes::Octal, ..b' ' | 0x7f..) => 4,
        _ => 1,
    };
    let (mut strings, mut rest) = (Vec::new(), text.as_bytes());
    while strings.is_empty() || !rest.is_empty() {
        let mut total = 0;
        let fitting = rest.iter().take_while(|byte| {
            total += width(**byte);
            total <= 255
        });
        let string;
        (string, rest) = rest.split_at(fitting.count());
        strings.push(quote_whole(string, escapes));
    }
    strings.join(" ")
}

/// One quoted string, of any length.
pub fn quote_whole(bytes: &[u8], escapes: Escapes) -> String {
    let mut quoted = String::from('"');
    for &byte in bytes {
        // Writing to a string cannot fail.
        _ = match (byte, escapes) {
            (b'"' | b'\\', _) => write!(quoted, "\\{}", char::from(byte)),
            (b' '..=b'~', _) => quoted.write_char(byte.into()),
            (_, Escapes::Octal) => write!(quoted, "\\{byte:03o}"),
            (_, Escapes::Decimal) => write!(quoted, "\\{byte:03}"),
        };
    }
    quoted + "\""
}

/// Joins quoted strings, if `text` is nothing else.
pub fn unquote(text: &str, escapes: Escapes) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut rest = text.trim().as_bytes();
    loop {
        rest = unescape_until(rest.strip_prefix(b"\"")?, escapes, &mut bytes).strip_prefix(b"\"")?.trim_ascii_start();
        if rest.is_empty() {
            return Some(bytes);
        }
    }
}

/// Decodes into `bytes` up to the first bare quote, and gives what is left.
pub fn unescape_until<'a>(mut rest: &'a [u8], escapes: Escapes, bytes: &mut Vec<u8>) -> &'a [u8] {
    let number = |digits: &[u8]| {
        let digits = str::from_utf8(digits.get(..3)?).ok().filter(|digits| !digits.starts_with('+'))?;
        u8::from_str_radix(digits, escapes as u32).ok()
    };
    loop {
        let (byte, length) = match rest {
            [] | [b'"', ..] => return rest,
            [b'\\', next, ..] => number(&rest[1..]).map_or((*next, 2), |byte| (byte, 4)),
            [byte, ..] => (*byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
