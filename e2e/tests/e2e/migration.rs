//! Switching from external-dns or dns-controller: a zone is filled as each would have left it, and its names are read
//! without pause while Nameplate takes over.

mod import;

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use hickory_proto::rr::RecordType;
use nameplate_e2e::{
    servers::{NameServer, Route53, Server},
    *,
};
use serde_json::{Value, json};

const ZONE: &str = "example.com";
const OLD: &str = "external-dns.alpha.kubernetes.io";
const NEW: &str = "external-dns.kubernetes.io";
const ELB: &str = "web-123.eu-west-1.elb.amazonaws.com";

/// A name, a type, and the data that it must have at every moment.
type Answer = (&'static str, &'static str, &'static [&'static str]);

fn full(host: &str) -> String {
    format!("{host}.{ZONE}").trim_start_matches('.').to_owned()
}

fn service(name: &str, kind: &str) -> Object {
    Object::new("Service", name).set("/spec", json!({"type": kind, "ports": [{"port": 80}]}))
}

fn balanced(object: Object, place: &Value) -> Object {
    object.set("/status/loadBalancer/ingress", json!([place]))
}

fn balancer(name: &str, key: &str, hosts: &str, place: &Value) -> Object {
    balanced(service(name, "LoadBalancer"), place).annotate(key, hosts)
}

fn ingress(host: &str, address: &str) -> Object {
    balanced(Object::new("Ingress", "shop").set("/spec/rules", json!([{"host": full(host)}])), &json!({"ip": address}))
}

fn fill(server: &dyn Server, answers: &[Answer], ttl: u32) {
    for (host, kind, values) in answers {
        server.set(&full(host), ttl, kind, values);
    }
}

fn mark(server: &dyn Server, owner: &str, hosts: &[&str]) {
    let text = format!("\"heritage=external-dns,external-dns/owner={owner},external-dns/resource=service/default/x\"");
    for host in hosts {
        server.set(&full(host), 300, "TXT", &[&text]);
    }
}

fn controller(plane: &Plane, server: &dyn Server, keys: &str) -> Controller {
    let zone = server.zone(ZONE, &format!("sources: [annotations, ingress], {keys}"));
    let config = format!("{{owner: us, externalDnsAnnotations: true, deletion: {{grace: 0}}, zones: [{zone}]}}");
    server.connect(Controller::new(plane, &config))
}

/// The hosts that carry our marker.
fn ours(server: &dyn Server) -> Vec<String> {
    let marked = |line: &String| Some(line.split_once(",name=")?.1.trim_end_matches('"').to_owned());
    let mut names: Vec<_> = server.dump(ZONE).iter().filter_map(marked).collect();
    names.sort();
    names
}

fn lines_with(server: &dyn Server, words: &[&str]) -> Vec<String> {
    server.dump(ZONE).into_iter().filter(|line| words.iter().any(|word| line.contains(word))).collect()
}

/// Sees that `plan` would adopt `hosts`, starts the controller and waits until it has marked them. All the while `check`
/// runs in a tight loop, and it runs at least once before and once after.
fn switch(controller: &mut Controller, server: &dyn Server, hosts: &[&str], check: impl Fn() + Sync) {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let mut expected: Vec<_> = hosts.iter().map(|host| full(host)).collect();
    expected.sort();
    let output = controller.cli("plan -o json");
    let plan: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("no plan: {output:?}"));
    let adopted = plan["zones"][0]["names"].as_array().unwrap().iter().filter(|name| name["action"] == "adopt");
    assert_eq!(adopted.map(|name| name["name"].as_str().unwrap()).collect::<Vec<_>>(), expected, "{plan}");

    let done = AtomicBool::new(false);
    check();
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                check();
            }
        });
        let _stop = Stop(&done);
        controller.start();
        eventually_eq("the names with our marker", || ours(server), expected);
    });
    check();
}

