//! Routing sets, each of which has its own owner.

use nameplate_core::{record::Type, routing::wrap};
use nameplate_inspect::Action;
use nameplate_intent::{
    annotation::{NEEDS_ENDPOINTS, SHARE_WITH, TTL},
    routing::{Policy, Routing},
};

use super::*;

const BLUE: &str = r#"192.0.2.1 [set "blue", weight 90]"#;
const GREEN: &str = r#"192.0.2.2 [set "green", weight 10]"#;
const THEIRS: &str = r#"198.51.100.1 [set "theirs", weight 1]"#;

fn routing_config(more: &Value) -> Value {
    let mut config = config(more);
    config["externalDnsAnnotations"] = true.into();
    config["zones"][0]["route53"] = json!({"routingPolicies": true});
    config
}

fn rig() -> Rig {
    Rig::new(routing_config(&json!({})), true)
}

/// A Service for `www.example.com`, with external-dns's annotations as `SUFFIX=VALUE,…`.
fn routed(path: &str, targets: &[&str], annotations: &str) -> Manifest {
    let pairs = annotations.split(',').filter_map(|pair| pair.split_once('=')).chain([("hostname", "www.example.com")]);
    let annotate = |it: Manifest, (key, value)| it.annotate(&format!("external-dns.kubernetes.io/{key}"), value);
    pairs.fold(Manifest::balancer(path, "", targets), annotate)
}

fn blue() -> Manifest {
    routed("blue", &["192.0.2.1"], "set-identifier=blue,aws-weight=90").created(1)
}

fn green(path: &str) -> Manifest {
    routed(path, &["192.0.2.2"], "set-identifier=green,aws-weight=10").created(2)
}

/// Gives the name a weighted set of external-dns's, with its TTL of 300 and its marker.
fn plant(rig: &mut Rig) {
    let routing = Routing { identifier: "theirs".into(), policy: Policy::Weighted(1), health_check: None };
    let mut addresses = records(&["198.51.100.1"]);
    addresses.get_mut(&Type::A).unwrap().ttl = 300;
    rig.tamper("www", wrap(addresses, &routing));
    rig.tamper("a-www", wrap(text(&["heritage=external-dns,external-dns/owner=old"]), &routing));
}

#[test]
fn our_set_stands_beside_that_of_external_dns_and_takes_its_ttl() {
    let mut rig = rig();
    plant(&mut rig);
    let before = rig.zone.lock().names.clone();
    rig.cluster.apply(blue());
    assert_eq!((rig.pass(0).values("www"), rig.said("blue")), (vec![BLUE.into(), THEIRS.into()], String::new()));
    rig.cluster.apply(blue().annotate(TTL, "5"));
    assert!(
        rig.pass(3600)
            .said("blue")
            .starts_with("Altered: www.example.com has the TTL 300 in place of 5, since its weighted")
    );
    assert!(rig.zone.lock().names[&name("www.example.com")][&Type::A].routing_sets().all(|set| set.ttl == 300));
    rig.cluster.delete(Service, "blue");
    assert_eq!(rig.pass(0).writes(), 2);
    assert_eq!(rig.zone.lock().names, before);
}

