//! What the leader has said about an object. It alone knows what a DNS service made of a write.

use kube::api::ListParams;
use nameplate_intent::Fqdn;
use serde_json::Value;

use super::Tracer;
use crate::{
    inspect::{
        Section, State,
        fetch::{self, Collection, text},
    },
    object::{CONDITION, Id, Kind},
    status::Reason,
};

const MOST_EVENTS: usize = 3;

#[derive(Default)]
pub struct Told {
    /// The reason and message of the condition, if it is false.
    condition: Option<(Reason, String)>,
    /// The same of the Events, the newest first. What they tell of may have passed.
    events: Vec<(Reason, String)>,
}

fn said(about: &Value) -> Option<(Reason, String)> {
    let reason = Reason::ALL.into_iter().find(|reason| reason.to_string() == text(about, "/reason"))?;
    Some((reason, text(about, "/message").into()))
}

impl Told {
    /// Why the leader says that `name` has not reached its zone.
    pub fn obstacle(&self, zone: &str, name: &Fqdn) -> Option<&(Reason, String)> {
        // Only an object with no false condition has nothing newer than its Events.
        let words = if self.condition.is_some() { self.condition.as_slice() } else { &self.events };
        words.iter().find(|(reason, message)| match reason {
            Reason::ZoneUnavailable => message.contains(&format!("zone {zone}:")),
            Reason::Refused | Reason::ForeignRecord => message.contains(name.as_str()),
            _ => false,
        })
    }

    /// Where no link was seen to be broken, a false condition has the last word.
    pub fn conclude(&self, sections: &mut [Section], only: Option<&Fqdn>) {
        let is_about = |(_, message): &&(Reason, String)| only.is_none_or(|name| message.contains(name.as_str()));
        if let Some((reason, message)) = self.condition.as_ref().filter(is_about)
            && !sections.iter().any(Section::is_broken)
            && let Some(section) = sections.first_mut()
        {
            section.links.retain(|link| link.step != "condition");
            section.told(State::Broken, "condition", *reason, message);
        }
    }
}

impl Tracer<'_> {
    pub(super) async fn status(&self, section: &mut Section, id: &Id, object: &Value) -> Told {
        let mut told = Told::default();
        if let Some(condition) = fetch::condition(object, CONDITION) {
            let (reason, message) = (text(condition, "/reason"), text(condition, "/message"));
            if condition["status"] == "True" {
                section.ok("condition", format_args!("{reason}: {message}"));
            } else {
                section.note("condition", format_args!("{reason}: {message}"));
                told.condition = said(condition);
            }
        }
        let namespace = if id.kind == Kind::Node { "default" } else { &id.key.namespace };
        let fields = format!("involvedObject.uid={},source={}", text(object, "/metadata/uid"), crate::api::MANAGER);
        let params = ListParams::default().fields(&fields);
        // Events only add to the rest, so someone who may not list them goes without.
        let events = self.inspector.list(&Collection::new("", "events"), Some(namespace), params).await;
        let mut events = events.unwrap_or_default();
        events.sort_by(|a, b| text(b, "/lastTimestamp").cmp(text(a, "/lastTimestamp")));
        for event in events.iter().take_while(|event| event["type"] == "Warning").take(MOST_EVENTS) {
            let Some(words) = said(event).filter(|words| Some(words) != told.condition.as_ref()) else { continue };
            section.note("event", format_args!("{} at {}: {}", words.0, text(event, "/lastTimestamp"), words.1));
            told.events.push(words);
        }
        told
    }
}