fn by_query<'a>(bind: &'a NameServer, answers: &'a [Answer]) -> impl Fn() + Sync + 'a {
    move || {
        for (host, kind, values) in answers {
            let answer =
                dns::query(bind.address(), &full(&host.replace('*', "any")), kind.parse::<RecordType>().unwrap());
            assert_eq!(answer.values, *values, "{host} {kind}: {answer:?}");
        }
    }
}

/// moto serves no DNS, so its records are read through the API: all but the markers and the TTLs must stay the same.
fn by_listing(route53: &Route53) -> impl Fn() + Sync + '_ {
    let read = || {
        let untimed = |line: String| {
            let [name, _, rest] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
            format!("{name} {rest}")
        };
        route53.dump(ZONE).into_iter().filter(|line| !line.contains(" TXT ")).map(untimed).collect::<Vec<_>>()
    };
    let before = read();
    move || assert_eq!(read(), before)
}

const FROM_EXTERNAL_DNS: &[Answer] = &[
    ("web", "A", &["192.0.2.1"]),
    ("*.apps", "A", &["192.0.2.1"]),
    ("cdn", "CNAME", &["lb.test."]),
    ("shop", "A", &["192.0.2.2"]),
    ("six", "AAAA", &["2001:db8::1"]),
    ("db", "A", &["10.1.0.1"]),
    ("db-0.db", "A", &["10.1.0.1"]),
    ("theirs", "A", &["198.51.100.1"]),
    ("unwanted", "A", &["198.51.100.2"]),
    ("by-hand", "A", &["198.51.100.3"]),
];
const ADOPTED: [&str; 7] = ["web", "*.apps", "cdn", "shop", "six", "db", "db-0.db"];
const OTHERS: [&str; 3] = ["theirs", "unwanted", "by-hand"];

/// A zone that several releases of external-dns have written, beside another cluster and a person; and its objects.
fn left_by_external_dns(plane: &Plane, server: &dyn Server) {
    fill(server, FROM_EXTERNAL_DNS, 300);
    mark(
        server,
        "prod",
        &["web", "a-web", "a-*.apps", "cname-cdn", "shop", "aaaa-six", "a-db", "a-db-0.db", "a-unwanted"],
    );
    mark(server, "staging", &["a-theirs"]);
    let (old, new) = (format!("{OLD}/hostname"), format!("{NEW}/hostname"));
    let pod = Object::pod("db-0").label("app", "db").set("/spec/hostname", "db-0");
    plane.put([Object::node("node-1", &[("InternalIP", "192.0.2.10")])]);
    plane.put([
        balancer("web", &old, "web.example.com., *.apps.example.com", &json!({"ip": "192.0.2.1"})),
        balancer("cdn", &new, "cdn.example.com", &json!({"hostname": "lb.test"})).annotate(&format!("{NEW}/ttl"), "1m"),
        balancer("rival", &old, "theirs.example.com,by-hand.example.com", &json!({"ip": "192.0.2.66"})),
        service("six", "ClusterIP").annotate(&old, "six.example.com").annotate(&format!("{OLD}/target"), "2001:db8::1"),
        ingress("shop", "192.0.2.2"),
        Object::headless("db").annotate(&new, "db.example.com"),
        pod.running("node-1", &["10.1.0.1"]),
    ]);
    eventually("the slice", || plane.list("endpointslice"), |slices| json!(slices).to_string().contains("10.1.0.1"));
}

/// After the switch: others' names are as they were, ours follow the cluster, and one that is given back stays so.
fn goes_on_from_external_dns(plane: &Plane, server: &dyn Server, others: &[String]) {
    plane.await_event("service/rival", "ForeignRecord");
    assert_eq!(lines_with(server, &OTHERS), others);
    assert_eq!(lines_with(server, &["owner=prod"]), lines_with(server, &["a-unwanted"]));
    assert_eq!(lines_with(server, &["lb.test"]), ["cdn.example.com 60 CNAME lb.test."]);

    mark(server, "prod", &["a-web"]);
    plane.put([ingress("shop", "192.0.2.3")]);
    server.await_values(&full("shop"), "A", &["192.0.2.3"]);
}

