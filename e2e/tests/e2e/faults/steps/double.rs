//! Two faults at once, of which the first keeps the zone from converging until the second is over.

use super::{api, dns::await_zone_down, ledger};
use crate::faults::world::World;

/// The successor has never read the zone, and the changes that wait are in nobody's memory.
pub fn leader_killed_while_dns_is_down(world: &World) {
    while_dns_is_down(world, || {
        replace_leader(world);
        await_zone_down(world);
    });
}

pub fn api_server_restarted_while_dns_is_down(world: &World) {
    while_dns_is_down(world, || api::restarted(world));
}

/// The successor finds a ledger that lacks what the last leader could not store, and cannot store that either.
pub fn leader_killed_while_the_ledger_is_unwritable(world: &World) {
    ledger::while_unwritable(world, || {
        replace_leader(world);
        world.move_steady_names();
    });
}

fn while_dns_is_down(world: &World, fault: impl FnOnce()) {
    world.bind.stop();
    await_zone_down(world);
    world.client.pause().move_all();
    world.client.pause().end_passing();
    fault();
    world.bind.restart();
}

fn replace_leader(world: &World) {
    let leader = world.leader();
    world.kill(&leader);
    world.successor(&leader);
}
