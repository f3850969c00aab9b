//! The kinds that CRDs define, cut down to the hosts or the records that they ask for.

use serde::{Deserialize, Deserializer};

use super::{
    kind::Kind,
    traefik,
    wire::{
        IngressRule, IstioSpec, Metadata, NoSpec, ParentRef, ProxySpec, RecordEntry, RecordsSpec, Resource, RouteSpec,
        RouterEntry, TraefikSpec, WithStatus,
    },
};
use crate::{Field, annotation::external_dns::Target};

/// What an object of such a kind asks for. Each kind fills the fields that it has.
#[derive(Clone, Debug, Default)]
pub struct Custom {
    /// The hosts in its spec.
    pub hosts: Vec<(Field, String)>,
    /// The host that OpenShift's router has admitted, which counts in place of the one in the spec.
    pub admitted: Option<(Field, String)>,
    /// A route's parents.
    pub parents: Vec<ParentRef>,
    /// The `gateways` of a VirtualService.
    pub gateways: Vec<String>,
    /// The entries of a DNSEndpoint.
    pub records: Vec<RecordEntry>,
}

/// The namespace and name in an entry of a VirtualService's `gateways`, unless that is the mesh.
pub fn istio_gateway<'a>(entry: &'a str, own_namespace: &'a str) -> Option<(&'a str, &'a str)> {
    match entry.split_once('/') {
        None if matches!(entry, "mesh" | "") => None,
        None => Some((own_namespace, entry)),
        Some(("." | "", name)) => Some((own_namespace, name)),
        named => named,
    }
}

impl Custom {
    pub fn read<'de, D: Deserializer<'de>>(kind: Kind, from: D) -> Result<(Metadata, Self), D::Error> {
        let mut custom = Self::default();
        let metadata = match kind {
            Kind::DnsEndpoint => {
                let Resource::<RecordsSpec> { metadata, spec } = Deserialize::deserialize(from)?;
                custom.records = spec.endpoints;
                metadata
            }
            Kind::IstioGateway | Kind::VirtualService => {
                let Resource::<IstioSpec> { metadata, spec } = Deserialize::deserialize(from)?;
                for (at, server) in spec.servers.iter().enumerate() {
                    custom.add_istio_hosts(&format!("spec.servers[{at}].hosts"), &server.hosts);
                }
                custom.add_istio_hosts("spec.hosts", &spec.hosts);
                custom.gateways = spec.gateways;
                metadata
            }
            Kind::IngressRoute | Kind::IngressRouteTcp => {
                let Resource::<TraefikSpec> { metadata, spec } = Deserialize::deserialize(from)?;
                for (at, route) in spec.routes.iter().enumerate() {
                    let field = Field::new(format!("spec.routes[{at}].match"));
                    custom
                        .hosts
                        .extend(traefik::hosts(&route.rule).into_iter().map(|host| (field.clone(), host.into())));
                }
                metadata
            }
            Kind::Route => {
                let WithStatus::<IngressRule> { metadata, spec, status } = Deserialize::deserialize(from)?;
                custom.hosts.push((Field::new("spec.host"), spec.host));
                let admitted = status.ingress.into_iter().enumerate().find(|(_, entry)| is_admitted(entry));
                custom.admitted = admitted.map(|(at, it)| (Field::new(format!("status.ingress[{at}].host")), it.host));
                metadata
            }
            Kind::HttpProxy => {
                let Resource::<ProxySpec> { metadata, spec } = Deserialize::deserialize(from)?;
                custom.hosts.push((Field::new("spec.virtualhost.fqdn"), spec.virtualhost.fqdn));
                metadata
            }
            _ if kind.is_gateway_route() => {
                let Resource::<RouteSpec> { metadata, spec } = Deserialize::deserialize(from)?;
                let hosts = spec.hostnames.into_iter().enumerate();
                custom.hosts.extend(hosts.map(|(at, host)| (Field::new(format!("spec.hostnames[{at}]")), host)));
                custom.parents = spec.parent_refs;
                metadata
            }
            _ => Resource::<NoSpec>::deserialize(from)?.metadata,
        };
        Ok((metadata, custom))
    }

    /// Istio takes `NAMESPACE/HOST`, `*` and addresses where it takes hosts.
    fn add_istio_hosts(&mut self, path: &str, hosts: &[String]) {
        for (at, entry) in hosts.iter().enumerate() {
            let host = entry.split_once('/').map_or(&**entry, |(_, host)| host);
            if host != "*" && Target::parse_address(host).is_none() {
                self.hosts.push((Field::new(format!("{path}[{at}]")), host.into()));
            }
        }
    }
}

fn is_admitted(entry: &RouterEntry) -> bool {
    !entry.router_canonical_hostname.is_empty()
        && entry.conditions.iter().any(|condition| condition.kind == "Admitted" && condition.status == "True")
}
