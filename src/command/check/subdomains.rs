//! The check `subdomain-service`, which waits until all the input has been read, since a Service may come last.

use std::collections::HashMap;

use nameplate_intent::{
    Kind, Object,
    subdomain_service::{Absence, Member, Services},
};

use super::{
    place::Place,
    report::{Item, Report, Subject, What},
};

#[derive(Default)]
pub struct Subdomains {
    /// By namespace.
    services: HashMap<String, Services>,
    pub waiting: Vec<Waiting>,
}

/// An object with a subdomain, and where its finding would stand.
pub struct Waiting {
    /// How many items of the report come before it.
    pub position: usize,
    pub file: Option<String>,
    pub place: Option<Place>,
    pub subject: Subject,
    pub member: Member,
}

impl Subdomains {
    /// Keeps `object`, if it is a Service.
    pub fn note(&mut self, object: &Object) {
        if object.kind() == Kind::Service {
            self.services.entry(object.namespace().into()).or_default().insert(object);
        }
    }

    /// Adds the findings to the report. Input without any Service gets none, because its Services are kept elsewhere.
    pub fn judge(self, absence: Absence, report: &mut Report) {
        if self.services.is_empty() {
            return;
        }
        let (none, mut earlier) =
            (Services::default(), std::mem::take(&mut report.items).into_iter().enumerate().peekable());
        for Waiting { position, file, place, subject, member } in self.waiting {
            let before = std::iter::from_fn(|| earlier.next_if(|(at, _)| *at < position));
            report.items.extend(before.map(|(_, item)| item));
            let finding = member.judge(self.services.get(member.namespace()).unwrap_or(&none), absence);
            report.items.extend(finding.map(|finding| Item { file, place, what: What::Finding(subject, finding) }));
        }
        report.items.extend(earlier.map(|(_, item)| item));
    }
}
