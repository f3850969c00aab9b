//! What a cloud's provider adds to the memory of a controller that has published one name and is at rest.

use nameplate_e2e::{
    Controller, Plane,
    servers::{Cloud, NameServer, Route53, Server},
};

use crate::{
    fixture::{self, NODE, ZONE},
    measure::await_rest,
    table::{Figure, Row},
};

pub fn race() -> Vec<Row> {
    let peak = |server: &dyn Server| {
        let plane = Plane::new();
        plane.put([fixture::node(NODE, "192.0.2.1")]);
        plane.store([fixture::named_host_pod(0)]);
        let mut controller = server.connect(Controller::new(&plane, &format!("zones: [{}]", server.zone(ZONE, ""))));
        controller.start();
        nameplate_e2e::eventually_eq("a record and its marker", || server.dump(ZONE).len(), 2);
        await_rest(&controller);
        Figure::kibibytes(controller.usage().kibibytes("VmHWM"))
    };
    let floor = peak(&NameServer::bind(&[ZONE]).start());
    let row = |name, server: &dyn Server| {
        Row::new(format!("Peak memory with a zone in {name}"), peak(server)).beside("BIND", floor)
    };
    vec![
        row("Route 53", &Route53::start(&[ZONE])),
        row("Cloudflare", &Cloud::cloudflare(ZONE)),
        row("Azure", &Cloud::azure(ZONE)),
        row("Google", &Cloud::google(ZONE)),
    ]
}
