//! The pods that have started without the name that they ask for.

use std::collections::BTreeMap;

use nameplate_core::problem::Reason;
use nameplate_intent::Kind;

use super::{Doctor, no_metric};
use crate::{diagnosis::Section, words::some_of};

const STEP: &str = "unstamped";
const METRIC: &str = "nameplate_unstamped_pods";
/// How many namespaces are looked up, to tell whether admission sees them.
const MOST_NAMESPACES: usize = 20;
const NONE: &str = "every pod has the hostname and the subdomain that it asks for";

fn count(pods: impl std::fmt::Display, is_one: bool) -> String {
    let (noun, verb) = if is_one { ("pod lacks", "it asks") } else { ("pods lack", "they ask") };
    format!("{pods} unstamped {noun} the name that {verb} for")
}

impl Doctor<'_> {
    pub(super) async fn unstamped(&self, section: &mut Section) {
        let fix = if self.inspector.config.repair.unstamped_pods {
            "recreate those that have no owner, run once or were edited, which repair leaves alone; what holds up the \
             others is in kubectl get events -A --field-selector reason=Unrepaired"
        } else {
            "recreate them, or have that done with repair: {unstampedPods: true}"
        };
        let Ok(index) = self.inspector.pod_index().await else { return self.count_by_metric(section, fix).await };
        let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
        for pod in index.objects().pods.unstamped() {
            by_namespace.entry(&*pod.namespace).or_default().push(pod);
        }
        if by_namespace.is_empty() {
            return section.ok(STEP, NONE);
        }
        let mutating = self.configurations.iter().find_map(|[_, mutating]| mutating.as_ref());
        let mut seen = Vec::new();
        for (at, (namespace, mut pods)) in by_namespace.into_iter().enumerate() {
            pods.sort();
            let why = match mutating.filter(|_| at < MOST_NAMESPACES) {
                Some(configuration) => self.inspector.left_out(configuration, Kind::Pod, namespace).await,
                None => None,
            };
            let Some(why) = why else {
                seen.extend(pods);
                continue;
            };
            let message =
                format_args!("{} ({}): {}", count(pods.len(), pods.len() == 1), some_of(&pods, ", "), why.cause);
            section.warn(STEP, message).because(Reason::Unstamped).fix(why.fix.unwrap_or_default());
        }
        if !seen.is_empty() {
            let message = format_args!("{}: {}", count(seen.len(), seen.len() == 1), some_of(&seen, ", "));
            section.warn(STEP, message).because(Reason::Unstamped).fix(fix);
        }
    }

    /// For someone who may not list every pod.
    async fn count_by_metric(&self, section: &mut Section, fix: &str) {
        match self.leaders_metrics().await.as_ref().map(|scrape| scrape.max(METRIC, &[])) {
            Ok(Some(pods)) if pods > 0.0 => {
                _ = section.warn(STEP, count(pods, pods < 2.0)).because(Reason::Unstamped).fix(fix);
            }
            Ok(Some(_)) => section.ok(STEP, NONE),
            Ok(None) => no_metric(section, STEP, "the leader", METRIC),
            Err(cause) => _ = section.unchecked(STEP, cause),
        }
    }
}
