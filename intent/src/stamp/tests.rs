use serde_json::{Value, json};

use super::*;
use crate::{
    annotation::{HOSTNAME, SUBDOMAIN},
    evaluate::tests::{Manifest, config, manifest, pod},
    object::endpoints::MAX_ADDRESSES,
};

/// A stamp as release 0.1 wrote it. Every later release must read it.
const V1: &str = include_str!("v1.json");
const STAMP_PATH: &str = "/metadata/annotations/nameplate.dev~1intent";

fn add(path: &str, value: &str) -> Edit {
    Edit::Add { path: path.into(), value: value.into() }
}

fn remove(path: &str) -> Edit {
    Edit::Remove { path: path.into() }
}

fn created(manifest: &Manifest) -> Vec<Edit> {
    edits(&Config::default(), &manifest.object(), None, 0)
}

fn updated(old: &Manifest, new: &Manifest) -> Vec<Edit> {
    edits(&Config::default(), &new.object(), Some(&old.object()), 0)
}

#[test]
fn the_first_format_is_written_and_read() {
    let pod = pod().with(HOSTNAME, "db-0").with(SUBDOMAIN, "db").spec("hostNetwork", true);
    let pod = pod.with(INTERNAL, "{pod}.Example.com.,bad_name").with(EXTERNAL, "{node}.example.com");
    assert_eq!(
        created(&pod),
        [add("/spec/hostname", "db-0"), add("/spec/subdomain", "db"), add(STAMP_PATH, V1.trim())]
    );
    let stamp: Stamp = serde_json::from_str(V1).unwrap();
    assert_eq!((stamp.v, stamp.fqdn.unwrap().as_str()), (1, "db-0.db.team-a.svc.cluster.local"));
    assert_eq!([stamp.internal, stamp.external], [["web.example.com"], ["{node}.example.com"]]);
}

#[test]
fn a_name_is_generated_as_the_api_server_would_and_only_when_needed() {
    let unnamed = manifest(Kind::Pod, "").set("metadata.generateName", "a".repeat(70));
    let name = format!("{}bbbbb", "a".repeat(58));
    let edits = created(&unnamed.clone().with(HOSTNAME_PATTERN, "{pod}"));
    assert_eq!(edits[..2], [add("/metadata/name", &name), add("/spec/hostname", &name)]);
    assert_eq!(created(&unnamed.with(HOSTNAME, "a"))[0], add("/spec/hostname", "a"));
    assert_eq!((0..1000).map(suffix).collect::<HashSet<_>>().len(), 1000);
    assert_eq!(suffix(u64::MAX).len(), 5);
}

#[test]
fn nothing_bad_is_stamped_and_no_field_is_overwritten_at_any_level() {
    let lax = config(json!({"checks": {"hostname": "ignore", "field-conflict": "ignore", "fqdn-length": "ignore"}}));
    for pod in [
        pod().with(HOSTNAME, "BAD"),
        pod().with(HOSTNAME, "a").spec("hostname", "b"),
        pod().with(HOSTNAME_PATTERN, "{node}"),
        pod().with(HOSTNAME, &"a".repeat(50)).with(SUBDOMAIN, "b").spec("setHostnameAsFQDN", true),
    ] {
        assert_eq!(edits(&lax, &pod.object(), None, 0), [], "{pod:?}");
    }
}

#[test]
fn workloads_mirror_pods_and_audited_namespaces_are_left_alone() {
    let named = pod().with(HOSTNAME, "a");
    assert_eq!(created(&manifest(Kind::Deployment, "web").with(HOSTNAME, "a")), []);
    assert_eq!(created(&named.clone().with("kubernetes.io/config.mirror", "x")), []);
    assert_eq!(edits(&config(json!({"mode": "audit"})), &named.object(), None, 0), []);
}

