//! `nameplate_controller::{dns, index, object}`.

use std::{
    collections::HashSet,
    fmt::{Debug, Display},
    sync::Arc,
};

use hickory_proto::{
    op::{Message, Query, ResponseCode},
    rr::{Name, RecordType},
};
use nameplate_controller::{
    dns::{Authority, Transport},
    index::{Index, Shared},
    object::{CONDITION, Decoded, Id, Key, Kind, Object, Resource, Target, decode},
    status::{Reason, Report},
};
use nameplate_intent::{
    Config,
    annotation::{EXTERNAL, HOSTNAME, HOSTNAMES_MAP, SUBDOMAIN, external_dns},
    ledger::{KEY, LABEL},
};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    fixture::{config, name},
    pin::{Data, MapKey, Shareable},
};

literals! {
    Decoded { key: Key, version: String, object: serde_json::Result<Option<Object>> }
    Id { kind: Kind, key: Key }
    Key { namespace: Arc<str>, name: Arc<str> }
}
variants! {
    Kind { Pod, Service, Ingress, Node }
    Resource { Pods, Services, Slices, Endpoints, Nodes, Ingresses, Ledger }
    Transport { Udp, Tcp }
}
items! {
    CONDITION: &str;
    decode: fn(Resource, &str, &Config) -> serde_json::Result<Decoded>;
    Authority::is_ready: fn(&Authority) -> bool;
    Authority::respond: fn(&Authority, &[u8], Transport, &mut Vec<u8>) -> Option<ResponseCode>;
    Index::new: fn(Arc<Config>) -> Index;
    Index::resources: fn(&Index) -> Vec<Resource>;
    Index::is_synced: fn(&Index) -> bool;
    Index::authority: fn(&Index) -> Authority;
    Index::apply: fn(&mut Index, Resource, &Key, Option<Object>) -> Option<Key>;
    Index::reset: fn(&mut Index, Resource, &HashSet<Key>);
    Index::report: fn(&Index, &Id) -> Report;
    Key::new: fn(&str, &str) -> Key;
    Resource::plural: fn(Resource) -> &'static str;
}
const _: fn(Shared) -> Arc<Mutex<Index>> = |index| index;
const _: fn(Target) -> external_dns::Target = |target| target;
implements!(Authority: Shareable + Clone + Debug);
implements!(Decoded, Index, Object: Shareable + Debug);
implements!(Id, Key: MapKey + Display);
implements!(Kind: MapKey + Copy + Serialize);
implements!(Resource: MapKey + Copy);
implements!(Transport: Data + Copy);

/// An object that was created in this second of some minute, from its annotations and its other fields.
fn object(namespace: &str, name: &str, second: u8, annotations: Value, mut fields: Value) -> Value {
    let created = format!("2026-01-01T00:00:{second:02}Z");
    fields["metadata"] = json!({
        "namespace": namespace, "name": name, "uid": name, "resourceVersion": "7", "creationTimestamp": created,
    });
    fields["metadata"]["annotations"] = annotations;
    fields
}

fn balancer(namespace: &str, second: u8, address: &str) -> Value {
    let fields = json!({"spec": {"type": "LoadBalancer"}, "status": {"loadBalancer": {"ingress": [{"ip": address}]}}});
    object(namespace, "web", second, json!({EXTERNAL: "web.example.com"}), fields)
}

/// Lists every resource that the index asks for, as a controller does when it starts.
fn list(index: &mut Index, config: &Config, objects: &[(Resource, Value)]) {
    for resource in index.resources() {
        assert!(!index.is_synced(), "{resource:?} has not been listed");
        let mut kept = HashSet::new();
        for (_, json) in objects.iter().filter(|(of, _)| *of == resource) {
            let Decoded { key, object, .. } = decode(resource, &json.to_string(), config).unwrap();
            assert_eq!(index.apply(resource, &key, object.unwrap()).as_ref(), Some(&key));
            kept.insert(key);
        }
        index.reset(resource, &kept);
    }
    assert!(index.is_synced());
}

/// The code and the addresses of the answer to a query for A records.
fn ask(authority: &Authority, name: &str) -> (ResponseCode, Vec<String>) {
    let (mut query, mut reply) = (Message::query(), Vec::new());
    query.add_query(Query::query(Name::from_ascii(name).unwrap(), RecordType::A));
    let code = authority.respond(&query.to_vec().unwrap(), Transport::Udp, &mut reply).unwrap();
    (code, Message::from_vec(&reply).unwrap().answers.iter().map(|record| record.data.to_string()).collect())
}

fn found(address: &str) -> (ResponseCode, Vec<String>) {
    (ResponseCode::NoError, vec![address.into()])
}

#[test]
fn the_config_decides_which_resources_are_needed() {
    let plurals =
        |config| Index::new(Arc::new(config)).resources().into_iter().map(Resource::plural).collect::<Vec<_>>();
    let always = ["pods", "services", "endpointslices", "endpoints"];
    assert_eq!(plurals(Config::default()), always);
    let all = plurals(config(json!({"sources": ["annotations", "ingress"]})));
    assert_eq!(all, [&always[..], &["nodes", "ingresses", "configmaps"]].concat());
}

#[test]
fn decoding_tells_unrelated_objects_from_unreadable_ones() {
    let read =
        |fields| decode(Resource::Pods, &object("shop", "a", 0, json!({}), fields).to_string(), &config(json!({})));
    let Decoded { key, version, object } = read(json!({})).unwrap();
    assert_eq!((key, &*version), (Key::new("shop", "a"), "7"));
    assert!(object.unwrap().is_none());
    assert!(read(json!({"spec": {"nodeName": 7}})).unwrap().object.is_err());
    assert!(decode(Resource::Pods, "{", &Config::default()).is_err());
}

