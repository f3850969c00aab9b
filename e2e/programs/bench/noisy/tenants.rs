//! The noisy tenants. Each keeps changing, so that its load lasts for as long as the other tenant is timed.

use std::time::Duration;

use nameplate_controller::object::CONDITION;
use nameplate_e2e::{Kube, Object, Plane, RecordType, dns, eventually, eventually_eq, json, servers::NameServer};
use nameplate_intent::annotation::{EXTERNAL, INTERNAL};

use crate::{
    fixture::{self, ZONE},
    measure::answers,
};

pub const NAMESPACE: &str = "noisy";
pub const CONFIG: &str = "externalDnsAnnotations: true\n\
                          policies: [{namespaces: [noisy], allowedNames: [noisy.example.com]}]";
const NODES: usize = 120;
const SERVICES: usize = 400;
const BUSY_NAMES: usize = 600;

/// What is timed of the quiet tenant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timed {
    Address,
    Condition,
}

pub struct Tenant {
    pub what: &'static str,
    pub timed: Timed,
    /// The cluster's nodes, which are there before the tenant is.
    pub nodes: usize,
    /// Whether BIND lets Nameplate's key write this tenant's names.
    pub is_granted: bool,
    /// Makes the objects that `change` does not make.
    pub arrive: fn(&Plane),
    pub change: fn(&Plane, usize),
    pub period: Duration,
    /// Fails unless the controller has dealt with the tenant as it should.
    pub check: fn(&Plane, &NameServer),
}

const LARGE_SETS: Tenant = Tenant {
    what: "1,000 names too large for BIND",
    timed: Timed::Address,
    nodes: NODES,
    is_granted: true,
    arrive: |plane| plane.put([node_port()]),
    change: |plane, turn| plane.put([node(1).ready(turn.is_multiple_of(2))]),
    period: Duration::from_secs(2),
    check: |_, bind| {
        let count = || dns::query(bind.address(), &name(0), RecordType::A).values.len();
        eventually("as many addresses as BIND takes", count, |count| *count >= 100);
    },
};

pub const TENANTS: [Tenant; 5] = [
    Tenant {
        what: "4,000 names with 4,000 targets",
        timed: Timed::Address,
        nodes: 1,
        is_granted: true,
        arrive: |plane| plane.put([oversized(0)]),
        change: |plane, turn| plane.put([oversized(turn)]),
        period: Duration::from_secs(1),
        check: |plane, _| await_reason(plane, "oversized", "Invalid"),
    },
    LARGE_SETS,
    Tenant {
        what: "1,000 names outside the grant",
        is_granted: false,
        check: |plane, _| await_reason(plane, "ports", "Refused"),
        ..LARGE_SETS
    },
    Tenant {
        what: "400 Services with disallowed names",
        timed: Timed::Condition,
        nodes: 1,
        is_granted: true,
        arrive: |plane| plane.store(disallowed(0)),
        change: |plane, turn| plane.store(disallowed(turn)),
        // The controller takes about this long to write all their conditions.
        period: Duration::from_secs(5),
        check: |plane, _| await_reason(plane, "disallowed-0", "NotAllowed"),
    },
    Tenant {
        what: "600 names that keep changing",
        timed: Timed::Address,
        nodes: 1,
        is_granted: true,
        arrive: |plane| plane.put([busy(0)]),
        change: |plane, turn| plane.put([busy(turn)]),
        period: Duration::from_millis(250),
        check: |plane, bind| {
            plane.put([busy(0)]);
            let has_settled = |at: &usize| answers(bind.address(), &name(*at), &fixture::address(0));
            eventually_eq(
                "the names with the last address",
                || (0..BUSY_NAMES).filter(has_settled).count(),
                BUSY_NAMES,
            );
        },
    },
];

pub fn node(number: usize) -> Object {
    fixture::node(&format!("node-{number}"), &fixture::address(number))
}

fn name(number: usize) -> String {
    format!("n{number}.{NAMESPACE}.{ZONE}")
}

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(",")
}

fn service(name: &str, kind: &str) -> Object {
    let service = Object::new("Service", name).set("/metadata/namespace", NAMESPACE);
    service.set("/spec", json!({"type": kind, "ports": [{"port": 80}]}))
}

fn balancer(name: &str, names: &str, address: &str) -> Object {
    service(name, "LoadBalancer")
        .annotate(EXTERNAL, names)
        .set("/spec/allocateLoadBalancerNodePorts", false)
        .set("/status/loadBalancer/ingress", json!([{"ip": address}]))
}

fn oversized(turn: usize) -> Object {
    service("oversized", "ClusterIP")
        .annotate("external-dns.alpha.kubernetes.io/hostname", &list(4000, name))
        .annotate("external-dns.alpha.kubernetes.io/target", &list(4000, |at| fixture::address(turn + at)))
}

fn node_port() -> Object {
    service("ports", "NodePort").annotate(INTERNAL, &list(1000, name))
}

/// They go straight into etcd, since 400 writes at once would hold up the other tenant in the API server.
fn disallowed(turn: usize) -> impl Iterator<Item = Object> {
    (0..SERVICES).map(move |number| {
        let names = list(12, |at| format!("n{turn}-{number}-{at}.{ZONE}"));
        fixture::stored(balancer(&format!("disallowed-{number}"), &names, "192.0.2.2"))
            .set("/metadata/namespace", NAMESPACE)
            .set("/metadata/uid", format!("{number:08}-0000-4000-8000-000000000000"))
    })
}

fn busy(turn: usize) -> Object {
    balancer("busy", &list(BUSY_NAMES, name), &fixture::address(turn))
}

#[track_caller]
fn await_reason(plane: &Plane, service: &str, reason: &str) {
    let read = || Kube::condition(&plane.within(NAMESPACE).get(&format!("service/{service}")), CONDITION).cloned();
    let has_reason =
        |condition: &Option<_>| condition.as_ref().is_some_and(|it: &serde_json::Value| it["reason"] == reason);
    eventually(&format!("{service} to be {reason}"), read, has_reason);
}
