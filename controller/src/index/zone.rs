//! One zone's part of the index: its claims, its headless records, and how each stands.

use std::{collections::HashMap, sync::Arc};

use nameplate_intent::{
    Fqdn,
    config::{Source, Zone},
    ledger::{Entry, Holder},
};
use parking_lot::RwLock;

use super::{Queue, headless};
use crate::{
    claim::{self, Claim, Loss, Wanted},
    dns::{Node, Table},
    ledger,
    object::{Id, Key},
    record::{Type, Value},
    status::{Problem, Reason, Standing},
};

#[derive(Debug)]
pub struct ZoneState {
    pub config: Zone,
    /// The headless records; in a built-in zone, all records.
    pub(super) table: Arc<RwLock<Table>>,
    /// Sorted by object. Most names have one claim, for which a tree would take room for eleven.
    claims: HashMap<Fqdn, Vec<(Id, Claim, Mark)>>,
    /// How the headless names of a remote zone stand, by Service. A name that is missing here is unverified.
    marks: HashMap<Key, HashMap<Fqdn, Mark>>,
    /// The holders of a built-in zone's names.
    entries: HashMap<Fqdn, Entry>,
    /// Counts changes, so that the outcome of a write is never credited to a later claim.
    clock: u64,
    /// Names for the zone's task to look at.
    pub changed: Queue<Fqdn>,
    /// The zone's ConfigMaps that were seen to change, each with its new version if it still exists.
    pub pages: HashMap<Arc<str>, Option<String>>,
    /// Why the zone as a whole cannot be read or written.
    pub fault: Option<Problem>,
    pub tally: Tally,
}

/// How many names of a remote zone are in each state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub published: usize,
    pub pending: usize,
    pub blocked: usize,
    pub leaving: usize,
    pub held: usize,
}

#[derive(Clone, Debug)]
struct Mark {
    changed_at: u64,
    standing: Standing,
}

/// Whether the zone has remote names, or holders.
pub fn uses_ledger(zone: &Zone) -> bool {
    !zone.is_builtin() || zone.sources().iter().any(|source| *source != Source::Headless)
}

fn position(claims: &[(Id, Claim, Mark)], id: &Id) -> Result<usize, usize> {
    claims.binary_search_by(|(other, ..)| other.cmp(id))
}

impl Mark {
    /// Takes a standing found at `clock`, and says whether it is news.
    fn settle(&mut self, clock: u64, standing: &Standing, keep_published: bool) -> bool {
        let is_published = |standing: &Standing| matches!(standing, Standing::Published { .. });
        let stays = is_published(&self.standing) && (keep_published || is_published(standing));
        let is_news = self.changed_at <= clock && !stays && self.standing != *standing;
        if is_news {
            self.standing = standing.clone();
        }
        is_news
    }
}

impl ZoneState {
    pub(super) fn new(config: Zone) -> Self {
        let mut table = Table::new(config.name.clone());
        if let Some(reserved) = config.name.child("svc").ok().filter(|name| config.reserves(name)) {
            table.pin(&reserved);
        }
        Self {
            config,
            table: Arc::new(RwLock::new(table)),
            claims: HashMap::new(),
            marks: HashMap::new(),
            entries: HashMap::new(),
            clock: 0,
            changed: Queue::default(),
            pages: HashMap::new(),
            fault: None,
            tally: Tally::default(),
        }
    }

    pub(super) fn lead(&mut self, leading: bool) {
        self.changed.enable(leading);
        (self.marks, self.pages, self.fault, self.tally) = Default::default();
        if !self.config.is_builtin() {
            self.claims.values_mut().flatten().for_each(|(_, _, mark)| mark.standing = Standing::Unverified);
        }
    }

    pub fn uses_ledger(&self) -> bool {
        uses_ledger(&self.config)
    }

    pub(super) fn takes_headless(&self, namespace: &str) -> bool {
        self.config.has_source(Source::Headless) && self.config.takes_namespace(namespace)
    }

