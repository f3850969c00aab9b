//! From a DNS name back to the objects that ask for it, or that were meant to.

use std::collections::BTreeSet;

use nameplate_core::{
    id::{Id, Key},
    problem::{Problem, Reason},
};
use nameplate_intent::{Config, Fqdn, Kind, Label, RecordType, SetKey, annotation, config::Source};
use nameplate_k8s::resource::Resource;
use nameplate_sources::{service_name, zone::ZoneIndex};
use serde_json::Value;

use super::{Explainer, MOST, status::LeaderReport};
use crate::{
    diagnosis::{Section, State},
    fetch::{self, pairs},
    words::some_of,
};

/// Replicas that share a name fail alike.
const SHOWN: usize = 5;
/// Where an annotation with a name in it is looked for when the index knows of none.
const SCANNED: [Kind; 6] =
    [Kind::Service, Kind::Ingress, Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet, Kind::Pod];

/// The Service of a name below `svc`, in the cluster domain or a headless zone, and the labels in front of it.
fn below_service<'a>(config: &Config, name: &'a Fqdn) -> Option<(Key, Option<&'a str>)> {
    let zones = config.zones.iter().filter(|zone| zone.reserves(name)).map(|zone| &zone.name);
    let (service, labels) = zones.chain([&config.cluster_domain]).find_map(|zone| service_name::split(name, zone))?;
    [&service.namespace, &service.name].iter().all(|label| Label::parse(label).is_ok()).then_some((service, labels))
}

/// The one namespace that is most likely to explain `name`.
pub fn namespace(config: &Config, name: &Fqdn, home: &str) -> String {
    below_service(config, name).map_or_else(|| home.into(), |(service, _)| service.namespace.to_string())
}

fn mentions(text: &str, name: &Fqdn) -> bool {
    let words = text.split(|c: char| !(c.is_ascii_alphanumeric() || "-_.*".contains(c)));
    words.map(|word| word.trim_end_matches('.')).any(|word| word.eq_ignore_ascii_case(name.as_str()))
}

