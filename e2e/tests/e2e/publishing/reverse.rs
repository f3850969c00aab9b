//! PTR records for the addresses of published names.

use super::*;

const FOUR: &str = "2.0.192.in-addr.arpa";
const SIX: &str = "8.b.d.0.1.0.0.2.ip6.arpa";

#[test]
fn a_ptr_outlasts_a_restart_for_as_long_as_its_name_keeps_its_answer() {
    let (plane, bind) = (Plane::new(), NameServer::bind(&[ZONE, FOUR]).start());
    let zones = format!("zones: [{}, {}]", bind.zone(ZONE, ""), bind.zone(FOUR, "sources: [reverse]"));
    let mut controller = Controller::run(&plane, &format!("deletion: {{grace: 0s, lostAddressGrace: 1h}}\n{zones}"));
    let [kept, gone] = [1, 2].map(|last| format!("{last}.{FOUR}"));
    plane.put([balancer("kept", &["192.0.2.1"]), balancer("gone", &["192.0.2.2"])]);
    bind.await_values(&kept, "PTR", &["kept.example.com."]);
    bind.await_values(&gone, "PTR", &["gone.example.com."]);

    controller.stop();
    plane.put([balancer("kept", &[])]);
    plane.delete("service/gone");
    controller.start();
    bind.await_values(&gone, "PTR", &[]);
    assert_eq!(bind.values(&kept, "PTR"), ["kept.example.com."]);
    plane.delete("service/kept");
    bind.await_values(&kept, "PTR", &[]);
}

#[test]
fn each_address_has_one_ptr_for_its_best_name_and_a_mass_of_them_trips_no_brake() {
    let (plane, bind) = (Plane::new(), NameServer::bind(&[ZONE, FOUR, SIX]).start());
    let reverse = [FOUR, SIX].map(|zone| bind.zone(zone, "sources: [reverse]")).join(", ");
    let zones = format!("zones: [{}, {reverse}]", bind.zone(ZONE, "sources: [annotations, nodes]"));
    bind.set("theirs.example.com", 60, "A", &["192.0.2.99"]);
    bind.set("7.2.0.192.in-addr.arpa", 60, "PTR", &["printer.example.com."]);
    plane.put([
        balancer("web", &["192.0.2.1", "2001:db8::1", "198.51.100.1"]),
        balancer("theirs", &["192.0.2.3"]),
        balancer("seven", &["192.0.2.7"]),
    ]);
    let mut controller = Controller::new(&plane, &format!("deletion: {{grace: 0s, brakeMinimum: 4}}\n{zones}"));
    let plan = controller.cli("plan").stdout;
    assert!(plan.contains("1.2.0.192.in-addr.arpa") && !plan.contains("3.2.0.192.in-addr.arpa"), "{plan}");
    controller.start();
    let pointers = || {
        let lines = [FOUR, SIX].into_iter().flat_map(|zone| bind.dump(zone));
        sorted(lines.filter_map(|line| {
            Some(format!("{} {}", line.split('.').next()?, line.split_once(" PTR ")?.1.replace(".example.com.", "")))
        }))
    };
    eventually_eq("the PTRs", pointers, ["1 web", "1 web", "7 printer"]);
    await_reason(&plane, "service/seven", "Published");
    assert!(controller.cli("explain 1.2.0.192.in-addr.arpa").stdout.contains("web.example.com"));

    plane.put([
        node("node-2", "10.0.0.2"),
        host_pod("api", "node-2", &["192.0.2.1"]).annotate(nameplate_intent::annotation::INTERNAL, "api.example.com"),
    ]);
    eventually_eq("the PTRs", pointers, ["1 api", "1 web", "7 printer"]);
    plane.put([node("node-1", "192.0.2.1")]);
    eventually_eq("the PTRs", pointers, ["1 node-1", "1 web", "7 printer"]);

    let writes = bind.counts().writes;
    controller.restart();
    await_names(&controller, "published", 7);
    assert_eq!(bind.counts().writes, writes);

    assert!(!bind.log().contains("3.2.0.192.in-addr.arpa"), "a name that is not ours had a PTR for a moment");

    let many: Vec<_> = (100..120).map(|last| format!("192.0.2.{last}")).collect();
    plane.put([balancer("web", &many.iter().map(String::as_str).collect::<Vec<_>>())]);
    eventually_eq("the PTRs", || pointers().len(), 22);
    plane.delete("service/web");
    eventually_eq("the PTRs", pointers, ["1 node-1", "7 printer"]);
}
