//! How a command shows the leader which namespace its user may read, without giving it any credentials.
//!
//! The leader puts a random ticket in an Event in that namespace. The command reads the Event with the user's own rights,
//! and sends the ticket back. Events tell of a namespace's names already, so a ticket opens nothing to anyone new.

use k8s_openapi::{
    api::core::v1::{Event, EventSource, ObjectReference},
    apimachinery::pkg::apis::meta::v1::Time,
    jiff::Timestamp,
};
use kube::{
    Api,
    api::{ListParams, ObjectMeta, PostParams},
};

use crate::api;

/// The HTTP header in which a ticket is sent back.
pub const HEADER: &str = "x-nameplate-ticket";
const ANNOTATION: &str = "nameplate.dev/ticket";

/// An Event about a whole namespace. Its source is not the controller's usual one, whose Events a new leader reads.
pub fn namespace_event(namespace: &str, name: &str, reason: &str, message: &str) -> Event {
    let now = Some(Time(Timestamp::now()));
    Event {
        metadata: ObjectMeta { name: Some(name.into()), namespace: Some(namespace.into()), ..ObjectMeta::default() },
        involved_object: ObjectReference {
            api_version: Some("v1".into()),
            kind: Some("Namespace".into()),
            name: Some(namespace.into()),
            namespace: Some(namespace.into()),
            ..ObjectReference::default()
        },
        type_: Some("Normal".into()),
        reason: Some(reason.into()),
        message: Some(message.into()),
        source: Some(EventSource { component: Some("nameplate".into()), host: None }),
        count: Some(1),
        first_timestamp: now.clone(),
        last_timestamp: now,
        ..Event::default()
    }
}

/// Puts `ticket` in a new Event of this name.
pub async fn post(client: &kube::Client, namespace: &str, name: &str, ticket: &str) -> Result<(), api::Error> {
    let message = "A nameplate command has asked about this namespace, and shows by reading this Event that it may";
    let mut event = namespace_event(namespace, name, "Inquiry", message);
    event.metadata.annotations = Some([(ANNOTATION.into(), ticket.into())].into());
    api::call(Api::namespaced(client.clone(), namespace).create(&PostParams::default(), &event)).await.map(drop)
}

/// The Event of this name. It is read by a list, which is the right that the controller's own account has.
pub async fn event(client: &kube::Client, namespace: &str, name: &str) -> Result<Option<Event>, api::Error> {
    let params = ListParams::default().fields(&format!("metadata.name={name}"));
    Ok(api::call(Api::<Event>::namespaced(client.clone(), namespace).list(&params)).await?.items.pop())
}

/// The ticket in the Event of this name, if there is one.
pub async fn read(client: &kube::Client, namespace: &str, name: &str) -> Result<Option<String>, api::Error> {
    Ok(event(client, namespace, name).await?.and_then(|event| event.metadata.annotations?.remove(ANNOTATION)))
}
