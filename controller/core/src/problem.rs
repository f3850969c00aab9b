//! Why a name is not published. A problem is data wherever it travels, and becomes words only where it is printed.

mod reason;
mod reported;
#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, fmt, sync::Arc, time::Duration};

use nameplate_intent::{
    Finding, Fqdn, RecordType,
    annotation::SHARE_WITH,
    ledger::Holder,
    limits::{MAX_NAMES, MAX_RECORDS},
};
use serde::Serialize;

pub use self::{reason::Reason, reported::Reported};
use crate::{capacity::Shortfall, claim::Loss, marker, plan::Foreign};

/// Something that keeps a name from being published, or that people should know about one. A `zone` is a zone's id.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(
    missing_docs,
    reason = "the fields are the zone and the name that a variant is about, or are named in its comment"
)]
pub enum Problem {
    /// A check has found something wrong with the object.
    Finding(Arc<Finding>),
    /// Cluster DNS does not serve the name that a pod's annotations ask for.
    Unstamped(Explanation),
    /// Such a pod is not being evicted, though repair is on.
    Unrepaired(Explanation),
    /// The object has no address for the name. The source gives the `cause`.
    NoAddress { name: Fqdn, cause: &'static str },
    /// The same, for a name that was published. `fate` tells what has become of its last answer.
    AddressLost { name: Fqdn, cause: &'static str, fate: Fate },
    /// The `families` of each zone of the name leave out every address of the object.
    NoFamily(Fqdn),
    /// The same, for their `networks`.
    NoNetwork(Fqdn),
    /// A route's hosts reach no Gateway, or not every one that it names.
    NotAttached(Explanation),
    /// The object has no address of its own and never will, and nothing gives it a target.
    NoTarget(Explanation),
    /// The object is not what its kind's schema promises. This is the parser's message.
    Unreadable(Arc<str>),
    /// The name is for the internal view, and `zone` serves both.
    WiderView { zone: Arc<str>, name: Fqdn },
    /// The object's names and addresses come to more than one object may have.
    TooLarge,
    /// The object's names are CNAMEs to this name, which has one label.
    SingleLabel(Fqdn),
    /// A Node reports a name, `text`, that no zone can take, for these `causes`.
    NameSkipped { text: Arc<str>, causes: BTreeSet<String> },
    /// The object's claim has lost to another, in the way that `loss` tells.
    Lost { name: Fqdn, loss: Loss },
    /// The name keeps its records, because another object that asks for it is left alone.
    Frozen(Fqdn),
    /// The name is the apex of a built-in zone, and would be a CNAME.
    CnameAtApex(Fqdn),
    /// The name, in a built-in zone, is a CNAME that ends at `target`, which no built-in zone has.
    OutsideCname { name: Fqdn, target: Fqdn },
    /// The namespace `by` has the name, for which the `wildcard` of the namespace `holder` would otherwise answer.
    CarvedOut { name: Fqdn, by: Arc<str>, wildcard: Fqdn, holder: Arc<str> },
    /// The name has records of `foreign`, and `recourse` tells what can be done.
    Foreign { zone: Arc<str>, name: Fqdn, foreign: Foreign, recourse: Recourse },
    /// The DNS service will not take the name, or will not show it, and says `why`.
    Refused { zone: Arc<str>, name: Fqdn, why: Explanation },
    /// The name is published, but the DNS service stores less than is asked for, as `shortfall` tells.
    Altered { zone: Arc<str>, name: Fqdn, shortfall: Shortfall },
    /// The name is published, but someone else has changed its records before each of the last resyncs.
    Contested { zone: Arc<str>, name: Fqdn },
    /// The zone or its ledger cannot be read or written, and the provider or the API server says `why`.
    ZoneUnavailable { zone: Arc<str>, why: Explanation },
    /// The records are on their way to the zone.
    Pending { zone: Arc<str> },
    /// A pod's name below its headless Service would be too long for the zone.
    NameTooLong { zone: Arc<str> },
    /// A pod is missing from the records of `service`, which its subdomain names, because of `cause`.
    Unlisted { service: Arc<str>, cause: Unlisted },
}

/// Why a pod is missing from the records of the Service that its subdomain names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unlisted {
    /// There is no such Service.
    NoService,
    /// The Service has a cluster IP.
    NotHeadless,
    /// The pod has no address.
    NoAddress,
    /// No EndpointSlice of the Service lists the pod.
    NotSelected,
    /// The pod is not ready.
    NotReady,
}

/// What has become of the last answer for a name that has lost its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It stays for a grace of this length.
    Kept(Duration),
    /// Its deletion waits for approval.
    Held,
    /// It stays until some claim on the name has an address again.
    Stays,
    /// It is gone.
    Deleted,
}

