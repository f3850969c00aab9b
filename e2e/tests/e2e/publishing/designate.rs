//! Designate through the whole controller: when a name counts as published, and what an idle cluster costs.

use std::time::Duration;

use nameplate_e2e::{eventually_within, servers::Designate};

use super::*;

#[test]
#[ignore = "make servers"]
fn a_name_is_published_only_once_it_is_active() {
    let (server, plane) = (Designate::start(&[ZONE]), Plane::new());
    let mut controller = run(&plane, &server, "", "resync: 0");
    server.stop("worker");
    plane.put([balancer("web", &["192.0.2.1"])]);
    eventually_eq("the marker and the address", || server.counts().writes, 2);
    // A new leader finds the records there, and waits for them too.
    controller.restart();
    let reads = || controller.metrics().sum(CALLS, &[("reason", "read")]);
    eventually("the name to be read again", reads, |reads| *reads > 0);
    await_reason(&plane, "service/web", "Pending");
    assert_eq!(server.resolve("web.example.com"), [""; 0]);
    server.resume("worker");
    await_reason(&plane, "service/web", "Published");
    assert_eq!(server.resolve("web.example.com"), ["192.0.2.1"]);

    server.stop("named");
    plane.put([balancer("web", &["192.0.2.2"])]);
    await_warning(&plane, "service/web", "Refused", &["onto its name servers (ERROR)", "designate-worker"]);
    server.resume("named");
    await_reason(&plane, "service/web", "Published");
    assert_eq!((server.resolve("web.example.com"), server.counts().writes), (vec!["192.0.2.2".into()], 3));
}

#[test]
#[ignore = "make servers"]
fn a_least_ttl_and_a_full_quota_reach_the_objects_and_cause_no_more_writes() {
    let (server, plane) = (Designate::start(&[ZONE]), Plane::new());
    server.configure("central", "[service:central]\nmin_ttl = 600\n");
    server.quotas(&json!({"zone_recordsets": 4}));
    let controller = run(&plane, &server, NO_GRACE, "resync: 1s");
    plane.put([balancer("web", &["192.0.2.1"])]);
    await_warning(&plane, "service/web", "Altered", &["has the TTL 600 in place of 60"]);
    await_reason(&plane, "service/web", "Published");
    await_resync(&controller);
    assert_eq!(server.counts().writes, 3);
    plane.put([balancer("next", &["192.0.2.2"])]);
    await_warning(&plane, "service/next", "Refused", &["quota has no room", "raise zone_recordsets"]);
    plane.kubectl("delete service web").ok();
    await_records(&server, &["next A 192.0.2.2"]);
}

#[test]
#[ignore = "make servers"]
fn an_idle_cluster_of_500_nodes_makes_as_many_calls_as_one_of_5_and_logs_in_once() {
    let (server, plane) = (Designate::start(&[ZONE]), Plane::new());
    let controller = run(&plane, &server, "", "sources: [nodes], resync: 2s");
    for count in [5, 500] {
        plane.put((0..count).map(|number| node(&format!("node-{number}"), &address(number))));
        let published = || controller.metrics().sum("nameplate_names", &[("state", "published")]);
        eventually_within(Duration::from_mins(15), "the nodes' names", published, |names| *names == count as u64);
        // The first resync after a change lists the zone. Each later one is a single request, with nothing in between.
        let calls = || (server.counts().requests, std::time::Instant::now());
        let mut seen = vec![calls()];
        let lone_requests = || {
            seen.extend(Some(calls()).filter(|now| now.0 != seen[seen.len() - 1].0));
            let is_lone = |pair: &&[(usize, std::time::Instant)]| {
                pair[1].0 == pair[0].0 + 1 && pair[1].1 - pair[0].1 > Duration::from_secs(1)
            };
            seen.windows(2).rev().take_while(is_lone).count()
        };
        eventually("five resyncs of one request each", lone_requests, |lone| *lone >= 5);
        assert_eq!((server.counts().writes, server.logins()), (count * 2, 1));
    }
    server.set("node-7.example.com", 60, "A", &["192.0.2.66"]);
    server.await_values("node-7.example.com", "A", &[&address(7)]);
}
