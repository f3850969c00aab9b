//! CNAME loops in a built-in zone. The publisher's tests have those in remote zones.

use nameplate_core::testing::{name, seeded, values};
use proptest::prelude::*;

use super::{targets::cluster, *};

/// An Ingress that points `HOST.example.com` at an address, or at another such name.
fn pointing(path: &str, host: &str, target: &str) -> Manifest {
    let target = if target.parse::<IpAddr>().is_ok() { target.into() } else { format!("{target}.example.com") };
    Manifest::ingress(path, &[&format!("{host}.example.com")], &[]).theirs("target", &target)
}

fn served(cluster: &Cluster, host: &str) -> String {
    values(&cluster.zone(0).records(&name(&format!("{host}.example.com")))).join(" ").replace(".example.com", "")
}

#[test]
fn a_name_that_is_its_own_target_is_left_to_another_object_and_the_other_names_go_out() {
    let mut cluster = cluster();
    let both = Manifest::ingress("both", &["edge.example.com", "app.example.com"], &[]);
    cluster.apply(both.theirs("target", "edge.example.com"));
    assert_eq!([served(&cluster, "edge"), served(&cluster, "app")], ["", "edge"]);
    assert_eq!(reasons(&cluster, Kind::Ingress, "ns", "both"), [Reason::Invalid]);
    cluster.apply(Manifest::ingress("edge", &["edge.example.com"], &["192.0.2.1"]));
    assert_eq!(served(&cluster, "edge"), "192.0.2.1");
    assert_eq!(reasons(&cluster, Kind::Ingress, "ns", "edge"), []);
}

#[test]
fn the_name_that_would_close_a_loop_waits_until_the_loop_is_broken() {
    let mut cluster = cluster();
    cluster.apply(pointing("one/a", "a", "b")).apply(pointing("two/b", "b", "c"));
    cluster.apply(pointing("three/c", "c", "a").created(40));
    for cluster in [&cluster, &cluster.restarted(None)] {
        assert_eq!(["a", "b", "c"].map(|host| served(cluster, host)), ["b", "c", ""]);
        let problems = cluster.index.report(&Key::new("three", "c").of(Kind::Ingress)).problems;
        let chain = "c.example.com -> a.example.com -> b.example.com -> c.example.com";
        assert!(matches!(&problems[..], [only] if only.print().message.contains(chain)), "{problems:?}");
    }
    assert_eq!(served(cluster.apply(pointing("two/b", "b", "192.0.2.1")), "c"), "a");
    assert_eq!(reasons(&cluster, Kind::Ingress, "three", "c"), []);
}

#[test]
fn a_wildcard_needs_a_target_that_it_does_not_answer_for_itself() {
    let mut cluster = cluster();
    assert_eq!(served(cluster.apply(pointing("all", "*", "lb.x")), "*"), "");
    assert_eq!(reasons(&cluster, Kind::Ingress, "ns", "all"), [Reason::Conflict]);
    for host in ["lb.x", "*.x"] {
        assert_eq!(served(cluster.apply(pointing("lb", host, "192.0.2.1")), "*"), "lb.x");
        assert_eq!(served(cluster.delete(Kind::Ingress, "lb"), "*"), "");
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn no_order_of_changes_serves_a_loop_or_holds_back_a_name_without_one(
        changes in prop::collection::vec((0..5_usize, 0..8_usize), 1..25),
    ) {
        const HOSTS: [&str; 5] = ["a", "b", "c.x", "*", "*.x"];
        const TARGETS: [&str; 7] = ["a", "b", "c.x", "d", "d.x", "192.0.2.1", "192.0.2.2"];
        // Whether `target` leads to `host`, or goes round for ever, if `host` has a record.
        let leads_back = |cluster: &Cluster, host: &str, target: &str| {
            let mut at = target.to_owned();
            for _ in 0..10 {
                let wildcard = at.strip_suffix(".x").map(|_| "*.x");
                let answers = |it: &&str| *it == host || !served(cluster, it).is_empty();
                let answering = [&*at].into_iter().chain(wildcard).chain(["*"]).find(answers).map(String::from);
                match answering.as_deref() {
                    _ if at.parse::<IpAddr>().is_ok() => return false,
                    Some(it) if it == host => return true,
                    Some(it) => at = served(cluster, it),
                    None => return false,
                }
            }
            true
        };
        let (mut cluster, mut wanted) = (cluster(), [None; 5]);
        for (host, target) in changes {
            wanted[host] = TARGETS.get(target);
            match wanted[host] {
                Some(target) => cluster.apply(pointing(&format!("i{host}"), HOSTS[host], target)),
                None => cluster.delete(Kind::Ingress, &format!("i{host}")),
            };
            for (host, wanted) in HOSTS.iter().zip(wanted) {
                let now = served(&cluster, host);
                prop_assert!(now.is_empty() || !leads_back(&cluster, host, &now), "{} -> {}", host, now);
                if let Some(wanted) = wanted.filter(|wanted| **wanted != now) {
                    prop_assert!(leads_back(&cluster, host, wanted), "{} -> {} is held back", host, wanted);
                }
            }
        }
    }
}
