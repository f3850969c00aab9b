//! One tenant, name or fault must not hold up the rest.

use futures::channel::oneshot;

use super::*;

/// A Service of another namespace with 600 names.
fn noisy(round: usize) -> Manifest {
    let names: Vec<_> = (0..600).map(|host| format!("h{host}.noisy.example.com")).collect();
    Manifest::balancer("noisy/many", &names.join(","), &[&format!("10.0.0.{}", round % 250)])
}

#[test]
fn a_change_and_a_deletion_go_out_beside_a_tenant_whose_names_never_rest() {
    let mut rig = ten_names(true);
    delete(&mut rig, 0..1);
    for round in 0..33 {
        rig.cluster.apply(noisy(round)).apply(service("n1", &format!("192.0.2.{round}")));
        rig.slow_step(1);
        assert_eq!(rig.values("n1"), [format!("192.0.2.{round}")]);
    }
    assert_eq!(rig.values("n0"), NONE);
}

#[test]
fn while_the_ledger_cannot_be_written_only_a_new_name_waits() {
    let mut rig = ten_names(true);
    rig.store.0.lock().is_read_only = true;
    rig.cluster.apply(service("new", "192.0.2.1")).apply(service("n1", "192.0.2.2"));
    assert_eq!([rig.pass(0).values("new"), rig.values("n1")], [&NONE[..], &["192.0.2.2"]]);
    rig.pass(60).cluster.apply(service("n2", "192.0.2.2"));
    assert_eq!(rig.pass(0).values("n2"), ["192.0.2.2"]);
    assert_eq!([rig.reason("new"), rig.reason("n2")], [Reason::ZoneUnavailable, Reason::Published]);
    rig.store.0.lock().is_read_only = false;
    assert_eq!(rig.pass(20).reason("new"), Reason::Published);
}

#[tokio::test]
async fn changes_go_on_during_a_resync_and_its_older_listing_undoes_none() {
    let mut rig = ten_names(true);
    let (end, slow) = oneshot::channel();
    rig.tamper("n2", records(&["192.0.2.66"])).zone.lock().slow_listing = Some(slow);
    rig.pass(600);
    while rig.zone.lock().slow_listing.is_some() {
        tokio::task::yield_now().await;
    }
    rig.cluster.apply(service("n1", "192.0.2.2")).apply(service("new", "192.0.2.2"));
    delete(&mut rig, 0..1);
    assert_eq!(
        [rig.pass(30).values("n1"), rig.values("new"), rig.values("n2")],
        [["192.0.2.2"], ["192.0.2.2"], ["192.0.2.66"]]
    );

    let writes = rig.zone.lock().writes;
    end.send(()).unwrap();
    tokio::task::yield_now().await;
    assert_eq!(rig.pass(0).values("n2"), ["192.0.2.1"]);
    assert_eq!((rig.held().len(), rig.values("n0").len(), rig.zone.lock().writes), (0, 0, writes + 1));
}
