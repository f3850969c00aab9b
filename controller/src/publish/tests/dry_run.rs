//! Whatever has happened to the cluster, the ledger, the zone and the config, `plan` says what a leader then does, and
//! `explain` says the same of each name.

use std::collections::BTreeMap;

use nameplate_core::{
    marker,
    record::Records,
    remote_zone::RemoteZone,
    testing::{FakeProvider, block_on, seeded},
};
use nameplate_inspect::{Action, DryRun, PlannedChange};
use nameplate_intent::{SetKey, annotation::SHARE_WITH};
use proptest::prelude::*;

use super::*;

const HOSTS: usize = 7;
const NAMESPACES: [&str; 3] = ["x", "y", "z"];
const TARGETS: [&str; 4] = ["192.0.2.1", "192.0.2.2", "2001:db8::1", "lb.test"];
/// The longer of the two graces.
const GRACE: u64 = 900;

#[derive(Clone, Debug)]
enum Op {
    /// A namespace's Service for a host has one target or none, and was created at this second.
    Put(&'static str, usize, Option<&'static str>, u8, Extra),
    Delete(&'static str, usize),
    DeleteNamespace(&'static str),
    Wait(u64),
    Approve,
    LoseLedger,
    /// Someone gives a host other records, and removes our marker or leaves it.
    Tamper(usize, Option<&'static str>, bool),
    /// The config has this zone id, leaves the namespace `z` out, and adopts unmarked names.
    Configure(&'static str, bool, bool),
}

#[derive(Clone, Copy, Debug)]
enum Extra {
    Nothing,
    Shared,
    /// It has a routing policy, so its name is left alone.
    Weighted,
}

/// `Wait` is the only operation in which a leader runs.
fn op(wait_weight: u32) -> impl Strategy<Value = Op> {
    use prop::{option, sample::select};
    let extra = prop_oneof![6 => Just(Extra::Nothing), 1 => Just(Extra::Shared), 1 => Just(Extra::Weighted)];
    let put = (select(&NAMESPACES[..]), 0..HOSTS, option::weighted(0.8, select(&TARGETS[..])), 0..3_u8, extra);
    prop_oneof![
        16 => put.prop_map(|(namespace, host, target, at, extra)| Op::Put(namespace, host, target, at, extra)),
        4 => (select(&NAMESPACES[..]), 0..HOSTS).prop_map(|(namespace, host)| Op::Delete(namespace, host)),
        3 => select(&NAMESPACES[..]).prop_map(Op::DeleteNamespace),
        wait_weight => select(vec![0, 10, 31, 280, 901]).prop_map(Op::Wait),
        1 => Just(Op::Approve),
        1 => Just(Op::LoseLedger),
        2 => (0..HOSTS, option::of(Just("198.51.100.1")), any::<bool>()).prop_map(|(host, a, b)| Op::Tamper(host, a, b)),
        2 => (select(vec!["old", "new"]), any::<bool>(), any::<bool>()).prop_map(|(id, a, b)| Op::Configure(id, a, b)),
    ]
}

fn config(id: &str, leaves_out_z: bool, adopts: bool) -> Value {
    let namespaces = if leaves_out_z { json!(["x", "y"]) } else { json!(["*"]) };
    let adopt = if adopts { json!([{"from": "unmarked"}]) } else { json!([]) };
    let zone = json!({"name": "example.com", "id": id, "namespaces": namespaces, "adopt": adopt, "route53": {}});
    json!({"externalDnsAnnotations": true, "deletion": {"brakeMinimum": 2, "brakePercent": 40}, "zones": [zone]})
}

fn host(number: usize) -> SetKey {
    key(&format!("h{number}.example.com"))
}

fn run(rig: &mut Rig, op: &Op) {
    match *op {
        Op::Put(namespace, number, target, created, extra) => {
            let service = Manifest::balancer(&format!("{namespace}/h{number}"), "", target.as_slice()).created(created);
            let service = service.annotate("external-dns.kubernetes.io/hostname", host(number).name().as_str());
            rig.cluster.apply(match extra {
                Extra::Nothing => service,
                Extra::Shared => service.annotate(SHARE_WITH, "*"),
                Extra::Weighted => service.annotate("external-dns.kubernetes.io/set-identifier", "blue"),
            });
        }
        Op::Delete(namespace, number) => _ = rig.cluster.delete(Service, &format!("{namespace}/h{number}")),
        Op::DeleteNamespace(namespace) => (0..HOSTS).for_each(|number| run(rig, &Op::Delete(namespace, number))),
        Op::Wait(seconds) => _ = rig.pass(seconds),
        Op::Approve => _ = rig.approve(),
        Op::LoseLedger => {
            rig.store.0.lock().pages.clear();
            rig.restart(None);
        }
        Op::Tamper(number, address, loses_marker) => {
            let place = marker::place(&host(number), &name("example.com")).filter(|_| loses_marker);
            rig.zone.lock().names.retain(|name, _| Some(name) != place.as_ref());
            rig.tamper(&format!("h{number}"), records(address.as_slice()));
        }
        Op::Configure(id, leaves_out_z, adopts) => _ = rig.restart(Some(config(id, leaves_out_z, adopts))),
    }
}

fn load(rig: &Rig) -> RemoteZone {
    block_on(RemoteZone::load(rig.cluster.config.clone(), rig.cluster.zone(), "us", &*rig.store)).unwrap()
}

/// What `plan` says of the zone, having checked that `explain` says the same of each host, and that neither writes.
fn plan(rig: &Rig) -> BTreeMap<SetKey, PlannedChange> {
    let index = rig.cluster.objects.index(&rig.cluster.config);
    let zone = &index.zones()[rig.cluster.zone()];
    let dry_run = || DryRun::new(load(rig), zone, Box::new(FakeProvider(rig.zone.clone())), rig.now);
    let writes = (rig.zone.lock().writes, rig.ledger_writes());
    let all = rig.plan();
    for key in (0..HOSTS).map(host) {
        let explained = block_on(dry_run().one(index.zones(), &key)).unwrap();
        match all.get(&key) {
            Some(planned) => assert_eq!(json!(explained), json!(planned)),
            None => assert_eq!(explained.action, Action::Keep, "{key}"),
        }
    }
    assert_eq!((rig.zone.lock().writes, rig.ledger_writes()), writes);
    all
}

/// A host's records and its marker.
fn stored(rig: &Rig, key: &SetKey) -> [Records; 2] {
    let names = [key.name().clone(), marker::place(key, &name("example.com")).unwrap()];
    names.map(|name| rig.zone.lock().names.get(&name).cloned().unwrap_or_default())
}

/// Plans, lets a new leader work until every grace is over, and compares. Gives the plan's actions.
fn check(rig: &mut Rig) -> Vec<Action> {
    let plan = plan(rig);
    let before: Vec<_> = (0..HOSTS).map(|number| stored(rig, &host(number))).collect();
    rig.restart(None).pass(GRACE);
    let ledger = load(rig).ledger;
    for (number, before) in before.into_iter().enumerate() {
        let key = host(number);
        let (after, entry, planned) = (stored(rig, &key), ledger.get(&key), plan.get(&key));
        let action = planned.map_or(Action::Keep, |planned| planned.action);
        let context = format!("{key}: {planned:#?}\nbefore {before:?}\nafter {after:?}\n{entry:?}");
        assert_eq!(entry.is_some_and(|entry| entry.is_held()), action == Action::Hold, "{context}");
        match action {
            Action::Keep | Action::Hold | Action::Block => assert_eq!(after, before, "{context}"),
            Action::Delete => assert!(after[1].is_empty() && !before[1].is_empty() && entry.is_none(), "{context}"),
            Action::Create => assert!(before.iter().all(Records::is_empty) && after != before, "{context}"),
            Action::Change | Action::Adopt => assert!(after != before, "{context}"),
            Action::Unknown => panic!("{context}"),
        }
        let Some(planned) = planned.filter(|planned| !planned.wanted.is_empty()) else { continue };
        assert_eq!(planned.current, before[0], "{context}");
        let said = NAMESPACES.map(|namespace| rig.said(&format!("{namespace}/h{number}"))).concat();
        let is_blocked = said.contains("ForeignRecord: ") || said.contains("is left as it is, because another");
        assert_eq!(is_blocked, action == Action::Block, "{context}\n{said}");
        if action != Action::Block {
            assert_eq!((&after[0], &entry.unwrap().holder), (&planned.wanted, &planned.holder), "{context}");
        }
    }
    plan.into_values().map(|planned| planned.action).collect()
}

#[test]
fn the_leader_does_what_the_plan_says() {
    let history = prop::collection::vec(op(10), 5..40);
    let cases = (any::<[bool; 2]>(), history, prop::collection::vec(op(0), 0..8));
    let actions = parking_lot::Mutex::new(std::collections::BTreeSet::new());
    let result =
        proptest::test_runner::TestRunner::new(seeded(500)).run(&cases, |([listable, stepwise], history, since)| {
            let mut rig = Rig::new(config("old", false, false), listable);
            rig.zone.lock().stepwise = stepwise;
            history.iter().chain(&[Op::Wait(0)]).chain(&since).for_each(|op| run(&mut rig, op));
            actions.lock().extend(check(&mut rig));
            Ok(())
        });
    result.unwrap_or_else(|error| panic!("{error}"));
    // The cases are worth something only if they come to every action.
    let expected =
        [Action::Create, Action::Change, Action::Adopt, Action::Delete, Action::Hold, Action::Block, Action::Keep];
    assert_eq!(actions.into_inner(), expected.into());
}

fn published(hosts: std::ops::Range<usize>, namespace: &'static str) -> Rig {
    let mut rig = Rig::new(config("old", false, false), true);
    hosts.for_each(|number| run(&mut rig, &Op::Put(namespace, number, Some(TARGETS[0]), 2, Extra::Nothing)));
    rig.pass(0);
    rig
}

#[test]
fn names_that_are_left_alone_do_not_count_towards_the_brake() {
    let mut rig = published(0..HOSTS, "x");
    (1..HOSTS).for_each(|number| run(&mut rig, &Op::Put("x", number, Some(TARGETS[0]), 2, Extra::Weighted)));
    run(&mut rig, &Op::Delete("x", 0));
    assert_eq!(check(&mut rig)[..2], [Action::Delete, Action::Keep]);
}

#[test]
fn new_names_count_towards_the_size_of_the_zone_that_the_brake_sees() {
    let mut rig = published(0..2, "x");
    run(&mut rig, &Op::DeleteNamespace("x"));
    (2..HOSTS).for_each(|number| run(&mut rig, &Op::Put("y", number, Some(TARGETS[0]), 2, Extra::Nothing)));
    assert_eq!(check(&mut rig)[..3], [Action::Delete, Action::Delete, Action::Create]);
}

#[test]
fn after_a_change_of_zone_id_the_holder_stays_and_an_unwanted_name_is_held() {
    let mut rig = published(0..2, "x");
    for op in
        [Op::Put("y", 0, Some(TARGETS[1]), 0, Extra::Nothing), Op::Delete("x", 1), Op::Configure("new", false, false)]
    {
        run(&mut rig, &op);
    }
    assert_eq!(check(&mut rig), [Action::Keep, Action::Hold]);
    assert_eq!(rig.values("h0"), [TARGETS[0]]);
}

#[test]
fn a_new_leader_that_cannot_list_lets_a_guest_inherit_at_once() {
    let mut rig = Rig::new(config("old", false, false), false);
    run(&mut rig, &Op::Put("x", 0, Some(TARGETS[0]), 0, Extra::Shared));
    run(&mut rig, &Op::Put("y", 0, Some(TARGETS[1]), 1, Extra::Nothing));
    rig.pass(0);
    run(&mut rig, &Op::Delete("x", 0));
    rig.restart(None).pass(0);
    assert_eq!(rig.values("h0"), [TARGETS[1]]);
}

#[test]
fn the_plan_leaves_out_a_cname_that_would_close_a_loop() {
    let mut rig = published(2..3, "x");
    run(&mut rig, &Op::Put("x", 0, Some("h1.example.com"), 2, Extra::Nothing));
    rig.pass(0);
    run(&mut rig, &Op::Put("x", 1, Some("h0.example.com"), 2, Extra::Nothing));
    let planned = plan(&rig).remove(&host(1)).unwrap();
    assert_eq!((planned.action, planned.reason), (Action::Block, Some(Reason::Conflict)));
    assert_eq!(check(&mut rig), [Action::Keep, Action::Block, Action::Keep]);

    // A wildcard's target is read, though no object asks for it.
    rig.cluster.apply(Manifest::balancer("x/all", "*.example.com", &["lb.example.com"]));
    assert_eq!(plan(&rig)[&key("*.example.com")].action, Action::Block);
    assert_eq!(plan(rig.tamper("lb", records(&["198.51.100.1"])))[&key("*.example.com")].action, Action::Create);
}
