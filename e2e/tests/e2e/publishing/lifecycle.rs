//! The same life of a few names, on every kind of service.

use nameplate_e2e::{
    Plane, eventually, eventually_eq,
    servers::{NameServer, Route53, Server, Sidecar},
};
use nameplate_intent::annotation::{EXTERNAL, TTL};

use super::{
    CALLS, NO_GRACE, ZONE, await_names, await_reason, await_records, await_resync, balancer, bare_balancer, bind,
    config, ingress, marker, node, run,
};

const SOURCES: &str = "sources: [annotations, ingress, nodes]";

#[test]
fn on_bind() {
    live(&Plane::new(), &bind());
}

#[test]
fn on_bind_without_transfers() {
    live(&Plane::new(), &NameServer::bind(&[ZONE]).without_transfers().start());
}

#[test]
fn on_knot() {
    live(&Plane::new(), &NameServer::knot(&[ZONE]).start());
}

#[test]
fn on_knot_without_transfers() {
    live(&Plane::new(), &NameServer::knot(&[ZONE]).without_transfers().start());
}

#[test]
fn on_route53() {
    live(&Plane::new(), &Route53::start(&[ZONE]));
}

#[test]
fn on_a_sidecar() {
    live(&Plane::new(), &Sidecar::start(&[ZONE]));
}

fn live(plane: &Plane, server: &dyn Server) {
    server.set(ZONE, 300, "MX", &["10 mail.example.net."]);
    server.set(ZONE, 300, "TXT", &["\"v=spf1 -all\""]);
    server.set("theirs.example.com", 300, "A", &["203.0.113.1"]);
    let untouched = server.dump(ZONE);
    let expect = |ours: &[&str]| {
        let theirs = ["@ MX 10 mail.example.net.", "@ TXT \"v=spf1 -all\"", "theirs A 203.0.113.1"];
        await_records(server, &[ours, &theirs].concat());
    };
    let top = format!("owner: prod\n{NO_GRACE}");
    let mut controller = run(plane, server, &top, SOURCES);

    // Names appear: the apex, a wildcard, both families, a CNAME and a node.
    let site = |address| balancer("site", &[address]).annotate(EXTERNAL, "example.com, *.example.com");
    plane.put([
        site("192.0.2.1"),
        balancer("web", &["192.0.2.2", "2001:db8::2"]),
        ingress("shop", &["shop.example.com"], &["lb.example.net"]),
        node("node-1", "192.0.2.10"),
    ]);
    let (shop, node) = ("shop CNAME lb.example.net.", "node-1 A 192.0.2.10");
    expect(&["@ A 192.0.2.1", "* A 192.0.2.1", "web A 192.0.2.2", "web AAAA 2001:db8::2", shop, node]);
    assert_eq!(await_reason(plane, "service/site", "Published"), "*.example.com, example.com");
    assert_eq!(plane.await_event("ingress/shop", "Published").message, "shop.example.com");
    let stored_at = "a379a6f6eeafb9a55e378c118034e275._nameplate.example.com";
    assert_eq!(
        marker(server, ZONE).unwrap(),
        (stored_at.into(), "nameplate=1,owner=prod,types=A,name=example.com".into())
    );

    // An address changes, addresses become a CNAME and the reverse, and a TTL changes alone. The ledger stays as it is.
    let ledger = || plane.release().select("configmap", "nameplate.dev/ledger");
    await_names(&controller, "published", 5);
    let before = ledger();
    plane.put([
        site("192.0.2.3"),
        balancer("web", &["lb.example.net"]),
        ingress("shop", &["shop.example.com"], &["192.0.2.4"]),
    ]);
    let ours = ["@ A 192.0.2.3", "* A 192.0.2.3", "web CNAME lb.example.net.", "shop A 192.0.2.4", node];
    expect(&ours);
    plane.put([site("192.0.2.3").annotate(TTL, "5m")]);
    eventually("the new TTL", || server.dump(ZONE), |zone| zone.contains(&"example.com 300 A 192.0.2.3".into()));
    assert_eq!(ledger(), before);

    // A restart and its resyncs write nothing, to the zone or to the cluster.
    await_reason(plane, "service/web", "Published");
    await_reason(plane, "service/site", "Published");
    plane.await_event("node/node-1", "Published");
    controller.stop();
    let writes = server.counts().writes;
    controller.set_config(&config(server, &top, &format!("{SOURCES}, resync: 1s")));
    controller.start();
    await_names(&controller, "published", 5);
    await_resync(&controller);
    assert_eq!(server.counts().writes, writes);
    assert_eq!(controller.metrics().sum(CALLS, &[("reason", "write")]), 0);
    assert_eq!(controller.metrics().sum("nameplate_api_writes_total", &[]), 0);

    // A resync repairs what was changed or removed by hand.
    server.set("shop.example.com", 60, "A", &["203.0.113.9"]);
    server.set("node-1.example.com", 60, "A", &[]);
    expect(&ours);

    // Names go: some while the controller runs, and the others while it is down.
    plane.delete("node/node-1");
    plane.put([bare_balancer("web", &["lb.example.net"])]);
    expect(&["@ A 192.0.2.3", "* A 192.0.2.3", "shop A 192.0.2.4"]);
    controller.stop();
    plane.delete("service/site");
    plane.delete("ingress/shop");
    controller.start();
    eventually_eq("the zone", || server.dump(ZONE), untouched);
}
