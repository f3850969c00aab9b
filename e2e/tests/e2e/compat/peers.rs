//! One of two peers is rolled back to the released version, and upgraded again.

use nameplate_e2e::{
    Controller, Plane, released,
    servers::{NameServer, Route53, Server},
};
use nameplate_intent::annotation::EXTERNAL;

use crate::{
    publishing::{await_reason, await_resync, bare_balancer},
    sharing::{Client, ZONE, config, run, shop},
};

const ADDRESSES: [&str; 2] = ["192.0.2.1", "198.51.100.1"];
const OWNERS: [&str; 2] = ["eu", "us"];

#[test]
#[ignore = "it needs the released binary, which `make compat` builds"]
fn a_peer_that_is_rolled_back_deletes_nothing_of_the_others() {
    // The first is the name's owner, and the second only a member.
    for back in 0..2 {
        roll_back(&NameServer::bind(&[ZONE]).start(), back);
        roll_back(&Route53::start(&[ZONE]), back);
    }
}

fn roll_back(server: &dyn Server, back: usize) {
    let (planes, stays) = (Plane::pair(), 1 - back);
    let mut controllers = [0, 1].map(|at| {
        let own = bare_balancer("own", &[ADDRESSES[at]]).annotate(EXTERNAL, &format!("{}.{ZONE}", OWNERS[at]));
        planes[at].put([own, shop("shop", ADDRESSES[at])]);
        let controller = run(&planes[at], server, OWNERS[at], &format!("peers: [{}]", OWNERS[1 - at]));
        for service in ["service/own", "service/shop"] {
            await_reason(&planes[at], service, "Published");
        }
        controller
    });
    Client::watch(server, &ADDRESSES, |client| {
        controllers[back].stop();
        let (before, writes) = (server.dump(ZONE), server.counts().writes);
        let released_config = config(server, OWNERS[back], "resync: 1s");
        let mut released = server.connect(Controller::from_binary(released(""), &planes[back], &released_config));
        released.start();
        await_reason(&planes[back], "service/shop", "ForeignRecord");
        planes[back].delete("service/shop");
        // These take longer than the grace.
        await_resync(&released);
        await_resync(&released);
        assert_eq!((server.dump(ZONE), server.counts().writes), (before, writes));

        let mut both = [ADDRESSES[back], "203.0.113.1"];
        both.sort_unstable();
        client.expect(&both, || planes[stays].put([shop("shop", "203.0.113.1")]));
        released.stop();
        client.expect(&["203.0.113.1"], || controllers[back].start());
    });
}
