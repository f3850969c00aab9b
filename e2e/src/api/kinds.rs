//! The kinds that tests read and write without kubectl. A table is far cheaper than discovery.

use kube::core::{ApiResource, GroupVersionKind};

const NAMESPACED: &[(&str, &[&str])] = &[
    ("", &["ConfigMap", "Endpoints", "Event", "Pod", "PodTemplate", "ReplicationController", "Secret", "Service"]),
    ("", &["ServiceAccount"]),
    ("apps", &["DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"]),
    ("batch", &["CronJob", "Job"]),
    ("coordination.k8s.io", &["Lease"]),
    ("discovery.k8s.io", &["EndpointSlice"]),
    ("networking.k8s.io", &["Ingress", "NetworkPolicy"]),
    ("policy", &["PodDisruptionBudget"]),
    ("rbac.authorization.k8s.io", &["Role", "RoleBinding"]),
];

const CLUSTER_WIDE: &[(&str, &[&str])] = &[
    ("", &["Namespace", "Node"]),
    ("admissionregistration.k8s.io", &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"]),
    ("admissionregistration.k8s.io", &["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"]),
    ("apiextensions.k8s.io", &["CustomResourceDefinition"]),
    ("networking.k8s.io", &["IngressClass"]),
    ("rbac.authorization.k8s.io", &["ClusterRole", "ClusterRoleBinding"]),
];

/// The kinds that CRDs define: a group, its versions, and each kind with its plural. Tests use the first version.
type Group = (&'static str, &'static [&'static str], &'static [(&'static str, &'static str)]);

pub(crate) const CUSTOM: &[Group] = &[
    (GATEWAY_API, &["v1", "v1beta1"], &[("GatewayClass", "gatewayclasses"), ("Gateway", "gateways")]),
    (GATEWAY_API, &["v1", "v1beta1"], &[("HTTPRoute", "httproutes"), ("ReferenceGrant", "referencegrants")]),
    (GATEWAY_API, &["v1"], &[("GRPCRoute", "grpcroutes"), ("TLSRoute", "tlsroutes"), ("TCPRoute", "tcproutes")]),
    (GATEWAY_API, &["v1"], &[("ListenerSet", "listenersets"), ("BackendTLSPolicy", "backendtlspolicies")]),
    (GATEWAY_API, &["v1alpha2"], &[("UDPRoute", "udproutes")]),
    ("externaldns.k8s.io", &["v1alpha1"], &[("DNSEndpoint", "dnsendpoints")]),
    ("networking.istio.io", &["v1", "v1beta1"], &[("Gateway", "gateways"), ("VirtualService", "virtualservices")]),
    ("traefik.io", &["v1alpha1"], &[("IngressRoute", "ingressroutes"), ("IngressRouteTCP", "ingressroutetcps")]),
    ("route.openshift.io", &["v1"], &[("Route", "routes")]),
    ("projectcontour.io", &["v1"], &[("HTTPProxy", "httpproxies")]),
];

/// The group of the Gateway API.
pub const GATEWAY_API: &str = "gateway.networking.k8s.io";

pub(crate) struct Kind {
    pub resource: ApiResource,
    pub namespaced: bool,
    pub is_custom: bool,
}

/// Finds a kind by its singular, in any letter case, or by its plural. A dot and its group may follow.
#[track_caller]
pub(crate) fn find(name: &str) -> Kind {
    let builtin = [(NAMESPACED, true), (CLUSTER_WIDE, false)].into_iter().flat_map(|(table, namespaced)| {
        table.iter().flat_map(|(group, kinds)| kinds.iter().map(move |kind| (group, kind))).map(move |(group, kind)| {
            let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind));
            Kind { resource, namespaced, is_custom: false }
        })
    });
    let custom = CUSTOM.iter().flat_map(|(group, versions, kinds)| {
        kinds.iter().map(|(kind, plural)| {
            let resource = ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, versions[0], kind), plural);
            Kind { resource, namespaced: *kind != "GatewayClass", is_custom: true }
        })
    });
    let (word, group) = name.split_once('.').map_or((name, None), |(word, group)| (word, Some(group)));
    let found = builtin.chain(custom).find(|Kind { resource, .. }| {
        (word.eq_ignore_ascii_case(&resource.kind) || word == resource.plural)
            && group.is_none_or(|it| it == resource.group)
    });
    found.unwrap_or_else(|| panic!("unknown kind {name:?}: add it to {}, or use kubectl", file!()))
}
