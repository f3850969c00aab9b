//! Two clusters, each with its own API server, and one zone.

use std::thread;

use nameplate_e2e::eventually;
use nameplate_intent::annotation::SHARE_WITH;

use super::*;
use crate::publishing::{await_resync, balanced};

const EU: &str = "192.0.2.1";
const US: &str = "198.51.100.1";

on_each_service!(
    two_clusters_pool_change_and_leave_with_no_resync,
    the_survivor_takes_over_by_its_zones_priority,
    a_stranger_a_namespace_with_no_right_and_a_guests_priority_change_nothing,
    a_dropped_peer_goes_once_that_is_approved,
);

/// Starts `eu` and then `us`, each with a Service for [`SHOP`]. Their zones have the keys `more`.
fn pool(server: &dyn Server, planes: &[Plane; 2], more: &str) -> [Controller; 2] {
    [(0, "eu", "us", EU), (1, "us", "eu", US)].map(|(at, owner, peer, address)| {
        planes[at].put([shop("shop", address)]);
        let controller = run(&planes[at], server, owner, &format!("peers: [{peer}], {more}"));
        await_reason(&planes[at], "service/shop", "Published");
        controller
    })
}

fn two_clusters_pool_change_and_leave_with_no_resync(server: &dyn Server) {
    let planes = Plane::pair();
    let ([mut eu_controller, _us_controller], [eu, us]) = (pool(server, &planes, "resync: 0"), &planes);
    Client::watch(server, &[EU, US], |client| {
        for round in 2..12 {
            let addresses = [format!("192.0.2.{round}"), format!("198.51.100.{round}")];
            client.expect(&[&addresses[0], &addresses[1]], || {
                thread::scope(|scope| {
                    for (kube, address) in [(&**eu, &addresses[0]), (&**us, &addresses[1])] {
                        scope.spawn(move || kube.put([shop("shop", address)]));
                    }
                });
            });
        }
        client.expect(&[EU, "198.51.100.11"], || eu.put([shop("shop", EU)]));

        eu_controller.process().kill();
        client.expect(&[EU, US], || us.put([shop("shop", US)]));
        client.expect(&[US], || us.put([shop("shop", US).annotate(PRIORITY, "1")]));
        client.expect(&[EU], || us.put([balanced(shop("shop", US), &[])]));
        client.expect(&[EU, US], || us.put([shop("shop", US).annotate(PRIORITY, "0")]));

        eu.delete("service/shop");
        client.expect(&[US], || eu_controller.start());
    });
    assert!(server.dump(ZONE).iter().any(|line| line.contains("nameplate=2,owner=us,")), "{:?}", server.dump(ZONE));
    us.delete("service/shop");
    eventually_eq("the zone", || server.dump(ZONE), [""; 0]);
}

fn the_survivor_takes_over_by_its_zones_priority(server: &dyn Server) {
    let mut planes = Plane::pair();
    let [mut lost, mut survivor] = pool(server, &planes, "resync: 1s");
    let writes = server.counts().writes;
    for controller in [&lost, &survivor] {
        await_resync(controller);
    }
    assert_eq!(server.counts().writes, writes, "an idle shared zone was written");

    Client::watch(server, &[EU, US], |client| {
        client.expect(&[EU], || planes[0].put([shop("shop", EU).annotate(PRIORITY, "9")]));
        assert!(await_reason(&planes[1], "service/shop", "Standby").contains("answered by the peer eu"));
        lost.stop();
        planes[0].stop_api_server();

        survivor.set_config(&config(server, "us", "peers: [eu], priority: 1"));
        let ranks = [
            "1. Service default/shop in us (zone priority 1, priority 0) answers with 198.51.100.1: its zone has the highest",
            "2. namespace default in eu (zone priority 0, priority 9) stands by with 192.0.2.1",
        ];
        assert_says(&survivor, "plan", &[&ranks[..], &["overwrites A 192.0.2.1"]].concat());
        client.expect(&[US], || survivor.restart());
        await_reason(&planes[1], "service/shop", "Published");
        assert_says(&survivor, "explain shop.example.com", &ranks);
        let claims = survivor.cli("plan -o json").json()["zones"][0]["names"][0]["claims"].take();
        assert_eq!([&claims[1]["cluster"], &claims[1]["state"]], ["eu", "standby"]);
    });
}

fn a_stranger_a_namespace_with_no_right_and_a_guests_priority_change_nothing(server: &dyn Server) {
    let [eu, us] = &Plane::pair();
    eu.put([shop("shop", EU)]);
    let _owner = run(eu, server, "eu", "peers: [us]");
    Client::watch(server, &[EU], |client| {
        us.put([shop("shop", US).annotate(PRIORITY, "9")]);
        let mut other = run(us, server, "stranger", "peers: [eu], priority: 9");
        assert!(await_reason(us, "service/shop", "ForeignRecord").contains("must list all the others"));

        us.delete("service/shop");
        let guest = us.create_namespace("guest");
        guest.put([shop("shop", US).annotate(PRIORITY, "9")]);
        other.set_config(&config(server, "us", "peers: [eu], resync: 1s"));
        other.restart();
        assert!(await_reason(&guest, "service/shop", "NameTaken").contains("held by namespace default of the peer eu"));

        eu.put([shop("shop", EU).annotate(SHARE_WITH, "guest").annotate(PRIORITY, "1")]);
        await_reason(&guest, "service/shop", "Standby");
        client.expect(&[EU, US], || eu.put([shop("shop", EU).annotate(SHARE_WITH, "guest").annotate(PRIORITY, "0")]));
    });
}

fn a_dropped_peer_goes_once_that_is_approved(server: &dyn Server) {
    let planes = Plane::pair();
    let [mut owner, _dropped] = pool(server, &planes, "resync: 1s");
    Client::watch(server, &[EU, US], |client| {
        owner.set_config(&config(server, "eu", ""));
        owner.restart();
        let list = || owner.cli("approve-deletions example.com").stdout;
        eventually("the hold", list, |said| said.contains("only the addresses of us go"));
        nameplate_e2e::eventually_eq("the held deletions", || owner.metrics().sum("nameplate_held_deletions", &[]), 1);
        assert!(owner.cli("plan").stdout.contains("if that sharing should end, run nameplate approve-deletions"));
        assert_eq!(server.resolve(SHOP), [EU, US]);
        client.expect(&[EU], || _ = owner.cli("approve-deletions example.com --yes").ok());
        await_reason(&planes[1], "service/shop", "ForeignRecord");
    });
}