    /// How many names a built-in zone answers for.
    pub fn served(&self) -> usize {
        self.table.read().len()
    }

    /// Every name that something asks for.
    pub fn names(&self) -> Vec<Fqdn> {
        let table = self.table.read();
        self.claims.keys().chain(table.names().filter(|name| self.config.reserves(name))).cloned().collect()
    }

    /// The claims on `name`.
    pub fn claims(&self, name: &Fqdn) -> impl Iterator<Item = (&Id, &Claim)> + use<'_> {
        self.claims.get(name).into_iter().flatten().map(|(id, claim, _)| (id, claim))
    }

    /// What `name` should be, if `holder` holds it now.
    pub fn wanted(&self, name: &Fqdn, holder: Option<&Holder>) -> Wanted {
        if self.config.reserves(name) {
            let records = self.table.read().get(name.as_str()).map(Node::records).unwrap_or_default();
            Wanted { records, ..Wanted::nothing(Source::Headless) }
        } else {
            claim::resolve(&self.config, self.claims(name), holder)
        }
    }

    /// The time, in changes, to give back with the outcome of what is wanted now.
    pub fn clock(&self) -> u64 {
        self.clock
    }

    /// The holders of a built-in zone's names.
    pub fn entries(&self) -> &HashMap<Fqdn, Entry> {
        &self.entries
    }

    pub(super) fn holder(&self, name: &Fqdn) -> Option<&Holder> {
        self.entries.get(name)?.holder.as_ref()
    }

    pub(super) fn standing(&self, name: &Fqdn, id: &Id) -> Option<(&Claim, &Standing)> {
        let claims = self.claims.get(name)?;
        let (_, claim, mark) = &claims[position(claims, id).ok()?];
        Some((claim, &mark.standing))
    }

    pub(super) fn headless_standing(&self, service: &Key, name: &Fqdn) -> Standing {
        let mark = self.marks.get(service).and_then(|marks| marks.get(name));
        match mark {
            _ if self.config.is_builtin() => Standing::Published { written: false },
            Some(mark) => mark.standing.clone(),
            None => Standing::Unverified,
        }
    }

    pub(super) fn headless_problems(&self, service: &Key) -> impl Iterator<Item = &Problem> + use<'_> {
        self.marks.get(service).into_iter().flat_map(HashMap::values).filter_map(|mark| match &mark.standing {
            Standing::Failed(problem) => Some(problem),
            _ => None,
        })
    }

    /// Stores a claim, and says whether it differs from the last.
    pub(super) fn claim(&mut self, name: &Fqdn, id: &Id, claim: Claim) -> bool {
        if self.standing(name, id).is_some_and(|(old, _)| *old == claim) {
            return false;
        }
        let mark = self.touch(name);
        let claims = self.claims.entry(name.clone()).or_insert_with(|| Vec::with_capacity(1));
        match position(claims, id) {
            Ok(at) => claims[at] = (id.clone(), claim, mark),
            Err(at) => claims.insert(at, (id.clone(), claim, mark)),
        }
        true
    }

    pub(super) fn withdraw(&mut self, name: &Fqdn, id: &Id) {
        if let Some(claims) = self.claims.get_mut(name)
            && let Ok(at) = position(claims, id)
        {
            claims.remove(at);
            if claims.is_empty() {
                self.claims.remove(name);
            }
        }
        self.touch(name);
    }

    /// Counts one endpoint more or fewer behind a headless record.
    pub(super) fn count(&mut self, service: &Key, name: &Fqdn, value: &Value, present: bool) {
        let ttl = self.config.ttl(Source::Headless);
        let changed =
            if present { self.table.write().add(name, value, ttl) } else { self.table.write().remove(name, value) };
        if changed && self.changed.is_enabled() && !self.config.is_builtin() {
            let mark = self.touch(name);
            self.marks.entry(service.clone()).or_default().insert(name.clone(), mark);
        }
    }

    fn touch(&mut self, name: &Fqdn) -> Mark {
        self.clock += 1;
        self.changed.push(name);
        Mark { changed_at: self.clock, standing: Standing::Pending }
    }

    pub(super) fn page_changed(&mut self, config_map: &Arc<str>, version: Option<&str>) {
        if self.changed.is_enabled() && ledger::page_number(self.config.id(), config_map).is_some() {
            self.pages.insert(config_map.clone(), version.map(String::from));
            self.changed.bell().notify_one();
        }
    }

    /// Publishes a name of a built-in zone. With no grace here, a holder that has no address lets go at once.
    pub(super) fn serve(&mut self, name: &Fqdn, recorded: Option<&Holder>, reports: &mut Queue<Id>) {
        let holders = recorded.into_iter().chain(self.holder(name));
        let kept = holders.map(|holder| self.wanted(name, Some(holder))).find(|wanted| !wanted.records.is_empty());
        let mut wanted = kept.unwrap_or_else(|| self.wanted(name, None));
        let mut standing = Standing::Published { written: self.changed.is_enabled() };
        if *name == self.config.name && wanted.records.remove(&Type::Cname).is_some() {
            let message = format_args!("{name} is the zone's apex, where DNS allows no CNAME");
            standing = Standing::Failed(Problem::new(Reason::Refused, message));
        }
        self.table.write().set(name, &wanted.records);
        if wanted.records.is_empty() {
            self.entries.remove(name);
        } else {
            self.entries.insert(name.clone(), wanted.entry());
        }
        self.settle_claims(
            name,
            &Settled { clock: self.clock, wanted: &wanted, standing, keep_published: false },
            reports,
        );
    }

    pub(super) fn settle_claims(&mut self, name: &Fqdn, settled: &Settled<'_>, reports: &mut Queue<Id>) {
        for (id, _, mark) in self.claims.get_mut(name).into_iter().flatten() {
            let is_news = match settled.wanted.losers.get(id) {
                Some(loss) => mark.settle(settled.clock, &Standing::Failed(loss.problem(name)), false),
                None => mark.settle(settled.clock, &settled.standing, settled.keep_published),
            };
            if is_news {
                reports.push(id);
            }
        }
    }

    /// Gives the name's Service, and the labels in front of that, if the standing is news.
    pub(super) fn settle_headless<'a>(
        &mut self,
        name: &'a Fqdn,
        settled: &Settled<'_>,
    ) -> Option<(Key, Option<&'a str>)> {
        let (service, labels) = headless::split(name, &self.config)?;
        let marks = self.marks.entry(service.clone()).or_default();
        let mark = marks.entry(name.clone()).or_insert(Mark { changed_at: 0, standing: Standing::Unverified });
        let is_news = mark.settle(settled.clock, &settled.standing, settled.keep_published);
        if settled.wanted.records.is_empty() && mark.changed_at <= settled.clock {
            marks.remove(name);
        }
        if marks.is_empty() {
            self.marks.remove(&service);
        }
        is_news.then_some((service, labels))
    }
}

/// What became of a name.
#[derive(Debug)]
pub struct Settled<'a> {
    /// [`ZoneState::clock`] when `wanted` was taken.
    pub clock: u64,
    pub wanted: &'a Wanted,
    /// The standing of the claims that did not lose.
    pub standing: Standing,
    /// The zone still has the records from before, so claims that were published stay so.
    pub keep_published: bool,
}

impl Loss {
    /// The loss, for the object that claimed `name`.
    pub fn problem(&self, name: &Fqdn) -> Problem {
        match self {
            Self::Taken(holder @ Holder::Namespace(_)) => Problem::new(
                Reason::NameTaken,
                format_args!(
                    "{name} is held by {holder}; use another name, or have the holder set nameplate.dev/share-with"
                ),
            ),
            Self::Taken(holder) => Problem::new(Reason::NameTaken, format_args!("{name} is held by {holder}")),
            Self::Cname => Problem::new(
                Reason::Conflict,
                format_args!("{name} points elsewhere for another object, and a CNAME cannot share a name"),
            ),
        }
    }
}
