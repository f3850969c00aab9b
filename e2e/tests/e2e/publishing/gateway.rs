//! The Gateway API, with statuses that the tests write.

use nameplate_e2e::GATEWAY_API;

use super::*;

const SOURCES: &str = "sources: [annotations, gateway]";
const PUBLIC: &str = "default/public";

fn with_gateway() -> Plane {
    let plane = Plane::new();
    plane.install_crds(&[GATEWAY_API]);
    plane.put([Object::gateway("public", &["192.0.2.1"])]);
    plane
}

#[test]
fn each_kind_of_route_is_published_and_follows_its_gateway() {
    let (plane, bind) = (with_gateway(), bind());
    let mut controller = run(&plane, &bind, NO_GRACE, SOURCES);
    let listeners = json!([
        {"name": "web", "port": 80, "protocol": "HTTP", "hostname": "*.example.com"},
        {"name": "tls", "port": 443, "protocol": "TLS", "tls": {"mode": "Passthrough"}},
        {"name": "tcp", "port": 5432, "protocol": "TCP"},
    ]);
    let gateway = |addresses| {
        Object::gateway("public", addresses)
            .set("/spec/listeners", listeners.clone())
            .annotate(EXTERNAL, "edge.example.com")
    };
    let of_kind = |kind: &str, hosts: &[&str]| {
        let route = Object::route(&kind.to_lowercase(), hosts, PUBLIC).set("/kind", kind);
        route.set("/spec/rules", json!([{"backendRefs": [{"name": "web", "port": 80}]}]))
    };
    plane.put([
        gateway(&["192.0.2.1"]),
        of_kind("HTTPRoute", &["web.example.com", "web.example.org"]),
        of_kind("GRPCRoute", &["grpc.example.com"]),
        of_kind("TLSRoute", &["tls.example.com"]),
        of_kind("TCPRoute", &[]).unset("/spec/hostnames").annotate(EXTERNAL, "db.example.com"),
    ]);
    let all_at = |data: &str| ["edge", "web", "grpc", "tls", "db"].map(|host| format!("{host} {data}"));
    eventually_eq("the zone", || records(&bind), sorted(all_at("A 192.0.2.1")));
    assert!(marker(&bind, "web.example.com").unwrap().1.starts_with("nameplate=2,"));
    plane.await_event("httproute/httproute", "Published");

    let version = plane.get("httproute/httproute")["metadata"]["resourceVersion"].take();
    plane.put([gateway(&["2001:db8::1"])]);
    eventually_eq("the zone", || records(&bind), sorted(all_at("AAAA 2001:db8::1")));
    assert_eq!(plane.get("httproute/httproute")["metadata"]["resourceVersion"], version, "the route was written");

    let writes = bind.counts().writes;
    controller.restart();
    await_names(&controller, "published", 5);
    assert_eq!(bind.counts().writes, writes);
    plane.delete("grpcroute/grpcroute");
    bind.await_values("grpc.example.com", "AAAA", &[]);
}

#[test]
fn a_listener_set_and_a_namespace_selector_let_routes_in() {
    let (plane, bind) = (with_gateway(), bind());
    let (_controller, team) = (run(&plane, &bind, "", SOURCES), plane.create_namespace("team"));
    let selector = json!({"namespaces": {"from": "Selector", "selector": {"matchLabels": {"tier": "public"}}}});
    plane.put([Object::gateway("public", &["192.0.2.1"]).set("/spec/listeners/0/allowedRoutes", selector.clone())]);
    team.put([Object::route("web", &["web.example.com"], PUBLIC)]);
    await_warning(&team, "httproute/web", "NotAttached", &["lets in the routes of namespace team"]);
    plane.put([Object::new("Namespace", "team").label("tier", "public")]);
    await_records(&bind, &["web A 192.0.2.1"]);

    let listener = json!({"name": "more", "port": 80, "protocol": "HTTP", "hostname": "more.example.com"});
    let spec = json!({"parentRef": {"namespace": "default", "name": "public"}, "listeners": [listener]});
    let route = Object::route("more", &[], "team/more").set("/spec/parentRefs/0/kind", "ListenerSet").answered(true);
    team.put([
        Object::new("ListenerSet", "more").set("/spec", spec).set("/status/conditions", Object::acceptance(true)),
        route,
    ]);
    await_warning(&team, "httproute/more", "NotAttached", &["does not admit ListenerSet team/more"]);
    plane.patch("gateways.gateway.networking.k8s.io/public", json!({"spec": {"allowedListeners": selector}})).ok();
    // A Gateway from before version 1.5 of the API drops the field, and admits no ListenerSet.
    let has_field = plane.get("gateway/public")["spec"]["allowedListeners"].is_object();
    catch_up(&plane, &bind);
    await_records(&bind, &["web A 192.0.2.1", "more A 192.0.2.1"][..=usize::from(has_field)]);
}

