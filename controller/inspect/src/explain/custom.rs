//! The links in an object whose kind a CRD defines: whether it is read, its hosts, and its way to a Gateway.

use nameplate_core::{
    id::Id,
    problem::{Problem, Reason},
};
use nameplate_intent::{Fqdn, Kind, Object, derive_with_details};
use serde_json::Value;

use super::{Explainer, MOST};
use crate::{
    diagnosis::{Section, State},
    hosts::unrouted_hosts,
    words::some_of,
};

impl Explainer<'_> {
    pub(super) fn custom(&self, section: &mut Section, id: &Id, object: &Value, only: Option<&Fqdn>) {
        let Some(source) = id.kind.info().source.filter(|_| self.inspector.config_unread.is_none()) else { return };
        if !self.config.has_source(source) {
            let link =
                section.broken("zone", format_args!("no zone lists the source {source}")).because(Reason::NoZone);
            link.fix(format_args!("add {source} to the sources of the zone that should have its names"));
            return;
        }
        let parsed = Object::parse(id.kind, &object.to_string()).ok();
        let (derived, details) = parsed.as_ref().map(|it| derive_with_details(&self.config, it)).unwrap_or_default();
        if !details.hosts.is_empty() {
            section.ok("hosts", some_of(&details.hosts, ", "));
        }
        if self.limit.is_some() {
            return;
        }
        let (claimed, report) = (self.index.claimed(id), self.index.report(id));
        let has_address = |(zone, key): &(_, _)| {
            let mut claims = self.index.zones()[*zone].claimants(key);
            only.is_none_or(|only| only == key.name())
                && claims.any(|(of, claim)| of == id && !claim.targets.is_empty())
        };
        let state = if claimed.iter().any(has_address) { State::Warning } else { State::Broken };
        for problem in report.problems.iter().chain(&report.remarks).take(MOST) {
            let step = match problem {
                Problem::NotAttached(_) => "parent",
                Problem::NoTarget(_) => "target",
                Problem::Unreadable(_) => "object",
                Problem::WiderView { .. } => "zone",
                // It is about a name that the route takes from a listener.
                Problem::Finding(finding) if !derived.findings.contains(finding) => "checks",
                _ => continue,
            };
            section.problem(state, step, problem.reason(), problem.explain());
        }
        let unrouted = parsed.iter().flat_map(|object| unrouted_hosts(&self.config, object));
        for (_, cause) in unrouted.filter(|(host, _)| only.is_none_or(|only| only == host)).take(MOST) {
            section.fault(state, "zone", Reason::NoZone, cause);
        }
        // The zone's section says what its families or networks leave out.
        let is_told = report.problems.iter().any(|problem| problem.reason() == Reason::NoZone);
        if claimed.is_empty() && !section.is_broken() && !is_told {
            match id.kind {
                Kind::Gateway | Kind::ListenerSet | Kind::IstioGateway if details.hosts.is_empty() => {
                    _ = section.note("hosts", "it has no name of its own; explain its routes");
                }
                _ if details.inherits_hosts => {
                    let link =
                        section.broken("hosts", "it has no hostnames, and its listeners have none that a zone takes");
                    link.fix("set spec.hostnames; a listener's wildcard needs listenerWildcards on the zone");
                }
                _ if details.hosts.is_empty() => {
                    _ = section.broken("hosts", "it asks for no name that may be published");
                }
                kind if kind.is_gateway_route() && details.unselected.is_empty() => {
                    let parents = object["spec"]["parentRefs"].as_array().into_iter().flatten().map(|parent| {
                        let namespace = parent["namespace"].as_str().unwrap_or(&id.key.namespace);
                        format!("{namespace}/{}", parent["name"].as_str().unwrap_or_default())
                    });
                    let cause =
                        format!("its zone's gateways take none of its parents: {:?}", parents.collect::<Vec<_>>());
                    section
                        .broken("zone", cause)
                        .because(Reason::NoZone)
                        .fix("correct spec.parentRefs, or the zone's gateways");
                }
                _ => {
                    let link = section.broken("zone", "its zone's labelSelector or annotationSelector leaves it out");
                    link.because(Reason::NoZone).fix("change its labels or annotations, or the selector");
                }
            }
        }
    }
}
