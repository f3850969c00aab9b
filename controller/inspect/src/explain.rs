//! `explain`: the chain from an annotation to a DNS answer.
//!
//! An object gives a section of its own, and one for each of its names in each zone. A name is traced back to the
//! objects that ask for it.

mod cluster_dns;
mod name;
mod object;
mod status;
mod workload;
mod zone;

use std::collections::HashMap;

use nameplate_intent::{Kind, config::ZoneRef};
use nameplate_k8s::resource::Resource;
use nameplate_sources::Index;
use serde_json::Value;

use crate::{
    diagnosis::{Diagnosis, Section},
    dry_run::DryRun,
    fetch,
    inspector::{Error, Inspector},
    leader::Leader,
    target::Target,
    words::some_of,
};

/// No more objects than this are traced for one name, nor more names for one object.
const MOST: usize = 20;

struct Tracer<'a> {
    inspector: &'a Inspector,
    index: Index,
    /// Set if the index lacks the config or the other namespaces, and says why. It then knows no zone's names.
    limit: Option<String>,
    /// The remote zones that have been opened.
    zones: HashMap<ZoneRef, Result<DryRun, String>>,
    leader: Option<Leader>,
}

impl Inspector {
    /// Follows the chain of a name or an object. One that names no namespace is looked for in `homes` first.
    pub async fn explain(&self, target: &Target, homes: &[&str]) -> Result<Diagnosis, Error> {
        let home = homes.first().copied().unwrap_or(&self.namespace);
        let sections = match target {
            Target::Name(name) => self.tracer(&name::namespace(&self.config, name, home)).await?.name(name, home).await,
            Target::Node(name) => {
                let nodes = Resource::from(Kind::Node);
                let node = self.named(&nodes, None, name).await.map_err(|error| fetch::failed(&nodes, &error))?.pop();
                let node = node.ok_or_else(|| Error::Missing(format!("Node {name}")))?;
                self.tracer(home).await?.node(&node, None).await
            }
            Target::Object { kind, namespace, name } => {
                let object = self.locate(*kind, namespace.as_deref(), name, homes).await?;
                self.tracer(fetch::namespace(&object)).await?.any(*kind, &object).await
            }
        };
        Ok(Diagnosis { sections })
    }

    async fn tracer(&self, namespace: &str) -> Result<Tracer<'_>, Error> {
        let whole = match &self.config_unread {
            Some(cause) => Err(cause.clone()),
            None => match self.index().await {
                Err(unlisted) if !unlisted.is_forbidden => return Err(unlisted.error),
                listed => listed.map_err(|unlisted| unlisted.error.to_string()),
            },
        };
        let (index, limit) = match whole {
            Ok(index) => (index, None),
            Err(cause) => (self.namespace_index(namespace).await?, Some(cause)),
        };
        Ok(Tracer { inspector: self, index, limit, zones: HashMap::new(), leader: None })
    }

    async fn locate(&self, kind: Kind, namespace: Option<&str>, name: &str, homes: &[&str]) -> Result<Value, Error> {
        let what = Resource::from(kind);
        let places = if namespace.is_some() { namespace.as_slice() } else { homes };
        let mut refusal = None;
        for place in places {
            match self.named(&what, Some(place), name).await.map(|mut found| found.pop()) {
                Ok(Some(object)) => return Ok(object),
                Err(error) if Some(place) == places.first() => refusal = Some(fetch::failed(&what, &error)),
                Ok(None) | Err(_) => {}
            }
        }
        let elsewhere = if namespace.is_none() { self.named(&what, None, name).await.ok() } else { None };
        let missing = |place: &str| Error::Missing(format!("{kind} {name} in {place}"));
        match elsewhere.as_deref() {
            None => Err(refusal.unwrap_or_else(|| missing(&format!("the namespace {}", places.join(" or "))))),
            Some([]) => Err(missing("any namespace")),
            Some([only]) => Ok(only.clone()),
            Some(several @ [first, ..]) => Err(Error::Ambiguous {
                object: format!("a {kind} {name}"),
                namespaces: some_of(several.iter().map(fetch::namespace), ", "),
                example: format!("{}/{}/{name}", kind.as_str().to_ascii_lowercase(), fetch::namespace(first)),
            }),
        }
    }
}

impl Tracer<'_> {
    async fn any(&mut self, kind: Kind, object: &Value) -> Vec<Section> {
        if kind.template_prefix().is_some() {
            self.workload(kind, object).await
        } else {
            self.object(kind, object, None).await
        }
    }

    /// One object, if it exists and may be read.
    async fn fetch(&self, kind: Kind, namespace: &str, name: &str) -> Option<Value> {
        self.inspector.named(&Resource::from(kind), Some(namespace), name).await.ok()?.pop()
    }

    async fn leader(&mut self) -> Leader {
        let leader = match self.leader.take() {
            Some(leader) => leader,
            None => self.inspector.leader().await,
        };
        self.leader.insert(leader).clone()
    }
}
