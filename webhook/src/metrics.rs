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

use crate::service::{Verdict, Webhook};

type Labels<const N: usize> = [(&'static str, &'static str); N];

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

        // A series that starts at zero shows its first event in a rate.
        for webhook in [Webhook::Validate, Webhook::Mutate] {
            drop(metrics.duration.get_or_create(&[label(webhook)]));
        }
        for check in Check::ALL {
            for level in [Level::Deny, Level::Warn] {
                drop(metrics.findings.get_or_create(&finding(check, level)));
            }
        }
        for reason in ["content-type", "too-large", "slow", "busy", "malformed"] {
            drop(metrics.refusals.get_or_create(&[("reason", reason)]));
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

    pub fn refused(&self, reason: &'static str) {
        self.refusals.get_or_create(&[("reason", reason)]).inc();
    }
}

fn label(webhook: Webhook) -> (&'static str, &'static str) {
    match webhook {
        Webhook::Validate => ("webhook", "validate"),
        Webhook::Mutate => ("webhook", "mutate"),
    }
}

fn finding(check: Check, level: Level) -> Labels<2> {
    [("check", check.as_str()), ("level", if level == Level::Deny { "deny" } else { "warn" })]
}
