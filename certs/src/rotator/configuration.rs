//! Reads and sets the `caBundle` of the validating and the mutating webhook configuration.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::{Stream, stream};
use k8s_openapi::{
    api::admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration},
    apimachinery::pkg::apis::meta::v1::OwnerReference,
};
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, ObjectMeta, Patch, PatchParams},
};
use serde_json::json;

use super::{Error, FIELD_MANAGER};
use crate::pair::Certificate;

/// What marks an object as part of a release. None of it changes in an upgrade, where Helm would meet a conflict.
const RELEASE_KEYS: [&str; 6] = [
    "app.kubernetes.io/name",
    "app.kubernetes.io/instance",
    "app.kubernetes.io/component",
    "app.kubernetes.io/managed-by",
    "meta.helm.sh/release-name",
    "meta.helm.sh/release-namespace",
];

/// The validating and the mutating webhook configuration, which have the same name.
pub struct Configurations {
    client: Client,
    name: String,
    kinds: [ApiResource; 2],
}

/// One configuration, as it was read.
pub struct Configuration {
    kind: ApiResource,
    metadata: ObjectMeta,
    /// Each webhook's name and `caBundle`.
    webhooks: Vec<(String, Vec<u8>)>,
}

impl Configurations {
    pub fn new(client: Client, name: String) -> Self {
        let kinds = [
            ApiResource::erase::<MutatingWebhookConfiguration>(&()),
            ApiResource::erase::<ValidatingWebhookConfiguration>(&()),
        ];
        Self { client, name, kinds }
    }

    pub fn changes(&self) -> impl Stream<Item = ()> + Unpin + use<> {
        stream::select_all(self.kinds.each_ref().map(|kind| super::changes(&self.api(kind), &self.name)))
    }

    /// Reads the configurations that exist. A missing one is no error: Helm makes them after the pods, and in an
    /// emergency they may have been deleted.
    pub async fn read(&self) -> Result<Vec<Configuration>, Error> {
        let mut found = Vec::new();
        for kind in &self.kinds {
            let object = self.api(kind).get_opt(&self.name).await;
            let Some(object) = object.map_err(Error::api(&format!("read the {}", kind.kind), &self.name))? else {
                tracing::warn!(kind = kind.kind, name = self.name, "the webhook configuration is missing");
                continue;
            };
            found.push(Configuration::new(kind.clone(), object));
        }
        Ok(found)
    }

    pub async fn set_bundle(&self, configuration: &Configuration, bundle: &[u8]) -> Result<(), Error> {
        let Configuration { kind, metadata, webhooks } = configuration;
        let client_config = json!({"caBundle": BASE64_STANDARD.encode(bundle)});
        let webhooks: Vec<_> =
            webhooks.iter().map(|(name, _)| json!({"name": name, "clientConfig": client_config})).collect();
        // Server-side apply would share each entry with Helm, and keep it alive when an upgrade removes it.
        let patch = json!({"metadata": {"resourceVersion": metadata.resource_version}, "webhooks": webhooks});
        let params = PatchParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PatchParams::default() };
        let patched = self.api(kind).patch(&self.name, &params, &Patch::Strategic(patch)).await;
        patched.map_err(Error::api(&format!("set the caBundle of the {}", kind.kind), &self.name))?;
        tracing::info!(kind = kind.kind, name = self.name, "set the caBundle");
        Ok(())
    }

    fn api(&self, kind: &ApiResource) -> Api<DynamicObject> {
        Api::all_with(self.client.clone(), kind)
    }
}

impl Configuration {
    fn new(kind: ApiResource, object: DynamicObject) -> Self {
        let webhooks = object.data["webhooks"].as_array().into_iter().flatten().filter_map(|webhook| {
            let bundle = BASE64_STANDARD.decode(webhook["clientConfig"]["caBundle"].as_str().unwrap_or_default());
            Some((webhook["name"].as_str()?.to_owned(), bundle.unwrap_or_default()))
        });
        Self { kind, webhooks: webhooks.collect(), metadata: object.metadata }
    }

    pub fn has_bundle(&self, bundle: &[u8]) -> bool {
        self.webhooks.iter().all(|(_, own)| own == bundle)
    }

    pub fn trusts(&self, certificate: &Certificate, name: &str) -> bool {
        self.webhooks.iter().all(|(_, bundle)| {
            certificate.is_trusted(&Certificate::all_in(bundle).collect::<Vec<_>>(), name, crate::now())
        })
    }

    pub fn authorities(&self) -> impl Iterator<Item = Certificate> {
        self.webhooks.iter().flat_map(|(_, bundle)| Certificate::all_in(bundle))
    }

    /// Metadata for an object that belongs to the same release, and that Kubernetes deletes along with this
    /// configuration.
    pub fn dependent(&self) -> ObjectMeta {
        let of_release = |map: &Option<BTreeMap<String, String>>| {
            let mut map = map.clone()?;
            map.retain(|key, _| RELEASE_KEYS.contains(&key.as_str()));
            Some(map)
        };
        let owner = OwnerReference {
            api_version: self.kind.api_version.clone(),
            kind: self.kind.kind.clone(),
            name: self.metadata.name.clone().unwrap_or_default(),
            uid: self.metadata.uid.clone().unwrap_or_default(),
            ..OwnerReference::default()
        };
        ObjectMeta {
            labels: of_release(&self.metadata.labels),
            annotations: of_release(&self.metadata.annotations),
            owner_references: Some(vec![owner]),
            ..ObjectMeta::default()
        }
    }
}
