//! Events that do not repeat.
//!
//! An Event's name is a digest of its object and its words. A second try, by this leader or the next, finds it there.

use k8s_openapi::{
    api::core::v1::{Event, EventSource, ObjectReference},
    apimachinery::pkg::apis::meta::v1::Time,
    jiff::Timestamp,
};
use kube::{
    Api,
    api::{ObjectMeta, PostParams},
};
use nameplate_core::{
    digest::digest,
    id::Id,
    problem::{Printed, Reason},
};
use nameplate_intent::Scope;

use crate::api;

/// The API server takes 1,024 bytes in an Event's note, and a condition is no place for more.
const MAX_MESSAGE: usize = 1000;

/// Joins texts, and cuts the result to the size of an Event's or a condition's message.
pub fn message<'a>(texts: impl Iterator<Item = &'a str>, separator: &str) -> String {
    let mut text = texts.take(MAX_MESSAGE).collect::<Vec<_>>().join(separator);
    if text.len() > MAX_MESSAGE {
        text.truncate(text.floor_char_boundary(MAX_MESSAGE));
        text.push('…');
    }
    text
}

/// The namespace of an object's Events. Kubernetes keeps those of a Node in `default`.
pub fn namespace(id: &Id) -> &str {
    if id.kind.info().scope == Scope::Cluster { "default" } else { &id.key.namespace }
}

/// Tells of `note` on the object with this id and UID, as the replica `instance`. A repeat fails as a conflict.
pub async fn send(client: &kube::Client, id: &Id, uid: &str, note: &Printed, instance: &str) -> Result<(), api::Error> {
    let name = &*id.key.name;
    let stem = name[..name.floor_char_boundary(200)].trim_end_matches(['.', '-']);
    let now = Some(Time(Timestamp::now()));
    let event = Event {
        metadata: ObjectMeta {
            name: Some(format!("{stem}.{}", digest(&format!("{uid} {} {}", note.reason, note.message), 8))),
            namespace: Some(namespace(id).into()),
            ..ObjectMeta::default()
        },
        involved_object: ObjectReference {
            api_version: Some(id.kind.api_version()),
            kind: Some(id.kind.to_string()),
            name: Some(name.into()),
            namespace: Some(id.key.namespace.to_string()).filter(|namespace| !namespace.is_empty()),
            uid: Some(uid.into()),
            ..ObjectReference::default()
        },
        type_: Some(if note.reason == Reason::Published { "Normal" } else { "Warning" }.into()),
        reason: Some(note.reason.to_string()),
        message: Some(message([&*note.message].into_iter(), "")),
        source: Some(EventSource { component: Some(api::MANAGER.into()), host: None }),
        reporting_component: Some(api::MANAGER.into()),
        reporting_instance: Some(instance.into()),
        count: Some(1),
        first_timestamp: now.clone(),
        last_timestamp: now,
        ..Event::default()
    };
    api::call(Api::namespaced(client.clone(), namespace(id)).create(&PostParams::default(), &event)).await.map(drop)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_message_is_cut_between_characters() {
        let text = super::message(["a", &"é".repeat(2000)].into_iter(), "");
        assert_eq!((text.len(), text.chars().last()), (1002, Some('…')));
    }
}
