//! What an object's Events should say.

use std::collections::BTreeSet;

use nameplate_core::{
    id::Id,
    problem::{Printed, Problem, Reason},
};
use nameplate_intent::Fqdn;
use nameplate_k8s::event::message;
use nameplate_sources::report::Subject;

/// An object with a long list of bad names gets no more Events than this.
const MOST: usize = 10;

/// What the object's Events should say now.
pub fn notes(id: &Id, subject: &Subject) -> BTreeSet<Printed> {
    let report = &subject.report;
    let is_true = subject.condition.as_ref().is_some_and(|condition| condition.is_true);
    let problems = report.problems.iter().chain(&report.remarks).chain(report.unverified.iter().filter(|_| !is_true));
    let mut notes: BTreeSet<_> =
        problems.filter(|it| !it.reason().is_passing()).take(MOST).map(Problem::print).collect();
    // An object of a kind that has no condition learns of success by an Event too.
    if !id.kind.info().has_condition && report.written && report.problems.is_empty() {
        let names = message(report.published.iter().map(Fqdn::as_str), ", ");
        notes.insert(Printed { reason: Reason::Published, message: names.into() });
    }
    notes
}
