//! OpenStack Designate, behind Keystone.
//!
//! Its API takes a record at once, and its name servers get it later. A name is pending until its sets are `ACTIVE`.

mod api;
mod clouds;
mod keystone;
mod sets;
mod write;

use std::{collections::HashMap, sync::Arc, time::Instant};

use async_trait::async_trait;
use nameplate_core::{
    marker,
    provider::{
        Access, Change, Error, ErrorKind, Fence, Meter, NameFilter, Outcome, Probe, Provider, Purpose, Snapshot,
    },
    record::Records,
};
use nameplate_intent::{Fqdn, config};
use parking_lot::Mutex;

use self::{
    api::{Api, Zone},
    sets::Delivery,
};
use crate::{
    discover::Discovered,
    listing::{Listing, Wanted},
    reader::{Listable, Reader},
    settings::Settings,
    stepwise::write_set_by_set,
};

#[derive(Clone)]
pub(super) struct Designate(Reader<Service>);

#[derive(Clone)]
struct Service {
    apex: Fqdn,
    api: Api,
    known: Arc<Mutex<Known>>,
}

/// What has been learned about the zone, through any handle on it.
#[derive(Default)]
struct Known {
    zone: Option<Zone>,
    /// The zone as it was just before the last listing.
    listed: Option<Zone>,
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

pub(super) async fn discover(
    zone: &Fqdn,
    settings: &config::Designate,
    meter: Meter,
) -> Result<Vec<Discovered>, Error> {
    Api::new(zone, settings, meter).discover().await
}

impl Designate {
    pub fn new(zone: &config::Zone, settings: &config::Designate, meter: Meter) -> Self {
        let api = Api::new(&zone.name, settings, meter);
        Self(Reader::new(Service { apex: zone.name.clone(), api, known: Arc::default() }, &zone.name))
    }
}

impl Service {
    async fn find_zone(&self, purpose: Purpose) -> Result<Zone, Error> {
        let zone = self.api.zone(purpose).await?;
        Ok(self.known.lock().zone.insert(zone).clone())
    }

    /// The zone as it was last found.
    async fn known_zone(&self, purpose: Purpose) -> Result<Zone, Error> {
        let known = self.known.lock().zone.clone();
        if let Some(zone) = known { Ok(zone) } else { self.find_zone(purpose).await }
    }

    /// Takes in what a request that began at `start` has `found` undelivered, among the names that it `covers`. What was
    /// learned later stays.
    fn learn(&self, found: impl IntoIterator<Item = (Fqdn, Delivery)>, start: Instant, covers: Wanted<'_>) {
        let undelivered = &mut self.known.lock().undelivered;
        undelivered.retain(|name, (_, seen)| *seen > start || !covers(name));
        for (name, delivery) in found.into_iter().filter(|(name, _)| !marker::is_place(name)) {
            let (known, seen) = undelivered.entry(name).or_insert((delivery, start));
            if *seen < start || (*seen == start && delivery > *known) {
                (*known, *seen) = (delivery, start);
            }
        }
    }
}

#[async_trait]
impl Listable for Service {
    type Handle = String;

    async fn list(
        &self,
        only: Option<&Fqdn>,
        listing: &mut Listing<String>,
        is_wanted: Wanted<'_>,
        purpose: Purpose,
    ) -> Result<usize, Error> {
        let (zone, start, mut found) = (self.known_zone(purpose).await?, Instant::now(), Vec::new());
        let mut add = |set| found.extend(sets::add(listing, set, (&self.apex, &zone), is_wanted));
        let result = self.api.each_set(&zone, only, purpose, &mut add).await;
        // A zone that was deleted and made again has another ID.
        self.known.lock().zone.take_if(|_| result.as_ref().is_err_and(|error| error.kind == ErrorKind::WrongZone));
        result.inspect(|_| self.learn(found, start, is_wanted))
    }

    /// A whole page is much more work for Designate than one name.
    fn most_by_name(_pages: usize) -> usize {
        16
    }
}

#[async_trait]
impl Provider for Designate {
    fn is_atomic(&self) -> bool {
        false
    }

    async fn snapshot(&mut self, _serial: Option<u32>, purpose: Purpose) -> Result<Snapshot, Error> {
        let zone = self.0.service.find_zone(purpose).await?;
        self.0.snapshot(purpose).await.inspect(|_| self.0.service.known.lock().listed = Some(zone))
    }

    /// Later versions of Designate raise the serial some seconds after a change, and say `PENDING` until then.
    async fn is_unchanged(&mut self) -> Result<bool, Error> {
        let zone = self.0.service.find_zone(Purpose::Resync).await?;
        Ok(zone.status == "ACTIVE" && self.0.service.known.lock().listed == Some(zone))
    }

    async fn read(&mut self, names: &[Fqdn], purpose: Purpose) -> Result<Vec<Result<Records, String>>, Error> {
        self.0.read(names, purpose).await
    }

    async fn write(&mut self, changes: &[Change], fence: &Fence) -> Vec<Outcome> {
        write_set_by_set(&self.0, changes, fence).await
    }

    fn is_pending(&self, name: &Fqdn) -> bool {
        self.0.service.known.lock().undelivered.contains_key(name)
    }

    fn occlusion(&self, name: &Fqdn) -> Option<String> {
        let delivery = self.0.service.known.lock().undelivered.get(name).map(|(delivery, _)| *delivery);
        self.0.occlusion(name).or_else(|| (delivery == Some(Delivery::Failed)).then(|| undelivered(name)))
    }

    fn fork(&self) -> Option<Box<dyn Provider>> {
        Some(Box::new(self.clone()))
    }

    fn list_only(&mut self, is_wanted: NameFilter) {
        self.0.is_wanted = is_wanted;
    }

    async fn probe(&mut self) -> Result<Probe, Error> {
        let Reader { service, zone, .. } = &self.0;
        if service.find_zone(Purpose::Read).await?.status == "ERROR" {
            return Err(ErrorKind::Unreachable.because(undelivered(zone)));
        }
        self.0.look([zone.clone()].into(), Purpose::Read).await?;
        Ok(Probe { service: service.api.describe().await?, lists: true, writes: Access::Unknown })
    }
}

fn undelivered(name: &Fqdn) -> String {
    format!(
        "Designate has the records of {name}, but has failed to get them onto its name servers (ERROR); it tries again \
         by itself, and the log of designate-worker has the cause"
    )
}
