//! What the leader would do about a zone's names, worked out on a copy of the ledger that is never saved.

use std::{collections::BTreeMap, time::SystemTime};

use nameplate_intent::{
    Config, Fqdn,
    ledger::{Deletion, DeletionState, Holder},
};
use serde::Serialize;

use super::{
    Inspector,
    reader::{Reader, Reading},
    up_to,
};
use crate::{
    claim::{Loss, Wanted},
    index::ZoneState,
    ledger::{Book, ConfigMaps, Digests},
    object::Id,
    plan::{self, Foreign, Planner, Seen, Step},
    publish::brake,
    record::Records,
    status::Reason,
};

/// What would become of a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// It has no records, and gets ours.
    Create,
    /// It is ours, and gets other records.
    Change,
    /// It is taken over, and its records are overwritten.
    Adopt,
    /// Our records go.
    Delete,
    /// Our records would go, but wait for `approve-deletions`.
    Hold,
    /// It is wanted, and cannot be written.
    Block,
    /// It cannot be read from here.
    Unknown,
    /// It is as wanted.
    Keep,
}

/// One name of a zone, now and afterwards.
#[derive(Clone, Debug, Serialize)]
pub struct Move {
    /// The name.
    pub name: Fqdn,
    /// What would become of it.
    pub action: Action,
    /// The records that the zone has there.
    pub current: Records,
    /// The records that the cluster wants there.
    pub wanted: Records,
    /// Who would hold it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holder: Option<Holder>,
    /// The objects that ask for it.
    pub objects: Vec<String>,
    /// For a blocked name, the reason that its objects would get.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// Why it comes to that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// What would let it go ahead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    #[serde(skip)]
    pub(super) losers: BTreeMap<Id, Loss>,
}

/// A remote zone, with its ledger.
pub struct Rehearsal {
    pub reader: Reader,
    pub planner: Planner,
    pub book: Book,
    now: u64,
}

/// Records on one line, as `A 192.0.2.1 192.0.2.2 (TTL 60)`, with at most `most` values of a type.
pub fn show(records: &Records, most: usize) -> String {
    let sets = records.iter().map(|(kind, set)| format!("{kind} {} (TTL {})", up_to(most, &set.values, " "), set.ttl));
    if records.is_empty() { "no records".into() } else { sets.collect::<Vec<_>>().join(", ") }
}

impl Move {
    fn new(zone: &ZoneState, name: &Fqdn, wanted: &Wanted, action: Action) -> Self {
        Self {
            name: name.clone(),
            action,
            current: Records::new(),
            wanted: wanted.records.clone(),
            holder: wanted.holder.clone(),
            objects: zone.claims(name).map(|(id, _)| id.to_string()).collect(),
            reason: None,
            cause: None,
            fix: None,
            losers: wanted.losers.clone(),
        }
    }

    /// A name of a built-in zone.
    pub(super) fn builtin(zone: &ZoneState, name: &Fqdn) -> Self {
        let holder = zone.entries().get(name).and_then(|entry| entry.holder.as_ref());
        let records = zone.records(name);
        Self {
            current: records.clone(),
            wanted: records,
            ..Self::new(zone, name, &zone.wanted(name, holder), Action::Keep)
        }
    }

    /// Whether nothing is wanted and nothing of ours is there.
    pub(super) fn is_idle(&self) -> bool {
        self.wanted.is_empty() && self.action == Action::Keep
    }
}

impl Rehearsal {
    /// None for a built-in zone.
    pub async fn open(inspector: &Inspector, zone: &ZoneState) -> Option<Result<Self, String>> {
        let Inspector { client, namespace, config, .. } = inspector;
        let reader = Reader::open(config, &zone.config).await?;
        let load = async {
            let owner = crate::owner(client, namespace, config).await.map_err(|error| error.to_string())?;
            let store = ConfigMaps::new(client.clone(), namespace);
            let book = Book::load(&store, &zone.config, Digests::new(config, &zone.config, &owner)).await;
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis().try_into().unwrap_or_default();
            let planner = Planner::new(&zone.config, &owner);
            let mut this = Self { reader, planner, book: book.map_err(|error| error.to_string())?, now };
            for name in std::mem::take(&mut this.book.reconfigured) {
                if this.wanted(zone, &name).records.is_empty() {
                    let held = Deletion { state: DeletionState::HeldByConfig, at: now };
                    this.book.edit(&name, |entry| entry.deletion = entry.deletion.or(Some(held)));
                }
            }
            Ok(this)
        };
        Some(load.await)
    }

