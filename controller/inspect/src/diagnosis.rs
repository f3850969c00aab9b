//! What `explain` and `doctor` give: checks in the order in which each depends on the last.

use std::fmt::Display;

use nameplate_core::problem::{Explanation, Reason};
use serde::Serialize;

/// Everything that was checked.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Diagnosis {
    /// The checks, by what they are about.
    pub sections: Vec<Section>,
}

/// The checks of one object, name or part.
#[derive(Clone, Debug, Serialize)]
pub struct Section {
    /// What they are about.
    pub title: String,
    /// The checks.
    pub links: Vec<Link>,
}

/// One check. Its texts may quote what others wrote, unescaped.
#[derive(Clone, Debug, Serialize)]
pub struct Link {
    /// What was checked, in a word.
    pub step: &'static str,
    /// How it stands.
    pub state: State,
    /// The reason that the condition or an Event gives for the same fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// What was found.
    pub message: String,
    /// What to do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

/// How a check stands, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// It holds.
    Ok,
    /// It is a fact that may help, and no verdict.
    Note,
    /// It cannot be checked from here.
    Unchecked,
    /// It needs a look, though names may still resolve.
    Warning,
    /// It fails.
    Broken,
}

impl Diagnosis {
    /// Every link, in order.
    pub fn links(&self) -> impl Iterator<Item = &Link> {
        self.sections.iter().flat_map(|section| &section.links)
    }

    /// The link to mend first.
    pub fn first_broken(&self) -> Option<&Link> {
        self.links().find(|link| link.state == State::Broken)
    }
}

impl Section {
    pub(super) fn new(title: impl Display) -> Self {
        Self { title: title.to_string(), links: Vec::new() }
    }

    pub(super) fn add(&mut self, state: State, step: &'static str, message: impl Display) -> &mut Link {
        self.links.push_mut(Link { step, state, reason: None, message: message.to_string(), fix: None })
    }

    pub(super) fn ok(&mut self, step: &'static str, message: impl Display) {
        self.add(State::Ok, step, message);
    }

    pub(super) fn note(&mut self, step: &'static str, message: impl Display) -> &mut Link {
        self.add(State::Note, step, message)
    }

    pub(super) fn unchecked(&mut self, step: &'static str, message: impl Display) -> &mut Link {
        self.add(State::Unchecked, step, message)
    }

    pub(super) fn warn(&mut self, step: &'static str, message: impl Display) -> &mut Link {
        self.add(State::Warning, step, message)
    }

    pub(super) fn broken(&mut self, step: &'static str, message: impl Display) -> &mut Link {
        self.add(State::Broken, step, message)
    }

    /// Adds a problem. One that has no fix of its own gets the usual one for its reason.
    pub(super) fn problem(&mut self, state: State, step: &'static str, reason: Reason, why: Explanation) -> &mut Link {
        self.add(state, step, why.cause).because(reason).fix(why.fix.as_deref().unwrap_or(cure(reason)))
    }

    /// Adds a fault that has the usual fix for its reason.
    pub(super) fn fault(&mut self, state: State, step: &'static str, reason: Reason, cause: impl Display) -> &mut Link {
        self.problem(state, step, reason, Explanation { cause: cause.to_string(), fix: None })
    }

    pub(super) fn is_broken(&self) -> bool {
        self.links.iter().any(|link| link.state == State::Broken)
    }
}

impl Link {
    pub(super) fn because(&mut self, reason: Reason) -> &mut Self {
        self.reason = Some(reason);
        self
    }

    pub(super) fn fix(&mut self, fix: impl Display) -> &mut Self {
        self.fix = Some(fix.to_string());
        self
    }
}

/// What to do, where a message does not say.
fn cure(reason: Reason) -> &'static str {
    match reason {
        Reason::NoZone => "use a name in one of the config's zones, or change `zones` so that one takes it",
        Reason::NameTaken => "use another name",
        Reason::Conflict => "give the object a name of its own",
        Reason::ForeignRecord => "use another name, or ask whoever owns those records, which may be live",
        Reason::Refused => "mend what the DNS service objects to; the name is retried by itself",
        Reason::NoAddress => "wait for the address, or see why it does not come with kubectl describe",
        Reason::NameSkipped => "set the zone's nodeDomain to the domain that the Node reports, or rename the Node",
        Reason::ZoneUnavailable | Reason::Pending => "run `nameplate doctor`",
        _ => "see the reason in docs/troubleshooting.md",
    }
}
