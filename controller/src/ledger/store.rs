//! Where the ledger's pages are kept.

use async_trait::async_trait;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api,
    api::{ListParams, ObjectMeta, PostParams},
};
use nameplate_intent::ledger::{KEY, LABEL, Page};

use super::{Error, zone_label};
use crate::api;

/// ConfigMaps in one answer to a list. Each can hold 1 MiB, and the answer has a time limit.
pub(crate) const PAGES_AT_ONCE: u32 = 16;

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

/// The ConfigMaps of the release's namespace. They have no owner, so they outlive an uninstall.
#[derive(Clone, Debug)]
pub struct ConfigMaps(Api<ConfigMap>);

impl ConfigMaps {
    /// The ledger of the release in `namespace`.
    pub fn new(client: kube::Client, namespace: &str) -> Self {
        Self(Api::namespaced(client, namespace))
    }
}

impl Stored {
    /// Reads the page.
    pub fn page(&self) -> Result<Page, Error> {
        Page::parse(&self.text).map_err(|cause| Error::Page { config_map: self.name.clone(), cause })
    }
}

impl From<ConfigMap> for Stored {
    fn from(config_map: ConfigMap) -> Self {
        Self {
            name: config_map.metadata.name.unwrap_or_default(),
            version: config_map.metadata.resource_version.unwrap_or_default(),
            text: config_map.data.and_then(|mut data| data.remove(KEY)).unwrap_or_default(),
        }
    }
}

fn failed(step: &'static str) -> impl Fn(api::Error) -> Error {
    move |cause| Error::Api { step, cause: cause.to_string() }
}

#[async_trait]
impl Store for ConfigMaps {
    async fn list(&self, zone: Option<&str>) -> Result<Vec<Stored>, Error> {
        let selector = zone.map_or(LABEL.into(), |zone| format!("{LABEL}={}", zone_label(zone)));
        let (mut params, mut pages) = (ListParams::default().labels(&selector).limit(PAGES_AT_ONCE), Vec::new());
        loop {
            let list = api::call(self.0.list(&params)).await.map_err(failed("read"))?;
            pages.extend(list.items.into_iter().map(Stored::from));
            params.continue_token = list.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(pages);
            }
        }
    }

    async fn get(&self, name: &str) -> Result<Option<Stored>, Error> {
        Ok(api::call(self.0.get_opt(name)).await.map_err(failed("read"))?.map(Stored::from))
    }

    async fn put(&self, name: &str, zone: &str, version: Option<&str>, text: String) -> Result<Option<String>, Error> {
        let config_map = ConfigMap {
            metadata: ObjectMeta {
                name: Some(name.into()),
                resource_version: version.map(String::from),
                labels: Some([(LABEL.into(), zone_label(zone))].into()),
                ..ObjectMeta::default()
            },
            data: Some([(KEY.into(), text)].into()),
            ..ConfigMap::default()
        };
        let params = PostParams { field_manager: Some(api::MANAGER.into()), ..PostParams::default() };
        let result = match version {
            Some(_) => api::call(self.0.replace(name, &params, &config_map)).await,
            None => api::call(self.0.create(&params, &config_map)).await,
        };
        match result {
            Ok(stored) => Ok(Some(stored.metadata.resource_version.unwrap_or_default())),
            Err(error) if error.is_conflict() || (error.is_not_found() && version.is_some()) => Ok(None),
            Err(error) => Err(failed("write")(error)),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use kube::client::Body;
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn a_large_ledger_is_read_in_parts() {
        let server = tower::service_fn(async |request: http::Request<Body>| {
            let query = request.uri().query().unwrap();
            assert!(query.contains(&format!("limit={PAGES_AT_ONCE}")), "{query}");
            let (name, token) = if query.contains("continue=more") { ("second", "") } else { ("first", "more") };
            let list = json!({"metadata": {"continue": token}, "items": [{"metadata": {"name": name}}]});
            Ok::<_, Infallible>(http::Response::new(Body::from(list.to_string().into_bytes())))
        });
        let pages = ConfigMaps::new(kube::Client::new(server, "ns"), "ns").list(Some("zone")).await.unwrap();
        assert_eq!(pages.iter().map(|page| &*page.name).collect::<Vec<_>>(), ["first", "second"]);
    }
}
