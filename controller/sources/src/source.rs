//! The sources of names, one module for each.

mod annotations;
mod contour;
mod dns_endpoints;
mod family;
mod gateway;
mod headless;
mod hosts;
mod ingress;
mod interface;
mod istio;
pub mod nodes;
mod openshift;
mod request;
pub mod reverse;
#[cfg(test)]
mod rig;
mod traefik;

use nameplate_intent::{Config, Kind};
use serde::de::Error;

pub use self::interface::{Claimed, Cluster, Output, Source};
use crate::{objects::Asker, wire::Parsed};

/// Every source but `reverse`, which follows names and not objects. One that no zone lists makes no claims, and the
/// kinds that only it reads are not watched.
pub fn all() -> Vec<Box<dyn Source>> {
    vec![
        Box::<headless::Headless>::default(),
        Box::<annotations::Annotations>::default(),
        Box::new(ingress::Ingresses),
        Box::new(nodes::Nodes),
        Box::<gateway::Gateways>::default(),
        Box::new(dns_endpoints::DnsEndpoints),
        Box::<istio::Istio>::default(),
        Box::new(traefik::Traefik),
        Box::new(openshift::OpenShift),
        Box::new(contour::Contour),
    ]
}

/// Has the source that reads `kind` decode an object of it.
pub fn decode<'a>(kind: Kind, json: &'a str, config: &Config) -> Parsed<'a, Box<dyn Asker>> {
    let decoded = all().iter().find_map(|source| source.decode(kind, json, config));
    decoded.unwrap_or_else(|| Err(Error::custom(format_args!("no source reads a {kind}"))))
}