/// What can be done about a name that has someone else's records, beyond removing them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recourse {
    /// A rule in the zone's `adopt` could take the name, if the records are of a kind that can be taken.
    Adopt,
    /// The same, if the rule lists this type.
    AdoptType(RecordType),
    /// The records are those of one of the zone's peers, which could share the name.
    Share,
    /// Nothing, because the name was ours and was taken from us. Taking it back could start a fight with no end.
    WasOurs,
    /// Nothing, because this claim may adopt no name.
    None,
}

/// A cause, and its fix where there is one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    /// What is wrong.
    pub cause: String,
    /// What to do about it.
    pub fix: Option<String>,
}

/// A problem as it is printed: a reason, with the cause in words.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Printed {
    /// The reason.
    pub reason: Reason,
    /// The cause and, where there is one, the fix.
    pub message: Arc<str>,
}

impl Problem {
    /// Its reason in conditions and Events.
    pub fn reason(&self) -> Reason {
        match self {
            Self::Finding(finding) => Reason::of(finding),
            Self::Unstamped(_) => Reason::Unstamped,
            Self::Unrepaired(_) => Reason::Unrepaired,
            Self::NoAddress { .. } | Self::AddressLost { .. } | Self::Unlisted { cause: Unlisted::NoAddress, .. } => {
                Reason::NoAddress
            }
            Self::NoFamily(_) | Self::NoNetwork(_) => Reason::NoZone,
            Self::NotAttached(_) => Reason::NotAttached,
            Self::NoTarget(_) => Reason::NoTarget,
            Self::WiderView { .. } => Reason::NoEffect,
            Self::NameSkipped { .. } => Reason::NameSkipped,
            Self::Lost { loss: Loss::Taken(_) | Loss::TakenByPeer(..) | Loss::Guarded(..), .. } => Reason::NameTaken,
            Self::Lost { loss: Loss::Standby(..), .. } => Reason::Standby,
            Self::Lost { loss: Loss::Cname | Loss::Target | Loss::Loop(_) | Loss::LongChain, .. } | Self::Frozen(_) => {
                Reason::Conflict
            }
            Self::OutsideCname { .. } => Reason::OutsideCname,
            Self::CarvedOut { .. } => Reason::CarvedOut,
            Self::Altered { .. } => Reason::Altered,
            Self::Contested { .. } => Reason::Contested,
            Self::Foreign { .. } => Reason::ForeignRecord,
            Self::CnameAtApex(_) | Self::Refused { .. } | Self::Lost { loss: Loss::NoRoom, .. } => Reason::Refused,
            Self::ZoneUnavailable { .. } => Reason::ZoneUnavailable,
            Self::Pending { .. } => Reason::Pending,
            Self::NameTooLong { .. } | Self::TooLarge | Self::SingleLabel(_) | Self::Unreadable(_) => Reason::Invalid,
            Self::Unlisted { cause: Unlisted::NoService | Unlisted::NotHeadless, .. } => Reason::NoService,
            Self::Unlisted { cause: Unlisted::NotSelected, .. } => Reason::NotSelected,
            Self::Unlisted { cause: Unlisted::NotReady, .. } => Reason::NotReady,
        }
    }

    /// Whether a healthy object passes through this state while it starts. Such a state draws no Event.
    pub fn is_passing(&self) -> bool {
        self.reason().is_passing() && !matches!(self, Self::AddressLost { .. })
    }

    /// The one name that it is about, if it is about one.
    pub fn name(&self) -> Option<&Fqdn> {
        match self {
            Self::NoFamily(name)
            | Self::NoNetwork(name)
            | Self::CnameAtApex(name)
            | Self::Frozen(name)
            | Self::NoAddress { name, .. }
            | Self::AddressLost { name, .. }
            | Self::Altered { name, .. }
            | Self::Contested { name, .. }
            | Self::Lost { name, .. }
            | Self::Foreign { name, .. }
            | Self::Refused { name, .. } => Some(name),
            _ => None,
        }
    }

