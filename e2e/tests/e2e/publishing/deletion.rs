//! Grace, the brake, holds after a change of config, and approving.

use std::time::{Duration, Instant};

use nameplate_e2e::{
    Controller, Object, Plane, eventually, eventually_eq,
    servers::{NameServer, Server},
};
use nameplate_intent::annotation::{EXTERNAL, INTERNAL};

use super::{
    LONG_GRACE, NO_GRACE, ZONE, await_names, await_reason, await_records, await_warning, balancer, bare_balancer, bind,
    catch_up, config, host_pod, ingress, node, records, run, slice, sorted,
};

const BRAKE: &str = "deletion: {grace: 0s, brakePercent: 30, brakeMinimum: 3}";

/// Approves the zone's deletions once the ledger has so many, and gives the names that were printed.
fn approve(controller: &Controller, zone: &str, count: usize) -> Vec<String> {
    let names = |text: &str| sorted(text.lines().filter_map(|line| Some(line.split_once(".example.com  ")?.0)));
    let without_consent = || names(&controller.cli(["approve-deletions", zone]).stdout).len();
    eventually_eq("the number of held deletions", without_consent, count);
    names(&controller.cli(["approve-deletions", zone, "--yes"]).ok())
}

#[test]
fn a_name_keeps_its_last_answer_through_the_grace_and_goes_after_it() {
    let (plane, server) = (Plane::new(), bind());
    let mut controller = run(&plane, &server, LONG_GRACE, "");
    let reachable = Object::node("node-1", &[("InternalIP", "10.0.0.1"), ("ExternalIP", "192.0.2.1")]);
    plane.put([reachable.clone(), host_pod("api", "node-1", &["10.0.0.1"]).annotate(EXTERNAL, "api.example.com")]);
    await_reason(&plane, "pod/api", "Published");
    let writes = server.counts().writes;

    plane.put([node("node-1", "10.0.0.1")]);
    await_reason(&plane, "pod/api", "NoAddress");
    controller.restart();
    await_names(&controller, "leaving", 1);
    plane.put([reachable]);
    await_reason(&plane, "pod/api", "Published");
    assert_eq!((records(&server), server.counts().writes), (vec!["api A 192.0.2.1".into()], writes));

    controller.set_config(&config(&server, "deletion: {grace: 2s}", ""));
    controller.restart();
    await_names(&controller, "published", 1);
    let deleted = Instant::now();
    plane.delete("pod/api");
    eventually("an empty zone", || server.dump(ZONE), Vec::is_empty);
    assert!(deleted.elapsed() >= Duration::from_secs(2));
}

#[test]
fn an_ingress_that_loses_its_address_is_warned_at_once_and_outlasts_one_that_is_deleted() {
    let (plane, server) = (Plane::new(), bind());
    let _controller = run(&plane, &server, "deletion: {grace: 0s, lostAddressGrace: 1h}", "sources: [ingress]");
    let site = |name: &str, targets: &[&str]| ingress(name, &[&format!("{name}.{ZONE}")], targets);
    plane.put([site("lost", &["192.0.2.1"]), site("gone", &["192.0.2.1"])]);
    await_records(&server, &["lost A 192.0.2.1", "gone A 192.0.2.1"]);
    plane.put([site("lost", &[])]);
    await_warning(&plane, "ingress/lost", "NoAddress", &["lost.example.com has no address", "stays for 3600s"]);
    plane.delete("ingress/gone");
    await_records(&server, &["lost A 192.0.2.1"]);
}

#[test]
fn two_clusters_with_one_owner_hold_each_others_names_and_doctor_says_so() {
    let (planes, server) = ([Plane::new(), Plane::new()], bind());
    let top = format!("{NO_GRACE}\nowner: prod");
    let controllers = planes.each_ref().map(|plane| run(plane, &server, &top, "resync: 1s"));
    planes[0].put([balancer("east", &["192.0.2.1"])]);
    planes[1].put([balancer("west", &["192.0.2.2"])]);
    for (controller, stray) in controllers.iter().zip(["west.example.com", "east.example.com"]) {
        await_names(controller, "held", 1);
        let names_it = |report: &String| report.contains(stray) && report.contains("the same `owner`");
        eventually("doctor's report", || controller.cli("doctor --only ledger").stdout, names_it);
    }
    assert_eq!(records(&server), ["east A 192.0.2.1", "west A 192.0.2.2"]);
    planes[0].delete("service/east");
    await_records(&server, &["west A 192.0.2.2"]);
    await_names(&controllers[1], "held", 0);
}

