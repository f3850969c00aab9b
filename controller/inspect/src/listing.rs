//! The cluster, listed once into an index, and a zone's ledger, read once for a dry run.

use std::collections::HashSet;

use futures::future::join_all;
use nameplate_core::{id::Key, remote_zone::RemoteZone, time};
use nameplate_intent::{Config, Kind};
use nameplate_k8s::{
    ledger::ConfigMaps,
    owner::owner,
    watch::{self, Sink, Watch},
};
use nameplate_sources::{Index, decode, zone::ZoneIndex};
use parking_lot::Mutex;

use crate::{
    dry_run::DryRun,
    inspector::{Error, Inspector},
    reader::Reader,
};

/// Why the whole cluster cannot be listed.
pub struct Unlisted {
    pub error: Error,
    pub is_forbidden: bool,
}

/// Where the objects of one kind go.
struct IndexSink<'a> {
    kind: Kind,
    config: &'a Config,
    index: &'a Mutex<Index>,
}

impl Sink for IndexSink<'_> {
    fn apply(&self, json: &str, _: bool) -> serde_json::Result<(String, Option<Key>)> {
        let decoded = decode(self.kind, json, self.config)?;
        Ok((decoded.version.clone(), self.index.lock().take(self.kind, decoded)))
    }

    fn reset(&self, kept: &HashSet<Key>) {
        self.index.lock().reset(self.kind, kept);
    }
}

impl Inspector {
    /// The index that a controller which started now would have.
    pub(super) async fn index(&self) -> Result<Index, Unlisted> {
        self.list_into_index(&Kind::watched(&self.config), None).await
    }

    /// The Services of one namespace with their endpoints, for someone who may see no further. It derives no names.
    pub(super) async fn namespace_index(&self, namespace: &str) -> Result<Index, Error> {
        let kinds = [Kind::Pod, Kind::Service, Kind::EndpointSlice];
        self.list_into_index(&kinds, Some(namespace)).await.map_err(|unlisted| unlisted.error)
    }

    async fn list_into_index(&self, kinds: &[Kind], namespace: Option<&str>) -> Result<Index, Unlisted> {
        let index = Mutex::new(Index::new(self.config.clone()));
        let lists = kinds.iter().map(async |&kind| {
            let mut watch = Watch::of(self.client.clone(), kind, &self.namespace);
            watch.namespace = watch.namespace.or(namespace.map(String::from));
            watch.list(&IndexSink { kind, config: &self.config, index: &index }).await.map_err(|error| {
                let (is_forbidden, cause) = match error {
                    watch::Error::Request(kube::Error::Api(status)) => (status.code == 403, status.message),
                    other => (false, other.to_string()),
                };
                Unlisted { error: Error::List { what: kind.plural().into(), cause }, is_forbidden }
            })
        });
        join_all(lists).await.into_iter().collect::<Result<(), _>>()?;
        Ok(index.into_inner())
    }

    /// A dry run for a remote zone, or why its ledger cannot be read. `None` for a built-in zone.
    pub(super) async fn dry_run(&self, zone: &ZoneIndex) -> Option<Result<DryRun, String>> {
        let reader = Reader::open(&self.config, &zone.config).await?;
        let load = async {
            let owner = owner(&self.client, &self.namespace, &self.config).await.map_err(|error| error.to_string())?;
            let store = ConfigMaps::new(self.client.clone(), &self.namespace);
            let loaded = RemoteZone::load(self.config.clone(), zone.id, &owner, &store).await;
            Ok(DryRun::with_reader(loaded.map_err(|error| error.to_string())?, zone, reader, time::now()))
        };
        Some(load.await)
    }
}
