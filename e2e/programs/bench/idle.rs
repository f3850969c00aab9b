//! The memory of a controller that has published one name and is at rest: beside release 0.1, and with each cloud.

use nameplate_e2e::{
    Command, Controller, Plane, nameplate, released,
    servers::{Cloud, NameServer, Route53, Server},
};

use crate::{
    fixture::{self, NODE, ZONE},
    measure::await_rest,
    table::{Figure, Row},
};

pub fn race() -> Vec<Row> {
    let peak = |binary: Command, server: &dyn Server| {
        let plane = Plane::new();
        plane.put([fixture::node(NODE, "192.0.2.1")]);
        plane.store([fixture::named_host_pod(0)]);
        let mut controller =
            server.connect(Controller::from_binary(binary, &plane, &format!("zones: [{}]", server.zone(ZONE, ""))));
        controller.start();
        nameplate_e2e::eventually_eq("a record and its marker", || server.dump(ZONE).len(), 2);
        await_rest(&controller);
        Figure::kibibytes(controller.usage().kibibytes("VmHWM"))
    };
    let [floor, old] = [nameplate(""), released("")].map(|binary| peak(binary, &NameServer::bind(&[ZONE]).start()));
    let row = |name, server: &dyn Server| {
        Row::new(format!("Peak memory with a zone in {name}"), peak(nameplate(""), server)).beside("BIND", floor)
    };
    vec![
        Row::new("Peak memory with a zone in BIND", floor).beside("release 0.1", old).at_most(1.1),
        row("Route 53", &Route53::start(&[ZONE])),
        row("Cloudflare", &Cloud::cloudflare(ZONE)),
        row("Azure", &Cloud::azure(ZONE)),
        row("Google", &Cloud::google(ZONE)),
    ]
}
