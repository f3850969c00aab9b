//! `nameplate_controller::{marker, record}`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use nameplate_controller::{
    marker::{self, Error, Marker},
    object::Target,
    record::{Alias, RecordSet, Records, Srv, Type, Value},
};
use nameplate_intent::Fqdn;
use serde::Serialize;
use serde_json::json;

use crate::{
    fixture::{addresses, name, text},
    pin::{Data, Failure, MapKey},
};

literals! {
    Alias { target: Fqdn, hosted_zone: String, evaluate_target_health: bool }
    Marker { owner: String, name: Fqdn, types: BTreeSet<Type> }
    RecordSet { ttl: u32, values: BTreeSet<Value> }
    Srv { priority: u16, weight: u16, port: u16, target: Fqdn }
}
variants! {
    Error { Version(String), Damaged }
    Type { A, Aaaa, Cname, Srv, Txt }
    Value { A(Ipv4Addr), Aaaa(Ipv6Addr), Cname(Fqdn), Srv(Srv), Txt(String), Alias(Box<Alias>), Opaque(String) }
}
items! {
    Records::new: fn() -> BTreeMap<Type, RecordSet>;
    Type::OWNED: [Type; 4];
    Type::as_str: fn(Type) -> &'static str;
    Type::parse: fn(&str) -> Option<Type>;
    marker::place: fn(&Fqdn, &Fqdn) -> Option<Fqdn>;
    Marker::read: fn(&RecordSet) -> Result<Marker, Error>;
    Marker::to_set: fn(&Marker) -> RecordSet;
}
implements!(Alias, Srv: MapKey);
implements!(Error: Data + Failure);
implements!(Marker: Data + Display);
implements!(RecordSet: Data + Serialize);
implements!(Type: MapKey + Copy + Display + Serialize);
implements!(Value: MapKey + Display + Serialize + From<IpAddr> + for<'a> From<&'a Target>);

#[test]
fn records_are_spelled_as_in_a_zone_file() {
    assert_eq!(Type::OWNED.map(Type::as_str), ["A", "AAAA", "CNAME", "SRV"]);
    assert_eq!(["AAAA", "TXT", "aaaa"].map(Type::parse), [Some(Type::Aaaa), Some(Type::Txt), None]);
    assert_eq!(format!("{:5}|", Type::Srv), "SRV  |");
    let srv = Srv { priority: 0, weight: 50, port: 80, target: name("a.example.com") };
    assert_eq!(Value::Srv(srv).to_string(), "0 50 80 a.example.com");
    assert_eq!(Value::from(IpAddr::from(Ipv6Addr::LOCALHOST)), Value::Aaaa(Ipv6Addr::LOCALHOST));
    assert_eq!(Value::from(&Target::Host(name("example.net"))), Value::Cname(name("example.net")));
    assert_eq!(json!(addresses(60, &["192.0.2.1"])), json!({"A": {"ttl": 60, "values": ["192.0.2.1"]}}));
}

#[test]
fn a_marker_keeps_its_place_and_its_text() {
    let apex = name("example.com");
    assert_eq!(marker::place(&apex, &apex), Some(name("a379a6f6eeafb9a55e378c118034e275._nameplate.example.com")));
    let marker = Marker { owner: "prod".into(), name: apex, types: [Type::Aaaa, Type::A].into() };
    let written = "nameplate=1,owner=prod,types=A+AAAA,name=example.com";
    assert_eq!(marker.to_string(), written);
    assert_eq!(marker.to_set(), text(written));
    assert_eq!(Marker::read(&text(written)), Ok(marker.clone()));
    assert_eq!(Marker::read(&text(&format!("colour=red,{written}"))), Ok(marker));
}

#[test]
fn a_marker_of_another_version_is_told_from_damage() {
    // `Marker` has no field for what a later version adds, so a program that read one would write it back without.
    let later = text("nameplate=2,owner=prod,types=A,name=example.com,needs=from-the-future");
    assert_eq!(Marker::read(&later), Err(Error::Version("2".into())));
    for damaged in ["v=spf1", "nameplate=1,owner=prod,types=A", "nameplate=1,owner=prod,types=TXT,name=example.com"] {
        assert_eq!(Marker::read(&text(damaged)), Err(Error::Damaged), "{damaged}");
    }
}
