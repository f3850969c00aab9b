//! OpenStack Designate, behind Keystone.
//!
//! Its API takes a record at once, and its name servers get it later. A name is pending until its sets are `ACTIVE`.

mod api;
mod clouds;
mod keystone;
mod sets;
mod write;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Instant,
};

use async_trait::async_trait;
use nameplate_core::{
    provider::{
        Access, Change, Error, ErrorKind, Fence, Meter, NameFilter, Outcome, Probe, Provider, Purpose, Snapshot,
    },
    record::Records,
};
use nameplate_intent::{Fqdn, config};
use parking_lot::Mutex;

use self::{
    api::{Api, Zone},
    sets::{Delivery, View},
};
use crate::{batch::Outcomes, change::within, cuts::Cuts, settings::Settings};

/// Up to so many names are asked for one by one. For more, listing the zone is less work for Designate.
const MOST_BY_NAME: usize = 16;

#[derive(Clone)]
pub(super) struct Designate {
    zone: Fqdn,
    api: Api,
    is_wanted: NameFilter,
    known: Arc<Mutex<Known>>,
}

/// What has been learned about the zone, through any handle on it.
#[derive(Default)]
struct Known {
    zone: Option<Zone>,
    /// The zone as it was just before the last listing.
    listed: Option<Zone>,
    cuts: Cuts,
    /// The names that are not served as they are stored, each with when that was seen.
    undelivered: HashMap<Fqdn, (Delivery, Instant)>,
    /// The least TTL that Designate takes, once it has refused a lower one.
    min_ttl: u32,
}

impl Settings for config::Designate {
    fn describe(&self) -> String {
        self.cloud.as_ref().map_or("Designate".into(), |cloud| format!("Designate in the cloud {cloud}"))
    }

    fn is_for_want_of_access(&self, _: &Error) -> bool {
        std::fs::File::open(&self.clouds_file).is_err()
    }

    fn lack(&self, _: &Error) -> String {
        format!("this machine lacks the controller's clouds file, {}", self.clouds_file.display())
    }
}

impl Designate {
    pub fn new(zone: &config::Zone, settings: &config::Designate, meter: Meter) -> Self {
        let api = Api::new(&zone.name, settings, meter);
        Self { zone: zone.name.clone(), api, is_wanted: Arc::new(|_| true), known: Arc::default() }
    }

    async fn find_zone(&self, purpose: Purpose) -> Result<Zone, Error> {
        let zone = self.api.zone(purpose).await?;
        Ok(self.known.lock().zone.insert(zone).clone())
    }

    /// An empty view of the zone that was last found.
    async fn view(&self, purpose: Purpose) -> Result<View, Error> {
        let known = self.known.lock().zone.clone();
        Ok(View::new(if let Some(zone) = known { zone } else { self.find_zone(purpose).await? }))
    }

    /// Adds the sets that pass the filter, and whose names are wanted, to the view.
    async fn add(
        &self,
        view: &mut View,
        filter: Option<(&str, &str)>,
        is_wanted: &(dyn Fn(&Fqdn) -> bool + Sync),
        purpose: Purpose,
    ) -> Result<(), Error> {
        let zone = view.zone.clone();
        let result = self.api.each_set(&zone, filter, purpose, &mut |set| view.add(set, &self.zone, is_wanted)).await;
        // A zone that was deleted and made again has another ID.
        self.known.lock().zone.take_if(|_| result.as_ref().is_err_and(|error| error.kind == ErrorKind::WrongZone));
        result
    }

    async fn look_at(&self, name: &Fqdn, view: &mut View, purpose: Purpose) -> Result<(), Error> {
        self.add(view, Some(("name", &format!("{name}."))), &|found| found == name, purpose).await
    }

    /// Looks at these names, and at all below the `cuts` that are about to be made. Also says whether it has seen every
    /// delegation.
    async fn look(&self, names: &BTreeSet<&Fqdn>, cuts: &[&Fqdn], purpose: Purpose) -> Result<(View, bool), Error> {
        let mut view = self.view(purpose).await?;
        let is_whole = names.len() > MOST_BY_NAME || !cuts.is_empty();
        if is_whole {
            let is_wanted = |name: &Fqdn| names.contains(name) || cuts.iter().any(|cut| name.is_within(cut));
            self.add(&mut view, None, &is_wanted, purpose).await?;
        } else {
            for name in names {
                self.look_at(name, &mut view, purpose).await?;
            }
        }
        self.learn(&view, |name| names.contains(name));
        Ok((view, is_whole))
    }

