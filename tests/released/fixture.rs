//! Values that several of the tests need.

use futures::FutureExt;
use nameplate_controller::record::{RecordSet, Records, Type, Value};
use nameplate_intent::{Config, Fqdn, config::Zone};
use serde_json::json;

pub fn name(text: &str) -> Fqdn {
    text.parse().unwrap()
}

/// A config whose only zone is the built-in `example.com`, with these further keys.
pub fn config(mut zone: serde_json::Value) -> Config {
    zone["name"] = json!("example.com");
    zone["builtin"] = json!({});
    Config::from_value(json!({"zones": [zone]})).unwrap()
}

/// The remote zone `example.com`, with these further keys.
pub fn remote_zone(mut zone: serde_json::Value) -> Zone {
    zone["name"] = json!("example.com");
    zone["rfc2136"] = json!({"server": "127.0.0.1", "keyFile": "/key"});
    Config::from_value(json!({"zones": [zone]})).unwrap().zones.remove(0)
}

pub fn set(ttl: u32, values: impl IntoIterator<Item = Value>) -> RecordSet {
    RecordSet { ttl, values: values.into_iter().collect() }
}

/// One set of A records.
pub fn addresses(ttl: u32, addresses: &[&str]) -> Records {
    [(Type::A, set(ttl, addresses.iter().map(|address| Value::A(address.parse().unwrap()))))].into()
}

pub fn text(text: &str) -> RecordSet {
    set(300, [Value::Txt(text.into())])
}

/// Runs a future that has only memory behind it, and so never waits.
pub fn now<T>(future: impl Future<Output = T>) -> T {
    future.now_or_never().expect("the future waited")
}
