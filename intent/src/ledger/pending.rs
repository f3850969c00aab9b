//! What is about to happen to a name, and who has asked for that.

use serde::{Deserialize, Serialize};

/// The part of an entry that lasts only until the name has gone or has changed hands. Release 0.1 ignores it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Pending {
    /// When its grace ends, in Unix milliseconds, once no object of its holder asks for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub free_at: Option<u64>,
    /// The user who approved its deletion.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved_by: Option<String>,
    /// Its transfer, if someone has asked for one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transfer: Option<Transfer>,
}

/// A request to give a name to another namespace, as soon as an object there has an address for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transfer {
    /// That namespace.
    pub to: String,
    /// The user who asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// When the request lapses, in Unix milliseconds.
    pub until: u64,
}
