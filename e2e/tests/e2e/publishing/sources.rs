//! What each source publishes, and into which zone.

use nameplate_e2e::{
    Controller, Object, Plane, eventually, json,
    servers::{NameServer, Server},
};
use nameplate_intent::annotation::{EXTERNAL, INTERNAL};

use super::{
    NO_GRACE, PUBLISHED, ZONE, await_reason, await_records, await_warning, balancer, bare_balancer, bind, catch_up,
    host_pod, ingress, member, node, node_port, records, run, slice,
};

#[test]
fn a_host_network_pod_gets_its_own_address_and_none_of_its_nodes_others() {
    let (plane, server) = (Plane::new(), bind());
    let addresses = ["192.0.2.12", "192.0.2.11", "192.0.2.10", "2001:db8::11", "2001:db8::10"];
    plane.put([Object::node("node-1", &addresses.map(|address| ("InternalIP", address)))]);
    let node_reads = || {
        let metrics = plane.kubectl("get --raw /metrics").ok();
        let is_read = |line: &&str| {
            line.starts_with("apiserver_request_total") && line.contains("\"nodes\"") && line.contains("\"GET\"")
        };
        metrics.lines().filter(is_read).map(String::from).collect::<Vec<_>>()
    };
    let before = node_reads();
    let _controller = run(&plane, &server, NO_GRACE, "");

    let pod = |name, addresses| host_pod(name, "node-1", addresses).annotate(INTERNAL, "{pod}.example.com");
    plane.put([
        pod("four", &["192.0.2.10"]),
        pod("six", &["2001:db8::10"]),
        pod("dual", &["192.0.2.10", "2001:db8::10"]),
        pod("unlisted", &["192.0.2.99"]),
        pod("half", &["192.0.2.10", "2001:db8::99"]),
    ]);
    await_records(
        &server,
        &[
            "four A 192.0.2.10",
            "six AAAA 2001:db8::10",
            "dual A 192.0.2.10",
            "dual AAAA 2001:db8::10",
            "unlisted A 192.0.2.99",
            "half A 192.0.2.10",
        ],
    );
    assert_eq!(node_reads(), before);
}

#[test]
fn a_pods_external_name_has_its_nodes_external_and_ipv6_addresses() {
    let (plane, server) = (Plane::new(), bind());
    let _controller = run(&plane, &server, NO_GRACE, "");
    let internal = ["10.0.0.1", "2001:db8::1", "2001:db8::2"].map(|address| ("InternalIP", address));
    let pod = |addresses| host_pod("api", "node-1", addresses).annotate(EXTERNAL, "api.example.com");
    plane.put([Object::node("node-1", &[&internal[..], &[("ExternalIP", "192.0.2.1")]].concat()), pod(&["10.0.0.1"])]);
    await_records(&server, &["api A 192.0.2.1", "api AAAA 2001:db8::1", "api AAAA 2001:db8::2"]);

    plane.put([pod(&["10.0.0.1", "2001:db8::2"])]);
    await_records(&server, &["api A 192.0.2.1", "api AAAA 2001:db8::2"]);
}

#[test]
fn a_pod_counts_while_unready_and_not_once_it_or_its_node_is_going() {
    let (plane, server) = (Plane::new(), bind());
    let _controller = run(&plane, &server, NO_GRACE, "");
    let pod = |name, node, address| host_pod(name, node, &[address]).annotate(INTERNAL, "api.example.com");
    plane.put([
        node("node-1", "192.0.2.1"),
        node("node-2", "192.0.2.2"),
        pod("unready", "node-1", "192.0.2.1").ready(false),
        pod("orphan", "node-2", "192.0.2.2"),
        pod("finishing", "node-1", "192.0.2.3"),
        pod("ending", "node-1", "192.0.2.4").set("/metadata/finalizers", json!(["example.com/wait"])),
        pod("overlay", "node-1", "10.244.0.5").set("/spec/hostNetwork", false),
    ]);
    await_records(&server, &["api A 192.0.2.1", "api A 192.0.2.2", "api A 192.0.2.3", "api A 192.0.2.4"]);
    await_warning(&plane, "pod/overlay", "NoEffect", &["hostNetwork"]);

    plane.delete("node/node-2");
    plane.put([pod("finishing", "node-1", "192.0.2.3").set("/status/phase", "Succeeded")]);
    plane.delete("pod/ending");
    await_records(&server, &["api A 192.0.2.1"]);
    assert!(await_reason(&plane, "pod/orphan", "NoAddress").contains("Node is gone"));
}

