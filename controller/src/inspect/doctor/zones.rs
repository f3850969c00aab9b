//! The area `zones`: each zone as it is from here, and as the leader finds it.

use std::sync::Arc;

use futures::future::join_all;
use kube::api::ListParams;
use nameplate_intent::config::{Backend, Zone};

use super::Doctor;
use crate::{
    inspect::{
        Section, State,
        fetch::{Collection, text},
        query,
    },
    provider::{self, Access, ErrorKind, Probe},
    status::Reason,
};

/// Whether a failure is only what to expect outside the controller's pod.
fn is_for_want_of_access(zone: &Zone, error: &provider::Error) -> bool {
    match zone.backend() {
        Backend::Rfc2136(settings) => std::fs::File::open(&settings.key_file).is_err(),
        Backend::Route53(_) => error.kind == ErrorKind::Denied,
        Backend::ExternalDnsWebhook(_) | Backend::Builtin => error.kind == ErrorKind::Unreachable,
    }
}

impl Doctor<'_> {
    pub(super) async fn zones(&self, section: &mut Section) {
        let zones = join_all(self.inspector.config.zones.iter().map(|zone| self.zone(zone))).await;
        for mut zone in zones {
            for link in zone.links.iter_mut().filter(|link| !link.message.starts_with("zone ")) {
                link.message = format!("zone {}: {}", zone.title, link.message);
            }
            section.links.extend(zone.links);
        }
    }

    async fn zone(&self, zone: &Zone) -> Section {
        let mut section = Section::new(zone.id());
        let Some(mut provider) = provider::open(zone, Arc::new(|_| ())).await else {
            self.builtin(&mut section, zone).await;
            return section;
        };
        let (probe, metrics) = tokio::join!(provider.probe(), self.leaders_metrics());
        let sample = |metric, state: Option<&str>| {
            let labels: Vec<_> = [("zone", zone.id())].into_iter().chain(state.map(|state| ("state", state))).collect();
            metrics.as_ref().ok()?.max(metric, &labels)
        };
        let is_up = sample("nameplate_zone_up", None).map(|up| up > 0.0);
        match probe {
            Ok(probe) => reached(&mut section, &probe),
            Err(error) if self.is_in_controller() => {
                section.told(State::Broken, "reach", Reason::ZoneUnavailable, &error.message);
            }
            Err(error) if is_for_want_of_access(zone, &error) => {
                let cause = error.message.split("; ").next().unwrap_or_default();
                section.unchecked("reach", format_args!("not from here: {cause}")).fix(self.inspector.in_a_pod());
            }
            // An idle leader may not have noticed yet, but the fault may as well lie between here and the server.
            Err(error) => {
                let state = if is_up == Some(true) { State::Warning } else { State::Broken };
                section.told(state, "reach", Reason::ZoneUnavailable, &error.message);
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
            Some(false) => {
                let message = self
                    .last_fault(zone)
                    .await
                    .unwrap_or_else(|| "the leader cannot use it; see the leader's log".into());
                section.told(State::Broken, "leader", Reason::ZoneUnavailable, &message);
            }
            None if metrics.is_ok() => {
                let link = section.warn("leader", "the leader's config has no such zone");
                link.fix("upgrade the release with this config, or wait for its rollout");
            }
            None => {}
        }
        section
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
    async fn last_fault(&self, zone: &Zone) -> Option<String> {
        let params =
            ListParams::default().fields(&format!("reason={},source={}", Reason::ZoneUnavailable, crate::api::MANAGER));
        let events = self.inspector.list(&Collection::new("", "events"), None, params).await.ok()?;
        let ours = events.iter().filter(|event| text(event, "/message").starts_with(&format!("zone {}:", zone.id())));
        ours.max_by_key(|event| text(event, "/lastTimestamp")).map(|event| text(event, "/message").into())
    }
}

fn reached(section: &mut Section, probe: &Probe) {
    let reading = if probe.lists { "it can be listed" } else { "it is read name by name" };
    section.ok("reach", format_args!("{} answers, and {reading}", probe.service));
    match &probe.writes {
        Access::Allowed => section.ok("rights", "markers may be written"),
        Access::Denied(cause) => _ = section.told(State::Broken, "rights", Reason::ZoneUnavailable, cause),
        Access::Unknown => _ = section.note("rights", "only a real write could tell whether it may be written"),
    }
}
