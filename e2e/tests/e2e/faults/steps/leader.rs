//! Leaders that die, freeze or lose the API server.

use nameplate_e2e::{
    eventually, eventually_eq,
    servers::{Fault, Server},
};

use super::api::Revoked;
use crate::faults::{
    client::balancer,
    model::Slot,
    network::Partition,
    replica::Member,
    world::{BRAKE_MINIMUM, World, ZONE},
};

const LOST: &[&str] = &["the lease is lost"];

/// A new name is read from the zone, put into the ledger, and then written. Refusing the second holds the leader after
/// the first, and stalling the third holds it after the second.
pub fn killed_between_ledger_and_record(world: &World) {
    let writer = world.client.pause();
    world.await_agreement(&writer);
    let [kept, dropped] = ["kept", "dropped"].map(|host| format!("{host}.{ZONE}"));
    let (leader, proxy) = (world.leader(), world.bind.proxy());

    let revoked = Revoked::new(world.cluster.release(), "Role", "configmaps", "update");
    world.cluster.put([balancer("between", &format!("{kept},{dropped}"), &["192.0.2.1"])]);
    world.await_reason(&world.cluster, "service/between", "ZoneUnavailable");
    proxy.set(Fault::Stall);
    drop(revoked);
    eventually("the names to be in the ledger", || world.page_of(&dropped), Option::is_some);
    world.kill(&leader);
    // What the proxy holds is lost with the leader, and the next finds a server that is down.
    proxy.cut();
    proxy.set(Fault::Down);
    assert_eq!([&kept, &dropped].map(|name| world.bind.values(name, "A").len()), [0, 0]);

    world.cluster.put([balancer("between", &kept, &["192.0.2.1"])]);
    proxy.set(Fault::None);
    drop(writer);
    world.bind.await_values(&kept, "A", &["192.0.2.1"]);
    world.await_published(&world.cluster, "service/between");
    world.cluster.delete("service/between");
}

pub fn frozen(world: &World) {
    let old = world.leader();
    let writes = old.notices(LOST, || {
        // At rest it has no write under way, so it must make none after the thaw.
        let writer = world.client.pause();
        world.await_agreement(&writer);
        let (sent, _frozen) = (dns_writes(&old), old.freeze());
        drop(writer);
        world.successor(&old);
        publish_anew(world);
        sent
    });
    world.client.await_writes(3);
    assert_eq!(dns_writes(&old), writes, "the former leader wrote to DNS");
}

pub fn cut_off(world: &World) {
    let old = world.leader();
    let partition = old.notices(LOST, || Partition::cut_off(&old));
    world.successor(&old);
    let writes = dns_writes(&old);
    publish_anew(world);
    drop(partition);
    world.client.await_writes(3);
    assert_eq!(dns_writes(&old), writes, "the former leader wrote to DNS");
}

/// A leader is cut off and replaced. It then gets the lease back while its watches are still silent, so all that it knows
/// is older than what the zone has.
pub fn returns_outdated(world: &World) {
    let old = world.leader();
    world.client.pause().end_passing();
    let partition = Partition::cut_off(&old);
    let new = world.successor(&old);
    let writes = dns_writes(&old);
    publish_anew(world);
    assert_eq!(dns_writes(&old), writes, "the former leader wrote to DNS");

    partition.allow_new_connections();
    // The successor's replacement may win the lease instead, so this goes on until the old leader has.
    let mut leader = new;
    while leader.replica != old.replica {
        world.evict(&leader);
        leader = world.successor(&leader);
    }
    world.await_resyncs(1);
}

/// The namespace has most of the zone's names, so the brake must hold most of them, whichever leader sees them go.
pub fn changes_while_a_namespace_goes(world: &World) {
    const SERVICES: usize = 20;
    const NAMES: usize = 300;
    let doomed =
        world.cluster.create_namespace(&format!("doomed-{}-of-{}", fastrand::u32(..), world.cluster.namespace()));
    let names = |service| (0..NAMES / SERVICES).map(|at| format!("n{at}.s{service}.doomed.{ZONE}")).collect::<Vec<_>>();
    doomed.put((0..SERVICES).map(|at| balancer(&format!("s{at}"), &names(at).join(","), &["192.0.2.1"])));
    let left = || world.bind.dump(ZONE).iter().filter(|line| line.contains(&format!(".doomed.{ZONE} "))).count();
    eventually_eq("the namespace's names", left, NAMES);

    // Kubernetes empties a namespace after a delay, and too quickly to step in. The first leader sees a part go.
    let leader = world.leader();
    for at in 0..SERVICES / 4 {
        doomed.delete(&format!("service/s{at}"));
    }
    eventually("the first names to go", left, |left| *left < NAMES);
    world.cluster.kubectl(["delete", "namespace", doomed.namespace(), "--wait=false"]).ok();
    world.evict(&leader);
    world.successor(&leader);

    let held = || world.entries().iter().filter(|(name, entry)| name.contains(".doomed.") && entry.is_held()).count();
    let (kept, _) = eventually("every name to be gone or held", || (left(), held()), |(left, held)| left == held);
    assert!(NAMES - kept < BRAKE_MINIMUM, "the brake kept only {kept} of {NAMES} names");

    // The client's deletions would keep the count of leaving names above zero.
    let _paused = world.client.pause();
    let approve = || {
        let leaving = world.leader().metric("nameplate_names", &[("state", "leaving")]);
        world.cluster.nameplate(["approve-deletions", ZONE, "--yes"]).ok();
        (left(), leaving, world.leader().metric("nameplate_held_deletions", &[]))
    };
    eventually_eq("the names that are left, leaving and held", approve, (0, 0, 0));
}

/// Moves every name, and waits until BIND has that and the client has seen it.
fn publish_anew(world: &World) {
    let mut writer = world.client.pause();
    writer.move_all();
    let slots = world.client.notes().slots().clone();
    for slot in slots {
        world.bind.await_values(&slot.name, "A", &[&slot.address().unwrap()]);
    }
    eventually_eq("whether the client has seen it", || world.client.notes().slots().iter().all(Slot::is_seen), true);
}

fn dns_writes(member: &Member) -> u64 {
    member.metric("nameplate_provider_calls_total", &[("reason", "write")])
}
