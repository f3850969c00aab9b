//! Installations that share names through the zone.

use nameplate_core::{ledger::Hold, marker, roster::MAX_ADDRESSES};
use nameplate_inspect::Action;
use nameplate_intent::annotation::{NEEDS_ENDPOINTS, PRIORITY, SHARE_WITH, TTL};

use super::*;

const EU: &str = "192.0.2.1";
const US: &str = "192.0.2.2";

pub fn peer(owner: &str, zone: &Value) -> Value {
    let mut config = config(zone);
    config["owner"] = owner.into();
    config
}

/// `eu` and `us`, which list each other.
fn pair() -> (Rig, Rig) {
    let eu = Rig::new(peer("eu", &json!({"peers": ["us"]})), true);
    let us = eu.neighbour(peer("us", &json!({"peers": ["eu"]})));
    (eu, us)
}

/// The same, with a name that `eu` owns and both answer for.
fn pooled() -> (Rig, Rig) {
    let (mut eu, mut us) = pair();
    assert_eq!(put(&mut eu, www("www", &[EU])), [EU]);
    assert_eq!(put(&mut us, www("www", &[US])), [EU, US]);
    (eu, us)
}

fn put(rig: &mut Rig, manifest: Manifest) -> Vec<String> {
    rig.cluster.apply(manifest);
    rig.pass(0).values("www")
}

fn remove(rig: &mut Rig, path: &str) -> Vec<String> {
    rig.cluster.delete(Service, path);
    rig.pass(0).values("www")
}

fn planned(rig: &Rig) -> (Action, Vec<String>) {
    let planned = &rig.plan()[&key("www.example.com")];
    (planned.action, nameplate_core::testing::values(&planned.wanted))
}

#[test]
fn two_clusters_pool_and_then_write_nothing() {
    let (mut eu, mut us) = pooled();
    assert_eq!(
        eu.marker("www"),
        "nameplate=2,owner=eu,types=A,name=www.example.com,needs=peers,holder=ns,lead=eu,\
         peer=eu|lists:us|ttl:60,claim=ns|to:192.0.2.1,peer=us|lists:eu|ttl:60,claim=ns|to:192.0.2.2"
    );
    for rig in [&mut eu, &mut us] {
        assert_eq!(rig.pass(3600).restart(None).pass(3600).reason("www"), Reason::Published);
    }
    assert_eq!(eu.writes(), 2);
    put(&mut us, www("www", &[US]).annotate(TTL, "5"));
    assert_eq!(eu.pass(600).zone.lock().names[&name("www.example.com")].values().next().unwrap().ttl, 5);
}

#[test]
fn the_owner_leaves_at_once_and_passes_the_name_on_and_the_last_one_deletes_it_after_its_grace() {
    let (mut eu, mut us) = pooled();
    eu.cluster.delete(Service, "www");
    assert_eq!(planned(&eu), (Action::Change, vec![US.into()]));
    assert_eq!((eu.pass(0).values("www"), eu.store.entries().len()), (vec![US.into()], 0));
    assert!(eu.marker("www").starts_with("nameplate=2,owner=us,") && !eu.marker("www").contains("peer=eu"));
    assert_eq!(remove(&mut us, "www"), [US]);
    assert_eq!(planned(&us).0, Action::Delete);
    assert!(us.pass(30).zone.lock().names.is_empty());
}

#[test]
fn a_hand_over_is_one_write_while_the_other_cluster_is_down_which_learns_of_it_later() {
    let (mut eu, mut us) = pooled();
    eu.pass(600);
    let writes = (us.writes(), us.ledger_writes());
    assert_eq!(put(&mut us, www("www", &[US]).annotate(PRIORITY, "1")), [US]);
    assert_eq!((us.writes(), us.ledger_writes()), (writes.0 + 1, writes.1));
    assert_eq!(
        eu.pass(45).said("www"),
        "Standby: www.example.com is answered by the peer us, which has a higher priority"
    );
    assert_eq!(
        ranking(&eu),
        [
            "1. namespace ns in us (zone priority 0, priority 1) answers with 192.0.2.2: it has the highest priority",
            "2. Service ns/www in eu (zone priority 0, priority 0) stands by with 192.0.2.1: the winner has a higher priority",
        ]
    );
    assert_eq!(put(&mut us, www("www", &[]).annotate(PRIORITY, "1")), [EU]);
    assert_eq!(eu.pass(45).reason("www"), Reason::Published);
}

