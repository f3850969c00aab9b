use serde_json::json;

use super::*;
use crate::{
    Fqdn, Intent,
    annotation::{
        EXTERNAL, TTL,
        external_dns::{Access, PREFIXES, Target},
    },
};

fn on() -> Config {
    zoned(json!({"externalDnsAnnotations": true, "policies": [{"allowedNames": ["example.com"]}]}))
}

fn balancer() -> Manifest {
    manifest(Kind::Service, "web").set("spec.type", "LoadBalancer").theirs("hostname", "web.example.com")
}

fn ingress() -> Manifest {
    let ingress = manifest(Kind::Ingress, "web").set("spec.rules", json!([{"host": "rule.example.com"}]));
    ingress.set("spec.tls", json!([{"hosts": ["tls.example.com", "rule.example.com"]}]))
}

fn texts(names: &[Fqdn]) -> Vec<&str> {
    names.iter().map(Fqdn::as_str).collect()
}

impl Manifest {
    fn theirs(self, suffix: &str, value: &str) -> Self {
        self.with(&format!("{}{suffix}", PREFIXES[1]), value)
    }

    fn hostnames(&self) -> Vec<String> {
        let asked = self.derived(&on()).intent.external_dns.filter(|asked| !asked.left_alone).unwrap_or_default();
        asked.hostnames.iter().map(Fqdn::to_string).collect()
    }

    #[track_caller]
    fn draws(&self, expected: &str, words: &str) -> &Self {
        let findings = self.created(&on());
        assert_eq!(verdict(&findings), expected, "{findings:#?}");
        assert!(findings.iter().all(|finding| finding.to_string().contains(words)), "{words:?} in {findings:#?}");
        self
    }
}

#[test]
fn are_read_under_both_prefixes_and_only_when_asked() {
    for prefix in PREFIXES {
        let pod = pod().with(&format!("{prefix}hostname"), " A.example.com., b.example.com");
        assert_eq!(pod.draws("", "").hostnames(), ["a.example.com", "b.example.com"]);
        assert_eq!(pod.derived(&zoned(json!({}))), Derived::default());
    }
    let both = balancer().with(&format!("{}hostname", PREFIXES[0]), "new.example.com");
    assert_eq!(both.draws("warn no-effect", "says otherwise").hostnames(), ["new.example.com"]);
}

#[test]
fn names_go_through_our_checks() {
    let with = |names| balancer().theirs("hostname", names);
    assert_eq!(
        with("a_b.example.com,ok.example.com").draws("deny dns-name", "try \"a-b.example.com\"").hostnames(),
        ["ok.example.com"]
    );
    assert!(with("a.example.org").draws("deny name-allowed", "outside the names").hostnames().is_empty());
    pod().theirs("hostname", "{pod}.example.com").draws("deny dns-name", "placeholder");
    ingress()
        .theirs("hostname", "a.example.org")
        .draws("deny name-allowed", "external-dns.alpha.kubernetes.io/hostname");
}

#[test]
fn a_cluster_ip_has_no_external_address() {
    let service = balancer().set("spec.type", "ClusterIP");
    assert!(service.draws("warn no-effect", "use internal-hostname").hostnames().is_empty());
    assert_eq!(service.clone().theirs("target", "192.0.2.1").draws("", "").hostnames().len(), 1);
    assert_eq!(service.set("spec.clusterIP", "None").draws("", "").hostnames().len(), 1);
}

#[test]
fn a_bad_target_withholds_the_names() {
    let asked = balancer().theirs("target", "192.0.2.1, _x.LB.test.").derived(&on()).intent.external_dns.unwrap();
    assert_eq!(asked.targets, [Target::Address([192, 0, 2, 1].into()), Target::Host("_x.lb.test".parse().unwrap())]);
    for targets in ["a.test,b.test", "a.test,192.0.2.1"] {
        balancer().theirs("target", targets).draws("warn no-effect", "beside other targets");
    }
    for target in ["192.0.2.256", "http://lb.test", "*.lb.test", "192.0.2.1 192.0.2.2"] {
        assert!(balancer().theirs("target", target).draws("deny dns-name", "list IP addresses").hostnames().is_empty());
    }
}

#[test]
fn a_name_that_is_its_own_target_or_a_target_of_one_label_draws_a_warning() {
    let external_name = |name| balancer().set("spec.type", "ExternalName").set("spec.externalName", name);
    for looped in [
        balancer().theirs("target", "WEB.example.com."),
        balancer().theirs("target", "z.test,web.example.com").theirs("controller", "dns-controller"),
        external_name("web.example.com."),
        ingress().theirs("target", "tls.example.com"),
    ] {
        let findings = looped.created(&on());
        let found = findings.iter().find(|finding| finding.to_string().contains("its own target")).unwrap();
        assert_eq!((&*verdict(std::slice::from_ref(found)), found.withheld), ("warn cname-loop", true));
    }
    balancer().theirs("target", "lb.example.com").with(EXTERNAL, "lb.example.com").draws("", "");
    for short in [balancer().theirs("target", "lb"), balancer().theirs("target", "LB."), external_name("lb")] {
        assert_eq!(short.draws("warn single-label", "has one label").hostnames().len(), 1);
    }
    external_name("192.0.2.18").draws("", "");
    assert!(external_name("192.0.2.256").draws("deny dns-name", "spec.externalName").hostnames().is_empty());
}

#[test]
fn record_type_ptr_warns_and_keeps_no_name_back() {
    for value in ["ptr", "PTR"] {
        let service = balancer().theirs("record-type", value);
        assert_eq!(service.draws("warn no-effect", "source reverse").hostnames(), ["web.example.com"]);
    }
    assert!(balancer().theirs("record-type", "MX").draws("warn no-effect", "left alone").hostnames().is_empty());
}

