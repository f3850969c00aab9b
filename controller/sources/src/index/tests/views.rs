//! Which zones an Ingress's hosts go to, and what a reverse zone takes.

use nameplate_intent::{Feature, annotation::VIEW};

use super::*;

/// The zones in which the Ingress claims `host`. One that release 0.1 would not find has a star.
fn zones(zones: &Value, host: &str, view: Option<&str>) -> Vec<String> {
    let zone = |it: &Value| {
        let provider = json!({"zoneId": it[0]});
        json!({"id": it[0], "name": it[1], "view": it[2], "sources": [it[3]], "route53": provider})
    };
    let mut cluster = Cluster::new(json!({"zones": zones.as_array().unwrap().iter().map(zone).collect::<Value>()}));
    let ingress = Manifest::ingress("web", &[host], &["192.0.2.1"]);
    cluster.apply(view.into_iter().fold(ingress, |ingress, view| ingress.annotate(VIEW, view)));
    let placed = cluster.index.zones().each().filter_map(|zone| {
        let (_, claim) = zone.claimants(&key(host)).find(|(_, claim)| !claim.left_alone)?;
        Some(format!("{}{}", zone.config.id(), if claim.needs.contains(&Feature::Views) { "*" } else { "" }))
    });
    placed.collect()
}

#[test]
fn a_host_goes_to_each_view_that_has_a_zone_for_it_unless_the_ingress_names_one() {
    let split = json!([["in", "example.com", "internal", "ingress"], ["out", "example.com", "external", "ingress"]]);
    assert_eq!(zones(&split, "a.example.com", None), ["in*", "out"]);
    assert_eq!(zones(&split, "a.example.com", Some("internal")), ["in*"]);
    assert_eq!(zones(&split, "a.example.com", Some("external")), ["out"]);
    assert_eq!(zones(&split, "a.example.com", Some("private")), NONE);

    let nested = json!([
        ["all", "example.com", "both", "ingress"],
        ["corp", "corp.example.com", "internal", "ingress"],
        ["shop", "shop.example.com", "external", "annotations"],
    ]);
    assert_eq!(zones(&nested, "a.corp.example.com", None), ["all", "corp*"]);
    assert_eq!(zones(&nested, "a.corp.example.com", Some("internal")), ["corp*"]);
    assert_eq!(zones(&nested, "a.example.com", Some("internal")), ["all"]);
    assert_eq!(zones(&nested, "a.shop.example.com", None), NONE);
}

#[test]
fn an_internal_host_in_a_zone_with_both_views_is_published_with_a_remark() {
    let mut cluster = Cluster::new(builtin());
    cluster.apply(Manifest::ingress("web", &["a.example.com"], &["192.0.2.1"]).annotate(VIEW, "internal"));
    assert_eq!(cluster.values("a.example.com"), ["192.0.2.1"]);
    assert_eq!(reasons(&cluster, Kind::Ingress, "ns", "web"), [Reason::NoEffect]);
}

#[test]
fn a_reverse_zone_gets_no_address_from_any_source() {
    for zone in ["2.0.192.in-addr.arpa", "8.b.d.0.1.0.0.2.ip6.arpa"] {
        let mut config = builtin();
        config["zones"][0]["name"] = zone.into();
        let (mut cluster, name) = (Cluster::new(config), format!("a.{zone}"));
        cluster
            .apply(Manifest::node("node-1", &[("InternalIP", "192.0.2.1")]))
            .apply(Manifest::balancer("web", &name, &["192.0.2.2"]))
            .apply(Manifest::ingress("web", &[&name], &["192.0.2.3"]))
            .apply(Manifest::headless("db"))
            .apply(Manifest::slice("s", "db", &[("192.0.2.4", "p", true)]).set("endpoints/0/hostname", "a"));
        assert_eq!(cluster.zone(0).keys(), []);
        for id in [Key::new("", "node-1").of(Kind::Node), Key::new("ns", "web").of(Kind::Ingress)] {
            let report = cluster.index.report(&id);
            let told = report.problems.iter().chain(&report.remarks).next().unwrap().print();
            assert!(told.message.contains("source reverse"), "{told:?}");
        }
    }
}
