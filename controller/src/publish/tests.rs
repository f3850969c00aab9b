mod capacity;
mod custom;
mod dry_run;
mod fairness;
mod history;
mod keeping;
mod loops;
mod owners;
mod peer_sequences;
mod peers;
mod priority;
mod rig;
mod routing;
mod sequences;
mod transfers;

use nameplate_core::{
    problem::Reason,
    testing::{Glitch, key, name, records, text},
};
use nameplate_intent::Kind::{Node, Service};
use nameplate_sources::testing::Manifest;
use serde_json::{Value, json};

use self::rig::Rig;

const NONE: [&str; 0] = [];

fn config(zone: &Value) -> Value {
    let mut config = json!({"deletion": {"brakeMinimum": 4}, "zones": [{"name": "example.com", "route53": {}}]});
    config["zones"][0].as_object_mut().unwrap().extend(zone.as_object().unwrap().clone());
    config
}

fn service(host: &str, address: &str) -> Manifest {
    Manifest::balancer(host, &format!("{host}.example.com"), &[address])
}

/// The Service `path`, which asks for `www.example.com`.
fn www(path: &str, targets: &[&str]) -> Manifest {
    Manifest::balancer(path, "www.example.com", targets)
}

/// The one endpoint of the Service `path`.
fn endpoint(path: &str, is_ready: bool) -> Manifest {
    Manifest::slice(path, path.rsplit('/').next().unwrap(), &[("10.0.0.1", "pod", is_ready)])
}

/// The claims on `www.example.com`, as `plan` and `explain` print them.
fn ranking(rig: &Rig) -> Vec<String> {
    rig.plan()[&key("www.example.com")].claims.iter().map(ToString::to_string).collect()
}

/// A zone with the names `n0` to `n9`.
fn ten_names(listable: bool) -> Rig {
    let mut rig = Rig::new(config(&json!({})), listable);
    for at in 0..10 {
        rig.cluster.apply(service(&format!("n{at}"), "192.0.2.1"));
    }
    rig.pass(0);
    rig
}

fn delete(rig: &mut Rig, names: std::ops::Range<u8>) {
    for at in names {
        rig.cluster.delete(Service, &format!("n{at}"));
    }
}

#[test]
fn a_change_of_address_is_one_write_and_leaves_the_ledger_alone() {
    let mut rig = ten_names(false);
    let (calls, ledger) = (rig.calls(), rig.ledger_writes());
    rig.cluster.apply(service("n1", "192.0.2.2"));
    assert_eq!(rig.reason("n1"), Reason::Pending);
    assert_eq!(rig.pass(0).values("n1"), ["192.0.2.2"]);
    assert_eq!((rig.calls(), rig.ledger_writes(), rig.reason("n1")), (calls + 1, ledger, Reason::Published));
}

#[test]
fn no_name_is_deleted_while_a_watch_is_behind_and_other_changes_go_on() {
    let mut rig = ten_names(true);
    rig.cluster.set_behind(Node, true);
    delete(&mut rig, 0..1);
    rig.cluster.apply(service("n1", "192.0.2.2"));
    assert_eq!([rig.pass(700).values("n0"), rig.values("n1")], [["192.0.2.1"], ["192.0.2.2"]]);
    rig.cluster.set_behind(Node, false);
    assert_eq!(rig.pass(2).values("n0"), NONE);
}

#[test]
fn a_zone_that_takes_longer_than_its_resync_still_gets_its_deletions() {
    let mut rig = ten_names(true);
    for at in 0..6 {
        let names: Vec<_> = (0..100).map(|host| format!("h{host}.s{at}.example.com")).collect();
        rig.cluster.apply(Manifest::balancer(&format!("many-{at}"), &names.join(","), &["192.0.2.1"]));
    }
    rig.pass(0);
    delete(&mut rig, 0..1);
    for _ in 0..6 {
        rig.slow_step(600);
    }
    assert_eq!(rig.values("n0"), NONE);
}

