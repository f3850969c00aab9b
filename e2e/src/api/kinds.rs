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
    ("networking.k8s.io", &["IngressClass"]),
    ("rbac.authorization.k8s.io", &["ClusterRole", "ClusterRoleBinding"]),
];

pub(crate) struct Kind {
    pub resource: ApiResource,
    pub namespaced: bool,
}

/// Finds a kind by its singular or plural, in any letter case.
#[track_caller]
pub(crate) fn find(name: &str) -> Kind {
    for (table, namespaced) in [(NAMESPACED, true), (CLUSTER_WIDE, false)] {
        for (group, kinds) in table {
            for kind in *kinds {
                let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind));
                if name.eq_ignore_ascii_case(kind) || name == resource.plural {
                    return Kind { resource, namespaced };
                }
            }
        }
    }
    panic!("unknown kind {name:?}: add it to {}, or use kubectl", file!());
}
