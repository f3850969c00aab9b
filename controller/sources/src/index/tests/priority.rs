//! `priority` and `needs-endpoints`, in a built-in zone and among the routes of a Gateway.

use nameplate_intent::annotation::{NEEDS_ENDPOINTS, PRIORITY};

use super::*;

const WWW: &str = "www.example.com";

fn cluster() -> Cluster {
    let sources = ["annotations", "ingress", "gateway"];
    Cluster::new(json!({"zones": [{"name": "example.com", "sources": sources, "builtin": {}}]}))
}

#[test]
fn a_built_in_zone_fails_over_and_keeps_its_last_answer() {
    let mut cluster = cluster();
    for (name, address, priority) in [("blue", "192.0.2.1", "1"), ("green", "192.0.2.2", "0")] {
        let service = Manifest::balancer(name, WWW, &[address]).annotate(PRIORITY, priority);
        cluster.apply(service.annotate(NEEDS_ENDPOINTS, "true"));
    }
    assert_eq!(cluster.values(WWW), [""; 0]);
    for (name, is_ready, expected) in [("green", true, 2), ("blue", true, 1), ("blue", false, 2), ("green", false, 2)] {
        cluster.apply(Manifest::slice(name, name, &[("10.0.0.1", "pod", is_ready)]));
        assert_eq!(cluster.served(0, WWW), [format!("192.0.2.{expected}")], "{name} {is_ready}");
    }
    let report = cluster.index.report(&Manifest::headless("green").key().of(Kind::Service));
    assert!(
        report.problems[0].print().message.contains("no ready endpoint; its last answer stays until"),
        "{report:?}"
    );
}

#[test]
fn a_route_that_only_shares_the_gateway_does_not_bring_it_out_of_standby() {
    let mut cluster = cluster();
    cluster
        .apply(Manifest::gateway("public", &["192.0.2.2"]))
        .apply(Manifest::ingress("shop/web", &[WWW], &["192.0.2.1"]).created(1))
        .apply(Manifest::route("shop/web", &[WWW], &["ns/public"]).annotate(PRIORITY, "-1").created(2))
        .apply(Manifest::route("other/web", &[WWW], &["ns/public"]).annotate(PRIORITY, "9").created(3));
    assert_eq!(cluster.values(WWW), ["192.0.2.1"]);
    cluster.apply(Manifest::route("shop/web", &[WWW], &["ns/public"]).annotate(PRIORITY, "1").created(2));
    assert_eq!(cluster.values(WWW), ["192.0.2.2"]);
    assert_eq!(cluster.index.report(&Manifest::headless("other/web").key().of(Kind::HttpRoute)).standby, []);
}

#[test]
fn nor_does_one_that_is_also_attached_to_the_gateway_that_answers() {
    let mut cluster = cluster();
    cluster
        .apply(Manifest::gateway("old", &["192.0.2.1"]))
        .apply(Manifest::gateway("new", &["192.0.2.2"]))
        .apply(Manifest::route("shop/old", &[WWW], &["ns/old"]).created(1))
        .apply(Manifest::route("shop/new", &[WWW], &["ns/new"]).annotate(PRIORITY, "-1").created(2))
        .apply(Manifest::route("other/web", &[WWW], &["ns/old", "ns/new"]).created(3));
    assert_eq!(cluster.values(WWW), ["192.0.2.1"]);
}
