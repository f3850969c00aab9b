//! What `history` and `names` tell of the publisher's work.

use nameplate_core::{history::Cause, names::State};

use super::*;

/// Each change to a host as its cause, its old values and its new ones.
fn changes(rig: &Rig, host: &str) -> Vec<(Cause, String, String)> {
    let values = |side: &std::collections::BTreeMap<_, nameplate_core::history::Set>| {
        side.values().flat_map(|set| set.values.clone()).collect::<Vec<_>>().join(" ")
    };
    rig.history(host).iter().map(|line| (line.cause, values(&line.old), values(&line.new))).collect()
}

#[test]
fn each_change_has_its_old_and_new_values_its_objects_and_its_cause() {
    for listable in [true, false] {
        let mut rig = ten_names(listable);
        rig.cluster.apply(service("n0", "192.0.2.2"));
        rig.pass(0).tamper("n0", records(&["192.0.2.66"])).pass(600);
        delete(&mut rig, 0..1);
        let expected = [
            (Cause::Object, "", "192.0.2.1"),
            (Cause::Object, "192.0.2.1", "192.0.2.2"),
            (Cause::Repair, "192.0.2.66", "192.0.2.2"),
            (Cause::GraceEnd, "192.0.2.2", ""),
        ];
        assert_eq!(changes(rig.pass(700), "n0"), expected.map(|(cause, old, new)| (cause, old.into(), new.into())));
        assert!(rig.history("n0").iter().all(|line| line.objects == ["Service ns/n0"]), "{:?}", rig.history("n0"));
    }
}

#[test]
fn an_adoption_and_an_approval_say_so_and_the_approver_outlives_the_leader() {
    let mut config = config(&json!({"adopt": [{"from": "unmarked"}]}));
    config["deletion"]["approval"] = "always".into();
    let mut rig = Rig::new(config, true);
    rig.tamper("a", records(&["192.0.2.66"])).cluster.apply(service("a", "192.0.2.1"));
    assert_eq!(changes(rig.pass(0), "a"), [(Cause::Adoption, "192.0.2.66".into(), "192.0.2.1".into())]);
    rig.cluster.delete(Service, "a");
    rig.pass(700).approve().restart(None).pass(700);
    assert_eq!(changes(&rig, "a"), [(Cause::Approval, "192.0.2.1".into(), String::new())]);
    assert_eq!(rig.history("a")[0].by.as_deref(), Some("admin"));
}

#[test]
fn a_change_while_no_one_led_is_not_called_a_repair() {
    let mut rig = ten_names(true);
    rig.cluster.apply(service("n0", "192.0.2.2"));
    let told = changes(rig.restart(None).pass(0), "n0");
    assert!(matches!(&told[..], [(Cause::Object | Cause::Resync, ..)]), "{told:?}");
}

#[test]
fn a_name_is_listed_from_its_first_claim_to_its_deletion_and_only_to_its_namespace() {
    let mut config = config(&json!({}));
    config["deletion"]["approval"] = "always".into();
    let mut rig = Rig::new(config, true);
    let states = |rig: &Rig, namespace| {
        let rows = rig.rows(Some(namespace)).into_iter();
        rows.map(|row| (row.state, row.values.join(" "))).collect::<Vec<_>>()
    };
    let only = |state, value: &str| [(state, value.to_owned())];
    rig.cluster.apply(www("shop/web", &["192.0.2.1"]));
    assert_eq!(states(&rig, "shop"), only(State::Pending, "192.0.2.1"));
    assert_eq!(states(rig.pass(0), "shop"), only(State::Published, "192.0.2.1"));

    rig.cluster.apply(www("rival/web", &["192.0.2.2"]));
    assert_eq!(states(rig.pass(0), "rival"), only(State::Unpublished, "192.0.2.2"));
    assert_eq!(rig.rows(Some("rival"))[0].reason.as_deref(), Some("NameTaken"));
    assert_eq!(rig.rows(None).len(), 2);

    rig.cluster.delete(Service, "rival/web").delete(Service, "shop/web");
    assert_eq!(states(rig.pass(1), "shop"), only(State::Leaving, "192.0.2.1"));
    assert_eq!(states(rig.pass(700), "shop"), only(State::Held, "192.0.2.1"));
    assert_eq!(states(&rig, "rival"), []);
    assert_eq!(rig.approve().pass(700).rows(None), []);
}