    /// What would become of these names.
    pub async fn moves(&mut self, config: &Config, zone: &ZoneState, names: &[Fqdn]) -> Vec<Move> {
        let seen = self.reader.see(&self.planner, names).await;
        for (name, seen) in names.iter().zip(&seen) {
            let is_lost = self.book.get(name).is_none() && seen.as_ref().is_ok_and(|s| self.planner.is_ours(name, s));
            if let Some(wanted) = is_lost.then(|| zone.wanted(name, None)).filter(|wanted| wanted.records.is_empty()) {
                self.book.set(name, wanted.entry());
            }
        }
        let leaving =
            self.book.entries().map(|(name, _)| name).filter(|name| self.wanted(zone, name).records.is_empty());
        let verdict = brake::verdict(&config.deletion, &self.book, leaving, self.now);
        let decide = |(name, seen): (&Fqdn, Result<Seen, String>)| {
            let wanted = self.wanted(zone, name);
            match seen {
                Err(cause) => self.unread(zone, name, &wanted, cause),
                Ok(seen) if wanted.records.is_empty() => self.unwanted(zone, name, &wanted, &seen, verdict),
                Ok(seen) => self.write(zone, name, &wanted, &seen),
            }
        };
        names.iter().zip(seen).map(decide).collect()
    }

    fn wanted(&self, zone: &ZoneState, name: &Fqdn) -> Wanted {
        zone.wanted(name, self.book.get(name).and_then(|entry| entry.holder.as_ref()))
    }

    fn unread(&self, zone: &ZoneState, name: &Fqdn, wanted: &Wanted, cause: String) -> Move {
        let unknown = Move { cause: Some(cause), ..Move::new(zone, name, wanted, Action::Unknown) };
        let deletion = self.book.get(name).filter(|entry| entry.is_held()).and_then(|entry| entry.deletion);
        match deletion {
            _ if self.reader.reading == Reading::ByName && !wanted.records.is_empty() => {
                Move { action: Action::Block, reason: Some(Reason::Refused), ..unknown }
            }
            Some(deletion) if wanted.records.is_empty() => hold(zone, deletion.state, unknown),
            _ => unknown,
        }
    }

    fn unwanted(&self, zone: &ZoneState, name: &Fqdn, wanted: &Wanted, seen: &Seen, verdict: DeletionState) -> Move {
        let still = Move { current: seen.records.clone(), ..Move::new(zone, name, wanted, Action::Keep) };
        if wanted.left_alone {
            return still;
        }
        let is_ours = self.planner.remove(name, seen).is_some();
        let state = self.book.get(name).filter(|_| is_ours).and_then(|entry| {
            entry.deletion.map(|deletion| deletion.state).or(brake::watches(entry.source).then_some(verdict))
        });
        if let Some(state @ (DeletionState::HeldByBrake | DeletionState::HeldByConfig)) = state {
            return hold(zone, state, still);
        }
        let successor = zone.wanted(name, None);
        if !successor.records.is_empty() {
            let next = self.write(zone, name, &successor, seen);
            let handed = wanted
                .holder
                .as_ref()
                .map(|old| format!("{old} has no address for it, and lets go after deletion.grace"));
            Move { cause: next.cause.clone().or(handed), ..next }
        } else if is_ours {
            Move { action: Action::Delete, cause: Some("nothing gives it an address".into()), ..still }
        } else {
            still
        }
    }

    fn write(&self, zone: &ZoneState, name: &Fqdn, wanted: &Wanted, seen: &Seen) -> Move {
        let entry = self.book.get(name);
        let rights = wanted.rights(entry);
        let records = self.reader.provider.adapt(name, wanted.records.clone(), &seen.records);
        let step = self.planner.plan(name, &records, seen, rights);
        let keep =
            Move { current: seen.records.clone(), wanted: records, ..Move::new(zone, name, wanted, Action::Keep) };
        match step {
            Step::Keep => keep,
            Step::Write(plan::Action::Create, _) => Move { action: Action::Create, ..keep },
            Step::Write(plan::Action::Update, _) => Move { action: Action::Change, ..keep },
            Step::Write(plan::Action::Adopt(from), _) => {
                Move { action: Action::Adopt, cause: Some(format!("it {from}")), ..keep }
            }
            Step::Blocked(foreign) => {
                let was_ours = entry.is_some_and(|entry| !entry.unconfirmed);
                let taken = if was_ours { ", and was taken from us" } else { "" };
                Move {
                    action: Action::Block,
                    reason: Some(Reason::ForeignRecord),
                    cause: Some(format!("it {foreign}{taken}")),
                    fix: Some(way_past(name, &foreign, rights.adopt)),
                    ..keep
                }
            }
        }
    }
}

fn hold(zone: &ZoneState, state: DeletionState, planned: Move) -> Move {
    let cause = if state == DeletionState::HeldByConfig { "the config changed" } else { "too many names go at once" };
    let fix = format!("nameplate approve-deletions {}", zone.config.id());
    Move { action: Action::Hold, cause: Some(cause.into()), fix: Some(fix), ..planned }
}

fn way_past(name: &Fqdn, foreign: &Foreign, may_adopt: bool) -> String {
    match foreign.adopt_from().filter(|_| may_adopt) {
        Some(from) => format!("remove those records, or add {{from: {from:?}, names: [{name:?}]}} to the zone's adopt"),
        None => "remove those records and their marker, or use another name".into(),
    }
}
