//! The controller's peak memory beside records in BIND that are none of its business.

use nameplate_e2e::{
    Controller, Plane, eventually,
    servers::{NameServer, Server},
};

use crate::{
    fixture::{self, NODE, ZONE, remote_name},
    measure::answers,
    table::{Figure, Row},
};

const RECORDS: usize = 100_000;
/// So many records fit in one DNS message.
const UPDATE: usize = 1000;
const NAMES: usize = 20;
const RESYNCS: u64 = 4;

pub fn race() -> Vec<Row> {
    let [empty, crowded] = [0, RECORDS].map(|records| Figure::kibibytes(peak(records)));
    vec![Row::new("Peak memory with 100,000 foreign records", crowded).beside("none", empty).at_most(1.5)]
}

/// The peak of a leader that reads the zone at its start, publishes its own names, and reads the zone again.
fn peak(records: usize) -> u64 {
    let bind = NameServer::bind(&[ZONE]).start();
    for first in (0..records).step_by(UPDATE) {
        let add = |number| format!("add desk-{number}.{ZONE} 60 A {}", fixture::address(number));
        bind.update(ZONE, &(first..first + UPDATE).map(add).collect::<Vec<_>>().join("\n"));
    }
    let plane = Plane::new();
    plane.put([fixture::node(NODE, "192.0.2.1")]);
    plane.store((0..NAMES).map(fixture::named_host_pod));
    let controller = Controller::run(&plane, &format!("zones: [{}]", bind.zone(ZONE, "resync: 1s")));

    // A call is counted as it begins, so one more must begin before the last is known to be over.
    let begun = || controller.metrics().sum("nameplate_provider_calls_total", &[("reason", "resync")]);
    eventually("the resyncs", begun, |begun| *begun > RESYNCS);
    let peak = controller.usage().kibibytes("VmHWM");

    assert_eq!(controller.metrics().sum("nameplate_zone_up", &[]), 1, "the zone could not be read");
    assert!(bind.log().matches("AXFR ended").count() as u64 > RESYNCS, "the zone was not transferred");
    for number in 0..NAMES {
        assert!(answers(bind.address(), &remote_name(number), &fixture::address(number)), "{}", remote_name(number));
    }
    assert_eq!(bind.dump(ZONE).iter().filter(|line| line.starts_with("desk-")).count(), records);
    peak
}
