//! Reading a remote zone in the best way that works from here.

use std::collections::BTreeMap;

use futures::{StreamExt, stream};
use nameplate_core::{
    plan::{Observed, Planner},
    provider::{self, Provider, Purpose, Snapshot},
    record::{RecordSet, Records},
};
use nameplate_intent::{Config, Fqdn, SetKey, config::Zone};
use nameplate_providers::Settings;
use serde::Serialize;

use crate::{access::Place, query};

const QUERIES_AT_ONCE: usize = 8;

/// How a zone's records were found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Reading {
    /// The zone is built-in, so it has what is wanted.
    Builtin,
    /// It was listed whole.
    Listed,
    /// It was read name by name, as the controller reads it.
    ByName,
    /// It was read by queries with no key, which a server with views may answer from another view.
    Unsigned,
    /// It cannot be read from here.
    Unreadable,
    /// It was not read, because that takes a key, credentials or a sidecar that only the controller has.
    Skipped,
    /// The leader has told of one namespace's names in it.
    Leader,
}

pub struct Reader {
    pub provider: Box<dyn Provider>,
    pub reading: Reading,
    /// Why the provider cannot read the zone.
    pub cause: Option<String>,
    pub listing: Option<BTreeMap<Fqdn, Records>>,
    zone: Zone,
    place: Place,
    /// Where unsigned queries go, if they can stand for this zone.
    server: Option<String>,
    /// What the zone counts as if those cannot be used.
    last_resort: Reading,
}

/// Where a zone's records go, for people.
pub fn describe(zone: &Zone) -> String {
    nameplate_providers::settings(zone).map_or_else(|| "built-in".into(), Settings::describe)
}

impl Reader {
    pub fn new(provider: Box<dyn Provider>, zone: &Zone, place: Place, server: Option<String>) -> Self {
        let (reading, last_resort) = (Reading::ByName, Reading::Unreadable);
        Self { provider, reading, cause: None, listing: None, zone: zone.clone(), place, server, last_resort }
    }

    /// None for a built-in zone.
    pub async fn open(config: &Config, zone: &Zone, place: Place) -> Option<Self> {
        let provider = place.open(zone).await?;
        let server = |zone: &Zone| nameplate_providers::settings(zone)?.name_server();
        // Only the key tells two views of one server apart, so a query without it could read the wrong one.
        let twins = config.zones.iter().filter(|other| other.name == zone.name && server(other) == server(zone));
        Some(Self::new(provider, zone, place, server(zone).filter(|_| twins.count() == 1)))
    }

    /// Reads the whole zone, if that is allowed.
    pub async fn list(&mut self) {
        match self.provider.snapshot(None, Purpose::Read).await {
            Ok(Snapshot::Listed(listing)) => (self.reading, self.listing) = (Reading::Listed, Some(listing)),
            Ok(_) => {}
            Err(error) => self.fall_back(error).await,
        }
    }

    /// What the zone holds for each key, or why that is not known.
    pub async fn observe(&mut self, planner: &Planner, keys: &[SetKey]) -> Vec<Result<Observed, String>> {
        if let Some(listing) = &self.listing {
            return keys.iter().map(|key| Ok(planner.observe(key, listing))).collect();
        }
        let names = planner.all_names_to_read(keys);
        let answers = self.read(&names).await;
        let mut found = planner.observe_all(keys, names.into_iter().zip(answers));
        for (key, observed) in keys.iter().zip(&mut found) {
            if let Ok(observed) = observed {
                *observed = self.without_wildcard(key, std::mem::take(observed)).await;
            }
        }
        found
    }

    async fn read(&mut self, names: &[Fqdn]) -> Vec<Result<Records, String>> {
        if self.reading == Reading::ByName {
            match self.provider.read(names, Purpose::Read).await {
                Ok(answers) => return answers,
                Err(error) => self.fall_back(error).await,
            }
        }
        match self.unsigned() {
            Some(server) => {
                stream::iter(names)
                    .map(|name| query::records(server, name, &self.zone))
                    .buffered(QUERIES_AT_ONCE)
                    .collect()
                    .await
            }
            None => vec![Err(self.cause.clone().unwrap_or_default()); names.len()],
        }
    }

    /// Gives up on unsigned queries, which have turned out to reach another view than the key does.
    pub fn distrust(&mut self) {
        let cause = self.cause.take().unwrap_or_default();
        self.cause = Some(format!("{cause}, and queries without a key reach a view that has none of our markers"));
        self.reading = self.last_resort;
    }

    async fn fall_back(&mut self, error: provider::Error) {
        let answers = match &self.server {
            Some(server) => query::serves(server, &self.zone.name).await.is_ok(),
            None => false,
        };
        let lack = self.place.lack(&self.zone, &error);
        self.last_resort = if lack.is_some() { Reading::Skipped } else { Reading::Unreadable };
        self.reading = if answers { Reading::Unsigned } else { self.last_resort };
        self.cause = Some(lack.unwrap_or(error.message));
    }

    fn unsigned(&self) -> Option<&str> {
        self.server.as_deref().filter(|_| self.reading == Reading::Unsigned)
    }

    /// A query cannot tell a wildcard's answer from a name's own. Unmarked records that a made-up neighbour has too are
    /// taken for the wildcard's.
    async fn without_wildcard(&self, key: &SetKey, mut observed: Observed) -> Observed {
        let name = key.name();
        // A wildcard with text answers at the place of a marker too.
        let is_text = |set: &RecordSet| !set.values.iter().any(|value| value.to_string().contains("nameplate="));
        observed.marker.take_if(|set| self.unsigned().is_some() && is_text(set));
        let is_suspect =
            observed.marker.is_none() && !observed.records.is_empty() && !name.is_wildcard() && *name != self.zone.name;
        let neighbour = name.parent().and_then(|parent| parent.child(&format!("x{:016x}", fastrand::u64(..))).ok());
        if let Some((server, neighbour)) = self.unsigned().zip(neighbour).filter(|_| is_suspect)
            && let Ok(mut records) = query::records(server, &neighbour, &self.zone).await
        {
            records.retain(|kind, _| key.types().contains(kind));
            if records == observed.records {
                return Observed::default();
            }
        }
        observed
    }
}
