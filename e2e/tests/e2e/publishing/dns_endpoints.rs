//! DNSEndpoints, into each service and into the built-in server.

use nameplate_e2e::{
    RecordType, dns,
    servers::{Route53, Sidecar},
};

use super::*;

const GROUP: &str = "externaldns.k8s.io";
const SOURCES: &str = "sources: [annotations, dnsendpoints], resync: 1s";
const TOP: &str = "deletion: {grace: 0s, brakeMinimum: 100}\npolicies: [{namespaces: ['*'], allowedTypes: [A, AAAA, CNAME, SRV, TXT, MX, CAA, NS, PTR]}]";
const ODD: &str = r#"say "hi" \ grüße 世界"#;

fn with_crd() -> Plane {
    let plane = Plane::new();
    plane.install_crds(&[GROUP]);
    plane
}

fn every_type() -> Object {
    let entries = [
        "example.com MX 10 mail.example.com",
        "example.com CAA 0 issue \"ca.example.net\"",
        &format!("example.com TXT {ODD}"),
        &format!("a._domainkey.example.com TXT {}", "Ab+/é".repeat(200)),
        "mail.example.com A 192.0.2.25",
        "mail.example.com AAAA 2001:db8::25",
        "_acme-challenge.mail.example.com CNAME ca.example.net.",
        "_imaps._tcp.example.com SRV 10 5 993 mail.example.com.",
        "lab.example.com NS ns.example.net",
        "_ipp._tcp.example.com PTR printer.example.com",
    ];
    Object::dns_endpoint("all", &entries)
}

#[track_caller]
fn await_observed(kube: &Kube, name: &str, generation: i64) {
    let observed = || kube.get(&format!("dnsendpoint/{name}"))["status"]["observedGeneration"].take();
    eventually_eq("the observed generation", observed, generation);
}

#[test]
fn every_type_reaches_each_service_and_is_never_written_again() {
    let plane = with_crd();
    let servers: [Box<dyn Server>; 5] = [
        Box::new(bind()),
        Box::new(NameServer::bind(&[ZONE]).without_transfers().start()),
        Box::new(NameServer::knot(&[ZONE]).start()),
        Box::new(Route53::start(&[ZONE])),
        Box::new(Sidecar::start(&[ZONE])),
    ];
    for server in &servers {
        let mut controller = run(&plane, &**server, TOP, SOURCES);
        plane.put([every_type()]);
        await_observed(&plane, "all", 1);
        assert_eq!(records(&**server).len(), 10, "{:?}", records(&**server));
        assert_eq!(server.values(ZONE, "MX"), ["10 mail.example.com."]);

        let writes = server.counts().writes;
        controller.restart();
        await_names(&controller, "published", 9);
        await_resync(&controller);
        assert_eq!(server.counts().writes, writes);
        plane.delete("dnsendpoint/all");
        eventually_eq("the zone", || server.dump(ZONE), [""; 0]);
        await_names(&controller, "leaving", 0);
        controller.stop();
    }
}

#[test]
fn the_built_in_server_answers_every_type_as_bind_does() {
    let (plane, bind) = (with_crd(), bind());
    let mut remote = run(&plane, &bind, TOP, SOURCES);
    plane.put([every_type()]);
    await_observed(&plane, "all", 1);
    remote.stop();
    let builtin =
        Controller::run(&plane, &format!("{TOP}\nzones: [{{name: {ZONE}, sources: [dnsendpoints], builtin: {{}}}}]"));

    let names = every_type().0["spec"]["endpoints"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["dnsName"].as_str().unwrap().to_owned())
        .collect::<Vec<_>>();
    for name in
        names.iter().map(String::as_str).chain(["below.lab.example.com", "_tcp.example.com", "none.example.com"])
    {
        for kind in ["A", "AAAA", "CNAME", "SRV", "TXT", "MX", "CAA", "PTR"].map(|kind| kind.parse().unwrap()) {
            let [ours, theirs] = [builtin.dns(), bind.address()].map(|server| dns::query(server, name, kind));
            assert_eq!(
                (ours.code, ours.authoritative, ours.values),
                (theirs.code, theirs.authoritative, theirs.values),
                "{name} {kind}"
            );
        }
    }
    assert_eq!(dns::query(builtin.dns(), ZONE, RecordType::TXT).values, [ODD]);
    let referral = dns::exchange_udp(builtin.dns(), &dns::question("below.lab.example.com", RecordType::A)).unwrap();
    assert_eq!(referral.authorities[0].data.to_string(), "ns.example.net.");
}