fn gives_back(plane: &Plane, server: &dyn Server, controller: &mut Controller) {
    controller.restart();
    plane.await_event("service/web", "ForeignRecord");
    plane.delete("service/web");
    server.await_values(&full("*.apps"), "A", &[]);
    eventually("our marker to go", || ours(server), |names| !names.contains(&full("web")));
    assert_eq!(
        (server.values(&full("web"), "A"), server.values(&full("a-web"), "TXT").len()),
        (vec!["192.0.2.1".into()], 1)
    );
}

#[test]
fn from_external_dns_on_bind_without_transfers() {
    let (plane, bind) = (Plane::with_controllers(), NameServer::bind(&[ZONE]).without_transfers().start());
    left_by_external_dns(&plane, &bind);
    let others = lines_with(&bind, &OTHERS);
    let mut controller = controller(&plane, &bind, "ttl: 300, adopt: [{from: 'external-dns:prod'}]");
    switch(&mut controller, &bind, &ADOPTED, by_query(&bind, FROM_EXTERNAL_DNS));
    goes_on_from_external_dns(&plane, &bind, &others);
    gives_back(&plane, &bind, &mut controller);
}

#[test]
fn from_external_dns_on_route53_with_aliases_and_weights() {
    let (plane, route53) = (Plane::with_controllers(), Route53::start(&[ZONE]));
    left_by_external_dns(&plane, &route53);
    let hostname = format!("{OLD}/hostname");
    for (host, kind) in [("", "A"), ("elb", "A"), ("elb", "AAAA")] {
        route53.set_alias(&full(host), kind, ELB, "Z32O12XQLNTSW2");
    }
    mark(&route53, "prod", &["", "cname-elb", "aaaa-elb"]);
    route53.set_weighted(&full("theirs-weighted"), "A", "blue", "192.0.2.7");
    plane.put([
        balancer("elb", &hostname, "example.com,elb.example.com", &json!({"hostname": ELB})),
        balancer("blue", &hostname, "theirs-weighted.example.com", &json!({"ip": "192.0.2.7"}))
            .annotate(&format!("{OLD}/set-identifier"), "blue"),
    ]);
    let others = lines_with(&route53, &OTHERS);
    let mut controller = controller(&plane, &route53, "ttl: 300, adopt: [{from: 'external-dns:prod'}]");
    switch(&mut controller, &route53, &[&ADOPTED[..], &["", "elb"]].concat(), by_listing(&route53));
    plane.await_event("service/blue", "NoEffect");
    goes_on_from_external_dns(&plane, &route53, &others);
    gives_back(&plane, &route53, &mut controller);
}

#[test]
fn finds_prefixed_markers_and_unmarked_passes_over_other_owners() {
    const ANSWERS: &[Answer] =
        &[("*.apps", "A", &["192.0.2.1"]), ("bare", "A", &["192.0.2.1"]), ("theirs", "A", &["198.51.100.1"])];
    let (plane, bind) = (Plane::new(), NameServer::bind(&[ZONE]).start());
    fill(&bind, ANSWERS, 300);
    mark(&bind, "prod", &["txt.a-any.apps"]);
    mark(&bind, "staging", &["txt.a-theirs"]);
    let hosts = "*.apps.example.com,bare.example.com,theirs.example.com";
    plane.put([balancer("web", &format!("{OLD}/hostname"), hosts, &json!({"ip": "192.0.2.1"}))]);
    let others = lines_with(&bind, &["theirs"]);
    let adopt = "adopt: [{from: 'external-dns:prod', txtPrefix: txt., txtWildcardReplacement: any}, {from: unmarked}]";
    switch(&mut controller(&plane, &bind, adopt), &bind, &["*.apps", "bare"], by_query(&bind, ANSWERS));
    assert_eq!(lines_with(&bind, &["theirs", "heritage"]), others);
}

