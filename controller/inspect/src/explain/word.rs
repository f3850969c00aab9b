//! The leader's word on a namespace's names, for someone who may read neither the config nor the other namespaces.

use nameplate_core::{
    id::Id,
    names::{self, Row},
    problem::{Explanation, Reason},
};
use nameplate_intent::Fqdn;

use super::{Explainer, MOST};
use crate::{
    diagnosis::{Section, State},
    words::some_of,
};

impl Explainer<'_> {
    /// Adds a link for each name of the object, or for `only` one. Says how many that were, if the leader has answered.
    pub(super) fn leaders_word(&self, section: &mut Section, id: Option<&Id>, only: Option<&Fqdn>) -> Option<usize> {
        let object = id.map(Id::to_string);
        let rows = self.word.as_ref()?.iter().filter(|row| {
            object.as_ref().is_none_or(|object| row.objects.contains(object))
                && only.is_none_or(|only| row.name.as_deref() == Some(only.as_str()))
        });
        Some(rows.take(MOST).inspect(|row| tell(section, row)).count())
    }
}

fn tell(section: &mut Section, row: &Row) {
    let (name, message) = (row.name.as_deref().unwrap_or_default(), row.message.as_deref().unwrap_or_default());
    match (row.state, row.reason.as_deref().and_then(|reason| reason.parse::<Reason>().ok())) {
        (names::State::Published, _) => {
            let [zone, kind] = [&row.zone, &row.kind].map(|text| text.as_deref().unwrap_or_default());
            section
                .ok("leader", format_args!("{name} is published in zone {zone}: {kind} {}", some_of(&row.values, " ")));
        }
        (names::State::Pending | names::State::Unpublished, Some(reason)) => {
            section.problem(State::Broken, "leader", reason, Explanation::of_provider(message));
        }
        (names::State::Standby, _) => _ = section.note("leader", message),
        _ => _ = section.warn("leader", format_args!("{name}: {message}")),
    }
}