#[test]
fn each_type_is_owned_on_its_own_and_the_generation_is_observed_only_once_all_is_published() {
    let (plane, bind) = (with_crd(), bind());
    bind.set("shop.example.com", 60, "A", &["192.0.2.9"]);
    bind.set("shop.example.com", 60, "TXT", &["\"v=spf1 -all\""]);
    let controller = run(&plane, &bind, TOP, &format!("{SOURCES}, adopt: [{{from: unmarked}}]"));
    let mx = "shop.example.com MX 10 mx.example.net";
    plane.put([Object::dns_endpoint("mail", &[mx, "shop.example.com TXT ours"])]);
    await_warning(&plane, "dnsendpoint/mail", "ForeignRecord", &["shop.example.com", "TXT"]);
    await_records(&bind, &["shop A 192.0.2.9", "shop TXT \"v=spf1 -all\"", "shop MX 10 mx.example.net."]);
    assert!(plane.get("dnsendpoint/mail")["status"]["observedGeneration"].is_null());
    let plan: Value = serde_json::from_str(&controller.cli("plan -o json").stdout).unwrap();
    let blocked = plan["zones"][0]["names"].as_array().unwrap().iter().filter(|name| name["action"] == "block");
    assert_eq!(blocked.map(|name| &name["type"]).collect::<Vec<_>>(), ["TXT"], "{plan}");
    assert!(controller.cli("explain dnsendpoint/mail -n default").stdout.contains("ForeignRecord"));

    plane.put([Object::dns_endpoint("mail", &[mx])]);
    await_observed(&plane, "mail", 2);
    plane.delete("dnsendpoint/mail");
    await_records(&bind, &["shop A 192.0.2.9", "shop TXT \"v=spf1 -all\""]);
}

#[test]
fn the_records_of_external_dns_are_adopted_in_the_types_that_the_rule_lists() {
    let (plane, bind) = (with_crd(), bind());
    let theirs = "\"heritage=external-dns,external-dns/owner=old,external-dns/resource=crd/default/mail\"";
    bind.set("shop.example.com", 300, "MX", &["10 mx.example.net."]);
    bind.set("mx-shop.example.com", 300, "TXT", &[theirs]);
    plane.put([Object::dns_endpoint("mail", &["shop.example.com MX 10 mx.example.net"])]);
    let adopt = |more| format!("{SOURCES}, adopt: [{{from: 'external-dns:old'{more}}}]");
    let mut controller = run(&plane, &bind, TOP, &adopt(""));
    await_warning(&plane, "dnsendpoint/mail", "ForeignRecord", &["shop.example.com"]);
    controller.set_config(&config(&bind, TOP, &adopt(", types: [MX]")));
    controller.restart();
    await_observed(&plane, "mail", 1);
    assert_eq!(bind.values("shop.example.com", "MX"), ["10 mx.example.net."]);
}

#[test]
fn an_object_that_does_not_decode_gets_a_message_and_loses_no_record() {
    let (plane, bind) = (Plane::new(), bind());
    plane.install_crds(&["projectcontour.io"]);
    let mut controller = run(&plane, &bind, NO_GRACE, "sources: [annotations, contour]");
    let proxy = Object::new("HTTPProxy", "web").set("/spec/virtualhost/fqdn", "web.example.com");
    plane.put([balanced(proxy.clone(), &["192.0.2.1"])]);
    await_records(&bind, &["web A 192.0.2.1"]);
    plane.put([proxy.set("/spec/virtualhost/fqdn", 7)]);
    let is_told = |events: &Vec<nameplate_e2e::Event>| {
        events.iter().any(|it| it.kind == "Warning" && it.message.contains("invalid type"))
    };
    eventually("the warning", || plane.events("httpproxy/web"), is_told);
    controller.restart();
    catch_up(&plane, &bind);
    plane.delete("service/latest");
    bind.await_values("latest.example.com", "A", &[]);
    assert_eq!(records(&bind), ["web A 192.0.2.1"]);
    plane.delete("httpproxy/web");
    await_records(&bind, &[]);
}
