//! The config's `deletion`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Period;

/// How carefully names leave remote zones.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Written", rename_all = "camelCase")]
#[schemars(!from, default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Deletion {
    /// How long a name stays once no object asks for it.
    pub grace: Period,
    /// How long a name stays while its object still asks for it, but has no address. Where `grace` is set and this is
    /// not, it is the same as `grace`.
    pub lost_address_grace: Period,
    /// Which deletions wait for `nameplate approve-deletions`.
    pub approval: Approval,
    /// Deletions are held when more than this share of a zone's names would go within five minutes, not counting
    /// those of `headless`, `nodes` and `reverse`. 100 turns the brake off.
    #[schemars(range(max = 100))]
    pub brake_percent: u8,
    /// Deletions are held only when at least this many names would go, so that a small zone does not trip the brake.
    pub brake_minimum: u32,
}

/// Which deletions wait for a person.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Approval {
    /// Those that the brake holds, because too many names go at once.
    #[default]
    Brake,
    /// Every one.
    Always,
}

/// The keys as the file has them. One default depends on whether another key is there.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Written {
    grace: Option<Period>,
    lost_address_grace: Option<Period>,
    approval: Option<Approval>,
    brake_percent: Option<u8>,
    brake_minimum: Option<u32>,
}

impl From<Written> for Deletion {
    fn from(written: Written) -> Self {
        Self {
            grace: written.grace.unwrap_or(Period::from_secs(30)),
            lost_address_grace: written.lost_address_grace.or(written.grace).unwrap_or(Period::from_secs(15 * 60)),
            approval: written.approval.unwrap_or_default(),
            brake_percent: written.brake_percent.unwrap_or(30),
            brake_minimum: written.brake_minimum.unwrap_or(25),
        }
    }
}

impl Default for Deletion {
    fn default() -> Self {
        Written::default().into()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::Config;

    #[test]
    fn the_grace_for_a_lost_address_follows_a_grace_that_is_set() {
        for (deletion, seconds) in [
            (json!({}), 900),
            (json!({"brakeMinimum": 3}), 900),
            (json!({"grace": "30s"}), 30),
            (json!({"grace": 0, "lostAddressGrace": "1h"}), 3600),
        ] {
            let config = Config::from_value(json!({"deletion": deletion})).unwrap();
            assert_eq!(config.deletion.lost_address_grace.get().as_secs(), seconds, "{deletion}");
        }
    }
}
