//! The config, kept up to date with the labels of the namespaces, where policies select by those.

use std::sync::Arc;

use futures::StreamExt;
use k8s_openapi::api::core::v1::Namespace;
use kube::{
    Api, ResourceExt,
    core::PartialObjectMeta,
    runtime::{
        WatchStreamExt,
        watcher::{self, Event},
    },
};
use nameplate_intent::Config;
use parking_lot::RwLock;

use crate::{Cluster, lookup::Lookup};

type Metadata = PartialObjectMeta<Namespace>;

pub struct LabelledConfig(RwLock<Arc<Config>>);

impl LabelledConfig {
    /// Without a cluster, every namespace counts as having no label but its name.
    pub fn new(mut config: Arc<Config>, has_cluster: bool) -> Self {
        if has_cluster && config.selects_namespaces() {
            Arc::make_mut(&mut config).follow_namespaces();
        }
        Self(RwLock::new(config))
    }

    pub fn get(&self) -> Arc<Config> {
        self.0.read().clone()
    }

    /// The config with the labels that `namespace` has at this moment, if other policies apply under those. A namespace
    /// is often made or labelled just before its objects, and the watch may not have brought that yet.
    pub async fn refreshed(&self, namespace: &str, lookup: &Lookup<'_>) -> Result<Option<Config>, String> {
        let json = lookup.namespace().await?.ok_or("there is no such namespace")?;
        let found: Metadata = serde_json::from_str(&json).map_err(|error| error.to_string())?;
        // The shared config is left to the watch, which may by now know better than this answer.
        let mut config = Config::clone(&self.get());
        Ok(config.label_namespace(namespace, Some(found.labels())).then_some(config))
    }

    /// Follows the namespaces for ever, if any policy selects by their labels.
    pub async fn watch(&self, cluster: &Cluster) {
        if !self.get().selects_namespaces() {
            return;
        }
        let api = Api::<Metadata>::all(cluster.client.clone());
        let mut events = std::pin::pin!(watcher::watcher(api, watcher::Config::default()).default_backoff());
        while let Some(event) = events.next().await {
            let (namespace, exists) = match event {
                Ok(Event::InitApply(namespace) | Event::Apply(namespace)) => (namespace, true),
                Ok(Event::Delete(namespace)) => (namespace, false),
                Ok(Event::Init | Event::InitDone) => continue,
                Err(watcher::Error::WatchError(status)) if status.code == 410 => continue,
                Err(error) => {
                    tracing::warn!(%error, "cannot watch the namespaces");
                    continue;
                }
            };
            Arc::make_mut(&mut self.0.write())
                .label_namespace(&namespace.name_any(), exists.then(|| namespace.labels()));
        }
    }
}
