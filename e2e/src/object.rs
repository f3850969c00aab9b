//! Small manifests, to be adjusted by each test.

use std::fmt;

use serde_json::{Value, json};

use crate::BUSYBOX;

/// Every kind that holds a pod template.
pub const TEMPLATE_KINDS: [&str; 8] =
    ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob", "ReplicationController", "PodTemplate"];

/// A manifest. It prints as JSON, and has no namespace unless one is [`set`](Self::set).
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Object(pub Value);

impl Object {
    /// An object with nothing but a name.
    pub fn new(kind: &str, name: &str) -> Self {
        let resource = crate::api::kinds::find(kind).resource;
        Self(json!({"apiVersion": resource.api_version, "kind": resource.kind, "metadata": {"name": name}}))
    }

    /// A pod whose one container, `main`, sleeps.
    pub fn pod(name: &str) -> Self {
        Self::new("Pod", name).set("/spec", pod_spec())
    }

    /// One of the [`TEMPLATE_KINDS`], with one such pod that is labelled `app=NAME`. A StatefulSet's Service has its
    /// name, and a CronJob is suspended.
    pub fn workload(kind: &str, name: &str) -> Self {
        let labels = json!({"app": name});
        let object = Self::new(kind, name);
        let template = object.template_path();
        let object = object.set(template, json!({"metadata": {"labels": labels}, "spec": pod_spec()}));
        match kind {
            "Deployment" | "ReplicaSet" | "DaemonSet" => object.set("/spec/selector/matchLabels", labels),
            "StatefulSet" => object.set("/spec/selector/matchLabels", labels).set("/spec/serviceName", name),
            "ReplicationController" => object.set("/spec/selector", labels),
            "Job" => object.set_in_template("/spec/restartPolicy", "Never"),
            "CronJob" => object
                .set_in_template("/spec/restartPolicy", "Never")
                .set("/spec/schedule", "@yearly")
                .set("/spec/suspend", true),
            "PodTemplate" => object,
            _ => panic!("{kind} has no pod template"),
        }
    }

    /// A headless Service that selects `app=NAME`, with the port `http` (80).
    pub fn headless(name: &str) -> Self {
        let spec = json!({"clusterIP": "None", "selector": {"app": name}, "ports": [{"name": "http", "port": 80}]});
        Self::new("Service", name).set("/spec", spec)
    }

    /// A ready Node with addresses such as `("InternalIP", "192.0.2.10")`.
    pub fn node(name: &str, addresses: &[(&str, &str)]) -> Self {
        let addresses: Vec<_> = addresses.iter().map(|(kind, value)| json!({"type": kind, "address": value})).collect();
        Self::new("Node", name).set("/status/addresses", addresses).ready(true)
    }

    /// An accepted Gateway at these addresses, whose listener `web` lets in every route.
    pub fn gateway(name: &str, addresses: &[&str]) -> Self {
        let listener =
            json!({"name": "web", "port": 80, "protocol": "HTTP", "allowedRoutes": {"namespaces": {"from": "All"}}});
        Self::new("Gateway", name)
            .set("/spec", json!({"gatewayClassName": "test", "listeners": [listener]}))
            .addressed(addresses)
    }

    /// Gives a Gateway the status of one that is accepted, and has these addresses.
    pub fn addressed(self, addresses: &[&str]) -> Self {
        let addresses: Value = addresses.iter().map(|value| json!({"type": "IPAddress", "value": value})).collect();
        self.set("/status/addresses", addresses).set("/status/conditions", Self::acceptance(true))
    }

    /// An HTTPRoute that the Gateway `NAMESPACE/NAME` has accepted.
    pub fn route(name: &str, hosts: &[&str], gateway: &str) -> Self {
        let (namespace, gateway) = gateway.split_once('/').expect("NAMESPACE/NAME");
        let spec = json!({"hostnames": hosts, "parentRefs": [{"namespace": namespace, "name": gateway}]});
        Self::new("HTTPRoute", name).set("/spec", spec).answered(true)
    }

    /// Gives a route the status in which each of its parents has accepted it, or has refused it.
    pub fn answered(self, is_accepted: bool) -> Self {
        let conditions = Self::acceptance(is_accepted);
        let answer =
            |parent| json!({"parentRef": parent, "controllerName": "example.net/test", "conditions": conditions});
        let answers: Value = self.0["spec"]["parentRefs"].as_array().expect("a route").iter().map(answer).collect();
        self.set("/status/parents", answers)
    }

