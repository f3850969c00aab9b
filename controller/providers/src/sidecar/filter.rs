//! The names that a sidecar says it serves.

use std::fmt;

use nameplate_intent::Fqdn;
use regex_lite::Regex;
use serde::{Deserialize, Deserializer};

use super::json::nullable;
use crate::{
    text::excerpt,
    unicode::{to_ascii, to_unicode},
};

/// Either lists of domains or regular expressions. An empty filter takes every name.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Filter {
    #[serde(deserialize_with = "domains")]
    include: Vec<String>,
    #[serde(deserialize_with = "domains")]
    exclude: Vec<String>,
    #[serde(deserialize_with = "pattern")]
    regex_include: Option<Regex>,
    #[serde(deserialize_with = "pattern")]
    regex_exclude: Option<Regex>,
}

impl Filter {
    pub fn takes(&self, name: &Fqdn) -> bool {
        let name = name.as_str();
        // With a dot in front, a domain stands only for the names below it.
        let covers = |domain: &String| {
            name.strip_suffix(domain)
                .is_some_and(|rest| domain.starts_with('.') || rest.is_empty() || rest.ends_with('.'))
        };
        // A pattern cannot be turned into Punycode, so it is tried on both forms of the name.
        let matches = |pattern: &Regex| pattern.is_match(name) || pattern.is_match(&to_unicode(name));
        (self.include.is_empty() || self.include.iter().any(covers))
            && !self.exclude.iter().any(covers)
            && self.regex_include.as_ref().is_none_or(matches)
            && !self.regex_exclude.as_ref().is_some_and(matches)
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let included = self.include.iter().cloned().chain(self.regex_include.iter().map(Regex::to_string));
        let excluded = self.exclude.iter().cloned().chain(self.regex_exclude.iter().map(Regex::to_string));
        let parts: Vec<_> = included.chain(excluded.map(|part| format!("not {part}"))).collect();
        f.write_str(&excerpt(&parts.join(", ")))
    }
}

fn domains<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let domains: Vec<String> = nullable(deserializer)?;
    let plain = domains.iter().map(|domain| to_ascii(domain.trim()).trim_end_matches('.').to_lowercase());
    Ok(plain.filter(|domain| !domain.is_empty()).collect())
}

fn pattern<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Regex>, D::Error> {
    let text: String = nullable(deserializer)?;
    (!text.is_empty()).then(|| Regex::new(&text)).transpose().map_err(serde::de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unicode_filter_is_compared_in_punycode() {
        let names = ["xn--bcher-kva.example", "a._nameplate.xn--bcher-kva.example", "bucher.example"];
        for (json, taken) in [
            (r#"{"include": ["Bücher.example."]}"#, [true, true, false]),
            (r#"{"include": [".bücher.example"]}"#, [false, true, false]),
            (r#"{"include": ["example"], "exclude": ["bücher.example"]}"#, [false, false, true]),
            (r#"{"regexInclude": "bücher\\.example$", "regexExclude": "^bü"}"#, [false, true, false]),
        ] {
            let filter: Filter = serde_json::from_str(json).unwrap();
            assert_eq!(names.map(|name| filter.takes(&name.parse().unwrap())), taken, "{json}");
        }
    }

    #[test]
    fn takes_what_is_included_and_not_excluded() {
        let names = ["example.com", "a.example.com", "a.lab.example.com", "badexample.com"];
        for (json, taken) in [
            ("{}", [true; 4]),
            (r#"{"include": [""], "exclude": null, "regexInclude": ""}"#, [true; 4]),
            (r#"{"include": ["Example.com."]}"#, [true, true, true, false]),
            (r#"{"include": [".example.com"], "exclude": ["lab.example.com"]}"#, [false, true, false, false]),
            (r#"{"regexInclude": "example\\.com$", "regexExclude": "^a\\."}"#, [true, false, false, true]),
        ] {
            let filter: Filter = serde_json::from_str(json).unwrap();
            assert_eq!(names.map(|name| filter.takes(&name.parse().unwrap())), taken, "{json}");
        }
    }
}
