//! The table of the kinds of object that Nameplate reads.
//!
//! Everything that depends on a kind's name or place in the API follows from its row: the controller's watches, how the
//! webhook and `nameplate check` decode it, and the spellings that `nameplate explain` takes. The chart's rights and
//! match conditions are tested against it.

#[cfg(test)]
mod tests;

use std::fmt;

use serde::Serialize;
use strum::VariantArray;

use crate::{
    config::{Config, Source, Zone},
    ledger::Format,
};

/// A kind of object that Nameplate reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, VariantArray)]
#[expect(missing_docs, reason = "each variant without a comment is the Kubernetes kind of its name")]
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
    EndpointSlice,
    // Admission judges the kinds above this line, and none below it.
    Node,
    /// A ConfigMap that holds a page of the ledger, in format 1.
    LedgerV1,
    /// A ConfigMap that holds a page of the ledger, in format 2.
    LedgerV2,
}

/// One kind's row in the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KindInfo {
    /// The kind's name in a manifest.
    pub name: &'static str,
    /// Its API group, which is empty for the core group.
    pub group: &'static str,
    /// The versions that Nameplate can read, the preferred one first.
    pub versions: &'static [&'static str],
    /// Its name in URLs, RBAC rules, logs and metrics.
    pub plural: &'static str,
    /// kubectl's short name for it.
    pub short: Option<&'static str>,
    /// Where its objects are.
    pub scope: Scope,
    /// Whether a CRD defines it, so that a cluster may lack it, or serve it at any of its versions.
    pub is_custom: bool,
    /// Where the rules find its fields. `None` if admission does not judge it.
    pub(crate) layout: Option<Layout>,
    /// How the controller watches it, if it ever does.
    pub watch: Option<Watch>,
    /// Whether the controller writes the condition `nameplate.dev/Published` into its status.
    pub has_condition: bool,
}

/// Where the objects of a kind are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// In every namespace.
    Namespaces,
    /// In the release's own namespace.
    Release,
    /// In no namespace.
    Cluster,
}

/// Where the fields that the rules read stand in an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    Pod,
    /// A pod template at `spec.template`.
    Workload,
    CronJob,
    PodTemplate,
    Service,
    Ingress,
    Endpoints,
    EndpointSlice,
}

/// How the controller lists and watches a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Watch {
    need: Need,
    /// A field selector, by which the API server leaves out objects that can never matter.
    pub fields: Option<&'static str>,
    /// A label selector, likewise.
    pub labels: Option<&'static str>,
    /// Whether only the objects' metadata is read.
    pub metadata_only: bool,
    /// The most objects in one page of a list. One page is all that is ever held of unrelated objects.
    pub page_size: u32,
}

/// Which configs need a kind watched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Need {
    Always,
    /// Those in which a zone lists one of these sources.
    Sources(&'static [Source]),
    /// Those in which a zone keeps a ledger.
    Ledger,
}

const fn watch(need: Need) -> Watch {
    Watch { need, fields: None, labels: None, metadata_only: false, page_size: 200 }
}

/// A namespaced kind that Kubernetes itself serves at `v1`, and that is neither judged nor watched.
const fn row(name: &'static str, group: &'static str, plural: &'static str, short: Option<&'static str>) -> KindInfo {
    KindInfo {
        name,
        group,
        versions: &["v1"],
        plural,
        short,
        scope: Scope::Namespaces,
        is_custom: false,
        layout: None,
        watch: None,
        has_condition: false,
    }
}

const fn judged(layout: Layout, row: KindInfo) -> KindInfo {
    KindInfo { layout: Some(layout), ..row }
}

const fn ledger(format: Format) -> KindInfo {
    // A ConfigMap can hold 1 MiB, so few of them go into one answer.
    let watch = Some(Watch { labels: Some(format.label()), page_size: 16, ..watch(Need::Ledger) });
    KindInfo { scope: Scope::Release, watch, ..row("ConfigMap", "", "configmaps", None) }
}

/// How many kinds admission judges.
const JUDGED: usize = {
    let mut count = 0;
    while Kind::VARIANTS[count].info().layout.is_some() {
        count += 1;
    }
    count
};

impl Kind {
    /// Every kind that admission and `nameplate check` judge.
    pub const ALL: [Self; JUDGED] = *Self::VARIANTS.first_chunk().unwrap();

