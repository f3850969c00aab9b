//! The config, and the names that the test publishes.

use nameplate_e2e::{
    Object, RELEASE_NAMESPACE, RecordType,
    RecordType::{A, AAAA, CNAME, MX, PTR, SRV},
    json,
    servers::{NameServer, Server},
};
use nameplate_intent::annotation::{EXTERNAL, HOSTNAME, INTERNAL, PER_ENDPOINT, PRIORITY, SHARE_WITH, SUBDOMAIN, TTL};

use super::Version;
use crate::publishing::{bare_balancer, host_pod, ingress, node_port};

/// The zone on BIND.
pub const REMOTE: &str = "example.com";
/// The reverse zone on BIND.
pub const REVERSE: &str = "113.0.203.in-addr.arpa";
/// The zone that the controller answers for.
pub const BUILTIN: &str = "builtin.test";
pub const OWNER: &str = "compat";
/// Every churned name has this in it, and no other name does.
pub const CHURNED: &str = "churn";
/// The namespace of objects that name none is `default`. This one sorts before it, so it would win a tie.
pub const RIVAL: &str = "canary";
/// The only Node that NodePort Services point at.
const WORKER: &str = "worker";

/// The released version refuses keys and sources that it does not know, so a rollback takes those out, as Helm's does.
///
/// The churn alone would trip the brake at its default. The grace keeps some names on their way out at each switch,
/// which a version would hold if it took the config for a changed one.
pub fn config(bind: &NameServer, has_later_sources: bool) -> String {
    let (sources, reverse, policies) = if has_later_sources {
        (
            ", gateway, dnsendpoints",
            format!(", {}", bind.zone(REVERSE, "sources: [reverse]")),
            "{namespaces: ['*'], allowedTypes: [MX]}",
        )
    } else {
        Default::default()
    };
    let remote = bind.zone(REMOTE, &format!("sources: [headless, annotations, ingress, nodes{sources}], resync: 1s"));
    format!(
        "owner: {OWNER}\n\
         externalDnsAnnotations: true\n\
         deletion: {{grace: 2s, brakeMinimum: 100000}}\n\
         policies: [{policies}]\n\
         zones: [{remote}, {{name: {BUILTIN}, sources: [headless, annotations], builtin: {{}}}}{reverse}]"
    )
}

/// A route's name, an MX and a PTR, which need the later sources, and a name with a claim that stands by.
pub fn of_later_sources() -> Vec<Case> {
    let (host, mail) = (format!("route.{REMOTE}"), format!("mail.{REMOTE}"));
    let route =
        Case::new([Object::gateway("public", &["203.0.113.1"]), Object::route("route", &[&host], "default/public")]);
    let route = route.gives(&host, A, &["203.0.113.1"]).gives(&format!("1.{REVERSE}"), PTR, &[&format!("{host}.")]);
    // It stands at a name whose address the released version looks after.
    let service = bare_balancer("mail", &["192.0.2.25"]).annotate(EXTERNAL, &mail);
    let mx = Case::new([service, Object::dns_endpoint("mail", &[&format!("{mail} MX 10 mx.example.net")])]);
    let mx = mx.gives(&mail, A, &["192.0.2.25"]);
    // The released version would pool the two.
    let ranked = |name, address| bare_balancer(name, &[address]).annotate(EXTERNAL, &format!("ranked.{REMOTE}"));
    let standby = ranked("standby", "192.0.2.27").annotate(PRIORITY, "-1");
    let ranked =
        Case::new([standby, ranked("ranked", "192.0.2.26")]).gives(&format!("ranked.{REMOTE}"), A, &["192.0.2.26"]);
    [route, ranked, mx.gives(&mail, MX, &["10 mx.example.net."])].map(|case| Case { is_later: true, ..case }).into()
}

/// Some objects, and the records that they must lead to.
#[derive(Default)]
pub struct Case {
    /// Each of these that is an annotated pod or Service must have the reason `Published`.
    pub objects: Vec<Object>,
    /// These are older than the objects, but get their annotations only afterwards. Each must get `NameTaken`.
    pub rivals: Vec<Object>,
    pub records: Vec<RecordSet>,
    /// Whether its names are stored in format 2. The released version reports those as someone else's, so only their
    /// records must stay, and not their objects' conditions.
    pub is_later: bool,
}

#[derive(Clone, Debug)]
pub struct RecordSet {
    pub name: String,
    pub kind: RecordType,
    /// As a zone file has them, sorted.
    pub values: Vec<String>,
}

impl Case {
    fn new(objects: impl Into<Vec<Object>>) -> Self {
        Self { objects: objects.into(), ..Self::default() }
    }

    fn against(mut self, rival: Object) -> Self {
        self.rivals.push(rival);
        self
    }

    fn gives(mut self, name: &str, kind: RecordType, values: &[&str]) -> Self {
        let mut values: Vec<_> = values.iter().map(ToString::to_string).collect();
        values.sort();
        self.records.push(RecordSet { name: name.into(), kind, values });
        self
    }
}

impl RecordSet {
    pub fn is_remote(&self) -> bool {
        !self.name.ends_with(BUILTIN)
    }
}

