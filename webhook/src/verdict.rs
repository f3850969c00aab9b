//! The decision on a review, before it is put into an answer.

use nameplate_intent::{Finding, config::Level, stamp::Edit};

/// What becomes of a write. The default lets it through as it is.
#[derive(Default)]
pub struct Verdict {
    pub findings: Vec<Finding>,
    pub edits: Vec<Edit>,
    /// Why the write is refused without any check, which happens when its object cannot be parsed.
    pub error: Option<String>,
    /// A warning that comes from no check.
    pub warning: Option<String>,
}

impl Verdict {
    /// Its label in metrics.
    pub fn outcome(&self) -> &'static str {
        match self.findings.iter().map(|finding| finding.level).max() {
            _ if self.error.is_some() => "unreadable",
            Some(Level::Deny) => "denied",
            _ if !self.edits.is_empty() => "patched",
            None if self.warning.is_none() => "allowed",
            _ => "warned",
        }
    }
}
