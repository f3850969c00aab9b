//! A partial or outdated view of the cluster never reaches a zone.

use std::path::PathBuf;

use nameplate_e2e::{
    Controller, Object, Plane, RecordType, Value, dns, eventually, http, json,
    servers::{Fault, Proxy, Server},
};
use nameplate_intent::annotation::{EXTERNAL, INTERNAL};

use super::{
    NO_GRACE, await_names, await_reason, await_records, balancer, bind, catch_up, config, host_pod, kubeconfig, node,
    records, run,
};

fn named_pod(name: &str) -> Object {
    host_pod(name, "node-1", &["10.0.0.1"]).annotate(INTERNAL, "{pod}.example.com")
}

/// Waits until so many lines of the log say all of `words`.
#[track_caller]
fn await_lines(controller: &Controller, count: usize, words: &[&str]) {
    let read = || controller.log().lines().filter(|line| words.iter().all(|word| line.contains(word))).count();
    eventually(&format!("the log to say {words:?}"), read, |found| *found >= count);
}

/// A controller that reaches the API server through a proxy.
fn behind_proxy(plane: &Plane, server: &dyn Server) -> (Proxy, Controller) {
    let proxy = Proxy::start(plane.address());
    let path = kubeconfig(plane, &[("/clusters/0/cluster/server", &format!("https://{}", proxy.address()))]);
    (proxy, Controller::new(plane, &config(server, NO_GRACE, "")).env("KUBECONFIG", path))
}

const ALL_BUT_SERVICES: [&str; 7] = ["pods", "pods/status", "nodes", "endpoints", "configmaps", "namespaces", "events"];

/// Gives the user `tester` every right to these resources of the core group, and waits until that is so for Services.
fn allow(plane: &Plane, core: &[&str]) {
    let rules = json!([
        {"apiGroups": [""], "resources": core, "verbs": ["*"]},
        {"apiGroups": ["discovery.k8s.io", "coordination.k8s.io"], "resources": ["*"], "verbs": ["*"]},
    ]);
    plane.put([Object::new("ClusterRole", "tester").set("/rules", rules)]);
    if core != ["*"] {
        eventually("the right to go", || plane.kubectl("auth can-i list services --as=tester").success(), |can| !can);
    }
}

/// Binds the role from [`allow`], and gives a kubeconfig for its user.
fn as_tester(plane: &Plane) -> PathBuf {
    plane.kubectl("create clusterrolebinding tester --clusterrole=tester --user=tester").ok();
    kubeconfig(plane, &[("/users/0/user/as", "tester")])
}

#[test]
fn nothing_is_written_while_pods_have_listed_and_services_have_not() {
    let (plane, server) = (Plane::new(), bind());
    allow(&plane, &["*"]);
    let mut controller = Controller::new(&plane, &config(&server, NO_GRACE, "")).env("KUBECONFIG", as_tester(&plane));
    controller.start();
    plane.put([balancer("web", &["192.0.2.1"]), node("node-1", "10.0.0.1")]);
    await_names(&controller, "published", 1);
    controller.stop();

    allow(&plane, &ALL_BUT_SERVICES);
    plane.put([named_pod("api")]);
    let before = server.counts();
    controller.spawn();
    await_lines(&controller, 4, &["cannot follow the cluster", "services", "forbidden"]);
    assert!(!http::is_ok(controller.admin(), "/readyz"));
    assert_eq!(server.counts(), before);

    allow(&plane, &["*"]);
    await_records(&server, &["web A 192.0.2.1", "api A 10.0.0.1"]);
    assert_eq!(server.counts().writes, before.writes + 1);
}

#[test]
fn nothing_is_written_while_lists_time_out() {
    let (plane, server) = (Plane::new(), bind());
    let (proxy, mut controller) = behind_proxy(&plane, &server);
    controller.start();
    plane.put([balancer("web", &["192.0.2.1"])]);
    await_names(&controller, "published", 1);
    controller.stop();

    proxy.set(Fault::Stall);
    let before = server.counts();
    controller.spawn();
    await_lines(&controller, 1, &["cannot follow the cluster", "services"]);
    assert!(!http::is_ok(controller.admin(), "/readyz"));
    assert_eq!(server.counts(), before);

    proxy.set(Fault::None);
    catch_up(&plane, &server);
    assert_eq!((records(&server), server.counts().writes), (vec!["web A 192.0.2.1".into()], before.writes + 1));
}

#[test]
fn a_silent_watch_is_noticed_and_a_pod_deleted_meanwhile_goes_after_the_relist() {
    let (mut plane, server) = (Plane::new(), bind());
    let (proxy, mut controller) = behind_proxy(&plane, &server);
    controller.start();
    plane.put([node("node-1", "10.0.0.1"), named_pod("kept"), named_pod("gone")]);
    await_names(&controller, "published", 2);

    proxy.set(Fault::Stall);
    plane.delete("pod/gone");
    await_lines(&controller, 1, &["stopped answering", "pods"]);
    assert!(controller.metrics().sum("nameplate_watch_age_seconds", &[("resource", "pods")]) >= 5);
    assert_eq!(records(&server), ["gone A 10.0.0.1", "kept A 10.0.0.1"]);

    // A new API server remembers no earlier version, so the watch cannot go on from where it was.
    plane.restart_api_server();
    proxy.set(Fault::None);
    await_lines(&controller, 1, &["410", "pods"]);
    await_records(&server, &["kept A 10.0.0.1"]);
}

