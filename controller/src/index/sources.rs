//! The sources `annotations`, `ingress` and `nodes`: from one object to its claims.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    net::IpAddr,
};

use nameplate_intent::{
    Config, Fqdn, Intent, Label,
    annotation::external_dns::ExternalDns,
    config::{Mode, Source, View, Zone},
    ledger::Holder,
};

use super::{external_dns, objects::Objects};
use crate::{
    claim::Claim,
    object::{Id, Key, Kind, Meta, Node, NodeFacts, Pod, Service, Shape, Target},
    status::{Problem, Reason},
};

/// One object's claims by zone and name, and why other names of it have none.
#[derive(Debug, Default)]
pub struct Placement {
    pub claims: BTreeMap<(usize, Fqdn), Claim>,
    pub problems: Vec<Problem>,
}

/// What all claims of one namespaced object have in common.
struct Asker<'a> {
    config: &'a Config,
    namespace: &'a str,
    meta: &'a Meta,
    intent: &'a Intent,
    source: Source,
    /// See [`Claim::left_alone`].
    left_alone: bool,
}

impl Asker<'_> {
    /// The same, for the names that external-dns's annotations govern.
    fn for_external_dns(&self) -> Self {
        Self { left_alone: self.intent.external_dns.as_ref().is_some_and(|asked| asked.left_alone), ..*self }
    }
}

pub fn place(config: &Config, objects: &Objects, id: &Id) -> Placement {
    let mut placement = Placement::default();
    let (key, namespace) = (&id.key, &*id.key.namespace);
    let asker = |meta, intent, source| Asker { config, namespace, meta, intent, source, left_alone: false };
    match id.kind {
        Kind::Pod => {
            if let Some(pod) = objects.pods.get(key).filter(|pod| !pod.terminating) {
                let asker = asker(&pod.meta, &pod.asked.rest().intent, Source::Annotations);
                let node = pod.node.as_ref().and_then(|name| objects.node(name)).map(|node| &node.facts);
                placement.lists(&asker, |view| node.map(|node| pod_targets(pod, node, view)).unwrap_or_default());
                placement.theirs(&asker, |asked| external_dns::pod(asked, pod, node));
            }
        }
        Kind::Service => {
            if let Some(service) = objects.services.get(key) {
                let asker = asker(&service.meta, &service.asked.rest().intent, Source::Annotations);
                match service.shape {
                    Shape::LoadBalancer => placement.lists(&asker, |_| service.balancer.clone()),
                    Shape::NodePort => placement.lists(&asker, |view| node_port_targets(objects, key, service, view)),
                    Shape::Headless | Shape::ClusterIp | Shape::ExternalName => {}
                }
                placement.theirs(&asker, |asked| external_dns::service(asked, key, service, objects));
            }
        }
        Kind::Ingress => {
            if let Some(ingress) = objects.ingresses.get(key) {
                let asker = asker(&ingress.meta, &ingress.asked.rest().intent, Source::Ingress).for_external_dns();
                let chosen = asker.intent.external_dns.as_ref().map(|asked| &asked.targets);
                placement.lists(&asker, |_| {
                    chosen.filter(|targets| !targets.is_empty()).unwrap_or(&ingress.balancer).clone()
                });
            }
        }
        Kind::Node => {
            if let Some(node) = objects.nodes.get(key).filter(|_| config.mode == Mode::Enforce) {
                placement.node(config, &key.name, node);
            }
        }
    }
    placement
}

/// Never the node's other addresses: nothing may be listening on them.
fn pod_targets(pod: &Pod, node: &NodeFacts, view: View) -> Vec<Target> {
    let own = |address: &&IpAddr| pod.addresses.contains(address);
    match view {
        View::Internal if pod.addresses.len() == 1 => addresses(&pod.addresses),
        View::Internal => addresses(node.internal.iter().filter(own)),
        View::External => {
            let reports_ipv6 = pod.addresses.iter().any(IpAddr::is_ipv6);
            let ipv6 = node.internal.iter().filter(|address| address.is_ipv6() && (!reports_ipv6 || own(address)));
            addresses(node.external.iter().chain(ipv6))
        }
    }
}

fn node_port_targets(objects: &Objects, key: &Key, service: &Service, view: View) -> Vec<Target> {
    let workers = || objects.nodes.iter().filter(|(_, node)| node.facts.worker);
    // When no node is ready, the control plane has more likely lost sight of them than they have all failed.
    let any_ready = workers().any(|(_, node)| node.facts.ready);
    let serving: Option<HashSet<_>> = service.local.then(|| {
        let endpoints = objects.each_slice(key).flat_map(|(_, slice)| &slice.endpoints);
        endpoints.filter(|endpoint| endpoint.ready).filter_map(|endpoint| endpoint.node.as_ref()).collect()
    });
    let chosen = workers().filter(|(key, node)| {
        (node.facts.ready || !any_ready) && serving.as_ref().is_none_or(|serving| serving.contains(&key.name))
    });
    addresses(
        chosen.flat_map(|(_, node)| if view == View::Internal { &node.facts.internal } else { &node.facts.external }),
    )
}

pub fn addresses<'a>(addresses: impl IntoIterator<Item = &'a IpAddr>) -> Vec<Target> {
    addresses.into_iter().copied().map(Target::Address).collect()
}

