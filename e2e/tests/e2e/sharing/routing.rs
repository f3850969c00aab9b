//! Route 53's routing policies.

use nameplate_e2e::{Cluster, json};

use super::*;
use crate::publishing::await_resync;

const THEIRS: &str = "theirs A Weight=1 198.51.100.1";

/// A Service for `host`, with external-dns's annotations as `SUFFIX=VALUE,…`.
fn routed(name: &str, host: &str, targets: &[&str], annotations: &str) -> Object {
    let pairs = annotations.split(',').filter_map(|pair| pair.split_once('=')).chain([("hostname", host)]);
    let annotate = |it: Object, (key, value)| it.annotate(&format!("external-dns.alpha.kubernetes.io/{key}"), value);
    pairs.fold(bare_balancer(name, targets), annotate)
}

fn routing_config(server: &Route53, keys: &str) -> String {
    let config = config(server, "eu", format!("resync: 1s, {keys}").trim_end_matches(", "));
    config.replace("\"zoneId\"", "routingPolicies: true, \"zoneId\"")
}

fn start(plane: &Plane, server: &Route53, keys: &str) -> Controller {
    let mut controller = server.connect(Controller::new(plane, &routing_config(server, keys)));
    controller.start();
    controller
}

#[track_caller]
fn await_sets(server: &Route53, name: &str, sets: &[&str]) {
    eventually_eq(&format!("the routing sets of {name}"), || server.routing_sets(name), sets);
}

#[test]
fn the_other_half_of_a_weighted_name_is_external_dnss_and_is_never_touched() {
    let (plane, server) = (Plane::new(), Route53::start(&[ZONE]));
    server.faults(|faults| faults.page = Some(2));
    server.set_weighted(SHOP, "A", "theirs", "198.51.100.1");
    server.set_weighted("a-shop.example.com", "TXT", "theirs", "\"heritage=external-dns,external-dns/owner=old\"");
    let ours =
        |address, weight| routed("shop", SHOP, &[address], &format!("set-identifier=ours & <co>,aws-weight={weight}"));
    plane.put([ours("192.0.2.1", 10)]);
    let mut controller = start(&plane, &server, "peers: [us]");
    Client::watch(&server, &["192.0.2.1", "198.51.100.1"], |client| {
        await_reason(&plane, "service/shop", "Published");
        client.expect(&["192.0.2.2", "198.51.100.1"], || plane.put([ours("192.0.2.2", 200)]));
        await_sets(&server, SHOP, &["ours & <co> A Weight=200 192.0.2.2", THEIRS]);
        assert_says(
            &controller,
            "explain shop.example.com",
            &["[set \"ours & <co>\", weight 200] (TTL 300), under our marker"],
        );

        plane.put([routed("rival", SHOP, &["192.0.2.3"], "set-identifier=theirs,aws-weight=1")]);
        assert!(await_reason(&plane, "service/rival", "ForeignRecord").contains("the external-dns owner \"old\""));
        client.expect(&["198.51.100.1"], || plane.delete("service/shop"));
        assert_eq!(server.changes_of("theirs"), 0);

        controller.set_config(&routing_config(&server, "adopt: [{from: 'external-dns:old'}]"));
        client.expect(&["192.0.2.3"], || controller.restart());
        await_sets(&server, "a-shop.example.com", &[]);
    });
}

#[test]
fn a_plain_name_becomes_weighted_and_plain_again_with_no_gap() {
    let (plane, server) = (Plane::new(), Route53::start(&[ZONE]));
    plane.put([routed("blue", SHOP, &["192.0.2.1"], "")]);
    let _controller = start(&plane, &server, "");
    Client::watch(&server, &["192.0.2.1"], |client| {
        let keys = ["set-identifier", "aws-weight"].map(|key| format!("external-dns.alpha.kubernetes.io/{key}"));
        plane.kubectl(format!("annotate service/blue {}=blue {}=90", keys[0], keys[1])).ok();
        await_sets(&server, SHOP, &["blue A Weight=90 192.0.2.1"]);
        let green = routed("green", SHOP, &["192.0.2.2"], "set-identifier=green,aws-weight=10");
        client.expect(&["192.0.2.1", "192.0.2.2"], || plane.put([green]));
        client.expect(&["192.0.2.1"], || plane.delete("service/green"));
        plane.kubectl(format!("annotate service/blue {}- {}-", keys[0], keys[1])).ok();
        await_sets(&server, SHOP, &[]);
    });
    eventually_eq("the records and the marker", || server.dump(ZONE).len(), 2);
}

