use serde_json::json;

use super::*;
use crate::Object;

#[test]
fn all_is_exactly_the_kinds_that_the_rules_can_read() {
    for kind in Kind::VARIANTS.iter().copied() {
        let is_judged = Kind::ALL.contains(&kind);
        assert_eq!(Kind::find(kind.group(), kind.as_str()), is_judged.then_some(kind));
        let refusal = Object::parse(kind, "{}").err().map(|error| error.to_string());
        assert_eq!(
            refusal.is_some_and(|text| text.starts_with(&format!("the rules do not read a {kind}"))),
            !is_judged
        );
    }
}

#[test]
fn a_kind_is_watched_only_where_the_config_needs_it() {
    use Kind::{EndpointSlice, Endpoints, Ingress, LedgerV1, LedgerV2, Node, Pod, Service};
    let beyond_the_four = |sources: &[&str], backend: &str| {
        let zone = json!({"name": "a.test", "sources": sources, backend: {}});
        let mut kinds = Kind::watched(&Config::from_value(json!({"zones": [zone]})).unwrap());
        let count = kinds.len();
        kinds.retain(|kind| ![Pod, Service, Endpoints, EndpointSlice].contains(kind));
        assert_eq!(count - kinds.len(), 4);
        kinds
    };
    assert_eq!(beyond_the_four(&["headless"], "builtin"), []);
    assert_eq!(beyond_the_four(&["headless"], "route53"), [LedgerV1, LedgerV2]);
    assert_eq!(beyond_the_four(&["annotations"], "builtin"), [Node, LedgerV1, LedgerV2]);
    assert_eq!(beyond_the_four(&["ingress"], "builtin"), [Ingress, LedgerV1, LedgerV2]);
}
