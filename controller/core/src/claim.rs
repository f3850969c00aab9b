//! Whose a name is, and which records follow from that.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use nameplate_intent::{
    Feature, Fqdn, Needs,
    annotation::external_dns::Target,
    config::{Source, Zone},
    ledger::{self, Holder, Origin, SetEntry},
};

use crate::{
    id::Id,
    plan::Rights,
    record::{Records, Value, records},
    targets::Targets,
};

/// One object's request for the record sets of one key, in one zone.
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
    pub targets: Targets,
    /// Whether the object's author wrote the targets, to stand in the place of its own addresses.
    pub is_explicit: bool,
    /// Whether Kubernetes or a controller reported the targets, and nobody merely wrote them down.
    pub is_from_status: bool,
    /// Whether it has no targets because the right ones are not known, so that what is published should stay.
    pub left_alone: bool,
    /// The Gateways that the name goes through, as [`Origin::gateway`] names them, each with its part of the targets.
    pub gateways: Box<[(Arc<str>, Targets)]>,
    /// What a release must know to make this claim.
    pub needs: Needs,
}

/// What a name should be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Desired {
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
    /// Whether one of the claims that may publish here wants whatever is published to stay.
    pub left_alone: bool,
    /// What a release must know to come to the same result: all that any of the claims needs.
    pub needs: Needs,
    /// Through what the holder asks for it, if that is CRDs.
    pub origin: Option<Box<Origin>>,
}

/// What the cluster asks for at one key.
#[derive(Clone, Debug)]
pub enum Claims<'a> {
    /// The claims of these objects, which may be none.
    Objects(Vec<(&'a Id, &'a Claim)>),
    /// The records of a headless Service. Its namespace is part of the name, so nobody else can ask for it.
    Headless(Records),
}

/// Why a claim is left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Loss {
    /// This holder has the name.
    Taken(Holder),
    /// This holder has this other name, for which an underscore name speaks.
    Guarded(Fqdn, Holder),
    /// It needs a CNAME, which can stand neither beside addresses nor beside another CNAME.
    Cname,
    /// Another object has an explicit target for the name, and this one has only its own addresses.
    Target,
    /// Its CNAME would lead through these names, of which the last is its own.
    Loop(Vec<Fqdn>),
    /// Its CNAME would lead through too many others to tell where they end.
    LongChain,
}

impl Claim {
    /// A claim with no targets and nothing else out of the ordinary.
    pub fn new(holder: Holder, source: Source, created: i64) -> Self {
        Self {
            holder,
            source,
            created,
            ttl: None,
            share_with: Vec::new(),
            targets: Targets::default(),
            is_explicit: false,
            is_from_status: false,
            left_alone: false,
            gateways: Box::default(),
            needs: Feature::needed_by(source),
        }
    }

    /// What it brings to a name whose holder has these Gateways: their addresses and no others. `None` if it is
    /// attached to none of them. It cannot freeze such a name, point it elsewhere or set its TTL.
    pub(crate) fn through(&self, origin: &Origin) -> Option<Self> {
        let mut shared = self.gateways.iter().filter(|(gateway, _)| origin.gateways.contains(&**gateway)).peekable();
        shared.peek()?;
        let targets = shared.flat_map(|(_, targets)| targets).cloned().collect();
        Some(Self { targets, ttl: None, is_explicit: false, left_alone: false, ..self.clone() })
    }
}

impl Desired {
    /// A name that nobody wants.
    pub fn nothing(source: Source) -> Self {
        Self {
            records: Records::new(),
            source,
            holder: None,
            shared_with: Vec::new(),
            losers: BTreeMap::new(),
            left_alone: false,
            needs: Needs::new(),
            origin: None,
        }
    }

    /// What it may take from others, given its entry in the ledger. A name that was ours once is not adopted again.
    pub fn rights(&self, entry: Option<&ledger::Entry>) -> Rights {
        Rights {
            adopt: entry.is_none_or(|entry| entry.unconfirmed) && !matches!(self.holder, Some(Holder::NodeAddress(_))),
            placeholders: matches!(&self.holder, Some(Holder::Namespace(namespace)) if namespace == "kube-system"),
        }
    }

    /// Its entry in the ledger.
    pub fn entry(&self) -> SetEntry {
        let entry = ledger::Entry {
            source: self.source,
            holder: self.holder.clone(),
            shared_with: self.shared_with.clone(),
            unconfirmed: false,
            deletion: None,
        };
        SetEntry { needs: self.needs.clone(), origin: self.origin.clone(), ..entry.into() }
    }
}

impl<'a> Claims<'a> {
    /// The claims of objects. A headless name has none.
    pub fn each(&self) -> impl Iterator<Item = (&'a Id, &'a Claim)> + Clone {
        (if let Self::Objects(claims) = self { &claims[..] } else { &[] }).iter().copied()
    }

    /// What should be there, if `holder` holds the key now.
    pub fn desired(&self, zone: &Zone, holder: Option<&Holder>) -> Desired {
        match self {
            Self::Objects(claims) => resolve(zone, claims.iter().copied(), holder),
            Self::Headless(records) => Desired { records: records.clone(), ..Desired::nothing(Source::Headless) },
        }
    }
}

