//! A DNS service in memory.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use futures::channel::oneshot;
use nameplate_intent::Fqdn;
use parking_lot::Mutex;

use crate::{
    provider::{Change, Error, ErrorKind, Fence, Outcome, Provider, Purpose, Snapshot},
    record::Records,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Glitch {
    FailedRead,
    LostRequest,
    LostReply,
    /// The write times out, and stays on its way until [`FakeZone::deliver`].
    Delayed,
    /// In a zone that is not atomic: only the first step of the first change is made.
    HalfMade,
}

#[derive(Debug, Default)]
pub struct FakeZone {
    pub names: BTreeMap<Fqdn, Records>,
    pub listable: bool,
    pub stepwise: bool,
    /// Strikes the next call of its kind.
    pub glitch: Option<Glitch>,
    pub refused: Option<Fqdn>,
    /// The names below this one are delegated to another server.
    pub delegated: Option<Fqdn>,
    /// A larger set is refused.
    pub set_limit: Option<usize>,
    /// A change that would leave the zone with records at more names than this, markers included, is refused.
    pub name_limit: Option<usize>,
    /// A longer TTL is cut to this, with no error.
    pub ttl_cap: Option<u32>,
    /// The next listing can be read beside the writes. It ends, with what the zone held at its start, when this does.
    pub slow_listing: Option<oneshot::Receiver<()>>,
    pub delayed: Vec<Change>,
    pub writes: u32,
    pub serial: u32,
    pub calls: usize,
}

#[derive(Clone, Debug, Default)]
pub struct FakeProvider(pub Arc<Mutex<FakeZone>>);

/// Makes the change, and says so, if `names` holds what it expects.
pub fn make(change: &Change, names: &mut BTreeMap<Fqdn, Records>) -> bool {
    let edits = || change.records.iter().chain([&change.marker]).chain(&change.retired);
    if edits()
        .any(|edit| names.get(&edit.name).and_then(|it| it.get(&edit.kind)?.part(change.set_of(edit))) != edit.before)
    {
        return false;
    }
    for edit in edits() {
        let sets = names.entry(edit.name.clone()).or_default();
        if let Some((set, before)) = sets.get_mut(&edit.kind).zip(edit.before.as_ref()) {
            set.values.retain(|value| !before.values.contains(value));
        }
        sets.retain(|_, set| !set.values.is_empty());
    }
    for (edit, after) in edits().filter_map(|edit| Some((edit, edit.after.clone()?))) {
        let set = names.entry(edit.name.clone()).or_default().entry(edit.kind).or_insert_with(|| after.clone());
        set.values.extend(after.values);
    }
    names.retain(|_, sets| !sets.is_empty());
    true
}

impl FakeZone {
    fn call(&mut self, glitch: Glitch) -> Result<(), Error> {
        self.calls += usize::from(matches!(glitch, Glitch::FailedRead | Glitch::LostRequest));
        match self.glitch.take_if(|next| *next == glitch) {
            Some(_) => Err(Error { kind: ErrorKind::Unreachable, message: "injected".into() }),
            None => Ok(()),
        }
    }

    /// Lets the delayed writes arrive. Each is made if the zone holds what it expects.
    pub fn deliver(&mut self) {
        for change in std::mem::take(&mut self.delayed) {
            self.make(&change);
        }
    }

    fn make(&mut self, change: &Change) -> Outcome {
        let sets = || change.records.iter().filter_map(|edit| edit.after.as_ref());
        let is_too_large = self.set_limit.is_some_and(|most| sets().any(|set| set.values.len() > most));
        let is_full = self.name_limit.is_some_and(|most| change.marker.before.is_none() && self.names.len() + 2 > most);
        if self.refused.as_ref() == Some(&change.name) || is_too_large || is_full {
            return Outcome::Refused("injected".into());
        }
        if !make(change, &mut self.names) {
            return Outcome::Stale;
        }
        (self.writes, self.serial) = (self.writes + 1, self.serial + 1);
        let Some(cap) = self.ttl_cap.filter(|cap| sets().any(|set| set.ttl > *cap)) else { return Outcome::Done };
        let kept = self.names.get_mut(&change.name).unwrap();
        for set in kept.values_mut() {
            set.ttl = cap;
        }
        Outcome::Altered(kept.clone())
    }
}

#[async_trait]
impl Provider for FakeProvider {
    async fn snapshot(&mut self, serial: Option<u32>, _: Purpose) -> Result<Snapshot, Error> {
        let (snapshot, end) = {
            let mut zone = self.0.lock();
            zone.call(Glitch::FailedRead)?;
            let snapshot = match zone.listable {
                true => Snapshot::Listed(zone.names.clone()),
                false if serial == Some(zone.serial) => Snapshot::Unchanged,
                false => Snapshot::Unlisted { serial: zone.serial },
            };
            (snapshot, zone.slow_listing.take())
        };
        if let Some(end) = end {
            end.await.unwrap();
        }
        Ok(snapshot)
    }

    fn occlusion(&self, name: &Fqdn) -> Option<String> {
        self.0.lock().delegated.as_ref().filter(|cut| name.is_within(cut)).map(|cut| format!("{cut} is delegated"))
    }

    fn fork(&self) -> Option<Box<dyn Provider>> {
        self.0.lock().slow_listing.as_ref().map(|_| Box::new(self.clone()) as _)
    }

    async fn read(&mut self, names: &[Fqdn], _: Purpose) -> Result<Vec<Result<Records, String>>, Error> {
        let mut zone = self.0.lock();
        zone.call(Glitch::FailedRead)?;
        Ok(names.iter().map(|name| Ok(zone.names.get(name).cloned().unwrap_or_default())).collect())
    }

    async fn write(&mut self, changes: &[Change], _: &Fence) -> Vec<Outcome> {
        let names: std::collections::BTreeSet<_> = changes.iter().map(|change| &change.name).collect();
        assert_eq!(names.len(), changes.len(), "the changes of one write must concern different names");
        let mut zone = self.0.lock();
        if let (true, Some(change)) = (zone.stepwise, changes.first())
            && let Err(error) = zone.call(Glitch::HalfMade)
        {
            let mut first = change.clone();
            if change.marker.after.is_some() {
                first.records.clear();
            } else {
                first.marker.after.clone_from(&change.marker.before);
            }
            zone.make(&first);
            return vec![Outcome::Failed(error); changes.len()];
        }
        if let Err(error) = zone.call(Glitch::Delayed) {
            zone.delayed.extend_from_slice(changes);
            return vec![Outcome::Failed(error); changes.len()];
        }
        let outcomes =
            zone.call(Glitch::LostRequest).map(|()| changes.iter().map(|change| zone.make(change)).collect());
        let outcomes = outcomes.and_then(|outcomes| zone.call(Glitch::LostReply).map(|()| outcomes));
        outcomes.unwrap_or_else(|error| vec![Outcome::Failed(error); changes.len()])
    }

    fn is_atomic(&self) -> bool {
        !self.0.lock().stepwise
    }
}
