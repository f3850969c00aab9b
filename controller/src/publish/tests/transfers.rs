//! A name that is given to another namespace.

use nameplate_core::history::Cause;

use super::*;

const OLD: [&str; 1] = ["192.0.2.1"];
const NEW: [&str; 1] = ["192.0.2.2"];

fn held_by_old() -> Rig {
    let mut rig = Rig::new(config(&json!({})), true);
    rig.cluster.apply(www("old/web", &OLD));
    rig.pass(0);
    rig
}

#[test]
fn it_moves_in_one_write_as_the_plan_says_and_stays_moved() {
    let mut rig = held_by_old();
    rig.cluster.apply(www("new/web", &NEW));
    let writes = rig.pass(0).writes();
    assert_eq!(rig.reason("new/web"), Reason::NameTaken);
    assert!(ranking(rig.transfer("www", Some("new")))[0].starts_with("1. Service new/web"));

    assert_eq!((rig.pass(0).values("www"), rig.writes()), (NEW.map(String::from).into(), writes + 1));
    assert_eq!((rig.reason("new/web"), rig.reason("old/web")), (Reason::Published, Reason::NameTaken));
    let last = rig.history("www").pop().unwrap();
    assert_eq!((last.cause, last.by.as_deref()), (Cause::Transfer, Some("admin")));
    assert_eq!(rig.restart(None).pass(4000).values("www"), NEW);
}

#[test]
fn asked_ahead_it_keeps_its_answer_past_the_grace_and_a_restart_and_from_a_third_namespace() {
    let mut rig = held_by_old();
    rig.transfer("www", Some("new")).pass(0).cluster.delete(Service, "old/web");
    rig.cluster.apply(www("third/web", &["192.0.2.3"])).apply(www("new/web", &[]));
    assert_eq!(rig.pass(700).restart(None).pass(700).values("www"), OLD);
    rig.cluster.apply(www("new/web", &NEW));
    assert_eq!(rig.pass(0).values("www"), NEW);
    assert_eq!(rig.reason("third/web"), Reason::NameTaken);
}

#[test]
fn a_request_that_nothing_meets_lapses() {
    let mut rig = held_by_old();
    rig.transfer("www", Some("new")).pass(3601).cluster.apply(www("new/web", &NEW));
    assert_eq!(rig.pass(0).values("www"), OLD);

    let mut rig = held_by_old();
    rig.transfer("www", Some("new")).pass(0).cluster.delete(Service, "old/web");
    assert_eq!(rig.pass(3599).values("www"), OLD);
    assert_eq!(rig.pass(700).values("www"), NONE);
}

#[test]
fn a_request_can_be_called_off() {
    let mut rig = held_by_old();
    rig.transfer("www", Some("new")).pass(0).transfer("www", None).pass(0).cluster.apply(www("new/web", &NEW));
    assert_eq!((rig.pass(0).values("www"), rig.reason("new/web")), (OLD.map(String::from).into(), Reason::NameTaken));
}
