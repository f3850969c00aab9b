//! The cluster, listed once into an index.

use std::sync::Arc;

use futures::future::join_all;
use kube::api::ListParams;
use parking_lot::Mutex;

use super::{Error, Inspector, fetch::Collection};
use crate::{
    index::Index,
    object::{self, Resource},
    watch::{self, Watch},
};

pub fn collection(resource: Resource) -> Collection {
    let group = match resource {
        Resource::Slices => "discovery.k8s.io",
        Resource::Ingresses => "networking.k8s.io",
        _ => "",
    };
    Collection::new(group, resource.plural())
}

/// Why the whole cluster cannot be listed.
pub struct Unlisted {
    pub error: Error,
    pub is_forbidden: bool,
}

impl Inspector {
    /// The index that a controller which started now would have.
    pub(super) async fn index(&self) -> Result<Index, Unlisted> {
        let index = Arc::new(Mutex::new(Index::new(self.config.clone())));
        let resources = index.lock().resources();
        let lists = resources.into_iter().map(async |resource| {
            let (client, namespace, config) = (self.client.clone(), self.namespace.clone(), self.config.clone());
            let listed = Watch { client, namespace, resource, config, index: index.clone() }.list().await;
            listed.map_err(|error| {
                let (is_forbidden, cause) = match error {
                    watch::Error::Request(kube::Error::Api(status)) => (status.code == 403, status.message),
                    other => (false, other.to_string()),
                };
                Unlisted { error: Error::List { what: resource.plural().into(), cause }, is_forbidden }
            })
        });
        join_all(lists).await.into_iter().try_for_each(|listed| listed.map(drop))?;
        Ok(std::mem::replace(&mut *index.lock(), Index::new(self.config.clone())))
    }

    /// The Services of one namespace with their endpoints, for someone who may see no further. It derives no names.
    pub(super) async fn namespace_index(&self, namespace: &str) -> Result<Index, Error> {
        let mut index = Index::new(self.config.clone());
        for resource in [Resource::Pods, Resource::Services, Resource::Slices] {
            let what = collection(resource);
            let listed = self.list(&what, Some(namespace), ListParams::default()).await;
            for item in listed.map_err(|error| what.failed(&error))? {
                if let Ok(decoded) = object::decode(resource, &item.to_string(), &self.config) {
                    index.apply(resource, &decoded.key, decoded.object.ok().flatten());
                }
            }
        }
        Ok(index)
    }
}