/// Settles the claims on one name, which `current` holds now.
///
/// A Node's own name beats every claim. Otherwise the holder keeps the name, even with no address to give, unless it is
/// a Node that merely reports it. A free name goes to the oldest object that has an address.
pub fn resolve<'a>(
    zone: &Zone,
    claims: impl Iterator<Item = (&'a Id, &'a Claim)>,
    current: Option<&Holder>,
) -> Desired {
    let mut claims: Vec<_> = claims.collect();
    claims.sort_by_key(|(id, claim)| (rank(&claim.holder), Some(&claim.holder) != current, claim.created, *id));
    let best = claims.iter().map(|(_, claim)| claim).find(|claim| !claim.targets.is_empty()).map(|claim| &claim.holder);
    let holder = match (current, best) {
        (Some(current), Some(best)) if rank(best) < rank(current) => best,
        (Some(holder), _) | (None, Some(holder)) => holder,
        (None, None) => return Desired::nothing(Source::Annotations),
    };

    let own = || claims.iter().map(|(_, claim)| claim).filter(|claim| claim.holder == *holder);
    let shared_with: BTreeSet<_> = own().flat_map(|claim| claim.share_with.iter().cloned()).collect();
    let shared_with = Vec::from_iter(shared_with);
    let source = match holder {
        Holder::Namespace(_) => own().map(|claim| claim.source).min().unwrap_or(Source::Annotations),
        Holder::Node(_) | Holder::NodeAddress(_) => Source::Nodes,
        Holder::Reverse => Source::Reverse,
    };
    let origin = origin(claims.iter().copied().filter(|(_, claim)| claim.holder == *holder));
    let (mut admitted, mut losers) = (Vec::new(), BTreeMap::new());
    for &(id, claim) in &claims {
        let part = match &claim.holder {
            own if own == holder => Some(Cow::Borrowed(claim)),
            Holder::Namespace(namespace) if ledger::shares(&shared_with, namespace) => Some(Cow::Borrowed(claim)),
            _ => origin.as_ref().and_then(|origin| claim.through(origin)).map(Cow::Owned),
        };
        if part.as_ref().is_none_or(|part| part.targets != claim.targets) {
            losers.insert(id.clone(), Loss::Taken(holder.clone()));
        }
        admitted.extend(part.map(|part| (id, part)));
    }
    let pool: Pool<'_> = admitted.iter().map(|(id, claim)| (*id, &**claim)).collect();

    let mut needs: Needs = claims.iter().flat_map(|(_, claim)| &claim.needs).copied().collect();
    let (ranked, outranked) = rank_by_target(&pool, holder);
    let targets = choose_targets(&ranked, holder);
    if !outranked.is_empty() && targets != choose_targets(&pool, holder) {
        needs.insert(Feature::ExplicitTarget);
    }
    for (id, claim) in outranked {
        if !claim.targets.iter().all(|target| targets.contains(target)) {
            losers.insert(id.clone(), Loss::Target);
        }
    }
    let mut ttl = None;
    for (id, claim) in pool.iter().filter(|(_, claim)| !claim.targets.is_empty()) {
        if !claim.targets.iter().any(|target| targets.contains(target)) {
            losers.entry((*id).clone()).or_insert(Loss::Cname);
        } else if !losers.contains_key(id) {
            ttl = ttl.into_iter().chain(claim.ttl).min();
        }
    }
    let records = records(targets.into_iter().map(Value::from), ttl.unwrap_or(zone.ttl(source)));
    Desired {
        records,
        source,
        holder: Some(holder.clone()),
        shared_with,
        losers,
        left_alone: pool.iter().any(|(_, claim)| claim.left_alone),
        needs,
        origin,
    }
}

fn origin<'a>(own: impl Iterator<Item = (&'a Id, &'a Claim)>) -> Option<Box<Origin>> {
    let (mut kinds, mut gateways) = (BTreeSet::new(), BTreeSet::new());
    for (id, claim) in own.filter(|(id, claim)| id.kind.is_custom() && claim.source != Source::Reverse) {
        kinds.insert(id.kind.id());
        gateways.extend(claim.gateways.iter().map(|(gateway, _)| &**gateway));
    }
    let owned = |texts: BTreeSet<&str>| texts.into_iter().map(String::from).collect();
    (!kinds.is_empty()).then(|| Box::new(Origin { kinds: owned(kinds), gateways: owned(gateways) }))
}

/// Which kind of holder takes a name from which: the lower rank wins.
fn rank(holder: &Holder) -> u8 {
    match holder {
        Holder::Node(_) => 0,
        Holder::Namespace(_) => 1,
        Holder::NodeAddress(_) | Holder::Reverse => 2,
    }
}

type Pool<'a> = Vec<(&'a Id, &'a Claim)>;

/// Splits off the claims that an explicit target outranks. Such a target is often a proxy or a tunnel, and an object's
/// own addresses beside it would lay open what it hides. A namespace that the name is shared with outranks nobody while
/// the holder has a target of any kind, since it may only add to that.
fn rank_by_target<'a>(pool: &Pool<'a>, holder: &Holder) -> (Pool<'a>, Pool<'a>) {
    let offers = || pool.iter().map(|(_, claim)| claim).filter(|claim| !claim.targets.is_empty());
    let leads_with_own = offers().any(|claim| claim.holder == *holder);
    let is_explicit = offers().any(|claim| claim.is_explicit && (claim.holder == *holder) == leads_with_own);
    pool.iter().copied().partition(|(_, claim)| claim.is_explicit || !is_explicit)
}

/// All the addresses, or else the first host. A namespace that the name is shared with may add addresses, but may not
/// replace the holder's CNAME with them. The ports of an SRV name count as its addresses.
fn choose_targets<'a>(pool: &Pool<'a>, holder: &Holder) -> BTreeSet<&'a Target> {
    let is_address = |target: &&Target| target.host().is_none();
    let of = |own: bool| {
        pool.iter().filter(move |(_, claim)| (claim.holder == *holder) == own).flat_map(|(_, c)| &c.targets)
    };
    let leads_with_own = of(true).next().is_some();
    if of(leads_with_own).any(|target| is_address(&target)) {
        of(true).chain(of(false)).filter(is_address).collect()
    } else {
        of(leads_with_own).take(1).collect()
    }
}
