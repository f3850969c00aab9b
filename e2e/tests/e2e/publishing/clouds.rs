//! Cloudflare, Azure and Google through the whole controller, and through the commands.

use nameplate_e2e::{Command, chart, servers::Cloud};

use super::{company_dns::takes_over_from_external_dns, examples::example, *};

const PROXIED: &str = "external-dns.alpha.kubernetes.io/cloudflare-proxied";
const THEIR_ANNOTATIONS: &str = "externalDnsAnnotations: true";

fn theirs(name: &str, address: &str) -> Object {
    bare_balancer(name, &[address]).annotate("external-dns.alpha.kubernetes.io/hostname", &format!("{name}.{ZONE}"))
}

/// A proxied record has the TTL 1.
fn await_line(server: &Cloud, line: &str) {
    eventually(line, || server.dump(ZONE), |lines| lines.iter().any(|found| found == line));
}

#[test]
fn cloudflare_proxies_on_request_keeps_that_through_changes_and_then_rests() {
    let (server, plane) = (Cloud::cloudflare(ZONE), Plane::new());
    let controller = run(&plane, &server, THEIR_ANNOTATIONS, "resync: 1s");
    for address in ["192.0.2.1", "192.0.2.2"] {
        plane.put([
            theirs("web", address).annotate(PROXIED, "true"),
            balancer("kops", &[address]).annotate(PROXIED, "true"),
        ]);
        await_line(&server, &format!("web.example.com 1 A {address}"));
        await_line(&server, &format!("kops.example.com 1 A {address}"));
    }
    // Cloudflare has no TTL below 60.
    plane.put([balancer("quick", &["192.0.2.3"]).annotate(nameplate_intent::annotation::TTL, "5")]);
    await_line(&server, "quick.example.com 60 A 192.0.2.3");
    await_reason(&plane, "service/quick", "Published");
    // A mistyped value must not lay an address open.
    plane.put([
        theirs("web", "192.0.2.2").annotate(PROXIED, "ture"),
        balancer("kops", &["192.0.2.2"]).annotate(PROXIED, "ture"),
    ]);
    await_resync(&controller);
    let writes = server.counts().writes;
    await_resync(&controller);
    assert_eq!(server.counts().writes, writes);
    for name in ["web", "kops"] {
        await_line(&server, &format!("{name}.example.com 1 A 192.0.2.2"));
    }

    plane.put([
        theirs("web", "192.0.2.2").annotate(PROXIED, "false"),
        theirs("inner", "10.0.0.1").annotate(PROXIED, "true"),
    ]);
    await_line(&server, "web.example.com 60 A 192.0.2.2");
    await_warning(&plane, "service/inner", "Refused", &["a private address cannot be proxied"]);
    assert_eq!(server.values("inner.example.com", "A"), [""; 0]);
}

#[test]
fn cloudflare_keeps_an_adopted_name_as_proxied_as_it_was_whatever_the_zones_default() {
    for (by_default, found, new) in [(false, 1, 60), (true, 60, 1)] {
        let (server, plane) = (Cloud::cloudflare(ZONE), Plane::new());
        server.set("web.example.com", found, "A", &["192.0.2.1"]);
        server.set("a-web.example.com", 300, "TXT", &["\"heritage=external-dns,external-dns/owner=old\""]);
        plane.put([balancer("web", &["192.0.2.1"]), balancer("new", &["192.0.2.3"])]);
        let config = config(&server, "", "adopt: [{from: 'external-dns:old'}]");
        let config = config.replace("\"tokenFile\"", &format!("\"proxied\":{by_default},\"tokenFile\""));
        let mut controller = Controller::run(&plane, &config);
        await_reason(&plane, "service/web", "Published");
        await_line(&server, &format!("web.example.com {found} A 192.0.2.1"));
        await_line(&server, &format!("new.example.com {new} A 192.0.2.3"));
        controller.restart();
        plane.put([balancer("web", &["192.0.2.2"])]);
        await_line(&server, &format!("web.example.com {found} A 192.0.2.2"));
    }
}

#[test]
fn cloudflare_plan_counts_the_markers_and_warns_before_the_quota() {
    let (server, plane) = (Cloud::cloudflare(ZONE), Plane::new());
    server.faults(|faults| faults.quota = 200);
    let controller = Controller::new(&plane, &config(&server, "", ""));
    let plan = |names: std::ops::Range<u32>| {
        plane.put(names.map(|number| balancer(&format!("web-{number}"), &["192.0.2.1"])));
        controller.cli("plan").stdout
    };
    assert!(!plan(0..79).contains("quota"));
    assert!(plan(79..80).contains("would have 160, counting 80 new markers, so it is nearly full"));
    assert!(plan(80..101).contains("would have 202, counting 101 new markers, so some names would be refused"));
}

/// `doctor` tells a missing permission, a wrong zone and a wrong token apart.
fn doctor_names_the_cause(server: &Cloud, wrong_zone: &str, wrong_token: &str) {
    let (plane, right) = (Plane::new(), config(server, "", ""));
    let causes = ["lacks a permission", wrong_zone, wrong_token];
    let says_only = |config: &str, cause: usize| {
        let doctor = server.connect(Controller::new(&plane, config)).cli("doctor --only zones");
        assert_eq!(causes.map(|words| doctor.stdout.contains(words)), [0, 1, 2].map(|it| it == cause), "{doctor:?}");
    };
    server.faults(|faults| faults.is_read_only = true);
    says_only(&right, 0);
    says_only(&right.replace(ZONE, "example.org"), 1);
    fs::write(server.token_file(), "wrong").unwrap();
    says_only(&right, 2);
}

#[test]
fn cloudflare_is_adopted_and_diagnosed() {
    takes_over_from_external_dns(&Cloud::cloudflare(ZONE), "Cloudflare's zone");
    doctor_names_the_cause(&Cloud::cloudflare(ZONE), "check `name`", "does not take the token");
}

#[test]
fn azure_is_adopted_and_diagnosed() {
    takes_over_from_external_dns(&Cloud::azure(ZONE), "Azure DNS in");
    doctor_names_the_cause(&Cloud::azure_private(ZONE), "has no such zone", "no Azure token could be had");
}

#[test]
fn google_is_adopted_and_diagnosed() {
    takes_over_from_external_dns(&Cloud::google(ZONE), "the managed zone");
    doctor_names_the_cause(&Cloud::google(ZONE), "has no such managed zone", "no Google token could be had");
}

#[test]
fn the_examples_for_azure_google_and_a_role_render_with_their_identity() {
    for (name, words) in [
        ("azure", ["azure.workload.identity/use", "azure.workload.identity/client-id"]),
        ("google", ["iam.gke.io/gcp-service-account", "managedZone"]),
        ("route53-cross-account", ["eks.amazonaws.com/role-arn", "roleArn"]),
    ] {
        let helm = Command::new("helm").args(["template", "nameplate", &chart(), "-f", "-"]);
        let rendered = helm.stdin(example(name)).run().ok();
        assert!(words.iter().all(|word| rendered.contains(word)), "{name} lacks one of {words:?}");
    }
}
