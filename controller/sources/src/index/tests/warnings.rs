//! Warnings about objects whose names go out all the same.

use super::*;

fn queued(cluster: &mut Cluster) -> BTreeSet<String> {
    let changes = cluster.index.take_changes().into_iter();
    changes.filter_map(|change| if let Change::Status(id) = change { Some(id.key.to_string()) } else { None }).collect()
}

#[test]
fn a_misspelt_key_is_a_warning_alone_or_beside_a_good_one() {
    const TYPO: &str = "dns.alpha.kubernetes.io/extrnal";
    let mut cluster = Cluster::new(builtin());
    cluster.index.lead(true);
    for manifest in [
        Manifest::headless("alone"),
        Manifest::balancer("beside", "a.example.com", &["192.0.2.1"]),
        Manifest::pod("pod", &["10.0.0.1"]),
        Manifest::ingress("ingress", &["b.example.com"], &["192.0.2.1"]),
    ] {
        let id = manifest.key().of(manifest.0);
        cluster.apply(manifest.annotate(TYPO, "c.example.com"));
        assert!(queued(&mut cluster).contains(&id.key.to_string()), "{id}");
        let subject = cluster.index.subject(&id).unwrap();
        assert_eq!((subject.report.problems.len(), subject.has_condition), (0, &*id.key.name == "beside"), "{id}");
        assert!(subject.report.remarks[0].print().message.contains(&format!("try {EXTERNAL}")), "{id}");
    }

    let mut config = builtin();
    config["checks"] = json!({"no-effect": "ignore"});
    assert_eq!(reasons(&cluster.restarted(Some(config)), Kind::Service, "ns", "alone"), []);
}

#[test]
fn a_name_below_the_wildcard_of_another_namespace_warns_both_until_it_is_shared_or_goes() {
    let mut cluster = Cluster::new(builtin());
    cluster.index.lead(true);
    let wildcard = Manifest::balancer("a/all", "*.apps.example.com", &["192.0.2.1"]);
    let carver = |names| Manifest::balancer("b/one", names, &["192.0.2.2"]);
    let warned = |cluster: &Cluster| {
        [("a", "all"), ("b", "one")].map(|(ns, name)| reasons(cluster, Kind::Service, ns, name) == [Reason::CarvedOut])
    };
    cluster.apply(wildcard.clone()).apply(Manifest::balancer("a/own", "own.apps.example.com", &["192.0.2.3"]));
    cluster.apply(carver("apps.example.com,myapps.example.com"));
    assert_eq!(warned(&cluster), [false, false]);

    for names in ["pay.apps.example.com", "a.pay.apps.example.com", "*.pay.apps.example.com"] {
        queued(&mut cluster);
        cluster.apply(carver(names));
        assert_eq!((warned(&cluster), queued(&mut cluster).contains("a/all")), ([true, true], true), "{names}");
    }
    let mut restarted = cluster.restarted(None);
    restarted.index.lead(true);
    assert_eq!(warned(&restarted), [true, true]);

    cluster.apply(wildcard.clone().annotate(SHARE_WITH, "b"));
    assert_eq!((warned(&cluster), queued(&mut cluster).contains("b/one")), ([false, false], true));
    cluster.delete(Kind::Service, "a/all").apply(wildcard);
    assert_eq!((warned(&cluster), queued(&mut cluster).contains("b/one")), ([true, true], true));
    cluster.delete(Kind::Service, "b/one");
    assert_eq!((warned(&cluster), queued(&mut cluster).contains("a/all")), ([false, false], true));
}

#[test]
fn a_cname_that_leads_out_of_the_builtin_zones_is_a_warning() {
    let mut cluster = Cluster::new(builtin());
    for (name, target, expected) in [
        ("out", "lb.example.net", &[Reason::OutsideCname][..]),
        ("via", "out.example.com", &[Reason::OutsideCname]),
        ("address", "192.0.2.1", &[]),
        ("in", "address.example.com", &[]),
    ] {
        cluster.apply(Manifest::balancer(name, &format!("{name}.example.com"), &[target]));
        assert_eq!(reasons(&cluster, Kind::Service, "ns", name), expected, "{name}");
        assert_eq!(cluster.values(&format!("{name}.example.com")).len(), 1, "{name}");
    }
}
