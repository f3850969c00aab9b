//! The check `subdomain-service`. It alone needs a second object, so the caller finds the Services and asks here.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use crate::{
    Config, Field, Finding, Kind, Label, Object,
    annotation::{HOSTNAME, HOSTNAME_PATTERN, SUBDOMAIN},
    config::{Check, Level},
    evaluate::{max_level_of, replica::Replica},
    finding::printable,
    object::{Body, wire::Labels},
};

/// The most Services of a namespace among which a name is looked for that was probably meant.
pub const MAX_CANDIDATES: usize = 500;
/// The labels that controllers give their pods, and that a template therefore lacks.
const CONTROLLERS_LABELS: [&str; 6] = [
    "pod-template-hash",
    "controller-revision-hash",
    "controller-uid",
    "job-name",
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
];
/// The most characters of a selector in a message.
const SHOWN: usize = 200;

/// A bare pod, or the pods of a workload, that ask by an annotation for a name below a Service.
#[derive(Debug)]
pub struct Member {
    namespace: String,
    subdomain: Label,
    /// Where the subdomain is written.
    field: Field,
    labels: Labels,
    is_template: bool,
    level: Level,
}

/// Services of one namespace.
#[derive(Debug, Default)]
pub struct Services(BTreeMap<String, Service>);

#[derive(Debug)]
struct Service {
    is_headless: bool,
    selector: Labels,
}

/// What it means that no Service has the subdomain's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Absence {
    /// It was forgotten, since all that belongs together has been seen.
    Mistake,
    /// It may be applied next, so only a near miss is worth a word.
    MayFollow,
}

impl Services {
    /// Adds `object`, if it is a Service.
    pub fn insert(&mut self, object: &Object) {
        if let Body::Service(spec) = &object.body {
            self.0.insert(
                object.name().into(),
                Service { is_headless: spec.is_headless(), selector: spec.selector.clone() },
            );
        }
    }
}

impl Member {
    /// What to check for a write of `object` over `old`. There is nothing for an owned pod, whose workload was checked.
    pub fn of(config: &Config, object: &Object, old: Option<&Object>) -> Option<Self> {
        let is_template = object.kind() != Kind::Pod;
        let level = config.rules(object.namespace()).level(Check::SubdomainService);
        if level == Level::Ignore || object.is_mirror_pod() || (!is_template && object.controller().is_some()) {
            return None;
        }
        let (field, subdomain) = subdomain(object)?;
        // As with every check, an update is refused only for a mistake that it adds.
        let is_old = old.is_some_and(|old| {
            self::subdomain(old).is_some_and(|(_, old)| old == subdomain) && old.labels() == object.labels()
        });
        let level = level.min(if is_old { Level::Warn } else { max_level_of(config, object) });
        Some(Self {
            namespace: object.namespace().into(),
            subdomain,
            field,
            labels: object.labels().clone(),
            is_template,
            level,
        })
    }

    /// The namespace of its Service.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The name of its Service.
    pub fn subdomain(&self) -> &Label {
        &self.subdomain
    }

    /// Where the subdomain is written.
    pub fn field(&self) -> &Field {
        &self.field
    }

