//! The area `rbac`: whether each part's service account may do what its config needs.

use futures::future::try_join_all;
use nameplate_intent::{Config, Kind, Scope, config::Source};
use nameplate_k8s::{api, lease, resource::Resource};
use serde_json::{Value, json};

use super::Doctor;
use crate::{
    access::Place,
    diagnosis::Section,
    fetch::{items, review, text},
};

/// Something that a part does.
#[derive(Clone, PartialEq)]
struct Right {
    verb: &'static str,
    group: &'static str,
    /// With its subresource, after a slash.
    resource: String,
    /// Whether it is needed only in the release's namespace.
    is_local: bool,
    name: Option<String>,
}

#[derive(Default)]
struct Rights(Vec<Right>);

impl Rights {
    fn add(&mut self, verbs: &[&'static str], group: &'static str, resource: &str, is_local: bool, name: Option<&str>) {
        for verb in verbs {
            let right = Right { verb, group, resource: resource.into(), is_local, name: name.map(String::from) };
            if !self.0.contains(&right) {
                self.0.push(right);
            }
        }
    }
}

impl Doctor<'_> {
    pub(super) async fn rbac(&self, section: &mut Section) {
        for (part, pods) in [("controller", &self.controllers), ("webhook", &self.webhooks)] {
            let Some(pod) = pods.iter().flatten().next() else {
                if part == "controller" || self.has_webhook {
                    section.unchecked(part, "no pod is seen, so its service account is not known");
                }
                continue;
            };
            let account = text(pod, "/spec/serviceAccountName");
            let Rights(rights) = if part == "controller" {
                controller_rights(&self.inspector.config)
            } else {
                webhook_rights(pod, &self.inspector.config)
            };
            let is_self = part == "controller" && self.place == Place::Controller;
            let allowed = match try_join_all(rights.iter().map(|right| self.may(account, right, is_self))).await {
                Ok(allowed) => allowed,
                Err(error) => {
                    section.unchecked(part, format_args!("cannot ask for an access review: {error}"));
                    continue;
                }
            };
            let missing = rights.iter().zip(allowed).filter(|(_, allowed)| !allowed);
            let missing: Vec<_> = missing.map(|(right, _)| format!("{} {}", right.verb, right.resource)).collect();
            if missing.is_empty() {
                section.ok(part, format_args!("{account} has the {} rights that it needs", rights.len()));
            } else {
                let link = section.broken(part, format_args!("{account} may not {}", missing.join(", ")));
                link.fix("run helm upgrade with this config, which restores the roles and their bindings");
            }
        }
    }

    async fn may(&self, account: &str, right: &Right, is_self: bool) -> Result<bool, api::Error> {
        let namespace = &self.inspector.namespace;
        let (resource, subresource) = right.resource.split_once('/').unwrap_or((&right.resource, ""));
        let mut spec = json!({"resourceAttributes": {
            "verb": right.verb,
            "group": right.group,
            "resource": resource,
            "subresource": subresource,
            "namespace": right.is_local.then_some(namespace),
            "name": right.name,
        }});
        if !is_self {
            spec["user"] = format!("system:serviceaccount:{namespace}:{account}").into();
            spec["groups"] = json!([
                "system:authenticated",
                "system:serviceaccounts",
                format!("system:serviceaccounts:{namespace}")
            ]);
        }
        let plural = if is_self { "selfsubjectaccessreviews" } else { "subjectaccessreviews" };
        let review =
            review(&self.inspector.client, &Resource::v1("authorization.k8s.io", plural), &json!({"spec": spec}))
                .await?;
        Ok(review["status"]["allowed"] == true)
    }
}

fn controller_rights(config: &Config) -> Rights {
    let mut rights = Rights::default();
    for kind in Kind::watched(config).into_iter().map(Kind::info) {
        let is_local = kind.scope == Scope::Release;
        let verbs: &[_] = if is_local { &["get", "list", "watch", "create", "update"] } else { &["list", "watch"] };
        rights.add(verbs, kind.group, kind.plural, is_local, None);
        if kind.has_condition || kind.source == Some(Source::DnsEndpoints) {
            rights.add(&["patch"], kind.group, &format!("{}/status", kind.plural), false, None);
        }
    }
    rights.add(&["get", "patch"], "", "endpoints", false, None);
    rights.add(&["create", "list", "patch"], "", "events", false, None);
    for kind in Kind::ALL.into_iter().filter(|kind| kind.template_prefix().is_some() && *kind != Kind::PodTemplate) {
        rights.add(&["get"], kind.group(), kind.plural(), false, None);
    }
    if config.repair.unstamped_pods {
        rights.add(&["get", "create"], "", "pods", false, None);
        rights.add(&["create"], "", "pods/eviction", false, None);
        rights.add(&["get", "create", "update"], "", "configmaps", true, None);
    }
    rights.add(&["create"], "coordination.k8s.io", "leases", true, None);
    rights.add(&["get", "update"], "coordination.k8s.io", "leases", true, Some(lease::NAME));
    if config.owner.is_none() && config.zones.iter().any(|zone| !zone.is_builtin()) {
        rights.add(&["get"], "", "namespaces", false, Some("kube-system"));
    }
    rights
}

fn webhook_rights(pod: &Value, config: &Config) -> Rights {
    let flag =
        |flag: &str| items(pod, "/spec/containers/0/args").iter().find_map(|arg| arg.as_str()?.strip_prefix(flag));
    let mut rights = Rights::default();
    rights.add(&["get", "list"], "", "services", false, None);
    if config.selects_namespaces() {
        rights.add(&["get", "list", "watch"], "", "namespaces", false, None);
    }
    for history in ["replicasets", "controllerrevisions"] {
        rights.add(&["list"], "apps", history, false, None);
    }
    rights.add(&["list", "watch"], "", "configmaps", true, None);
    if let Some(secret) = flag("--tls-secret=") {
        rights.add(&["get", "list", "watch", "update"], "", "secrets", true, Some(secret));
        rights.add(&["create"], "", "secrets", true, None);
    }
    if let Some(name) = flag("--webhook-configuration=") {
        for resource in ["validatingwebhookconfigurations", "mutatingwebhookconfigurations"] {
            rights.add(&["get", "list", "watch", "patch"], "admissionregistration.k8s.io", resource, false, Some(name));
        }
    }
    rights
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_controller_needs_each_right_once_and_only_for_the_sources_in_use() {
        let needed = |config| {
            let Rights(rights) = controller_rights(&Config::from_value(config).unwrap());
            let listed = rights.iter().filter(|right| ["list", "patch"].contains(&right.verb));
            listed.map(|right| format!("{} {}", right.verb, right.resource)).collect::<Vec<_>>().join(", ")
        };
        let first = "list pods, patch pods/status, list services, patch services/status";
        let last = "patch endpoints, list events, patch events";
        assert_eq!(needed(json!({})), format!("{first}, list endpoints, list endpointslices, {last}"));
        assert_eq!(
            needed(json!({"zones": [{"name": "a.test", "sources": ["ingress"], "route53": {}}]})),
            format!("{first}, list ingresses, list endpoints, list endpointslices, list configmaps, {last}")
        );
    }
}
