//! Services that store less than they are given.

use super::*;

/// A Service with these many addresses, all in the network `10.NETWORK.0.0/16`.
fn large(network: u8, count: usize) -> Manifest {
    let addresses: Vec<_> = (0..count).map(|at| format!("10.{network}.{}.{}", at / 250, at % 250 + 1)).collect();
    Manifest::balancer("a", "a.example.com", &addresses.iter().map(String::as_str).collect::<Vec<_>>())
}

#[test]
fn a_set_that_outgrows_the_limit_keeps_a_stable_subset_of_live_addresses() {
    // No service is known for a limit of 95, so the set stays at the size that has been seen to fit.
    for (limit, kept) in [(100, 100), (95, 90)] {
        let mut rig = Rig::new(config(&json!({})), true);
        rig.zone.lock().set_limit = Some(limit);
        rig.cluster.apply(large(1, 90));
        let first = rig.pass(0).values("a");
        rig.cluster.apply(large(1, 300));
        let grown = rig.pass(0).values("a");
        assert!(grown.len() == kept && first.iter().all(|address| grown.contains(address)), "{grown:?}");

        rig.cluster.apply(large(2, 300));
        let moved = rig.pass(0).values("a");
        assert!(moved.len() == kept && moved.iter().all(|address| address.starts_with("10.2.")), "{moved:?}");
        let warning = format!("Altered: a.example.com has only {kept} of its 300 records");
        assert!(rig.said("a").starts_with(&warning), "{}", rig.said("a"));
        let writes = rig.zone.lock().writes;
        assert_eq!((rig.pass(1300).restart(None).pass(1300).values("a"), rig.zone.lock().writes), (moved, writes));

        rig.cluster.apply(large(2, 50));
        assert_eq!((rig.pass(0).values("a").len(), rig.said("a").as_str()), (50, ""));
    }
}

#[test]
fn a_ttl_that_is_capped_is_reported_and_not_written_again() {
    let mut rig = Rig::new(config(&json!({"ttl": 600})), true);
    rig.zone.lock().ttl_cap = Some(300);
    rig.cluster.apply(service("a", "192.0.2.1"));
    let said = rig.pass(3000).said("a");
    assert!(said.starts_with("Altered: a.example.com has the TTL 300 in place of 600"), "{said}");
    assert_eq!(rig.zone.lock().writes, 1);
    rig.cluster.apply(service("a", "192.0.2.2"));
    assert_eq!((rig.pass(3000).values("a"), rig.zone.lock().writes), (vec!["192.0.2.2".into()], 2));
}

#[test]
fn a_limit_that_is_raised_is_noticed_after_an_hour() {
    let mut rig = Rig::new(config(&json!({"ttl": 600})), true);
    rig.zone.lock().set_limit = Some(100);
    rig.zone.lock().ttl_cap = Some(300);
    rig.cluster.apply(large(1, 120));
    assert_eq!(rig.pass(0).values("a").len(), 100);
    rig.zone.lock().set_limit = None;
    rig.zone.lock().ttl_cap = None;
    assert_eq!((rig.pass(3600).values("a").len(), rig.said("a").as_str()), (120, ""));
}

#[test]
fn in_a_full_zone_approved_deletions_go_out_and_then_the_new_names() {
    let mut rig = ten_names(true);
    rig.zone.lock().name_limit = Some(20);
    delete(&mut rig, 0..6);
    for at in 0..6 {
        rig.cluster.apply(service(&format!("new{at}"), "192.0.2.1"));
    }
    assert_eq!((rig.pass(3600).held().len(), rig.reason("new0")), (6, Reason::Refused));
    rig.approve().pass(0);
    for at in 0..6 {
        assert_eq!((rig.values(&format!("n{at}")).len(), rig.reason(&format!("new{at}"))), (0, Reason::Published));
    }
}
