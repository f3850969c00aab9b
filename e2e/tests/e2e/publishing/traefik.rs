//! All the way with a real implementation of the Gateway API: Traefik writes the statuses, and carries the request.

use std::{
    io::{BufRead, BufReader, Write},
    net::{SocketAddr, TcpListener},
    thread,
};

use nameplate_e2e::{GATEWAY_API, NODE_IP, Process, RecordType, dns, free_port, http};

use super::*;

const HOST: &str = "shop.example.com";

/// Answers one request with its `Host` header.
fn serve_once(listener: &TcpListener) {
    let (mut stream, _) = listener.accept().unwrap();
    let head: Vec<_> =
        BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let host = head.iter().find_map(|line| line.strip_prefix("Host: ")).unwrap();
    write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{host}", host.len()).unwrap();
}

#[test]
fn a_request_by_the_name_of_a_route_that_traefik_accepted_arrives() {
    let (plane, bind, port, backend) = (Plane::new(), bind(), free_port(), free_port());
    let listener = TcpListener::bind((NODE_IP, backend)).unwrap();
    thread::spawn(move || serve_once(&listener));
    plane.install_crds(&[GATEWAY_API]);
    let traefik = (plane.command("traefik").args("--global.checkNewVersion=false --global.sendAnonymousUsage=false"))
        .args(format!("--log.level=INFO --entryPoints.web.address={NODE_IP}:{port}"))
        .arg(format!("--providers.kubernetesGateway.statusAddress.ip={NODE_IP}"));
    let _traefik = Process::start("traefik", traefik);
    let _controller = run(&plane, &bind, NO_GRACE, "sources: [gateway]");

    // The small CRDs fill in no defaults, so what Traefik relies on is spelt out.
    let rule = json!({
        "matches": [{"path": {"type": "PathPrefix", "value": "/"}}],
        "backendRefs": [{"group": "", "kind": "Service", "name": "shop", "port": 80, "weight": 1}],
    });
    let route = Object::route("shop", &[HOST], "default/public").set("/spec/rules", json!([rule])).unset("/status");
    plane.put([
        Object::new("GatewayClass", "test").set("/spec/controllerName", "traefik.io/gateway-controller"),
        Object::gateway("public", &[]).set("/spec/listeners/0/port", port).unset("/status"),
        Object::new("Service", "shop").set("/spec/ports", json!([{"name": "http", "port": 80}])),
        slice("shop", &[json!({"addresses": [NODE_IP], "conditions": {"ready": true}})]).set("/ports/0/port", backend),
        route.set("/spec/parentRefs/0/group", GATEWAY_API).set("/spec/parentRefs/0/kind", "Gateway"),
    ]);

    await_records(&bind, &[&format!("shop A {NODE_IP}")]);
    assert_eq!(plane.get("httproute/shop")["status"]["parents"][0]["controllerName"], "traefik.io/gateway-controller");
    let address = dns::query(bind.address(), HOST, RecordType::A).values[0].parse().unwrap();
    let get = || http::get_from(HOST, SocketAddr::new(address, port), "/");
    let response = eventually("the backend to answer", get, |it| it.as_ref().is_ok_and(|it| it.status == 200));
    assert_eq!(response.unwrap().body, HOST);

    plane.delete("httproute/shop");
    await_records(&bind, &[]);
}
