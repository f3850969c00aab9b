//! The config's small values, each checked as it is read.

use std::{borrow::Cow, fmt, time::Duration};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::{Fqdn, duration};

/// An owner's name or a zone's id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("pattern" = "^[A-Za-z0-9_.:/-]{1,128}$"))]
pub struct Id(String);

impl Id {
    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Id {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "_.:/-".contains(c);
        if (1..=128).contains(&text.len()) && text.chars().all(allowed) {
            Ok(Self(text))
        } else {
            Err(format!("{text:?} must be 1 to 128 letters, digits and characters of \"_.:/-\""))
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A namespace's name, in which `*` stands for any text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("pattern" = "^[a-z0-9*-]{1,63}$"))]
pub struct Glob(String);

impl Glob {
    /// The pattern that every namespace matches.
    pub fn any() -> Self {
        Self("*".into())
    }

    /// The pattern as it was written.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether `namespace` matches.
    pub fn matches(&self, namespace: &str) -> bool {
        glob_matches(&self.0, namespace)
    }
}

/// Whether `namespace`, or any other text, matches a pattern in which `*` stands for any text.
pub fn glob_matches(pattern: &str, namespace: &str) -> bool {
    let Some((first, others)) = pattern.split_once('*') else { return pattern == namespace };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let between = namespace.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between.and_then(|rest| middle.split('*').try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

impl TryFrom<String> for Glob {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if (1..=63).contains(&text.len()) && text.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '*')) {
            Ok(Self(text))
        } else {
            Err(format!("{text:?} must be a namespace's name (a-z, 0-9 and '-'), in which '*' stands for any text"))
        }
    }
}

/// A domain, in which `{namespace}` stands for the namespace's name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct NamePattern(String);

impl NamePattern {
    /// The domain for `namespace`, unless that makes it too long.
    pub fn expand(&self, namespace: &str) -> Option<Fqdn> {
        Fqdn::parse(&self.0.replace("{namespace}", namespace)).ok()
    }

    /// The domain that it gives at or above `name`, with the namespace for which it does so if it has the placeholder.
    pub(super) fn around<'a>(&self, name: &'a Fqdn) -> Option<(Fqdn, Option<&'a str>)> {
        let Some((before, _)) = self.0.split_once("{namespace}") else {
            return self.expand("").filter(|domain| name.is_within(domain)).map(|domain| (domain, None));
        };
        // A namespace has no dot, so the placeholder's place among the labels is fixed.
        let labels_after = self.0.trim_end_matches('.')[before.len()..].matches('.').count();
        let rest = name.as_str().rsplit('.').nth(labels_after)?.get(before.rsplit('.').next()?.len()..)?;
        let gives = |namespace| Some((self.expand(namespace).filter(|it| name.is_within(it))?, Some(namespace)));
        (1..=rest.len()).rev().filter_map(|length| rest.get(..length)).find_map(gives)
    }
}

impl TryFrom<String> for NamePattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match Fqdn::parse(&text.replace("{namespace}", "n")) {
            Ok(name) if name.is_wildcard() => Err(needless_wildcard(&text)),
            Ok(_) => Ok(Self(text)),
            Err(_) if text.replace("{namespace}", "").contains(['{', '}']) => {
                Err(format!("{text:?} has a placeholder other than {{namespace}}"))
            }
            Err(error) => Err(format!("{text:?} {error}")),
        }
    }
}

pub(super) fn needless_wildcard(text: &str) -> String {
    format!("{text:?} is a wildcard; write {:?}, which covers every name below it", text.trim_start_matches("*."))
}

/// Seconds, or a duration such as `30s` or `10m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period(Duration);

impl Period {
    pub(super) const fn from_secs(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    /// The length of time.
    pub fn get(self) -> Duration {
        self.0
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text,
            other => other.to_string(),
        };
        duration::parse(&text).map(Self).map_err(|error| serde::de::Error::custom(format_args!("{text:?} {error}")))
    }
}

impl Serialize for Period {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.subsec_millis() {
            0 => serializer.collect_str(&format_args!("{}s", self.0.as_secs())),
            _ => serializer.collect_str(&format_args!("{}ms", self.0.as_millis())),
        }
    }
}

impl JsonSchema for Period {
    fn schema_name() -> Cow<'static, str> {
        "Period".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": ["integer", "string"],
            "minimum": 0,
            "pattern": r"^([0-9]+|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$",
        })
    }
}
