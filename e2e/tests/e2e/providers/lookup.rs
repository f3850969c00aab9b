//! How the host in `server` or `url` is looked up, with the resolver settings of a pod.

use std::fs;

use nameplate_e2e::{
    Command, scratch,
    servers::{NameServer, Sidecar},
};

use super::*;

const RESOLVER: &str = "127.0.53.1";
const SETTINGS: &str = "search ns.svc.cluster.local svc.cluster.local cluster.local apps.example.org example.org";
/// Nothing listens there.
const TENANT: &str = "127.0.53.99";

/// The resolver's settings belong to the process, so this test runs itself again with a file of its own mounted over them.
#[test]
fn a_wildcard_on_the_search_path_never_answers_for_a_server() {
    if let Ok(zones) = std::env::var("ZONES") {
        for zone in zones.lines() {
            let snapshot = Client::open(zone, None).snapshot(None);
            if zone.contains("missing") {
                assert_error(snapshot, ErrorKind::Unreachable, &["missing", "neither a Service nor a full name"]);
            } else {
                assert_eq!(snapshot, Ok(Snapshot::Listed(BTreeMap::new())), "{zone}");
            }
        }
        return;
    }
    let resolver = NameServer::knot(&["example.org", "cluster.local"]).at(format!("{RESOLVER}:53").parse().unwrap());
    let (resolver, bind, sidecar) = (resolver.start(), NameServer::bind(&[ZONE]).start(), Sidecar::start(&[ZONE]));
    resolver.set("*.apps.example.org", 60, "A", &[TENANT]);
    resolver.set("ns1.example.org", 60, "A", &["127.0.0.1"]);
    resolver.update("cluster.local", "add dns.ns.svc.cluster.local 60 A 127.0.0.1");
    let hosts = ["ns1.example.org", "ns1.example.org.", "ns1", "dns", "dns.ns", "dns.ns.svc", "localhost"];
    let zones = (hosts.iter().chain(&["missing.example.org", "missing"]))
        .flat_map(|host| [bind.zone(ZONE, ""), sidecar.zone(ZONE, "")].map(|zone| zone.replace("127.0.0.1", host)));

    let settings = scratch("resolver").join("resolv.conf");
    fs::write(&settings, format!("nameserver {RESOLVER}\n{SETTINGS}\noptions ndots:5\n")).unwrap();
    let test = Command::new("unshare").args("--mount sh -c").arg(r#"mount --bind "$0" /etc/resolv.conf && exec "$@""#);
    let test = test.arg(settings).arg(std::env::current_exe().unwrap());
    let test = test.arg("--exact").arg(std::thread::current().name().unwrap());
    assert_says(&test.env("ZONES", zones.collect::<Vec<_>>().join("\n")).run().ok(), &["1 passed"]);
}