    /// Its cause and its fix, in words. [`Reported`] reads these words back, by the way in which each cause begins.
    pub fn explain(&self) -> Explanation {
        let (cause, fix) = match self {
            Self::Finding(finding) => {
                let fix = format!("{} [{}]", finding.fix, finding.check);
                (format!("{}: {}", finding.field, finding.problem()), Some(fix))
            }
            Self::Unstamped(why) | Self::Unrepaired(why) | Self::NotAttached(why) | Self::NoTarget(why) => {
                return why.clone();
            }
            Self::NoAddress { name, cause } => (format!("{name} has no address: {cause}"), None),
            Self::AddressLost { name, cause, fate } => {
                (format!("{name} has no address: {cause}"), Some(fate.to_string()))
            }
            Self::Frozen(name) => (
                format!(
                    "{name} is left as it is, because another object asks for records there that Nameplate cannot make"
                ),
                Some("that object's Events name the annotation to remove".into()),
            ),
            Self::Altered { name, shortfall: shortfall @ Shortfall::SharedTtl { .. }, .. } => (
                format!("{name} {shortfall}, since its weighted sets must all have one TTL"),
                Some("ask for that one, or change it on all the sets at once in Route 53".into()),
            ),
            Self::Altered { zone, name, shortfall } => (
                format!("{name} {shortfall}, since zone {zone} stores no more"),
                Some("ask for less, or raise the server's limit or the key's grant".into()),
            ),
            Self::Contested { zone, name } => (
                format!("{name} keeps being changed in zone {zone} by someone else, and is put back at each resync"),
                Some("if another installation or entry of zones has the same owner, give each its own".into()),
            ),
            Self::NoFamily(name) => {
                (format!("{name}: its zone's families leave out every address of this object"), None)
            }
            Self::NoNetwork(name) => {
                (format!("{name}: its zone's networks leave out every address of this object"), None)
            }
            Self::Unreadable(error) => (
                format!("the object cannot be read, so its names are left as they are: {error}"),
                Some("correct that field".into()),
            ),
            Self::WiderView { zone, name } => (
                format!(
                    "{name} is internal by its Gateway, but its zone, {zone}, has view: both and so serves external clients too"
                ),
                Some("use a name in a zone with view: internal".into()),
            ),
            Self::NameSkipped { text, causes } => {
                let causes = causes.iter().map(String::as_str).collect::<Vec<_>>().join(", and ");
                (format!("{text:?} is not published: it {causes}"), None)
            }
            Self::Lost { name, loss } => loss.explain(name),
            Self::TooLarge => (
                format!(
                    "the object's names and addresses come to more than the {MAX_NAMES} names or {MAX_RECORDS} records \
                     that one object may have, so its names are left as they are"
                ),
                Some("give the addresses to one name, and point the others at that [object-size]".into()),
            ),
            Self::SingleLabel(host) => (
                format!("the target \"{host}\" has one label, so the CNAME leads to the top-level domain \"{host}.\""),
                Some("write the full name, because no zone or search path is added to it [single-label]".into()),
            ),
            Self::CnameAtApex(name) => (format!("{name} is the zone's apex, where DNS allows no CNAME"), None),
            Self::OutsideCname { name, target } => (
                format!(
                    "{name} is a CNAME to {target}, outside the built-in zones, so behind CoreDNS's forward it has no address"
                ),
                Some("give the object addresses, or publish the name in a remote zone".into()),
            ),
            Self::CarvedOut { name, by, wildcard, holder } => (
                format!("{name} of namespace {by} is carved out of {wildcard} of namespace {holder}"),
                Some(format!("if that is meant, list {by} in the wildcard's {SHARE_WITH}")),
            ),
            Self::Foreign { zone, name, foreign, recourse } => {
                (format!("{name} in zone {zone} {foreign}{}", recourse.history()), Some(recourse.advice(name, foreign)))
            }
            Self::Refused { zone, name, why } => {
                (format!("zone {zone} refused {name}: {}", why.cause), why.fix.clone())
            }
            Self::ZoneUnavailable { zone, why } => (format!("zone {zone}: {}", why.cause), why.fix.clone()),
            Self::Pending { zone } => (format!("waiting for zone {zone}"), None),
            Self::NameTooLong { zone } => (format!("the pod's name in zone {zone} would pass 253 bytes"), None),
            Self::Unlisted { service, cause } => {
                let (cause, rest) = cause.explain(service);
                (cause, rest.map(String::from))
            }
        };
        Explanation { cause, fix }
    }

    /// What a condition or an Event says of it.
    pub fn print(&self) -> Printed {
        Printed { reason: self.reason(), message: self.explain().to_string().into() }
    }
}

impl Unlisted {
    fn explain(self, service: &str) -> (String, Option<&'static str>) {
        match self {
            Self::NoService => {
                (format!("the subdomain needs a headless Service named {service}"), Some("there is none"))
            }
            Self::NotHeadless => (format!("Service {service} is not headless"), Some("it needs clusterIP: None")),
            Self::NoAddress => ("the pod has no address yet".into(), None),
            Self::NotSelected => {
                (format!("Service {service} does not list the pod"), Some("its selector must match the pod's labels"))
            }
            Self::NotReady => (format!("the pod is not ready, and Service {service} publishes only ready pods"), None),
        }
    }
}