    /// What is wrong, given the Services of its namespace.
    pub fn judge(&self, services: &Services, absence: Absence) -> Option<Finding> {
        let named = services.0.get(self.subdomain.as_str());
        let (rule, fix) = match named {
            Some(service) if service.is_headless && self.is_selected(service) => return None,
            Some(service) if !service.is_headless => {
                ("names a Service that is not headless".into(), "create that Service with clusterIP: None")
            }
            Some(service) if service.selector.is_empty() => {
                ("names a Service that has no selector".into(), "give the Service one that matches the pod's labels")
            }
            Some(service) => {
                let lacked: Vec<_> = self.lacked(service).map(|(key, value)| format!("{key}: {value}")).collect();
                let rule = format!(
                    "names a Service that selects {}, which the pod lacks",
                    printable(&lacked.join(", "), SHOWN)
                );
                (rule, "label the pod, or change the selector")
            }
            None => {
                ("names no Service of the namespace".into(), "add a headless Service of that name that selects the pod")
            }
        };
        // Each candidate is ranked by whether it selects the pod, and then by how near its name is.
        let candidates = services.0.iter().take(MAX_CANDIDATES).filter(|(_, service)| service.is_headless);
        let candidates = candidates.filter(|(name, _)| Label::parse(name).is_ok()).filter_map(|(name, service)| {
            let selects = self.is_selected(service);
            let edits = near_miss(self.subdomain.as_str(), name, selects).filter(|_| selects || named.is_none());
            let is_certain = named.is_some() || absence == Absence::Mistake;
            (edits.is_some() || (selects && is_certain)).then_some((!selects, edits.unwrap_or(usize::MAX), name))
        });
        let fix = match candidates.min() {
            Some((.., meant)) => format!("try {meant:?}, or {fix}"),
            None if named.is_none() && absence == Absence::MayFollow => return None,
            None => fix.into(),
        };
        Some(Finding {
            check: Check::SubdomainService,
            level: self.level,
            withheld: false,
            field: self.field.clone(),
            value: Some(self.subdomain.to_string()),
            rule: format!("{rule}, so the pod gets no name in cluster DNS"),
            fix,
        })
    }

    fn is_selected(&self, service: &Service) -> bool {
        !service.selector.is_empty() && self.lacked(service).next().is_none()
    }

    fn lacked<'a>(&'a self, service: &'a Service) -> impl Iterator<Item = (&'a String, &'a serde_json::Value)> {
        let is_added = |key: &str| CONTROLLERS_LABELS.contains(&key) || key.starts_with("batch.kubernetes.io/");
        let has = move |key: &String, value| {
            self.labels.get(key).map_or(self.is_template && is_added(key), |own| own == value)
        };
        service.selector.iter().filter(move |(key, value)| !has(key, *value))
    }
}

/// The subdomain that the object's pods get, and where it is written, if an annotation asks for either half of their name.
fn subdomain(object: &Object) -> Option<(Field, Label)> {
    let annotations = object.annotations();
    [SUBDOMAIN, HOSTNAME, HOSTNAME_PATTERN].into_iter().find_map(|key| annotations.get(key))?;
    let (replica, prefix) = (Replica::of(object)?, object.kind().template_prefix().unwrap_or_default());
    let (field, text) = match (annotations.get(SUBDOMAIN), replica.set_subdomain) {
        (Some(text), _) => (Field::annotation(prefix, SUBDOMAIN), text),
        (None, Some(text)) if object.kind() == Kind::StatefulSet => (Field::new("spec.serviceName"), text),
        (None, _) => (Field::new(format!("{prefix}spec.subdomain")), &*replica.spec.subdomain),
    };
    Some((field, Label::parse(text).ok()?))
}

/// The edits from `written` to a Service's `name`, if that was probably meant.
///
/// Names that differ in a number, in a suffix, or in one of very few letters are how people tell Services apart, so
/// such a Service counts only if it `selects` the pod.
fn near_miss(written: &str, name: &str, selects: bool) -> Option<usize> {
    let (edits, length) = (strsim::osa_distance(written, name), written.len().min(name.len()));
    let is_close = edits <= if length > 4 { 2 } else { 1 };
    let letters = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    let extends = |long: &str, short: &str| long.strip_prefix(short).is_some_and(|rest| rest.starts_with('-'));
    let is_suffixed = extends(written, name) || extends(name, written);
    let is_sibling = is_suffixed || length <= 2 || letters(written) == letters(name) || stem(written) == stem(name);
    if is_sibling { (selects && (is_close || is_suffixed)).then_some(edits) } else { is_close.then_some(edits) }
}

/// A name without a last part of one or two characters, as in `db-a` and `db-eu`.
fn stem(name: &str) -> &str {
    name.rsplit_once('-').filter(|(_, last)| last.len() <= 2).map_or(name, |(stem, _)| stem)
}
