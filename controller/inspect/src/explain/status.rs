//! What the leader has said about an object. It alone knows what a DNS service made of a write.

use kube::api::ListParams;
use nameplate_core::{id::Id, problem::Reported};
use nameplate_intent::Fqdn;
use nameplate_k8s::{event, resource::Resource};
use nameplate_sources::CONDITION;
use serde_json::Value;

use super::Explainer;
use crate::{
    diagnosis::{Section, State},
    fetch::{self, text},
};

const MOST_EVENTS: usize = 3;

/// The problems that the leader has reported on one object.
#[derive(Default)]
pub struct LeaderReport {
    /// Those in the condition, if it is false.
    condition: Vec<Reported>,
    /// Those in the Events, the newest first. What they tell of may have passed.
    events: Vec<Reported>,
}

/// The problems in a condition or an Event.
fn problems(about: &Value) -> Vec<Reported> {
    text(about, "/reason").parse().map(|reason| Reported::parse(reason, text(about, "/message"))).unwrap_or_default()
}

impl LeaderReport {
    /// Why the leader says that `name` has not reached its zone.
    pub fn obstacle(&self, zone: &str, name: &Fqdn) -> Option<&Reported> {
        // A false condition is the present state, so the Events count only where there is none.
        let problems = if self.condition.is_empty() { &self.events } else { &self.condition };
        problems.iter().find(|problem| problem.obstructs(zone, name))
    }

    /// Where no link was seen to be broken, what a false condition says of the object, or of `only` one name, is taken
    /// as the cause.
    pub fn conclude(&self, sections: &mut [Section], only: Option<&Fqdn>) {
        let is_sound = !sections.iter().any(Section::is_broken);
        let Some(section) = sections.first_mut().filter(|_| is_sound) else { return };
        for problem in self.condition.iter().filter(|it| only.is_none() || it.name.as_ref() == only) {
            section.links.retain(|link| link.step != "condition" || link.state == State::Broken);
            section.problem(State::Broken, "condition", problem.reason, problem.explanation.clone());
        }
    }
}

impl Explainer<'_> {
    pub(super) async fn status(&self, section: &mut Section, id: &Id, object: &Value) -> LeaderReport {
        let mut reported = LeaderReport::default();
        if let Some(condition) = fetch::condition(object, CONDITION) {
            let (reason, message) = (text(condition, "/reason"), text(condition, "/message"));
            if condition["status"] == "True" {
                section.ok("condition", format_args!("{reason}: {message}"));
            } else {
                section.note("condition", format_args!("{reason}: {message}"));
                reported.condition = problems(condition);
            }
        }
        let namespace = event::namespace(id);
        let fields =
            format!("involvedObject.uid={},source={}", text(object, "/metadata/uid"), nameplate_k8s::api::MANAGER);
        let params = ListParams::default().fields(&fields);
        // Events only add to the rest, so someone who may not list them goes without.
        let events = self.inspector.list(&Resource::v1("", "events"), Some(namespace), params).await;
        let mut events = events.unwrap_or_default();
        events.sort_by(|a, b| text(b, "/lastTimestamp").cmp(text(a, "/lastTimestamp")));
        for event in events.iter().take_while(|event| event["type"] == "Warning").take(MOST_EVENTS) {
            let problems = problems(event);
            if !problems.is_empty() && problems != reported.condition {
                let [reason, at, message] = ["/reason", "/lastTimestamp", "/message"].map(|field| text(event, field));
                section.note("event", format_args!("{reason} at {at}: {message}"));
                reported.events.extend(problems);
            }
        }
        reported
    }
}

#[cfg(test)]
mod tests {
    use nameplate_core::testing::name;
    use serde_json::json;

    use super::*;

    const REFUSED: &str = "zone example.com refused www.example.com: it is delegated; add it to `zones`";
    const FOREIGN: &str = "shop.example.com in zone example.com has records that are not ours; remove them";

    fn said(reason: &str, message: &str) -> Vec<Reported> {
        problems(&json!({"reason": reason, "message": message}))
    }

    /// The broken links that a false condition adds to a sound section.
    fn blamed(only: Option<&str>) -> Vec<String> {
        let report =
            LeaderReport { condition: said("ForeignRecord", &format!("{FOREIGN}; {REFUSED}")), events: vec![] };
        let mut sections = [Section::new("")];
        report.conclude(&mut sections, only.map(name).as_ref());
        sections[0]
            .links
            .iter()
            .map(|link| format!("{}: {}", link.reason.unwrap(), link.fix.as_ref().unwrap()))
            .collect()
    }

    #[test]
    fn a_condition_is_blamed_only_for_the_names_that_it_is_about() {
        assert_eq!(blamed(Some("example.com")), [""; 0]);
        assert_eq!(blamed(Some("www.example.com")), ["Refused: add it to `zones`"]);
        assert_eq!(blamed(None), ["ForeignRecord: remove them", "Refused: add it to `zones`"]);
    }

    #[test]
    fn events_count_only_while_there_is_no_false_condition() {
        let mut report = LeaderReport { condition: vec![], events: said("Refused", REFUSED) };
        assert!(report.obstacle("example.com", &name("www.example.com")).is_some());
        assert!(report.obstacle("example.com", &name("example.com")).is_none());
        report.condition = said("ForeignRecord", FOREIGN);
        assert!(report.obstacle("example.com", &name("www.example.com")).is_none());
    }

    #[test]
    fn a_reason_that_this_release_does_not_know_is_no_problem_of_ours() {
        assert_eq!(said("FromTheFuture", REFUSED), []);
    }
}
