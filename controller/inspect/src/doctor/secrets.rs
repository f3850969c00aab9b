//! Part of the area `pods`: whether the Secrets that they need exist. Only a Secret's metadata is ever read.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Secret;
use kube::{Api, api::ListParams};
use nameplate_k8s::{api, resource::Resource};
use serde_json::Value;

use super::Doctor;
use crate::{
    diagnosis::Section,
    fetch::{items, name, text},
};

/// The Secrets without which a pod cannot start: those of its volumes and of its containers' environment.
fn needed(pod: &Value) -> impl Iterator<Item = &str> {
    let volumes = items(pod, "/spec/volumes");
    let mounted = volumes.iter().map(|volume| (&volume["secret"], "secretName"));
    let projected = volumes.iter().flat_map(|volume| items(volume, "/projected/sources")).map(|it| &it["secret"]);
    let environment = items(pod, "/spec/containers").iter().flat_map(|container| {
        let single = items(container, "/env").iter().map(|it| &it["valueFrom"]["secretKeyRef"]);
        single.chain(items(container, "/envFrom").iter().map(|it| &it["secretRef"]))
    });
    let all = mounted.chain(projected.chain(environment).map(|reference| (reference, "name")));
    all.filter(|(reference, _)| reference["optional"] != true).filter_map(|(reference, key)| reference[key].as_str())
}

impl Doctor<'_> {
    pub(super) async fn secrets(&self, section: &mut Section, part: &'static str, pods: &[Value]) {
        let namespace = &self.inspector.namespace;
        let secrets = Api::<Secret>::namespaced(self.inspector.client.clone(), namespace);
        // A pod of an earlier rollout may need a Secret that its successors do without.
        let newest = pods.iter().map(|pod| text(pod, "/metadata/creationTimestamp")).max();
        let is_pending = |pod: &&Value| pod["status"]["phase"] == "Pending";
        let current =
            pods.iter().filter(|pod| is_pending(pod) || Some(text(pod, "/metadata/creationTimestamp")) == newest);
        for secret in current.flat_map(needed).collect::<BTreeSet<_>>() {
            let pending: Vec<_> =
                pods.iter().filter(is_pending).filter(|pod| needed(pod).any(|it| it == secret)).collect();
            let is_missing = match api::call(secrets.get_metadata_opt(secret)).await {
                Ok(found) => found.is_none(),
                Err(_) => self.kubelet_misses(secret, &pending).await,
            };
            if is_missing {
                let who = pending.first().map_or("no new pod can".into(), |pod| format!("{} cannot", name(pod)));
                let link = section.broken(part, format_args!("the Secret {secret} is missing, so {who} start"));
                link.fix(format_args!(
                    "create it in the namespace {namespace}, or correct its name in the chart's values, such as `secrets`"
                ));
            }
        }
    }

    /// Whether the kubelet has said of one of these pods that it cannot find the Secret. It is the only way to know
    /// for someone who may not read Secrets.
    async fn kubelet_misses(&self, secret: &str, pods: &[&Value]) -> bool {
        let words = format!("secret \"{secret}\" not found");
        for pod in pods {
            let params = ListParams::default().fields(&format!("involvedObject.uid={}", text(pod, "/metadata/uid")));
            let events =
                self.inspector.list(&Resource::v1("", "events"), Some(&self.inspector.namespace), params).await;
            let events = events.unwrap_or_default();
            let waits = items(pod, "/status/containerStatuses").iter().map(|it| text(it, "/state/waiting/message"));
            if waits.chain(events.iter().map(|event| text(event, "/message"))).any(|said| said.contains(&words)) {
                return true;
            }
        }
        false
    }
}
