//! Kubernetes' label selectors: as text in the config, and as a field of an object.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A selector in kubectl's syntax, such as `tier=public,team in (a,b),!legacy`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct Selector {
    text: String,
    requirements: Vec<Requirement>,
}

/// A selector with `matchLabels` and `matchExpressions`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LabelSelector {
    match_labels: Option<BTreeMap<String, String>>,
    match_expressions: Option<Vec<Requirement>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
struct Requirement {
    key: String,
    operator: Operator,
    values: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
    /// A CRD's schema lets any word through. It selects nothing.
    #[serde(other)]
    Unknown,
}

impl Selector {
    /// Whether it selects an object, whose value for a key `get` gives.
    pub fn matches<T: AsRef<str>>(&self, get: impl Fn(&str) -> Option<T>) -> bool {
        self.requirements.iter().all(|it| it.is_met(get(&it.key).as_ref().map(T::as_ref)))
    }
}

impl LabelSelector {
    /// Whether it selects an object with these labels.
    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        self.match_labels.iter().flatten().all(|(key, value)| labels.get(key) == Some(value))
            && self.match_expressions.iter().flatten().all(|it| it.is_met(labels.get(&it.key).map(String::as_str)))
    }
}

impl Requirement {
    fn is_met(&self, value: Option<&str>) -> bool {
        let mut values = self.values.iter().flatten();
        let numbers = || value?.parse::<i64>().ok().zip(self.values.as_ref()?.first()?.parse::<i64>().ok());
        match self.operator {
            Operator::In => values.any(|listed| Some(&**listed) == value),
            Operator::NotIn => values.all(|listed| Some(&**listed) != value),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => numbers().is_some_and(|(value, bound)| value > bound),
            Operator::Lt => numbers().is_some_and(|(value, bound)| value < bound),
            Operator::Unknown => false,
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let (negated, text) = text.trim().strip_prefix('!').map_or((false, text.trim()), |rest| (true, rest.trim()));
        let (key, rest) = text.split_at(text.find(|c| !is_word(c) && c != '/').unwrap_or(text.len()));
        let rest = rest.trim_start();
        let single = |sign| Some(vec![rest.strip_prefix(sign)?.trim()]);
        let number = |sign| single(sign).filter(|values| values[0].parse::<i64>().is_ok());
        let list = |word| {
            let inner = rest.strip_prefix(word)?.trim_start().strip_prefix('(')?.strip_suffix(')')?;
            Some(inner.split(',').map(str::trim).collect())
        };
        let (operator, values) = match (negated, rest) {
            (true, "") => (Operator::DoesNotExist, Vec::new()),
            (true, _) => return None,
            (false, "") => (Operator::Exists, Vec::new()),
            _ if let Some(values) = single("==").or(single("=")).or(list("in")) => (Operator::In, values),
            _ if let Some(values) = single("!=").or(list("notin")) => (Operator::NotIn, values),
            _ if let Some(values) = number(">") => (Operator::Gt, values),
            _ => (Operator::Lt, number("<")?),
        };
        let is_sound = !key.is_empty() && values.iter().all(|value| value.chars().all(is_word));
        is_sound.then(|| Self {
            key: key.into(),
            operator,
            values: Some(values.into_iter().map(String::from).collect()),
        })
    }
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.".contains(c)
}

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // YAML reads an unquoted `!KEY` as a tag on an empty text, which would select everything.
        if text.trim().is_empty() {
            return Err("is empty; remove the key, or put quotes around a selector that starts with '!'".into());
        }
        let mut is_in_list = false;
        let parts = text.split(|c| {
            is_in_list = c == '(' || (is_in_list && c != ')');
            c == ',' && !is_in_list
        });
        let parse = |part: &str| {
            Requirement::parse(part).ok_or_else(|| {
                format!("{:?} is not a selector; write KEY=VALUE, KEY!=VALUE, KEY in (A,B), KEY or !KEY", part.trim())
            })
        };
        let requirements = parts.map(parse).collect::<Result<_, _>>()?;
        Ok(Self { text, requirements })
    }
}

impl From<Selector> for String {
    fn from(selector: Selector) -> Self {
        selector.text
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn labels() -> BTreeMap<String, String> {
        [("team", "a"), ("example.com/tier", "3"), ("empty", "")].map(|(key, value)| (key.into(), value.into())).into()
    }

    #[test]
    fn text_selects_as_kubectl_does() {
        let selects = |text: &str| Selector::try_from(text.to_owned()).unwrap().matches(|key| labels().remove(key));
        let taken = [
            "team",
            "team=a",
            " team == a ",
            "dns!=off",
            "! dns",
            "empty=",
            "team in (a, b),example.com/tier>2",
            "team notin(b,c)",
            "dns notin (off)",
        ];
        for text in taken {
            assert!(selects(text), "{text}");
        }
        for text in ["dns", "!team", "team!=a", "team=a,dns=on", "dns in (on)", "example.com/tier<3", "team>1"] {
            assert!(!selects(text), "{text}");
        }
    }

    #[test]
    fn a_mistake_is_refused_with_the_part_at_fault() {
        for part in ["team: a", "team in a", "=a", "!team=a", "team=a b", "team in (a", "team>x", ""] {
            let error = Selector::try_from(format!("dns,{part}")).unwrap_err();
            assert!(error.starts_with(&format!("{part:?} is not a selector")), "{error}");
        }
    }

    #[test]
    fn a_field_with_an_unknown_operator_selects_nothing() {
        let selects = |value| LabelSelector::deserialize(&value).unwrap().matches(&labels());
        let expression =
            |operator| json!({"matchExpressions": [{"key": "team", "operator": operator, "values": ["a"]}]});
        assert!(selects(json!({})) && selects(json!({"matchLabels": {"team": "a"}})) && selects(expression("In")));
        assert!(!selects(json!({"matchLabels": {"team": "b"}})) && !selects(expression("in")));
    }
}
