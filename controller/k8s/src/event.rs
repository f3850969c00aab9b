//! Events that do not pile up.
//!
//! An Event's name is a digest of its object and its words. When the same is to be said again, that Event is renewed.

use std::collections::HashSet;

use k8s_openapi::{
    api::core::v1::{Event, EventSource, ObjectReference},
    apimachinery::pkg::apis::meta::v1::Time,
    jiff::Timestamp,
};
use kube::{
    Api,
    api::{ListParams, ObjectMeta, Patch, PatchParams, PostParams},
};
use nameplate_core::{
    digest::digest,
    id::{Id, Key},
    problem::{Printed, Reason},
};
use nameplate_intent::{Kind, Scope};
use parking_lot::Mutex;
use serde_json::json;
use strum::VariantArray;

use crate::{
    api,
    resource::Resource,
    watch::{self, Sink, Watch},
};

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

/// One of our Events.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sent {
    /// Its [`name`].
    pub name: String,
    /// The UID of its object.
    pub uid: Box<str>,
    /// How often it has been sent.
    pub count: i32,
    /// When it was last sent, in Unix seconds. Events have no finer time.
    pub at: i64,
}

/// The name of the Event that tells of `note` on the object with this id and UID.
pub fn name(id: &Id, uid: &str, note: &Printed) -> String {
    let object = &*id.key.name;
    let stem = object[..object.floor_char_boundary(200)].trim_end_matches(['.', '-']);
    format!("{stem}.{}", digest(&format!("{uid} {} {}", note.reason, note.message), 8))
}

/// Creates the Event `sent`, which tells of `note`, as the replica `instance`. One that exists fails as a conflict.
pub async fn create(
    client: &kube::Client,
    id: &Id,
    sent: &Sent,
    note: &Printed,
    instance: &str,
) -> Result<(), api::Error> {
    let event = Event {
        metadata: ObjectMeta {
            name: Some(sent.name.clone()),
            namespace: Some(namespace(id).into()),
            ..ObjectMeta::default()
        },
        involved_object: ObjectReference {
            api_version: Some(id.kind.api_version()),
            kind: Some(id.kind.to_string()),
            name: Some(id.key.name.to_string()),
            namespace: Some(id.key.namespace.to_string()).filter(|namespace| !namespace.is_empty()),
            uid: Some(sent.uid.to_string()),
            ..ObjectReference::default()
        },
        type_: Some(if note.reason == Reason::Published { "Normal" } else { "Warning" }.into()),
        reason: Some(note.reason.to_string()),
        message: Some(message([&*note.message].into_iter(), "")),
        source: Some(EventSource { component: Some(api::MANAGER.into()), host: None }),
        reporting_component: Some(api::MANAGER.into()),
        reporting_instance: Some(instance.into()),
        count: Some(sent.count),
        first_timestamp: sent.time(),
        last_timestamp: sent.time(),
        ..Event::default()
    };
    api::call(Api::namespaced(client.clone(), namespace(id)).create(&PostParams::default(), &event)).await.map(drop)
}

/// Gives an existing Event the count and the time of `sent`. The write also starts its time to live anew.
pub async fn renew(client: &kube::Client, id: &Id, sent: &Sent) -> Result<(), api::Error> {
    let events = Api::<Event>::namespaced(client.clone(), namespace(id));
    let patch = Patch::Merge(json!({"count": sent.count, "lastTimestamp": sent.time()}));
    api::call(events.patch_metadata(&sent.name, &PatchParams::default(), &patch)).await.map(drop)
}

/// All our Events that the cluster still has, each with its object.
pub async fn list(client: &kube::Client) -> Result<Vec<(Id, Sent)>, watch::Error> {
    let params = ListParams::default().fields(&format!("source={}", api::MANAGER)).limit(500);
    let resource = Resource::v1("", "events");
    let found = Found::default();
    Watch { client: client.clone(), resource, namespace: None, params, metadata_only: false }.list(&found).await?;
    Ok(found.0.into_inner())
}

impl Sent {
    fn time(&self) -> Option<Time> {
        Timestamp::from_second(self.at).ok().map(Time)
    }

    fn read(event: Event) -> Option<(Id, Self)> {
        let object = event.involved_object;
        let kind = Kind::VARIANTS.iter().find(|kind| Some(kind.as_str()) == object.kind.as_deref())?;
        let id = Key::new(&object.namespace.unwrap_or_default(), &object.name?).of(*kind);
        // Anyone who may write Events can put our name on one, but only in a namespace of their own.
        event.metadata.namespace.filter(|found| found == namespace(&id))?;
        let (count, at) = (event.count.unwrap_or(1), event.last_timestamp?.0.as_second());
        Some((id, Self { name: event.metadata.name?, uid: object.uid?.into(), count, at }))
    }
}

#[derive(Default)]
struct Found(Mutex<Vec<(Id, Sent)>>);

impl Sink for Found {
    fn apply(&self, json: &str, _: bool) -> serde_json::Result<(String, Option<Key>)> {
        self.0.lock().extend(serde_json::from_str(json).ok().and_then(Sent::read));
        Ok((String::new(), None))
    }

    fn reset(&self, _: &HashSet<Key>) {}
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_message_is_cut_between_characters() {
        let text = super::message(["a", &"é".repeat(2000)].into_iter(), "");
        assert_eq!((text.len(), text.chars().last()), (1002, Some('…')));
    }
}
