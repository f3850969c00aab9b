//! The links in an object: its annotations, the checks, and which zones take its names.

use nameplate_core::{
    id::{Id, Key},
    problem::{Problem, Reason},
};
use nameplate_intent::{
    Derived, Finding, Fqdn, Kind, Object, annotation,
    config::{Check, Mode, Source},
};
use nameplate_sources::{listed_names, report::Report};
use serde_json::Value;

use super::{Explainer, MOST, cluster_dns::Names, status::LeaderReport};
use crate::{
    diagnosis::{Section, State},
    fetch::{self, pairs, text},
    hosts::{Hosts, open_config},
    words::some_of,
};

pub fn title(kind: Kind, object: &Value) -> String {
    format!("{kind} {}/{}", fetch::namespace(object), fetch::name(object))
}

pub fn finding(section: &mut Section, state: State, finding: &Finding) {
    let message = format!("{}: {} [{}]", finding.field, finding.problem(), finding.check);
    let step = if finding.is_unrouted() { "zone" } else { "checks" };
    section.add(state, step, message).because(Reason::of(finding)).fix(&finding.fix);
}

impl Explainer<'_> {
    /// A pod, a Service, an Ingress, Endpoints or a slice, with all its names or `only` one.
    pub(super) async fn object(&mut self, kind: Kind, object: &Value, only: Option<&Fqdn>) -> Vec<Section> {
        let mut section = Section::new(title(kind, object));
        let key = Key::new(fetch::namespace(object), fetch::name(object));
        let derived = self.derive(kind, object);
        let annotated = self.annotations(&mut section, object, "");
        let has_field_name = derived.intent.hostname.is_some() && derived.intent.subdomain.is_some();
        if kind == Kind::Pod && !annotated {
            self.unannotated(&mut section, object, &derived, has_field_name).await;
        } else {
            self.checks(&mut section, &key.namespace, &derived, only);
        }
        if kind == Kind::Service && section.links.is_empty() {
            section.note("annotation", "it has none that Nameplate reads, so it has only its names below svc");
        }

        // A name that was asked for in a list does not depend on a headless Service.
        let is_listed = only.is_some_and(|name| listed_names(&derived.intent).any(|it| it == name));
        let mut names = Vec::new();
        match kind {
            Kind::Pod if has_ended(&mut section, object) => return vec![section],
            Kind::Pod if has_field_name && !is_listed => names = self.member(&mut section, object, &derived).await,
            Kind::Pod if listed_names(&derived.intent).next().is_none() && !section.is_broken() => {
                let link =
                    section.broken("subdomain", "the pod has no DNS name, which takes a hostname and a subdomain");
                link.because(Reason::NoEffect)
                    .fix(format_args!("set {} to the name of a headless Service", annotation::SUBDOMAIN));
            }
            Kind::Service if !is_listed => names = self.service(&mut section, &key, object).await,
            Kind::Endpoints | Kind::EndpointSlice => names = self.endpoints(&mut section, kind, object, &derived).await,
            Kind::Ingress => self.hosts(&mut section, &key, object, only),
            _ if kind.is_custom() => self.custom(&mut section, &key.of(kind), object, only),
            _ => {}
        }
        // Endpoints ask for nothing themselves: their names are their Service's.
        if kind.has_map() {
            return self.with_names(section, None, names, only, &LeaderReport::default()).await;
        }
        self.finish(section, &key.of(kind), object, names, only).await
    }

    pub(super) async fn node(&mut self, node: &Value, only: Option<&Fqdn>) -> Vec<Section> {
        let id = Key::new("", fetch::name(node)).of(Kind::Node);
        let mut section = Section::new(&id);
        let addresses = fetch::items(node, "/status/addresses").iter();
        let addresses: Vec<_> = addresses.map(|it| format!("{} {}", text(it, "/type"), text(it, "/address"))).collect();
        section.ok("addresses", if addresses.is_empty() { "none".into() } else { addresses.join(", ") });
        let config = &self.inspector.config;
        if self.limit.is_none() && !config.has_source(Source::Nodes) {
            let link = section.broken("zone", "no zone lists the source nodes");
            link.because(Reason::NoZone).fix("add nodes to the sources of the zone that holds the nodes' domain");
        } else if config.mode == Mode::Audit {
            section.broken("mode", "the mode is audit, so nothing is published").fix("set mode: enforce");
        }
        self.finish(section, &id, node, Vec::new(), only).await
    }

    pub(super) fn derive(&self, kind: Kind, object: &Value) -> Derived {
        let Ok(object) = Object::parse(kind, &object.to_string()) else { return Derived::default() };
        let (mut derived, details) = nameplate_intent::derive_with_details(&self.config, &object);
        // Here it does not matter which view or type a name has.
        derived
            .intent
            .external
            .extend(details.hosts.into_iter().chain(details.records.iter().map(|it| it.key.name().clone())));
        // With the release's config out of reach, a finding counts only if it depends neither on the zones nor on
        // whether external-dns's annotations are read.
        if self.inspector.config_unread.is_some() {
            let without = nameplate_intent::derive(&open_config(false), &object).findings;
            derived.findings.retain(|found| !found.is_unrouted() && without.contains(found));
        }
        derived
    }

    /// Lists our annotations in the metadata below `pointer`, and says whether there are any.
    pub(super) fn annotations(&self, section: &mut Section, object: &Value, pointer: &str) -> bool {
        let before = section.links.len();
        let all = pairs(object, &format!("{pointer}/metadata/annotations"));
        for (key, value) in all.filter(|(key, _)| annotation::is_ours(&self.config, key)) {
            let shown = &value[..value.floor_char_boundary(200)];
            let line = format!("{key}: {shown}{}", if shown == value { "" } else { "…" });
            if annotation::is_ours(&self.inspector.config, key) {
                section.ok("annotation", line);
            } else {
                section.unchecked("annotation", format_args!("{line}, which counts only with externalDnsAnnotations"));
            }
        }
        section.links.len() > before
    }

    pub(super) fn checks(&self, section: &mut Section, namespace: &str, derived: &Derived, only: Option<&Fqdn>) {
        let Derived { intent, findings, .. } = derived;
        let has_names = intent.subdomain.is_some() || intent.map.is_some() || listed_names(intent).next().is_some();
        let is_claimed = |name: &Fqdn| self.claimants(name).next().is_some();
        for found in findings.iter().take(MOST) {
            // A fault in one entry of a list leaves the others alone.
            let is_spared = only.is_some_and(|name| {
                is_claimed(name) || (!found.is_unrouted() && listed_names(intent).any(|listed| listed == name))
            });
            let is_cause = found.withheld || (found.check == Check::NoEffect && !has_names);
            finding(section, if is_cause && !is_spared { State::Broken } else { State::Warning }, found);
        }
        if findings.is_empty() && !section.links.is_empty() {
            let by = if self.inspector.config_unread.is_some() { " under the default config" } else { "" };
            section.ok("checks", format_args!("all pass{by}"));
        }
        if self.config.rules(namespace).mode() == Mode::Audit && !section.links.is_empty() {
            let message =
                format_args!("the namespace {namespace} is in audit mode, so nothing is stamped or published");
            section.broken("mode", message).fix("set mode: enforce for it in the config");
        }
    }

    /// An Ingress has not asked for us, so the controller is silent about hosts that no zone takes.
    fn hosts(&self, section: &mut Section, key: &Key, ingress: &Value, only: Option<&Fqdn>) {
        let config = &self.inspector.config;
        let mut hosts = Hosts::of(&open_config(self.config.external_dns_annotations), ingress);
        if self.inspector.config_unread.is_some() {
            hosts.names.extend(Hosts::of(&open_config(false), ingress).names);
        }
        if !hosts.names.is_empty() {
            section.ok("hosts", some_of(&hosts.names, ", "));
        } else if !section.is_broken() {
            section.broken("hosts", "its rules name no host that may be published").fix("set spec.rules[].host");
        }
        let claimed = self.index.claimed(&key.of(Kind::Ingress));
        let state = if claimed.is_empty() || only.is_some() { State::Broken } else { State::Warning };
        let asked = hosts.names.iter().filter(|host| self.limit.is_none() && only.is_none_or(|only| only == *host));
        for cause in asked.filter_map(|host| hosts.unrouted(config, host)).take(MOST) {
            section
                .fault(state, "zone", Reason::NoZone, cause)
                .fix(config.zone_advice(Source::Ingress, &key.namespace));
        }
    }

    /// Adds what the index and the leader have to say, and then the names.
    async fn finish(
        &mut self,
        mut section: Section,
        id: &Id,
        object: &Value,
        mut names: Names,
        only: Option<&Fqdn>,
    ) -> Vec<Section> {
        names.extend_from_slice(self.index.claimed(id));
        names.extend(self.index.pointers(id));
        let report = if self.limit.is_none() { self.index.report(id) } else { Report::default() };
        // The findings have their links already.
        let is_new =
            |it: &&Problem| !matches!(it, Problem::Finding(_)) && only.is_none_or(|name| it.name() == Some(name));
        for problem in report.problems.iter().chain(&report.remarks).filter(is_new).take(MOST) {
            let state = match problem.reason() {
                Reason::NameSkipped if !names.is_empty() => State::Warning,
                Reason::NoZone | Reason::NameSkipped | Reason::Refused => State::Broken,
                _ => continue,
            };
            section.problem(state, "zone", problem.reason(), problem.explain());
        }
        let reported = self.status(&mut section, id, object).await;
        let mut sections = self.with_names(section, Some(id), names, only, &reported).await;
        reported.conclude(&mut sections, only);
        sections
    }

    async fn with_names(
        &mut self,
        mut section: Section,
        id: Option<&Id>,
        mut names: Names,
        only: Option<&Fqdn>,
        reported: &LeaderReport,
    ) -> Vec<Section> {
        if let Some(cause) = &self.limit {
            match self.leaders_word(&mut section, id, only).filter(|_| id.is_some()) {
                Some(0) if id.is_some_and(|id| id.kind.has_hosts()) && !section.is_broken() => {
                    section.fault(State::Broken, "leader", Reason::NoZone, "no zone takes its hosts");
                }
                Some(_) => {}
                None => {
                    _ = section.unchecked("zone", cause).fix("ask someone who may read the whole cluster to run this");
                }
            }
            return vec![section];
        }
        names.retain(|(_, key)| only.is_none_or(|only| only == key.name()));
        if names.len() > MOST {
            let message = format_args!("only {MOST} of its {} names are followed", names.len());
            section.unchecked("zone", message).fix("explain the others by name, or run `nameplate plan`");
        }
        let mut sections = vec![section];
        for (zone, name) in names.iter().take(MOST) {
            sections.push(self.in_zone(*zone, name, id, reported).await);
        }
        sections
    }
}

/// Finished and terminating pods have no names.
fn has_ended(section: &mut Section, pod: &Value) -> bool {
    let how = match text(pod, "/status/phase") {
        "Succeeded" | "Failed" => "has finished",
        _ if !pod["metadata"]["deletionTimestamp"].is_null() => "is terminating",
        _ => return false,
    };
    let link = section.broken("pod", format_args!("the pod {how}, so it has no names"));
    link.because(Reason::NoAddress).fix("explain the pod that takes its place");
    true
}
