//! What a decision rests on, and what it comes to.

use std::sync::Arc;

use nameplate_intent::{
    SetKey,
    config::{self, Zone},
    ledger::{DeletionState, SetEntry},
};

use crate::{
    brake::Brake,
    capacity::{Capacity, Shortfall},
    claim::{Claims, Desired},
    plan::{Action, Observed, Planner},
    problem::{Explanation, Problem},
    provider::{Change, Provider},
    time::Millis,
};

/// What is known about one key of one zone.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    /// The zone.
    pub zone: &'a Zone,
    /// The key.
    pub key: &'a SetKey,
    /// What the cluster asks for.
    pub claims: &'a Claims<'a>,
    /// Its entry in the ledger, which says who holds it.
    pub entry: Option<&'a SetEntry>,
    /// `None` for a built-in zone, which has no other owners, no grace and no brake.
    pub remote: Option<Remote<'a>>,
}

/// What is known beyond that, in a remote zone.
#[derive(Clone, Copy)]
pub struct Remote<'a> {
    /// The zone's rules of ownership.
    pub planner: &'a Planner,
    /// Asked only how it stores records, and never to read or write.
    pub provider: &'a dyn Provider,
    /// What the zone holds.
    pub observed: Observation<'a>,
    /// The time.
    pub now: Millis,
    /// The config's graces, and which deletions need approval.
    pub rules: &'a config::Deletion,
    /// [`Decision::grace`] of the last decision on this key.
    pub grace: Option<Grace>,
    /// What the service is known not to store.
    pub capacity: &'a Capacity,
    /// The ledger's ConfigMap that has an unreadable entry for this key, if one has.
    pub unreadable: Option<&'a str>,
    /// The keys of ours that stand in this one's way, and that nothing asks for any more: a name's plain records where
    /// this is a routing set, or the reverse.
    pub superseded: &'a [(SetKey, &'a SetEntry)],
    /// Whether a deletion may go ahead once its grace is over.
    pub deletions: Deletions<'a>,
}

/// What a zone holds for a key, as far as that is known.
#[derive(Clone, Copy, Debug)]
pub enum Observation<'a> {
    /// It has not been read.
    Unread,
    /// The service will not show it, for this cause.
    Refused(&'a str),
    /// It holds this.
    Read(&'a Observed),
}

/// Whether a deletion may go ahead once its grace is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deletions<'a> {
    /// Not before the watches have shown that they are current: an object that we cannot see may want the name.
    Paused,
    /// Yes, unless the brake holds it. `None` until the brake has been asked.
    Open(Option<&'a Brake>),
    /// No, because the name may only seem unwanted.
    Doubted(Doubt),
}

/// Why a name that nothing asks for may still be wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// A CRD that it came from is gone, and has taken its objects with it. A person must decide.
    CrdGone,
    /// An object of its holder cannot be read, or names a Gateway that is missing. That may yet be mended.
    Unseen,
    /// It is a PTR, and the name that it points at has kept its last answer.
    Target,
    /// It is being transferred to a namespace that has no address for it yet.
    Transfer,
}

/// The time for which a key keeps its last records, once nothing gives it an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grace {
    /// When it ends, or has ended.
    pub end: Millis,
    /// Whether an object of its holder still asks for it, and has only lost its address.
    pub is_asked_for: bool,
}

/// What should become of one key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    /// What should be there, in the form in which the zone stores it, and which claims lose.
    pub desired: Desired,
    /// The entry that the ledger must have before any record is written.
    pub entry: Option<SetEntry>,
    /// Its grace, if nothing gives the key an address.
    pub grace: Option<Grace>,
    /// What the zone cannot take of the records that are asked for.
    pub shortfall: Option<Shortfall>,
    /// Whether a peer's write can change the outcome, so that the key must be read again now and then.
    pub rests_on_peers: bool,
    /// What to do.
    pub verdict: Verdict,
}

/// What to do about a key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Nothing: the remote zone has what is desired.
    Keep,
    /// Let the built-in zone answer with what is desired.
    Serve,
    /// Make this change, which publishes what is desired.
    Write(Action, Box<Change>),
    /// Make this change, which deletes our records and our marker.
    Delete(Box<Change>),
    /// Make this change, which tells the key's peers that we have no address for it or have left it. Then decide again.
    Amend(Box<Change>),
    /// Drop its entry, since none of our records are there. Then decide again: other claims may now have their turn.
    Release,
    /// Nothing: nobody gives it an address, and it is not ours.
    Ignore,
    /// Nothing: an object has asked for something that we cannot publish, so what is there stays.
    LeaveAlone,
    /// Nothing yet.
    Wait(Wait),
    /// It cannot be published.
    Problem(Problem),
}

/// What a key waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// For its records to be read.
    Read,
    /// For the end of its grace.
    Grace(Millis),
    /// See [`Deletions::Paused`].
    Watches,
    /// See [`Doubt::Unseen`].
    Objects,
    /// See [`Doubt::Target`].
    Target,
    /// See [`Doubt::Transfer`].
    Transfer,
    /// For the brake's verdict.
    Brake,
    /// For `nameplate approve-deletions`, since its deletion is held in this way.
    Approval(DeletionState),
}

impl<'a> Observation<'a> {
    /// What a resolver would find. With an `occlusion` from the provider, that is not what the zone stores.
    #[must_use]
    pub fn resolved(self, occlusion: Option<&'a str>) -> Self {
        occlusion.filter(|_| matches!(self, Self::Read(_))).map_or(self, Self::Refused)
    }
}

impl Facts<'_> {
    /// The verdict on a key that the DNS service or the ledger will not show.
    pub(super) fn refused(self, why: Explanation) -> Verdict {
        Verdict::Problem(Problem::Refused { zone: Arc::from(self.zone.id()), name: self.key.name().clone(), why })
    }
}

impl<'a> Remote<'a> {
    /// What the zone holds, or the verdict for as long as that is not known.
    pub(super) fn read(self, facts: Facts<'_>) -> Result<&'a Observed, Verdict> {
        match self.observed {
            Observation::Read(observed) => Ok(observed),
            Observation::Unread => Err(Verdict::Wait(Wait::Read)),
            Observation::Refused(cause) => Err(facts.refused(Explanation::of_provider(cause))),
        }
    }

    /// What the zone holds, if that is known and our marker is on it.
    pub(super) fn ours(self, key: &SetKey) -> Option<&'a Observed> {
        let Observation::Read(observed) = self.observed else { return None };
        self.planner.our_marker(key, observed).map(|_| observed)
    }
}

impl Decision {
    pub(super) fn new(desired: Desired, entry: Option<SetEntry>, verdict: Verdict) -> Self {
        Self { desired, entry, grace: None, shortfall: None, rests_on_peers: false, verdict }
    }
}
