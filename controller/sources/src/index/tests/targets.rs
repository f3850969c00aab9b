//! What a name points at: how each value is read, which claim wins, and how many there may be.

use nameplate_intent::{Feature, limits::MAX_RECORDS};

use super::*;

const WEB: &str = "web.example.com";

pub fn cluster() -> Cluster {
    let mut config = builtin();
    config["externalDnsAnnotations"] = true.into();
    Cluster::new(config)
}

fn needs(cluster: &Cluster, name: &str) -> Vec<Feature> {
    Vec::from_iter(cluster.zone(0).entries()[&key(name)].needs.clone())
}

fn names(count: usize) -> String {
    (0..count).map(|number| format!("n{number}.example.com")).collect::<Vec<_>>().join(",")
}

fn numbered_node(number: usize) -> Manifest {
    Manifest::node(&format!("node-{number}"), &[("ExternalIP", &format!("10.0.{}.{}", number / 256, number % 256))])
}

#[test]
fn an_address_is_an_address_wherever_it_is_written() {
    let service = |spec| Manifest::balancer("web", "", &[]).set("spec", spec).theirs("hostname", WEB);
    let external_name = |text| service(json!({"type": "ExternalName", "externalName": text}));
    let status = |entry| Manifest::balancer("web", WEB, &[]).set("status/loadBalancer/ingress", json!([entry]));
    for (manifest, value, is_reread) in [
        (external_name("192.0.2.18"), "192.0.2.18", true),
        (external_name("192.0.2.18."), "192.0.2.18", true),
        (external_name("2001:DB8::18"), "2001:db8::18", true),
        (external_name("192.0.2.18.nip.io"), "192.0.2.18.nip.io", false),
        (external_name("db.test").theirs("target", "::ffff:192.0.2.18"), "192.0.2.18", true),
        (external_name("db.test").theirs("target", "192.0.2.18."), "192.0.2.18", true),
        (external_name("db.test").theirs("target", "192.0.2.18"), "192.0.2.18", false),
        (service(json!({"type": "LoadBalancer", "externalIPs": ["::ffff:192.0.2.18"]})), "192.0.2.18", false),
        (status(json!({"hostname": "192.0.2.18"})), "192.0.2.18", true),
        (status(json!({"ip": "LB.test."})), "lb.test", true),
        (status(json!({"ip": "192.0.2.18", "hostname": "lb.test"})), "192.0.2.18", false),
    ] {
        let mut cluster = cluster();
        let records = cluster.apply(manifest.clone()).records(0, WEB);
        let is_cname = records.contains_key(&nameplate_core::record::Type::Cname);
        assert_eq!(
            (cluster.values(WEB), is_cname),
            (vec![value.into()], value.parse::<IpAddr>().is_err()),
            "{manifest:?}"
        );
        assert_eq!(needs(&cluster, WEB), Vec::from_iter(is_reread.then_some(Feature::Addresses)), "{manifest:?}");
    }
    for manifest in [external_name("192.0.2.256"), status(json!({"hostname": "192.0.2.018"}))] {
        assert_eq!(cluster().apply(manifest).values(WEB), NONE);
    }
}

#[test]
fn a_target_of_one_label_and_a_ptr_are_published_with_a_remark() {
    let service = Manifest::balancer("web", "", &["192.0.2.1"]).theirs("hostname", WEB);
    for (manifest, value, words) in [
        (service.clone().theirs("target", "lb"), "lb", "has one label"),
        (Manifest::balancer("web", WEB, &["localhost"]), "localhost", "has one label"),
        (service.theirs("record-type", "ptr"), "192.0.2.1", "source reverse"),
    ] {
        let mut cluster = cluster();
        let report = cluster.apply(manifest.clone()).index.report(&manifest.key().of(Kind::Service));
        assert_eq!((cluster.values(WEB), &report.problems[..]), (vec![value.into()], &[][..]));
        assert!(matches!(&report.remarks[..], [first, ..] if first.print().message.contains(words)), "{report:?}");
    }
}

