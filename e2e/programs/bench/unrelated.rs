//! The controller's peak memory beside pods that are none of its business.

use nameplate_e2e::{Controller, Plane, RecordType, dns};

use crate::{
    fixture::{self, Group, NODE},
    measure::await_rest,
    table::{Figure, Row},
};

const PODS: usize = 10_000;

pub fn race() -> Vec<Row> {
    let [empty, crowded] = [0, PODS].map(|pods| Figure::kibibytes(peak(pods)));
    let row = Row::new("Peak memory with 10,000 unrelated pods", crowded).beside("none", empty);
    vec![row.under(Figure::mebibytes(32)).at_most(1.5)]
}

/// The peak of a replica that sees the pods come through its watch, and then lists them all as it takes over.
fn peak(pods: usize) -> u64 {
    let plane = Plane::new();
    let mut leader = Controller::run(&plane, "{}");
    await_rest(&leader);
    let follower = Controller::run(&plane, "{}");
    let unrelated = |number| fixture::running(fixture::pod(&format!("web-{number}")), NODE, &fixture::address(number));
    let group = Group::split(pods..pods + 1, 1).next().unwrap();
    plane.store((0..pods).map(unrelated).chain(group.sources()).chain(group.slices()));
    assert_eq!(plane.select("pod", "app").len(), 1);

    leader.stop();
    await_rest(&follower);
    assert!(follower.log().contains("listing the cluster again"), "there was no relist");
    assert_eq!(dns::query(follower.dns(), &group.fqdn(pods), RecordType::A).values, [group.address(pods)]);
    follower.usage().kibibytes("VmHWM")
}