#[test]
fn a_name_that_passes_to_an_object_behind_a_silent_watch_is_not_deleted() {
    let (plane, server) = (Plane::new(), bind());
    let (proxy, mut controller) = behind_proxy(&plane, &server);
    controller.set_config(&config(&server, "deletion: {grace: 5s}", ""));
    controller.start();
    plane.put([balancer("web", &["192.0.2.1"])]);
    await_names(&controller, "published", 1);
    let before = server.counts().writes;

    plane.delete("service/web");
    await_names(&controller, "leaving", 1);
    proxy.silence();
    plane.put([balancer("heir", &["192.0.2.2"]).annotate(EXTERNAL, "web.example.com")]);
    await_records(&server, &["web A 192.0.2.2"]);
    assert_eq!(server.counts().writes, before + 1, "the name was deleted in between");
}

#[test]
fn watches_start_over_after_etcd_is_restored() {
    let mut plane = Plane::new();
    let controller = Controller::run(&plane, "zones: [{name: example.com, builtin: {}}]");
    let await_name = |name, values| dns::await_values(controller.dns(), name, RecordType::A, values);
    eventually("a leader", || controller.metrics().sum("nameplate_leader", &[]), |leads| *leads == 1);
    let snapshot = plane.back_up();
    // These put the watches so far ahead that the restored cluster does not reach their versions during the test.
    plane.put((0..400).map(|number| Object::new("ConfigMap", &format!("filler-{number}"))));
    plane.put([balancer("lost", &["192.0.2.1"])]);
    await_name("lost.example.com", &["192.0.2.1"]);

    plane.restore(&snapshot);
    plane.put([balancer("new", &["192.0.2.2"])]);
    await_name("new.example.com", &["192.0.2.2"]);
    await_name("lost.example.com", &[]);
    await_lines(&controller, 1, &["was etcd restored", "services"]);
}

#[test]
fn a_replica_that_cannot_list_gives_up_the_lease_and_says_why() {
    let plane = Plane::new();
    let text = "zones: [{name: example.com, builtin: {}}]";
    allow(&plane, &["*"]);
    let mut unfit = Controller::new(&plane, text).env("KUBECONFIG", as_tester(&plane));
    let mut sound = Controller::run(&plane, text);
    plane.put([balancer("web", &["192.0.2.1"])]);
    await_reason(&plane, "service/web", "Published");
    unfit.start();

    allow(&plane, &ALL_BUT_SERVICES);
    sound.stop();
    await_lines(&unfit, 1, &["giving up the lease", "services is forbidden"]);
    let holder = || plane.release().get("lease/nameplate-controller")["spec"]["holderIdentity"].take();
    eventually("the Lease to be free", holder, Value::is_null);
    let doctor = sound.cli("doctor --only leader");
    assert!(!doctor.success() && doctor.stdout.contains("cannot list or watch services"), "{}", doctor.stdout);
    dns::await_values(unfit.dns(), "web.example.com", RecordType::A, &["192.0.2.1"]);
    assert!(http::is_ok(unfit.admin(), "/readyz"));

    sound.start();
    plane.put([balancer("later", &["192.0.2.2"])]);
    await_reason(&plane, "service/later", "Published");
    assert!(!sound.cli("doctor --only leader").stdout.contains("cannot list"));
}

#[test]
fn a_leader_that_loses_one_kind_offers_the_lease_and_goes_on_if_nobody_takes_it() {
    let plane = Plane::new();
    allow(&plane, &["*"]);
    let proxy = Proxy::start(plane.address());
    as_tester(&plane);
    let server = format!("https://{}", proxy.address());
    let path = kubeconfig(&plane, &[("/users/0/user/as", "tester"), ("/clusters/0/cluster/server", &server)]);
    let mut controller = Controller::new(&plane, "zones: [{name: example.com, builtin: {}}]").env("KUBECONFIG", path);
    controller.start();
    await_lines(&controller, 1, &["leading"]);

    allow(&plane, &ALL_BUT_SERVICES);
    proxy.cut();
    await_lines(&controller, 1, &["giving up the lease", "services is forbidden"]);
    plane.put([node("node-1", "10.0.0.1"), named_pod("api")]);
    await_reason(&plane, "pod/api", "Published");
    let says_so = || controller.cli("doctor --only leader").stdout.contains("cannot list or watch services");
    assert!(says_so());
    allow(&plane, &["*"]);
    eventually("doctor to find the watches sound", says_so, |says_so| !says_so);
}

#[test]
fn finished_pods_get_no_record_and_are_not_kept() {
    const PODS: u64 = 10_000;
    const KILOBYTES: u64 = 2;
    let (plane, server) = (Plane::new(), bind());
    let mut controller = run(&plane, &server, NO_GRACE, "");
    plane.put((0..5).map(|number| named_pod(&format!("api-{number}"))).chain([node("node-1", "10.0.0.1")]));
    await_names(&controller, "published", 5);
    let published = records(&server);
    let before = controller.usage().kibibytes("RssAnon");

    let ballast = "x".repeat(usize::try_from(KILOBYTES << 10).unwrap());
    let finished = |pod: Object| pod.annotate("ballast", &ballast).set("/status/phase", "Succeeded");
    let job =
        |name: String| finished(Object::pod(&name)).set("/metadata/namespace", "default").set("/metadata/uid", name);
    plane.store((0..PODS).map(|number| job(format!("job-{number}"))));
    plane.put([finished(named_pod("done"))]);
    // Once from the watch, and once from a new list.
    for left in [4, 3] {
        plane.delete(&format!("pod/api-{left}"));
        await_records(&server, &published[..left].iter().map(String::as_str).collect::<Vec<_>>());
        let after = controller.usage().kibibytes("RssAnon");
        assert!(after < before + PODS * KILOBYTES / 4, "the controller grew from {before} kB to {after} kB");
        controller.restart();
    }
}
