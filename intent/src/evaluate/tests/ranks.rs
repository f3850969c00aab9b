//! `priority`, `needs-endpoints` and routing policies.

use super::*;
use crate::{
    annotation::{EXTERNAL, NEEDS_ENDPOINTS, PRIORITY},
    derive_with_details,
    ledger::{AnyPage, Holders},
};

fn service() -> Manifest {
    manifest(Kind::Service, "web").spec("type", "LoadBalancer")
}

fn named() -> Manifest {
    service().with(EXTERNAL, "www.example.com")
}

fn routing() -> Config {
    let routed = json!({"name": "example.com", "sources": ["annotations", "ingress", "dnsendpoints"], "route53": {"routingPolicies": true}});
    config(json!({"externalDnsAnnotations": true, "zones": [routed, {"name": "example.org", "builtin": {}}]}))
}

/// `annotations` are external-dns's, as `SUFFIX=VALUE,…`.
fn theirs(manifest: Manifest, annotations: &str) -> Manifest {
    let pairs = annotations.split(',').filter_map(|pair| pair.split_once('='));
    pairs.fold(manifest, |it, (key, value)| it.with(&format!("external-dns.alpha.kubernetes.io/{key}"), value))
}

fn said(manifest: &Manifest, config: &Config) -> String {
    let findings = manifest.created(config);
    format!("{}: {}", verdict(&findings), texts(&findings).join("\n"))
}

#[test]
fn a_priority_is_read_wherever_names_are_asked_for_and_a_bad_one_is_refused_with_the_fix() {
    let ingress = manifest(Kind::Ingress, "web").spec("rules", json!([{"host": "www.example.com"}]));
    let workload = manifest(Kind::DaemonSet, "web").spec("hostNetwork", true).with(EXTERNAL, "www.example.com");
    for manifest in [named(), ingress, workload] {
        let ranked = manifest.clone().with(PRIORITY, " -3 ");
        ranked.passes();
        assert_eq!(derive_with_details(&zoned(json!({})), &ranked.object()).1.priority, -3);
        manifest.clone().with(PRIORITY, "high").gets("deny priority", "try \"1\" to go before");
        manifest.with(PRIORITY, "2.5").gets("deny priority", "try \"2\"");
    }
    named().with("nameplate.dev/priorty", "1").gets("warn no-effect", "try nameplate.dev/priority");
    service().with(PRIORITY, "1").gets("warn no-effect", "only for the names in");
}

#[test]
fn needs_endpoints_is_for_a_service_whose_addresses_do_not_follow_them_already() {
    named().with(NEEDS_ENDPOINTS, "True").passes();
    named().with(NEEDS_ENDPOINTS, "yes").gets("deny needs-endpoints", "neither true nor false");
    manifest(Kind::Ingress, "web").with(NEEDS_ENDPOINTS, "true").gets("warn no-effect", "move it to a Service");
    service().spec("type", "ExternalName").with(NEEDS_ENDPOINTS, "true").gets("warn no-effect", "has no endpoints");
}

#[test]
fn a_routing_policy_is_checked_where_a_zone_takes_it_and_is_left_alone_elsewhere() {
    let weighted =
        |host: &str, weight| theirs(service(), &format!("hostname={host},set-identifier=blue,aws-weight={weight}"));
    assert_eq!(said(&weighted("www.example.com", "10"), &routing()), ": ");
    assert_eq!(
        said(&weighted("www.example.com", "300"), &routing()),
        "deny routing-policy: metadata.annotations[external-dns.alpha.kubernetes.io/aws-weight]: \"300\" is not a whole \
         number from 0 to 255, so the names are left as they are; try \"100\" [routing-policy]"
    );
    assert!(
        said(&weighted("www.example.org", "10"), &routing())
            .contains("in zone example.org, which lacks route53.routing")
    );
    let without = zoned(json!({"externalDnsAnnotations": true}));
    assert!(said(&weighted("www.example.com", "300"), &without).starts_with("warn no-effect, warn no-effect: "));

    let cname = theirs(service(), "hostname=www.example.com,set-identifier=a,aws-multi-value-answer=,target=lb.test");
    assert!(said(&cname, &routing()).starts_with("deny routing-policy: "));
    let nearby = theirs(service(), "hostname=www.example.com,set-identifier=a,aws-geoproximity-region=eu-west-1");
    assert!(!said(&nearby, &routing()).contains("deny"), "{}", said(&nearby, &routing()));
}

#[test]
fn the_entries_of_a_dns_endpoint_each_have_their_own_policy() {
    let entry = |identifier: &str, weight: &str| {
        let properties = json!([{"name": "aws/weight", "value": weight}]);
        json!({"dnsName": "www.example.com", "recordType": "CNAME", "targets": [format!("{identifier}.test")], "setIdentifier": identifier, "providerSpecific": properties})
    };
    let of = |entries: Value| manifest(Kind::DnsEndpoint, "web").spec("endpoints", entries);
    let both = of(json!([entry("blue", "90"), entry("green", "10")]));
    assert_eq!(said(&both, &routing()), ": ");
    let records = derive_with_details(&routing(), &both.object()).1.records;
    assert_eq!(
        texts(records.iter().filter_map(|it| it.routing.as_ref())),
        ["set \"blue\", weight 90", "set \"green\", weight 10"]
    );
    let bad = said(&of(json!([entry("blue", "x")])), &routing());
    assert!(bad.starts_with("deny routing-policy: spec.endpoints[0].providerSpecific[0].value: \"x\" is not"), "{bad}");
}

#[test]
fn a_set_at_another_namespaces_name_is_refused() {
    let entry =
        json!({"name": "www.example.com", "set": "blue", "source": "annotations", "holder": {"namespace": "shop"}});
    let page = json!({"v": 2, "zone": "example.com", "config": "", "adoption": "", "sets": [entry]});
    let mut holders = Holders::default();
    holders.apply_any("page-v2-0", AnyPage::parse("page-v2-0", &page.to_string()).unwrap());
    for annotations in ["", ",set-identifier=blue,aws-weight=1", ",set-identifier=green,aws-weight=1"] {
        let rival = theirs(service(), &format!("hostname=www.example.com{annotations}")).object();
        assert_eq!(
            verdict(&crate::admit(&routing(), &rival, None, Some(&holders))),
            "deny name-taken",
            "{annotations}"
        );
    }
}
