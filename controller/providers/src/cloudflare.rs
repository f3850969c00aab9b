//! Cloudflare, through version 4 of its API.
//!
//! It stores each record on its own. A batch is one transaction, but has no condition, so names are written in steps.

mod api;
mod records;
mod write;

use async_trait::async_trait;
use nameplate_core::{
    provider::{Change, Error, Fence, Meter, NameFilter, Outcome, Probe, Provider, Purpose, Quota, Snapshot},
    record::Records,
};
use nameplate_intent::{Fqdn, config};

use self::api::Api;
use crate::{batch::Outcomes, discover::Discovered, environment::Environment, reader::Reader, settings::Settings};

#[derive(Clone)]
pub(super) struct Cloudflare(Reader<Api>);

impl Settings for config::Cloudflare {
    fn describe(&self) -> String {
        "Cloudflare".into()
    }

    fn is_for_want_of_access(&self, _: &Error) -> bool {
        std::fs::File::open(&self.token_file).is_err()
    }

    fn lack(&self, _: &Error) -> String {
        format!("this machine lacks the controller's token file, {}", self.token_file.display())
    }
}

pub(super) async fn discover(
    zone: &config::Zone,
    settings: &config::Cloudflare,
    meter: Meter,
    environment: &Environment,
) -> Result<Vec<Discovered>, Error> {
    Api::new(&zone.name, settings, meter, environment).discover().await
}

impl Cloudflare {
    pub fn new(zone: &config::Zone, settings: &config::Cloudflare, meter: Meter, environment: &Environment) -> Self {
        Self(Reader::new(Api::new(&zone.name, settings, meter, environment), &zone.name))
    }
}

#[async_trait]
impl Provider for Cloudflare {
    fn is_atomic(&self) -> bool {
        false
    }

    async fn snapshot(&mut self, _serial: Option<u32>, purpose: Purpose) -> Result<Snapshot, Error> {
        self.0.snapshot(purpose).await
    }

    async fn read(&mut self, names: &[Fqdn], purpose: Purpose) -> Result<Vec<Result<Records, String>>, Error> {
        self.0.read(names, purpose).await
    }

    fn occlusion(&self, name: &Fqdn) -> Option<String> {
        self.0.occlusion(name)
    }

    fn fork(&self) -> Option<Box<dyn Provider>> {
        Some(Box::new(self.clone()))
    }

    fn list_only(&mut self, is_wanted: NameFilter) {
        self.0.is_wanted = is_wanted;
    }

    async fn write(&mut self, changes: &[Change], fence: &Fence) -> Vec<Outcome> {
        let mut outcomes = Outcomes::new(changes.len());
        let result = write::write(&self.0, changes, fence, &mut outcomes).await;
        self.0.follow(changes, outcomes.finish(result))
    }

    async fn quota(&mut self) -> Option<Quota> {
        self.0.service.quota().await
    }

    async fn probe(&mut self) -> Result<Probe, Error> {
        self.0.look([self.0.zone.clone()].into(), Purpose::Read).await?;
        let service = format!("Cloudflare's zone {}", self.0.service.zone(Purpose::Read).await?.id);
        Ok(Probe { service, lists: true, writes: self.0.service.access().await? })
    }
}
