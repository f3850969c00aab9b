//! The area `zones`: each zone as it is from here, and as the leader finds it.

use std::sync::Arc;

use futures::future::join_all;
use kube::api::ListParams;
use nameplate_core::{
    problem::{Explanation, Reason, Reported},
    provider::{Access, Probe},
};
use nameplate_intent::config::Zone;
use nameplate_k8s::resource::Resource;

use super::Doctor;
use crate::{
    diagnosis::{Section, State},
    fetch::text,
    query,
};

impl Doctor<'_> {
    pub(super) async fn zones(&self, section: &mut Section) {
        let zones = join_all(self.inspector.config.zones.iter().map(|zone| self.zone(zone))).await;
        section.links.extend(zones.into_iter().flat_map(|zone| zone.links));
    }

    /// The links of one zone, each of which names it.
    async fn zone(&self, zone: &Zone) -> Section {
        let mut section = Section::new(zone.id());
        let is_down = self.probe(&mut section, zone).await;
        for link in &mut section.links {
            link.message = format!("zone {}: {}", zone.id(), link.message);
        }
        if is_down {
            let why = self.last_fault(zone).await.unwrap_or_else(|| Explanation {
                cause: format!("zone {}: the leader cannot use it", zone.id()),
                fix: Some("see the leader's log".into()),
            });
            section.problem(State::Broken, "leader", Reason::ZoneUnavailable, why);
        }
        section
    }

    /// Tries the zone from here, and says whether the leader finds it down.
    async fn probe(&self, section: &mut Section, zone: &Zone) -> bool {
        let Some(mut provider) = nameplate_providers::open(zone, Arc::new(|_| ())).await else {
            self.builtin(section, zone).await;
            return false;
        };
        let (probe, metrics) = tokio::join!(provider.probe(), self.leaders_metrics());
        let sample = |metric, state: Option<&str>| {
            let labels: Vec<_> = [("zone", zone.id())].into_iter().chain(state.map(|state| ("state", state))).collect();
            metrics.as_ref().ok()?.max(metric, &labels)
        };
        let is_up = sample("nameplate_zone_up", None).map(|up| up > 0.0);
        match probe {
            Ok(probe) => reached(section, &probe),
            Err(error) if self.is_in_controller() => {
                section.problem(
                    State::Broken,
                    "reach",
                    Reason::ZoneUnavailable,
                    Explanation::of_provider(&error.message),
                );
            }
            Err(error) if nameplate_providers::settings(zone).is_some_and(|it| it.is_for_want_of_access(&error)) => {
                let cause = Explanation::of_provider(&error.message).cause;
                section.unchecked("reach", format_args!("not from here: {cause}")).fix(self.inspector.in_a_pod());
            }
            // An idle leader may not have noticed yet, but the fault may as well lie between here and the server.
            Err(error) => {
                let state = if is_up == Some(true) { State::Warning } else { State::Broken };
                section.problem(state, "reach", Reason::ZoneUnavailable, Explanation::of_provider(&error.message));
            }
        }
        match is_up {
            Some(true) => {
                let count = |state| sample("nameplate_names", Some(state)).unwrap_or_default();
                let (published, pending, blocked) = (count("published"), count("pending"), count("blocked"));
                let message =
                    format!("the leader has {published} names published, {pending} pending and {blocked} blocked");
                if blocked > 0.0 {
                    section
                        .warn("names", message)
                        .fix("`nameplate plan` lists the blocked ones, and their objects have Events");
                } else {
                    section.ok("names", message);
                }
            }
            None if metrics.is_ok() => {
                let link = section.warn("leader", "the leader's config has no such zone");
                link.fix("upgrade the release with this config, or wait for its rollout");
            }
            Some(false) | None => {}
        }
        is_up == Some(false)
    }

    async fn builtin(&self, section: &mut Section, zone: &Zone) {
        let servers = self.inspector.builtin_servers().await;
        for server in &servers {
            match query::serves(&server.to_string(), &zone.name).await {
                Ok(()) => section.ok("built-in", format_args!("{server} answers")),
                Err(cause) => {
                    let link = section.broken("built-in", cause).because(Reason::ZoneUnavailable);
                    link.fix("check that the replica has this config, and that networkPolicy.dnsFrom lets this pod in");
                }
            }
        }
        if servers.is_empty() {
            let labels = [("zone", zone.id()), ("state", "published")];
            match self.leaders_metrics().await.as_ref().map(|scrape| scrape.max("nameplate_names", &labels)) {
                Ok(Some(names)) => section.ok("built-in", format_args!("the leader serves {names} names")),
                Ok(None) => _ = section.warn("built-in", "the leader's config has no such zone"),
                Err(cause) => _ = section.unchecked("built-in", cause),
            }
        }
    }

    /// The cause of the zone's fault, as the leader last put it in an Event.
    async fn last_fault(&self, zone: &Zone) -> Option<Explanation> {
        let params = ListParams::default().fields(&format!(
            "reason={},source={}",
            Reason::ZoneUnavailable,
            nameplate_k8s::api::MANAGER
        ));
        let events = self.inspector.list(&Resource::v1("", "events"), None, params).await.ok()?;
        let faults = events.iter().filter_map(|event| {
            let fault = Reported::parse(Reason::ZoneUnavailable, text(event, "/message")).into_iter().next()?;
            (fault.zone.as_deref() == Some(zone.id())).then(|| (text(event, "/lastTimestamp"), fault.explanation))
        });
        faults.max_by_key(|(at, _)| *at).map(|(_, why)| why)
    }
}

fn reached(section: &mut Section, probe: &Probe) {
    let reading = if probe.lists { "it can be listed" } else { "it is read name by name" };
    section.ok("reach", format_args!("{} answers, and {reading}", probe.service));
    match &probe.writes {
        Access::Allowed => section.ok("rights", "markers may be written"),
        Access::Denied(cause) => {
            _ = section.problem(State::Broken, "rights", Reason::ZoneUnavailable, Explanation::of_provider(cause));
        }
        Access::Unknown => _ = section.note("rights", "only a real write could tell whether it may be written"),
    }
}
