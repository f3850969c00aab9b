//! Faults that last while another comes and goes. Each begins, lets `meanwhile` run, shows that it struck, and ends.

use std::time::Duration;

use k8s_openapi::api::core::v1::Service;
use kube::{
    Api,
    api::{Patch, PatchParams},
};
use nameplate_e2e::{Controller, Plane, block_on, eventually, eventually_eq, json, servers::Server, while_repeating};

use super::{
    client::balancer,
    world::{BRAKE_MINIMUM, NEIGHBOURS, OWNER, World, ZONE},
};

pub struct Lasting {
    pub name: &'static str,
    pub run: fn(&World, meanwhile: &dyn Fn()),
    /// Whether it makes the controller's memory grow for a while, which would look like a leak.
    pub is_heavy: bool,
}

pub const LASTING: [Lasting; 3] = [
    Lasting { name: "noisy-tenant", run: noisy_tenant, is_heavy: true },
    Lasting { name: "same-owner", run: same_owner, is_heavy: false },
    Lasting { name: "dns-flaky", run: flaky_dns, is_heavy: false },
];

/// Another namespace gives hundreds of names a new address four times a second, and in the end deletes them all at once.
fn noisy_tenant(world: &World, meanwhile: &dyn Fn()) {
    const NAMES: usize = 3 * BRAKE_MINIMUM;
    let noisy =
        world.cluster.create_namespace(&format!("noisy-{}-of-{}", fastrand::u32(..), world.cluster.namespace()));
    let names = neighbours_names("noisy", NAMES).join(",");
    let with_address = |address: &str| {
        let ending = format!(" A {address}");
        world.bind.dump(ZONE).iter().filter(|line| line.contains(NEIGHBOURS) && line.contains(&ending)).count()
    };
    noisy.put([balancer("noisy", &names, &["192.0.2.1"])]);
    eventually_eq("the noisy tenant's names", || with_address("192.0.2.1"), NAMES);

    let services = Api::<Service>::namespaced(noisy.client(), noisy.namespace());
    let change = |turn: usize| {
        let address = format!("198.51.100.{}", turn % 250 + 1);
        let (patch, params) =
            (json!({"status": {"loadBalancer": {"ingress": [{"ip": address}]}}}), PatchParams::default());
        // The other fault may have taken the API server away.
        block_on(services.patch_status("noisy", &params, &Patch::Merge(patch))).ok();
    };
    while_repeating(Duration::from_millis(250), change, || {
        eventually_eq("the names that the noise has reached", || with_address("198.51.100."), NAMES);
        meanwhile();
    });
    noisy.put([balancer("noisy", &names, &["192.0.2.2"])]);
    eventually_eq("the names with the last address", || with_address("192.0.2.2"), NAMES);

    // The brake holds this namespace's deletions, and the client's must go on beside them.
    noisy.delete("service/noisy");
    let held = || world.entries().iter().filter(|(name, entry)| name.contains(NEIGHBOURS) && entry.is_held()).count();
    eventually_eq("the noisy tenant's held names", held, NAMES);
    world.client.pause().end_passing();
    world.await_convergence();
    assert_eq!(with_address("192.0.2.2"), NAMES, "held names were deleted");
    world.cluster.nameplate(["approve-deletions", ZONE, "--from-namespace", noisy.namespace(), "--yes"]).ok();
    await_no_neighbours(world);
    world.cluster.kubectl(["delete", "namespace", noisy.namespace(), "--wait=false"]).ok();
}

/// A second cluster publishes into the zone with our `owner`, and has no grace. Each finds the other's names under its
/// own marker, and neither may delete one.
fn same_owner(world: &World, meanwhile: &dyn Fn()) {
    let (plane, names) = (Plane::new(), neighbours_names("twin", 3));
    plane.put([balancer("twin", &names.join(","), &["192.0.2.1"])]);
    // It goes past the proxy, whose faults and counts are the first installation's.
    let zone = json!({
        "name": ZONE, "resync": "1s", "rfc2136": {"server": world.bind.address(), "keyFile": world.bind.key_file()},
    });
    let twin = Controller::run(&plane, &json!({"owner": OWNER, "deletion": {"grace": 0}, "zones": [zone]}).to_string());
    let await_strays = || {
        let strays = || world.entries().iter().filter(|(name, entry)| names.contains(name) && entry.is_stray()).count();
        eventually_eq("the twin's names among our strays", strays, names.len());
        let held = || twin.metrics().sum("nameplate_held_deletions", &[]);
        eventually("the twin to hold our names", held, |held| *held > 0);
    };
    await_strays();
    meanwhile();
    await_strays();
    world.await_resyncs(2);

    // Had we deleted a name of the twin's, it would have written that name again.
    let log = twin.log();
    let count = |words: &str| log.lines().filter(|line| line.contains(words)).count();
    assert_eq!([" published", " put back", " deleted"].map(count), [names.len(), 0, 0], "the twin's writes: {log}");
    for name in &names {
        assert_eq!(world.bind.values(name, "A"), ["192.0.2.1"], "{name}");
    }
    // The twin may delete the names that it did have, and we then forget them.
    plane.delete("service/twin");
    await_no_neighbours(world);
}

/// Every connection to BIND is cut, whatever it is in the middle of, more than once a second.
fn flaky_dns(world: &World, meanwhile: &dyn Fn()) {
    let before = world.bind.counts();
    while_repeating(
        Duration::from_millis(700),
        |_| world.bind.proxy().cut(),
        || {
            meanwhile();
            eventually(
                "the leader to connect again",
                || (world.bind.counts() - before).connections,
                |count| *count >= 5,
            );
        },
    );
}

fn neighbours_names(neighbour: &str, count: usize) -> Vec<String> {
    (0..count).map(|at| format!("{neighbour}-{at}{NEIGHBOURS}")).collect()
}

#[track_caller]
fn await_no_neighbours(world: &World) {
    let left = || {
        let lines = world.bind.dump(ZONE).into_iter().chain(world.entries().into_keys());
        lines.filter(|line| line.contains(NEIGHBOURS)).count()
    };
    eventually_eq("what BIND and the ledger have of the neighbour", left, 0);
}