#[test]
fn an_update_changes_only_the_stamp() {
    let stamp = r#"{"v":1,"hostname":"a"}"#;
    let named = pod().with(HOSTNAME, "a");
    assert_eq!(updated(&pod(), &named), [add(STAMP_PATH, stamp)]);
    assert_eq!(updated(&named, &named.clone().with(STAMP, "forged")), [add(STAMP_PATH, stamp)]);
    assert_eq!(updated(&named, &named.clone().with(STAMP, stamp)), []);
    assert_eq!(updated(&named, &pod().spec("hostname", "a").with(STAMP, stamp)), [remove(STAMP_PATH)]);
    assert_eq!(created(&pod().with(STAMP, stamp)), [remove(STAMP_PATH)]);
}

fn endpoints(name: Option<&str>, hostname: Option<&str>) -> Manifest {
    let subsets = json!([{}, {"notReadyAddresses": [{"ip": "::2"}, {"ip": "0::1", "hostname": hostname}]}]);
    let endpoints = manifest(Kind::Endpoints, "db").set("subsets", subsets);
    name.into_iter().fold(endpoints, |it, name| it.with(HOSTNAMES_MAP, &json!({"::1": {"HostName": name}}).to_string()))
}

#[test]
fn an_address_gets_a_copy_that_follows_the_map() {
    let path = "/subsets/1/notReadyAddresses/1/hostname";
    let copied = endpoints(Some("a"), Some("a"));
    assert_eq!(created(&endpoints(Some("a"), None)), [add(path, "a")]);
    assert_eq!(created(&copied), []);
    assert_eq!(updated(&copied, &endpoints(Some("b"), Some("a"))), [add(path, "b")]);
    assert_eq!(updated(&copied, &endpoints(None, Some("a"))), [remove(path)]);
    assert_eq!(updated(&copied, &endpoints(Some("BAD"), Some("a"))), []);
}

#[test]
fn a_hostname_that_is_no_copy_stays() {
    let own = endpoints(Some("a"), Some("own"));
    assert_eq!(created(&own), []);
    assert_eq!(updated(&own, &endpoints(None, Some("own"))), []);
    assert_eq!(updated(&endpoints(Some("a"), None), &endpoints(None, Some("a"))), []);
    let labels: Value = json!({"endpoints.kubernetes.io/managed-by": "endpoint-controller"});
    assert_eq!(created(&endpoints(Some("a"), None).set("metadata.labels", labels)), []);
}

#[test]
fn a_map_is_not_copied_to_a_crowd_of_addresses() {
    let endpoints = |count| {
        let endpoints = manifest(Kind::Endpoints, "db").with(HOSTNAMES_MAP, r#"{"10.0.0.1":{"HostName":"a"}}"#);
        endpoints.set("subsets", json!([{"addresses": vec![json!({"ip": "10.0.0.1"}); count]}]))
    };
    assert_eq!(created(&endpoints(MAX_ADDRESSES)).len(), MAX_ADDRESSES);
    let crowded = endpoints(MAX_ADDRESSES + 1);
    assert_eq!(created(&crowded), []);
    let findings = crate::admit(&Config::default(), &crowded.object(), None, None);
    assert!(matches!(&findings[..], [only] if only.rule.contains("more than 10000")), "{findings:?}");
}

#[test]
fn placeholders_cannot_multiply_a_list_without_bound() {
    let list: Vec<_> = (0..15_000).map(|index| format!("{{pod}}.n{index}")).collect();
    let pod = manifest(Kind::Pod, &vec!["a".repeat(60); 4].join(".")).spec("hostNetwork", true);
    let pod = pod.with(INTERNAL, &list.join(","));
    assert!(matches!(&created(&pod)[..], [Edit::Add { value, .. }] if value.len() < 300_000));
    let findings = crate::admit(&Config::default(), &pod.object(), None, None);
    assert!(findings.iter().any(|finding| finding.rule.contains("filled-in list past 262144 bytes")));
}
