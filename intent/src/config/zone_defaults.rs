//! `zoneDefaults`, which is put into each zone before the config is read, so that nothing else knows of it.

use serde_json::{Map, Value};

use super::backend;

pub const KEY: &str = "zoneDefaults";

/// Adds the key to the config's schema: a zone, without what tells one zone from another.
pub fn add_to_schema(schema: &mut Value) {
    let mut zone = schema["properties"]["zones"]["items"].clone();
    zone["description"] = "Keys for every entry of `zones`: any but `name` and `id`. A zone's own value wins.".into();
    zone.as_object_mut().map(|zone| zone.remove("required"));
    if let Some(keys) = zone["properties"].as_object_mut() {
        keys.retain(|key, _| key != "name" && key != "id");
    }
    schema["properties"][KEY] = zone;
}

/// Takes the key out of a config, and gives each zone what it does not set itself. A zone that names its
/// backend takes no other.
pub fn apply(config: &mut Value) {
    let Some(Value::Object(defaults)) = config.as_object_mut().and_then(|config| config.remove(KEY)) else { return };
    let zones = config.get_mut("zones").and_then(Value::as_array_mut).into_iter().flatten();
    for zone in zones.filter_map(Value::as_object_mut) {
        let has = |zone: &Map<_, _>, key: &str| zone.get(key).is_some_and(|value: &Value| !value.is_null());
        let has_backend = backend::KEYS.iter().any(|key| has(zone, key));
        for (key, value) in &defaults {
            if !(has(zone, key) || has_backend && backend::KEYS.contains(&&**key)) {
                zone.insert(key.clone(), value.clone());
            }
        }
    }
}
