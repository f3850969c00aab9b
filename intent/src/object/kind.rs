//! The kinds of object that the rules know.

use std::fmt;

/// A kind of object that the rules know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "each variant is the Kubernetes kind of its name")]
pub enum Kind {
    Pod,
    Deployment,
    ReplicaSet,
    StatefulSet,
    DaemonSet,
    Job,
    CronJob,
    ReplicationController,
    PodTemplate,
    Service,
    Ingress,
    Endpoints,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 12] = [
        Self::Pod,
        Self::Deployment,
        Self::ReplicaSet,
        Self::StatefulSet,
        Self::DaemonSet,
        Self::Job,
        Self::CronJob,
        Self::ReplicationController,
        Self::PodTemplate,
        Self::Service,
        Self::Ingress,
        Self::Endpoints,
    ];

    /// The kind of this name in this API group, which is empty for the core group.
    pub fn find(group: &str, name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.as_str() == name && kind.group() == group)
    }

    /// The kind's name in a manifest.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pod => "Pod",
            Self::Deployment => "Deployment",
            Self::ReplicaSet => "ReplicaSet",
            Self::StatefulSet => "StatefulSet",
            Self::DaemonSet => "DaemonSet",
            Self::Job => "Job",
            Self::CronJob => "CronJob",
            Self::ReplicationController => "ReplicationController",
            Self::PodTemplate => "PodTemplate",
            Self::Service => "Service",
            Self::Ingress => "Ingress",
            Self::Endpoints => "Endpoints",
        }
    }

    /// Its API group, in which its version is `v1`.
    pub fn group(self) -> &'static str {
        match self {
            Self::Deployment | Self::ReplicaSet | Self::StatefulSet | Self::DaemonSet => "apps",
            Self::Job | Self::CronJob => "batch",
            Self::Ingress => "networking.k8s.io",
            Self::Pod | Self::ReplicationController | Self::PodTemplate | Self::Service | Self::Endpoints => "",
        }
    }

    /// What stands before `metadata` and `spec` in the paths of its pod template, if it has one.
    pub fn template_prefix(self) -> Option<&'static str> {
        match self {
            Self::Pod | Self::Service | Self::Ingress | Self::Endpoints => None,
            Self::PodTemplate => Some("template."),
            Self::CronJob => Some("spec.jobTemplate.spec.template."),
            _ => Some("spec.template."),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
