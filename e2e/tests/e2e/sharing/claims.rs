//! Several claims in one cluster.

use nameplate_e2e::{GATEWAY_API, json};
use nameplate_intent::annotation::NEEDS_ENDPOINTS;

use super::*;
use crate::publishing::{await_warning, ingress, slice};

const OLD: &str = "192.0.2.1";
const NEW: &str = "192.0.2.2";

on_each_service!(an_ingress_hands_over_to_a_route, blue_hands_over_to_green_and_back_and_fails_over);

fn an_ingress_hands_over_to_a_route(server: &dyn Server) {
    let plane = Plane::new();
    plane.install_crds(&[GATEWAY_API]);
    plane.put([ingress("shop", &[SHOP], &["lb.example.net"]), Object::gateway("public", &[NEW])]);
    let _controller = run(&plane, server, "eu", "sources: [ingress, gateway]");
    let route = |priority| Object::route("shop", &[SHOP], "default/public").annotate(PRIORITY, priority);
    Client::watch(server, &["lb.example.net."], |client| {
        plane.put([route("-1")]);
        assert_eq!(plane.await_event("httproute/shop", "Standby").kind, "Normal");
        client.expect(&[NEW], || plane.put([route("1")]));
        plane.await_event("ingress/shop", "Standby");
        client.expect(&["lb.example.net."], || plane.put([route("1").answered(false)]));
        client.expect(&[NEW], || plane.put([route("1")]));
        plane.delete("ingress/shop");
        client.expect(&["192.0.2.3"], || plane.put([Object::gateway("public", &["192.0.2.3"])]));
    });
}

fn blue_hands_over_to_green_and_back_and_fails_over(server: &dyn Server) {
    let plane = Plane::new();
    let service =
        |name, address, priority| shop(name, address).annotate(PRIORITY, priority).annotate(NEEDS_ENDPOINTS, "true");
    let endpoints =
        |name, is_ready| slice(name, &[json!({"addresses": ["10.0.0.1"], "conditions": {"ready": is_ready}})]);
    plane.put([
        endpoints("blue", true),
        endpoints("green", true),
        service("blue", OLD, "0"),
        service("green", NEW, "-1"),
    ]);
    let mut controller = run(&plane, server, "eu", "");
    Client::watch(server, &[OLD], |client| {
        let message = await_reason(&plane, "service/green", "Standby");
        assert_eq!(message, "shop.example.com is answered by another claim, which has a higher priority");
        let ranks = ["1. Service default/blue (priority 0) answers", "highest priority", "2. Service default/green"];
        assert_says(&controller, "explain shop.example.com", &ranks);
        assert_says(&controller, "plan --all", &ranks);

        client.expect(&[NEW], || plane.put([service("green", NEW, "1")]));
        await_reason(&plane, "service/blue", "Standby");
        client.expect(&[OLD], || plane.put([service("green", NEW, "-1")]));
        client.expect(&[NEW], || plane.put([endpoints("blue", false)]));
        plane.put([endpoints("green", false)]);
        await_warning(&plane, "service/green", "NoAddress", &["no ready endpoint", "its last answer stays"]);
        controller.restart();
        assert_says(&controller, "plan --all", &["no claim has a ready endpoint"]);
        client.expect(&[OLD], || plane.put([endpoints("blue", true)]));
    });
}
