//! Names for single endpoints: `per-endpoint`, `{ordinal}`, and the map on an EndpointSlice.

use super::*;
use crate::{
    annotation::{
        ADDRESSES, Addresses, EXTERNAL, HOSTNAME, HOSTNAME_PATTERN, HOSTNAMES_MAP, PER_ENDPOINT, SHARE_WITH, TTL,
    },
    derive_with_details,
    stamp::{Edit, edits},
};

const MAP: &str = r#"{"10.0.0.1":{"HostName":"a"}}"#;

fn headless() -> Manifest {
    manifest(Kind::Service, "kafka").set("spec.clusterIP", "None")
}

fn per_endpoint() -> Manifest {
    headless().with(EXTERNAL, "kafka.example.com").with(PER_ENDPOINT, "true")
}

fn slice(endpoints: Value) -> Manifest {
    manifest(Kind::EndpointSlice, "legacy").set("endpoints", endpoints).with(HOSTNAMES_MAP, MAP)
}

#[test]
fn a_headless_service_has_names_only_with_per_endpoint() {
    let asked = |service: Manifest| {
        let (derived, details) = derive_with_details(&zoned(json!({})), &service.object());
        (derived.intent.external.len(), details.per_endpoint, derived.findings.iter().any(Finding::leaves_names_alone))
    };
    per_endpoint().with(TTL, "5").passes();
    assert_eq!(asked(per_endpoint().with(PER_ENDPOINT, " True")), (1, Some(Addresses::Pod), false));
    assert_eq!(asked(per_endpoint().with(ADDRESSES, "node-external")), (1, Some(Addresses::NodeExternal), false));
    assert_eq!(asked(per_endpoint().with(PER_ENDPOINT, "false")), (0, None, false));
    for typo in [per_endpoint().with(PER_ENDPOINT, "yes"), per_endpoint().with(ADDRESSES, "node")] {
        typo.gets("deny per-endpoint", "left as they are");
        assert_eq!(asked(typo), (1, Some(Addresses::Pod), true));
    }
}

#[test]
fn an_option_without_the_names_that_it_is_for_draws_a_warning() {
    for (object, words) in [
        (headless().with(EXTERNAL, "kafka.example.com"), "set nameplate.dev/per-endpoint: \"true\""),
        (headless().with(PER_ENDPOINT, "true"), "lists no names"),
        (headless().with(ADDRESSES, "pod"), "without nameplate.dev/per-endpoint"),
        (per_endpoint().set("spec.type", "NodePort"), "is not headless"),
        (per_endpoint().with(EXTERNAL, "*.example.com"), "is a wildcard"),
        (pod().with(PER_ENDPOINT, "true"), "move it to a headless Service"),
        (headless().with(TTL, "5"), "its zone's ttl"),
        (headless().with(SHARE_WITH, "shop"), "only for the names in"),
        (pod().with(HOSTNAME, "a").with(TTL, "5"), "its zone's ttl"),
    ] {
        object.gets("warn no-effect", words);
    }
}

#[test]
fn the_ordinal_is_the_index_in_a_statefulset_or_an_indexed_job() {
    let listed =
        |object: Manifest| object.spec("hostNetwork", true).with(EXTERNAL, "b{Ordinal}.example.com,all.example.com");
    let index = "batch.kubernetes.io/job-completion-index";
    for pod in [
        manifest(Kind::Pod, "kafka-2-12").owned_by("StatefulSet"),
        pod().owned_by("Job").with(index, "12"),
        pod().set("metadata.labels", json!({"apps.kubernetes.io/pod-index": "12"})),
    ] {
        let (derived, details) = derive_with_details(&zoned(json!({})), &listed(pod).object());
        assert_eq!(texts(derived.intent.external), ["b12.example.com", "all.example.com"]);
        assert_eq!(texts(details.by_ordinal), ["b12.example.com"]);
    }
    listed(manifest(Kind::StatefulSet, "kafka").set("spec.replicas", 3)).passes();
    listed(manifest(Kind::Job, "work").set("spec.completionMode", "Indexed")).passes();
    for without in [pod(), manifest(Kind::Deployment, "web"), manifest(Kind::Job, "work")] {
        listed(without).gets("deny dns-name", "only the pods of a StatefulSet or an indexed Job");
    }
    listed(pod().spec("hostname", "kafka-0")).gets("warn no-effect", "uses {ordinal}");
    manifest(Kind::StatefulSet, "kafka").with(HOSTNAME_PATTERN, "{ordinal}").gets("deny hostname", "other than {pod}");
    per_endpoint().with(EXTERNAL, "{ordinal}.example.com").gets("deny dns-name", "has a placeholder");

    let long = |replicas: i32| {
        let set = listed(manifest(Kind::StatefulSet, "kafka").set("spec.replicas", replicas));
        set.with(EXTERNAL, &format!("{}{{ordinal}}.example.com", "a".repeat(62)))
    };
    long(10).passes();
    long(11).gets("deny fqdn-length", "a label of 64 bytes");
}

#[test]
fn the_map_of_a_slice_is_checked_as_that_of_endpoints_is() {
    slice(json!([{"addresses": ["10.0.0.1"]}])).passes();
    slice(json!([{"addresses": ["10.0.0.1"], "hostname": "b"}])).gets("warn no-effect", "endpoints[0].hostname: \"b\"");
    slice(json!([])).with(HOSTNAMES_MAP, "{").gets("deny hostnames-map", "is not JSON");
    let endpoints = manifest(Kind::Endpoints, "legacy").set("subsets", json!([{"addresses": [{"ip": "10.0.0.2"}]}]));
    for lacking in [slice(json!([{"addresses": ["10.0.0.2"]}])), endpoints.with(HOSTNAMES_MAP, MAP)] {
        lacking.gets("warn no-effect", "\"10.0.0.1\" is not among the addresses");
    }
}

#[test]
fn the_map_of_a_slice_is_copied_unless_kubernetes_wrote_the_slice() {
    let copies = |new: &Manifest, old: Option<&Manifest>| {
        edits(&Config::default(), &new.object(), old.map(Manifest::object).as_ref(), 0)
    };
    let path = || "/endpoints/1/hostname".to_owned();
    let new = slice(json!([{"addresses": ["10.0.0.9"], "hostname": "own"}, {"addresses": ["10.0.0.1"]}]));
    assert_eq!(copies(&new, None), [Edit::Add { path: path(), value: "a".into() }]);

    let mut stored = new.clone();
    stored.json["endpoints"][1]["hostname"] = "a".into();
    assert_eq!(copies(&stored, Some(&stored)), []);
    assert_eq!(copies(&stored.clone().with(HOSTNAMES_MAP, "{}"), Some(&stored)), [Edit::Remove { path: path() }]);

    let manager = json!({"endpointslice.kubernetes.io/managed-by": "endpointslicemirroring-controller.k8s.io"});
    let mirrored = new.set("metadata.labels", manager);
    assert_eq!(copies(&mirrored, None), []);
    mirrored.with(HOSTNAMES_MAP, "{").passes();
}
