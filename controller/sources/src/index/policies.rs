//! Policies that select namespaces by their labels.
//!
//! The rules are applied when an object is read, and a watch reads with a config that knows no labels. So the text of
//! each object that the rules had a part in is kept, and read again here: at once, and whenever other policies apply.

use std::{collections::HashMap, sync::Arc};

use nameplate_core::id::{Id, Key};
use nameplate_intent::Kind;

use super::Index;
use crate::{
    decode::{Content, Object, decode},
    objects::Event,
};

/// The kept texts, by namespace.
#[derive(Debug, Default)]
pub struct Texts(HashMap<Arc<str>, HashMap<Id, Box<str>>>);

impl Index {
    /// The object as it reads under its namespace's labels.
    pub(super) fn under_policies(&mut self, kind: Kind, key: &Key, object: Option<Object>) -> Option<Content> {
        let (content, json) = object.map_or((None, None), |object| (Some(object.content), object.json));
        let Some(json) = json else {
            if self
                .texts
                .0
                .get_mut(&key.namespace)
                .is_some_and(|texts| texts.remove(&key.of(kind)).is_some() && texts.is_empty())
            {
                self.texts.0.remove(&key.namespace);
            }
            return content;
        };
        let again = decode(kind, &json, &self.config).and_then(|decoded| decoded.object);
        self.texts.0.entry(key.namespace.clone()).or_default().insert(key.of(kind), json);
        again.map_or(content, |object| Some(object?.content))
    }

    /// Takes in that the labels of a namespace have changed.
    pub(super) fn relabel(&mut self, namespace: &Arc<str>) {
        let labels = self.objects.namespaces.get(namespace);
        if self.config.selects_namespaces() && Arc::make_mut(&mut self.config).label_namespace(namespace, labels) {
            self.read_again(namespace);
        }
    }

    /// Ends the first list of Namespaces. One that was not in it is newer, and its objects wait for its labels.
    pub(super) fn follow_namespaces(&mut self) {
        Arc::make_mut(&mut self.config).follow_namespaces();
        let unknown: Vec<_> =
            self.texts.0.keys().filter(|namespace| self.config.awaits_labels(namespace)).cloned().collect();
        for namespace in unknown {
            self.read_again(&namespace);
        }
    }

    fn read_again(&mut self, namespace: &Arc<str>) {
        // The oldest go first, so that a name which they all may now have goes to the oldest.
        let mut texts: Vec<_> = self.texts.0.get(namespace).into_iter().flatten().collect();
        texts.sort_by_key(|(id, _)| (self.objects.get(id).map(|object| object.meta().created), *id));
        let read = texts.into_iter().map(|(id, json)| (id.clone(), decode(id.kind, json, &self.config)));
        for (id, decoded) in read.collect::<Vec<_>>() {
            if let Ok(object) = decoded.and_then(|decoded| decoded.object) {
                self.put(id.kind, &id.key, object.map(|object| object.content));
            }
        }
        if self.is_synced() {
            self.derive(&Event::Policies(namespace.clone()));
        }
    }
}