impl Recourse {
    /// What to do about the records of `foreign` at `name`. Records with a sound marker or a routing policy are kept by a
    /// program that wants them, so removing them is never advised.
    pub fn advice(self, name: &Fqdn, foreign: &Foreign) -> String {
        let instead = match (foreign.adopt_from(), self) {
            (Some(from), Self::Adopt) => {
                format!("to take the name over, add {{from: {from:?}, names: [{name:?}]}} to the zone's adopt")
            }
            (Some(from), Self::AdoptType(kind)) => format!(
                "to take its {kind} records over, add {{from: {from:?}, names: [{name:?}], types: [{kind}]}} to the zone's adopt"
            ),
            _ => "use another name".into(),
        };
        match foreign {
            _ if self == Self::Share => {
                "to share the name, each installation on it must list all the others in its zone's peers, and its \
                 marker must have room; if that one is lost, add it to the zone's adopt"
                    .into()
            }
            Foreign::Routed(_) | Foreign::Unrouted => {
                "give every claim on the name a set-identifier and a routing policy, or none".into()
            }
            Foreign::Unmarked | Foreign::Placeholder => {
                format!("{instead}; or remove those records, if nothing uses them")
            }
            Foreign::Unreadable(marker::Error::Damaged) => {
                format!("{instead}; or remove those records and their marker, if nothing uses them")
            }
            _ => format!("{instead}; or wait for its owner to let go of it, since its records may be live"),
        }
    }

    /// Follows what is said of the other owner's records.
    pub fn history(self) -> &'static str {
        if self == Self::WasOurs { ", and was taken from us" } else { "" }
    }
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kept(grace) => {
                write!(
                    f,
                    "its last answer stays for {}s (deletion.lostAddressGrace), and is then deleted",
                    grace.as_secs()
                )
            }
            Self::Held => f.write_str("its last answer stays until its deletion is approved"),
            Self::Stays => f.write_str("its last answer stays until a claim on it has an address again"),
            Self::Deleted => f.write_str("its records have been deleted"),
        }
    }
}

impl Explanation {
    /// Takes in what a provider says. The provider trait carries one text, which has its fix after a semicolon.
    pub fn of_provider(text: &str) -> Self {
        match text.split_once("; ") {
            Some((cause, fix)) => Self { cause: cause.into(), fix: Some(fix.into()) },
            None => Self { cause: text.into(), fix: None },
        }
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        self.fix.as_ref().map_or(Ok(()), |fix| write!(f, "; {fix}"))
    }
}

impl Loss {
    fn explain(&self, name: &Fqdn) -> (String, Option<String>) {
        let leave = |holder| {
            matches!(holder, &Holder::Namespace(_))
                .then(|| format!("use another name, or have the holder set {SHARE_WITH}"))
        };
        match self {
            Self::Taken(holder) => (format!("{name} is held by {holder}"), leave(holder)),
            Self::TakenByPeer(holder, peer) => {
                (format!("{name} is held by {holder} of the peer {peer}"), leave(holder))
            }
            Self::Standby(why, peer) => {
                let winner = peer.as_ref().map_or("another claim".into(), |peer| format!("the peer {peer}"));
                (format!("{name} is answered by {winner}, {}", why.clause()), None)
            }
            Self::Guarded(above, holder) => (format!("{name} speaks for {above}, which {holder} holds"), leave(holder)),
            Self::Cname => {
                (format!("{name} points elsewhere for another object, and a CNAME cannot share a name"), None)
            }
            Self::Target => (
                format!("{name} points elsewhere for another object, whose explicit target beats this one's addresses"),
                Some("give both objects the same target".into()),
            ),
            Self::Loop(chain) => {
                let chain = chain.iter().map(Fqdn::as_str).collect::<Vec<_>>().join(" -> ");
                let fix = "point one of these names elsewhere, or give it an address";
                (format!("{name} would be a CNAME loop: {name} -> {chain}"), Some(fix.into()))
            }
            Self::NoRoom => (
                format!("the marker of {name} has no room for this claim beside those of its holder"),
                Some("give it fewer addresses, or a shorter nameplate.dev/share-with".into()),
            ),
            Self::LongChain => (
                format!("{name} would be a CNAME loop, or a longer chain of CNAMEs than any resolver follows"),
                Some("point it at the end of the chain".into()),
            ),
        }
    }

    /// What the object that claimed `name` is told of this loss.
    pub fn problem(&self, name: &Fqdn) -> Printed {
        Problem::Lost { name: name.clone(), loss: self.clone() }.print()
    }
}
