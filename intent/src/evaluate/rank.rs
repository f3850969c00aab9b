//! The annotations by which one claim on a name goes before another.

use super::{Evaluation, keys::readers};
use crate::{
    annotation::{Fault, NEEDS_ENDPOINTS, PRIORITY, scalar},
    config::Check,
    object::wire::ServiceSpec,
};

impl Evaluation<'_> {
    /// A bad value leaves the names alone. Were it taken as 0, an object that is meant to stand by would get traffic.
    pub(super) fn priority(&mut self) {
        let kind = self.object.kind();
        if kind.template_prefix().is_some() || readers(PRIORITY, kind).0 {
            self.details.priority = self.option(PRIORITY, Check::Priority, scalar::parse_priority).unwrap_or_default();
        }
    }

    pub(super) fn needs_endpoints(&mut self, spec: &ServiceSpec) {
        if self.option(NEEDS_ENDPOINTS, Check::NeedsEndpoints, scalar::parse_switch) != Some(true) {
            return;
        }
        let rule = match &*spec.kind {
            "ExternalName" => "has no effect, because a Service of type ExternalName has no endpoints",
            _ if spec.is_headless() => "has no effect, because a headless Service has only its ready endpoints anyway",
            _ => return self.details.needs_endpoints = true,
        };
        self.report.add(Check::NoEffect, false, self.field(NEEDS_ENDPOINTS), None, Fault::new(rule, "remove it"));
    }
}
