//! The links below `svc`: the Service, its selector, readiness, the stamp, and what cluster DNS makes of them.

use std::{collections::BTreeSet, net::IpAddr};

use nameplate_core::{
    id::Key,
    problem::{Explanation, Reason},
};
use nameplate_intent::{
    Derived, Kind, Label, Object, SetKey, Unstamped, annotation::HOSTNAMES_MAP, config::ZoneRef, derive_with_details,
};
use nameplate_sources::{
    CONDITION,
    objects::{Endpoint, Shape},
};
use serde_json::Value;

use super::Explainer;
use crate::{
    diagnosis::{Section, State},
    fetch::{self, items, pairs, text},
    leader::Leader,
    query,
    words::some_of,
};

/// Names, each with its zone.
pub type Names = Vec<(ZoneRef, SetKey)>;

impl Explainer<'_> {
    /// A pod that has a hostname and a subdomain.
    pub(super) async fn member(&mut self, section: &mut Section, pod: &Value, derived: &Derived) -> Names {
        let (Some(host), Some(subdomain)) = (&derived.intent.hostname, &derived.intent.subdomain) else {
            return Vec::new();
        };
        let service = Key::new(fetch::namespace(pod), subdomain.as_str());
        if !self.sees_cluster_dns(section)
            || !self.headless(section, &service)
            || !self.selected(section, &service, pod).await
        {
            return Vec::new();
        }
        let own = self.endpoints_of(&service).filter(|endpoint| endpoint.pod.as_deref() == Some(fetch::name(pod)));
        let addresses: BTreeSet<_> = own.filter(|endpoint| endpoint.ready).map(|endpoint| endpoint.address).collect();
        let is_ready = !addresses.is_empty();
        let awaits_gate = items(pod, "/spec/readinessGates").iter().any(|gate| gate["conditionType"] == CONDITION)
            && fetch::condition(pod, CONDITION).is_none_or(|gate| gate["status"] != "True")
            && fetch::condition(pod, "ContainersReady").is_some_and(|ready| ready["status"] == "True");
        if is_ready {
            section.ok("ready", "the Service lists the pod as ready");
        } else if awaits_gate {
            section.note("ready", "the pod waits for its readiness gate, and cluster DNS for the pod");
            if let Leader::None(cause) = self.leader().await {
                section.broken("leader", cause).because(Reason::Pending).fix("run `nameplate doctor`");
            }
        } else {
            let message = format_args!("the pod is not ready, and Service {subdomain} publishes only ready pods");
            let fix = "see why with kubectl describe pod, or set publishNotReadyAddresses: true on the Service";
            section.broken("ready", message).because(Reason::NotReady).fix(fix);
            return Vec::new();
        }
        let read = Object::parse(Kind::Pod, &pod.to_string()).ok();
        match read.and_then(|pod| derive_with_details(&self.inspector.config, &pod).1.unstamped) {
            Some(_) if self.is_served_unstamped(pod) => {
                let message = "the pod is unstamped, but the leader has seen cluster DNS answer for it all the same";
                section
                    .warn("stamp", message)
                    .because(Reason::Unstamped)
                    .fix("recreate the pod, so that it knows its name too");
            }
            Some(Unstamped { cause, fix }) => self.unstamped(section, Kind::Pod, pod, cause, fix).await,
            None if is_ready => {
                section.ok("stamp", format_args!("spec.hostname is {host}, and spec.subdomain is {subdomain}"));
                self.cluster_answer(section, &format!("{host}.{}", self.cluster_name(&service)), &addresses).await;
            }
            None => {}
        }
        self.headless_names(&service, Some(host.as_str()))
    }

    /// Where the condition follows cluster DNS, it lists the name only while that answers.
    fn is_served_unstamped(&self, pod: &Value) -> bool {
        let question = self.index.question(&Key::new(fetch::namespace(pod), fetch::name(pod)));
        let condition = fetch::condition(pod, CONDITION).filter(|condition| condition["status"] == "True");
        question
            .zip(condition)
            .is_some_and(|(asked, it)| text(it, "/message").split(", ").any(|name| name == asked.name.as_str()))
    }

    /// Tells that an object was not stamped. Making it again is no fix if admission never sees it.
    async fn unstamped(&self, section: &mut Section, kind: Kind, object: &Value, cause: String, fix: &str) {
        let why = match self.inspector.unseen(kind, object).await {
            Some(why) => Explanation { cause: format!("{cause}, and {}", why.cause), ..why },
            None => Explanation { cause, fix: Some(fix.into()) },
        };
        section.problem(State::Broken, "stamp", Reason::Unstamped, why);
    }

    /// Any Service: cluster DNS gives each a name.
    pub(super) async fn service(&self, section: &mut Section, key: &Key, service: &Value) -> Names {
        let name = self.cluster_name(key);
        if service["spec"]["type"] == "ExternalName" {
            section.ok("cluster DNS", format_args!("{name} is a CNAME for {}", text(service, "/spec/externalName")));
        } else if service["spec"]["clusterIP"] != "None" {
            let addresses = items(service, "/spec/clusterIPs").iter().filter_map(|ip| ip.as_str()?.parse().ok());
            self.cluster_answer(section, &name, &addresses.collect()).await;
        } else if self.sees_cluster_dns(section) && self.has_ready_endpoints(section, key, service) {
            let ready = self.endpoints_of(key).filter(|endpoint| endpoint.ready);
            self.cluster_answer(section, &name, &ready.map(|endpoint| endpoint.address).collect()).await;
            return self.headless_names(key, None);
        }
        Vec::new()
    }

    /// Endpoints, whose map is the controller's or the user's, or an EndpointSlice.
    pub(super) async fn endpoints(
        &self,
        section: &mut Section,
        kind: Kind,
        endpoints: &Value,
        derived: &Derived,
    ) -> Names {
        let labelled = endpoints["metadata"]["labels"]["kubernetes.io/service-name"].as_str();
        let Some(service) = (if kind == Kind::Endpoints { Some(fetch::name(endpoints)) } else { labelled }) else {
            let link = section.broken("service", "the slice belongs to no Service").because(Reason::NoService);
            link.fix("label it kubernetes.io/service-name");
            return Vec::new();
        };
        let key = &Key::new(fetch::namespace(endpoints), service);
        if !self.sees_cluster_dns(section) || !self.headless(section, key) {
            return Vec::new();
        }
        let lists = items(endpoints, "/subsets")
            .iter()
            .flat_map(|subset| ["/addresses", "/notReadyAddresses"].map(|list| items(subset, list)));
        let listed = lists
            .flatten()
            .map(|it| (it, "/ip"))
            .chain(items(endpoints, "/endpoints").iter().map(|it| (it, "/addresses/0")));
        let addresses: Vec<_> = listed
            .filter_map(|(it, address)| Some((text(it, address).parse::<IpAddr>().ok()?, text(it, "/hostname"))))
            .collect();
        let mut hosts: BTreeSet<_> = addresses.iter().map(|(_, host)| *host).filter(|host| !host.is_empty()).collect();
        let mapped: Vec<_> =
            addresses.iter().filter_map(|(ip, own)| Some((ip, *own, derived.intent.map.as_ref()?.get(*ip)?))).collect();
        hosts.extend(mapped.iter().map(|(.., host)| host.as_str()));

        let has_selector = self.index.objects().services.get(key).is_some_and(|service| service.has_selector);
        let uncopied: Vec<_> =
            mapped.iter().filter(|(_, own, host)| *own != host.as_str()).map(|(ip, ..)| ip).collect();
        if !uncopied.is_empty() {
            let message = format!("cluster DNS lacks the map's name for {}", some_of(uncopied, ", "));
            if has_selector && kind == Kind::Endpoints {
                section
                    .broken("stamp", message)
                    .because(Reason::Unstamped)
                    .fix("recreate those pods, so that they are stamped");
            } else {
                let fix =
                    format!("apply the {kind} again with the webhook running, and without a hostname of their own");
                self.unstamped(section, kind, endpoints, message, &fix).await;
            }
        }
        if hosts.is_empty() && !section.is_broken() {
            let fix = if has_selector {
                "give the Service's pods a hostname, and its name as their subdomain".into()
            } else {
                format!("set {HOSTNAMES_MAP} to name the addresses that the Endpoints list")
            };
            section.broken("names", "no address has a name").because(Reason::NoEffect).fix(fix);
        } else if !hosts.is_empty() {
            section.ok("names", format_args!("{} below {}", some_of(&hosts, ", "), self.cluster_name(key)));
            if !self.endpoints_of(key).any(|endpoint| endpoint.ready) {
                let link = section.broken("ready", "no EndpointSlice has a ready address of the Service");
                link.because(Reason::NotReady)
                    .fix("make an address ready, and check that Kubernetes mirrors the Endpoints");
            }
        }
        hosts.into_iter().flat_map(|host| self.headless_names(key, Some(host))).collect()
    }

    /// Checks that `service` exists and is headless.
    pub(super) fn headless(&self, section: &mut Section, service: &Key) -> bool {
        let shape = self.index.objects().services.get(service).map(|found| found.shape);
        let Key { namespace, name } = service;
        let (message, fix) = match shape {
            Some(Shape::Headless) => {
                section.ok("service", format_args!("Service {service} is headless"));
                return true;
            }
            Some(_) => (format!("Service {service} is not headless"), "recreate it with clusterIP: None".into()),
            None => (
                format!("there is no headless Service named {name} in the namespace {namespace}"),
                format!(
                    "create one that selects the pods: kubectl -n {namespace} create service clusterip {name} --clusterip=None"
                ),
            ),
        };
        section.broken("service", message).because(Reason::NoService).fix(fix);
        false
    }

    pub(super) fn endpoints_of<'a>(&'a self, service: &'a Key) -> impl Iterator<Item = &'a Endpoint> {
        self.index.objects().slices.endpoints(service)
    }

    pub(super) fn cluster_name(&self, service: &Key) -> String {
        format!("{}.{}.svc.{}", service.name, service.namespace, self.inspector.config.cluster_domain)
    }

    /// The names that zones want for `labels` below the Service, or for the Service itself.
    pub(super) fn headless_names(&self, service: &Key, labels: Option<&str>) -> Names {
        let front = labels.map(|labels| format!("{labels}.")).unwrap_or_default();
        let named = self.index.zones().each().filter_map(|zone| {
            let name = zone.config.name.child(&format!("{front}{}.{}.svc", service.name, service.namespace)).ok()?;
            (zone.config.reserves(&name) && !zone.records(&name).is_empty()).then(|| (zone.id, name.into()))
        });
        named.collect()
    }

    /// Tells what cluster DNS should answer. From a pod, it also asks.
    pub(super) async fn cluster_answer(&self, section: &mut Section, name: &str, wanted: &BTreeSet<IpAddr>) {
        let shown = some_of(wanted, " ");
        if self.inspector.pod.is_none() {
            return section.ok("cluster DNS", format_args!("the API gives it {shown} for {name}"));
        }
        let found = query::resolve(&format!("{name}.")).await;
        if found.is_disjoint(wanted) {
            let found = if found.is_empty() { "no address".into() } else { some_of(found, " ") };
            // This pod may use the node's resolver, and cluster DNS may still have the absence in its cache.
            let link =
                section.warn("cluster DNS", format_args!("this pod's resolver gives {found} for {name}, not {shown}"));
            link.fix("wait for its cache to expire, then check clusterDomain, and this pod's dnsPolicy");
        } else {
            section.ok("cluster DNS", format_args!("it answers {} for {name}", some_of(found, " ")));
        }
    }

    /// Checks that the Service lists the pod, and if not, which label is in the way.
    async fn selected(&self, section: &mut Section, service: &Key, pod: &Value) -> bool {
        if !self.index.objects().slices.with_pod(service, fetch::name(pod)).is_empty() {
            section.ok("selector", "the Service selects the pod");
            return true;
        }
        let found = self.fetch(Kind::Service, &service.namespace, &service.name).await.unwrap_or_default();
        let label = |key: &str| pod["metadata"]["labels"][key].as_str();
        let missed = pairs(&found, "/spec/selector").filter(|(key, value)| label(key) != Some(value));
        let missed: Vec<_> = missed.map(|(key, value)| format!("{key}={value}")).collect();
        let name = &service.name;
        let (cause, fix) = if pairs(&found, "/spec/selector").next().is_none() {
            (format!("Service {name} has no selector"), "give it one that matches the pod's labels")
        } else if !missed.is_empty() {
            let cause = format!("Service {name} selects {}, which the pod lacks", missed.join(", "));
            (cause, "label the pod, or change the selector")
        } else if text(pod, "/status/podIP").is_empty() {
            section.fault(State::Broken, "address", Reason::NoAddress, "the pod has no address yet");
            return false;
        } else {
            let cause = "the selector matches, but no EndpointSlice lists the pod yet";
            (cause.into(), "if this lasts, check the Service's ipFamilies, and kube-controller-manager")
        };
        section.broken("selector", cause).because(Reason::NotSelected).fix(fix);
        false
    }

    fn has_ready_endpoints(&self, section: &mut Section, key: &Key, service: &Value) -> bool {
        let (all, ready) = (self.endpoints_of(key).count(), self.endpoints_of(key).filter(|it| it.ready).count());
        let selector: Vec<_> = pairs(service, "/spec/selector").map(|(key, value)| format!("{key}={value}")).collect();
        if ready > 0 {
            let hosts: BTreeSet<&Label> = self.endpoints_of(key).filter_map(|it| it.hostname.as_ref()).collect();
            let hosts =
                if hosts.is_empty() { "none has a name".into() } else { format!("named {}", some_of(hosts, ", ")) };
            section.ok("ready", format_args!("{ready} of {all} addresses; {hosts}"));
        } else if all > 0 {
            let link = section.broken("ready", format_args!("none of its {all} addresses is ready"));
            link.because(Reason::NotReady)
                .fix("see why with kubectl describe pod, or set publishNotReadyAddresses: true");
        } else if selector.is_empty() {
            let link = section.broken("selector", "it has neither a selector nor endpoints");
            link.because(Reason::NotSelected).fix("give it a selector, or write its Endpoints");
        } else {
            let link = section
                .broken("selector", format_args!("no pod with an address has the labels {}", selector.join(", ")));
            link.because(Reason::NotSelected).fix("label the pods, or change the selector");
        }
        ready > 0
    }
}