/// One name of every kind, for `version` to publish. A new kind of name gets a case here.
///
/// Each version publishes its own copy, so every name and object has the version in its name. A kind that the released
/// version cannot publish belongs in the list for [`Version::Current`] alone.
pub fn steady(version: Version) -> Vec<Case> {
    let own = |name: &str| format!("{name}-{version:?}").to_lowercase();
    let host = |name: &str| format!("{}.{REMOTE}", own(name));
    let builtin = |name: &str| format!("{}.{BUILTIN}", own(name));
    let balancer = |name: &str, targets: &[&str]| bare_balancer(&own(name), targets).annotate(EXTERNAL, &host(name));
    let rival = |object: Object| object.set("/metadata/namespace", RIVAL);
    let wildcard = format!("*.{}", host("wildcard"));
    let mut cases =
        vec![
            // A headless Service, with SRV records.
            headless(&own("db"), "10.1.0.1"),
            // A pod on the host's network, in both views.
            Case::new([host_pod(&own("pod"), WORKER, &["10.0.0.1"])
                .annotate(INTERNAL, &host("pod-inside"))
                .annotate(EXTERNAL, &host("pod-outside"))])
            .gives(&host("pod-inside"), A, &["10.0.0.1"])
            .gives(&host("pod-outside"), A, &["198.51.100.1"]),
            // A LoadBalancer Service, with both families and a TTL of its own.
            Case::new([balancer("balancer", &["192.0.2.1", "2001:db8::1"]).annotate(TTL, "17")])
                .gives(&host("balancer"), A, &["192.0.2.1"])
                .gives(&host("balancer"), AAAA, &["2001:db8::1"]),
            // A NodePort Service.
            Case::new([node_port(&own("port")).annotate(EXTERNAL, &host("port"))]).gives(
                &host("port"),
                A,
                &["198.51.100.1"],
            ),
            // A CNAME.
            Case::new([balancer("cname", &["lb.example.net"])]).gives(&host("cname"), CNAME, &["lb.example.net."]),
            // A wildcard.
            Case::new([balancer("wildcard", &["192.0.2.2"]).annotate(EXTERNAL, &wildcard)]).gives(
                &wildcard,
                A,
                &["192.0.2.2"],
            ),
            // A name that two namespaces share.
            Case::new([
                balancer("shared", &["192.0.2.3"]).annotate(SHARE_WITH, RIVAL),
                rival(balancer("shared", &["192.0.2.4"])),
            ])
            .gives(&host("shared"), A, &["192.0.2.3", "192.0.2.4"]),
            // A name whose holder is not the oldest claim, which only the ledger can tell.
            Case::new([balancer("contested", &["192.0.2.5"])])
                .against(rival(balancer("contested", &["192.0.2.6"])))
                .gives(&host("contested"), A, &["192.0.2.5"]),
            // The same in the built-in zone.
            Case::new([balancer("local", &["192.0.2.7"]).annotate(EXTERNAL, &builtin("local"))])
                .against(rival(balancer("local", &["192.0.2.8"]).annotate(EXTERNAL, &builtin("local"))))
                .gives(&builtin("local"), A, &["192.0.2.7"]),
            // external-dns's annotations, under both of its prefixes.
            Case::new([bare_balancer(&own("theirs"), &["192.0.2.9"])
                .annotate("external-dns.alpha.kubernetes.io/hostname", &host("theirs"))
                .annotate("external-dns.kubernetes.io/target", "192.0.2.10")
                .annotate("external-dns.kubernetes.io/ttl", "2m")])
            .gives(&host("theirs"), A, &["192.0.2.10"]),
            // An Ingress.
            Case::new([ingress(&own("ingress"), &[&host("ingress")], &["192.0.2.11"])]).gives(
                &host("ingress"),
                A,
                &["192.0.2.11"],
            ),
            // A Node's own name, and another that it reports.
            Case::new([control_node(&own("node"), &[("InternalIP", "10.0.0.2"), ("InternalDNS", &host("reported"))])])
                .gives(&host("node"), A, &["10.0.0.2"])
                .gives(&host("reported"), A, &["10.0.0.2"]),
        ];
    if version == Version::Current {
        // An ExternalName that is an address, which the released version would turn into a CNAME.
        let spec = json!({"type": "ExternalName", "externalName": "192.0.2.12"});
        let service = Object::new("Service", &own("address")).set("/spec", spec);
        let service = service.annotate("external-dns.kubernetes.io/hostname", &host("address"));
        cases.push(Case { is_later: true, ..Case::new([service]).gives(&host("address"), A, &["192.0.2.12"]) });

        // A target that the released version would replace with the other Ingress's address.
        let site = |name| ingress(&own(name), &[&host("tunnel")], &["192.0.2.13"]);
        let tunnel = site("tunnel").annotate("external-dns.kubernetes.io/target", "tunnel.example.net");
        let case = Case::new([tunnel, site("origin")]).gives(&host("tunnel"), CNAME, &["tunnel.example.net."]);
        cases.push(Case { is_later: true, ..case });

        // A name that the released version would freeze.
        let service = bare_balancer(&own("ptr"), &["192.0.2.14"])
            .annotate("external-dns.kubernetes.io/hostname", &host("ptr"))
            .annotate("external-dns.kubernetes.io/record-type", "ptr");
        cases.push(Case { is_later: true, ..Case::new([service]).gives(&host("ptr"), A, &["192.0.2.14"]) });

        // Names for each endpoint, and one by an ordinal, none of which the released version knows.
        let (mut case, name) = (headless(&own("brokers"), "10.1.0.2"), host("brokers"));
        case.objects[0] = case.objects[0].clone().annotate(EXTERNAL, &name).annotate(PER_ENDPOINT, "true");
        // Each Service is waited for as it is stored, and this one is published only once it has a pod.
        case.objects.reverse();
        let case = case.gives(&name, A, &["10.1.0.2"]).gives(&format!("first.{name}"), A, &["10.1.0.2"]);
        cases.push(Case {
            is_later: true,
            ..case.gives(&format!("_http._tcp.{name}"), SRV, &[&format!("0 100 80 first.{name}.")])
        });
        let pod = host_pod(&own("indexed"), WORKER, &["10.0.0.1"]).label("apps.kubernetes.io/pod-index", "7");
        let case = Case::new([pod.annotate(INTERNAL, &host("n{ordinal}"))]).gives(&host("n7"), A, &["10.0.0.1"]);
        cases.push(Case { is_later: true, ..case });
    }
    cases
}

