//! The label that Kubernetes takes as a hostname or subdomain.

use std::sync::Arc;

/// A DNS-1123 label: 1 to 63 of `a-z`, `0-9` and `-`, with no dash at either end.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label(Arc<str>);

/// Why text is not a [`Label`]. The message follows the quoted value: `"DB" contains 'D', …`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LabelError {
    /// There is no text.
    #[error("is empty")]
    Empty,
    /// It has this many bytes.
    #[error("is {0} bytes long, and a label may have 63")]
    TooLong(usize),
    /// It has this character.
    #[error("contains {0:?}, and a label may have only a-z, 0-9 and '-'")]
    Character(char),
    /// A dash is first or last.
    #[error("starts or ends with '-'")]
    Dash,
}

impl Label {
    /// The most bytes in a label (RFC 1035, section 2.3.4).
    pub const MAX_LEN: usize = 63;

    /// Takes `text` exactly as it is: upper case and spaces are errors.
    pub fn parse(text: &str) -> Result<Self, LabelError> {
        if text.is_empty() {
            Err(LabelError::Empty)
        } else if let Some(bad) = text.chars().find(|c| !matches!(c, 'a'..='z' | '0'..='9' | '-')) {
            Err(LabelError::Character(bad))
        } else if text.starts_with('-') || text.ends_with('-') {
            Err(LabelError::Dash)
        } else if text.len() > Self::MAX_LEN {
            Err(LabelError::TooLong(text.len()))
        } else {
            Ok(Self(text.into()))
        }
    }

    /// The label as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

super::text_traits!(Label, LabelError);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepts_dns_1123_labels() {
        for text in ["a", "0", "123", "db-0", "a--b", &"a".repeat(63)] {
            assert_eq!(Label::parse(text).unwrap().as_str(), text);
        }
    }

    #[test]
    fn names_the_broken_rule() {
        for (text, error) in [
            ("", LabelError::Empty),
            ("Db", LabelError::Character('D')),
            ("a.b", LabelError::Character('.')),
            ("db\n", LabelError::Character('\n')),
            ("dé", LabelError::Character('é')),
            ("-a", LabelError::Dash),
            ("a-", LabelError::Dash),
            (&"a".repeat(64), LabelError::TooLong(64)),
        ] {
            assert_eq!(Label::parse(text), Err(error), "{text:?}");
        }
    }
}
