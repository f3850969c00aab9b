//! Objects in, findings and intents out.

mod copies;
mod custom;
mod endpoints;
mod external_dns;
mod hostnames;
mod names;
mod ranks;
mod views;
mod writes;

use serde_json::{Value, json};

use crate::{Config, Derived, Finding, Kind, Object, config::Level};

/// An object under construction, in the namespace `team-a`.
#[derive(Clone, Debug)]
pub struct Manifest {
    kind: Kind,
    pub json: Value,
}

pub fn manifest(kind: Kind, name: &str) -> Manifest {
    Manifest { kind, json: json!({"metadata": {"name": name, "namespace": "team-a"}, "spec": {}}) }
}

pub fn pod() -> Manifest {
    manifest(Kind::Pod, "web")
}

pub fn config(value: Value) -> Config {
    Config::from_value(value).unwrap()
}

/// A config with a zone, example.com, that takes every name; and with the keys of `more`.
pub fn zoned(mut more: Value) -> Config {
    more["zones"] = json!([{"name": "example.com", "sources": ["annotations", "ingress"], "builtin": {}}]);
    config(more)
}

impl Manifest {
    /// Sets the field at a dotted path.
    pub fn set(mut self, path: &str, value: impl Into<Value>) -> Self {
        *self.at(path) = value.into();
        self
    }

    /// Sets a field of the pod's spec, in the template if there is one.
    pub fn spec(self, field: &str, value: impl Into<Value>) -> Self {
        let path = format!("{}spec.{field}", self.kind.template_prefix().unwrap_or_default());
        self.set(&path, value)
    }

    /// Annotates the object, or its template if there is one.
    pub fn with(mut self, key: &str, value: &str) -> Self {
        let path = format!("{}metadata.annotations", self.kind.template_prefix().unwrap_or_default());
        self.at(&path)[key] = value.into();
        self
    }

    pub fn owned_by(self, kind: &str) -> Self {
        self.set("metadata.ownerReferences", json!([{"apiVersion": "apps/v1", "kind": kind, "controller": true}]))
    }

    fn at(&mut self, path: &str) -> &mut Value {
        path.split('.').fold(&mut self.json, |value, key| &mut value[key])
    }

    pub fn object(&self) -> Object {
        Object::parse(self.kind, &self.json.to_string()).unwrap()
    }

    fn created(&self, config: &Config) -> Vec<Finding> {
        crate::admit(config, &self.object(), None, None)
    }

    fn derived(&self, config: &Config) -> Derived {
        crate::derive(config, &self.object())
    }

    /// Asserts the level and check of each finding on creation, and words that one of them has.
    #[track_caller]
    fn gets(&self, expected: &str, words: &str) {
        let findings = self.created(&zoned(json!({})));
        assert_eq!(verdict(&findings), expected, "{findings:#?}");
        assert!(findings.iter().any(|finding| finding.to_string().contains(words)), "{words:?} in {findings:#?}");
    }

    #[track_caller]
    fn passes(&self) {
        assert_eq!(self.created(&zoned(json!({}))), []);
    }
}

fn verdict(findings: &[Finding]) -> String {
    let level = |finding: &Finding| match finding.level {
        Level::Deny => "deny",
        Level::Warn => "warn",
        Level::Ignore => "ignore",
    };
    findings.iter().map(|finding| format!("{} {}", level(finding), finding.check)).collect::<Vec<_>>().join(", ")
}

fn texts<T: ToString>(items: impl IntoIterator<Item = T>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}
