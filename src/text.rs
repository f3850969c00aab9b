//! Turns a file's bytes into text, however an editor or a shell saved them.

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

/// Why bytes are not text.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("line {line} is not valid {encoding}; save the file as UTF-8")]
    Invalid { encoding: &'static str, line: usize },
    #[error("the file is UTF-32; save it as UTF-8")]
    Utf32,
}

/// Decodes UTF-8 or UTF-16, drops a byte order mark, and ends every line with `\n` alone, so that lines and columns
/// are the ones that an editor shows.
pub fn decode(bytes: &[u8]) -> Result<String, Error> {
    // `Encoding::decode` follows a byte order mark. It knows neither UTF-32, nor YAML's rule that the zero byte of the
    // first character shows UTF-16 without a mark (YAML 1.2, section 5.2).
    let unmarked = match bytes {
        [0, 0, 0xFE, 0xFF, ..] | [0xFF, 0xFE, 0, 0, ..] => return Err(Error::Utf32),
        [0, 1..=0x7F, ..] => UTF_16BE,
        [1..=0x7F, 0, ..] => UTF_16LE,
        _ => UTF_8,
    };
    let (text, encoding, is_malformed) = unmarked.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    if is_malformed {
        let line = 1 + text.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count();
        return Err(Error::Invalid { encoding: if encoding == UTF_8 { "UTF-8" } else { "UTF-16" }, line });
    }
    Ok(text)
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
