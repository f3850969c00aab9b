//! Where the ledger's pages are kept, and under which names.

use async_trait::async_trait;
use nameplate_intent::ledger::{AnyPage, Format, Page};

use crate::digest::digest;

/// How often a write that meets a newer version is tried.
pub(super) const TRIES: usize = 5;

/// Why the ledger cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The API server failed.
    #[error("cannot {step} the ledger: {cause}")]
    Api {
        /// What was tried.
        step: &'static str,
        /// What went wrong.
        cause: String,
    },
    /// A page cannot be understood.
    #[error("cannot use the ledger's ConfigMap {config_map}: {cause}")]
    Page {
        /// The page's ConfigMap.
        config_map: String,
        /// What is wrong with it.
        cause: nameplate_intent::ledger::Error,
    },
    /// Every try met a newer version.
    #[error("something else keeps writing the ledger's ConfigMap {0}")]
    Contended(String),
    /// The lease ran out.
    #[error(transparent)]
    Fenced(#[from] crate::provider::Error),
}

/// One page as it is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stored {
    /// The ConfigMap's name.
    pub name: String,
    /// Its `resourceVersion`.
    pub version: String,
    /// The page's text.
    pub text: String,
}

/// Versioned storage for pages.
#[async_trait]
pub trait Store: Send + Sync {
    /// The pages of the zone with this id, or of every zone.
    async fn list(&self, zone: Option<&str>) -> Result<Vec<Stored>, Error>;

    /// One page, if it exists.
    async fn get(&self, name: &str) -> Result<Option<Stored>, Error>;

    /// Replaces the page at `version`, or creates it if that is `None`. Gives the new version, or `None` if the page is
    /// not as expected.
    async fn put(&self, name: &str, zone: &str, version: Option<&str>, text: String) -> Result<Option<String>, Error>;
}

/// Which of a zone's pages is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PageId {
    pub format: Format,
    pub number: u32,
}

impl Stored {
    /// Reads a page in format 1.
    pub fn page(&self) -> Result<Page, Error> {
        Page::parse(&self.text).map_err(|cause| Error::Page { config_map: self.name.clone(), cause })
    }

    /// Reads a page in either format.
    pub fn any_page(&self) -> Result<AnyPage, Error> {
        AnyPage::parse(&self.name, &self.text).map_err(|cause| Error::Page { config_map: self.name.clone(), cause })
    }
}

impl Error {
    /// Whether a page is sound, but in a format that this release does not know.
    pub fn is_from_later_release(&self) -> bool {
        matches!(self, Self::Page { cause, .. } if cause.is_from_later_release())
    }
}

/// The value of the ledger's label for the zone with this id. An id itself may not be a legal label.
pub fn zone_label(zone: &str) -> String {
    digest(zone, 4)
}

impl PageId {
    /// Which page of the zone with this id `config_map` is, if it is one.
    pub fn of(zone: &str, config_map: &str) -> Option<Self> {
        let id = Self { format: Format::of(config_map), number: config_map.rsplit('-').next()?.parse().ok()? };
        (id.config_map(zone) == config_map).then_some(id)
    }

    /// The name of its ConfigMap, in the zone with this id.
    pub fn config_map(self, zone: &str) -> String {
        let readable =
            zone.chars().take(40).map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' });
        let (readable, label) = (readable.collect::<String>(), zone_label(zone));
        format!("nameplate-ledger-{readable}-{label}{}{}", self.format.infix(), self.number)
    }
}
