//! Which object is meant.

use std::{fmt, sync::Arc};

use nameplate_intent::Kind;
use strum::VariantArray;

/// An object's namespace, which is empty for a Node, and name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// The namespace.
    pub namespace: Arc<str>,
    /// The name.
    pub name: Arc<str>,
}

/// One object of the cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id {
    /// Its kind.
    pub kind: Kind,
    /// Its namespace and name.
    pub key: Key,
}

/// The controlling owner of an object. It may be of any kind, such as an operator's own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Owner {
    /// Its `apiVersion`.
    pub api_version: String,
    /// Its kind's name.
    pub kind: String,
    /// Its name, in the namespace of the object that it owns.
    pub key: Key,
    /// Its UID.
    pub uid: String,
}

impl Owner {
    /// The owner that a reference names, if that is a workload: neither a Node nor anything else that has names and
    /// Events of its own. Whoever makes a pod chooses these texts, so they must be fit to keep and to put in a URL.
    pub fn workload(api_version: &str, kind: &str, key: Key, uid: &str) -> Option<Self> {
        let is_plain = |text: &str| {
            (1..=253).contains(&text.len())
                && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte))
        };
        let is_fit = api_version.splitn(2, '/').chain([kind, &key.name, uid]).all(is_plain);
        let owner = Self { api_version: api_version.into(), kind: kind.into(), key, uid: uid.into() };
        (is_fit && owner.known_kind().is_none_or(|kind| kind.template_prefix().is_some())).then_some(owner)
    }

    /// Its kind, if that is in the table of kinds.
    pub fn known_kind(&self) -> Option<Kind> {
        let group = self.api_version.split_once('/').map_or("", |(group, _)| group);
        Kind::VARIANTS.iter().copied().find(|kind| kind.as_str() == self.kind && kind.group() == group)
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.key)
    }
}

impl Key {
    /// The key of a namespaced object.
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    /// The key of another object in the same namespace.
    #[must_use]
    pub fn sibling(&self, name: impl Into<Arc<str>>) -> Self {
        Self { namespace: self.namespace.clone(), name: name.into() }
    }

    /// The object of this kind that has this key.
    pub fn of(&self, kind: Kind) -> Id {
        Id { kind, key: self.clone() }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.namespace.is_empty() { f.write_str(&self.name) } else { write!(f, "{}/{}", self.namespace, self.name) }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.key)
    }
}
