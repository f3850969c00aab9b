//! The condition and Events.

use super::*;

fn reasons(kube: &Kube, object: &str) -> Vec<(String, u64)> {
    kube.events(object).into_iter().map(|event| (event.reason, event.count)).collect()
}

/// Waits until the leader has been through everything that was queued before, by sending one more object after it.
fn settle(kube: &Kube, name: &str) {
    kube.put([balancer(name, &format!("{name}.example.com"), "192.0.2.99")]);
    await_reason(kube, &format!("service/{name}"), "Published");
}

#[test]
fn kubectl_waits_for_the_condition_and_other_conditions_survive() {
    let (plane, bind) = (Plane::new(), NameServer::bind(&[ZONE]).start());
    let _controller = Controller::run(&plane, &config(&bind, "ttl: 60"));
    let theirs = json!({"type": "Theirs", "status": "True", "reason": "Fine", "message": "", "lastTransitionTime": "2020-01-01T00:00:00Z"});
    let pod = Object::pod("api").annotate(INTERNAL, "api.example.com").set("/spec/hostNetwork", true);
    plane.put([
        Object::node("node-1", &[("InternalIP", "192.0.2.1")]),
        balancer("shop", "shop.example.com", "192.0.2.10").set("/status/conditions", json!([theirs])),
        pod.running("node-1", &["192.0.2.1"]),
    ]);
    plane.kubectl(format!("wait --for=condition={PUBLISHED} service/shop pod/api --timeout=2m")).ok();
    assert_eq!(bind.values("shop.example.com", "A"), ["192.0.2.10"]);
    assert_eq!(bind.values("api.example.com", "A"), ["192.0.2.1"]);

    let others_survive = || {
        assert_eq!(Kube::condition(&plane.get("service/shop"), "Theirs"), Some(&theirs));
        assert_eq!(Kube::condition(&plane.get("pod/api"), "Ready").unwrap()["status"], "True");
    };
    others_survive();
    plane.kubectl(format!("annotate service/shop pod/api {EXTERNAL}- {INTERNAL}-")).ok();
    for object in ["service/shop", "pod/api"] {
        eventually_eq("the condition", || Kube::condition(&plane.get(object), PUBLISHED).cloned(), None);
    }
    others_survive();
}

#[test]
fn nothing_is_said_twice_not_even_after_a_restart() {
    let (plane, bind) = (Plane::new(), NameServer::bind(&[ZONE]).start());
    bind.set("foreign.example.com", 60, "A", &["198.51.100.1"]);
    let mut controller = Controller::run(&plane, &config(&bind, "sources: [annotations, nodes], resync: 1s"));
    let objects = [("service/good", "Published"), ("service/bad", "Invalid"), ("service/foreign", "ForeignRecord")];
    plane.put([
        Object::node("node-1", &[("InternalIP", "192.0.2.1")]),
        balancer("good", "good.example.com", "192.0.2.10"),
        balancer("bad", "a_b.example.com", "192.0.2.11"),
        balancer("foreign", "foreign.example.com", "192.0.2.12"),
    ]);
    for (object, reason) in objects {
        await_reason(&plane, object, reason);
    }
    let told = [("node/node-1", "Published"), objects[1], objects[2]];
    for (object, reason) in told {
        plane.await_event(object, reason);
    }
    settle(&plane, "first");
    let versions = || objects.map(|(object, _)| plane.get(object)["metadata"]["resourceVersion"].clone());
    let before = versions();

    let resyncs =
        |controller: &Controller| controller.metrics().sum("nameplate_provider_calls_total", &[("reason", "resync")]);
    let await_resyncs = |controller: &Controller| {
        let start = resyncs(controller);
        eventually("three more resyncs", || resyncs(controller), |count| *count >= start + 3);
    };
    let activity =
        || (controller.metrics().sum("nameplate_api_writes_total", &[]), bind.counts().writes, controller.log());
    await_resyncs(&controller);
    let idle = activity();
    await_resyncs(&controller);
    assert_eq!(activity(), idle, "an idle controller writes and logs nothing");

    controller.restart();
    settle(&plane, "second");
    await_resyncs(&controller);
    assert_eq!(versions(), before);
    assert_eq!(reasons(&plane, "service/good"), []);
    for (object, reason) in told {
        assert_eq!(reasons(&plane, object), [(reason.into(), 1)], "{object}");
    }
}
