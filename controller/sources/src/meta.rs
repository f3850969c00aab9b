//! What is kept of every object that can ask for names, whatever its kind.

use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::Timestamp;

use crate::wire::{self, Metadata};

/// The type of the condition that annotated pods and Services carry.
pub const CONDITION: &str = "nameplate.dev/Published";

/// An object's identity and age.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Meta {
    /// Its UID.
    pub uid: Box<str>,
    /// Its `resourceVersion`.
    pub version: Box<str>,
    /// When it was created, in Unix seconds.
    pub created: i64,
}

/// The state of [`CONDITION`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    /// Whether its status is `True`.
    pub is_true: bool,
    /// The [`Condition::digest`] of its reason and message, which are only ever compared.
    pub words: u64,
    /// Its `lastTransitionTime`.
    pub since: Option<Box<str>>,
}

impl Meta {
    pub(crate) fn of(metadata: &Metadata<'_>) -> Self {
        let created = metadata.creation_timestamp.as_ref().and_then(|text| text.parse::<Timestamp>().ok());
        Self {
            uid: metadata.uid.as_str().into(),
            version: metadata.resource_version.as_str().into(),
            created: created.map_or(i64::MAX, Timestamp::as_second),
        }
    }
}

impl Condition {
    /// Ours among an object's conditions.
    pub(crate) fn find(conditions: &[wire::Condition]) -> Option<Self> {
        conditions.iter().find(|condition| condition.r#type == CONDITION).map(|condition| Self {
            is_true: condition.status == "True",
            words: Self::digest(&condition.reason, &condition.message),
            since: condition.last_transition_time.as_deref().map(Box::from),
        })
    }

    /// Eight bytes in the place of a reason and a message, which can be a thousand.
    pub fn digest(reason: &str, message: &str) -> u64 {
        let mut hasher = DefaultHasher::new();
        (reason, message).hash(&mut hasher);
        hasher.finish()
    }
}
