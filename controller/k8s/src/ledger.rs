//! The ledger's pages, kept in ConfigMaps.

use async_trait::async_trait;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api,
    api::{ListParams, ObjectMeta, PostParams},
};
use nameplate_core::ledger::{Error, Store, Stored, zone_label};
use nameplate_intent::{
    Kind,
    ledger::{Format, KEY},
};
use strum::VariantArray;

use crate::api;

/// The ConfigMaps of the release's namespace. They have no owner, so they outlive an uninstall.
#[derive(Clone, Debug)]
pub struct ConfigMaps(Api<ConfigMap>);

impl ConfigMaps {
    /// The ledger of the release in `namespace`.
    pub fn new(client: kube::Client, namespace: &str) -> Self {
        Self(Api::namespaced(client, namespace))
    }

    async fn list_into(&self, pages: &mut Vec<Stored>, selector: &str) -> Result<(), Error> {
        let mut params = ListParams::default().labels(selector);
        params.limit = Kind::LedgerV1.info().watch.map(|watch| watch.page_size);
        loop {
            let list = api::call(self.0.list(&params)).await.map_err(failed("read"))?;
            pages.extend(list.items.into_iter().map(stored));
            params.continue_token = list.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(());
            }
        }
    }
}

/// The page that a ConfigMap holds.
pub fn stored(config_map: ConfigMap) -> Stored {
    Stored {
        name: config_map.metadata.name.unwrap_or_default(),
        version: config_map.metadata.resource_version.unwrap_or_default(),
        text: config_map.data.and_then(|mut data| data.remove(KEY)).unwrap_or_default(),
    }
}

fn failed(step: &'static str) -> impl Fn(api::Error) -> Error {
    move |cause| Error::Api { step, cause: cause.to_string() }
}

#[async_trait]
impl Store for ConfigMaps {
    async fn list(&self, zone: Option<&str>) -> Result<Vec<Stored>, Error> {
        let mut pages = Vec::new();
        for format in Format::VARIANTS {
            let label = format.label();
            self.list_into(&mut pages, &zone.map_or(label.into(), |zone| format!("{label}={}", zone_label(zone))))
                .await?;
        }
        Ok(pages)
    }

    async fn get(&self, name: &str) -> Result<Option<Stored>, Error> {
        Ok(api::call(self.0.get_opt(name)).await.map_err(failed("read"))?.map(stored))
    }

    async fn put(&self, name: &str, zone: &str, version: Option<&str>, text: String) -> Result<Option<String>, Error> {
        let config_map = ConfigMap {
            metadata: ObjectMeta {
                name: Some(name.into()),
                resource_version: version.map(String::from),
                labels: Some([(Format::of(name).label().into(), zone_label(zone))].into()),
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
            Ok(written) => Ok(Some(written.metadata.resource_version.unwrap_or_default())),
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
            assert!(query.contains("limit=16"), "{query}");
            let (name, token) = if query.contains("continue=more") { ("second", "") } else { ("first", "more") };
            let name = if query.contains("ledger-v2") { format!("{name} v2") } else { name.into() };
            let list = json!({"metadata": {"continue": token}, "items": [{"metadata": {"name": name}}]});
            Ok::<_, Infallible>(http::Response::new(Body::from(list.to_string().into_bytes())))
        });
        let pages = ConfigMaps::new(kube::Client::new(server, "ns"), "ns").list(Some("zone")).await.unwrap();
        assert_eq!(
            pages.iter().map(|page| &*page.name).collect::<Vec<_>>(),
            ["first", "second", "first v2", "second v2"]
        );
    }
}
