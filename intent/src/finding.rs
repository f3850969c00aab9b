//! What a check has to say about an object.

use std::fmt::{self, Write};

use crate::{
    annotation::{ADDRESSES, NEEDS_ENDPOINTS, PER_ENDPOINT, PRIORITY, SHARE_WITH, TTL, VIEW, external_dns},
    config::{Check, Level},
};

/// A message shows this many characters of a value.
const SHOWN: usize = 100;

/// One broken rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The check that found it.
    pub check: Check,
    /// Whether it refuses the write, only warns, or is ignored.
    pub level: Level,
    /// Whether something that the object asks for stays unpublished because of it, whatever the level.
    pub withheld: bool,
    /// Where it is.
    pub field: Field,
    /// The field's value, or the entry of it that is at fault. None if the fault is in the field's key or presence.
    pub value: Option<String>,
    /// The broken rule, worded to follow the value. Safe to print.
    pub rule: String,
    /// What to do about it. Safe to print.
    pub fix: String,
}

/// A place in an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    path: String,
    key: Option<String>,
}

impl Field {
    /// The field at `path`, such as `spec.rules[0].host`.
    pub fn new(path: impl Into<String>) -> Self {
        Self { path: path.into(), key: None }
    }

    /// An annotation in the metadata below `prefix`, which is empty or ends in a dot.
    pub fn annotation(prefix: &str, key: &str) -> Self {
        Self { path: format!("{prefix}metadata.annotations"), key: Some(key.into()) }
    }

    /// The keys and indices that lead to the field from the top of the object.
    pub fn steps(&self) -> impl Iterator<Item = &str> {
        self.path.split(['.', '[', ']']).filter(|step| !step.is_empty()).chain(self.key.as_deref())
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)?;
        self.key.as_deref().map_or(Ok(()), |key| write!(f, "[{}]", printable(key, SHOWN)))
    }
}

/// How the rule starts for a valid name that no zone takes. The wording is all that tells this finding from the others
/// of `no-effect`, because callers build a [`Finding`] from its public fields and so it cannot gain another.
pub(crate) const UNROUTED: &str = "is not published, because";

impl Finding {
    /// Whether it is about a valid name that no zone takes.
    pub fn is_unrouted(&self) -> bool {
        self.check == Check::NoEffect && self.rule.starts_with(UNROUTED)
    }

    /// Whether it leaves the right records of all the object's names unknown, so that they are neither written nor
    /// deleted.
    pub fn leaves_names_alone(&self) -> bool {
        matches!(
            self.check,
            Check::View | Check::ObjectSize | Check::PerEndpoint | Check::Priority | Check::NeedsEndpoints
        )
    }

    /// Whether it warns that an annotation which qualifies names is not heeded, as when they go to a wider view than it
    /// asks for, or there are none.
    pub fn is_caveat(&self) -> bool {
        let is_about = |key: &str| {
            [VIEW, TTL, SHARE_WITH, PER_ENDPOINT, ADDRESSES, PRIORITY, NEEDS_ENDPOINTS].contains(&key)
                || external_dns::suffix(key) == Some("record-type")
        };
        self.check == Check::NoEffect && self.level != Level::Ignore && self.field.key.as_deref().is_some_and(is_about)
    }

    /// The value and the rule that it breaks, without the field and the fix.
    pub fn problem(&self) -> String {
        match &self.value {
            Some(value) => format!("{} {}", quoted(value), self.rule),
            None => self.rule.clone(),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}; {} [{}]", self.field, self.problem(), self.fix, self.check)
    }
}

/// The start of someone's text in quotes, with every character that a terminal would act on escaped.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// At most `limit` characters of `text`, with those that a terminal would act on escaped.
pub(crate) fn printable(text: &str, limit: usize) -> String {
    let mut shown = String::with_capacity(text.len().min(limit));
    for (index, c) in text.chars().enumerate() {
        match c {
            _ if index == limit => return shown + "...",
            ' '..='~' => shown.push(c),
            _ => drop(write!(shown, "{}", c.escape_debug())),
        }
    }
    shown
}
