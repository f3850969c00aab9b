//! The hosts of Ingresses and routes that no zone takes.
//!
//! Most Ingresses have not asked for us, so the controller is silent about such hosts, and does not even read Ingresses
//! unless a zone has that source. A person who asks is told.

use std::collections::BTreeSet;

use kube::api::ListParams;
use nameplate_core::{
    id::Key,
    problem::{Printed, Reason},
};
use nameplate_intent::{
    Config, Fqdn, Kind, Object,
    config::{Source, View},
    derive, derive_with_details,
};
use nameplate_k8s::resource::Resource;
use nameplate_sources::listed_names;
use serde_json::{Value, json};

use crate::{
    fetch,
    inspector::{Error, Inspector},
    plan::Unpublished,
};

/// A config that reads Ingresses and has no policy, so that it shows all that an object asks for.
pub fn open_config(external_dns: bool) -> Config {
    let zone = json!({"name": "cluster.local", "sources": ["headless", "ingress"], "builtin": {}});
    Config::from_value(json!({"externalDnsAnnotations": external_dns, "zones": [zone]})).unwrap_or_default()
}

/// What an Ingress asks for, whether or not any zone takes it.
#[derive(Default)]
pub struct Hosts {
    pub names: BTreeSet<Fqdn>,
    namespace: String,
    class: Option<String>,
    /// The one view that it keeps them to.
    only: Option<View>,
}

impl Hosts {
    /// `open` is an [`open_config`].
    pub fn of(open: &Config, ingress: &Value) -> Self {
        let Ok(object) = Object::parse(Kind::Ingress, &ingress.to_string()) else { return Self::default() };
        let intent = derive(open, &object).intent;
        let names = listed_names(&intent).cloned().collect();
        let only = match fetch::text(ingress, "/metadata/annotations/nameplate.dev~1view").trim_ascii() {
            "internal" => Some(View::Internal),
            "external" => Some(View::External),
            _ => None,
        };
        Self { names, namespace: fetch::namespace(ingress).into(), class: intent.ingress_class, only }
    }

    /// Why no zone of `config` takes `host`, if none does.
    pub fn unrouted(&self, config: &Config, host: &Fqdn) -> Option<String> {
        let class = self.class.as_deref();
        let cause = match config.zones_for_host(host, self.only, Source::Ingress, &self.namespace) {
            Err(cause) => cause.to_string(),
            Ok(zones) if zones.iter().any(|(_, zone)| config[*zone].takes_ingress_class(class)) => return None,
            Ok(_) => match class {
                Some(class) => format!("its zone's ingressClasses leave out the class {class:?}"),
                None => "its zone has ingressClasses, and the Ingress has no class".into(),
            },
        };
        Some(format!("{host}: {cause}"))
    }
}

/// The hosts of an object whose kind a CRD defines, for which there is neither a zone nor a finding, each with the cause.
pub fn unrouted_hosts(config: &Config, object: &Object) -> Vec<(Fqdn, String)> {
    let (derived, details) = derive_with_details(config, object);
    let is_told =
        |host: &Fqdn| derived.findings.iter().any(|it| it.withheld && it.value.as_deref() == Some(host.as_str()));
    let cause = |host: Fqdn| {
        let why = config.zones_for_host(&host, details.view, object.kind().info().source?, object.namespace()).err()?;
        let cause = format!("{host}: {why}");
        Some((host, cause))
    };
    details.hosts.iter().filter(|host| !is_told(host)).cloned().filter_map(cause).collect()
}

fn row(object: String, message: String) -> Unpublished {
    Unpublished { object, problem: Printed { reason: Reason::NoZone, message: message.into() } }
}

impl Inspector {
    /// The hosts that no zone takes, of which the controller says nothing and [`Inspector::plan`] lists none.
    pub async fn ignored_hosts(&self) -> Result<Vec<Unpublished>, Error> {
        let mut ignored = self.ignored_ingress_hosts().await?;
        for kind in Kind::watched(&self.config).into_iter().filter(|kind| kind.is_custom() && kind.has_hosts()) {
            let listed = self.list(&kind.into(), None, ListParams::default()).await;
            for object in listed.map_err(|error| fetch::failed(&kind.into(), &error))? {
                let id = Key::new(fetch::namespace(&object), fetch::name(&object)).of(kind);
                let hosts =
                    Object::parse(kind, &object.to_string()).map(|object| unrouted_hosts(&self.config, &object));
                ignored.extend(hosts.unwrap_or_default().into_iter().map(|(_, cause)| row(id.to_string(), cause)));
            }
        }
        Ok(ignored)
    }

    async fn ignored_ingress_hosts(&self) -> Result<Vec<Unpublished>, Error> {
        let (config, ingresses) = (&*self.config, Resource::from(Kind::Ingress));
        let (open, is_read) = (open_config(config.external_dns_annotations), config.has_source(Source::Ingress));
        let listed = match self.list(&ingresses, None, ListParams::default()).await {
            Ok(listed) => listed,
            // The controller's own account has no right to a kind that it does not read.
            Err(error) if !is_read && error.code() == Some(403) => {
                return Ok(vec![row("Every Ingress".into(), "no zone lists the source ingress".into())]);
            }
            Err(error) => return Err(fetch::failed(&ingresses, &error)),
        };
        let mut ignored = Vec::new();
        for ingress in &listed {
            let id = Key::new(fetch::namespace(ingress), fetch::name(ingress)).of(Kind::Ingress);
            // An Ingress with one of our annotations has findings, which the plan has already.
            let read = Object::parse(Kind::Ingress, &ingress.to_string()).ok().filter(|_| is_read);
            let findings = read.map(|object| derive(config, &object).findings).unwrap_or_default();
            let told: BTreeSet<_> = (findings.iter().filter(|found| found.withheld))
                .filter_map(|found| Fqdn::parse(found.value.as_ref()?).ok())
                .collect();
            let hosts = Hosts::of(&open, ingress);
            let causes = hosts.names.difference(&told).filter_map(|host| hosts.unrouted(config, host));
            ignored.extend(causes.map(|cause| row(id.to_string(), cause)));
        }
        Ok(ignored)
    }
}