/// The Node on which every pod runs.
pub fn worker() -> Case {
    let node = Object::node(WORKER, &[("InternalIP", "10.0.0.1"), ("ExternalIP", "198.51.100.1")]);
    Case::new([node]).gives(&format!("{WORKER}.{REMOTE}"), A, &["10.0.0.1"])
}

/// The churned object of this number, as it is made or as it is after its change. The kinds take turns.
pub fn churned(number: u16, is_changed: bool) -> Case {
    let name = format!("{CHURNED}-{number}");
    let (host, builtin) = (format!("{name}.{REMOTE}"), format!("{name}.{BUILTIN}"));
    let [high, low] = number.to_be_bytes();
    let address = &*format!("10.{}.{high}.{low}", if is_changed { 3 } else { 2 });
    let balancer = |host| bare_balancer(&name, &[address]).annotate(EXTERNAL, host);
    match number % 5 {
        0 => Case::new([balancer(&host)]).gives(&host, A, &[address]),
        1 => Case::new([balancer(&builtin)]).gives(&builtin, A, &[address]),
        2 => Case::new([ingress(&name, &[&host], &[address])]).gives(&host, A, &[address]),
        3 => Case::new([control_node(&name, &[("InternalIP", address)])]).gives(&host, A, &[address]),
        _ => headless(&name, address),
    }
}

/// Gives two names a marker that neither version understands, and returns the objects that go with them: a page of
/// the ledger that is for no zone of the config, and a Service that asks for one of the names. Nothing wants the other.
pub fn plant_from_a_later_release(bind: &NameServer) -> (Case, [Object; 2]) {
    let [unwanted, wanted] = ["later-unwanted", "later-wanted"].map(|label| format!("{label}.{REMOTE}"));
    let mut case = Case::default();
    for name in [&unwanted, &wanted] {
        let place = nameplate_controller::marker::place(&name.parse().unwrap(), &REMOTE.parse().unwrap()).unwrap();
        let marker = format!("\"nameplate=2,owner={OWNER},types=A,name={name},needs=from-the-future\"");
        bind.set(place.as_str(), 300, "TXT", &[&marker]);
        bind.set(name, 60, "A", &["192.0.2.200"]);
        case = case.gives(name, A, &["192.0.2.200"]);
    }
    let page = Object::new("ConfigMap", LATER_PAGE)
        .set("/metadata/namespace", RELEASE_NAMESPACE)
        .label("nameplate.dev/ledger-v2", "elsewhere")
        .set("/data", json!({"page.json": r#"{"v":2,"zone":"elsewhere","config":"","adoption":"","sets":[]}"#}));
    (case, [page, bare_balancer("later", &["192.0.2.201"]).annotate(EXTERNAL, &wanted)])
}

/// The name of the later release's ConfigMap.
pub const LATER_PAGE: &str = "from-a-later-release";

/// A headless Service with one pod, which has names in both zones.
fn headless(name: &str, address: &str) -> Case {
    let pod = Object::pod(name).label("app", name).annotate(HOSTNAME, "first").annotate(SUBDOMAIN, name);
    let case = Case::new([Object::headless(name), pod.running(WORKER, &[address])]);
    [REMOTE, BUILTIN].iter().fold(case, |case, zone| {
        let service = format!("{name}.default.svc.{zone}");
        case.gives(&service, A, &[address]).gives(&format!("first.{service}"), A, &[address]).gives(
            &format!("_http._tcp.{service}"),
            SRV,
            &[&format!("0 100 80 first.{service}.")],
        )
    })
}

/// A Node that adds no address to the names of NodePort Services.
fn control_node(name: &str, addresses: &[(&str, &str)]) -> Object {
    Object::node(name, addresses).label("node-role.kubernetes.io/control-plane", "")
}
