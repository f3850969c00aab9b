//! The root of `nameplate_intent`, and its modules `annotation`, `duration` and `stamp`.

use std::{
    borrow::Borrow,
    fmt::{Debug, Display},
    hash::Hash,
    net::IpAddr,
    str::FromStr,
    time::Duration,
};

use nameplate_intent::{
    Config, Derived, Field, Finding, Fqdn, FqdnError, HostnamesMap, Intent, Kind, Label, LabelError, Object, Rename,
    admit,
    annotation::{
        self,
        external_dns::{Access, EndpointsType, ExternalDns, Target},
    },
    config::{Check, Level},
    derive,
    duration::{self, Error as DurationError},
    ledger::Holders,
    rename,
    stamp::{self, Edit, Stamp},
};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::pin::{Data, Failure, MapKey, Shareable, yields};

literals! {
    Derived { intent: Intent, findings: Vec<Finding>, unstamped: Option<String> }
    Finding {
        check: Check, level: Level, withheld: bool, field: Field, value: Option<String>, rule: String, fix: String,
    }
    Intent {
        hostname: Option<Label>, subdomain: Option<Label>, annotated_name: bool, internal: Vec<Fqdn>,
        external: Vec<Fqdn>, ingress_class: Option<String>, ttl: Option<u32>, share_with: Vec<String>,
        map: Option<HostnamesMap>, external_dns: Option<Box<ExternalDns>>,
    }
    Rename { hostname: Option<String>, subdomain: Option<String> }
}
fields! {
    ExternalDns {
        hostnames: Vec<Fqdn>, internal_hostnames: Vec<Fqdn>, targets: Vec<Target>, access: Option<Access>,
        endpoints_type: Option<EndpointsType>, left_alone: bool,
    }
    Stamp {
        v: u32, hostname: Option<Label>, subdomain: Option<Label>, fqdn: Option<Fqdn>, internal: Vec<String>,
        external: Vec<String>,
    }
}
variants! {
    Access { Public, Private }
    DurationError { Syntax, Overflow }
    Edit { Add { path: String, value: String }, Remove { path: String } }
    EndpointsType { NodeExternalIp, HostIp }
    FqdnError { Empty, TooLong(usize), EmptyLabel, LongLabel(usize), Character(char), Wildcard }
    Kind {
        Pod, Deployment, ReplicaSet, StatefulSet, DaemonSet, Job, CronJob, ReplicationController, PodTemplate, Service,
        Ingress, Endpoints,
    }
    LabelError { Empty, TooLong(usize), Character(char), Dash }
    Target { Address(IpAddr), Host(Fqdn) }
}
items! {
    admit: fn(&Config, &Object, Option<&Object>, Option<&Holders>) -> Vec<Finding>;
    derive: fn(&Config, &Object) -> Derived;
    rename: fn(&Config, &Object) -> Option<Rename>;
    annotation::is_ours: fn(&Config, &str) -> bool;
    duration::parse: fn(&str) -> Result<Duration, DurationError>;
    stamp::edits: fn(&Config, &Object, Option<&Object>, u64) -> Vec<Edit>;
    Field::annotation: fn(&str, &str) -> Field;
    Finding::is_unrouted: fn(&Finding) -> bool;
    Finding::problem: fn(&Finding) -> String;
    Fqdn::MAX_LEN: usize;
    Fqdn::parse: fn(&str) -> Result<Fqdn, FqdnError>;
    Fqdn::parse_stored: fn(&str) -> Result<Fqdn, FqdnError>;
    Fqdn::cluster_local: fn() -> Fqdn;
    Fqdn::as_str: fn(&Fqdn) -> &str;
    Fqdn::child: fn(&Fqdn, &str) -> Result<Fqdn, FqdnError>;
    Fqdn::parent: fn(&Fqdn) -> Option<Fqdn>;
    Fqdn::is_wildcard: fn(&Fqdn) -> bool;
    Fqdn::is_within: fn(&Fqdn, &Fqdn) -> bool;
    Fqdn::labels_before: for<'a> fn(&'a Fqdn, &Fqdn) -> Option<&'a str>;
    HostnamesMap::get: fn(&HostnamesMap, IpAddr) -> Option<&Label>;
    HostnamesMap::is_empty: fn(&HostnamesMap) -> bool;
    HostnamesMap::to_json: fn(&HostnamesMap) -> String;
    Kind::ALL: [Kind; Kind::ALL.len()];
    Kind::find: fn(&str, &str) -> Option<Kind>;
    Kind::as_str: fn(Kind) -> &'static str;
    Kind::group: fn(Kind) -> &'static str;
    Kind::template_prefix: fn(Kind) -> Option<&'static str>;
    Label::MAX_LEN: usize;
    Label::parse: fn(&str) -> Result<Label, LabelError>;
    Label::as_str: fn(&Label) -> &str;
    Object::parse: fn(Kind, &str) -> Result<Object, serde_json::Error>;
    Object::read: fn(Kind, Value) -> Result<Object, serde_json::Error>;
    Object::or_namespace: fn(Object, &str) -> Object;
    Object::kind: fn(&Object) -> Kind;
    Object::name: fn(&Object) -> &str;
    Object::namespace: fn(&Object) -> &str;
    Object::is_mirror_pod: fn(&Object) -> bool;
    Object::controller_kind: fn(&Object) -> Option<Kind>;
}
const _: fn(&str, String) -> [Field; 2] = |borrowed, owned| [Field::new(borrowed), Field::new(owned)];
const _: fn(&Field) = |field| yields::<&str>(field.steps());
implements!(Access, EndpointsType: Data + Copy);
implements!(Derived, ExternalDns, Intent, Rename: Data + Default);
implements!(DurationError, FqdnError, LabelError: Data + Failure);
implements!(Edit: Data + Serialize);
implements!(Field: Data + Hash + Display);
implements!(Finding: Data + Display);
implements!(Fqdn, Label: MapKey + Display + Borrow<str> + Serialize + DeserializeOwned);
implements!(Fqdn: FromStr<Err = FqdnError> + JsonSchema);
implements!(HostnamesMap: Data + Default + FromIterator<(IpAddr, Label)>);
implements!(Kind: MapKey + Copy + Display);
implements!(Label: FromStr<Err = LabelError>);
implements!(Object: Shareable + Clone + Debug);
implements!(Stamp: Data + Serialize + DeserializeOwned);
implements!(Target: Data + Ord);