#[test]
fn idle_it_reads_once_a_resync_and_a_restart_writes_nothing() {
    for listable in [true, false] {
        let mut rig = ten_names(listable);
        let (writes, ledger) = (rig.zone.lock().writes, rig.ledger_writes());
        let calls = rig.restart(None).pass(0).calls();
        assert_eq!(rig.pass(599).calls(), calls);
        assert_eq!(rig.pass(1).calls(), calls + 1);
        assert_eq!((rig.zone.lock().writes, rig.ledger_writes()), (writes, ledger));
    }
}

#[test]
fn drift_is_undone_at_resync() {
    for listable in [true, false] {
        let mut rig = ten_names(listable);
        rig.tamper("n1", records(&["192.0.2.66"])).tamper("n2", records(&[]));
        rig.pass(600);
        assert_eq!([rig.values("n1"), rig.values("n2")], [["192.0.2.1"], ["192.0.2.1"]]);
    }
}

#[test]
fn a_name_outlasts_its_address_by_the_grace() {
    let mut rig = ten_names(false);
    delete(&mut rig, 0..2);
    assert_eq!(rig.pass(29).values("n0"), ["192.0.2.1"]);
    rig.cluster.apply(service("n1", "192.0.2.1"));
    assert_eq!(rig.pass(1).values("n0"), NONE);
    assert_eq!(rig.pass(60).values("n1"), ["192.0.2.1"]);
    assert_eq!((rig.zone.lock().names.len(), rig.store.entries().len()), (18, 9));
}

#[test]
fn a_name_changes_hands_after_the_grace_in_one_write() {
    let mut rig = ten_names(false);
    rig.cluster.apply(Manifest::balancer("other/x", "n0.example.com", &["192.0.2.7"]).created(1));
    assert_eq!(rig.restart(None).pass(0).reason("other/x"), Reason::NameTaken);
    delete(&mut rig, 0..1);
    let writes = rig.zone.lock().writes;
    assert_eq!(rig.pass(29).values("n0"), ["192.0.2.1"]);
    assert_eq!(rig.pass(1).values("n0"), ["192.0.2.7"]);
    assert_eq!((rig.zone.lock().writes, rig.reason("other/x")), (writes + 1, Reason::Published));
}

#[test]
fn a_lost_ledger_is_rebuilt_from_the_markers_and_what_nothing_wants_is_held() {
    let mut rig = ten_names(true);
    delete(&mut rig, 0..1);
    rig.store.0.lock().pages.clear();
    assert_eq!(rig.restart(None).pass(3600).values("n0"), ["192.0.2.1"]);
    assert_eq!(rig.approve().pass(0).values("n0"), NONE);
    assert_eq!(rig.store.entries().len(), 9);
}

#[test]
fn the_brake_holds_a_mass_deletion_through_a_restart_while_other_changes_go_on() {
    let mut rig = ten_names(false);
    delete(&mut rig, 0..5);
    assert_eq!(rig.pass(30).held().len(), 5);
    rig.cluster.apply(service("n9", "192.0.2.2")).apply(service("n0", "192.0.2.1"));
    assert_eq!(rig.restart(None).pass(3600).values("n9"), ["192.0.2.2"]);
    assert_eq!((rig.held().len(), rig.values("n1").len()), (4, 1));
    delete(&mut rig, 8..9);
    assert_eq!(rig.pass(30).values("n8"), NONE);
    assert_eq!(rig.approve().pass(0).values("n1"), NONE);
    assert_eq!(rig.store.entries().len(), 5);
}

#[test]
fn the_brake_counts_five_minutes_of_deletions_across_leaders() {
    for (pause, held) in [(200, 1), (301, 0)] {
        let mut rig = ten_names(false);
        delete(&mut rig, 0..3);
        assert_eq!(rig.pass(30).store.entries().len(), 7);
        rig.restart(None).pass(pause);
        delete(&mut rig, 3..4);
        assert_eq!(rig.pass(30).held().len(), held);
    }
}

#[test]
fn deletions_that_a_config_change_causes_are_held() {
    let mut rig = Rig::new(config(&json!({})), false);
    rig.cluster.apply(service("a", "192.0.2.1")).apply(service("b", "192.0.2.1"));
    rig.pass(0).cluster.delete(Service, "b");
    assert_eq!(rig.restart(Some(config(&json!({"ttl": 5})))).pass(30).values("b"), NONE);
    rig.restart(Some(config(&json!({"sources": []})))).pass(0).restart(None).pass(3600);
    assert_eq!((rig.held().len(), rig.values("a").len()), (1, 1));
    assert!(rig.approve().pass(0).zone.lock().names.is_empty());
}