#[test]
fn the_survivor_takes_over_by_its_zones_priority_and_then_adopts_the_name() {
    let (mut eu, mut us) = pooled();
    put(&mut eu, www("www", &[EU]).annotate(PRIORITY, "9"));
    assert_eq!(us.restart(Some(peer("us", &json!({"peers": ["eu"], "priority": 1})))).pass(0).values("www"), [US]);

    us.restart(Some(peer("us", &json!({"adopt": [{"from": "nameplate:eu"}]}))));
    assert_eq!(planned(&us), (Action::Adopt, vec![US.into()]));
    assert_eq!(us.pass(45).marker("www"), "nameplate=1,owner=us,types=A,name=www.example.com");
    assert_eq!((eu.pass(600).values("www"), eu.reason("www")), (vec![US.into()], Reason::ForeignRecord));
}

#[test]
fn a_peer_that_comes_back_after_an_adoption_joins_again_and_is_not_adopted_twice() {
    let (mut eu, mut us) = pooled();
    us.restart(Some(peer("us", &json!({"peers": ["eu"], "adopt": [{"from": "nameplate:eu"}]}))));
    assert_eq!(us.pass(0).values("www"), [US]);
    assert_eq!(eu.pass(600).values("www"), [EU, US]);
    assert_eq!(us.pass(600).restart(None).pass(600).values("www"), [EU, US]);
}

#[test]
fn peers_must_list_each_other_and_every_member_must_list_a_newcomer() {
    for (theirs, ours) in [(json!(["us"]), json!([])), (json!(["ap"]), json!(["eu"])), (json!([]), json!(["eu"]))] {
        let mut eu = Rig::new(peer("eu", &json!({"peers": theirs})), true);
        let mut us = eu.neighbour(peer("us", &json!({"peers": ours, "priority": 9})));
        put(&mut eu, www("www", &[EU]));
        assert_eq!((put(&mut us, www("www", &[US])), us.reason("www")), (vec![EU.into()], Reason::ForeignRecord));
        assert_eq!(us.said("www").contains("must list all the others"), ours != json!([]), "{}", us.said("www"));
        assert_eq!((remove(&mut us, "www"), us.pass(600).writes()), (vec![EU.into()], 1));
    }
    let (mut eu, _) = pooled();
    eu.restart(Some(peer("eu", &json!({"peers": ["us", "ap"]})))).pass(0);
    let mut ap = eu.neighbour(peer("ap", &json!({"peers": ["eu", "us"]})));
    assert_eq!(put(&mut ap, www("www", &["192.0.2.3"])), [EU, US]);
}

#[test]
fn another_namespace_needs_share_with_and_then_counts_as_a_guest() {
    let (mut eu, mut us) = pair();
    put(&mut eu, www("shop/www", &[EU]));
    let rival = www("guest/www", &[US]).created(1).annotate(PRIORITY, "9").annotate(SHARE_WITH, "*");
    assert_eq!(put(&mut us, rival), [EU]);
    assert!(us.said("guest/www").starts_with("NameTaken: www.example.com is held by namespace shop of the peer eu"));
    // The older claim with no right does not keep the holder's own namespace out.
    assert_eq!(put(&mut us, www("shop/www", &["192.0.2.3"]).created(2)), [EU, "192.0.2.3"]);
    assert_eq!(remove(&mut us, "shop/www"), [EU]);

    put(&mut eu, www("shop/www", &[EU]).annotate(SHARE_WITH, "guest"));
    assert_eq!(us.pass(45).values("www"), [EU, US]);
    assert_eq!(put(&mut eu, www("shop/www", &[EU])), [EU]);
    assert_eq!((us.pass(45).reason("guest/www"), us.store.entries().len()), (Reason::NameTaken, 0));

    put(&mut eu, www("shop/www", &[EU]).annotate(SHARE_WITH, "guest"));
    us.pass(45);
    assert_eq!(remove(&mut eu, "shop/www"), [US]);
    assert!(eu.marker("www").contains("holder=guest"), "{}", eu.marker("www"));
}

#[test]
fn a_peer_does_not_pool_with_an_address_that_is_only_kept_for_its_grace() {
    for is_deleted in [true, false] {
        let (mut eu, mut us) = pair();
        put(&mut eu, www("www", &[EU]).annotate(PRIORITY, "1"));
        assert_eq!(if is_deleted { remove(&mut eu, "www") } else { put(&mut eu, www("www", &[])) }, [EU]);
        assert_eq!(put(&mut us, www("www", &[US])), [US]);
        assert_eq!((eu.pass(3600).values("www"), eu.marker("www").contains("peer=eu")), (vec![US.into()], !is_deleted));
    }
}