#[test]
fn load_balancers_and_ingresses_get_their_addresses_or_else_a_cname() {
    let (plane, server) = (Plane::new(), bind());
    let _controller = run(&plane, &server, NO_GRACE, "sources: [annotations, ingress], ingressClasses: [public]");
    let classed = |class, ingress: Object| ingress.set("/spec/ingressClassName", class);
    plane.put([
        balancer("both", &["192.0.2.1", "lb.example.net"]),
        balancer("named", &["lb.example.net"]),
        balancer("waiting", &[]),
        classed("private", ingress("private", &["private.example.com"], &["192.0.2.3"])),
    ]);
    plane.put([
        classed("public", ingress("shop", &["shop.example.com", "*.shop.example.com", "a.test"], &["192.0.2.2"])),
        classed("public", ingress("blog", &["blog.example.com"], &["lb.example.net"])),
    ]);
    assert!(await_reason(&plane, "service/waiting", "NoAddress").contains("load balancer has none yet"));
    await_records(
        &server,
        &[
            "both A 192.0.2.1",
            "named CNAME lb.example.net.",
            "shop A 192.0.2.2",
            "*.shop A 192.0.2.2",
            "blog CNAME lb.example.net.",
        ],
    );
    // Another controller's hosts and classes are no mistake.
    plane.await_event("ingress/shop", "Published");
    assert_eq!((plane.events("ingress/shop").len(), plane.events("ingress/private").len()), (1, 0));
}

#[test]
fn node_port_names_follow_ready_workers_while_a_nodes_own_name_stays() {
    let (plane, server) = (Plane::new(), bind());
    let _controller = run(&plane, &server, NO_GRACE, "sources: [annotations, nodes]");
    let worker = |number: u8| {
        let (internal, external) = (format!("10.0.0.{number}"), format!("192.0.2.{number}"));
        Object::node(&format!("node-{number}"), &[("InternalIP", &internal), ("ExternalIP", &external)])
    };
    let endpoint = |node, ready| json!({"addresses": ["10.244.0.1"], "nodeName": node, "conditions": {"ready": ready}});
    let expect = |names: &[&str]| {
        await_records(&server, &[names, &["node-1 A 10.0.0.1", "node-2 A 10.0.0.2", "node-3 A 10.0.0.3"]].concat());
    };
    plane.put([
        worker(1),
        worker(2).set("/spec/unschedulable", true),
        worker(3).label("node-role.kubernetes.io/control-plane", ""),
        node_port("all").annotate(INTERNAL, "in.example.com").annotate(EXTERNAL, "out.example.com"),
        node_port("local").annotate(INTERNAL, "local.example.com").set("/spec/externalTrafficPolicy", "Local"),
        slice("local", &[endpoint("node-1", false), endpoint("node-2", true)]),
    ]);
    let both = ["in A 10.0.0.1", "in A 10.0.0.2", "out A 192.0.2.1", "out A 192.0.2.2"];
    expect(&[&both[..], &["local A 10.0.0.2"]].concat());

    plane.put([
        worker(2).set("/spec/unschedulable", true).ready(false),
        slice("local", &[endpoint("node-1", true), endpoint("node-2", false)]),
    ]);
    expect(&["in A 10.0.0.1", "out A 192.0.2.1", "local A 10.0.0.1"]);

    plane.put([worker(1).ready(false)]);
    expect(&[&both[..], &["local A 10.0.0.1"]].concat());
}

#[test]
fn a_node_gets_each_name_that_it_reports_within_the_node_domain_and_the_rest_are_reported() {
    let (plane, server) = (Plane::new(), bind());
    let _controller = run(&plane, &server, NO_GRACE, "sources: [nodes], nodeDomain: nodes.example.com");
    let addresses = [
        ("InternalIP", "10.0.0.1"),
        ("InternalIP", "10.0.0.99"),
        ("InternalIP", "2001:db8::1"),
        ("ExternalIP", "192.0.2.1"),
        ("Hostname", "ip-10-0-0-1.nodes.example.com"),
        ("InternalDNS", "ip-10-0-0-1.ec2.internal"),
        ("InternalDNS", "www.example.com"),
        ("ExternalDNS", "public.nodes.example.com"),
    ];
    plane.put([
        Object::node("i-0abc", &addresses),
        Object::node("10.0.0.2", &[("InternalIP", "10.0.0.2"), ("Hostname", "rack-2")]),
    ]);
    await_records(
        &server,
        &[
            "i-0abc.nodes A 10.0.0.1",
            "i-0abc.nodes AAAA 2001:db8::1",
            "ip-10-0-0-1.nodes A 10.0.0.1",
            "ip-10-0-0-1.nodes AAAA 2001:db8::1",
            "rack-2.nodes A 10.0.0.2",
        ],
    );
    for name in ["ip-10-0-0-1.ec2.internal", "www.example.com"] {
        await_warning(&plane, "node/i-0abc", "NameSkipped", &[name, "outside the nodeDomain nodes.example.com"]);
    }
    await_warning(&plane, "node/10.0.0.2", "NameSkipped", &["is an IP address"]);
}

