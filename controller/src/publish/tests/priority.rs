//! Several claims on one name in one cluster: `priority` and `needs-endpoints`.

use nameplate_intent::annotation::{NEEDS_ENDPOINTS, PRIORITY, SHARE_WITH};

use super::*;

const BLUE: [&str; 1] = ["192.0.2.1"];
const GREEN: [&str; 1] = ["192.0.2.2"];

fn rig() -> Rig {
    Rig::new(config(&json!({})), true)
}

#[test]
fn blue_hands_over_to_green_and_back_in_one_write_each() {
    for (blue, green) in [(BLUE, GREEN), (["blue.test"], ["green.test"]), (BLUE, ["green.test"])] {
        let mut rig = rig();
        rig.cluster.apply(www("blue", &blue)).apply(www("green", &green).annotate(PRIORITY, "-1"));
        assert_eq!((rig.pass(0).values("www"), rig.reason("green")), (vec![blue[0].into()], Reason::Standby));
        assert_eq!(
            rig.said("green"),
            "Standby: www.example.com is answered by another claim, which has a higher priority"
        );
        assert!(rig.marker("www").ends_with("needs=priority"), "{}", rig.marker("www"));
        let writes = (rig.writes(), rig.ledger_writes());

        rig.cluster.apply(www("green", &green).annotate(PRIORITY, "1"));
        assert_eq!(rig.pass(0).values("www"), green);
        assert_eq!([rig.reason("blue"), rig.reason("green")], [Reason::Standby, Reason::Published]);
        rig.cluster.apply(www("green", &green).annotate(PRIORITY, "-1"));
        assert_eq!((rig.pass(0).values("www"), rig.reason("blue")), (vec![blue[0].into()], Reason::Published));
        assert_eq!((rig.writes(), rig.ledger_writes()), (writes.0 + 2, writes.1));
    }
}

#[test]
fn a_standby_takes_over_at_once_with_no_grace_and_a_lone_priority_needs_no_newer_marker() {
    let mut rig = rig();
    rig.cluster.apply(www("blue", &BLUE).annotate(PRIORITY, "2")).apply(www("green", &GREEN).annotate(PRIORITY, "1"));
    rig.pass(0).cluster.apply(www("blue", &[]).annotate(PRIORITY, "2"));
    assert_eq!((rig.pass(0).values("www"), rig.reason("blue")), (vec![GREEN[0].into()], Reason::NoAddress));
    rig.cluster.delete(Service, "blue");
    assert_eq!(rig.pass(0).marker("www"), "nameplate=1,owner=us,types=A,name=www.example.com");
}

#[test]
fn priority_gives_no_right_to_a_name_and_a_guest_may_only_lower_its_own() {
    let mut rig = rig();
    let guest = |priority| www("guest/www", &GREEN).created(2).annotate(PRIORITY, priority);
    rig.cluster.apply(www("shop/www", &BLUE).created(1).annotate(PRIORITY, "-5")).apply(guest("9"));
    assert_eq!((rig.pass(0).values("www"), rig.reason("guest/www")), (vec![BLUE[0].into()], Reason::NameTaken));

    rig.cluster.apply(www("shop/www", &BLUE).created(1).annotate(SHARE_WITH, "guest"));
    assert_eq!(rig.pass(0).values("www"), [BLUE[0], GREEN[0]]);
    assert_eq!(
        ranking(&rig)[0],
        "1. Service guest/www (priority 0, the most for a guest) answers with 192.0.2.2: it pools with its equals"
    );
    rig.cluster.apply(guest("-1"));
    assert_eq!((rig.pass(0).values("www"), rig.reason("guest/www")), (vec![BLUE[0].into()], Reason::Standby));
}

#[test]
fn a_service_answers_only_with_a_ready_endpoint_and_the_last_answer_stays() {
    let mut rig = rig();
    let service =
        |path, targets, priority| www(path, targets).annotate(NEEDS_ENDPOINTS, "true").annotate(PRIORITY, priority);
    rig.cluster.apply(service("blue", &BLUE, "1")).apply(service("green", &GREEN, "0"));
    assert_eq!(
        (rig.pass(0).values("www").len(), rig.reason("blue"), rig.said("blue")),
        (0, Reason::NoAddress, String::new())
    );
    for (path, is_ready, expected) in
        [("green", true, GREEN), ("blue", true, BLUE), ("blue", false, GREEN), ("green", false, GREEN)]
    {
        rig.cluster.apply(endpoint(path, is_ready));
        assert_eq!(rig.pass(0).values("www"), expected, "{path} {is_ready}");
    }
    assert_eq!(rig.pass(86_400).restart(None).pass(86_400).values("www"), GREEN);
    assert_eq!(
        rig.said("green"),
        "NoAddress: www.example.com has no address: the Service has no ready endpoint; its last answer stays until a \
         claim on it has an address again"
    );
    rig.cluster.delete(Service, "blue").delete(Service, "green");
    assert_eq!(rig.pass(30).values("www"), NONE);
}

#[test]
fn a_bad_priority_freezes_the_name_and_a_frozen_standby_does_not() {
    let mut rig = rig();
    rig.cluster.apply(www("blue", &BLUE).annotate(PRIORITY, "1"));
    rig.pass(0)
        .cluster
        .apply(www("blue", &BLUE).annotate(PRIORITY, "1x"))
        .apply(www("green", &GREEN).annotate(PRIORITY, "1"));
    assert_eq!((rig.pass(3600).values("www"), rig.reason("blue")), (vec![BLUE[0].into()], Reason::Invalid));
    rig.cluster.apply(www("blue", &BLUE).annotate(NEEDS_ENDPOINTS, "yes"));
    assert_eq!((rig.pass(0).values("www"), rig.reason("blue")), (vec![GREEN[0].into()], Reason::Invalid));
}

#[test]
fn a_standby_shares_the_fate_of_a_name_that_cannot_be_published() {
    let mut rig = rig();
    rig.tamper("www", records(&["198.51.100.1"]));
    rig.cluster.apply(www("blue", &BLUE)).apply(www("green", &GREEN).annotate(PRIORITY, "-1"));
    assert_eq!(rig.pass(0).reason("green"), Reason::ForeignRecord);
}

#[test]
fn the_plan_ranks_every_claim_and_says_why_the_winner_wins() {
    let mut rig = rig();
    rig.cluster
        .apply(www("a", &BLUE).annotate(PRIORITY, "-2"))
        .apply(www("b", &GREEN).annotate(PRIORITY, "3"))
        .apply(www("c", &["192.0.2.3"]))
        .apply(www("d", &["192.0.2.4"]).annotate(NEEDS_ENDPOINTS, "true").annotate(PRIORITY, "4"));
    rig.pass(0).cluster.apply(www("other/e", &["192.0.2.5"]));
    assert_eq!(
        ranking(rig.pass(0)),
        [
            "1. Service ns/b (priority 3) answers with 192.0.2.2: it has the highest priority",
            "2. Service ns/c (priority 0) stands by with 192.0.2.3: the winner has a higher priority",
            "3. Service ns/a (priority -2) stands by with 192.0.2.1: the winner has a higher priority",
            "Service ns/d (priority 4) has no address: it has no ready endpoint",
            "Service other/e is left out: www.example.com is held by namespace ns",
        ]
    );
}
