//! Many zones that share one Route 53 account, or one BIND.

use std::{
    thread,
    time::{Duration, Instant},
};

use nameplate_e2e::{
    Controller, Plane, block_on, eventually_within,
    servers::{NameServer, Route53, Server},
};
use nameplate_intent::annotation::INTERNAL;

use crate::{
    fixture::{self, NODE, ZONE},
    measure::{Times, answers, time_until},
    table::Row,
};

const ROUTE53_ZONES: usize = 180;
const RATE: usize = 5;
const BIND_ZONES: usize = 200;
/// Each zone takes one listing and one write, so 180 need 72 seconds at the least.
const START_LIMIT: Duration = Duration::from_secs(150);

pub fn race() -> Vec<Row> {
    route53().into_iter().chain(bind()).collect()
}

fn route53() -> [Row; 3] {
    let zones = zones(ROUTE53_ZONES);
    let server = Route53::start(&zones.iter().map(String::as_str).collect::<Vec<_>>());
    server.faults(|faults| faults.rate = Some(RATE));
    let plane = Plane::new();
    let (_controller, time) = start(&plane, &server, "");
    let (requests, throttled) = (server.counts().requests, server.throttled());
    let what = |figure| format!("{ROUTE53_ZONES} Route 53 zones, {figure}");
    let least = Duration::from_secs_f64((requests - throttled) as f64 / RATE as f64);
    [
        Row::new(what("requests"), requests as u64),
        Row::new(what("throttled"), throttled as u64).beside("requests", requests as u64).at_most(0.1),
        Row::new(what("time until each has its name"), time).beside("at the account's rate", least),
    ]
}

fn bind() -> [Row; 3] {
    let zones = zones(BIND_ZONES);
    let server = NameServer::bind(&zones.iter().map(String::as_str).collect::<Vec<_>>()).start();
    let plane = Plane::new();
    let (_controller, time) = start(&plane, &server, "resync: 1s");
    let mut times = Times::default();
    for (number, zone) in zones.iter().enumerate() {
        let (name, address, start) = (name(zone), fixture::address(10_000 + number), Instant::now());
        block_on(fixture::readdress(&plane, &format!("api-{number}"), &address));
        times.push(time_until(start, &name, || answers(server.address(), &name, &address)));
        thread::sleep(Duration::from_millis(20));
    }
    let what = |figure| format!("{BIND_ZONES} zones on one BIND, {figure}");
    [
        Row::new(what("most connections at once"), server.proxy().peak_connections() as u64).under(9),
        Row::new(what("time until each has its name"), time),
        Row::new(what("a new address among resyncs, 95th percentile"), times.percentile(95)),
    ]
}

fn zones(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("z{number}.{ZONE}")).collect()
}

fn name(zone: &str) -> String {
    format!("api.{zone}")
}

/// Starts a controller for the server's zones, each with the keys `more` and one name. Gives the time until all are there.
fn start(plane: &Plane, server: &dyn Server, more: &str) -> (Controller, Duration) {
    let zones = server.zones();
    plane.put([fixture::node(NODE, "192.0.2.1")]);
    plane.store(
        zones.iter().enumerate().map(|(number, zone)| fixture::host_pod(number).annotate(INTERNAL, &name(zone))),
    );
    let config: Vec<_> = zones.iter().map(|zone| server.zone(zone, more)).collect();
    let mut controller = server.connect(Controller::new(plane, &format!("zones: [{}]", config.join(", "))));
    let start = Instant::now();
    controller.start();
    let published = || controller.metrics().sum("nameplate_names", &[("state", "published")]);
    eventually_within(START_LIMIT, "a name in each zone", published, |count| *count == zones.len() as u64);
    let time = start.elapsed();
    for (number, zone) in zones.iter().enumerate() {
        assert_eq!(server.values(&name(zone), "A"), [fixture::address(number)], "{zone}");
    }
    (controller, time)
}
