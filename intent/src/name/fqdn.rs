//! A full DNS name.

use std::{borrow::Cow, sync::Arc};

use super::Label;

/// A full DNS name, in lower case and without its final dot.
///
/// It is wider than a host name, because it also names SRV records and markers: labels may hold `_`, and the first
/// may be `*`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fqdn(Arc<str>);

/// Why text is not an [`Fqdn`]. The message follows the quoted value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FqdnError {
    /// There is no text.
    #[error("is empty")]
    Empty,
    /// It has this many bytes.
    #[error("is {0} bytes long, and a name may have 253")]
    TooLong(usize),
    /// It starts with a dot, or has two in a row.
    #[error("has an empty label")]
    EmptyLabel,
    /// A label has this many bytes.
    #[error("has a label of {0} bytes, and a label may have 63")]
    LongLabel(usize),
    /// It has this character.
    #[error("contains {0:?}, which a DNS name may not")]
    Character(char),
    /// A `*` is not the whole first label.
    #[error("has a '*' that is not the whole first label")]
    Wildcard,
}

impl Fqdn {
    /// The most bytes in a name without its final dot (RFC 1035, section 2.3.4).
    pub const MAX_LEN: usize = 253;

    /// Takes a name in any letter case, with or without its final dot.
    pub fn parse(text: &str) -> Result<Self, FqdnError> {
        Self::read(text, false)
    }

    /// Takes the name of a record that someone else stored, where `*` may also be a plain character: external-dns marks
    /// `*.example.com` at `a-*.example.com`.
    pub fn parse_stored(text: &str) -> Result<Self, FqdnError> {
        Self::read(text, true)
    }

    fn read(text: &str, plain_stars: bool) -> Result<Self, FqdnError> {
        let text = text.strip_suffix('.').unwrap_or(text);
        if text.is_empty() {
            return Err(FqdnError::Empty);
        }
        for label in text.strip_prefix("*.").unwrap_or(text).split('.') {
            match label
                .chars()
                .find(|c| !(c.is_ascii_alphanumeric() || matches!(c, '-' | '_') || (plain_stars && *c == '*')))
            {
                Some('*') => return Err(FqdnError::Wildcard),
                Some(bad) => return Err(FqdnError::Character(bad)),
                None if label.is_empty() => return Err(FqdnError::EmptyLabel),
                None if label.len() > Label::MAX_LEN => return Err(FqdnError::LongLabel(label.len())),
                None => {}
            }
        }
        if text.len() > Self::MAX_LEN {
            return Err(FqdnError::TooLong(text.len()));
        }
        Ok(Self(text.to_ascii_lowercase().into()))
    }

    /// `cluster.local`, the domain of a cluster that sets no other.
    pub fn cluster_local() -> Self {
        Self("cluster.local".into())
    }

    /// The name as text, without a final dot.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name with `labels`, one or several, in front.
    pub fn child(&self, labels: &str) -> Result<Self, FqdnError> {
        Self::parse(&format!("{labels}.{self}"))
    }

    /// The name without its first label.
    pub fn parent(&self) -> Option<Self> {
        self.0.split_once('.').map(|(_, parent)| Self(parent.into()))
    }

    /// Whether the first label is `*`.
    pub fn is_wildcard(&self) -> bool {
        self.0.starts_with("*.")
    }

    /// The name as one word of a shell command.
    pub fn as_argument(&self) -> String {
        if self.is_wildcard() { format!("'{self}'") } else { self.to_string() }
    }

    /// Whether it is in one of the trees that lead from addresses back to names (RFC 1035, section 3.5, and RFC 3596).
    pub fn is_reverse(&self) -> bool {
        self.0.strip_suffix(".arpa").is_some_and(|rest| matches!(rest.rsplit('.').next(), Some("in-addr" | "ip6")))
    }

    /// Whether this is `domain` or a name below it.
    pub fn is_within(&self, domain: &Self) -> bool {
        self == domain || self.labels_before(domain).is_some()
    }

    /// What stands in front of `domain`, if this name is below it: `a.b` for `a.b.example.com` and `example.com`.
    pub fn labels_before(&self, domain: &Self) -> Option<&str> {
        self.0.strip_suffix(domain.as_str())?.strip_suffix('.')
    }
}

super::text_traits!(Fqdn, FqdnError);

impl schemars::JsonSchema for Fqdn {
    fn schema_name() -> Cow<'static, str> {
        "Fqdn".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "type": "string",
            "maxLength": 254,
            "pattern": r"^(\*\.)?[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*\.?$",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(text: &str) -> Fqdn {
        text.parse().unwrap()
    }

    #[test]
    fn folds_case_and_the_final_dot() {
        assert_eq!(name("*.Example.COM.").as_str(), "*.example.com");
        assert_eq!(name("_http._tcp.a").as_str(), "_http._tcp.a");
    }

    #[test]
    fn a_stored_name_may_have_a_star_that_is_no_wildcard() {
        for text in ["a-*.example.com", "*-x.example.com", "a.*.example.com"] {
            assert!(!Fqdn::parse_stored(text).unwrap().is_wildcard());
        }
    }

    #[test]
    fn names_the_broken_rule() {
        let longest = format!("{0}.{0}.{0}.{1}", "a".repeat(63), "a".repeat(61));
        assert_eq!(name(&format!("{longest}.")).as_str().len(), 253);
        for (text, error) in [
            (".", FqdnError::Empty),
            ("a..b", FqdnError::EmptyLabel),
            ("a.b..", FqdnError::EmptyLabel),
            ("*", FqdnError::Wildcard),
            ("a.*.b", FqdnError::Wildcard),
            ("*a.b", FqdnError::Wildcard),
            ("a b", FqdnError::Character(' ')),
            (&"a".repeat(64), FqdnError::LongLabel(64)),
            (&format!("{longest}a"), FqdnError::TooLong(254)),
        ] {
            assert_eq!(Fqdn::parse(text), Err(error), "{text:?}");
        }
    }

    #[test]
    fn a_suffix_counts_only_at_a_label() {
        let zone = name("example.com");
        assert!(zone.is_within(&zone));
        assert!(name("*.example.com").is_within(&zone));
        assert!(!name("badexample.com").is_within(&zone));
        assert_eq!(name("a.b.example.com").labels_before(&zone), Some("a.b"));
        assert_eq!(zone.labels_before(&zone), None);
    }
}
