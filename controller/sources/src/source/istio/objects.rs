//! Istio's Gateways and VirtualServices, and which of the one binds to which of the other.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use nameplate_core::id::{Id, Key};
use nameplate_intent::{Config, Fqdn, Kind, istio_gateway, ledger::Origin};
use serde::Deserialize;

use crate::{
    objects::Asker,
    source::hosts::Custom,
    wire::{Parsed, Standard, Unread, nullable},
};

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Gateway {
    /// As [`Origin::gateway`] names it.
    #[serde(skip)]
    pub name: Arc<str>,
    /// The labels of its pods.
    #[serde(deserialize_with = "nullable")]
    pub selector: BTreeMap<String, String>,
    #[serde(deserialize_with = "nullable")]
    servers: Vec<Server>,
    /// The hosts of all its servers, each as `NAMESPACE/HOST`.
    #[serde(skip)]
    served: HashSet<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Server {
    #[serde(deserialize_with = "nullable")]
    hosts: Vec<String>,
}

#[derive(Debug)]
pub struct VirtualService {
    pub gateways: Vec<Id>,
    export_to: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ServiceSpec {
    #[serde(deserialize_with = "nullable")]
    gateways: Vec<String>,
    #[serde(deserialize_with = "nullable")]
    export_to: Vec<String>,
}

impl Gateway {
    pub fn decode<'a>(json: &'a str, config: &Config) -> Parsed<'a, Box<dyn Asker>> {
        let Standard::<Self, Unread> { metadata, spec, .. } = serde_json::from_str(json)?;
        let name = Origin::gateway(Kind::IstioGateway, &metadata.namespace, &metadata.name).into();
        let hosts = spec.servers.iter().flat_map(|server| &server.hosts).map(|entry| entry.to_ascii_lowercase());
        let served = hosts.map(|entry| if entry.contains('/') { entry } else { format!("*/{entry}") }).collect();
        let gateway = Custom::read(
            Kind::IstioGateway,
            json,
            &metadata,
            config,
            Self { name, selector: spec.selector, servers: Vec::new(), served },
        )?;
        Ok((metadata, Some(gateway.boxed())))
    }

    /// Whether, as a Gateway in `own`, it has a server for this host of a VirtualService in `namespace`.
    pub fn serves(&self, host: &Fqdn, own: &str, namespace: &str) -> bool {
        let host = host.as_str();
        let wildcards = host.match_indices('.').map(|(at, _)| format!("*{}", &host[at..]));
        let namespaces = ["*", namespace].into_iter().chain((own == namespace).then_some("."));
        let is_served = |entry: String| namespaces.clone().any(|it| self.served.contains(&format!("{it}/{entry}")));
        wildcards.chain([host.into(), "*".into()]).any(is_served)
    }
}

impl VirtualService {
    pub fn decode<'a>(json: &'a str, config: &Config) -> Parsed<'a, Box<dyn Asker>> {
        let Standard::<ServiceSpec, Unread> { metadata, spec, .. } = serde_json::from_str(json)?;
        let gateways = spec.gateways.iter().filter_map(|entry| istio_gateway(entry, &metadata.namespace));
        let mut gateways: Vec<_> =
            gateways.map(|(namespace, name)| Key::new(namespace, name).of(Kind::IstioGateway)).collect();
        gateways.sort();
        gateways.dedup();
        let service =
            Custom::read(Kind::VirtualService, json, &metadata, config, Self { gateways, export_to: spec.export_to })?;
        Ok((metadata, Some(service.boxed())))
    }

    /// Whether, as a VirtualService in `own`, it can be seen from `namespace`.
    pub fn is_exported(&self, own: &str, namespace: &str) -> bool {
        let includes =
            |written: &String| written == "*" || written == namespace || (written == "." && own == namespace);
        self.export_to.is_empty() || self.export_to.iter().any(includes)
    }
}