#[test]
fn namespaces_share_a_host_on_one_gateway_and_plan_and_explain_tell_of_it() {
    let (plane, bind) = (with_gateway(), bind());
    let [team, rival] = ["team", "rival"].map(|name| plane.create_namespace(name));
    let shop = |gateway| Object::route("shop", &["shop.example.com"], gateway);
    plane.put([shop(PUBLIC), Object::route("lost", &["lost.example.org"], PUBLIC)]);
    let mut controller = Controller::new(&plane, &config(&bind, "owner: test\ndeletion: {grace: 0s}", SOURCES));
    let plan = controller.cli("plan --all").stdout;
    assert!(
        plan.contains("shop.example.com") && plan.contains("192.0.2.1") && plan.contains("lost.example.org"),
        "{plan}"
    );
    controller.start();
    await_records(&bind, &["shop A 192.0.2.1"]);

    team.put([shop(PUBLIC)]);
    rival.put([Object::gateway("own", &["192.0.2.66"]), shop("rival/own")]);
    await_warning(&rival, "httproute/shop", "NameTaken", &["shop.example.com", "default"]);
    for subject in ["explain shop.example.com", "explain httproute/shop -n team"] {
        let explained = controller.cli(subject).stdout;
        assert!(explained.contains("under our marker") && explained.contains("192.0.2.1"), "{explained}");
    }
    plane.delete("httproute/shop");
    catch_up(&plane, &bind);
    assert_eq!(records(&bind), ["shop A 192.0.2.1"]);
    assert!(team.events("httproute/shop").iter().all(|event| event.kind == "Normal"));
    team.delete("httproute/shop");
    await_records(&bind, &["shop A 192.0.2.66"]);
}

#[test]
fn a_refusal_a_missing_parent_and_a_deleted_crd_each_get_a_message_and_lose_no_record() {
    let (plane, bind) = (Plane::new(), bind());
    let mut controller = run(&plane, &bind, "deletion: {grace: 0s, lostAddressGrace: 1h}", SOURCES);
    catch_up(&plane, &bind);
    let doctor = controller.cli("doctor").stdout;
    assert!(doctor.contains("gateway has no names, because these CRDs are absent"), "{doctor}");

    plane.install_crds(&[GATEWAY_API]);
    let route = |name: &str, gateway| Object::route(name, &[&format!("{name}.{ZONE}")], gateway);
    plane.put([Object::gateway("public", &["192.0.2.1"]), Object::gateway("second", &["192.0.2.2"])]);
    plane.put([route("refused", PUBLIC), route("orphan", "default/second")]);
    let all = ["orphan A 192.0.2.2", "refused A 192.0.2.1"];
    await_records(&bind, &all);

    plane.put([route("refused", PUBLIC).answered(false)]);
    await_warning(&plane, "httproute/refused", "NotAttached", &["has not accepted the route", "NotAllowedByListeners"]);
    plane.delete("gateway/second");
    await_warning(&plane, "httproute/orphan", "NotAttached", &["default/second, does not exist"]);
    assert!(controller.cli("explain httproute/orphan -n default").stdout.contains("does not exist"));
    controller.restart();
    catch_up(&plane, &bind);
    assert_eq!(records(&bind), all);

    plane.kubectl("delete crd httproutes.gateway.networking.k8s.io").ok();
    await_names(&controller, "held", 2);
    controller.restart();
    catch_up(&plane, &bind);
    assert_eq!(records(&bind), all);
    let plan = controller.cli("plan").stdout;
    assert!(plan.contains("a CRD that it came from is gone"), "{plan}");

    plane.install_crds(&[GATEWAY_API]);
    plane.put([route("refused", PUBLIC), route("orphan", PUBLIC)]);
    await_records(&bind, &["orphan A 192.0.2.1", "refused A 192.0.2.1"]);
    await_names(&controller, "held", 0);
}

