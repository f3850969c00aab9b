//! `explain`: the chain from an annotation to a DNS answer.
//!
//! An object gives a section of its own, and one for each of its names in each zone. A name is traced back to the
//! objects that ask for it.

mod cluster_dns;
mod custom;
mod name;
mod object;
mod status;
mod word;
mod workload;
mod zone;

use std::{collections::HashMap, sync::Arc};

use nameplate_core::names::Row;
use nameplate_intent::{Config, Kind, config::ZoneRef};
use nameplate_k8s::{api, resource::Resource};
use nameplate_sources::Index;
use serde_json::Value;

use crate::{
    access::Place,
    diagnosis::{Diagnosis, Section},
    dry_run::DryRun,
    fetch,
    hosts::open_config,
    inspector::{Error, Inspector},
    leader::Leader,
    target::Target,
    words::some_of,
};

/// No more objects than this are traced for one name, nor more names for one object.
const MOST: usize = 20;

struct Explainer<'a> {
    inspector: &'a Inspector,
    place: Place,
    /// The config by which objects are read. Where the release's is out of reach, it reads all that any config would.
    config: Arc<Config>,
    index: Index,
    /// The kinds that the index lacks, because the caller may not list them.
    forbidden: Vec<(Kind, Error)>,
    /// Set if the index lacks the config or the other namespaces, and says why. It then knows no zone's names.
    limit: Option<String>,
    /// With such a limit: the namespace's names as the leader has them, if it can be asked.
    word: Option<Vec<Row>>,
    /// The remote zones that have been opened.
    zones: HashMap<ZoneRef, Result<DryRun, String>>,
    leader: Option<Leader>,
}

impl Inspector {
    /// Follows the chain of a name or an object. One that names no namespace is looked for in `homes` first.
    pub async fn explain(&self, target: &Target, homes: &[&str]) -> Result<Diagnosis, Error> {
        let home = homes.first().copied().unwrap_or(&self.namespace);
        let sections = match target {
            Target::Name(name) => {
                self.explainer(&name::namespace(&self.config, name, home)).await?.name(name, home).await
            }
            Target::Node(name) => {
                match self.named(&Resource::from(Kind::Node), None, name).await.map(|mut found| found.pop()) {
                    Ok(Some(node)) => self.explainer(home).await?.node(&node, None).await,
                    Ok(None) => return Err(Error::Missing(format!("Node {name}"))),
                    Err(error) => out_of_reach(Kind::Node, name, &error)?,
                }
            }
            Target::Object { kind, namespace, name } => {
                match self.locate(*kind, namespace.as_deref(), name, homes).await? {
                    Ok(object) => self.explainer(fetch::namespace(&object)).await?.any(*kind, &object).await,
                    Err(error) => out_of_reach(*kind, name, &error)?,
                }
            }
        };
        Ok(Diagnosis { sections })
    }

    async fn explainer(&self, namespace: &str) -> Result<Explainer<'_>, Error> {
        let whole = match &self.config_unread {
            Some(cause) => Err(cause.clone()),
            None => match self.index().await {
                Err(unlisted) if !unlisted.is_forbidden => return Err(unlisted.error),
                listed => listed.map_err(|unlisted| unlisted.error.to_string()),
            },
        };
        let config = if self.config_unread.is_some() { Arc::new(open_config(true)) } else { self.config.clone() };
        let ((index, forbidden), limit) = match whole {
            Ok(index) => ((index, Vec::new()), None),
            Err(cause) => (self.namespace_index(&config, namespace).await?, Some(cause)),
        };
        let config = index.config().clone();
        // Someone with such a limit may not have found the release, and no Lease in their own namespace means nothing.
        let leader = limit.clone().map(Leader::Unknown);
        let place = self.place().await;
        let word = if limit.is_some() { self.leaders_names(Some(namespace)).await.ok() } else { None };
        Ok(Explainer { inspector: self, place, config, index, forbidden, limit, word, zones: HashMap::new(), leader })
    }

    /// The inner error says why the likeliest namespace cannot be searched.
    async fn locate(
        &self,
        kind: Kind,
        namespace: Option<&str>,
        name: &str,
        homes: &[&str],
    ) -> Result<Result<Value, api::Error>, Error> {
        let what = Resource::from(kind);
        let places = if namespace.is_some() { namespace.as_slice() } else { homes };
        let mut refusal = None;
        for place in places {
            match self.named(&what, Some(place), name).await.map(|mut found| found.pop()) {
                Ok(Some(object)) => return Ok(Ok(object)),
                Err(error) if Some(place) == places.first() => refusal = Some(error),
                Ok(None) | Err(_) => {}
            }
        }
        let elsewhere = if namespace.is_none() { self.named(&what, None, name).await.ok() } else { None };
        let missing = |place: &str| Error::Missing(format!("{kind} {name} in {place}"));
        match elsewhere.as_deref() {
            None => refusal.map(Err).ok_or_else(|| missing(&format!("the namespace {}", places.join(" or ")))),
            Some([]) => Err(missing("any namespace")),
            Some([only]) => Ok(Ok(only.clone())),
            Some(several @ [first, ..]) => Err(Error::Ambiguous {
                object: format!("a {kind} {name}"),
                namespaces: some_of(several.iter().map(fetch::namespace), ", "),
                example: format!("{}/{}/{name}", kind.as_str().to_ascii_lowercase(), fetch::namespace(first)),
            }),
        }
    }
}

/// An object that the caller may not read is skipped. Any other failure to read it is an error.
fn out_of_reach(kind: Kind, name: &str, error: &api::Error) -> Result<Vec<Section>, Error> {
    let failure = fetch::failed(&Resource::from(kind), error);
    if error.code() != Some(403) {
        return Err(failure);
    }
    let mut section = Section::new(format_args!("{kind} {name}"));
    section.unchecked("object", failure).fix("check the namespace, or ask someone who may read it to run this");
    Ok(vec![section])
}

impl Explainer<'_> {
    /// Whether the index has what cluster DNS is made from. If not, it says so in `section`.
    fn sees_cluster_dns(&self, section: &mut Section) -> bool {
        let unlisted = self.forbidden.iter().find(|(kind, _)| *kind != Kind::Ingress);
        if let Some((_, error)) = unlisted {
            section.unchecked("cluster DNS", error).fix("ask someone who may read those to run this");
        }
        unlisted.is_none()
    }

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