#[test]
fn objects_keep_their_spelling() {
    assert_eq!(CONDITION, "nameplate.dev/Published");
    assert_eq!(Id { kind: Kind::Service, key: Key::new("shop", "web") }.to_string(), "Service shop/web");
    assert_eq!(Id { kind: Kind::Node, key: Key::new("", "a") }.to_string(), "Node a");
    assert_eq!(json!([Kind::Pod, Kind::Ingress]), json!(["Pod", "Ingress"]));
}

#[test]
fn listed_objects_are_answered_for_and_reported_on_until_they_go() {
    let config = Arc::new(config(json!({"sources": ["annotations"]})));
    let mut index = Index::new(config.clone());
    let authority = index.authority();
    assert!(!authority.is_ready());
    assert_eq!(ask(&authority, "web.example.com.").0, ResponseCode::ServFail);

    let services = [balancer("young", 2, "192.0.2.2"), balancer("old", 1, "192.0.2.1")];
    list(&mut index, &config, &services.map(|service| (Resource::Services, service)));
    assert!(authority.is_ready());
    assert_eq!(ask(&authority, "web.example.com."), found("192.0.2.1"));
    let [old, young] = ["old", "young"].map(|namespace| Id { kind: Kind::Service, key: Key::new(namespace, "web") });
    assert_eq!(index.report(&old).published, [name("web.example.com")]);
    assert_eq!(index.report(&young).problems.iter().map(|it| it.reason).collect::<Vec<_>>(), [Reason::NameTaken]);

    assert_eq!(index.apply(Resource::Services, &old.key, None), None);
    assert_eq!(ask(&authority, "web.example.com."), found("192.0.2.2"));
    index.reset(Resource::Services, &HashSet::new());
    assert_eq!(ask(&authority, "web.example.com."), (ResponseCode::NXDomain, Vec::new()));
    assert_eq!(index.report(&young), Report::default());
}

#[test]
fn every_resource_bears_on_the_answers() {
    let config = Arc::new(config(json!({"sources": ["headless", "annotations", "ingress", "nodes"]})));
    let plain = |name, fields| object("shop", name, 0, json!({}), fields);
    let slice = |service, endpoint| {
        let mut slice = plain(service, json!({"endpoints": [endpoint]}));
        slice["metadata"]["labels"] = json!({"kubernetes.io/service-name": service});
        slice
    };
    let pod = json!({"spec": {"nodeName": "a"}, "status": {"podIPs": [{"ip": "10.1.0.1"}]}});
    let node = json!({"status": {"addresses": [{"type": "InternalIP", "address": "10.0.0.1"}]}});
    let ingress = json!({
        "spec": {"rules": [{"host": "shop.example.com"}]},
        "status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.3"}]}},
    });
    let names = json!({"web.example.com": {"source": "annotations", "holder": {"namespace": "young"}}});
    let page = json!({"v": 1, "zone": "example.com", "config": "", "adoption": "", "names": names});
    let mut page = plain("page-0", json!({"data": {KEY: page.to_string()}}));
    page["metadata"]["labels"] = json!({LABEL: "a379a6f6"});
    let map = json!({HOSTNAMES_MAP: r#"{"10.1.0.2":{"HostName":"mapped"}}"#});

    let mut index = Index::new(config.clone());
    let objects = [
        (Resource::Pods, object("shop", "db-x", 0, json!({HOSTNAME: "db-0", SUBDOMAIN: "db"}), pod)),
        (Resource::Services, plain("db", json!({"spec": {"clusterIP": "None", "selector": {"app": "db"}}}))),
        (
            Resource::Slices,
            slice("db", json!({"addresses": ["10.1.0.1"], "targetRef": {"kind": "Pod", "name": "db-x"}})),
        ),
        (Resource::Services, plain("manual", json!({"spec": {"clusterIP": "None"}}))),
        (Resource::Slices, slice("manual", json!({"addresses": ["10.1.0.2"]}))),
        (Resource::Endpoints, object("shop", "manual", 0, map, json!({}))),
        (Resource::Nodes, object("", "a", 0, json!({}), node)),
        (Resource::Ingresses, plain("shop", ingress)),
        (Resource::Services, balancer("old", 1, "192.0.2.1")),
        (Resource::Services, balancer("young", 2, "192.0.2.2")),
        (Resource::Ledger, page),
    ];
    list(&mut index, &config, &objects);
    for (host, address) in [
        ("db-0.db.shop.svc", "10.1.0.1"),
        ("mapped.manual.shop.svc", "10.1.0.2"),
        ("a", "10.0.0.1"),
        ("shop", "192.0.2.3"),
        ("web", "192.0.2.2"),
    ] {
        assert_eq!(ask(&index.authority(), &format!("{host}.example.com.")), found(address), "{host}");
    }
    for (kind, namespace, object, host) in [
        (Kind::Pod, "shop", "db-x", "db-0.db.shop.svc"),
        (Kind::Ingress, "shop", "shop", "shop"),
        (Kind::Node, "", "a", "a"),
    ] {
        let report = index.report(&Id { kind, key: Key::new(namespace, object) });
        assert_eq!(report.published, [name(&format!("{host}.example.com"))], "{report:?}");
    }
}
