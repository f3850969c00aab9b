//! The evictions whose replacements are not yet ready, kept in a ConfigMap so that the next leader knows of them.

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api,
    api::{ObjectMeta, PostParams},
};
use nameplate_core::id::Key;
use nameplate_k8s::api;
use serde::{Deserialize, Serialize};

const NAME: &str = "nameplate-repair";
const KEY: &str = "evictions.json";
const VERSION: u32 = 1;

/// An eviction that has been made, or is about to be. Objects are known by their UIDs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Eviction {
    pub namespace: String,
    /// The pod's own owner, which makes the replacement.
    pub owner: String,
    /// Its top owner.
    pub top: String,
    pub pod: String,
    /// The API server's time just before, in Unix seconds.
    pub at: i64,
}

#[derive(Debug, Serialize, Deserialize)]
struct Stored {
    v: u32,
    evictions: Vec<Eviction>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read or write the ConfigMap {NAME}: {0}")]
    Api(#[from] api::Error),
    #[error("the ConfigMap {NAME} is damaged, or from a later release; delete it to go on")]
    Unreadable,
}

pub struct Journal {
    maps: Api<ConfigMap>,
    /// The evictions, and the ConfigMap's version if it exists. `None` until it is read, and after a write has failed.
    known: Option<(Vec<Eviction>, Option<String>)>,
}

impl Eviction {
    /// The namespace and the UID of the pod's own owner.
    pub fn workload(&self) -> Key {
        Key::new(&self.namespace, &self.owner)
    }
}

fn parse(text: &str) -> Result<Vec<Eviction>, Error> {
    let stored = serde_json::from_str(text).ok().filter(|stored: &Stored| stored.v == VERSION);
    stored.map(|stored| stored.evictions).ok_or(Error::Unreadable)
}

fn print(evictions: &[Eviction]) -> String {
    serde_json::to_string(&Stored { v: VERSION, evictions: evictions.into() }).unwrap_or_default()
}

impl Journal {
    pub fn new(client: kube::Client) -> Self {
        Self { maps: Api::default_namespaced(client), known: None }
    }

    pub fn evictions(&self) -> &[Eviction] {
        self.known.as_ref().map_or(&[], |(evictions, _)| evictions)
    }

    /// Reads the ConfigMap, unless its state is known.
    pub async fn read(&mut self) -> Result<(), Error> {
        if self.known.is_none() {
            self.known = Some(match api::call(self.maps.get_opt(NAME)).await? {
                Some(map) => (
                    parse(map.data.unwrap_or_default().get(KEY).ok_or(Error::Unreadable)?)?,
                    map.metadata.resource_version,
                ),
                None => (Vec::new(), None),
            });
        }
        Ok(())
    }

    /// Sets or removes a workload's eviction. It fails if anyone else has written since the last read.
    pub async fn put(&mut self, workload: &Key, eviction: Option<Eviction>) -> Result<(), Error> {
        let (mut evictions, version) = self.known.take().ok_or(Error::Unreadable)?;
        evictions.retain(|other| other.workload() != *workload);
        evictions.extend(eviction);
        let map = ConfigMap {
            metadata: ObjectMeta {
                name: Some(NAME.into()),
                resource_version: version.clone(),
                ..ObjectMeta::default()
            },
            data: Some([(KEY.into(), print(&evictions))].into()),
            ..ConfigMap::default()
        };
        let params = PostParams { field_manager: Some(api::MANAGER.into()), ..PostParams::default() };
        let written = match version {
            Some(_) => api::call(self.maps.replace(NAME, &params, &map)).await?,
            None => api::call(self.maps.create(&params, &map)).await?,
        };
        self.known = Some((evictions, written.metadata.resource_version));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const V1: &str = include_str!("v1.json");

    #[test]
    fn version_1_is_read_whole_and_a_later_one_is_not_guessed_at() {
        let evictions = parse(V1).unwrap();
        assert_eq!((&*evictions[0].namespace, evictions[0].at), ("shop", 1_798_000_000));
        assert_eq!(print(&evictions), V1.trim_end());
        for text in [&*V1.replace(r#""v":1"#, r#""v":2"#), "{", ""] {
            assert!(matches!(parse(text), Err(Error::Unreadable)), "{text}");
        }
    }
}