fn taken_by(zone: &Zone, targets: &[Target]) -> BTreeSet<Target> {
    let taken = |target: &&Target| !matches!(target, Target::Address(address) if !zone.takes_address(*address));
    targets.iter().filter(taken).cloned().collect()
}

impl Placement {
    /// Claims the object's internal and external names.
    fn lists(&mut self, asker: &Asker<'_>, targets: impl Fn(View) -> Vec<Target>) {
        for (view, names) in [(View::Internal, &asker.intent.internal), (View::External, &asker.intent.external)] {
            if !names.is_empty() {
                let targets = targets(view);
                for name in names {
                    self.name(asker, name, view, &targets);
                }
            }
        }
    }

    /// Claims the names of the object's external-dns annotations.
    fn theirs(&mut self, asker: &Asker<'_>, names: impl FnOnce(&ExternalDns) -> external_dns::Names) {
        for (name, view, targets) in asker.intent.external_dns.as_deref().map(names).unwrap_or_default() {
            self.name(&asker.for_external_dns(), &name, view, &targets);
        }
    }

    fn name(&mut self, asker: &Asker<'_>, name: &Fqdn, view: View, targets: &[Target]) {
        let Asker { config, namespace, meta, intent, source, left_alone } = *asker;
        let targets = if left_alone { &[] } else { targets };
        // Where a name that no zone takes is a mistake, the rules have a finding for it.
        let mut zones = config.route(name, view, source, namespace).unwrap_or_default();
        if source == Source::Ingress {
            zones.retain(|&zone| config.zones[zone].takes_ingress_class(intent.ingress_class.as_deref()));
        }
        let mut refused = 0;
        for &zone in &zones {
            let taken = taken_by(&config.zones[zone], targets);
            if taken.is_empty() && !targets.is_empty() {
                refused += 1;
                continue;
            }
            let claim = self.claims.entry((zone, name.clone())).or_insert_with(|| Claim {
                holder: Holder::Namespace(namespace.into()),
                source,
                created: meta.created,
                ttl: intent.ttl,
                share_with: intent.share_with.clone(),
                targets: BTreeSet::new(),
                left_alone: false,
            });
            claim.targets.extend(taken);
            claim.left_alone |= left_alone;
        }
        if refused > 0 && refused == zones.len() {
            let message = format_args!("{name}: its zone's families leave out every address of this object");
            self.problems.push(Problem::new(Reason::NoZone, message));
        }
    }

    /// Claims the names that the Node itself reports, and no others: a guessed name may not be the one that the API
    /// server dials.
    fn node(&mut self, config: &Config, own_name: &str, node: &Node) {
        let first = |family: fn(&IpAddr) -> bool| node.facts.internal.iter().find(|address| family(address));
        let targets = addresses(first(IpAddr::is_ipv4).into_iter().chain(first(IpAddr::is_ipv6)));
        let reported = node.facts.names.iter().map(|name| (name.as_str(), Holder::NodeAddress(own_name.into())));
        for (text, holder) in [(own_name, Holder::Node(own_name.into()))].into_iter().chain(reported) {
            let (mut is_placed, mut causes) = (false, BTreeSet::new());
            for (index, zone) in config.zones.iter().enumerate().filter(|(_, zone)| zone.has_source(Source::Nodes)) {
                let name = match node_name(text, zone) {
                    Ok(name) => name,
                    Err(cause) => {
                        causes.insert(cause);
                        continue;
                    }
                };
                is_placed = true;
                let taken = taken_by(zone, &targets);
                if targets.is_empty() || !taken.is_empty() {
                    self.claims.entry((index, name)).or_insert_with(|| Claim {
                        holder: holder.clone(),
                        source: Source::Nodes,
                        created: node.meta.created,
                        ttl: None,
                        share_with: Vec::new(),
                        targets: taken,
                        left_alone: false,
                    });
                }
            }
            if !is_placed && !causes.is_empty() {
                let causes = Vec::from_iter(causes).join(", and ");
                let problem = Problem::new(Reason::NameSkipped, format_args!("{text:?} is not published: it {causes}"));
                if !self.problems.contains(&problem) {
                    self.problems.push(problem);
                }
            }
        }
    }
}

/// The name under which `zone` publishes a name that a Node reports, or the cause why it does not.
pub fn node_name(text: &str, zone: &Zone) -> Result<Fqdn, String> {
    if text.parse::<IpAddr>().is_ok() {
        return Err("is an IP address".into());
    }
    let domain = zone.node_domain();
    let name = if text.contains('.') { Fqdn::parse(text) } else { domain.child(text) };
    let name = name.map_err(|error| error.to_string())?;
    // The kubelet chooses this text. It gets neither a wildcard nor a name among our markers.
    let labels = name.labels_before(domain).ok_or_else(|| format!("is outside the nodeDomain {domain}"))?;
    if let Some(error) = labels.split('.').find_map(|label| Label::parse(label).err()) {
        return Err(format!("has a label that {error}"));
    }
    if zone.reserves(&name) {
        return Err(format!("is below svc.{}, which is kept for headless Services", zone.name));
    }
    Ok(name)
}
