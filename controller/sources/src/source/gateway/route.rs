//! Routes, and what each of their parents has said of them.

use std::sync::Arc;

use nameplate_core::id::{Id, Key};
use nameplate_intent::{Config, Kind, ParentRef, ledger::Origin};
use serde::Deserialize;

use super::parent::{Acceptance, accepted, is_stale};
use crate::{
    objects::Asker,
    source::hosts::Custom,
    wire::{Condition, Parsed, Standard, nullable},
};

/// The most parents that are read. The Gateway API allows as many.
const MAX_PARENTS: usize = 32;

#[derive(Debug)]
pub struct Route {
    /// The Gateways and ListenerSets in its spec. One that only its status still names does not count.
    pub parents: Vec<Reference>,
    /// If some parent has yet to answer its present spec: those that have answered an earlier one.
    pub earlier: Vec<Arc<str>>,
}

/// A parent, or some of its listeners.
#[derive(Debug)]
pub struct Reference {
    pub id: Id,
    pub section: Option<Box<str>>,
    pub port: Option<i64>,
    /// Its last answer.
    pub acceptance: Acceptance,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    #[serde(deserialize_with = "nullable")]
    parent_refs: Vec<ParentRef>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    #[serde(deserialize_with = "nullable")]
    parents: Vec<Answer>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Answer {
    parent_ref: ParentRef,
    #[serde(deserialize_with = "nullable")]
    conditions: Vec<Condition>,
}

impl Route {
    pub fn decode<'a>(kind: Kind, json: &'a str, config: &Config) -> Parsed<'a, Box<dyn Asker>> {
        let Standard::<Spec, Status> { metadata, spec, status } = serde_json::from_str(json)?;
        let read = |written: &ParentRef| Reference::read(written, &metadata.namespace);
        let answers = status.parents.iter().filter_map(|it| read(&it.parent_ref).zip(accepted(&it.conditions)));
        let (stale, current): (Vec<_>, Vec<_>) = answers.partition(|(_, it)| is_stale(it, metadata.generation));

        let mut parents: Vec<_> = spec.parent_refs.iter().filter_map(read).take(MAX_PARENTS).collect();
        let mut is_behind = false;
        for parent in &mut parents {
            // Each controller has an entry of its own, and one that accepts is enough.
            let answer = |answers: &[(Reference, &Condition)]| {
                let own = answers.iter().filter(|(answered, _)| answered.is(parent)).map(|(_, condition)| *condition);
                own.max_by_key(|condition| condition.status == "True").map(|condition| Acceptance::of(Some(condition)))
            };
            is_behind |= answer(&current).is_none();
            parent.acceptance = answer(&current).or_else(|| answer(&stale)).unwrap_or(Acceptance::Unanswered);
        }
        let earlier = stale.iter().filter(|(_, condition)| is_behind && condition.status == "True");
        let earlier = earlier.map(|(parent, _)| parent.name()).collect();
        let route = Custom::read(kind, json, &metadata, config, Self { parents, earlier })?;
        Ok((metadata, Some(route.boxed())))
    }
}

impl Reference {
    fn read(written: &ParentRef, namespace: &str) -> Option<Self> {
        let id = Key::new(written.namespace(namespace), &written.name).of(written.kind()?);
        let section = written.section_name.clone().filter(|name| !name.is_empty());
        Some(Self { id, section, port: written.port, acceptance: Acceptance::Unanswered })
    }

    fn is(&self, other: &Self) -> bool {
        (&self.id, &self.section, self.port) == (&other.id, &other.section, other.port)
    }

    /// The parent, as [`Origin::gateway`] names it.
    pub fn name(&self) -> Arc<str> {
        Origin::gateway(self.id.kind, &self.id.key.namespace, &self.id.key.name).into()
    }
}
