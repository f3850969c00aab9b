//! Whether an object's names are published, and if not, why.

use std::{fmt, sync::Arc};

use serde::Serialize;

/// The `reason` of the condition `nameplate.dev/Published`, and of Events. The set is stable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum Reason {
    /// An annotation breaks a rule.
    Invalid,
    /// The namespace's policy forbids a name or an annotation.
    NotAllowed,
    /// No zone takes a name.
    NoZone,
    /// An annotation can do nothing where it is.
    NoEffect,
    /// Another namespace, or a Node, holds a name.
    NameTaken,
    /// A name needs a CNAME, and other objects give it addresses or another CNAME.
    Conflict,
    /// A name has records that are not ours.
    ForeignRecord,
    /// The DNS service will not take a name.
    Refused,
    /// A zone cannot be read or written.
    ZoneUnavailable,
    /// The pod's subdomain is not the name of a headless Service.
    NoService,
    /// The object has no address yet.
    NoAddress,
    /// The headless Service does not list the pod.
    NotSelected,
    /// The pod is not ready.
    NotReady,
    /// The records are on their way.
    Pending,
    /// Every zone concerned has accepted all the names.
    Published,
    /// Only in Events: cluster DNS does not serve the name that the pod's annotations ask for.
    Unstamped,
    /// Only in Events: a name that a Node reports cannot be published.
    NameSkipped,
}

impl Reason {
    /// Every reason.
    pub const ALL: [Self; 17] = [
        Self::Invalid,
        Self::NotAllowed,
        Self::NoZone,
        Self::NoEffect,
        Self::NameTaken,
        Self::Conflict,
        Self::ForeignRecord,
        Self::Refused,
        Self::ZoneUnavailable,
        Self::NoService,
        Self::NoAddress,
        Self::NotSelected,
        Self::NotReady,
        Self::Pending,
        Self::Published,
        Self::Unstamped,
        Self::NameSkipped,
    ];

    /// Whether a healthy object passes through this state while it starts. Such a state draws no Event.
    pub fn is_passing(self) -> bool {
        matches!(self, Self::NoAddress | Self::NotSelected | Self::NotReady | Self::Pending)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// A reason, with the cause in words.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    /// The reason.
    pub reason: Reason,
    /// The cause and, where there is one, the fix.
    pub message: Arc<str>,
}

impl Problem {
    pub(crate) fn new(reason: Reason, message: impl fmt::Display) -> Self {
        Self { reason, message: message.to_string().into() }
    }
}

/// How one claim, or one headless name, stands in its zone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// It is older than this leadership and has not been compared with the zone yet, so what the last leader reported
    /// still holds.
    Unverified,
    /// It has changed, and the zone has yet to follow.
    Pending,
    /// The zone has it; `written` if this leader put it there.
    Published {
        written: bool,
    },
    Failed(Problem),
}

/// How all of an object's names stand.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// What keeps names from being published, the most pressing first.
    pub problems: Vec<Problem>,
    /// What people should know, though every zone has its names.
    pub remarks: Vec<Problem>,
    /// The names that are published.
    pub published: Vec<nameplate_intent::Fqdn>,
    /// Whether this leader wrote any of them.
    pub(crate) written: bool,
    /// Why some names have not been compared with their zone since this leader took over.
    pub(crate) unverified: Vec<Problem>,
}
