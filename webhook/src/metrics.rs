//! The metrics `nameplate_admission_*`. Every label comes from a fixed set.

use std::time::Duration;

use nameplate_intent::{
    Kind,
    config::{Check, Level},
};
use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Registry, Unit},
};
use strum::{IntoStaticStr, VariantArray};

use crate::{service::Webhook, verdict::Verdict};

type Labels<const N: usize> = [(&'static str, &'static str); N];

/// The label `reason` of a request that got no verdict.
#[derive(Clone, Copy, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum RefusalReason {
    ContentType,
    TooLarge,
    Slow,
    Busy,
    Malformed,
}

pub struct Metrics {
    reviews: Family<Labels<3>, Counter>,
    findings: Family<Labels<2>, Counter>,
    refusals: Family<Labels<1>, Counter>,
    duration: Family<Labels<1>, Histogram, fn() -> Histogram>,
}

impl Metrics {
    pub fn new(registry: &mut Registry) -> Self {
        let metrics = Self {
            reviews: Family::default(),
            findings: Family::default(),
            refusals: Family::default(),
            duration: Family::new_with_constructor(|| Histogram::new(exponential_buckets(25e-6, 2.0, 18))),
        };
        registry.register("nameplate_admission_reviews", "Reviews answered", metrics.reviews.clone());
        registry.register("nameplate_admission_findings", "Denials and warnings given", metrics.findings.clone());
        registry.register("nameplate_admission_refusals", "Requests that got no verdict", metrics.refusals.clone());
        let help = "Time from a review's headers to its answer";
        registry.register_with_unit("nameplate_admission_duration", help, Unit::Seconds, metrics.duration.clone());

        // Prometheus computes a rate from two samples, so it would miss the first event of a series that did not start
        // at zero.
        for &webhook in Webhook::VARIANTS {
            drop(metrics.duration.get_or_create(&[label(webhook)]));
        }
        for check in Check::ALL {
            for level in [Level::Deny, Level::Warn] {
                drop(metrics.findings.get_or_create(&finding(check, level)));
            }
        }
        for reason in RefusalReason::VARIANTS {
            drop(metrics.refusals.get_or_create(&[("reason", reason.into())]));
        }
        metrics
    }

    pub fn reviewed(&self, webhook: Webhook, kind: Option<Kind>, verdict: &Verdict, time: Duration) {
        let kind = kind.map_or("other", Kind::as_str);
        self.reviews.get_or_create(&[label(webhook), ("kind", kind), ("verdict", verdict.outcome())]).inc();
        for found in &verdict.findings {
            self.findings.get_or_create(&finding(found.check, found.level)).inc();
        }
        self.duration.get_or_create(&[label(webhook)]).observe(time.as_secs_f64());
    }

    pub fn refused(&self, reason: RefusalReason) {
        self.refusals.get_or_create(&[("reason", reason.into())]).inc();
    }
}

fn label(webhook: Webhook) -> (&'static str, &'static str) {
    ("webhook", webhook.into())
}

fn finding(check: Check, level: Level) -> Labels<2> {
    [("check", check.as_str()), ("level", level.into())]
}
