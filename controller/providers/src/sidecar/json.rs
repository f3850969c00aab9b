//! JSON as Go writes it.

use serde::{Deserialize, Deserializer};

/// Reads `null` as the type's zero value, since Go writes an empty list that way.
pub(super) fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