    /// Conditions that say whether an object of the Gateway API is accepted.
    pub fn acceptance(is_accepted: bool) -> Value {
        let (status, reason) = if is_accepted { ("True", "Accepted") } else { ("False", "NotAllowedByListeners") };
        json!([{"type": "Accepted", "status": status, "reason": reason, "message": "", "lastTransitionTime": "2020-01-01T00:00:00Z"}])
    }

    /// A DNSEndpoint with an entry for each `NAME TYPE VALUE`.
    pub fn dns_endpoint(name: &str, entries: &[&str]) -> Self {
        let entry = |line: &&str| {
            let words: Vec<_> = line.splitn(3, ' ').collect();
            json!({"dnsName": words[0], "recordType": words[1], "targets": words[2..]})
        };
        Self::new("DNSEndpoint", name).set("/spec/endpoints", entries.iter().map(entry).collect::<Value>())
    }

    /// Sets the value at a JSON pointer, making the maps on the way. An index must already be there.
    pub fn set(mut self, pointer: &str, value: impl Into<Value>) -> Self {
        let mut place = &mut self.0;
        for step in pointer.split('/').skip(1) {
            place = match step.parse::<usize>() {
                Ok(index) if place.is_array() => &mut place[index],
                _ => &mut place[step.replace("~1", "/").replace("~0", "~")],
            };
        }
        *place = value.into();
        self
    }

    /// Removes the map entry at a JSON pointer.
    pub fn unset(mut self, pointer: &str) -> Self {
        let (parent, key) = pointer.rsplit_once('/').expect("a JSON pointer");
        let removed = self.0.pointer_mut(parent).and_then(|map| map.as_object_mut()?.remove(&key.replace("~1", "/")));
        assert!(removed.is_some(), "there is no {pointer} in {self}");
        self
    }

    /// [`set`](Self::set), relative to a workload's pod template.
    pub fn set_in_template(self, pointer: &str, value: impl Into<Value>) -> Self {
        let pointer = format!("{}{pointer}", self.template_path());
        self.set(&pointer, value)
    }

    /// Sets a label.
    pub fn label(mut self, key: &str, value: &str) -> Self {
        self.0["metadata"]["labels"][key] = value.into();
        self
    }

    /// Sets an annotation on the object itself.
    pub fn annotate(mut self, key: &str, value: &str) -> Self {
        self.0["metadata"]["annotations"][key] = value.into();
        self
    }

    /// Sets an annotation on a workload's pod template.
    pub fn annotate_template(self, key: &str, value: &str) -> Self {
        self.set_in_template(&format!("/metadata/annotations/{}", key.replace('/', "~1")), value)
    }

    /// Gives a pod the node and the status that a kubelet would: running and ready at these addresses.
    pub fn running(self, node: &str, addresses: &[&str]) -> Self {
        let listed: Vec<_> = addresses.iter().map(|address| json!({"ip": address})).collect();
        self.set("/spec/nodeName", node)
            .set("/status", json!({"phase": "Running", "podIP": addresses.first(), "podIPs": listed}))
            .ready(true)
    }

    /// Sets the readiness in the status of a pod or a Node.
    pub fn ready(self, ready: bool) -> Self {
        let kinds: &[&str] = if self.0["kind"] == "Pod" { &["ContainersReady", "Ready"] } else { &["Ready"] };
        let status = if ready { "True" } else { "False" };
        let conditions: Vec<_> = kinds.iter().map(|kind| json!({"type": kind, "status": status})).collect();
        self.set("/status/conditions", conditions)
    }

    /// The JSON pointer of a workload's pod template.
    pub fn template_path(&self) -> &'static str {
        match self.0["kind"].as_str() {
            Some("CronJob") => "/spec/jobTemplate/spec/template",
            Some("PodTemplate") => "/template",
            _ => "/spec/template",
        }
    }
}

fn pod_spec() -> Value {
    json!({
        "containers": [{"name": "main", "image": BUSYBOX, "command": ["sleep", "infinity"]}],
        "automountServiceAccountToken": false,
        "terminationGracePeriodSeconds": 0,
    })
}

impl From<Object> for Value {
    fn from(object: Object) -> Self {
        object.0
    }
}

impl From<&Object> for Value {
    fn from(object: &Object) -> Self {
        object.0.clone()
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
