//! Events that do not repeat.
//!
//! An Event's name is a digest of its object and its words. A second try, by this leader or the next, finds it there.

use std::collections::BTreeSet;

use k8s_openapi::{
    api::core::v1::{Event, EventSource, ObjectReference},
    apimachinery::pkg::apis::meta::v1::Time,
    jiff::Timestamp,
};
use kube::api::ObjectMeta;

use super::condition::list;
use crate::{
    api,
    index::Subject,
    marker::digest,
    object::{Id, Kind},
    status::{Problem, Reason},
};

/// An object with a long list of bad names gets no more Events than this.
const MOST: usize = 10;

/// What the object's Events should say now.
pub fn notes(id: &Id, subject: &Subject) -> BTreeSet<Problem> {
    let report = &subject.report;
    let is_true = subject.condition.as_ref().is_some_and(|condition| condition.is_true);
    let problems = report.problems.iter().chain(&report.remarks).chain(report.unverified.iter().filter(|_| !is_true));
    let mut notes: BTreeSet<_> = problems.filter(|problem| !problem.reason.is_passing()).take(MOST).cloned().collect();
    // These two have no condition to say so.
    if matches!(id.kind, Kind::Node | Kind::Ingress) && report.written && report.problems.is_empty() {
        notes.insert(Problem::new(
            Reason::Published,
            list(report.published.iter().map(nameplate_intent::Fqdn::as_str), ", "),
        ));
    }
    notes
}

pub fn event(id: &Id, uid: &str, note: &Problem, instance: &str) -> Event {
    let name = &*id.key.name;
    let stem = name[..name.floor_char_boundary(200)].trim_end_matches(['.', '-']);
    let namespace = (id.kind != Kind::Node).then(|| id.key.namespace.to_string());
    let now = Some(Time(Timestamp::now()));
    Event {
        metadata: ObjectMeta {
            name: Some(format!("{stem}.{}", digest(&format!("{uid} {} {}", note.reason, note.message), 8))),
            namespace: Some(namespace.clone().unwrap_or("default".into())),
            ..ObjectMeta::default()
        },
        involved_object: ObjectReference {
            api_version: Some(if id.kind == Kind::Ingress { "networking.k8s.io/v1" } else { "v1" }.into()),
            kind: Some(format!("{:?}", id.kind)),
            name: Some(name.into()),
            namespace,
            uid: Some(uid.into()),
            ..ObjectReference::default()
        },
        type_: Some(if note.reason == Reason::Published { "Normal" } else { "Warning" }.into()),
        reason: Some(note.reason.to_string()),
        message: Some(list([&*note.message].into_iter(), "")),
        source: Some(EventSource { component: Some(api::MANAGER.into()), host: None }),
        reporting_component: Some(api::MANAGER.into()),
        reporting_instance: Some(instance.into()),
        count: Some(1),
        first_timestamp: now.clone(),
        last_timestamp: now,
        ..Event::default()
    }
}
