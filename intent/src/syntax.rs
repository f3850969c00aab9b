//! The syntax of names and targets, which is the same in annotations, in fields and in the config.

pub(crate) mod hosts;
pub(crate) mod pattern;
pub(crate) mod target;

/// The API server's limit on all the annotations of one object, which it applies only after mutating admission.
pub(crate) const MAX_LEN: usize = 256 * 1024;

/// Why a value is refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    /// The broken rule, worded to follow the quoted value.
    pub rule: String,
    /// What to do about it.
    pub fix: String,
    /// Whether length is all that is wrong.
    pub too_long: bool,
}

impl Fault {
    pub fn new(rule: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { rule: rule.into(), fix: fix.into(), too_long: false }
    }

    pub fn too_long(rule: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { too_long: true, ..Self::new(rule, fix) }
    }

    /// Refuses a value that is too long for any object to hold, so that the parsers never work on more than that.
    pub fn unless_storable(text: &str) -> Result<(), Self> {
        if text.len() <= MAX_LEN {
            return Ok(());
        }
        Err(Self::new(format!("is {} bytes long, and annotations may have {MAX_LEN}", text.len()), "shorten it"))
    }
}
