//! Where a kind of object is in the API, and at which version a cluster serves it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResource;
use kube::{
    Resource as _,
    core::{ApiResource, DynamicObject, GroupVersionKind, Request},
};
use nameplate_intent::{Kind, KindInfo};

use crate::api;

/// A collection of the API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resource {
    /// Its API group, which is empty for the core group.
    pub group: &'static str,
    /// The versions that we can read, the preferred one first.
    pub versions: &'static [&'static str],
    /// Its name in URLs.
    pub plural: &'static str,
    /// Whether a CRD defines it, so that the cluster must be asked which of its versions it serves.
    pub is_custom: bool,
}

impl From<Kind> for Resource {
    fn from(kind: Kind) -> Self {
        let KindInfo { group, versions, plural, .. } = kind.info();
        Self { group, versions, plural, is_custom: kind.is_custom() }
    }
}

impl Resource {
    /// One that Kubernetes itself serves at `v1`, and that is not in the table of kinds.
    pub fn v1(group: &'static str, plural: &'static str) -> Self {
        Self { group, versions: &["v1"], plural, is_custom: false }
    }

    /// Builds requests for its objects at the preferred version, in one namespace or in all.
    pub fn request(&self, namespace: Option<&str>) -> Request {
        self.request_at(self.versions[0], namespace)
    }

    /// The same, at one of its versions.
    pub fn request_at(&self, version: &str, namespace: Option<&str>) -> Request {
        Request::new(DynamicObject::url_path(&self.at(version), namespace))
    }

    /// The first of its versions that the cluster serves now. `None` if there is no such CRD, or none of them is served.
    pub async fn served_version(&self, client: &kube::Client) -> Result<Option<&'static str>, api::Error> {
        if !self.is_custom {
            return Ok(self.versions.first().copied());
        }
        // A CRD that is being deleted stays in discovery while its objects go, but without this verb.
        let is_served = |it: &APIResource| it.name == self.plural && it.verbs.iter().any(|verb| verb == "create");
        // Every user may read discovery, so this works before the CRD exists and before we have any right to its objects.
        for version in self.versions {
            match api::call(client.list_api_group_resources(&self.at(version).api_version)).await {
                Ok(list) if list.resources.iter().any(is_served) => return Ok(Some(version)),
                Err(error) if !error.is_not_found() => return Err(error),
                _ => {}
            }
        }
        Ok(None)
    }

    fn at(&self, version: &str) -> ApiResource {
        ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(self.group, version, ""), self.plural)
    }
}
