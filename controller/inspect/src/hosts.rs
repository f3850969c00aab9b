//! The hosts of Ingresses that no zone takes.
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
    derive,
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
}

impl Hosts {
    /// `open` is an [`open_config`].
    pub fn of(open: &Config, ingress: &Value) -> Self {
        let Ok(object) = Object::parse(Kind::Ingress, &ingress.to_string()) else { return Self::default() };
        let intent = derive(open, &object).intent;
        let names = listed_names(&intent).cloned().collect();
        Self { names, namespace: fetch::namespace(ingress).into(), class: intent.ingress_class }
    }

    /// Why no zone of `config` takes `host`, if none does.
    pub fn unrouted(&self, config: &Config, host: &Fqdn) -> Option<String> {
        let class = self.class.as_deref();
        let cause = match config.zones_for(host, View::External, Source::Ingress, &self.namespace) {
            Err(cause) => cause.to_string(),
            Ok(zones) if zones.iter().any(|zone| config[*zone].takes_ingress_class(class)) => return None,
            Ok(_) => match class {
                Some(class) => format!("its zone's ingressClasses leave out the class {class:?}"),
                None => "its zone has ingressClasses, and the Ingress has no class".into(),
            },
        };
        Some(format!("{host}: {cause}"))
    }
}

impl Inspector {
    /// The hosts that no zone takes, of which the controller says nothing and [`Inspector::plan`] lists none.
    pub async fn ignored_hosts(&self) -> Result<Vec<Unpublished>, Error> {
        let (config, ingresses) = (&*self.config, Resource::from(Kind::Ingress));
        let (open, is_read) = (open_config(config.external_dns_annotations), config.has_source(Source::Ingress));
        let row = |object, message: String| Unpublished {
            object,
            problem: Printed { reason: Reason::NoZone, message: message.into() },
        };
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
