//! A DNS server that is down, slow, forgetful or edited by hand.

use std::fs;

use nameplate_e2e::{
    eventually, eventually_eq,
    servers::{Fault, Server},
};

use crate::faults::{
    client::balancer,
    model::Slot,
    world::{World, ZONE},
};

pub fn down(world: &World) {
    world.bind.stop();
    await_zone_down(world);
    world.bind.restart();
}

/// Requests arrive late: first within the leader's patience, and then after it has given up on them.
pub fn slow(world: &World) {
    let proxy = world.bind.proxy();
    for _ in 0..3 {
        proxy.set(Fault::Stall);
        world.client.await_writes(4);
        proxy.set(Fault::None);
        world.client.await_writes(1);
    }
    proxy.set(Fault::Stall);
    await_zone_down(world);
    proxy.set(Fault::None);
}

/// The server makes an update, and the leader never hears so.
pub fn reply_lost(world: &World) {
    let proxy = world.bind.proxy();
    for fault in [Fault::DropReplies, Fault::CutReplies] {
        // A read that loses its reply holds up the updates, so this goes on until an update was the one.
        let lose_one = || {
            world.client.await_writes(2);
            proxy.set(fault);
            let before = world.bind.counts();
            world.client.await_writes(3);
            let lost = (world.bind.counts() - before).writes;
            proxy.cut();
            proxy.set(Fault::None);
            lost
        };
        eventually("an update to lose its reply", lose_one, |lost| *lost > 0);
    }
}

/// The zone goes back, serial and all: to old addresses, without new names, and with names that were deleted since.
/// The ledger has forgotten those, so they are strays.
pub fn restored(world: &World) {
    let mut writer = world.client.pause();
    let folder = world.bind.key_file().with_file_name("");
    let files = ["zone", "zone.jnl"].map(|end| folder.join(format!("nameplate.{ZONE}.{end}")));
    writer.move_all();
    world.await_agreement(&writer);
    let old = world.bind.dump(ZONE);
    world.bind.stop();
    let copy = files.each_ref().map(|file| fs::read(file).unwrap());
    world.bind.restart();

    writer.move_all();
    writer.end_passing();
    world.await_agreement(&writer);
    world.cluster.put([balancer("newer", &format!("newer.{ZONE}"), &["192.0.2.1"])]);
    world.await_published(&world.cluster, "service/newer");

    world.client.notes().zone.during(|| {
        world.bind.proxy().set(Fault::Down);
        world.bind.stop();
        for (file, bytes) in files.iter().zip(copy) {
            fs::write(file, bytes).unwrap();
        }
        world.bind.restart();
        assert_eq!(world.bind.dump(ZONE), old);
        world.client.notes().slots().iter_mut().for_each(Slot::forget_answers);
    });
    world.bind.proxy().set(Fault::None);
    world.bind.await_values(&format!("newer.{ZONE}"), "A", &["192.0.2.1"]);
    world.cluster.delete("service/newer");
    world.bind.await_values(&format!("newer.{ZONE}"), "A", &[]);
    world.approve_strays(&writer);
}

/// Under our marker an edit is undone. Where the marker is gone or unknown, the name is no longer ours to touch.
pub fn edited_by_hand(world: &World) {
    let names = ["changed", "removed", "taken", "newer-marker", "bad-marker"].map(|host| format!("{host}.hand.{ZONE}"));
    let [changed, removed, taken, newer, bad] = &names;
    let service = |address| [balancer("edited", &names.join(","), &[address])];
    world.cluster.put(service("192.0.2.1"));
    world.await_published(&world.cluster, "service/edited");

    let zone = world.bind.dump(ZONE);
    let place = |name: &String| {
        let marker = zone.iter().find(|line| line.ends_with(&format!(",name={name}\""))).unwrap();
        marker.split(' ').next().unwrap()
    };
    let set = |name: &str, kind, value| format!("delete {name} {kind}\nadd {name} 60 {kind} {value}");
    let edits = [
        set(changed, "A", "198.51.100.1"),
        format!("delete {removed} A"),
        set(taken, "A", "198.51.100.2"),
        format!("delete {} TXT", place(taken)),
        set(place(newer), "TXT", "nameplate=2,more=unknown"),
        set(place(bad), "TXT", "oops"),
    ];
    world.bind.update(ZONE, &edits.join("\n"));
    let lost = [taken, newer, bad, place(newer), place(bad)];
    let theirs = || {
        let mut lines = world.bind.dump(ZONE);
        lines.retain(|line| lost.contains(&line.split(' ').next().unwrap()));
        lines
    };
    let edited = theirs();
    assert_eq!(edited.len(), lost.len());

    for address in ["192.0.2.1", "192.0.2.2"] {
        world.cluster.put(service(address));
        for name in [changed, removed] {
            world.bind.await_values(name, "A", &[address]);
        }
        world.await_reason(&world.cluster, "service/edited", "ForeignRecord");
    }
    world.cluster.delete("service/edited");
    eventually_eq("whether the ledger has them", || names.iter().any(|name| world.page_of(name).is_some()), false);
    assert_eq!(theirs(), edited, "records that are no longer ours were changed");
    world.bind.update(ZONE, &lost.map(|name| format!("delete {name}")).join("\n"));
}

#[track_caller]
pub fn await_zone_down(world: &World) {
    eventually_eq("whether the zone is up", || world.leader().metric("nameplate_zone_up", &[("zone", ZONE)]), 0);
}
