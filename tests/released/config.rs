//! `nameplate_intent::config`.

use std::{
    fmt::{Debug, Display},
    net::IpAddr,
    path::PathBuf,
    time::Duration,
};

use nameplate_intent::{
    Fqdn,
    config::{
        Adopt, AdoptFrom, AnnotationSchema, Backend, Builtin, Check, Checks, Config, Deletion, Error,
        ExternalDnsWebhook, Family, Glob, Id, Level, Mode, NamePattern, Period, Policy, Problem, Rfc2136, Route53,
        Rules, Source, Unrouted, View, Zone, ZoneView,
    },
};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    fixture::{config, name},
    pin::{Data, Failure, MapKey, Shareable},
};

/// A part of the config file.
trait Setting: Shareable + Clone + Debug + Serialize + DeserializeOwned {}
impl<T: Shareable + Clone + Debug + Serialize + DeserializeOwned> Setting for T {}

literals! {
    Builtin {}
    Problem { path: String, message: String }
}
fields! {
    Adopt {
        from: AdoptFrom, names: Option<Vec<Fqdn>>, txt_prefix: Option<String>, txt_suffix: Option<String>,
        txt_wildcard_replacement: Option<String>,
    }
    Config {
        cluster_domain: Fqdn, mode: Mode, owner: Option<Id>, external_dns_annotations: bool, deletion: Deletion,
        checks: Checks, policies: Vec<Policy>, zones: Vec<Zone>,
    }
    Deletion { grace: Period, brake_percent: u8, brake_minimum: u32 }
    ExternalDnsWebhook { url: String }
    Policy {
        namespaces: Vec<Glob>, mode: Option<Mode>, allowed_names: Option<Vec<NamePattern>>, checks: Checks,
        annotation_schema: Option<AnnotationSchema>,
    }
    Rfc2136 { server: String, key_file: PathBuf }
    Route53 { zone_id: Option<String> }
    Zone {
        name: Fqdn, view: ZoneView, namespaces: Vec<Glob>, families: Vec<Family>, resync: Period,
        ingress_classes: Option<Vec<String>>, adopt: Vec<Adopt>,
    }
}
variants! {
    AdoptFrom { Unmarked, ExternalDns(String), Nameplate(String) }
    Backend { Builtin, Rfc2136(&Rfc2136), Route53(&Route53), ExternalDnsWebhook(&ExternalDnsWebhook) }
    Check {
        Hostname, Subdomain, HostnamesMap, DnsName, Ttl, FieldConflict, FqdnLength, NameAllowed, NameTaken,
        AnnotationSchema, SharedHostname, NoEffect,
    }
    Family { Ipv4, Ipv6 }
    Level { Ignore, Warn, Deny }
    Mode { Enforce, Audit }
    Source { Headless, Annotations, Ingress, Nodes }
    Unrouted { NoZone(View), Source(String, Source), Namespace(String), Reserved(String) }
    View { Internal, External }
    ZoneView { Internal, External, Both }
}
items! {
    Adopt::covers: fn(&Adopt, &Fqdn) -> bool;
    AnnotationSchema::validator: fn(&AnnotationSchema) -> &jsonschema::Validator;
    Check::ALL: [Check; Check::ALL.len()];
    Check::as_str: fn(Check) -> &'static str;
    Check::default_level: fn(Check) -> Level;
    Config::from_value: fn(Value) -> Result<Config, Error>;
    Config::schema: fn() -> Value;
    Config::zone: for<'a> fn(&'a Config, &str) -> Option<&'a Zone>;
    Config::has_source: fn(&Config, Source) -> bool;
    Config::rules: for<'a> fn(&'a Config, &'a str) -> Rules<'a>;
    Config::route: fn(&Config, &Fqdn, View, Source, &str) -> Result<Vec<usize>, Unrouted>;
    Error: fn(Vec<Problem>) -> Error;
    Glob::any: fn() -> Glob;
    Glob::as_str: fn(&Glob) -> &str;
    Glob::matches: fn(&Glob, &str) -> bool;
    Id::as_str: fn(&Id) -> &str;
    NamePattern::expand: fn(&NamePattern, &str) -> Option<Fqdn>;
    Period::get: fn(Period) -> Duration;
    Rules::mode: fn(Rules<'static>) -> Mode;
    Rules::level: fn(Rules<'static>, Check) -> Level;
    Rules::allowed_names: fn(Rules<'static>) -> Option<Vec<Fqdn>>;
    Rules::annotation_schema: fn(Rules<'static>) -> Option<&'static AnnotationSchema>;
    Zone::id: fn(&Zone) -> &str;
    Zone::sources: fn(&Zone) -> &[Source];
    Zone::has_source: fn(&Zone, Source) -> bool;
    Zone::has_view: fn(&Zone, View) -> bool;
    Zone::takes_namespace: fn(&Zone, &str) -> bool;
    Zone::takes_address: fn(&Zone, IpAddr) -> bool;
    Zone::takes_ingress_class: fn(&Zone, Option<&str>) -> bool;
    Zone::reserves: fn(&Zone, &Fqdn) -> bool;
    Zone::ttl: fn(&Zone, Source) -> u32;
    Zone::node_domain: fn(&Zone) -> &Fqdn;
    Zone::marker_domain: fn(&Zone) -> &Fqdn;
    Zone::backend: fn(&Zone) -> Backend<'_>;
    Zone::is_builtin: fn(&Zone) -> bool;
}
const _: fn(Config) -> nameplate_intent::Config = |config| config;
implements!(Adopt, Builtin, Policy, Zone: Setting + JsonSchema);
implements!(AdoptFrom: Setting + Data + Display + TryFrom<String, Error = String>);
implements!(String: From<AdoptFrom>);
implements!(AnnotationSchema: Setting + TryFrom<Value, Error = String>);
implements!(Backend<'static>: Data + Copy);
implements!(Check: Setting + MapKey + Copy + Display);
implements!(Checks, Config, Deletion, ZoneView: Setting + JsonSchema + Default);
implements!(Deletion: Copy);
implements!(Error, Unrouted: Data + Failure);
implements!(ExternalDnsWebhook, Rfc2136, Route53: Setting + JsonSchema + Data);
implements!(Family, Mode, Period, ZoneView: Setting + JsonSchema + Data + Copy);
implements!(Glob, Id, NamePattern: Setting + JsonSchema + Data + TryFrom<String, Error = String>);
implements!(Id, Source, View: Display);
implements!(Level, Source: Setting + JsonSchema + MapKey + Copy);
implements!(Problem: Data + Display);
implements!(Rules<'static>: Shareable + Copy + Debug);
implements!(View: MapKey + Copy);

#[test]
fn a_config_routes_names_to_its_zones() {
    let config = config(json!({"namespaces": ["shop"]}));
    let route = |host, source, namespace| config.route(&name(host), View::External, source, namespace);
    let zone = || "example.com".to_owned();
    assert_eq!(route("web.example.com", Source::Annotations, "shop"), Ok(vec![0]));
    assert_eq!(route("web.example.net", Source::Annotations, "shop"), Err(Unrouted::NoZone(View::External)));
    assert_eq!(route("web.example.com", Source::Ingress, "shop"), Err(Unrouted::Source(zone(), Source::Ingress)));
    assert_eq!(route("web.example.com", Source::Annotations, "other"), Err(Unrouted::Namespace(zone())));
    assert_eq!(config.zone("example.com").unwrap().backend(), Backend::Builtin);
}

#[test]
fn a_bad_config_is_refused_with_its_problems() {
    let Error(problems) = Config::from_value(json!({"zones": [{"name": "example.com"}]})).unwrap_err();
    assert!(problems.iter().any(|problem| problem.path.starts_with("zones")), "{problems:?}");
}
