use proptest::prelude::*;

use super::*;

const ONE: &str = r#"{"10.0.0.1":{"HostName":"a"}}"#;

#[test]
fn reads_what_go_read() {
    let deep = format!(r#"{{"10.0.0.1":{{"HostName":"a","x":{}{}}}}}"#, "[".repeat(5000), "]".repeat(5000));
    for (text, read) in [
        ("{}", "{}"),
        (" null\n", "{}"),
        (r#" { "10.0.0.1" : { "hostname" : "a" } } "#, ONE),
        (r#"{"10.0.0.1":{"HOſTNAME":"a"}}"#, ONE),
        (r#"{"10.0.0.\u0031":{"Host\u004eame":"\u0061"}}"#, ONE),
        (r#"{"10.0.0.1":{"HostName":"a","x":[1e999,{}],"\ud800":"\udc00"}}"#, ONE),
        (r#"{"10.0.0.1":{"HostName":"B","hostname":"a"}}"#, ONE),
        (r#"{"10.0.0.1":{"HostName":"a","HostName":null}}"#, ONE),
        (r#"{"10.0.0.1":{"HostName":"BAD"},"10.0.0.1":{"HostName":"a"}}"#, ONE),
        (r#"{"10.0.0.1":{"HostName":"a"},"::ffff:10.0.0.1":{"HostName":"a"}}"#, ONE),
        (&deep, ONE),
        (r#"{"2001:DB8:0::1":{"HostName":"1"}}"#, r#"{"2001:db8::1":{"HostName":"1"}}"#),
    ] {
        assert_eq!(HostnamesMap::parse(text).map(|map| map.to_json()), Ok(read.into()), "{text:.80}");
    }
}

#[test]
fn refuses_with_the_cause() {
    for (text, rule) in [
        ("", "is empty"),
        (" \n", "is empty"),
        ("[]", "not a JSON object"),
        ("\"a\"", "not a JSON object"),
        ("1", "not a JSON object"),
        ("{} x", "not JSON"),
        ("\u{feff}{}", "not JSON"),
        ("{\"a\nb\":null}", "not JSON"),
        (r#"{"10.0.0.1":{"HostName":"a"},}"#, "not JSON"),
        (r#"{"10.0.0.1":null}"#, "has no HostName"),
        (r#"{"10.0.0.1":{"HostName":null}}"#, "has no HostName"),
        (r#"{"10.0.0.1":{"HostName":"a"},"10.0.0.1":{}}"#, "has no HostName"),
        (r#"{"10.0.0.1":"a"}"#, "not an object"),
        (r#"{"10.0.0.1":["a"]}"#, "not an object"),
        (r#"{"10.0.0.1":{"HostName":[97]}}"#, "not an object"),
        (r#"{"10.0.0.1":{"HostName":1},"10.0.0.1":{"HostName":"a"}}"#, "not an object"),
        (r#"{"10.0.0.1":{"HostName":"A"}}"#, "contains 'A'"),
        (r#"{"010.0.0.1":{"HostName":"a"}}"#, "leading zero"),
        (r#"{"::ffff:01.2.3.4":{"HostName":"a"}}"#, "leading zero"),
        (r#"{"1.2.3":{"HostName":"a"}}"#, "not an IP address"),
        (r#"{"fe80::1%eth0":{"HostName":"a"}}"#, "not an IP address"),
        (r#"{"1:2:3:4:5:6:7::8":{"HostName":"a"}}"#, "not an IP address"),
        (r#"{"10.0.0.1":{"HostName":"a"},"10.0.0.1":{"HostName":"b"}}"#, "two names"),
        (r#"{"::1":{"HostName":"a"},"0::1":{"HostName":"b"}}"#, "two names"),
    ] {
        let faults = HostnamesMap::parse(text).unwrap_err();
        assert!(matches!(&faults[..], [(_, fault)] if fault.rule.contains(rule)), "{text}: {faults:?}");
    }
}

#[test]
fn reports_every_bad_part() {
    let faults = HostnamesMap::parse(r#"{"010.0.0.1":{"HostName":"A_1"},"x":{"HostName":"b"}}"#).unwrap_err();
    let parts: Vec<_> = faults.iter().map(|(part, fault)| (part.as_str(), fault.fix.as_str())).collect();
    assert_eq!(parts[..2], [("010.0.0.1", "try \"10.0.0.1\""), ("A_1", "try \"a-1\"")]);
    assert_eq!(parts[2].0, "x");
}

#[test]
fn keys_are_sorted_as_text() {
    let entry = |address: &str| (address.parse().unwrap(), "a".parse().unwrap());
    let map: HostnamesMap = ["10.0.0.9", "10.0.0.10"].into_iter().map(entry).collect();
    assert_eq!(map.to_json(), r#"{"10.0.0.10":{"HostName":"a"},"10.0.0.9":{"HostName":"a"}}"#);
}

proptest! {
    #![proptest_config(crate::annotation::seeded())]

    #[test]
    fn what_is_written_is_read_back(entries in prop::collection::vec((any::<IpAddr>(), "[a-z0-9]{1,63}"), 0..8)) {
        let map: HostnamesMap = entries.iter().map(|(address, name)| (*address, name.parse().unwrap())).collect();
        prop_assert!(entries.iter().all(|(address, _)| map.get(*address).is_some()));
        prop_assert_eq!(HostnamesMap::parse(&map.to_json()), Ok(map));
    }

    #[test]
    fn a_damaged_map_is_read_only_if_it_is_still_json(at in 0..ONE.len(), cut in 0..3_usize, put in r#"[{}\[\]":,0aé\\ ]{0,2}"#) {
        let text = format!("{}{put}{}", &ONE[..at], &ONE[(at + cut).min(ONE.len())..]);
        match HostnamesMap::parse(&text) {
            Ok(_) => prop_assert!(serde_json::from_str::<serde_json::Value>(&text).is_ok()),
            Err(faults) => prop_assert!(!faults.is_empty()),
        }
    }
}
