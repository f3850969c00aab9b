use nameplate_core::record::Type;

use super::*;

const WEB: &str = "web.example.com";

fn claim(path: &str, target: &str) -> Manifest {
    Manifest::balancer(path, WEB, &[target])
}

#[test]
fn one_namespace_pools_its_addresses_under_the_lowest_ttl() {
    let mut cluster = Cluster::new(builtin());
    cluster.apply(claim("a/x", "192.0.2.1").annotate(TTL, "5m")).apply(claim("a/y", "192.0.2.2").annotate(TTL, "90"));
    cluster.apply(claim("b/z", "192.0.2.3").annotate(TTL, "1"));
    assert_eq!(cluster.values(WEB), ["192.0.2.1", "192.0.2.2"]);
    assert_eq!(cluster.records(0, WEB)[&Type::A].ttl, 90);
}

#[test]
fn the_holder_keeps_a_name_and_among_newcomers_the_oldest_wins() {
    let mut cluster = Cluster::new(builtin());
    cluster.apply(claim("a/x", "192.0.2.1").created(30));
    cluster.apply(claim("b/x", "192.0.2.2").created(20)).apply(claim("c/x", "192.0.2.3").created(10));
    assert_eq!(cluster.values(WEB), ["192.0.2.1"]);
    assert_eq!(reasons(&cluster, Kind::Service, "c", "x"), [Reason::NameTaken]);
    assert_eq!(cluster.restarted(None).values(WEB), ["192.0.2.3"]);
    assert_eq!(cluster.delete(Kind::Service, "a/x").values(WEB), ["192.0.2.3"]);
    assert_eq!(reasons(&cluster, Kind::Service, "c", "x"), []);
}

#[test]
fn a_follower_goes_by_the_ledger_whichever_arrives_first() {
    let entry = json!({"source": "annotations", "holder": {"namespace": "b"}});
    let page = Manifest::page(
        "p",
        &json!({"v": 1, "zone": "example.com", "config": "", "adoption": "", "names": {WEB: entry}}),
    );
    let winner = claim("b/x", "192.0.2.2");
    for order in [[page.clone(), winner.clone()], [winner, page]] {
        let mut cluster = Cluster::new(builtin());
        cluster.apply(claim("a/x", "192.0.2.1").created(1));
        for manifest in order {
            cluster.apply(manifest);
        }
        assert_eq!(cluster.values(WEB), ["192.0.2.2"]);
        assert_eq!(cluster.restarted(None).values(WEB), ["192.0.2.2"]);
    }
}

#[test]
fn an_entry_with_an_unknown_source_still_names_the_holder() {
    let entry = json!({"source": "gossip", "holder": {"namespace": "b"}});
    let page = json!({"v": 1, "zone": "example.com", "config": "", "adoption": "", "names": {WEB: entry}});
    let mut cluster = Cluster::new(builtin());
    cluster
        .apply(claim("a/x", "192.0.2.1").created(1))
        .apply(claim("b/x", "192.0.2.2"))
        .apply(Manifest::page("p", &page));
    assert_eq!([cluster.values(WEB), cluster.restarted(None).values(WEB)], [["192.0.2.2"]; 2]);
}

#[test]
fn a_shared_name_passes_to_the_guest_and_not_to_an_older_rival() {
    let mut cluster = Cluster::new(builtin());
    cluster.apply(claim("a/x", "192.0.2.1").annotate(SHARE_WITH, "b")).apply(claim("b/x", "192.0.2.2"));
    cluster.apply(claim("c/x", "192.0.2.3").created(1));
    assert_eq!(cluster.delete(Kind::Service, "a/x").values(WEB), ["192.0.2.2"]);
}

#[test]
fn only_the_holder_can_share() {
    let mut cluster = Cluster::new(builtin());
    cluster.apply(claim("a/x", "192.0.2.1").annotate(SHARE_WITH, "b"));
    cluster.apply(claim("b/x", "192.0.2.2").annotate(SHARE_WITH, "c")).apply(claim("c/x", "192.0.2.3"));
    assert_eq!(cluster.values(WEB), ["192.0.2.1", "192.0.2.2"]);
    assert_eq!(cluster.apply(claim("a/x", "192.0.2.1")).values(WEB), ["192.0.2.1"]);
}

#[test]
fn a_cname_yields_to_the_holders_addresses_but_not_to_a_guests() {
    let mut cluster = Cluster::new(builtin());
    cluster.apply(claim("a/x", "one.test").annotate(SHARE_WITH, "b").created(1)).apply(claim("a/y", "another.test"));
    cluster.apply(claim("b/x", "192.0.2.2"));
    assert_eq!(cluster.values(WEB), ["one.test"]);
    for (namespace, name) in [("a", "y"), ("b", "x")] {
        assert_eq!(reasons(&cluster, Kind::Service, namespace, name), [Reason::Conflict]);
    }
    assert_eq!(cluster.apply(claim("a/y", "192.0.2.1")).values(WEB), ["192.0.2.1", "192.0.2.2"]);
    assert_eq!(reasons(&cluster, Kind::Service, "a", "x"), [Reason::Conflict]);
}

#[test]
fn a_nodes_own_name_beats_a_claim_and_its_other_names_lose() {
    let mut cluster = Cluster::new(builtin());
    cluster.apply(Manifest::node("one", &[("InternalIP", "10.0.0.1"), ("Hostname", "web")]).created(1));
    cluster.apply(Manifest::node("two", &[("InternalIP", "10.0.0.2"), ("Hostname", "web")]));
    assert_eq!(cluster.values(WEB), ["10.0.0.1"]);
    assert_eq!(cluster.apply(claim("a/x", "192.0.2.1").annotate(SHARE_WITH, "*")).values(WEB), ["192.0.2.1"]);
    assert_eq!(reasons(&cluster, Kind::Node, "", "one"), [Reason::NameTaken]);
    assert_eq!(cluster.apply(Manifest::node("web", &[("InternalIP", "10.0.0.3")])).values(WEB), ["10.0.0.3"]);
    assert_eq!(reasons(&cluster, Kind::Service, "a", "x"), [Reason::NameTaken]);
}