#[test]
fn an_explicit_target_beats_the_addresses_of_a_status_whichever_is_older() {
    let ingress = |path, created| Manifest::ingress(path, &[WEB], &["192.0.2.10"]).created(created);
    for (target, created) in [("tunnel.example.net", 1), ("tunnel.example.net", 9), ("198.51.100.1", 9)] {
        let mut cluster = cluster();
        cluster.apply(ingress("tunnel", created).theirs("target", target));
        assert_eq!(needs(&cluster, WEB), []);
        assert_eq!(cluster.apply(ingress("plain", 5)).values(WEB), [target]);
        assert_eq!(needs(&cluster, WEB), [Feature::ExplicitTarget]);
        assert_eq!(reasons(&cluster, Kind::Ingress, "ns", "plain"), [Reason::Conflict]);
        let outside = target.starts_with("tunnel").then_some(Reason::OutsideCname);
        assert_eq!(reasons(&cluster, Kind::Ingress, "ns", "tunnel"), outside.as_slice());
        assert_eq!(cluster.delete(Kind::Ingress, "tunnel").values(WEB), ["192.0.2.10"]);
    }

    let mut cluster = cluster();
    cluster
        .apply(ingress("same", 1).theirs("target", "192.0.2.10"))
        .apply(ingress("plain", 2).annotate(SHARE_WITH, "*"));
    assert_eq!((reasons(&cluster, Kind::Ingress, "ns", "plain"), needs(&cluster, WEB)), (vec![], vec![]));
    cluster.delete(Kind::Ingress, "same").apply(ingress("guest/tunnel", 3).theirs("target", "tunnel.example.net"));
    assert_eq!(cluster.values(WEB), ["192.0.2.10"]);
    assert_eq!(reasons(&cluster, Kind::Ingress, "guest", "tunnel"), [Reason::Conflict]);
}

#[test]
fn an_object_that_grows_past_a_bound_says_so_and_leaves_its_names_alone() {
    let mut cluster =
        Cluster::new(json!({"externalDnsAnnotations": true, "zones": [{"name": "example.com", "route53": {}}]}));
    let outline = |cluster: &Cluster| {
        let (_, claim) = cluster.zone(0).claimants(&key("n0.example.com")).next().unwrap();
        let report = cluster.index.report(&Key::new("ns", "web").of(Kind::Service));
        let is_told = report.problems.iter().any(|problem| problem.print().message.contains("[object-size]"));
        (claim.targets.len(), claim.left_alone, is_told)
    };
    let most = MAX_RECORDS / 1000;
    (0..most).for_each(|number| _ = cluster.apply(numbered_node(number)));
    cluster.apply(Manifest::balancer("web", &names(1000), &[]).set("spec/type", "NodePort"));
    assert_eq!(outline(&cluster), (most, false, false));
    assert_eq!(outline(cluster.apply(numbered_node(most))), (0, true, true));
    assert_eq!(outline(cluster.delete(Kind::Node, "node-0")), (most, false, false));

    let addresses: Vec<_> = (0..4000).map(|number| format!("10.1.{}.{}", number / 256, number % 256)).collect();
    let addresses: Vec<_> = addresses.iter().map(String::as_str).collect();
    let endpoints: Vec<_> = addresses.iter().map(|address| (*address, "p", true)).collect();
    cluster.apply(Manifest::slice("s", "web", &endpoints));
    for manifest in [
        Manifest::balancer("web", "", &[]).theirs("hostname", &names(4000)).theirs("target", &addresses.join(",")),
        Manifest::balancer("web", &names(4000), &addresses),
        Manifest::balancer("web", &names(5001), &["192.0.2.1"]),
        Manifest::headless("web").theirs("hostname", &names(100)),
    ] {
        assert_eq!(outline(cluster.apply(manifest)), (0, true, true));
    }
}

#[test]
fn a_paced_index_takes_the_changes_of_many_nodes_in_one_round_and_its_claims_share_one_set() {
    let mut cluster = Cluster::new(json!({"zones": [{"name": "example.com", "builtin": {}}]}));
    (0..30).for_each(|number| _ = cluster.apply(numbered_node(number)));
    for (path, names) in [("a", "a.example.com,b.example.com"), ("c", "c.example.com")] {
        cluster.apply(Manifest::balancer(path, names, &[]).set("spec/type", "NodePort"));
    }
    cluster.index.pace();
    (0..10).for_each(|number| _ = cluster.apply(numbered_node(number).condition("Ready", false)));
    assert!(cluster.index.has_put_off());
    cluster.index.start_round();
    assert_eq!(std::iter::from_fn(|| cluster.index.step()).sum::<usize>(), 3 * 20);
    let zone = cluster.zone(0);
    let sets = ["a", "b", "c"].map(|host| key(&format!("{host}.example.com"))).map(|key| {
        assert_eq!(nameplate_core::testing::values(&zone.records(key.name())).len(), 20);
        zone.claimants(&key).next().unwrap().1.targets.as_ptr()
    });
    assert_eq!(sets, [sets[0]; 3]);

    // A new leader does not wait for a round.
    cluster.apply(numbered_node(0)).index.lead(true);
    assert_eq!(cluster.values("a.example.com").len(), 21);
}