const FROM_DNS_CONTROLLER: &[Answer] = &[
    ("api.internal.k8s", "A", &["192.0.2.10"]),
    ("api.k8s", "A", &["198.51.100.10"]),
    ("lb.k8s", "CNAME", &["lb.test."]),
    ("ports.k8s", "A", &["198.51.100.11"]),
    ("shop.k8s", "A", &["192.0.2.2"]),
    ("unwanted.k8s", "A", &["198.51.100.2"]),
    ("theirs", "A", &["198.51.100.1"]),
];

/// dns-controller marks nothing, so `adopt` is limited to the cluster's own domain.
fn from_dns_controller<Check: Fn() + Sync>(server: &dyn Server, reader: impl FnOnce() -> Check) {
    let (internal, external) = ("dns.alpha.kubernetes.io/internal", "dns.alpha.kubernetes.io/external");
    let plane = Plane::new();
    fill(server, FROM_DNS_CONTROLLER, 60);
    let api = Object::pod("kube-apiserver").set("/metadata/namespace", "kube-system").set("/spec/hostNetwork", true);
    let api = api.annotate(internal, "api.internal.k8s.example.com").annotate(external, "api.k8s.example.com");
    let master = Object::node("master", &[("InternalIP", "192.0.2.10"), ("ExternalIP", "198.51.100.10")]);
    plane.put([
        master.label("node-role.kubernetes.io/control-plane", ""),
        Object::node("worker", &[("InternalIP", "192.0.2.11"), ("ExternalIP", "198.51.100.11")]),
        api.running("master", &["192.0.2.10"]),
        balancer("lb", external, "lb.k8s.example.com,theirs.example.com", &json!({"hostname": "lb.test"})),
        service("ports", "NodePort").annotate(external, "ports.k8s.example.com"),
        ingress("shop.k8s", "192.0.2.2"),
    ]);
    let before = server.dump(ZONE);
    let mut controller = controller(&plane, server, "adopt: [{from: unmarked, names: [k8s.example.com]}]");
    switch(&mut controller, server, &["api.internal.k8s", "api.k8s", "lb.k8s", "ports.k8s", "shop.k8s"], reader());
    plane.await_event("service/lb", "ForeignRecord");
    assert_eq!(server.dump(ZONE).into_iter().filter(|line| !line.contains("._nameplate.")).collect::<Vec<_>>(), before);
}

#[test]
fn from_dns_controller_on_bind() {
    let bind = NameServer::bind(&[ZONE]).start();
    from_dns_controller(&bind, || by_query(&bind, FROM_DNS_CONTROLLER));
}

#[test]
fn from_dns_controller_on_route53() {
    let route53 = Route53::start(&[ZONE]);
    from_dns_controller(&route53, || by_listing(&route53));
}

#[test]
fn external_dns_annotations_reach_admission_only_when_they_are_read() {
    let bad = |prefix: &str| Object::pod("web").annotate(&format!("{prefix}/hostname"), "a_b.example.com");
    let cluster = Cluster::exclusive();
    cluster.dry_run(bad(OLD)).ok();
    let zones = "zones: [{name: example.com, builtin: {}}]";
    cluster.install(&format!("config: {{externalDnsAnnotations: true, {zones}}}")).ok();
    for prefix in [OLD, NEW] {
        let refusal = || cluster.dry_run(bad(prefix)).stderr;
        eventually("the new config to refuse it", refusal, |text| text.contains("try \"a-b.example.com\""));
    }
    let weighted = Object::pod("web").annotate(&format!("{OLD}/set-identifier"), "blue");
    eventually(
        "a warning",
        || cluster.dry_run(&weighted).stderr,
        |text| text.contains("Warning") && text.contains("left alone"),
    );
}
