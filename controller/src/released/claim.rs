//! Whose a name is, and which records follow from that. See [`nameplate_core::claim`].

use std::collections::{BTreeMap, BTreeSet};

pub use nameplate_core::claim::Loss;
use nameplate_core::{claim, id::Id, plan::Rights, record::Records};
use nameplate_intent::{
    annotation::external_dns::Target,
    config::{Source, Zone},
    ledger::{Entry, Holder},
};

/// One object's request for one name in one zone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    /// Who would hold the name if this claim won.
    pub holder: Holder,
    /// The source that made it.
    pub source: Source,
    /// When the object was created, in Unix seconds.
    pub created: i64,
    /// The TTL that it asks for.
    pub ttl: Option<u32>,
    /// The namespaces that it lets add addresses.
    pub share_with: Vec<String>,
    /// Where the name should point. Empty while the object has no address.
    pub targets: BTreeSet<Target>,
    /// Whether it has no targets because the right ones are not known, so that what is published should stay.
    pub left_alone: bool,
}

/// What a name should be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wanted {
    /// Its records. Empty if it should not exist.
    pub records: Records,
    /// Its source.
    pub source: Source,
    /// Its holder. A headless name has none.
    pub holder: Option<Holder>,
    /// The namespaces that the holder shares it with.
    pub shared_with: Vec<String>,
    /// The claims that are left out of the records.
    pub losers: BTreeMap<Id, Loss>,
    /// Whether the holder wants whatever is published to stay, even with no records wanted.
    pub left_alone: bool,
}

impl Wanted {
    /// A name that nobody wants.
    pub fn nothing(source: Source) -> Self {
        Self::of(claim::Desired::nothing(source))
    }

    /// What it may take from others, given its entry in the ledger. A name that was ours once is not adopted again.
    pub fn rights(&self, entry: Option<&Entry>) -> Rights {
        self.desired().rights(entry)
    }

    /// Its entry in the ledger.
    pub fn entry(&self) -> Entry {
        self.desired().entry().entry
    }

    fn of(claim::Desired { records, source, holder, shared_with, losers, left_alone, .. }: claim::Desired) -> Self {
        Self { records, source, holder, shared_with, losers, left_alone }
    }

    fn desired(&self) -> claim::Desired {
        let Self { records, source, holder, shared_with, losers, left_alone } = self.clone();
        claim::Desired { records, holder, shared_with, losers, left_alone, ..claim::Desired::nothing(source) }
    }
}

/// Settles the claims on one name, which `current` holds now.
pub fn resolve<'a>(zone: &Zone, claims: impl Iterator<Item = (&'a Id, &'a Claim)>, current: Option<&Holder>) -> Wanted {
    let convert = |Claim { holder, source, created, ttl, share_with, targets, left_alone }| claim::Claim {
        ttl,
        share_with,
        targets: targets.into_iter().collect(),
        left_alone,
        ..claim::Claim::new(holder, source, created)
    };
    let claims: Vec<_> = claims.map(|(id, claim)| (id, convert(claim.clone()))).collect();
    Wanted::of(claim::resolve(zone, claims.iter().map(|(id, claim)| (*id, claim)), current))
}