#[test]
fn a_deleted_crd_holds_names_even_where_there_is_no_grace() {
    let (plane, bind) = (with_gateway(), bind());
    let controller = run(&plane, &bind, "deletion: {grace: 0s, brakeMinimum: 1000}", SOURCES);
    plane.put((0..60).map(|at| Object::route(&format!("r{at}"), &[&format!("r{at}.{ZONE}")], PUBLIC)));
    await_names(&controller, "published", 60);
    // The API server deletes the objects first, one by one, while it still serves their kind.
    plane.kubectl("delete crd httproutes.gateway.networking.k8s.io").ok();
    await_names(&controller, "held", 60);
    assert_eq!(records(&bind).len(), 60);
}

#[test]
fn explain_names_the_key_that_leaves_a_route_out() {
    let (plane, bind) = (with_gateway(), bind());
    let keys = format!(
        "{SOURCES}, gateways: [default/public], networks: {{except: [192.0.2.0/24]}}, labelSelector: '!private'"
    );
    let top = "owner: test\npolicies: [{allowedNames: [web.example.com]}]";
    let (controller, hosts) = (Controller::new(&plane, &config(&bind, top, &keys)), ["web.example.com"]);
    plane.put([
        Object::gateway("public", &["192.0.2.1"]).set("/spec/listeners/0/hostname", "*.example.com"),
        Object::route("typo", &hosts, "default/pubic"),
        Object::route("inside", &hosts, PUBLIC),
        Object::route("private", &hosts, PUBLIC).label("private", "yes"),
    ]);
    let verdict = |subject: &str| {
        controller.cli(format!("explain {subject}")).stdout.split_once("Broken at").unwrap_or_default().1.to_owned()
    };
    for (route, words) in [("typo", "default/pubic"), ("inside", "networks"), ("private", "labelSelector")] {
        let verdict = verdict(&format!("httproute/default/{route}"));
        assert!(verdict.contains(words), "{route}: {verdict}");
    }
    plane.put([
        Object::gateway("public", &["192.0.2.1"]).set("/spec/listeners/0/hostname", "www.example.com"),
        Object::route("heir", &[], PUBLIC),
    ]);
    assert!(verdict("www.example.com").contains("NotAllowed"), "{}", verdict("www.example.com"));
}

#[test]
fn a_routes_name_is_adopted_from_external_dns() {
    let (plane, bind) = (with_gateway(), bind());
    bind.set("web.example.com", 300, "A", &["192.0.2.1"]);
    let theirs = "\"heritage=external-dns,external-dns/owner=old,external-dns/resource=httproute/default/web\"";
    bind.set("a-web.example.com", 300, "TXT", &[theirs]);
    plane.put([Object::route("web", &["web.example.com"], PUBLIC)]);
    let _controller = run(&plane, &bind, "", &format!("{SOURCES}, adopt: [{{from: 'external-dns:old'}}]"));
    eventually("our marker", || marker(&bind, "web.example.com"), Option::is_some);
    assert_eq!(bind.values("web.example.com", "A"), ["192.0.2.1"]);
}
