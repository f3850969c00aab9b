//! Any sequence of object changes, restarts and failed writes ends with the zone as wanted, and with others' records as
//! they were. The ledger and the zone fail at the same time, a tenant's names keep changing, and a second installation
//! with our `owner` writes to the same zone.

use std::collections::{BTreeMap, BTreeSet};

use nameplate_core::{marker, record::Records, testing::seeded};
use nameplate_intent::{
    Fqdn, SetKey,
    ledger::{Holder, SetEntry},
};
use proptest::prelude::*;

use super::*;

/// The last three are someone else's from the start.
const HOSTS: [&str; 8] = ["a", "b", "c", "d", "*", "unmarked", "theirs", "future"];
const FREE: usize = 5;
/// The names of the noisy tenant. When they keep changing, they do not fit in one batch.
const NOISE: usize = 40;
const TARGETS: [&str; 4] = ["192.0.2.1", "192.0.2.2", "2001:db8::1", "lb.test"];

#[derive(Clone, Debug)]
enum Op {
    /// A Service asks for a host, and has one target or none.
    Put(&'static str, usize, Option<&'static str>),
    Delete(&'static str),
    Step,
    Wait(u64),
    Restart,
    Zone(Glitch),
    /// The next write of the ledger fails, after it is made or before.
    Ledger(bool),
    /// The next write of the ledger and the next call to the zone both fail.
    Both(Glitch, bool),
    /// The ledger can be written, or cannot be, until further notice.
    ReadOnly(bool),
    /// Another tenant gives all its names this address.
    Noise(u8),
    /// The second installation does its work for this many seconds.
    Twin(u64),
    Refuse(Option<usize>),
    /// Someone deletes a free host's records, and leaves our marker.
    Wipe(usize),
}

fn op() -> impl Strategy<Value = Op> {
    use prop::{option, sample::select};
    let service = || select(vec!["x/one", "x/two", "x/three", "y/one", "y/two"]);
    let glitch = || select(vec![Glitch::FailedRead, Glitch::LostRequest, Glitch::LostReply, Glitch::HalfMade]);
    prop_oneof![
        6 => (service(), 0..HOSTS.len(), option::weighted(0.85, select(&TARGETS[..]))).prop_map(|(s, h, t)| Op::Put(s, h, t)),
        2 => service().prop_map(Op::Delete),
        5 => Just(Op::Step),
        3 => select(vec![0, 10, 31, 700]).prop_map(Op::Wait),
        2 => Just(Op::Restart),
        3 => glitch().prop_map(Op::Zone),
        2 => (glitch(), any::<bool>()).prop_map(|(glitch, is_made)| Op::Both(glitch, is_made)),
        1 => any::<bool>().prop_map(Op::ReadOnly),
        2 => (0..3_u8).prop_map(Op::Noise),
        1 => select(vec![0, 700]).prop_map(Op::Twin),
        2 => any::<bool>().prop_map(Op::Ledger),
        1 => option::of(0..FREE).prop_map(Op::Refuse),
        1 => (0..FREE).prop_map(Op::Wipe),
    ]
}

fn full(host: &str) -> Fqdn {
    name(&format!("{host}.example.com"))
}

fn marker_of(host: &str) -> Fqdn {
    marker::place(&full(host).into(), &name("example.com")).unwrap()
}

fn foreign() -> BTreeMap<Fqdn, Records> {
    BTreeMap::from([
        (full("unmarked"), records(&["198.51.100.1"])),
        (full("theirs"), records(&["198.51.100.2"])),
        (marker_of("theirs"), text(&["nameplate=1,owner=them,types=A,name=theirs.example.com"])),
        (marker_of("future"), text(&["nameplate=2,owner=us"])),
    ])
}

type Model = BTreeMap<&'static str, (usize, Option<&'static str>)>;

/// What one namespace's Services give a host, worked out without the code under test.
fn expected(model: &Model, namespace: &str, host: usize) -> Vec<String> {
    let own = model.iter().filter(|(path, (at, _))| path.starts_with(namespace) && *at == host);
    let targets: BTreeSet<_> = own.filter_map(|(_, (_, target))| *target).collect();
    let has_address = targets.iter().any(|target| *target != "lb.test");
    targets.into_iter().filter(|target| !has_address || *target != "lb.test").map(String::from).collect()
}

fn holder(entries: &BTreeMap<SetKey, SetEntry>, host: usize) -> Option<String> {
    match entries.get(&full(HOSTS[host]).into())?.holder.clone()? {
        Holder::Namespace(namespace) => Some(namespace),
        other => panic!("held by {other}"),
    }
}

