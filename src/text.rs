//! Turns a file's bytes into text, however an editor or a shell saved them.

/// Why bytes are not text.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("line {line} is not valid {encoding}; save the file as UTF-8")]
    Invalid { encoding: &'static str, line: usize },
    #[error("the file is UTF-32; save it as UTF-8")]
    Utf32,
}

/// Decodes UTF-8 or UTF-16, drops a byte order mark, and ends every line with `\n` alone.
///
/// Lines and columns stay as an editor shows them. UTF-16 without a mark is told by the zero byte of its first
/// character, as in YAML 1.2, section 5.2.
pub fn decode(bytes: &[u8]) -> Result<String, Error> {
    let text = match bytes {
        [0, 0, 0xFE, 0xFF, ..] | [0xFF, 0xFE, 0, 0, ..] => return Err(Error::Utf32),
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] => utf16(bytes, u16::from_be_bytes)?,
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        _ => utf8(bytes)?,
    };
    Ok(plain_line_ends(text.strip_prefix('\u{FEFF}').unwrap_or(&text)))
}

fn utf8(bytes: &[u8]) -> Result<String, Error> {
    match str::from_utf8(bytes) {
        Ok(text) => Ok(text.to_owned()),
        Err(error) => Err(invalid("UTF-8", &String::from_utf8_lossy(&bytes[..error.valid_up_to()]))),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Error> {
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| invalid("UTF-16", &text))?);
    }
    if odd_byte.is_empty() { Ok(text) } else { Err(invalid("UTF-16", &text)) }
}

fn invalid(encoding: &'static str, before: &str) -> Error {
    Error::Invalid { encoding, line: plain_line_ends(before).split('\n').count() }
}

fn plain_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_saving_gives_the_same_text() {
        let text = "# naïve 🦀\nmode: audit\n";
        for line_end in ["\n", "\r\n", "\r"] {
            for mark in ["", "\u{FEFF}"] {
                let saved = format!("{mark}{}", text.replace('\n', line_end));
                let little: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
                let big: Vec<u8> = saved.encode_utf16().flat_map(u16::to_be_bytes).collect();
                for bytes in [saved.as_bytes(), &little, &big] {
                    assert_eq!(decode(bytes).as_deref(), Ok(text), "{bytes:?}");
                }
            }
        }
    }

    #[test]
    fn bad_bytes_are_refused_with_their_line() {
        assert_eq!(decode(b"a: 1\r\nb: caf\xE9\n"), Err(Error::Invalid { encoding: "UTF-8", line: 2 }));
        assert_eq!(decode(b"\xFF\xFEa\0\n\0\x00\xD8b\0"), Err(Error::Invalid { encoding: "UTF-16", line: 2 }));
        assert_eq!(decode(b"\xFF\xFEa\0b"), Err(Error::Invalid { encoding: "UTF-16", line: 1 }));
        assert_eq!(decode(b"\xFF\xFE\0\0a\0\0\0"), Err(Error::Utf32));
    }
}