#[test]
fn when_no_cluster_has_a_ready_endpoint_the_last_answer_stays() {
    let (mut eu, mut us) = pair();
    for (rig, address) in [(&mut eu, EU), (&mut us, US)] {
        rig.cluster.apply(endpoint("www", true));
        put(rig, www("www", &[address]).annotate(NEEDS_ENDPOINTS, "true"));
    }
    assert_eq!([put(&mut eu, endpoint("www", false)), put(&mut us, endpoint("www", false))], [[US], [US]]);
    assert_eq!([eu.pass(7200).values("www"), us.pass(7200).values("www")], [[US], [US]]);
    assert_eq!(put(&mut eu, endpoint("www", true)), [EU]);
}

#[test]
fn a_last_answer_goes_with_the_grace_of_the_cluster_that_gave_it() {
    let (mut eu, mut us) = pooled();
    assert_eq!([put(&mut eu, www("www", &[])), put(&mut us, www("www", &[]))], [[US], [US]]);
    assert_eq!((eu.pass(3600).values("www"), eu.marker("www").contains("peer=eu")), (vec![US.into()], false));
    assert_eq!(us.pass(899).values("www"), [US]);
    assert!(us.pass(1).zone.lock().names.is_empty());
}

#[test]
fn the_brake_holds_only_the_names_that_no_peer_answers_for() {
    let (mut eu, mut us) = pair();
    for at in 0..10 {
        eu.cluster.apply(service(&format!("n{at}"), EU));
        us.cluster.apply(service(&format!("n{}", at / 2), US));
    }
    eu.pass(0);
    us.pass(0);
    delete(&mut eu, 0..10);
    assert_eq!((eu.pass(30).held().len(), eu.values("n0"), eu.values("n9")), (5, vec![US.into()], vec![EU.into()]));
    us.cluster.apply(service("n9", US));
    assert_eq!((us.pass(0).values("n9"), eu.pass(600).held().len()), (vec![US.into()], 4));
}

#[test]
fn a_change_of_config_or_a_lost_ledger_takes_no_address_from_a_shared_name_unasked() {
    let (mut eu, _) = pooled();
    eu.restart(Some(peer("eu", &json!({"peers": ["us"], "sources": []}))));
    assert_eq!((eu.pass(3600).values("www").len(), eu.held()[0].cause), (2, Hold::Config));
    assert_eq!(eu.approve().pass(0).values("www"), [US]);

    let (eu, _) = pooled();
    let mut rebuilt = eu.twin();
    assert_eq!((rebuilt.pass(3600).values("www").len(), rebuilt.held()[0].cause), (2, Hold::Stray));
    assert_eq!((rebuilt.approve().pass(0).values("www"), rebuilt.store.entries().len()), (vec![US.into()], 0));
}

#[test]
fn dropping_a_peer_holds_the_removal_of_its_addresses_while_other_changes_go_on() {
    let (mut eu, mut us) = pooled();
    eu.restart(Some(peer("eu", &json!({}))));
    assert_eq!(put(&mut eu, www("www", &["192.0.2.3"])), [US, "192.0.2.3"]);
    assert_eq!(put(&mut us, www("www", &["192.0.2.4"])), ["192.0.2.3", "192.0.2.4"]);
    let held = eu.pass(3600).restart(None).pass(3600).held();
    assert_eq!(
        (held[0].cause, held[0].parting(), eu.reason("www")),
        (Hold::Peers, &["us".into()][..], Reason::Published)
    );
    assert_eq!((eu.cluster.state.lock().counts(eu.cluster.zone()).held, planned(&eu).0), (1, Action::Hold));

    assert_eq!((eu.approve().pass(0).values("www"), eu.held()), (vec!["192.0.2.3".into()], vec![]));
    assert_eq!((us.pass(600).values("www").len(), us.reason("www")), (1, Reason::ForeignRecord));
    assert!(eu.pass(45).marker("www").starts_with("nameplate=1,"));
}

#[test]
fn listing_a_peer_again_ends_the_hold() {
    let (mut eu, _) = pooled();
    assert_eq!(eu.restart(Some(peer("eu", &json!({})))).pass(0).held().len(), 1);
    assert_eq!(eu.restart(Some(peer("eu", &json!({"peers": ["us"]})))).pass(0).held(), []);
}

