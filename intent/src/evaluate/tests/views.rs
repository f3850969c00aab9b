use super::*;
use crate::annotation::{EXTERNAL, VIEW};

fn ingress(host: &str) -> Manifest {
    manifest(Kind::Ingress, "shop").set("spec.rules", json!([{"host": host}]))
}

#[test]
fn a_view_is_internal_or_external_and_only_on_an_ingress() {
    let viewed = |view| ingress("a.example.com").with(VIEW, view);
    viewed("external").passes();
    viewed("internal")
        .gets("warn no-effect", "does not hide a.example.com, because its zone, example.com, has view: both");
    for view in ["Internal", "private", "both", ""] {
        viewed(view).gets("deny view", "use \"internal\" or \"external\"");
    }
    manifest(Kind::Service, "shop").with(VIEW, "internal").gets("warn no-effect", "move it to an Ingress");
}

#[test]
fn a_host_that_its_view_has_no_zone_for_is_reported() {
    let zone = json!({"name": "example.com", "view": "internal", "sources": ["ingress"], "builtin": {}});
    let config = config(json!({"zones": [zone]}));
    assert_eq!(ingress("a.example.com").with(VIEW, "internal").created(&config), []);
    let findings = ingress("a.example.com").with(VIEW, "external").created(&config);
    assert_eq!(
        texts(findings.iter().map(|it| &it.rule)),
        ["is not published, because no zone with the external view contains it"]
    );
}

#[test]
fn a_reverse_zone_loads_with_a_warning_and_takes_only_cnames() {
    let zones = ["2.0.192.in-addr.arpa", "8.b.d.0.1.0.0.2.IP6.arpa.", "in-addr.arpa.example.com", "home.arpa"];
    let zones = zones.map(|name| json!({"name": name, "sources": ["nodes", "annotations"], "builtin": {}}));
    let config = config(json!({"externalDnsAnnotations": true, "zones": zones}));
    let warnings = config.warnings();
    assert_eq!(texts(warnings.iter().map(|warning| &warning.path)), ["zones[0].sources", "zones[1].sources"]);
    assert!(warnings[0].message.contains("source reverse"), "{warnings:?}");

    let service = manifest(Kind::Service, "shop").set("spec.type", "LoadBalancer");
    let Derived { intent, findings, .. } = service.clone().with(EXTERNAL, "1.2.0.192.in-addr.arpa").derived(&config);
    assert!(intent.external.is_empty() && findings[0].is_unrouted() && findings[0].fix.contains("source reverse"));
    let delegated = service
        .with("external-dns.kubernetes.io/hostname", "1.2.0.192.in-addr.arpa")
        .with("external-dns.kubernetes.io/target", "1.rev.example.net");
    assert_eq!(delegated.created(&config), []);
}