#[test]
fn an_object_past_a_bound_is_refused() {
    let names = |count| (0..count).map(|at| format!("n{at}.example.com")).collect::<Vec<_>>().join(",");
    let addresses = |count| (0..count).map(|at| format!("10.0.{}.{}", at / 256, at % 256)).collect::<Vec<_>>();
    let sized =
        |hosts, count| balancer().theirs("hostname", &names(hosts)).theirs("target", &addresses(count).join(","));
    sized(5000, 50).draws("", "");
    sized(250, 1000).draws("", "");
    for (object, words) in [
        (sized(4000, 4000), "has 4000 targets, and one object may have 1000"),
        (sized(251, 1000), "may have 250000 records"),
        (balancer().theirs("hostname", &names(300)).set("spec.externalIPs", addresses(900)), "spec.externalIPs"),
        (balancer().with(EXTERNAL, &names(5000)), "5001 names, and one object may have 5000"),
        (ingress().theirs("hostname", &names(4999)), "5001 names"),
    ] {
        assert!(object.draws("deny object-size", words).derived(&on()).findings[0].leaves_names_alone());
    }
    let others: Vec<_> = (0..6000).map(|at| json!({"host": format!("n{at}.example.org")})).collect();
    ingress().set("spec.rules", others).draws("", "");
}

#[test]
fn a_ttl_reads_as_theirs_does_and_the_lowest_wins() {
    let ttl = |service: Manifest| service.derived(&on()).intent.ttl;
    assert_eq!(ttl(balancer().theirs("ttl", "1.5s")), Some(1));
    assert_eq!(ttl(balancer().theirs("ttl", "10m").with(TTL, "30")), Some(30));
    assert_eq!(balancer().theirs("ttl", "0").draws("deny ttl", "less than one second").hostnames().len(), 1);
}

#[test]
fn an_object_for_another_controller_keeps_only_our_own_names() {
    let service = balancer().theirs("controller", "other").theirs("alias", "true").with(EXTERNAL, "own.example.com");
    let Intent { external, external_dns, .. } = service.draws("", "").derived(&on()).intent;
    assert_eq!((texts(&external), external_dns), (vec!["own.example.com"], None));
    assert_eq!(balancer().theirs("controller", "dns-controller").hostnames().len(), 1);
    assert_eq!(ingress().theirs("controller", "other").derived(&on()).intent.external, []);
}

#[test]
fn unsupported_keys_warn_and_those_that_change_records_leave_the_names_alone() {
    for (suffix, value) in [("alias", "true"), ("cloudflare-proxied", "false"), ("hostnmae", "x")] {
        assert_eq!(balancer().theirs(suffix, value).draws("warn no-effect", "is ignored").hostnames().len(), 1);
    }
    for (suffix, value) in [("set-identifier", "blue"), ("aws-weight", "0"), ("cloudflare-proxied", "true")] {
        assert!(balancer().theirs(suffix, value).draws("warn no-effect", "left alone").hostnames().is_empty());
        let derived = ingress().theirs(suffix, value).derived(&on());
        assert!(derived.intent.external_dns.unwrap().left_alone && derived.findings[0].withheld);
    }
}

#[test]
fn choices_and_places_are_checked() {
    let access = |value| balancer().theirs("access", value);
    assert_eq!(access("private").derived(&on()).intent.external_dns.unwrap().access, Some(Access::Private));
    access("Private").draws("warn no-effect", "use \"public\" or \"private\"");
    pod().theirs("access", "public").draws("warn no-effect", "move it to a Service");
    let annotations = json!({"external-dns.kubernetes.io/hostname": "a.example.com"});
    manifest(Kind::Deployment, "web")
        .set("metadata.annotations", annotations)
        .draws("warn no-effect", "move it to spec.template");
}

#[test]
fn an_ingress_takes_its_hosts_from_the_sources_that_it_names() {
    assert_eq!(texts(&ingress().derived(&zoned(json!({}))).intent.external), ["rule.example.com"]);
    let annotated = ingress().theirs("hostname", "own.example.com");
    assert_eq!(annotated.derived(&on()).intent.external.len(), 3);
    for (source, expected) in [
        ("Annotation-Only", &["own.example.com"][..]),
        ("defined-hosts-only", &["rule.example.com", "tls.example.com"]),
        ("both", &[]),
    ] {
        let derived = annotated.clone().theirs("ingress-hostname-source", source).derived(&on());
        assert_eq!(
            (texts(&derived.intent.external), derived.findings.len()),
            (expected.to_vec(), usize::from(expected.is_empty()))
        );
    }
}

#[test]
fn cloudflare_proxied_is_read_only_where_a_zone_can_proxy() {
    let zones =
        json!([{"name": "example.com", "cloudflare": {"tokenFile": "t"}}, {"name": "example.org", "route53": {}}]);
    let config = Config::from_value(json!({"externalDnsAnnotations": true, "zones": zones})).unwrap();
    let judged = |host: &str, value: &str| {
        let service = balancer().theirs("hostname", host).theirs("cloudflare-proxied", value);
        let findings = service.created(&config);
        (verdict(&findings), findings.iter().map(ToString::to_string).collect::<String>())
    };
    for value in ["true", " False ", "1", "t"] {
        assert_eq!(judged("web.example.com", value).0, "", "{value}");
    }
    let (verdict, text) = judged("web.example.com", "yes");
    assert!(verdict.ends_with("proxied") && text.contains("is neither true nor false"), "{verdict}: {text}");
    assert!(judged("web.example.org", "true").1.contains("which is not Cloudflare's"));
    assert_eq!(judged("web.example.org", "false").0, "");
}
