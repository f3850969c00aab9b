//! The clouds' stand-ins under the vendors' own Python SDKs, whose requests ours must equal.

use nameplate_e2e::{Command, repository, servers::Cloud};

use super::*;

/// What the scripts in e2e/sdks make, in their order. Each set is at the name of its type.
const SETS: [&str; 9] = [
    "A 192.0.2.1",
    "AAAA 2001:db8::1",
    "CNAME lb.example.net",
    "MX 10 mx.example.net",
    "PTR a.example.net",
    "SRV 1 2 3 a.example.net",
    "TXT v=spf1 -all",
    "CAA 0 issue ca.example.net",
    "NS ns.example.net",
];

fn compare(start: fn(&str) -> Cloud, key: &str, sets: &[&str]) {
    let (ours, theirs) = (start(ZONE), start(ZONE));
    for cloud in [&ours, &theirs] {
        cloud.faults(|faults| faults.page = 3);
    }
    let mut client = Client::of(&ours, "sources: [dnsendpoints]");
    let mut put = |kind: &str, set: &str| {
        let name = fqdn(&format!("{}.{ZONE}", kind.to_lowercase()));
        client.put(&name, Type::parse(kind).unwrap(), records(set).into_values().next());
    };
    for set in sets {
        put(set.split(' ').next().unwrap(), &format!("60 {set}"));
    }
    put("A", "60 A 192.0.2.2");
    put("A", "");

    let python = Command::new(std::env::var("NAMEPLATE_SDK_PYTHON").unwrap()).arg("-B");
    let script = python.arg(repository(format!("e2e/sdks/check_{key}.py")));
    let script = script.arg(theirs.provider(ZONE)[key].to_string()).arg(theirs.token());
    theirs.env().into_iter().fold(script, |script, (name, value)| script.env(name, value)).run().ok();
    assert_eq!(ours.dump(ZONE), theirs.dump(ZONE));
    let ([writes, reads], [their_writes, their_reads]) = (ours.requests(), theirs.requests());
    assert_eq!((writes.len(), &writes), (sets.len() + 2, &their_writes));
    let unknown: Vec<_> = reads.iter().filter(|read| !their_reads.contains(read)).collect();
    assert!(unknown.is_empty(), "{unknown:#?} are not among {their_reads:#?}");
}

#[test]
#[ignore = "make servers"]
fn cloudflare() {
    compare(Cloud::cloudflare, "cloudflare", &SETS);
}

#[test]
#[ignore = "make servers"]
fn azure() {
    compare(Cloud::azure, "azure", &SETS);
}

#[test]
#[ignore = "make servers"]
fn azure_private() {
    compare(Cloud::azure_private, "azure", &SETS[..7]);
}

#[test]
#[ignore = "make servers"]
fn google() {
    compare(Cloud::google, "google", &SETS);
}
