//! Whose a name is, when several objects ask for it.

use nameplate_e2e::{Object, Plane, eventually, servers::Server};
use nameplate_intent::annotation::{EXTERNAL, SHARE_WITH, TTL};

use super::{
    LONG_GRACE, NO_GRACE, ZONE, await_names, await_reason, await_records, await_warning, balancer, bare_balancer, bind,
    catch_up, config, node, records, run,
};

#[test]
fn a_namespace_pools_its_addresses_and_lets_in_only_those_it_shares_with() {
    let (plane, server) = (Plane::new(), bind());
    let (shop, canary) = (plane.create_namespace("shop"), plane.create_namespace("canary"));
    let mut controller = run(&plane, &server, NO_GRACE, "");
    // The older object, but the later claim.
    canary.put([bare_balancer("web", &["192.0.2.3"])]);
    let twin = balancer("twin", &["192.0.2.2"]).annotate(EXTERNAL, "web.example.com").annotate(TTL, "10");
    shop.put([balancer("web", &["192.0.2.1"]), twin]);
    let pooled = ["web A 192.0.2.1", "web A 192.0.2.2"];
    await_records(&server, &pooled);
    assert!(server.dump(ZONE).contains(&"web.example.com 10 A 192.0.2.1".into()), "the lowest TTL wins");

    canary.put([balancer("web", &["192.0.2.3"])]);
    await_warning(&canary, "service/web", "NameTaken", &["web.example.com is held by namespace shop"]);
    shop.put([balancer("alias", &["lb.example.net"]).annotate(EXTERNAL, "web.example.com")]);
    await_warning(&shop, "service/alias", "Conflict", &["a CNAME cannot share a name"]);
    shop.delete("service/alias");
    controller.restart();
    catch_up(&plane, &server);
    assert_eq!(records(&server), pooled);

    shop.put([balancer("web", &["192.0.2.1"]).annotate(SHARE_WITH, "can*")]);
    await_records(&server, &["web A 192.0.2.1", "web A 192.0.2.2", "web A 192.0.2.3"]);
    await_reason(&canary, "service/web", "Published");
    shop.put([balancer("web", &["192.0.2.1"])]);
    await_records(&server, &pooled);
    await_reason(&canary, "service/web", "NameTaken");

    shop.delete("service/web");
    shop.delete("service/twin");
    await_records(&server, &["web A 192.0.2.3"]);
    await_reason(&canary, "service/web", "Published");
}

#[test]
fn the_oldest_newcomer_wins_and_holds_the_name_through_its_grace() {
    let (plane, server) = (Plane::new(), bind());
    // The order of names would favour the younger.
    let (older, younger) = (plane.create_namespace("zebra"), plane.create_namespace("aardvark"));
    older.put([balancer("web", &["192.0.2.1"])]);
    let created = |kube: &nameplate_e2e::Kube| kube.get("service/web")["metadata"]["creationTimestamp"].clone();
    let make_younger = || {
        younger.try_delete("service/web");
        younger.put([balancer("web", &["192.0.2.2"])]);
        created(&younger)
    };
    eventually("a later second", make_younger, |time| *time != created(&older));
    let mut controller = run(&plane, &server, LONG_GRACE, "");
    await_reason(&younger, "service/web", "NameTaken");
    await_records(&server, &["web A 192.0.2.1"]);

    older.delete("service/web");
    await_names(&controller, "leaving", 1);
    catch_up(&plane, &server);
    assert_eq!(records(&server), ["web A 192.0.2.1"]);

    // Once the grace is over, the name changes hands in one write.
    controller.stop();
    let writes = server.counts().writes;
    controller.set_config(&config(&server, NO_GRACE, ""));
    controller.start();
    await_records(&server, &["web A 192.0.2.2"]);
    await_reason(&younger, "service/web", "Published");
    assert_eq!(server.counts().writes, writes + 1);
}

#[test]
fn a_nodes_own_name_beats_an_annotation_and_its_other_names_yield_and_never_adopt() {
    let (plane, server) = (Plane::new(), bind());
    for name in ["old", "mail"] {
        server.set(&format!("{name}.{ZONE}"), 60, "A", &["203.0.113.1"]);
    }
    let _controller = run(&plane, &server, LONG_GRACE, "sources: [annotations, nodes], adopt: [{from: unmarked}]");
    let reported = [("InternalIP", "10.0.0.1"), ("Hostname", "web"), ("InternalDNS", "mail.example.com")];
    plane.put([Object::node("old", &reported), balancer("node-2", &["192.0.2.2"])]);
    await_records(&server, &["old A 10.0.0.1", "web A 10.0.0.1", "mail A 203.0.113.1", "node-2 A 192.0.2.2"]);
    await_warning(&plane, "node/old", "ForeignRecord", &["mail.example.com"]);

    plane.put([node("node-2", "10.0.0.2"), balancer("web", &["192.0.2.1"])]);
    await_records(&server, &["old A 10.0.0.1", "web A 192.0.2.1", "mail A 203.0.113.1", "node-2 A 10.0.0.2"]);
    await_warning(&plane, "service/node-2", "NameTaken", &["held by Node node-2"]);
    await_warning(&plane, "node/old", "NameTaken", &["web.example.com is held by namespace default"]);
}