#[test]
fn two_entries_of_zones_that_reach_one_view_hold_each_others_names() {
    let (plane, server) = (Plane::new(), bind());
    // The config refuses two entries with one key file, but cannot see that two files lead to one view.
    let key = server.key_file();
    let zones = ["internal", "external"].map(|view| {
        let copy = key.with_extension(view);
        std::fs::copy(&key, &copy).unwrap();
        let zone = server.zone(ZONE, &format!("id: {view}, view: {view}, resync: 1s"));
        zone.replace(key.to_str().unwrap(), copy.to_str().unwrap())
    });
    let controller = Controller::run(&plane, &format!("{NO_GRACE}\nzones: [{}]", zones.join(", ")));
    plane.put([
        balancer("web", &["192.0.2.1"]),
        bare_balancer("db", &["10.0.0.1"]).annotate(INTERNAL, "db.example.com"),
    ]);
    await_names(&controller, "held", 2);
    assert_eq!(records(&server), ["db A 10.0.0.1", "web A 192.0.2.1"]);
    assert!(controller.log().contains("entry of zones has the same owner"), "{}", controller.log());
}

#[test]
fn the_brake_holds_a_mass_deletion_while_other_changes_go_on() {
    let (plane, server) = (Plane::new(), NameServer::bind(&[ZONE]).without_transfers().start());
    let mut controller = run(&plane, &server, BRAKE, "sources: [annotations, ingress, nodes]");
    let hosts = ["a.example.com", "b.example.com", "c.example.com"];
    plane.put([ingress("shop", &hosts, &["192.0.2.1"]), balancer("back", &["192.0.2.2"]), node("node-1", "10.0.0.1")]);
    await_names(&controller, "published", 5);

    controller.stop();
    for object in ["ingress/shop", "service/back", "node/node-1"] {
        plane.delete(object);
    }
    controller.start();
    await_names(&controller, "held", 4);
    catch_up(&plane, &server);
    // The brake does not watch nodes.
    await_records(&server, &["a A 192.0.2.1", "b A 192.0.2.1", "c A 192.0.2.1", "back A 192.0.2.2"]);

    controller.restart();
    plane.put([balancer("back", &["192.0.2.3"])]);
    await_records(&server, &["a A 192.0.2.1", "b A 192.0.2.1", "c A 192.0.2.1", "back A 192.0.2.3"]);
    eventually_eq("the held deletions", || controller.metrics().sum("nameplate_held_deletions", &[("zone", ZONE)]), 3);
    assert_eq!(approve(&controller, ZONE, 3), ["a", "b", "c"]);
    await_records(&server, &["back A 192.0.2.3"]);
    await_names(&controller, "held", 0);
}

#[test]
fn the_brake_counts_deletions_that_come_one_by_one_even_across_a_restart() {
    let (plane, server) = (Plane::new(), bind());
    let mut controller = run(&plane, &server, BRAKE, "");
    plane.put((0..10).map(|number| balancer(&format!("web-{number}"), &["192.0.2.1"])));
    await_names(&controller, "published", 10);
    for number in 0..3 {
        plane.delete(&format!("service/web-{number}"));
        server.await_values(&format!("web-{number}.{ZONE}"), "A", &[]);
    }

    controller.restart();
    plane.delete("service/web-3");
    await_names(&controller, "held", 1);
    assert_eq!(records(&server).len(), 7);

    // An approval needs no running controller.
    assert_eq!(approve_while_down(&mut controller), ["web-3"]);
    server.await_values("web-3.example.com", "A", &[]);
}

fn approve_while_down(controller: &mut Controller) -> Vec<String> {
    let is_listed = |text: &String| text.contains("too many names");
    eventually("a held deletion", || controller.cli(["approve-deletions", ZONE]).stdout, is_listed);
    controller.stop();
    let names = approve(controller, ZONE, 1);
    controller.start();
    names
}