#[test]
fn headless_names_go_into_a_remote_zone_and_outlast_their_last_endpoint_by_the_grace() {
    let (plane, server) = (Plane::with_controllers(), bind());
    let mut controller = run(&plane, &server, super::LONG_GRACE, "sources: [headless, annotations]");
    let gated = member("db-1", &["10.244.0.2"])
        .set("/spec/readinessGates", json!([{"conditionType": PUBLISHED}]))
        .set("/status/conditions/1/status", "False");
    plane.put([node("node-1", "10.0.0.1"), Object::headless("db")]);
    plane.put([
        member("db-0", &["10.244.0.1"]),
        gated,
        member("db-2", &["10.244.0.3"]).ready(false),
        balancer("squatter", &["192.0.2.1"]).annotate(EXTERNAL, "db-9.db.default.svc.example.com"),
    ]);
    let of = |host: &str, address: &str| {
        [
            format!("{host}.db.default.svc A {address}"),
            format!("db.default.svc A {address}"),
            format!("_http._tcp.db.default.svc SRV 0 100 80 {host}.db.default.svc.example.com."),
        ]
    };
    let (first, second) = (of("db-0", "10.244.0.1"), of("db-1", "10.244.0.2"));
    await_records(&server, &first.iter().chain(&second).map(String::as_str).collect::<Vec<_>>());
    assert!(server.dump(ZONE).contains(&"db-0.db.default.svc.example.com 5 A 10.244.0.1".into()));
    assert_eq!(await_reason(&plane, "pod/db-1", "Published"), "db-1.db.default.svc.example.com");
    await_reason(&plane, "pod/db-2", "NotReady");
    assert!(await_reason(&plane, "service/squatter", "NoZone").contains("for headless Services"));

    plane.delete("pod/db-1");
    await_records(&server, &first.iter().chain(&second[..1]).map(String::as_str).collect::<Vec<_>>());
    controller.stop();
    let _controller = run(&plane, &server, super::NO_GRACE, "sources: [headless, annotations]");
    await_records(&server, &first.each_ref().map(String::as_str));
    plane.delete("service/db");
    eventually("an empty zone", || server.dump(ZONE), Vec::is_empty);
}

#[test]
fn a_name_goes_to_the_nearest_zone_and_never_falls_through_to_a_parent() {
    let zones = [ZONE, "team.example.com", "nodes.example.com"];
    let (plane, server) = (Plane::new(), NameServer::bind(&zones).start());
    let keys = ["families: [ipv4]", "namespaces: [team-*], ttl: 30", "sources: [nodes]"];
    let listed = zones.iter().zip(keys).map(|(zone, keys)| server.zone(zone, keys)).collect::<Vec<_>>().join(", ");
    let _controller = Controller::run(&plane, &format!("zones: [{listed}]"));
    let service = |name, host| balancer(name, &["192.0.2.1", "2001:db8::1"]).annotate(EXTERNAL, host);
    plane.create_namespace("team-a").put([service("web", "web.team.example.com")]);
    plane.put([
        service("web", "web.example.com"),
        service("outsider", "mine.team.example.com"),
        service("sourceless", "mine.nodes.example.com"),
        service("stray", "web.example.org"),
    ]);
    for (name, cause) in [
        ("outsider", "team.example.com, does not take this namespace"),
        ("sourceless", "nodes.example.com, does not list the source annotations"),
        ("stray", "no zone with the external view contains it"),
    ] {
        await_warning(&plane, &format!("service/{name}"), "NoZone", &[cause]);
    }
    catch_up(&plane, &server);
    assert_eq!(records(&server), ["web A 192.0.2.1"]);
    server.await_values("web.team.example.com", "AAAA", &["2001:db8::1"]);
    assert!(server.dump(zones[1]).contains(&"web.team.example.com 30 A 192.0.2.1".into()));
    assert_eq!((server.values("mine.team.example.com", "A"), server.dump(zones[2])), (vec![], vec![]));
    assert_eq!(plane.events("service/stray").len(), 1, "one cause is one Event");
}

#[test]
fn two_zones_of_one_name_give_split_horizon() {
    let (plane, inside) = (Plane::new(), NameServer::bind(&[ZONE]).views(&["inside", "outside"]).start());
    let outside = inside.view("outside");
    let zones = [inside.zone(ZONE, "id: in, view: internal"), outside.zone(ZONE, "id: out, view: external")];
    let _controller = Controller::run(&plane, &format!("{NO_GRACE}\nzones: [{}]", zones.join(", ")));
    let pod = host_pod("api", "node-1", &["10.0.0.1"]).annotate(INTERNAL, "api.example.com");
    plane.put([
        Object::node("node-1", &[("InternalIP", "10.0.0.1"), ("ExternalIP", "192.0.2.1")]),
        pod.clone().annotate(EXTERNAL, "api.example.com"),
        bare_balancer("admin", &["10.0.0.2"]).annotate(INTERNAL, "admin.example.com"),
    ]);
    await_records(&inside, &["api A 10.0.0.1", "admin A 10.0.0.2"]);
    await_records(&outside, &["api A 192.0.2.1"]);

    plane.put([pod]);
    await_records(&outside, &[]);
    assert_eq!(records(&inside), ["admin A 10.0.0.2", "api A 10.0.0.1"]);
}
