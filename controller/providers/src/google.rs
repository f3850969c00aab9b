//! Google Cloud DNS.
//!
//! A change is atomic. A deletion must match its set exactly and an addition fails if there is one, so the pair is a
//! compare-and-swap.

mod api;
mod credentials;
mod write;

use async_trait::async_trait;
use nameplate_core::{
    provider::{Change, Error, ErrorKind, Fence, Meter, NameFilter, Outcome, Probe, Provider, Purpose, Snapshot},
    record::Records,
};
use nameplate_intent::{Fqdn, config};

use self::api::Api;
use crate::{batch::Outcomes, discover::Discovered, environment::Environment, reader::Reader, settings::Settings};

#[derive(Clone)]
pub(super) struct Google(Reader<Api>);

impl Settings for config::Google {
    fn describe(&self) -> String {
        format!("Google Cloud DNS in {}", self.project)
    }

    fn is_for_want_of_access(&self, error: &Error) -> bool {
        error.kind == ErrorKind::Denied
    }
}

pub(super) async fn discover(
    zone: &config::Zone,
    settings: &config::Google,
    meter: Meter,
    environment: &Environment,
) -> Result<Vec<Discovered>, Error> {
    Api::new(zone, settings, meter, environment).discover().await
}

impl Google {
    pub fn new(zone: &config::Zone, settings: &config::Google, meter: Meter, environment: &Environment) -> Self {
        Self(Reader::new(Api::new(zone, settings, meter, environment), &zone.name))
    }
}

#[async_trait]
impl Provider for Google {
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

    async fn probe(&mut self) -> Result<Probe, Error> {
        self.0.look([self.0.zone.clone()].into(), Purpose::Read).await?;
        let service = format!("the managed zone {}", self.0.service.managed_zone(Purpose::Read).await?);
        Ok(Probe { service, lists: true, writes: self.0.service.access().await? })
    }
}