#[test]
fn a_set_is_adopted_on_its_own() {
    let mut rig = rig();
    plant(&mut rig);
    rig.cluster.apply(blue()).apply(routed("theirs", &["192.0.2.3"], "set-identifier=theirs,aws-weight=1"));
    assert_eq!(rig.pass(0).values("www"), [BLUE, THEIRS]);
    assert!(
        rig.said("theirs").contains(r#"belongs to the external-dns owner "old"; to take the name over"#),
        "{}",
        rig.said("theirs")
    );
    rig.restart(Some(routing_config(&json!({"adopt": [{"from": "external-dns:old"}]}))));
    let plan: Vec<_> = rig.plan().into_values().map(|planned| (planned.set.unwrap(), planned.action)).collect();
    assert_eq!(plan, [("blue".into(), Action::Keep), ("theirs".into(), Action::Adopt)]);
    assert_eq!(rig.pass(0).values("www"), [BLUE, r#"192.0.2.3 [set "theirs", weight 1]"#]);
    assert_eq!(rig.values("a-www"), NONE);
}

#[test]
fn a_plain_name_becomes_weighted_and_plain_again_with_no_gap() {
    let mut rig = rig();
    let plain = || routed("blue", &["192.0.2.1"], "").created(1);
    rig.cluster.apply(plain());
    rig.pass(0).cluster.apply(blue());
    assert!(rig.plan().values().any(|planned| planned.action == Action::Create));
    assert_eq!((rig.pass(0).values("www"), rig.writes()), (vec![BLUE.into()], 2));
    rig.cluster.apply(green("green"));
    rig.pass(60).cluster.delete(Service, "green").apply(plain());
    assert!(rig.plan().values().any(|planned| planned.action == Action::Create));
    for _ in 0..5 {
        assert!(rig.step() && !rig.values("www").is_empty());
    }
    assert_eq!(rig.values("www"), ["192.0.2.1"]);
    assert_eq!((rig.pass(60).store.entries().len(), rig.zone.lock().names.len()), (1, 2));
}

#[test]
fn a_routing_set_and_plain_records_never_take_each_others_place_unasked() {
    let mut rig = Rig::new(routing_config(&json!({"adopt": [{"from": "unmarked"}]})), true);
    rig.tamper("www", records(&["198.51.100.1"])).cluster.apply(blue());
    assert!(rig.pass(0).said("blue").contains("has records without a routing policy"), "{}", rig.said("blue"));
    plant(&mut rig);
    rig.cluster.apply(routed("blue", &["192.0.2.1"], ""));
    assert!(rig.pass(600).said("blue").contains(r#"has the routing set "theirs""#), "{}", rig.said("blue"));
    assert_eq!(rig.writes(), 0);
}

#[test]
fn another_namespace_needs_share_with_to_add_a_set() {
    let mut rig = rig();
    rig.cluster.apply(green("a/green")).apply(blue());
    assert_eq!(rig.plan().values().filter(|planned| planned.action == Action::Create).count(), 1);
    assert_eq!((rig.pass(0).values("www"), rig.reason("a/green")), (vec![BLUE.into()], Reason::NameTaken));
    rig.cluster.apply(blue().annotate(SHARE_WITH, "a"));
    assert_eq!(rig.pass(0).values("www"), [BLUE, GREEN]);
}

#[test]
fn a_set_with_no_address_goes_at_once_unless_it_is_the_last() {
    let mut rig = rig();
    for (path, service) in [("blue", blue()), ("green", green("green"))] {
        rig.cluster.apply(endpoint(path, true)).apply(service.annotate(NEEDS_ENDPOINTS, "true"));
    }
    assert_eq!(rig.pass(0).values("www"), [BLUE, GREEN]);
    rig.cluster.apply(endpoint("blue", false)).apply(endpoint("green", false));
    assert_eq!(rig.pass(7200).values("www"), [GREEN]);
    rig.cluster.apply(endpoint("blue", true));
    assert_eq!(rig.pass(0).values("www"), [BLUE]);
}

#[test]
fn a_geolocation_set_has_its_grace_since_no_other_answers_for_its_place() {
    let mut rig = rig();
    for (path, code) in [("de", "DE"), ("fr", "FR")] {
        rig.cluster.apply(routed(
            path,
            &["192.0.2.1"],
            &format!("set-identifier={path},aws-geolocation-country-code={code}"),
        ));
    }
    rig.pass(0).cluster.delete(Service, "de");
    assert_eq!([rig.pass(29).values("www").len(), rig.pass(1).values("www").len()], [2, 1]);
}

#[test]
fn a_mistake_in_the_policy_or_turning_policies_off_deletes_no_set() {
    for annotations in
        ["set-identifier=blue,aws-weight=heavy", "aws-weight=90", "set-identifier=blue,aws-geoproximity-bias=1"]
    {
        let mut rig = rig();
        rig.cluster.apply(blue()).apply(green("green"));
        rig.pass(0).cluster.apply(routed("blue", &["192.0.2.1"], annotations));
        assert_eq!(rig.pass(120).restart(None).pass(120).values("www"), [BLUE, GREEN], "{annotations}");
    }
    let mut rig = rig();
    rig.cluster.apply(blue());
    let mut off = routing_config(&json!({}));
    off["zones"][0]["route53"] = json!({});
    assert_eq!((rig.pass(0).restart(Some(off)).pass(3600).values("www"), rig.held()), (vec![BLUE.into()], vec![]));
}

#[test]
fn a_multivalue_answer_has_a_set_for_each_address() {
    let mut rig = rig();
    let service = |targets| routed("www", targets, "set-identifier=eu,aws-multi-value-answer=");
    rig.cluster.apply(service(&["192.0.2.1"]));
    assert_eq!(rig.pass(0).values("www"), [r#"192.0.2.1 [set "eu", multivalue]"#]);
    rig.cluster.apply(service(&["192.0.2.1", "192.0.2.2"]));
    assert_eq!(
        rig.pass(30).values("www"),
        [r#"192.0.2.1 [set "eu/192.0.2.1", multivalue]"#, r#"192.0.2.2 [set "eu/192.0.2.2", multivalue]"#]
    );
}

#[test]
fn a_set_that_is_its_own_cname_is_never_written() {
    let mut rig = rig();
    rig.cluster.apply(routed("www", &[], "set-identifier=eu,aws-weight=1,target=www.example.com"));
    assert_eq!((rig.pass(0).writes(), rig.reason("www")), (0, Reason::Invalid));
}

#[test]
fn of_two_sets_that_go_together_the_last_has_its_grace() {
    let mut rig = rig();
    rig.cluster.apply(blue()).apply(green("green"));
    rig.pass(0).cluster.delete(Service, "blue").delete(Service, "green");
    assert_eq!([rig.pass(29).values("www").len(), rig.pass(1).values("www").len()], [1, 0]);
}

#[test]
fn a_multivalue_name_keeps_an_answer_while_its_service_has_no_ready_endpoint() {
    let mut rig = rig();
    let service = routed("www", &["192.0.2.1", "192.0.2.2"], "set-identifier=eu,aws-multi-value-answer=");
    rig.cluster.apply(endpoint("www", true)).apply(service.annotate(NEEDS_ENDPOINTS, "true"));
    rig.pass(0).cluster.apply(endpoint("www", false));
    assert_eq!(rig.pass(3600).restart(None).pass(3601).values("www").len(), 1);
    rig.cluster.delete(Service, "www");
    assert_eq!(rig.pass(30).values("www"), NONE);
}