    /// Looks at all that bears on these changes.
    async fn look_for(&self, changes: &[&Change]) -> Result<View, Error> {
        let edits = changes.iter().flat_map(|change| change.edits_in(&self.zone));
        let names = edits.map(|edit| &edit.name).filter(|name| name.is_within(&self.zone)).collect();
        let cuts: Vec<_> = changes.iter().filter(|it| it.creates_delegation()).map(|change| &change.name).collect();
        let (mut view, has_delegations) = self.look(&names, &cuts, Purpose::Read).await?;
        if !has_delegations {
            self.add(&mut view, Some(("type", "NS")), &|_| false, Purpose::Read).await?;
        }
        self.known.lock().cuts = view.listing.cuts.clone();
        Ok(view)
    }

    /// Takes from a view how the names that it `covers` stand, unless a write has told of them since it began.
    fn learn(&self, view: &View, covers: impl Fn(&Fqdn) -> bool) {
        let undelivered = &mut self.known.lock().undelivered;
        undelivered.retain(|name, (_, seen)| *seen > view.start || !covers(name));
        for (name, delivery) in &view.undelivered {
            undelivered.entry(name.clone()).or_insert((*delivery, view.start));
        }
    }

    /// Learns from the answer to a write at `name`. If that was of NS records, it `is_delegated` or not.
    fn written(&self, view: &View, name: &Fqdn, is_delegated: Option<bool>) {
        let mut known = self.known.lock();
        if view.undelivered.contains_key(name) && !view.listing.records(name).is_empty() {
            known.undelivered.insert(name.clone(), (Delivery::Pending, Instant::now()));
        } else {
            known.undelivered.remove(name);
        }
        match is_delegated {
            Some(true) => _ = known.cuts.delegations.insert(name.clone()),
            Some(false) => _ = known.cuts.delegations.remove(name),
            None => {}
        }
    }
}

#[async_trait]
impl Provider for Designate {
    fn is_atomic(&self) -> bool {
        false
    }

    async fn snapshot(&mut self, _serial: Option<u32>, purpose: Purpose) -> Result<Snapshot, Error> {
        let mut view = View::new(self.find_zone(purpose).await?);
        self.add(&mut view, None, &*self.is_wanted, purpose).await?;
        self.learn(&view, |_| true);
        let (View { zone, listing, .. }, mut known) = (view, self.known.lock());
        (known.listed, known.cuts) = (Some(zone), listing.cuts.clone());
        Ok(Snapshot::Listed(listing.names().map(|name| (name.clone(), listing.records(name))).collect()))
    }

    /// Later versions of Designate raise the serial some seconds after a change, and say `PENDING` until then.
    async fn is_unchanged(&mut self) -> Result<bool, Error> {
        let zone = self.find_zone(Purpose::Resync).await?;
        Ok(zone.status == "ACTIVE" && self.known.lock().listed == Some(zone))
    }

    async fn read(&mut self, names: &[Fqdn], purpose: Purpose) -> Result<Vec<Result<Records, String>>, Error> {
        let inside = names.iter().filter(|name| name.is_within(&self.zone)).collect();
        let (view, _) = self.look(&inside, &[], purpose).await?;
        Ok(names.iter().map(|name| within(name, &self.zone).map(|()| view.listing.records(name))).collect())
    }

    async fn write(&mut self, changes: &[Change], fence: &Fence) -> Vec<Outcome> {
        let mut outcomes = Outcomes::new(changes.len());
        let result = write::write(self, changes, fence, &mut outcomes).await;
        outcomes.finish(result)
    }

    fn is_pending(&self, name: &Fqdn) -> bool {
        self.known.lock().undelivered.contains_key(name)
    }

    fn occlusion(&self, name: &Fqdn) -> Option<String> {
        let known = self.known.lock();
        let has_failed = known.undelivered.get(name).is_some_and(|(delivery, _)| *delivery == Delivery::Failed);
        known.cuts.occlusion(name, &self.zone).or_else(|| has_failed.then(|| undelivered(name)))
    }

    fn fork(&self) -> Option<Box<dyn Provider>> {
        Some(Box::new(self.clone()))
    }

    fn list_only(&mut self, is_wanted: NameFilter) {
        self.is_wanted = is_wanted;
    }

    async fn probe(&mut self) -> Result<Probe, Error> {
        if self.find_zone(Purpose::Read).await?.status == "ERROR" {
            return Err(ErrorKind::Unreachable.because(undelivered(&self.zone)));
        }
        self.look(&[&self.zone].into(), &[], Purpose::Read).await?;
        Ok(Probe { service: self.api.describe().await?, lists: true, writes: Access::Unknown })
    }
}

fn undelivered(name: &Fqdn) -> String {
    format!(
        "Designate has the records of {name}, but has failed to get them onto its name servers (ERROR); it tries again \
         by itself, and the log of designate-worker has the cause"
    )
}