/// Runs one operation, and checks what must hold at every moment. The `lapsed` hosts had a holder with no address while
/// the ledger could not be written, so they may have passed to another whom the stored ledger does not show yet.
fn run(rig: &mut Rig, twin: &mut Rig, model: &mut Model, lapsed: &mut BTreeSet<usize>, op: &Op) {
    let entries = rig.store.entries();
    let before: Vec<_> = (0..FREE).map(|host| (holder(&entries, host), rig.values(HOSTS[host]))).collect();
    match *op {
        Op::Put(path, host, target) => {
            rig.cluster.apply(Manifest::balancer(path, full(HOSTS[host]).as_str(), target.as_slice()));
            model.insert(path, (host, target));
        }
        Op::Delete(path) => {
            rig.cluster.delete(Service, path);
            model.remove(path);
        }
        Op::Step => _ = rig.step(),
        Op::Wait(seconds) => _ = rig.pass(seconds),
        Op::Restart => _ = rig.restart(None),
        Op::Zone(glitch) => rig.zone.lock().glitch = Some(glitch),
        Op::Ledger(is_made) => rig.store.0.lock().fault = Some(is_made),
        Op::Both(glitch, is_made) => (rig.zone.lock().glitch, rig.store.0.lock().fault) = (Some(glitch), Some(is_made)),
        Op::ReadOnly(is_read_only) => rig.store.0.lock().is_read_only = is_read_only,
        Op::Noise(address) => {
            let names: Vec<_> = (0..NOISE).map(|at| format!("h{at}.noisy.example.com")).collect();
            rig.cluster.apply(Manifest::balancer("noisy/many", &names.join(","), &[&format!("10.0.0.{address}")]));
        }
        Op::Twin(seconds) => _ = twin.pass(seconds),
        Op::Refuse(host) => rig.zone.lock().refused = host.map(|host| full(HOSTS[host])),
        Op::Wipe(host) => {
            rig.tamper(HOSTS[host], records(&[]));
            return;
        }
    }
    for (name, records) in foreign() {
        assert_eq!(rig.zone.lock().names.get(&name), Some(&records), "{name} was changed");
    }
    assert_eq!(rig.values("twin"), [TARGETS[0]], "the second installation's name was changed");
    let entries = rig.store.entries();
    for (host, (held_by, values)) in before.into_iter().enumerate() {
        let (now, has_marker) = (rig.values(HOSTS[host]), rig.zone.lock().names.contains_key(&marker_of(HOSTS[host])));
        assert!(now.is_empty() || has_marker, "{} has no marker", HOSTS[host]);
        assert!(!has_marker || entries.contains_key(&full(HOSTS[host]).into()), "{} is not in the ledger", HOSTS[host]);
        let alive = held_by.map(|namespace| expected(model, &namespace, host)).unwrap_or_default();
        if alive.is_empty() && rig.store.0.lock().is_read_only {
            lapsed.insert(host);
        }
        assert!(
            alive.is_empty() || lapsed.contains(&host) || now == values || now == alive,
            "{} left its holder: {now:?}",
            HOSTS[host]
        );
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn the_zone_converges_and_foreign_records_stay(listable: bool, stepwise: bool, is_noisy in prop::bool::weighted(0.2), ops in prop::collection::vec(op(), 1..60)) {
        let mut config = config(&json!({}));
        config["deletion"]["brakeMinimum"] = 2.into();
        let (mut rig, mut model) = (Rig::new(config, listable), Model::new());
        rig.zone.lock().names = foreign();
        rig.zone.lock().stepwise = stepwise;
        let mut lapsed = BTreeSet::new();
        let mut twin = rig.twin();
        twin.cluster.apply(service("twin", TARGETS[0]));
        twin.pass(0);
        let end = [Op::Refuse(None), Op::ReadOnly(false), Op::Noise(9), Op::Twin(700), Op::Wait(1000)];
        for op in ops.iter().chain(&end).filter(|op| is_noisy || !matches!(op, Op::Noise(_))) {
            run(&mut rig, &mut twin, &mut model, &mut lapsed, op);
        }
        rig.store.0.lock().fault = None;
        twin.cluster.delete(Service, "twin");
        twin.pass(30);
        rig.approve().pass(700);
        let mut ours = if is_noisy { NOISE } else { 0 };
        for at in 0..ours {
            assert_eq!(rig.values(&format!("h{at}.noisy")), ["10.0.0.9"]);
        }

        for (host, label) in HOSTS.into_iter().enumerate().take(FREE) {
            let wanted = holder(&rig.store.entries(), host).map(|namespace| expected(&model, &namespace, host)).unwrap_or_default();
            let is_asked_for = model.values().any(|(at, target)| *at == host && target.is_some());
            prop_assert_eq!(wanted.is_empty(), !is_asked_for, "{}", label);
            prop_assert_eq!(rig.values(label), wanted, "{}", label);
            ours += usize::from(is_asked_for);
        }
        prop_assert_eq!(rig.zone.lock().names.values().filter(|sets| !sets.is_empty()).count(), foreign().len() + 2 * ours);
        prop_assert_eq!(rig.store.entries().len(), ours);
        let writes = (rig.zone.lock().writes, rig.ledger_writes());
        rig.pass(700).restart(None).pass(700);
        prop_assert_eq!((rig.zone.lock().writes, rig.ledger_writes()), writes);
    }
}