#[test]
fn a_member_that_drops_the_owner_leaves_only_once_that_is_approved() {
    let (_, mut us) = pooled();
    us.restart(Some(peer("us", &json!({}))));
    assert_eq!((us.pass(3600).values("www").len(), us.held()[0].parting()), (2, &["us".into()][..]));
    assert_eq!((us.approve().pass(0).values("www"), us.held()), (vec![EU.into()], vec![]));
    assert!(us.said("www").contains(r#"add {from: "nameplate:eu""#), "{}", us.said("www"));
}

#[test]
fn claims_that_do_not_fit_the_marker_are_refused_and_a_name_that_nobody_shares_goes_out_unshared() {
    let many = |count: usize, network: u8| {
        let addresses: Vec<_> = (0..count).map(|at| format!("10.{network}.0.{at}")).collect();
        www("www", &addresses.iter().map(String::as_str).collect::<Vec<_>>())
    };
    let (mut eu, mut us) = pair();
    assert_eq!(put(&mut eu, many(MAX_ADDRESSES + 1, 1)).len(), MAX_ADDRESSES + 1);
    assert!(eu.marker("www").starts_with("nameplate=1,"));
    put(&mut eu, many(60, 1));
    assert_eq!(put(&mut us, many(41, 2)).len(), 60);
    assert!(
        us.said("www").starts_with("Refused: ")
            && us.said("www").contains("101 addresses, and its marker has room for 100")
    );
    assert_eq!(put(&mut us, many(40, 2)).len(), 100);
    let long: Vec<_> = (0..60).map(|at| format!("{}-{at}", "n".repeat(50))).collect();
    assert_eq!(put(&mut us, many(39, 2).annotate(SHARE_WITH, &long.join(","))).len(), 100);
    assert!(us.said("www").contains("bytes, and its marker has room for 3500"), "{}", us.said("www"));
    assert_eq!(remove(&mut us, "www").len(), 60);
}

#[test]
fn a_damaged_marker_blocks_its_own_name_and_no_other() {
    let (mut eu, _) = pooled();
    let place = marker::place(&key("www.example.com"), &name("example.com")).unwrap();
    let damaged = text(&[&eu.marker("www").replace(US, "192.0.2.")]);
    eu.zone.lock().names.insert(place, damaged);
    eu.cluster.apply(service("other", EU));
    assert_eq!(put(&mut eu, www("www", &["192.0.2.3"])), [EU, US]);
    assert!(eu.said("www").contains("has a marker that is damaged"), "{}", eu.said("www"));
    assert_eq!(
        (eu.values("other"), remove(&mut eu, "www").len(), eu.pass(3600).values("www").len()),
        (vec![EU.into()], 2, 2)
    );
}

#[test]
fn a_claim_that_is_left_alone_keeps_its_part_and_freezes_no_peer() {
    let (mut eu, mut us) = pooled();
    assert_eq!(put(&mut eu, www("www", &["192.0.2.3"]).annotate(PRIORITY, "x")), [EU, US]);
    assert_eq!(put(&mut us, www("www", &["192.0.2.4"])), [EU, "192.0.2.4"]);
    assert_eq!(eu.pass(3600).restart(None).pass(3600).values("www"), [EU, "192.0.2.4"]);
}

#[test]
fn the_name_of_a_node_is_never_shared() {
    let mut eu = Rig::new(peer("eu", &json!({"peers": ["us"], "sources": ["nodes"]})), true);
    let mut us = eu.neighbour(peer("us", &json!({"peers": ["eu"], "sources": ["nodes"]})));
    put(&mut eu, Manifest::node("www", &[("InternalIP", EU)]));
    assert_eq!(put(&mut us, Manifest::node("www", &[("InternalIP", US)])), [EU]);
    assert!(eu.marker("www").starts_with("nameplate=1,"));
}

#[test]
fn a_dropped_peer_does_not_inherit_the_name_while_its_removal_is_held() {
    let (mut eu, _) = pooled();
    eu.restart(Some(peer("eu", &json!({})))).pass(0);
    assert_eq!(remove(&mut eu, "www"), [US]);
    assert_eq!((eu.pass(3600).held().len(), put(&mut eu, www("www", &[EU])).len()), (1, 2));
    assert_eq!(eu.approve().pass(0).values("www"), [EU]);
}

#[test]
fn a_guest_that_fills_the_marker_gives_way_to_the_holder_in_either_cluster() {
    let addresses: Vec<_> = (1..MAX_ADDRESSES).map(|at| format!("10.0.0.{at}")).collect();
    let guest = www("guest/www", &addresses.iter().map(String::as_str).collect::<Vec<_>>());
    for at in 0..2 {
        let mut rigs = <[Rig; 2]>::from(pair());
        put(&mut rigs[0], www("www", &[EU]).annotate(SHARE_WITH, "guest"));
        assert_eq!(put(&mut rigs[at], guest.clone()).len(), MAX_ADDRESSES);
        assert_eq!(put(&mut rigs[1], www("www", &[US])), [EU, US]);
        assert_eq!(rigs[0].pass(600).writes(), rigs[1].pass(600).writes());
        assert_eq!((rigs[at].pass(600).writes(), rigs[at].reason("guest/www")), (3, Reason::Refused));
    }
}