#[test]
fn a_change_of_config_holds_the_deletions_that_it_causes_and_no_later_ones() {
    let (plane, server) = (Plane::new(), bind());
    let mut controller = run(&plane, &server, NO_GRACE, "");
    plane.create_namespace("shop").put([balancer("shop", &["192.0.2.1"])]);
    plane.put([balancer("web", &["192.0.2.2"]), balancer("old", &["192.0.2.3"])]);
    await_names(&controller, "published", 3);

    controller.set_config(&config(&server, NO_GRACE, "namespaces: [default]"));
    controller.restart();
    await_names(&controller, "held", 1);
    plane.delete("service/old");
    await_records(&server, &["shop A 192.0.2.1", "web A 192.0.2.2"]);
    assert!(controller.cli(["approve-deletions", ZONE]).stdout.contains("the config changed"));

    // Rolling back ends the hold, and going over to audit mode begins another.
    controller.set_config(&config(&server, NO_GRACE, ""));
    controller.restart();
    await_names(&controller, "published", 2);
    assert_eq!(approve(&controller, ZONE, 0), [""; 0]);
    controller.set_config(&config(&server, &format!("{NO_GRACE}\nmode: audit"), ""));
    controller.restart();
    await_names(&controller, "held", 2);
    assert_eq!(records(&server), ["shop A 192.0.2.1", "web A 192.0.2.2"]);
}

#[test]
fn removing_a_zone_deletes_nothing_and_retiring_it_deletes_all_of_ours() {
    let (plane, server) = (Plane::new(), NameServer::bind(&[ZONE]).without_transfers().start());
    server.set("theirs.example.com", 60, "A", &["203.0.113.1"]);
    let theirs = server.dump(ZONE);
    let mut controller = run(&plane, &server, NO_GRACE, "id: corp, sources: [annotations, nodes, headless]");
    plane.put([
        balancer("web", &["192.0.2.1"]),
        node("node-1", "10.0.0.1"),
        Object::headless("db"),
        slice("db", &[nameplate_e2e::json!({"addresses": ["10.244.0.1"], "hostname": "db-0"})]),
    ]);
    await_names(&controller, "published", 5);
    let published = server.dump(ZONE);

    controller.set_config(NO_GRACE);
    controller.restart();
    await_reason(&plane, "service/web", "NoZone");
    assert_eq!(server.dump(ZONE), published);

    controller.set_config(&config(&server, NO_GRACE, "id: corp, sources: []"));
    controller.restart();
    await_names(&controller, "held", 5);
    assert_eq!(server.dump(ZONE), published);
    let names = approve(&controller, "corp", 5);
    assert_eq!(names, ["_http._tcp.db.default.svc", "db-0.db.default.svc", "db.default.svc", "node-1", "web"]);
    eventually_eq("the zone", || server.dump(ZONE), theirs);
}

#[test]
fn a_lost_ledger_is_written_again_or_rebuilt_from_the_markers() {
    let (plane, server) = (Plane::new(), bind());
    let mut controller = run(&plane, &server, NO_GRACE, "");
    plane.put([balancer("web", &["192.0.2.1"]), balancer("old", &["192.0.2.2"])]);
    await_names(&controller, "published", 2);
    let release = plane.release();
    let lose_ledger = || release.kubectl("delete configmap --wait=false --selector nameplate.dev/ledger").ok();
    let pages = || {
        release.select("configmap", "nameplate.dev/ledger").iter().map(|map| map["data"].clone()).collect::<Vec<_>>()
    };
    let before = pages();
    assert!(lose_ledger().contains("deleted"));
    eventually_eq("the ledger", pages, before);

    controller.stop();
    lose_ledger();
    plane.delete("service/old");
    controller.start();
    // The lost ledger may have been holding its deletion.
    await_names(&controller, "held", 1);
    assert_eq!(records(&server), ["old A 192.0.2.2", "web A 192.0.2.1"]);
    assert_eq!(approve(&controller, ZONE, 1), ["old"]);
    await_records(&server, &["web A 192.0.2.1"]);
}

#[test]
fn a_zone_that_gets_a_new_id_keeps_its_holders_and_holds_what_it_no_longer_takes() {
    let (plane, server) = (Plane::new(), bind());
    let mut controller = run(&plane, &server, NO_GRACE, "");
    let internal = |address| bare_balancer("web", &[address]).annotate(INTERNAL, "web.example.com");
    let shop = plane.create_namespace("shop");
    plane.put([bare_balancer("web", &[]), balancer("public", &["192.0.2.1"])]);
    shop.put([internal("10.0.0.1")]);
    await_names(&controller, "published", 2);
    plane.put([internal("10.0.0.2")]);
    await_reason(&plane, "service/web", "NameTaken");

    // The first step towards split horizon.
    controller.set_config(&config(&server, NO_GRACE, "id: inside, view: internal"));
    controller.restart();
    await_names(&controller, "held", 1);
    await_names(&controller, "published", 1);
    assert_eq!(records(&server), ["public A 192.0.2.1", "web A 10.0.0.1"]);
    assert_eq!(approve(&controller, "inside", 1), ["public"]);
    await_records(&server, &["web A 10.0.0.1"]);
}