impl Explainer<'_> {
    pub(super) async fn name(&mut self, typed: &Fqdn, home: &str) -> Vec<Section> {
        let name = self.complete(typed, home);
        let mut section = Section::new(&name);
        if name != *typed {
            section.note("name", format_args!("{typed} is taken as short for this"));
        }
        let rest = match below_service(&self.inspector.config, &name) {
            Some(_) if !self.sees_cluster_dns(&mut section) => Vec::new(),
            Some((service, labels)) => self.below(&mut section, &name, &service, labels).await,
            None => self.asked(&mut section, &name).await,
        };
        [section].into_iter().chain(rest).filter(|section| !section.links.is_empty()).collect()
    }

    /// Completes a short name as a pod's search path in `home` would, or in the one namespace that has such a
    /// Service, or as a Node's name is completed.
    fn complete(&self, typed: &Fqdn, home: &str) -> Fqdn {
        let config = &self.inspector.config;
        let is_full = config
            .zones
            .iter()
            .map(|zone| &zone.name)
            .chain([&config.cluster_domain])
            .any(|zone| typed.is_within(zone));
        let service = typed.as_str().rsplit('.').next();
        let namesakes = self.index.objects().services.keys().filter(|key| Some(&*key.name) == service);
        let elsewhere = match namesakes.collect::<Vec<_>>()[..] {
            [only] => &only.namespace,
            _ => home,
        };
        let in_cluster = [
            format!("{typed}.{home}.svc"),
            format!("{typed}.svc"),
            typed.to_string(),
            format!("{typed}.{elsewhere}.svc"),
        ];
        let in_cluster =
            in_cluster.iter().filter_map(|labels| config.cluster_domain.child(labels).ok()).filter(|name| {
                below_service(config, name).is_some_and(|(service, labels)| {
                    let objects = self.index.objects();
                    let is_known = objects.services.contains_key(&service) || objects.pods.has_members(&service);
                    (is_known && labels.is_none_or(|labels| labels.starts_with('_') || !labels.contains('.')))
                        || name.labels_before(&config.cluster_domain) == Some(typed.as_str())
                })
            });
        let of_node = self.index.zones().each().filter_map(|zone| {
            zone.config
                .node_domain()
                .child(typed.as_str())
                .ok()
                .filter(|name| zone.claimants(&SetKey::from(name)).next().is_some())
        });
        in_cluster.chain(of_node).next().filter(|_| !is_full).unwrap_or_else(|| typed.clone())
    }

    /// A name of cluster DNS, or of a zone with the source `headless`.
    async fn below(&mut self, section: &mut Section, name: &Fqdn, service: &Key, labels: Option<&str>) -> Vec<Section> {
        let host = labels.and_then(|labels| Label::parse(labels).ok());
        let named = self.endpoints_of(service).filter(|endpoint| host.is_some() && endpoint.hostname == host);
        let mut pods: BTreeSet<_> = named.filter_map(|endpoint| endpoint.pod.clone()).collect();
        pods.extend(
            host.iter().flat_map(|host| self.index.objects().pods.members(service, Some(host))).map(|pod| pod.name),
        );
        let mut objects: Vec<_> = pods.into_iter().map(|pod| (Kind::Pod, service.sibling(pod))).collect();

        let found = self.index.objects().services.get(service);
        if objects.is_empty() {
            if found.is_some() && labels.is_none() {
                objects.push((Kind::Service, service.clone()));
            } else if found.is_none() && host.is_none() {
                let link = section.broken("service", format_args!("there is no Service {service}"));
                link.because(Reason::NoService)
                    .fix("create it, or correct the name: it is SERVICE.NAMESPACE.svc.DOMAIN");
            } else if labels.is_some_and(|labels| labels.starts_with('_')) {
                self.port(section, service, labels.unwrap_or_default());
                objects.push((Kind::Service, service.clone()));
            } else if self.headless(section, service) {
                objects = self.unnamed(section, service, labels.unwrap_or_default()).await;
            }
        }
        let mut sections = self.trace(section, objects, name).await;
        let mut zones = self.headless_names(service, labels);
        zones.retain(|(_, wanted)| wanted.name() == name);
        let is_in_cluster = name.is_within(&self.inspector.config.cluster_domain);
        let is_sound = !section.is_broken() && !sections.iter().any(Section::is_broken);
        if zones.is_empty() && !is_in_cluster && is_sound && self.limit.is_none() {
            let link = section.broken("zone", "the zone has no such name").because(Reason::NoZone);
            link.fix(
                "it takes only headless Services with a named endpoint: check that, and its namespaces and families",
            );
        }
        for (zone, name) in zones {
            let title = format!("{name} in zone {}", self.inspector.config[zone].id());
            if sections.iter().all(|section| section.title != title) {
                sections.push(self.in_zone(zone, &name, None, &LeaderReport::default()).await);
            }
        }
        sections
    }

    fn port(&self, section: &mut Section, service: &Key, labels: &str) {
        let ports = self.index.objects().slices.of(service).flat_map(|(_, slice)| slice.ports.iter());
        let ports: BTreeSet<_> = ports.filter(|port| port.is_named()).map(|port| &*port.labels).collect();
        if ports.contains(labels) {
            section.ok("port", format_args!("the Service has {labels}"));
        } else if self.endpoints_of(service).next().is_some() {
            let known = if ports.is_empty() { "none".into() } else { some_of(ports, ", ") };
            let link =
                section.broken("port", format_args!("the Service has no port {labels}; its named ports: {known}"));
            link.fix("name the port in the Service");
        }
    }

    /// No pod is known by this hostname. Gives the objects that may have been meant to have it.
    async fn unnamed(&self, section: &mut Section, service: &Key, host: &str) -> Vec<(Kind, Key)> {
        let objects = self.index.objects();
        let is_dashed =
            self.endpoints_of(service).any(|it| it.hostname.is_none() && service_name::dashed(it.address) == host);
        if is_dashed {
            return vec![(Kind::Service, service.clone())];
        }
        let map = objects.endpoints.get(service).and_then(|endpoints| endpoints.map(&self.inspector.config));
        let mut hosts: BTreeSet<_> =
            self.endpoints_of(service).filter_map(|it| it.hostname.as_ref().or(map?.get(it.address))).collect();
        hosts.extend(
            objects.pods.members(service, None).iter().filter_map(|pod| objects.pods.get(pod)?.asked.hostname.as_ref()),
        );
        let is_hand_written = objects.services.get(service).is_some_and(|service| !service.has_selector);
        let is_there = hosts.iter().any(|known| known.as_str() == host);
        if is_hand_written && is_there {
            return vec![(Kind::Endpoints, service.clone())];
        }
        // A pod's own name is the usual guess at its DNS name, and a StatefulSet's pod has it with no annotation.
        if let Some(pod) = self.fetch(Kind::Pod, &service.namespace, host).await {
            let intent = self.derive(Kind::Pod, &pod).intent;
            let has =
                |label: &Option<Label>, wanted: &str| label.as_ref().is_some_and(|label| label.as_str() == wanted);
            if has(&intent.hostname, host) && has(&intent.subdomain, &service.name) {
                return vec![(Kind::Pod, service.sibling(host))];
            }
        }
        let known = if hosts.is_empty() { "none".into() } else { some_of(hosts, ", ") };
        let link = section
            .broken("annotation", format_args!("nothing in the Service has the hostname {host}; it has: {known}"));
        link.because(Reason::NoEffect).fix(if is_hand_written {
            format!("name an address {host} in the Endpoints' {}", annotation::HOSTNAMES_MAP)
        } else {
            format!("give a pod {}: {host} and {}: {}", annotation::HOSTNAME, annotation::SUBDOMAIN, service.name)
        });
        let nameless = self.endpoints_of(service).filter(|endpoint| endpoint.hostname.is_none());
        let nameless = nameless.filter_map(|endpoint| Some((Kind::Pod, service.sibling(endpoint.pod.clone()?))));
        nameless.take(1).chain(is_hand_written.then(|| (Kind::Endpoints, service.clone()))).collect()
    }

    /// A name that an annotation, an Ingress or a Node would give.
    async fn asked(&mut self, section: &mut Section, name: &Fqdn) -> Vec<Section> {
        let wildcards = std::iter::successors(name.parent(), Fqdn::parent).filter_map(|parent| parent.child("*").ok());
        for candidate in [name.clone()].into_iter().chain(wildcards) {
            let mut askers = self.askers(&candidate);
            if askers.is_empty() {
                continue;
            }
            if candidate != *name {
                section.note("name", format_args!("nothing asks for it, but {candidate} covers it"));
            }
            let mut sections = Vec::new();
            for id in askers.extract_if(.., |id| id.kind == Kind::Node).take(SHOWN).collect::<Vec<_>>() {
                let node = self.inspector.named(&Resource::from(Kind::Node), None, &id.key.name).await;
                for node in node.unwrap_or_default() {
                    sections.extend(self.node(&node, Some(&candidate)).await);
                }
            }
            let objects = askers.into_iter().map(|id| (id.kind, id.key)).collect();
            sections.extend(self.trace(section, objects, &candidate).await);
            return sections;
        }
        self.unasked(section, name).await
    }

    /// The objects that claim records of any type at `name`.
    pub(super) fn claimants(&self, name: &Fqdn) -> impl Iterator<Item = &Id> {
        let keys =
            RecordType::SEPARATE.into_iter().chain([RecordType::A]).map(|kind| SetKey::new(name.clone(), kind, None));
        let routed: BTreeSet<_> = self.index.zones().each().flat_map(|zone| zone.routing_sets(name)).cloned().collect();
        let keys = keys.chain(routed);
        keys.flat_map(|key| self.index.zones().each().flat_map(move |zone| zone.claimants(&key))).map(|(id, _)| id)
    }

    /// The objects that claim `name`, or that ask for it in vain.
    fn askers(&self, name: &Fqdn) -> Vec<Id> {
        let objects = self.index.objects();
        let is_refusal =
            |problem: &Problem| matches!(problem, Problem::Finding(it) if it.value.as_deref() == Some(name.as_str()));
        let asks = |id: &Id| {
            objects.get(id).and_then(|object| object.asked()).is_some_and(|asked| {
                asked.names().any(|listed| listed == name)
                    || (id.kind.is_gateway_route() && self.index.report(id).problems.iter().any(is_refusal))
                    || asked
                        .withheld()
                        .iter()
                        .filter_map(|found| found.value.as_ref())
                        .any(|value| mentions(value, name))
            })
        };
        Vec::from_iter(
            self.claimants(name).cloned().chain(objects.ids().into_iter().filter(asks)).collect::<BTreeSet<_>>(),
        )
    }

    async fn unasked(&mut self, section: &mut Section, name: &Fqdn) -> Vec<Section> {
        if self.leaders_word(section, None, Some(name)).is_some_and(|told| told > 0) {
            return Vec::new();
        } else if let Some(cause) = &self.limit {
            let seen = if self.forbidden.is_empty() { "" } else { " that you may list" };
            section.unchecked("annotation", format_args!("nothing{seen} in this namespace asks for it, and {cause}"));
            return Vec::new();
        }
        let has_it = |object: &Value| {
            let mut annotations = pairs(object, "/metadata/annotations");
            annotations.any(|(key, value)| !key.starts_with("kubectl.kubernetes.io/") && mentions(value, name))
        };
        // Only an object with a finding or in audit mode was meant to ask: other tools' annotations hold names too.
        for kind in SCANNED {
            for found in self.inspector.scan(&Resource::from(kind), has_it).await.unwrap_or_default().iter().take(MOST)
            {
                let Some(object) = self.fetch(kind, fetch::namespace(found), fetch::name(found)).await else {
                    continue;
                };
                let is_ours = |(key, value)| annotation::is_ours(&self.inspector.config, key) && mentions(value, name);
                if pairs(&object, "/metadata/annotations").any(is_ours)
                    || !self.derive(kind, &object).findings.is_empty()
                {
                    let sections = self.any(kind, &object).await;
                    if sections.iter().any(Section::is_broken) {
                        return sections;
                    }
                }
            }
        }
        let known = self.index.zones().each().flat_map(ZoneIndex::keys).map(|key| key.name().clone());
        let near = known.map(|known| (strsim::osa_distance(known.as_str(), name.as_str()), known)).min();
        let fix = match near.filter(|(edits, _)| *edits <= 2) {
            _ if name.is_reverse() => "publish a name for this address, from a status and in a remote zone of the same view; or write the PTR in a DNSEndpoint".into(),
            Some((_, near)) => format!("did you mean {near}?"),
            None => format!("put it in {} or {} on a Service", annotation::EXTERNAL, annotation::INTERNAL),
        };
        let reads_more = Kind::watched(&self.inspector.config).into_iter().any(Kind::is_custom);
        let askers = if reads_more { "nothing that Nameplate reads" } else { "no pod, Service, Ingress or Node" };
        section.broken("annotation", format_args!("{askers} asks for this name")).because(Reason::NoEffect).fix(fix);
        if !self.inspector.config.has_source(Source::Ingress) {
            section.note("annotation", "Ingresses are not read, because no zone lists the source ingress");
        }

        let zones = self.inspector.config.each_zone().filter(|(_, zone)| name.is_within(&zone.name));
        let nearest = zones.clone().map(|(_, zone)| zone.name.as_str().len()).max();
        let mut sections = Vec::new();
        for (zone, _) in zones.filter(|(_, zone)| Some(zone.name.as_str().len()) == nearest) {
            let kind =
                if self.inspector.config[zone].has_source(Source::Reverse) { RecordType::Ptr } else { RecordType::A };
            sections
                .push(self.in_zone(zone, &SetKey::new(name.clone(), kind, None), None, &LeaderReport::default()).await);
        }
        if nearest.is_none() {
            section.fault(State::Broken, "zone", Reason::NoZone, "no zone of the config contains it");
        }
        sections
    }

    async fn trace(&mut self, section: &mut Section, objects: Vec<(Kind, Key)>, name: &Fqdn) -> Vec<Section> {
        if objects.len() > SHOWN {
            section.note("name", format_args!("{} objects ask for it; {SHOWN} are followed", objects.len()));
        }
        let mut sections = Vec::new();
        for (kind, key) in objects.iter().take(SHOWN) {
            match self.fetch(*kind, &key.namespace, &key.name).await {
                Some(object) => sections.extend(self.object(*kind, &object, Some(name)).await),
                None => _ = section.unchecked("name", format_args!("{kind} {key} is gone, or may not be read")),
            }
        }
        sections
    }
}

#[cfg(test)]
mod tests {
    use nameplate_core::testing::name;

    use super::*;

    #[test]
    fn a_name_is_mentioned_only_as_a_whole_word() {
        let is_in = |text| mentions(text, &name("web.example.com"));
        assert!(is_in("a.test, WEB.example.com.") && is_in(r#"{"host":"web.example.com"}"#));
        assert!(!is_in("my-web.example.com") && !is_in("web.example.com.au") && !is_in("*.web.example.com"));
    }

    #[test]
    fn a_name_below_svc_tells_its_namespace_and_no_other_name_does() {
        let of = |text| namespace(&Config::default(), &name(text), "home");
        assert_eq!(["db-0.db.shop.svc.cluster.local", "db.shop.svc.cluster.local"].map(of), ["shop"; 2]);
        assert_eq!(
            ["shop.svc.cluster.local", "db._x.svc.cluster.local", "db.shop.svc.example.com"].map(of),
            ["home"; 3]
        );
    }
}
