//! CNAME loops in a remote zone, where what the zone holds can differ from what the objects ask for.

use super::*;

fn rig(listable: bool) -> Rig {
    Rig::new(config(&json!({})), listable)
}

/// A Service whose load balancer is `TARGET.example.com`.
fn cname(host: &str, target: &str) -> Manifest {
    Manifest::balancer(&host.replace('*', "all"), &format!("{host}.example.com"), &[&format!("{target}.example.com")])
}

#[test]
fn the_name_that_was_published_first_stays_across_restarts_and_the_other_follows_once_the_loop_is_broken() {
    for listable in [true, false] {
        for (first, second) in [("a", "b"), ("b", "a")] {
            let mut rig = rig(listable);
            rig.cluster.apply(service(second, "192.0.2.1").created(1)).apply(cname(first, second));
            rig.pass(0).cluster.apply(cname(second, first).created(1));
            // The one write is of the marker, which keeps an earlier release from closing the loop.
            let writes = rig.zone.lock().writes + 1;
            for _ in 0..2 {
                assert_eq!(rig.pass(3600).values(second), ["192.0.2.1"]);
                assert_eq!((rig.reason(first), rig.reason(second)), (Reason::Published, Reason::Conflict));
                assert_eq!(rig.zone.lock().writes, writes);
                rig.restart(None);
            }
            rig.pass(0).cluster.apply(service(first, "192.0.2.2"));
            assert_eq!(rig.pass(0).values(second), [format!("{first}.example.com")]);
            assert_eq!(rig.reason(second), Reason::Published);
        }
    }
}

#[test]
fn of_a_ring_that_arrives_at_once_all_but_one_name_go_out() {
    for size in [2, 5, 100] {
        let (mut rig, host) = (rig(false), |at: usize| format!("n{}", at % size));
        (0..size).for_each(|at| _ = rig.cluster.apply(cname(&host(at), &host(at + 1))));
        rig.pass(0);
        let missing: Vec<_> = (0..size).filter(|at| rig.values(&host(*at)).is_empty()).collect();
        assert!(missing.len() == 1 || (size == 100 && missing.len() == 2), "{missing:?} of {size}");
        assert_eq!(rig.reason(&host(missing[0])), Reason::Conflict);
    }
}

#[test]
fn a_record_that_waits_for_its_deletion_still_counts() {
    let mut rig = rig(false);
    rig.cluster.apply(cname("a", "b"));
    rig.pass(0).cluster.delete(Service, "a").apply(cname("b", "a"));
    assert_eq!((rig.pass(10).values("a").len(), rig.values("b").len()), (1, 0));
    assert_eq!((rig.pass(60).values("a").len(), rig.values("b").len()), (0, 1));
}

#[test]
fn a_wildcard_goes_out_only_while_its_target_has_records_whoever_made_them() {
    for listable in [true, false] {
        let mut rig = rig(listable);
        rig.cluster.apply(cname("*", "lb"));
        assert_eq!((rig.pass(0).values("*").len(), rig.reason("all")), (0, Reason::Conflict));
        rig.cluster.apply(service("lb", "192.0.2.1"));
        assert_eq!((rig.pass(0).values("*").len(), rig.reason("all")), (1, Reason::Published));
        rig.cluster.delete(Service, "lb");
        assert_eq!((rig.pass(120).values("*").len(), rig.reason("all")), (0, Reason::Conflict));

        rig.tamper("lb", records(&["192.0.2.2"]));
        assert_eq!((rig.pass(700).values("*").len(), rig.reason("all")), (1, Reason::Published));
        let writes = rig.zone.lock().writes;
        assert_eq!(rig.restart(None).pass(3600).zone.lock().writes, writes);
    }
}

#[test]
fn a_loop_that_is_in_the_zone_already_is_reported_and_removed() {
    let mut rig = rig(true);
    rig.cluster.apply(cname("edge", "lb"));
    rig.pass(0).tamper("edge", records(&["edge.example.com"])).cluster.apply(cname("edge", "edge"));
    assert_eq!(rig.restart(None).pass(0).reason("edge"), Reason::Conflict);
    assert_eq!((rig.pass(60).values("edge").len(), rig.reason("edge")), (0, Reason::Conflict));
}