fn pod(hostname: &str) -> Object {
    let annotations = json!({annotation::HOSTNAME: hostname, annotation::SUBDOMAIN: "db"});
    Object::read(Kind::Pod, json!({"metadata": {"name": "a", "annotations": annotations}}))
        .unwrap()
        .or_namespace("shop")
}

#[test]
fn the_annotations_keep_their_keys() {
    let keys: [(&str, &str); 9] = [
        (annotation::HOSTNAME, "pod.beta.kubernetes.io/hostname"),
        (annotation::SUBDOMAIN, "pod.beta.kubernetes.io/subdomain"),
        (annotation::HOSTNAME_PATTERN, "nameplate.dev/hostname"),
        (annotation::HOSTNAMES_MAP, "endpoints.beta.kubernetes.io/hostnames-map"),
        (annotation::INTERNAL, "dns.alpha.kubernetes.io/internal"),
        (annotation::EXTERNAL, "dns.alpha.kubernetes.io/external"),
        (annotation::TTL, "nameplate.dev/ttl"),
        (annotation::SHARE_WITH, "nameplate.dev/share-with"),
        (annotation::STAMP, "nameplate.dev/intent"),
    ];
    for (key, released) in keys {
        assert_eq!(key, released);
        assert_eq!(annotation::is_ours(&Config::default(), key), key != annotation::STAMP, "{key}");
    }
}

#[test]
fn a_good_name_is_derived_and_stamped_and_a_bad_one_is_denied() {
    let (config, good) = (Config::default(), pod("db-0"));
    assert_eq!(admit(&config, &good, None, None), []);
    assert_eq!(derive(&config, &good).intent.hostname, Label::parse("db-0").ok());
    let edits = stamp::edits(&config, &good, None, 0);
    assert!(edits.contains(&Edit::Add { path: "/spec/hostname".into(), value: "db-0".into() }), "{edits:?}");

    let findings = admit(&config, &pod("DB_0"), None, None);
    let finding = findings.first().expect("a finding");
    assert_eq!((finding.check, finding.level), (Check::Hostname, Level::Deny));
    assert_eq!(finding.field, Field::annotation("", annotation::HOSTNAME));
}

#[test]
fn each_kind_is_found_by_its_group_and_name() {
    assert_eq!(Kind::ALL.map(|kind| Kind::find(kind.group(), kind.as_str())), Kind::ALL.map(Some));
    assert_eq!(Kind::find("", "Node"), None);
    assert_eq!(Kind::CronJob.template_prefix(), Some("spec.jobTemplate.spec.template."));
}