    /// The kind's row in the table.
    pub const fn info(self) -> KindInfo {
        use Layout::Workload;
        match self {
            Self::Pod => KindInfo {
                watch: Some(Watch {
                    fields: Some("status.phase!=Succeeded,status.phase!=Failed"),
                    ..watch(Need::Always)
                }),
                has_condition: true,
                ..judged(Layout::Pod, row("Pod", "", "pods", Some("po")))
            },
            Self::Deployment => judged(Workload, row("Deployment", "apps", "deployments", Some("deploy"))),
            Self::ReplicaSet => judged(Workload, row("ReplicaSet", "apps", "replicasets", Some("rs"))),
            Self::StatefulSet => judged(Workload, row("StatefulSet", "apps", "statefulsets", Some("sts"))),
            Self::DaemonSet => judged(Workload, row("DaemonSet", "apps", "daemonsets", Some("ds"))),
            Self::Job => judged(Workload, row("Job", "batch", "jobs", None)),
            Self::CronJob => judged(Layout::CronJob, row("CronJob", "batch", "cronjobs", Some("cj"))),
            Self::ReplicationController => {
                judged(Workload, row("ReplicationController", "", "replicationcontrollers", Some("rc")))
            }
            Self::PodTemplate => judged(Layout::PodTemplate, row("PodTemplate", "", "podtemplates", None)),
            Self::Service => KindInfo {
                watch: Some(watch(Need::Always)),
                has_condition: true,
                ..judged(Layout::Service, row("Service", "", "services", Some("svc")))
            },
            Self::Ingress => KindInfo {
                watch: Some(watch(Need::Sources(&[Source::Ingress]))),
                ..judged(Layout::Ingress, row("Ingress", "networking.k8s.io", "ingresses", Some("ing")))
            },
            Self::Endpoints => KindInfo {
                watch: Some(Watch { metadata_only: true, ..watch(Need::Always) }),
                ..judged(Layout::Endpoints, row("Endpoints", "", "endpoints", Some("ep")))
            },
            Self::EndpointSlice => KindInfo {
                watch: Some(watch(Need::Always)),
                ..judged(Layout::EndpointSlice, row("EndpointSlice", "discovery.k8s.io", "endpointslices", None))
            },
            Self::Node => KindInfo {
                scope: Scope::Cluster,
                watch: Some(watch(Need::Sources(&[Source::Annotations, Source::Nodes]))),
                ..row("Node", "", "nodes", Some("no"))
            },
            Self::LedgerV1 => ledger(Format::V1),
            Self::LedgerV2 => ledger(Format::V2),
        }
    }

    /// The kind of this name in this API group, which is empty for the core group, if admission judges it.
    pub fn find(group: &str, name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.as_str() == name && kind.group() == group)
    }

    /// The kinds that a controller with this config watches.
    pub fn watched(config: &Config) -> Vec<Self> {
        let is_needed = |watch: Watch| match watch.need {
            Need::Always => true,
            Need::Sources(sources) => sources.iter().any(|source| config.has_source(*source)),
            Need::Ledger => config.zones.iter().any(Zone::uses_ledger),
        };
        Self::VARIANTS.iter().copied().filter(|kind| kind.info().watch.is_some_and(is_needed)).collect()
    }

    /// The kind's name in a manifest.
    pub fn as_str(self) -> &'static str {
        self.info().name
    }

    /// Its API group, which is empty for the core group.
    pub fn group(self) -> &'static str {
        self.info().group
    }

    /// Its name in URLs, RBAC rules, logs and metrics.
    pub fn plural(self) -> &'static str {
        self.info().plural
    }

    /// Its `apiVersion`, at the preferred version.
    pub fn api_version(self) -> String {
        let KindInfo { group, versions, .. } = self.info();
        if group.is_empty() { versions[0].into() } else { format!("{group}/{}", versions[0]) }
    }

    /// Whether kubectl takes `word`, in lower case, for this kind.
    pub fn is_called(self, word: &str) -> bool {
        let KindInfo { name, plural, short, .. } = self.info();
        name.eq_ignore_ascii_case(word) || plural == word || short == Some(word)
    }

    /// What stands before `metadata` and `spec` in the paths of its pod template, if it has one.
    pub fn template_prefix(self) -> Option<&'static str> {
        match self.info().layout? {
            Layout::Workload => Some("spec.template."),
            Layout::CronJob => Some("spec.jobTemplate.spec.template."),
            Layout::PodTemplate => Some("template."),
            Layout::Pod | Layout::Service | Layout::Ingress | Layout::Endpoints | Layout::EndpointSlice => None,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
