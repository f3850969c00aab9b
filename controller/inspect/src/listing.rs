//! The cluster, listed once into an index, and a zone's ledger, read once for a dry run.

use std::{collections::HashSet, sync::Arc};

use futures::future::join_all;
use nameplate_core::{id::Key, remote_zone::RemoteZone, time};
use nameplate_intent::{Config, Kind};
use nameplate_k8s::{
    ledger::ConfigMaps,
    owner::owner,
    watch::{self, Health, Sink, Watch},
};
use nameplate_sources::{Index, decode, zone::ZoneIndex};
use parking_lot::Mutex;

use crate::{
    access::Place,
    dry_run::DryRun,
    inspector::{Error, Inspector},
    reader::Reader,
};

/// Why a kind cannot be listed.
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

    fn observe(&self, health: Health) {
        if health == Health::Absent {
            self.index.lock().set_absent(self.kind);
        }
    }
}

impl Inspector {
    /// The index that a controller which started now would have.
    pub(super) async fn index(&self) -> Result<Index, Unlisted> {
        let (index, mut failures) = self.list_into_index(&self.config, &Kind::watched(&self.config), None).await;
        if failures.is_empty() { Ok(index) } else { Err(failures.swap_remove(0).1) }
    }

    /// The cluster's pods alone. It derives no names.
    pub(super) async fn pod_index(&self) -> Result<Index, Unlisted> {
        let kinds: Vec<_> =
            [Kind::Pod].into_iter().chain(self.config.selects_namespaces().then_some(Kind::Namespace)).collect();
        let (index, mut failures) = self.list_into_index(&self.config, &kinds, None).await;
        failures.pop().map_or(Ok(index), |(_, failure)| Err(failure))
    }

    /// The objects of one namespace, for someone who may see no further. It derives no names. With it come the kinds
    /// that the caller may not list.
    pub(super) async fn namespace_index(
        &self,
        config: &Arc<Config>,
        namespace: &str,
    ) -> Result<(Index, Vec<(Kind, Error)>), Error> {
        let kinds = [Kind::Pod, Kind::Service, Kind::EndpointSlice, Kind::Ingress];
        let (index, failures) = self.list_into_index(config, &kinds, Some(namespace)).await;
        let forbidden =
            failures.into_iter().map(|(kind, it)| if it.is_forbidden { Ok((kind, it.error)) } else { Err(it.error) });
        Ok((index, forbidden.collect::<Result<_, _>>()?))
    }

    async fn list_into_index(
        &self,
        config: &Arc<Config>,
        kinds: &[Kind],
        namespace: Option<&str>,
    ) -> (Index, Vec<(Kind, Unlisted)>) {
        let index = Mutex::new(Index::new(config.clone()));
        let lists = kinds.iter().map(async |&kind| {
            let mut watch = Watch::of(self.client.clone(), kind, &self.namespace);
            watch.namespace = watch.namespace.or(namespace.map(String::from));
            let (is_forbidden, cause) = match watch.list(&IndexSink { kind, config, index: &index }).await.err()? {
                watch::Error::Request(kube::Error::Api(status)) => (status.code == 403, status.message),
                other => (false, other.to_string()),
            };
            Some((kind, Unlisted { error: Error::List { what: kind.plural().into(), cause }, is_forbidden }))
        });
        let failures = join_all(lists).await.into_iter().flatten().collect();
        (index.into_inner(), failures)
    }

    /// A dry run for a remote zone, or why its ledger cannot be read. `None` for a built-in zone.
    pub(super) async fn dry_run(&self, zone: &ZoneIndex, place: Place) -> Option<Result<DryRun, String>> {
        let reader = Reader::open(&self.config, &zone.config, place).await?;
        let load = async {
            let owner = owner(&self.client, &self.namespace, &self.config).await.map_err(|error| error.to_string())?;
            let store = ConfigMaps::new(self.client.clone(), &self.namespace);
            let loaded = RemoteZone::load(self.config.clone(), zone.id, &owner, &store).await;
            let mut dry_run =
                DryRun::with_reader(loaded.map_err(|error| error.to_string())?, zone, reader, time::now());
            dry_run.namespace = Some(self.namespace.clone());
            Ok(dry_run)
        };
        Some(load.await)
    }
}
