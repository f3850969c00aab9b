use nameplate_intent::config::Source;
use proptest::prelude::*;

use super::*;

/// Markers as the first release stored them: place, then text. Every later release must find and read them.
const V1: &str = include_str!("v1.txt");
/// The same for version 2.
const V2: &str = include_str!("v2.txt");

fn read(text: &str) -> Result<Marker, Error> {
    Marker::read(&RecordSet { ttl: TTL, values: [Value::Txt(text.into())].into() })
}

#[test]
fn finds_and_reads_version_1() {
    let domain = "example.com".parse().unwrap();
    assert_eq!(V1.lines().count(), 4);
    for (stored_at, text) in V1.lines().map(|line| line.split_once(' ').unwrap()) {
        let marker = read(text).unwrap();
        assert_eq!(marker.to_string(), text);
        assert_eq!(place(&marker.key, &domain).unwrap().as_str(), stored_at);
    }
}

#[test]
fn finds_and_reads_version_2() {
    let domain = "example.com".parse().unwrap();
    let read_back = V2.lines().map(|line| {
        let (stored_at, text) = line.split_once(' ').unwrap();
        let marker = read(text).unwrap();
        assert_eq!(marker.to_string(), text);
        assert_eq!(place(&marker.key, &domain).unwrap().as_str(), stored_at);
        (marker.key.to_string(), marker.needs.len())
    });
    let expected = [("example.com", 2), ("example.com TXT", 0), (r#"www.example.com "blue, or \"grün\"""#, 1)];
    assert_eq!(read_back.collect::<Vec<_>>(), expected.map(|(key, needs)| (key.to_owned(), needs)));
}

#[test]
fn version_2_is_understood_only_where_all_that_it_says_is_known() {
    for fields in [
        "types=A,needs=from-the-future",
        "types=A,needs=ingress+from-the-future",
        "types=TYPE65280",
        "types=A+TXT",
        "types=A,set=%FF",
        "types=A",
    ] {
        assert_eq!(
            read(&format!("nameplate=2,owner=a,name=a.b,{fields}")),
            Err(Error::Version("2".into())),
            "{fields}"
        );
    }
    assert_eq!(read("nameplate=3,owner=a,types=A,name=a.b,needs=ingress"), Err(Error::Version("3".into())));
}

#[test]
fn version_1_has_none_of_the_fields_of_version_2() {
    let plain = "nameplate=1,owner=a,types=A,name=a.b";
    assert_eq!(read(&format!("{plain},set=blue,needs=from-the-future")).unwrap().to_string(), plain);
    assert_eq!(read("nameplate=1,owner=a,types=TXT,name=a.b"), Err(Error::Damaged));
}

#[test]
fn tells_a_later_version_from_damage() {
    assert_eq!(read("nameplate=2,holder=x"), Err(Error::Version("2".into())));
    for text in
        ["", "v=spf1", "nameplate=1", "nameplate=1,owner=a,types=MX,name=a.b", "nameplate=1,owner=a,types=A,name="]
    {
        assert_eq!(read(text), Err(Error::Damaged), "{text}");
    }
    let good = Value::Txt("nameplate=1,owner=a,types=A,name=a.b".into());
    assert_eq!(Marker::read(&RecordSet { ttl: 1, values: [good, Value::Txt("x".into())].into() }), Err(Error::Damaged));
}

proptest! {
    #![proptest_config(crate::testing::seeded(256))]

    #[test]
    fn reads_what_it_writes(
        owner in "[A-Za-z0-9_.:/-]{1,128}",
        name in r"(\*\.)?[a-z0-9_-]{1,63}(\.[a-z0-9-]{1,20}){0,6}",
        types in prop::sample::subsequence(Type::OWNED.to_vec(), 1..=4),
    ) {
        let marker = Marker { owner, key: name.parse::<Fqdn>().unwrap().into(), types: types.into_iter().collect(), needs: Needs::new(), roster: None };
        prop_assert_eq!(Marker::read(&marker.to_set()), Ok(marker));
    }

    #[test]
    fn any_routing_set_has_a_marker_that_no_service_needs_to_escape(identifier in ".{1,40}", is_text: bool, has_needs: bool) {
        let kind = if is_text { Type::Txt } else { Type::A };
        let key = SetKey::new("a.test".parse().unwrap(), kind, Some(&identifier));
        let needs = has_needs.then_some(Feature::Source(Source::Ingress)).into_iter().collect();
        let marker = Marker { owner: "us".into(), key, types: [kind].into(), needs, roster: None };
        prop_assert!(marker.to_string().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"=,.%".contains(&byte)));
        prop_assert_eq!(Marker::read(&marker.to_set()), Ok(marker));
    }
}
