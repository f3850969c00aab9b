//! What names may point at, and in which view.

use nameplate_e2e::{
    Controller, Object, Plane, eventually, json,
    servers::{NameServer, Server},
};
use nameplate_intent::annotation::VIEW;

use super::{
    NO_GRACE, ZONE, await_reason, await_records, await_warning, balancer, bare_balancer, bind, ingress, marker, node,
    node_port,
};

const HOSTNAME: &str = "external-dns.alpha.kubernetes.io/hostname";
const TARGET: &str = "external-dns.alpha.kubernetes.io/target";

fn pointing(name: &str, hosts: &str, target: &str) -> Object {
    bare_balancer(name, &[]).annotate(HOSTNAME, hosts).annotate(TARGET, target)
}

#[test]
fn no_cname_loop_is_written_within_an_object_across_zones_or_through_a_wildcard() {
    let (plane, com, net) = (Plane::new(), bind(), NameServer::bind(&["example.net"]).start());
    com.set("by-hand.ok.example.com", 60, "A", &["192.0.2.9"]);
    let zones = [com.zone(ZONE, ""), net.zone("example.net", "")].join(", ");
    let config = format!("externalDnsAnnotations: true\n{NO_GRACE}\nzones: [{zones}]");
    let mut controller = Controller::run(&plane, &config);
    plane.put([
        pointing("edge", "edge.example.com,app.example.com", "edge.example.com"),
        pointing("first", "first.example.com", "second.example.net"),
        pointing("looped", "*.bad.example.com", "lb.bad.example.com"),
        pointing("sound", "*.ok.example.com", "by-hand.ok.example.com"),
    ]);
    let published = [
        "app CNAME edge.example.com.",
        "first CNAME second.example.net.",
        "*.ok CNAME by-hand.ok.example.com.",
        "by-hand.ok A 192.0.2.9",
    ];
    await_records(&com, &published);
    await_warning(&plane, "service/edge", "Invalid", &["edge.example.com", "its own target", "[cname-loop]"]);
    await_warning(&plane, "service/looped", "Conflict", &["-> lb.bad.example.com -> *.bad.example.com"]);

    // A new leader finds out from the zones which name came first.
    controller.stop();
    let other = plane.create_namespace("other");
    other.put([pointing("second", "second.example.net", "first.example.com")]);
    controller.start();
    let message = await_reason(&other, "service/second", "Conflict");
    assert!(message.contains("second.example.net -> first.example.com -> second.example.net"), "{message}");
    await_reason(&plane, "service/first", "Published");
    await_records(&com, &published);
    assert_eq!(net.counts().writes, 0);

    plane.put([
        pointing("first", "first.example.com", "192.0.2.1"),
        balancer("lb", &["192.0.2.2"]).annotate(HOSTNAME, "lb.bad.example.com"),
    ]);
    net.await_values("second.example.net", "CNAME", &["first.example.com."]);
    await_reason(&other, "service/second", "Published");
    await_reason(&plane, "service/looped", "Published");
}

#[test]
fn targets_and_views_reach_the_right_zones_in_a_format_that_a_rollback_leaves_alone() {
    const REVERSE: &str = "2.0.192.in-addr.arpa";
    let (plane, outside) = (Plane::new(), bind());
    let inside = NameServer::bind(&[ZONE, REVERSE]).start();
    let zones = [
        outside.zone(ZONE, "id: outside, view: external, sources: [annotations, ingress]"),
        inside.zone(ZONE, "id: inside, view: internal, sources: [ingress]"),
        inside.zone(REVERSE, "sources: [nodes]"),
    ];
    let config = format!("externalDnsAnnotations: true\n{NO_GRACE}\nzones: [{}]", zones.join(", "));
    let controller = Controller::run(&plane, &config);
    let external_name =
        Object::new("Service", "db").set("/spec", json!({"type": "ExternalName", "externalName": "192.0.2.18"}));
    let host = |name: &str, host: &str| ingress(name, &[&format!("{host}.{ZONE}")], &["192.0.2.10"]);
    plane.put([
        external_name.annotate(HOSTNAME, "db.example.com"),
        pointing("short", "short.example.com", "lb"),
        node_port("mail")
            .annotate(HOSTNAME, "mail.example.com")
            .annotate("external-dns.kubernetes.io/record-type", "ptr"),
        node("node-1", "192.0.2.1"),
        host("tunnel", "sso").annotate(TARGET, "tunnel.example.net").annotate(VIEW, "external"),
        host("origin", "sso"),
        host("admin", "admin").annotate(VIEW, "internal"),
    ]);
    await_records(
        &outside,
        &["db A 192.0.2.18", "short CNAME lb.", "mail A 192.0.2.1", "sso CNAME tunnel.example.net."],
    );
    await_records(&inside, &["admin A 192.0.2.10", "sso A 192.0.2.10"]);
    for (object, reason, words) in [
        ("ingress/origin", "Conflict", "explicit target"),
        ("service/short", "Invalid", "has one label"),
        ("service/mail", "NoEffect", "source reverse"),
        ("node/node-1", "NameSkipped", "source reverse"),
    ] {
        await_warning(&plane, object, reason, &[words]);
    }
    assert!(controller.log().contains("is a reverse zone"), "{}", controller.log());
    assert_eq!(inside.dump(REVERSE), [""; 0]);

    for (server, host, feature) in
        [(&outside, "db", "addresses"), (&outside, "sso", "explicit-target"), (&inside, "admin", "views")]
    {
        let ending = format!(",name={host}.{ZONE},needs={feature}\"");
        let is_marker = |line: &String| line.contains("\"nameplate=2,") && line.ends_with(&ending);
        eventually(&ending, || server.dump(ZONE), |zone| zone.iter().any(is_marker));
    }
    assert!(marker(&outside, "short.example.com").unwrap().1.starts_with("nameplate=1,"));

    plane.put([node("node-2", "192.0.2.2"), node("node-3", "192.0.2.3")]);
    outside.await_values("mail.example.com", "A", &["192.0.2.1", "192.0.2.2", "192.0.2.3"]);
}
