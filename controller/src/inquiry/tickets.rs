//! The tickets that this replica has issued.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use nameplate_k8s::ticket;
use parking_lot::Mutex;
use tracing::warn;

/// For how long a ticket opens its namespace, and so for how long a right that was taken away still counts.
const VALIDITY: Duration = Duration::from_mins(10);
/// Anyone can ask for a ticket, so the Events come no faster than this.
const PACE: Duration = Duration::from_millis(200);

pub struct Tickets {
    client: kube::Client,
    /// By ticket.
    issued: Mutex<HashMap<String, Issued>>,
    last_post: tokio::sync::Mutex<Option<Instant>>,
}

struct Issued {
    namespace: String,
    event: String,
    at: Instant,
}

impl Tickets {
    pub fn new(client: kube::Client) -> Self {
        Self { client, issued: Mutex::default(), last_post: tokio::sync::Mutex::default() }
    }

    /// The name of an Event with a ticket for `namespace`. It is given even if the Event cannot be made, so that nobody
    /// learns from it which namespaces exist.
    pub async fn event_for(&self, namespace: &str) -> String {
        if let Some(event) = self.recent(namespace) {
            return event;
        }
        let mut last_post = self.last_post.lock().await;
        if let Some(event) = self.recent(namespace) {
            return event;
        }
        if let Some(last) = *last_post {
            tokio::time::sleep_until((last + PACE).into()).await;
        }
        *last_post = Some(Instant::now());
        let (Ok(name), Ok(high), Ok(low)) = (getrandom::u32(), getrandom::u64(), getrandom::u64()) else {
            return "none".into();
        };
        let (event, secret) = (format!("nameplate-inquiry.{name:08x}"), format!("{high:016x}{low:016x}"));
        match ticket::post(&self.client, namespace, &event, &secret).await {
            Ok(()) => {
                let issued = Issued { namespace: namespace.into(), event: event.clone(), at: Instant::now() };
                self.issued.lock().insert(secret, issued);
            }
            Err(error) if error.is_not_found() => {}
            Err(error) => warn!(namespace, %error, "cannot post a ticket, so a command gets no answer"),
        }
        event
    }

    /// The namespace that a ticket opens.
    pub fn namespace_of(&self, secret: &str) -> Option<String> {
        self.issued.lock().get(secret).filter(|it| it.at.elapsed() < VALIDITY).map(|it| it.namespace.clone())
    }

    fn recent(&self, namespace: &str) -> Option<String> {
        let mut issued = self.issued.lock();
        issued.retain(|_, it| it.at.elapsed() < VALIDITY);
        issued
            .values()
            .find(|it| it.namespace == namespace && it.at.elapsed() < VALIDITY / 2)
            .map(|it| it.event.clone())
    }
}
