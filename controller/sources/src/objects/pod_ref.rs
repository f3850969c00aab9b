//! How an endpoint names its pod.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    num::NonZeroU32,
    sync::Arc,
};

/// A pod's name and UID. A pod can be made again under its name, while its endpoints still have the last one's address.
#[derive(Clone, Debug)]
pub struct PodRef {
    pub(crate) name: Arc<str>,
    pub(crate) uid: Option<Uid>,
}

/// A digest of a UID, which is small enough to take no room in an endpoint. It is only ever compared with the UID of
/// one other pod, so two pods are mistaken for each other once in four billion times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Uid(NonZeroU32);

impl PodRef {
    /// A reference that has no UID, as a hand-written one may, stands for whichever pod has the name.
    pub fn new(name: &str, uid: Option<&str>) -> Self {
        Self { name: name.into(), uid: uid.and_then(Uid::of) }
    }
}

impl Uid {
    pub(crate) fn of(text: &str) -> Option<Self> {
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        let [a, b, c, d, ..] = hasher.finish().to_le_bytes();
        (!text.is_empty()).then(|| Self(NonZeroU32::new(u32::from_le_bytes([a, b, c, d])).unwrap_or(NonZeroU32::MIN)))
    }
}
