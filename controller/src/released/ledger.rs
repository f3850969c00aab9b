//! The ledger. See [`nameplate_core::ledger`].
//!
//! [`Stored`] has a copy here because it could be made from a `ConfigMap`, a type that the core does not know.

use async_trait::async_trait;
use k8s_openapi::api::core::v1::ConfigMap;
use nameplate_core::ledger as core;
pub use nameplate_core::ledger::{Error, Held};
use nameplate_intent::ledger::Page;
pub use nameplate_k8s::ledger::ConfigMaps;

/// One page as it is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stored {
    /// The ConfigMap's name.
    pub name: String,
    /// Its `resourceVersion`.
    pub version: String,
    /// The page's text.
    pub text: String,
}

/// Versioned storage for pages.
#[async_trait]
pub trait Store: Send + Sync {
    /// The pages of the zone with this id, or of every zone.
    async fn list(&self, zone: Option<&str>) -> Result<Vec<Stored>, Error>;

    /// One page, if it exists.
    async fn get(&self, name: &str) -> Result<Option<Stored>, Error>;

    /// Replaces the page at `version`, or creates it if that is `None`. Gives the new version, or `None` if the page is
    /// not as expected.
    async fn put(&self, name: &str, zone: &str, version: Option<&str>, text: String) -> Result<Option<String>, Error>;
}

/// The held deletions of the zone with this id, by name.
pub async fn held(store: &dyn Store, zone: &str) -> Result<Vec<Held>, Error> {
    core::held(&Adapter(store), zone).await
}

/// Lets exactly these deletions go, and gives how many were still held.
pub async fn approve(store: &dyn Store, zone: &str, held: &[Held]) -> Result<usize, Error> {
    core::approve(&Adapter(store), zone, held, None).await
}

impl Stored {
    /// Reads the page.
    pub fn page(&self) -> Result<Page, Error> {
        self.clone().into_core().page()
    }

    fn from_core(core::Stored { name, version, text }: core::Stored) -> Self {
        Self { name, version, text }
    }

    fn into_core(self) -> core::Stored {
        core::Stored { name: self.name, version: self.version, text: self.text }
    }
}

impl From<ConfigMap> for Stored {
    fn from(config_map: ConfigMap) -> Self {
        Self::from_core(nameplate_k8s::ledger::stored(config_map))
    }
}

#[async_trait]
impl Store for ConfigMaps {
    async fn list(&self, zone: Option<&str>) -> Result<Vec<Stored>, Error> {
        Ok(core::Store::list(self, zone).await?.into_iter().map(Stored::from_core).collect())
    }

    async fn get(&self, name: &str) -> Result<Option<Stored>, Error> {
        Ok(core::Store::get(self, name).await?.map(Stored::from_core))
    }

    async fn put(&self, name: &str, zone: &str, version: Option<&str>, text: String) -> Result<Option<String>, Error> {
        core::Store::put(self, name, zone, version, text).await
    }
}

/// A caller's [`Store`], as the core takes it.
struct Adapter<'a>(&'a dyn Store);

#[async_trait]
impl core::Store for Adapter<'_> {
    async fn list(&self, zone: Option<&str>) -> Result<Vec<core::Stored>, Error> {
        Ok(self.0.list(zone).await?.into_iter().map(Stored::into_core).collect())
    }

    async fn get(&self, name: &str) -> Result<Option<core::Stored>, Error> {
        Ok(self.0.get(name).await?.map(Stored::into_core))
    }

    async fn put(&self, name: &str, zone: &str, version: Option<&str>, text: String) -> Result<Option<String>, Error> {
        self.0.put(name, zone, version, text).await
    }
}
