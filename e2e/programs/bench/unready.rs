//! What it costs when a third of the nodes go unready, while 200 NodePort names point at them.

use std::{collections::BTreeSet, ops::Range};

use nameplate_e2e::{Controller, Object, Plane, RecordType, dns, json};
use nameplate_intent::annotation::INTERNAL;

use crate::{
    fixture::{self, ZONE},
    measure::{await_rest, cpu_of},
    table::{Row, TOLERANCE},
};

const NAMES: usize = 200;
const SIZES: [usize; 3] = [250, 500, 1000];

pub fn race() -> Vec<Row> {
    let plane = Plane::new();
    let name = |number| format!("port-{number}.{ZONE}");
    plane.put((0..NAMES).map(|number| {
        let service = Object::new("Service", &format!("port-{number}")).annotate(INTERNAL, &name(number));
        service.set("/spec", json!({"type": "NodePort", "ports": [{"port": 80}]}))
    }));
    let controller = Controller::run(&plane, &format!("zones: [{{name: {ZONE}, builtin: {{}}}}]"));
    let put = |numbers: Range<usize>, is_ready| {
        let node = |number| fixture::node(&format!("node-{number}"), &fixture::address(number)).ready(is_ready);
        plane.put(numbers.map(node));
        await_rest(&controller);
    };
    let times = SIZES.map(|size| {
        put(0..size, true);
        let time = cpu_of(controller.usage(), || put(0..size / 3, false));
        let ready: BTreeSet<_> = (size / 3..size).map(fixture::address).collect();
        for number in 0..NAMES {
            let answer = dns::query(controller.dns(), &name(number), RecordType::A);
            assert_eq!(BTreeSet::from_iter(answer.values), ready, "{}", name(number));
        }
        time
    });
    let row = |at: usize| {
        let row = Row::new(format!("CPU when a third of {} nodes go unready", SIZES[at]), times[at]);
        row.beside("250 nodes", times[0]).at_most((SIZES[at] / SIZES[0]) as f64 * TOLERANCE)
    };
    vec![row(1), row(2)]
}
