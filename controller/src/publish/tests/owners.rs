//! Zones that another program writes to as well.

use nameplate_core::marker;

use super::*;

/// Makes it look as if the installation `owner` had published `a.example.com`.
fn give_to(rig: &mut Rig, owner: &str) {
    let place = marker::place(&key("a.example.com"), &name("example.com")).unwrap();
    rig.zone.lock().names.insert(place, text(&[&format!("nameplate=1,owner={owner},types=A,name=a.example.com")]));
    rig.tamper("a", records(&["192.0.2.66"]));
}

#[test]
fn two_installations_with_one_owner_hold_each_others_names_and_delete_their_own() {
    let mut first = ten_names(true);
    let mut second = first.twin();
    second.cluster.apply(service("a", "192.0.2.2")).apply(service("b", "192.0.2.2"));
    for _ in 0..3 {
        second.pass(600).restart(None);
        first.pass(600).restart(None);
    }
    assert_eq!((first.held().len(), second.held().len(), first.zone.lock().names.len()), (2, 10, 24));
    second.cluster.delete(Service, "a");
    assert_eq!(second.pass(30).values("a"), NONE);
    assert_eq!(first.pass(600).held().len(), 1);
}

#[test]
fn a_rebuilt_cluster_takes_the_names_that_it_wants_however_late_they_come() {
    let mut rebuilt = ten_names(true).twin();
    rebuilt.cluster.apply(service("n0", "192.0.2.2"));
    assert_eq!((rebuilt.pass(3600).values("n0"), rebuilt.held().len()), (vec!["192.0.2.2".into()], 9));
    rebuilt.cluster.apply(service("n1", "192.0.2.2"));
    assert_eq!((rebuilt.pass(0).values("n1"), rebuilt.held().len()), (vec!["192.0.2.2".into()], 8));
}

#[test]
fn a_name_that_two_installations_with_one_owner_want_is_reported_until_one_lets_go() {
    let mut first = ten_names(true);
    let mut second = first.twin();
    second.cluster.apply(service("n0", "192.0.2.2"));
    for _ in 0..2 {
        second.pass(600);
        first.pass(600);
    }
    assert!(first.said("n0").starts_with("Contested: n0.example.com keeps being changed"), "{}", first.said("n0"));
    assert_eq!(first.cluster.state.lock().counts(first.cluster.zone()).contested, 1);
    assert_eq!(first.pass(600).said("n0"), "");
}

#[test]
fn a_name_that_is_adopted_back_is_reported_and_is_published_within_a_minute_of_becoming_free() {
    for listable in [true, false] {
        let mut rig = Rig::new(config(&json!({"adopt": [{"from": "nameplate:blue"}]})), listable);
        give_to(&mut rig, "blue");
        rig.cluster.apply(service("a", "192.0.2.1"));
        assert_eq!(rig.pass(0).values("a"), ["192.0.2.1"]);
        give_to(&mut rig, "blue");
        let said = rig.pass(60).said("a");
        assert!(
            said.starts_with("ForeignRecord: ") && said.contains("taken from us") && !said.contains("remove"),
            "{said}"
        );
        rig.zone.lock().names.clear();
        assert_eq!((rig.pass(60).values("a"), rig.reason("a")), (vec!["192.0.2.1".into()], Reason::Published));
    }
}

#[test]
fn the_advice_for_a_hand_made_record_adopts_that_name_alone() {
    let mut rig = Rig::new(config(&json!({})), true);
    rig.tamper("a", records(&["192.0.2.66"])).cluster.apply(service("a", "192.0.2.1"));
    assert!(rig.pass(0).said("a").contains(r#"{from: "unmarked", names: ["a.example.com"]}"#), "{}", rig.said("a"));
}

#[test]
fn a_delegation_above_a_published_name_is_reported_after_the_next_resync_until_it_goes() {
    let mut rig = Rig::new(config(&json!({})), true);
    rig.cluster.apply(Manifest::balancer("a", "a.sub.example.com", &["192.0.2.1"]));
    rig.pass(0).zone.lock().delegated = Some(name("sub.example.com"));
    assert_eq!(
        rig.pass(600).said("a"),
        "Refused: zone example.com refused a.sub.example.com: sub.example.com is delegated"
    );
    rig.zone.lock().delegated = None;
    assert_eq!((rig.pass(600).reason("a"), rig.zone.lock().writes), (Reason::Published, 1));
}

#[test]
fn a_wildcard_may_point_below_a_delegation() {
    let mut rig = Rig::new(config(&json!({})), true);
    rig.zone.lock().delegated = Some(name("k8s.example.com"));
    rig.cluster.apply(Manifest::balancer("all", "*.example.com", &["ingress.k8s.example.com"]));
    assert_eq!(rig.pass(3600).restart(None).pass(3600).values("*"), ["ingress.k8s.example.com"]);
}

#[test]
fn a_name_that_is_kept_out_of_a_loop_gets_a_marker_that_release_0_1_leaves_alone() {
    let mut rig = Rig::new(config(&json!({})), true);
    rig.cluster.apply(service("a", "192.0.2.1")).apply(service("b", "a.example.com"));
    rig.pass(0).cluster.apply(service("a", "b.example.com"));
    assert_eq!((rig.pass(3600).values("a"), rig.reason("a")), (vec!["192.0.2.1".into()], Reason::Conflict));
    let marker = text(&["nameplate=2,owner=us,types=A,name=a.example.com,needs=loops"]);
    assert!(rig.zone.lock().names.values().any(|records| *records == marker), "{:?}", rig.zone.lock().names);
}
