//! Azure DNS and Azure Private DNS, through Resource Manager.
//!
//! A request takes one set, and is conditional on that set's ETag. A name and its marker are written in steps.

mod api;
mod credentials;
mod sets;

use async_trait::async_trait;
use nameplate_core::{
    provider::{Change, Error, ErrorKind, Fence, Meter, NameFilter, Outcome, Probe, Provider, Purpose, Snapshot},
    record::Records,
};
use nameplate_intent::{Fqdn, config};

use self::api::Api;
use crate::{
    discover::Discovered, environment::Environment, reader::Reader, settings::Settings, stepwise::write_set_by_set,
};

#[derive(Clone)]
pub(super) struct Azure(Reader<Api>);

impl Settings for config::Azure {
    fn describe(&self) -> String {
        format!("Azure {}DNS in {}", if self.private { "Private " } else { "" }, self.resource_group)
    }

    fn is_for_want_of_access(&self, error: &Error) -> bool {
        error.kind == ErrorKind::Denied
    }
}

pub(super) async fn discover(
    zone: &config::Zone,
    settings: &config::Azure,
    meter: Meter,
    environment: &Environment,
) -> Result<Vec<Discovered>, Error> {
    Api::new(zone, settings, meter, environment).discover().await
}

impl Azure {
    pub fn new(zone: &config::Zone, settings: &config::Azure, meter: Meter, environment: &Environment) -> Self {
        Self(Reader::new(Api::new(zone, settings, meter, environment), &zone.name))
    }
}

#[async_trait]
impl Provider for Azure {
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
        write_set_by_set(&self.0, changes, fence).await
    }

    async fn probe(&mut self) -> Result<Probe, Error> {
        self.0.look([self.0.zone.clone()].into(), Purpose::Read).await?;
        Ok(Probe { service: self.0.service.settings.describe(), lists: true, writes: self.0.service.access().await? })
    }
}