#[test]
fn a_name_taken_from_us_is_not_adopted_back_until_adopt_is_edited() {
    let mut rig = Rig::new(config(&json!({"adopt": [{"from": "unmarked"}]})), true);
    rig.tamper("a", records(&["192.0.2.66"])).cluster.apply(service("a", "192.0.2.1"));
    assert_eq!(rig.pass(0).values("a"), ["192.0.2.1"]);
    rig.zone.lock().names.clear();
    rig.tamper("a", records(&["192.0.2.66"])).pass(600).restart(None).pass(0);
    assert_eq!((rig.values("a"), rig.reason("a")), (vec!["192.0.2.66".into()], Reason::ForeignRecord));
    rig.restart(Some(config(&json!({"adopt": [{"from": "unmarked", "names": ["a.example.com"]}]}))));
    assert_eq!(rig.pass(0).values("a"), ["192.0.2.1"]);
}

#[test]
fn an_adoption_that_is_cut_short_is_finished_by_the_next_leader() {
    let mut rig = Rig::new(config(&json!({"adopt": [{"from": "unmarked"}]})), true);
    rig.tamper("a", records(&["192.0.2.66"])).cluster.apply(service("a", "192.0.2.1"));
    rig.zone.lock().glitch = Some(Glitch::LostRequest);
    assert!(!rig.step());
    assert_eq!(rig.restart(None).pass(0).values("a"), ["192.0.2.1"]);
}

#[test]
fn a_change_of_type_that_stops_half_way_leaves_the_name_ours() {
    let mut rig = ten_names(true);
    rig.zone.lock().stepwise = true;
    rig.zone.lock().glitch = Some(Glitch::HalfMade);
    rig.cluster.apply(service("n0", "2001:db8::1"));
    assert!(!rig.step());
    assert_eq!(rig.restart(None).pass(0).values("n0"), ["2001:db8::1"]);
    let marker = text(&["nameplate=1,owner=us,types=AAAA,name=n0.example.com"]);
    assert!(rig.zone.lock().names.values().any(|records| *records == marker));
}

#[test]
fn a_published_name_that_gains_a_routing_policy_is_left_as_it_is() {
    let mut config = config(&json!({}));
    config["externalDnsAnnotations"] = true.into();
    let mut rig = Rig::new(config, true);
    let theirs = |address| {
        Manifest::balancer("a", "", &[address]).annotate("external-dns.kubernetes.io/hostname", "a.example.com")
    };
    rig.cluster.apply(theirs("192.0.2.1"));
    rig.pass(0).cluster.apply(theirs("192.0.2.2").annotate("external-dns.kubernetes.io/set-identifier", "blue"));
    assert_eq!(rig.pass(700).restart(None).pass(700).values("a"), ["192.0.2.1"]);
    assert_eq!(rig.reason("a"), Reason::NoEffect);
    rig.cluster.delete(Service, "a");
    assert_eq!(rig.pass(30).values("a"), NONE);
}

#[test]
fn a_refused_name_is_retried_on_its_own_back_off() {
    let mut rig = Rig::new(config(&json!({"resync": 0})), true);
    rig.zone.lock().refused = Some(name("bad.example.com"));
    rig.cluster.apply(service("bad", "192.0.2.1")).apply(service("good", "192.0.2.1"));
    rig.pass(600);
    assert_eq!([rig.reason("bad"), rig.reason("good")], [Reason::Refused, Reason::Published]);
    assert!((10..40).contains(&rig.calls()), "{}", rig.calls());
    rig.zone.lock().refused = None;
    assert_eq!(rig.pass(300).reason("bad"), Reason::Published);
}

#[test]
fn a_failed_read_is_not_an_empty_zone() {
    for listable in [true, false] {
        let mut rig = ten_names(listable);
        let writes = rig.zone.lock().writes;
        rig.restart(None).zone.lock().glitch = Some(Glitch::FailedRead);
        assert!(!rig.step());
        assert_eq!(rig.pass(0).zone.lock().writes, writes);
    }
}
