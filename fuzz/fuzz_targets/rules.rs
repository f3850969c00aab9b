//! Annotations, objects and the config. The input's first byte says which of them the rest is.

#![no_main]

#[path = "../../src/config.rs"]
#[expect(dead_code, reason = "no file is read")]
mod config;
#[path = "../../src/text.rs"]
mod text;

use std::sync::LazyLock;

use nameplate_intent::{
    Config, Fqdn, Kind, Label, Object, admit,
    annotation::{EXTERNAL, HOSTNAME, HOSTNAME_PATTERN, HOSTNAMES_MAP, INTERNAL, SHARE_WITH, SUBDOMAIN, TTL},
    config::Level,
    derive, duration, rename, stamp,
};
use serde_json::{Value, json};

static CONFIG: LazyLock<Config> = LazyLock::new(nameplate_fuzz::config);

libfuzzer_sys::fuzz_target!(init: { LazyLock::force(&CONFIG); }, |input: &[u8]| {
    let Some((what, Ok(text))) = input.split_first().map(|(what, rest)| (what, str::from_utf8(rest))) else { return };
    match what {
        b'c' => read_config(text),
        b'o' => read_objects(text),
        b'm' => read_map(text),
        b'h' => annotate(text, &[HOSTNAME, SUBDOMAIN]),
        b'p' => annotate(text, &[HOSTNAME_PATTERN]),
        b'l' => annotate(text, &[INTERNAL, EXTERNAL]),
        b't' => annotate(text, &[TTL, SHARE_WITH]),
        b'n' => read_scalars(text),
        _ => {}
    }
});

fn read_scalars(text: &str) {
    let _ = duration::parse(text);
    if let Ok(label) = Label::parse(text) {
        assert_eq!(Fqdn::parse(text).expect("a label is a name").as_str(), label.as_str());
    }
    if let Ok(name) = Fqdn::parse_stored(text) {
        assert!(name.as_str().is_ascii() && name.as_str().len() <= Fqdn::MAX_LEN);
        assert_eq!(Fqdn::parse_stored(name.as_str()).as_ref(), Ok(&name));
        assert!(name.parent().is_none_or(|parent| name.is_within(&parent)));
    }
}

/// A config that is valid can be used, and means the same once it has been written out.
fn read_config(text: &str) {
    let Ok(config) = config::parse(text) else { return };
    let written = serde_json::to_value(&config).unwrap();
    let again = Config::from_value(written.clone()).expect("a config reads what it writes");
    assert_eq!(serde_json::to_value(&again).unwrap(), written);
    let annotations = json!({HOSTNAME: "db-0", SUBDOMAIN: "db", INTERNAL: "{pod}.team-a.example.com"});
    assert!(judge(&config, Kind::Pod, &pod(&annotations), None));
}

/// An object, and perhaps after it the one that it replaces.
fn read_objects(text: &str) {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>().map_while(Result::ok);
    let Some(object) = values.next() else { return };
    let Some(kind) = Kind::ALL.into_iter().find(|kind| object["kind"] == kind.as_str()) else { return };
    let old = values.next().and_then(|old| Object::parse(kind, &old.to_string()).ok());
    judge(&CONFIG, kind, &object, old.as_ref());
}

fn read_map(text: &str) {
    let endpoints = |map: &str| {
        let subset = json!({"addresses": [{"ip": "10.0.0.1"}], "notReadyAddresses": [{"ip": "2001:db8::1"}]});
        json!({"metadata": {"name": "db", "annotations": {HOSTNAMES_MAP: map}}, "subsets": [subset]})
    };
    let map = |text| derive(&CONFIG, &Object::parse(Kind::Endpoints, &endpoints(text).to_string()).unwrap()).intent.map;
    assert!(judge(&CONFIG, Kind::Endpoints, &endpoints(text), None));
    if let Some(read) = map(text) {
        assert_eq!(map(&read.to_json()), Some(read));
    }
}

fn annotate(text: &str, keys: &[&str]) {
    let annotations: Value = keys.iter().map(|&key| (key, text)).collect();
    let (pod, metadata) = (pod(&annotations), json!({"name": "db", "annotations": annotations}));
    assert!(judge(&CONFIG, Kind::Service, &json!({"metadata": metadata, "spec": {"type": "LoadBalancer"}}), None));
    assert!(judge(&CONFIG, Kind::DaemonSet, &json!({"metadata": {"name": "db"}, "spec": {"template": pod}}), None));
    assert!(judge(&CONFIG, Kind::Pod, &pod, None));
}

fn pod(annotations: &Value) -> Value {
    json!({
        "metadata": {"generateName": "db-", "namespace": "team-a", "annotations": annotations},
        "spec": {"hostNetwork": true, "nodeName": "node-1.example.com"},
    })
}

/// Puts an object through every rule. False means that it has a shape which no API server sends.
fn judge(config: &Config, kind: Kind, json: &Value, old: Option<&Object>) -> bool {
    let Ok(object) = Object::parse(kind, &json.to_string()) else { return false };
    rename(config, &object);
    let derived = derive(config, &object);
    for finding in admit(config, &object, old, None).iter().chain(&derived.findings) {
        assert!(!finding.to_string().contains(char::is_control), "not safe to print: {finding:?}");
    }
    for name in derived.intent.internal.iter().chain(&derived.intent.external) {
        assert_eq!(Fqdn::parse(name.as_str()).as_ref(), Ok(name));
    }
    let unchanged = admit(config, &object, Some(&object), None);
    assert!(unchanged.iter().all(|finding| finding.level != Level::Deny), "no change, yet denied: {unchanged:?}");

    let edits = stamp::edits(config, &object, old, 1);
    if edits.is_empty() {
        return true;
    }
    let (mut patched, patch) = (json.clone(), serde_json::from_value::<json_patch::Patch>(json!(edits)).unwrap());
    if json_patch::patch(&mut patched, &patch).is_err() {
        return false;
    }
    let patched = Object::parse(kind, &patched.to_string()).expect("a patched object can be read");
    assert_eq!(stamp::edits(config, &patched, old, 2), [], "a second patch follows {edits:?}");
    true
}
