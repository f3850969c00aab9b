//! DNSEndpoints and routes.

use super::*;
use crate::derive_with_details;

fn with_sources(policy: Value) -> Config {
    let zone = json!({"name": "example.com", "sources": ["dnsendpoints", "gateway", "traefik"], "builtin": {}});
    config(json!({"zones": [zone], "policies": Value::Array(vec![policy])}))
}

fn every_type() -> Config {
    with_sources(json!({"allowedTypes": ["A", "AAAA", "CNAME", "SRV", "TXT", "MX", "CAA", "NS", "PTR"]}))
}

/// Each entry is `NAME TYPE VALUE`, with a name relative to the zone.
fn records(entries: &[&str]) -> Manifest {
    let entry = |line: &&str| {
        let words: Vec<_> = line.splitn(3, ' ').collect();
        let name = format!("{}.example.com", words[0]).replace("@.", "");
        json!({"dnsName": name, "recordType": words[1], "targets": words[2..]})
    };
    manifest(Kind::DnsEndpoint, "records").set("spec.endpoints", entries.iter().map(entry).collect::<Value>())
}

#[test]
fn each_type_is_taken_as_people_write_it() {
    for entry in [
        "* A 192.0.2.1",
        "Shop AAAA 2001:DB8::1",
        "_acme-challenge.shop CNAME _x.ca.example.net.",
        "_imaps._tcp SRV 10 5 993 mail.example.com.",
        "@ MX 10  mail.example.com",
        "@ MX 0 .",
        "@ CAA 0 issue \"ca.example.net; account=7\"",
        "a._domainkey TXT \"v=DKIM1; \" \"p=abc\"",
        "lab NS ns.example.net.",
        "_ipp._tcp PTR printer.example.com",
    ] {
        assert_eq!(records(&[entry]).created(&every_type()), [], "{entry}");
    }
}

#[test]
fn a_bad_entry_is_refused_with_its_field_and_a_fix_and_gives_no_record() {
    for (entry, field, words) in [
        ("a_b A 192.0.2.1", "dnsName", "a-b.example.com"),
        ("a a 192.0.2.1", "recordType", "try \"A\""),
        ("a NAPTR x", "recordType", "use one of A, AAAA"),
        ("@ SOA ns.example.net. x. 1 1 1 1 1", "recordType", "belongs to the zone's server"),
        ("a A 2001:db8::1", "targets[0]", "use the type AAAA"),
        ("a CNAME 192.0.2.1", "targets[0]", "use the type A"),
        ("a MX mail.example.com", "targets[0]", "10 mail.example.com"),
        ("_a._tcp SRV 10 5 99999 a.example.com", "targets[0]", "10 5 443"),
        ("a CAA issue ca.example.net", "targets[0]", "0 issue"),
        ("@ NS ns.example.net", "dnsName", "apex"),
        ("* NS ns.example.net", "dnsName", "wildcard"),
        ("lab NS ns.lab.example.com", "targets[0]", "glue"),
        ("_nameplate NS ns.example.net", "dnsName", "ownership markers"),
        ("abc._NAMEPLATE TXT x", "dnsName", "ownership markers"),
        ("a TXT nameplate=1,owner=us,types=A", "targets[0]", "ownership marker"),
        ("a TXT \"heritage=\" \"external-dns,external-dns/owner=x\"", "targets[0]", "ownership marker"),
    ] {
        let findings = records(&[entry]).created(&every_type());
        assert_eq!(verdict(&findings), "deny dns-name", "{entry}: {findings:#?}");
        let text = findings[0].to_string();
        assert!(text.contains(&format!("spec.endpoints[0].{field}")) && text.contains(words), "{entry}: {text}");
        let (_, details) = derive_with_details(&every_type(), &records(&[entry]).object());
        assert!(details.records.iter().all(|request| request.left_alone), "{entry}");
    }
    let pointer = json!([{"dnsName": "192.0.2.5", "recordType": "PTR", "targets": ["a.example.com"]}]);
    assert_eq!(
        records(&[]).set("spec.endpoints", pointer).created(&every_type())[0].fix,
        "try \"5.2.0.192.in-addr.arpa\""
    );
    let findings = records(&["a CNAME b.example.net", "a TXT x"]).created(&every_type());
    assert!(findings[0].rule.contains("a CNAME must be alone"), "{findings:#?}");
}

#[test]
fn a_type_needs_the_namespaces_leave_and_audit_mode_only_warns() {
    let mx = records(&["a A 192.0.2.1", "a MX 10 mail.example.com"]);
    assert_eq!(verdict(&mx.created(&with_sources(json!({})))), "deny type-allowed");
    assert_eq!(derive_with_details(&with_sources(json!({})), &mx.object()).1.records.len(), 1);
    assert_eq!(verdict(&mx.created(&with_sources(json!({"mode": "audit"})))), "warn type-allowed");
}

#[test]
fn an_entry_with_a_routing_policy_or_a_proxy_is_left_alone_under_any_spelling() {
    let proxied = |prefix: &str| json!([{"name": format!("{prefix}/cloudflare-proxied"), "value": "true"}]);
    for (key, value) in [
        ("setIdentifier", json!("blue")),
        ("providerSpecific", json!([{"name": "aws/weight", "value": "1"}])),
        ("providerSpecific", proxied("external-dns.alpha.kubernetes.io")),
        ("providerSpecific", proxied("external-dns.kubernetes.io")),
    ] {
        let mut object = records(&["a A 192.0.2.1"]);
        object.json["spec"]["endpoints"][0][key] = value;
        let (derived, details) = derive_with_details(&every_type(), &object.object());
        assert!(details.records[0].left_alone && derived.findings[0].rule.contains("left alone"), "{derived:#?}");
    }
}

#[test]
fn a_routes_hosts_are_held_to_its_namespaces_policy_unless_it_serves_only_a_mesh() {
    let config = with_sources(json!({"allowedNames": ["{namespace}.example.com"]}));
    let route = |host: &str, parent: Value| {
        manifest(Kind::HttpRoute, "web")
            .set("spec", json!({"hostnames": [host], "parentRefs": Value::Array(vec![parent])}))
    };
    let gateway = || json!({"name": "public"});
    assert_eq!(route("a.team-a.example.com", gateway()).created(&config), []);
    assert_eq!(verdict(&route("shop.example.com", gateway()).created(&config)), "deny name-allowed");
    assert_eq!(route("shop.example.org", gateway()).created(&config), []);
    assert_eq!(route("shop.example.com", json!({"group": "", "kind": "Service", "name": "a"})).created(&config), []);
}
