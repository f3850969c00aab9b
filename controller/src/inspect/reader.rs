//! Reading a remote zone in the best way that works from here.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use futures::{StreamExt, stream};
use nameplate_intent::{
    Config, Fqdn,
    config::{Backend, Zone},
};
use serde::Serialize;

use super::query;
use crate::{
    plan::{Planner, Seen},
    provider::{self, Provider, Purpose, Snapshot},
    record::{RecordSet, Records, Type},
};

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
}

pub struct Reader {
    pub provider: Box<dyn Provider>,
    pub reading: Reading,
    /// Why the provider cannot read the zone.
    pub cause: Option<String>,
    pub listing: Option<BTreeMap<Fqdn, Records>>,
    zone: Fqdn,
    /// Where unsigned queries go, if they can stand for this zone.
    server: Option<String>,
}

/// Where a zone's records go, for people.
pub fn describe(zone: &Zone) -> String {
    match zone.backend() {
        Backend::Builtin => "built-in".into(),
        Backend::Rfc2136(settings) => format!("RFC 2136 at {}", settings.server),
        Backend::Route53(_) => "Route 53".into(),
        Backend::ExternalDnsWebhook(settings) => format!("the sidecar at {}", settings.url),
    }
}

impl Reader {
    /// None for a built-in zone.
    pub async fn open(config: &Config, zone: &Zone) -> Option<Self> {
        let provider = provider::open(zone, Arc::new(|_| ())).await?;
        let server = |zone: &Zone| match zone.backend() {
            Backend::Rfc2136(settings) => Some(provider::with_port(&settings.server)),
            _ => None,
        };
        // Only the key tells two views of one server apart.
        let twins = config.zones.iter().filter(|other| other.name == zone.name && server(other) == server(zone));
        let server = server(zone).filter(|_| twins.count() == 1);
        Some(Self { provider, reading: Reading::ByName, cause: None, listing: None, zone: zone.name.clone(), server })
    }

    /// Reads the whole zone, if that is allowed.
    pub async fn list(&mut self) {
        match self.provider.snapshot(None, Purpose::Read).await {
            Ok(Snapshot::Listed(listing)) => (self.reading, self.listing) = (Reading::Listed, Some(listing)),
            Ok(_) => {}
            Err(error) => self.fall_back(error.message).await,
        }
    }

    /// What the zone holds for each name, or why that is not known.
    pub async fn see(&mut self, planner: &Planner, names: &[Fqdn]) -> Vec<Result<Seen, String>> {
        if let Some(listing) = &self.listing {
            return names.iter().map(|name| Ok(planner.see(name, listing))).collect();
        }
        let witnesses: BTreeSet<_> = names.iter().flat_map(|name| planner.witnesses(name)).collect();
        let witnesses = Vec::from_iter(witnesses);
        let (mut stored, mut failures) = (BTreeMap::new(), BTreeMap::new());
        for (name, answer) in witnesses.iter().zip(self.read(&witnesses).await) {
            match answer {
                Ok(records) => drop(stored.insert(name.clone(), records)),
                Err(cause) => drop(failures.insert(name, cause)),
            }
        }
        let mut found = Vec::new();
        for name in names {
            found.push(match planner.witnesses(name).iter().find_map(|witness| failures.get(witness)) {
                Some(cause) => Err(cause.clone()),
                None => Ok(self.without_wildcard(name, planner.see(name, &stored)).await),
            });
        }
        found
    }

    async fn read(&mut self, names: &[Fqdn]) -> Vec<Result<Records, String>> {
        if self.reading == Reading::ByName {
            match self.provider.read(names, Purpose::Read).await {
                Ok(answers) => return answers,
                Err(error) => self.fall_back(error.message).await,
            }
        }
        match self.unsigned() {
            Some(server) => {
                stream::iter(names).map(|name| query::records(server, name)).buffered(QUERIES_AT_ONCE).collect().await
            }
            None => vec![Err(self.cause.clone().unwrap_or_default()); names.len()],
        }
    }

    async fn fall_back(&mut self, cause: String) {
        let answers = match &self.server {
            Some(server) => query::serves(server, &self.zone).await.is_ok(),
            None => false,
        };
        (self.reading, self.cause) = (if answers { Reading::Unsigned } else { Reading::Unreadable }, Some(cause));
    }

    fn unsigned(&self) -> Option<&str> {
        self.server.as_deref().filter(|_| self.reading == Reading::Unsigned)
    }

    /// A query cannot tell a wildcard's answer from a name's own. Unmarked records that a made-up neighbour has too are
    /// taken for the wildcard's.
    async fn without_wildcard(&self, name: &Fqdn, mut seen: Seen) -> Seen {
        // A wildcard with text answers at the place of a marker too.
        let is_text = |set: &RecordSet| !set.values.iter().any(|value| value.to_string().contains("nameplate="));
        seen.marker.take_if(|set| self.unsigned().is_some() && is_text(set));
        let is_suspect = seen.marker.is_none() && !seen.records.is_empty() && !name.is_wildcard() && *name != self.zone;
        let neighbour = name.parent().and_then(|parent| parent.child(&format!("x{:016x}", fastrand::u64(..))).ok());
        if let Some((server, neighbour)) = self.unsigned().zip(neighbour).filter(|_| is_suspect)
            && let Ok(mut records) = query::records(server, &neighbour).await
        {
            records.remove(&Type::Txt);
            if records == seen.records {
                return Seen::default();
            }
        }
        seen
    }
}
