mod dns_endpoints;
mod external_dns;
mod filters;
mod headless;
mod holders;
mod loops;
mod per_endpoint;
mod priority;
mod routes;
mod sources;
mod targets;
mod unstamped;
mod views;
mod warnings;

use nameplate_core::{
    problem::{Problem, Reason},
    testing::key,
};
use nameplate_intent::annotation::{EXTERNAL, HOSTNAME, INTERNAL, SHARE_WITH, SUBDOMAIN, TTL};
use serde_json::{Value, json};

use super::*;
use crate::testing::{Cluster, Manifest};

const NONE: [&str; 0] = [];

fn builtin() -> Value {
    json!({"zones": [{"name": "example.com", "sources": ["annotations", "ingress", "nodes", "headless"], "builtin": {}}]})
}

fn named_pod(pod: &str, host: &str, address: &str) -> Manifest {
    Manifest::pod(pod, &[address]).annotate(HOSTNAME, host).annotate(SUBDOMAIN, "db")
}

fn reasons(cluster: &Cluster, kind: Kind, namespace: &str, name: &str) -> Vec<Reason> {
    let report = cluster.index.report(&Key::new(namespace, name).of(kind));
    report.problems.iter().chain(&report.remarks).map(Problem::reason).collect()
}

/// What an object is told, at `NAME` or `NAMESPACE/NAME`.
fn said(cluster: &Cluster, kind: Kind, path: &str) -> String {
    let report = cluster.index.report(&Manifest::new(kind, path).key().of(kind));
    let told = report.problems.iter().chain(&report.remarks);
    told.map(|problem| format!("{}: {}", problem.reason(), problem.explain())).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_said(cluster: &Cluster, kind: Kind, path: &str, words: &str) {
    let said = said(cluster, kind, path);
    assert!(said.contains(words), "{said}");
}

#[test]
fn derives_nothing_until_every_resource_has_listed() {
    let config = Arc::new(Config::from_value(builtin()).unwrap());
    let mut index = Index::new(config.clone());
    let service = Manifest::balancer("web", "web.example.com", &["192.0.2.1"]);
    service.apply_to(&mut index, &config);
    for resource in Kind::watched(&config) {
        assert!(!index.is_synced() && index.zones.each().next().unwrap().keys().is_empty());
        index.reset(resource, &HashSet::from([service.key()]));
    }
    assert!(index.is_synced());
    assert_eq!(index.zones.each().next().unwrap().keys(), [key("web.example.com")]);
}

#[test]
fn watches_only_what_the_config_needs() {
    use Kind::{EndpointSlice, Endpoints, LedgerV1, LedgerV2, Node, Pod, Service};
    let resources = |config| Vec::from_iter(Index::new(Arc::new(Config::from_value(config).unwrap())).unlisted);
    assert_eq!(resources(json!({})), [Pod, Service, Endpoints, EndpointSlice]);
    let nodes = json!({"zones": [{"name": "a.test", "sources": ["nodes"], "route53": {}}]});
    assert_eq!(resources(nodes), [Pod, Service, Endpoints, EndpointSlice, Node, LedgerV1, LedgerV2]);
}

#[test]
fn a_relist_removes_what_went_unseen() {
    let mut cluster = Cluster::new(builtin());
    cluster.apply(Manifest::balancer("a", "a.example.com", &["192.0.2.1"]));
    cluster.apply(Manifest::balancer("b", "b.example.com", &["192.0.2.2"]));
    cluster.index.reset(Kind::Service, &HashSet::from([Key::new("ns", "b")]));
    assert_eq!(cluster.values("a.example.com"), NONE);
    assert_eq!(cluster.values("b.example.com"), ["192.0.2.2"]);
}

#[test]
fn keeps_no_unrelated_or_finished_pod() {
    let mut cluster = Cluster::new(builtin());
    cluster.apply(Manifest::pod("plain", &["10.0.0.1"]).annotate("other", "x"));
    cluster.apply(named_pod("done", "a", "10.0.0.2").set("status/phase", "Succeeded"));
    cluster.apply(named_pod("ours", "a", "10.0.0.3"));
    assert_eq!(cluster.index.objects.keys(Kind::Pod), [Key::new("ns", "ours")]);
}

#[test]
fn a_pod_and_its_endpoint_share_their_texts_whichever_comes_first() {
    let slice = Manifest::slice("s", "db", &[("10.0.0.1", "p", true)]).set("endpoints/0/hostname", "a");
    let mut cluster = Cluster::new(builtin());
    cluster.apply(named_pod("p", "a", "10.0.0.1")).apply(slice.clone()).apply(named_pod("p", "a", "10.0.0.2"));
    let mut slice_first = Index::new(cluster.config.clone());
    for manifest in [slice, named_pod("p", "a", "10.0.0.1")] {
        manifest.apply_to(&mut slice_first, &cluster.config);
    }
    for resource in Kind::watched(&cluster.config) {
        slice_first.reset(resource, &slice_first.objects.keys(resource).into_iter().collect());
    }
    for index in [&cluster.index, &slice_first] {
        let (key, pod) = index.objects.pods.iter().next().unwrap();
        let endpoint = &index.objects.slices.get(&Key::new("ns", "s")).unwrap().endpoints[0];
        assert!(Arc::ptr_eq(endpoint.pod.as_ref().unwrap(), &key.name));
        let [ours, theirs] = [&pod.asked.hostname, &endpoint.hostname].map(|name| name.as_ref().unwrap().as_str());
        assert!(std::ptr::eq(ours, theirs));
    }
}

#[test]
fn an_object_that_does_not_decode_still_has_a_name() {
    let broken = Manifest::pod("odd", &[]).set("status/podIPs", 7).1.to_string();
    let decoded = crate::decode(Kind::Pod, &broken, &Config::default()).unwrap();
    assert_eq!(decoded.key, Key::new("ns", "odd"));
    assert!(decoded.object.unwrap_err().to_string().contains("invalid type"));
}

#[test]
fn only_a_leader_queues_work_and_only_for_what_changed() {
    let mut cluster = Cluster::new(json!({"zones": [{"name": "example.com", "route53": {}}]}));
    let service = |path, address| Manifest::balancer(path, &format!("{path}.example.com"), &[address]);
    let changed = |cluster: &mut Cluster| {
        let changes = cluster.index.take_changes().into_iter();
        changes
            .filter_map(|change| if let Change::Claims(_, key) = change { Some(key) } else { None })
            .collect::<Vec<_>>()
    };
    cluster.apply(service("a", "192.0.2.1")).apply(service("b", "192.0.2.2"));
    assert_eq!(changed(&mut cluster), []);
    cluster.index.lead(true);
    cluster.apply(service("a", "192.0.2.1").annotate("other", "x")).apply(service("b", "192.0.2.3"));
    assert_eq!(changed(&mut cluster), [key("b.example.com")]);
}

#[test]
fn an_audited_namespace_gets_no_record_and_no_write_back() {
    let mut config = builtin();
    config["policies"] = json!([{"namespaces": ["ns"], "mode": "audit"}]);
    let mut cluster = Cluster::new(config);
    cluster.apply(Manifest::balancer("web", "web.example.com", &["192.0.2.1"])).apply(Manifest::headless("db"));
    cluster.apply(Manifest::slice("s", "db", &[("10.0.0.1", "p", true)]).set("endpoints/0/hostname", "a"));
    let index = &cluster.index;
    assert_eq!(index.zones.each().next().unwrap().keys(), []);
    assert!(index.subject(&Key::new("ns", "web").of(Kind::Service)).is_none());
    assert!(index.hostnames_map(&Key::new("ns", "db"), &[]).is_none());
}