#[test]
fn each_policy_is_published_as_route_53_spells_it_and_is_not_written_again() {
    let (plane, server) = (Plane::new(), Route53::start(&[ZONE]));
    let (one, balancer) = (&["192.0.2.1"][..], "web-1.eu-west-1.elb.amazonaws.com");
    let cases = [
        (one, "aws-region=eu-west-1", &["id A Region=eu-west-1 192.0.2.1"][..]),
        (one, "aws-failover=PRIMARY,aws-health-check-id=ab-1", &["id A Failover=PRIMARY HealthCheckId=ab-1 192.0.2.1"]),
        (&[balancer], "aws-failover=SECONDARY", &[&*format!("id A Failover=SECONDARY alias {balancer}. true")]),
        (&["lb.example.net"], "aws-weight=0", &["id CNAME Weight=0 lb.example.net"]),
        (one, "aws-geolocation-continent-code=EU", &["id A GeoLocation=<ContinentCode>EU</ContinentCode> 192.0.2.1"]),
        (
            one,
            "aws-geolocation-country-code=US,aws-geolocation-subdivision-code=CA",
            &["id A GeoLocation=<CountryCode>US</CountryCode><SubdivisionCode>CA</SubdivisionCode> 192.0.2.1"],
        ),
        (
            &["192.0.2.1", "192.0.2.2"],
            "aws-multi-value-answer=",
            &["id/192.0.2.1 A MultiValueAnswer=true 192.0.2.1", "id/192.0.2.2 A MultiValueAnswer=true 192.0.2.2"],
        ),
    ];
    let controller = start(&plane, &server, "");
    for (at, (targets, policy, sets)) in cases.into_iter().enumerate() {
        let host = format!("n{at}.{ZONE}");
        plane.put([routed(&format!("n{at}"), &host, targets, &format!("set-identifier=id,{policy}"))]);
        await_sets(&server, &host, sets);
    }
    let writes = server.counts().writes;
    await_resync(&controller);
    assert_eq!(server.counts().writes, writes);

    // The other names have sets with the same identifier.
    plane.delete("service/n1");
    await_sets(&server, "n1.example.com", &[]);
    plane.put([routed("twin", "n0.example.com", one, "set-identifier=twin,aws-weight=1")]);
    assert!(await_reason(&plane, "service/twin", "Refused").contains("another routing policy"));
    await_sets(&server, "n0.example.com", cases[0].2);
}

#[test]
fn admission_refuses_a_bad_priority_or_policy_with_the_fix() {
    let (cluster, server) = (Cluster::empty(), Route53::start(&[ZONE]));
    let config: nameplate_e2e::Value = serde_saphyr::from_str(&routing_config(&server, "")).unwrap();
    let env: Vec<_> = server.env().into_iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
    cluster.install(&json!({"config": config, "controller": {"env": env}}).to_string()).ok();
    cluster.await_admission();

    let of = |annotations| routed("shop", SHOP, &[], annotations);
    assert_eq!(cluster.apply(of("set-identifier=a,aws-weight=1").annotate(PRIORITY, "-1")).stderr, "");
    for (annotation, words) in [
        ("nameplate.dev/priority=high", ["is not a whole number", "try \"1\""]),
        ("nameplate.dev/needs-endpoints=yes", ["is neither true nor false", "try \"true\""]),
        ("external-dns.alpha.kubernetes.io/aws-weight=300", ["from 0 to 255", "try \"100\""]),
        ("external-dns.alpha.kubernetes.io/aws-failover=PRIMARY", ["second policy", "keep one"]),
        ("external-dns.alpha.kubernetes.io/set-identifier-", ["needs a set identifier", "add one"]),
    ] {
        cluster.kubectl(["annotate", "service/shop", "--overwrite", annotation]).refused_with(&words);
    }
}
