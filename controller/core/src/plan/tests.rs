use nameplate_intent::{Config, Feature, config::Source};
use serde_json::json;

use super::*;
use crate::testing::{key, name, records, text, values};

const WEB: &str = "web.example.com";
const ALL: Rights = Rights { adopt: true, placeholders: false };

type Stored = BTreeMap<Fqdn, Records>;

fn planner(adopt: &serde_json::Value) -> Planner {
    let config =
        Config::from_value(json!({"zones": [{"name": "example.com", "adopt": adopt, "route53": {}}]})).unwrap();
    Planner::new(&config.zones[0], "us")
}

fn zone(parts: &[(&str, Records)]) -> Stored {
    let mut stored = Stored::new();
    for (at, records) in parts {
        let at = if *at == "marker" { marker::place(&key(WEB), &name("example.com")).unwrap() } else { name(at) };
        stored.entry(at).or_default().extend(records.clone());
    }
    stored
}

fn marked(owner: &str, types: &str) -> (&'static str, Records) {
    ("marker", text(&[&format!("nameplate=1,owner={owner},types={types},name={WEB}")]))
}

fn heritage(owner: &str) -> Records {
    text(&[&format!("heritage=external-dns,external-dns/owner={owner},external-dns/resource=service/a/b")])
}

/// Plans as the publisher does: with nothing but the names that it is told to read.
fn plan_at(planner: &Planner, at: &str, stored: &Stored, rights: Rights) -> Step {
    let names = planner.names_to_read(&key(at));
    let read: BTreeMap<_, _> = stored.clone().into_iter().filter(|(name, _)| names.contains(name)).collect();
    planner.plan(&key(at), &records(&["192.0.2.1"]), &Needs::new(), &planner.observe(&key(at), &read), rights)
}

fn outline(step: Step) -> Result<Option<Action>, Foreign> {
    match step {
        Step::Keep => Ok(None),
        Step::Write(action, _) => Ok(Some(action)),
        Step::Blocked(foreign) => Err(foreign),
    }
}

#[test]
fn changes_only_what_is_free_or_ours() {
    let (old, new) = ((WEB, records(&["192.0.2.9"])), (WEB, records(&["192.0.2.1"])));
    let opaque = [(Type::A, RecordSet { ttl: 1, values: [Value::Opaque("weighted".into())].into() })];
    for (stored, expected) in [
        (zone(&[]), Ok(Some(Action::Create))),
        (zone(&[(WEB, text(&["v=spf1 -all"]))]), Ok(Some(Action::Create))),
        (zone(&[new.clone(), marked("us", "A")]), Ok(None)),
        (zone(&[old.clone(), marked("us", "A")]), Ok(Some(Action::Update))),
        (zone(&[marked("us", "A")]), Ok(Some(Action::Update))),
        (zone(&[new.clone(), marked("us", "A+AAAA")]), Ok(Some(Action::Update))),
        (zone(std::slice::from_ref(&new)), Err(Foreign::Unmarked)),
        (zone(&[(WEB, records(&["192.0.2.9", "2001:db8::1"])), marked("us", "A")]), Err(Foreign::Unmarked)),
        (zone(&[marked("them", "A")]), Err(Foreign::Nameplate("them".into()))),
        (zone(&[old, (WEB, heritage("them"))]), Err(Foreign::ExternalDns("them".into()))),
        (zone(&[("marker", text(&["nameplate=2"]))]), Err(Foreign::Unreadable(marker::Error::Version("2".into())))),
        (
            zone(&[("marker", text(&["nameplate=1,owner=us,types=A,name=b.test"]))]),
            Err(Foreign::Unreadable(marker::Error::Damaged)),
        ),
        (zone(&[(WEB, opaque.into()), marked("us", "A")]), Err(Foreign::Opaque("weighted".into()))),
    ] {
        assert_eq!(outline(plan_at(&planner(&json!([])), WEB, &stored, ALL)), expected, "{stored:?}");
    }
}

#[test]
fn a_change_of_type_swaps_records_and_marker_together() {
    let stored = zone(&[(WEB, records(&["lb.test"])), marked("us", "CNAME")]);
    let Step::Write(_, change) = plan_at(&planner(&json!([])), WEB, &stored, ALL) else { panic!("no change") };
    assert_eq!(change.records.iter().map(|edit| edit.kind).collect::<Vec<_>>(), Type::OWNED);
    assert_eq!(change.marker.before.as_ref(), marked("us", "CNAME").1.get(&Type::Txt));
    let after = Observed::after(*change);
    assert_eq!(values(&after.records), ["192.0.2.1"]);
    assert_eq!(after.marker.as_ref(), marked("us", "A").1.get(&Type::Txt));
}

#[test]
fn adopts_only_the_named_owner_and_the_listed_names() {
    let old = (WEB, records(&["192.0.2.9"]));
    let zones = [
        (zone(std::slice::from_ref(&old)), "unmarked"),
        (zone(&[old.clone(), marked("old", "A")]), "nameplate:old"),
        (zone(&[old.clone(), marked("other", "A")]), "nameplate:other"),
        (zone(&[old.clone(), ("a-web.example.com", heritage("old"))]), "external-dns:old"),
        (zone(&[old, (WEB, heritage("other"))]), "external-dns:other"),
    ];
    for (stored, owner) in &zones {
        for (_, from) in &zones {
            let adopts = |rule, rights| outline(plan_at(&planner(&json!([rule])), WEB, stored, rights)).is_ok();
            assert_eq!(adopts(json!({"from": from, "names": [WEB]}), ALL), from == owner, "{from} from {owner}");
            assert!(!adopts(json!({"from": from, "names": ["other.example.com"]}), ALL));
            assert!(!adopts(json!({"from": from}), Rights { adopt: false, placeholders: true }));
        }
    }
}

#[test]
fn placeholders_yield_only_to_those_with_the_right() {
    let plan = |addresses, placeholders| {
        outline(plan_at(
            &planner(&json!([])),
            WEB,
            &zone(&[(WEB, records(addresses))]),
            Rights { adopt: true, placeholders },
        ))
    };
    assert_eq!(plan(&["203.0.113.123", "fd00:dead:add::"], true), Ok(Some(Action::Adopt(Foreign::Placeholder))));
    assert_eq!(plan(&["203.0.113.123"], false), Err(Foreign::Placeholder));
    assert_eq!(plan(&["203.0.113.123", "192.0.2.9"], true), Err(Foreign::Unmarked));
}

#[test]
fn finds_and_retires_external_dns_markers_in_every_format() {
    for (settings, host, places) in [
        (json!({}), WEB, &["a-web.example.com", WEB][..]),
        (json!({}), WEB, &["a-web.example.com", "aaaa-web.example.com", "cname-web.example.com"]),
        (json!({"txtPrefix": "X-"}), WEB, &["x-a-web.example.com", "x-web.example.com"]),
        (json!({"txtSuffix": "-x"}), WEB, &["a-web-x.example.com", "web-x.example.com"]),
        (json!({"txtSuffix": "-%{record_type}"}), WEB, &["web-a.example.com"]),
        (json!({"txtPrefix": "%{record_type}."}), "example.com", &["a.example.com"]),
        (json!({"txtWildcardReplacement": "any"}), "*.example.com", &["a-any.example.com", "any.example.com"]),
        (json!({}), "*.example.com", &["*.example.com", "a-*.example.com"]),
    ] {
        let mut rule = settings.clone();
        rule["from"] = "external-dns:old".into();
        let markers = places.iter().map(|at| (*at, heritage("old")));
        let stored = zone(&markers.chain([(host, records(&["192.0.2.9"]))]).collect::<Vec<_>>());
        let Step::Write(_, change) = plan_at(&planner(&json!([rule])), host, &stored, ALL) else {
            panic!("{settings}")
        };
        let retired: Vec<_> =
            change.retired.iter().filter(|edit| edit.after.is_none()).map(|e| e.name.as_str()).collect();
        assert_eq!(retired, places, "{settings}");
    }
}

#[test]
fn retiring_a_marker_keeps_the_text_beside_it() {
    let both = text(&["v=spf1 -all", "heritage=external-dns,external-dns/owner=old"]);
    let stored = zone(&[(WEB, records(&["192.0.2.9"])), (WEB, both)]);
    let Step::Write(_, change) = plan_at(&planner(&json!([{"from": "external-dns:old"}])), WEB, &stored, ALL) else {
        panic!()
    };
    assert_eq!(change.retired[0].after.as_ref(), text(&["v=spf1 -all"]).get(&Type::Txt));
}

#[test]
fn an_external_dns_marker_stands_only_for_its_own_types() {
    let planner = planner(&json!([{"from": "external-dns:old"}]));
    for (at, values, is_adopted) in [
        ("a-web.example.com", &["192.0.2.9", "2001:db8::1"][..], false),
        ("a-web.example.com", &["lb.test"], false),
        ("cname-web.example.com", &["lb.test"], true),
        (WEB, &["2001:db8::1"], false),
    ] {
        let step = outline(plan_at(&planner, WEB, &zone(&[(WEB, records(values)), (at, heritage("old"))]), ALL));
        assert_eq!(step.err(), (!is_adopted).then_some(Foreign::Unmarked), "{at} {values:?}");
    }
}

#[test]
fn a_marker_that_may_be_either_of_two_hosts_counts_for_both_and_stays() {
    let neighbour = "a-web.example.com";
    let web = [(WEB, records(&["192.0.2.1"])), (neighbour, heritage("old"))];
    let both = [&web[..], &[(neighbour, records(&["192.0.2.8"]))]].concat();
    for host in [WEB, neighbour] {
        let plan = |from| plan_at(&planner(&json!([{"from": from}])), host, &zone(&both), ALL);
        assert_eq!(outline(plan("unmarked")), Err(Foreign::ExternalDns("old".into())));
        let Step::Write(_, change) = plan("external-dns:old") else { panic!("{host}") };
        assert!(change.retired.iter().all(|edit| edit.before == edit.after));
    }
    let planner = planner(&json!([{"from": "unmarked"}]));
    assert_eq!(outline(plan_at(&planner, neighbour, &zone(&web), ALL)), Ok(Some(Action::Create)));
    assert_eq!(outline(plan_at(&planner, WEB, &zone(&[&both[..], &[marked("us", "A")]].concat()), ALL)), Ok(None));
}

#[test]
fn removes_only_under_our_marker_and_only_the_types_in_it() {
    let planner = planner(&json!([]));
    let remove = |stored: &Stored| planner.remove(&key(WEB), &planner.observe(&key(WEB), stored)).map(Observed::after);
    let both = (WEB, records(&["192.0.2.9", "2001:db8::1"]));
    assert_eq!(remove(&zone(std::slice::from_ref(&both))), None);
    assert_eq!(remove(&zone(&[both.clone(), marked("them", "A")])), None);
    let ours = zone(&[both, marked("us", "A")]);
    assert_eq!(remove(&ours), Some(Observed { records: records(&["2001:db8::1"]), ..Observed::default() }));
    assert_eq!(planner.owned(&ours), [key(WEB)]);
}

fn text_key() -> SetKey {
    SetKey::new(name(WEB), Type::Txt, None)
}

/// Plans for `key`, and makes the change.
fn publish(planner: &Planner, key: &SetKey, desired: &Records, needs: &Needs, stored: &mut Stored) -> Step {
    let step = planner.plan(key, desired, needs, &planner.observe(key, stored), ALL);
    if let Step::Write(_, change) = &step {
        assert!(crate::testing::make(change, stored));
    }
    step
}

#[test]
fn each_type_at_a_name_has_its_own_owner_and_its_own_marker() {
    let planner = planner(&json!([]));
    let theirs = zone(&[(WEB, records(&["192.0.2.9"])), marked("them", "A")]);
    let mut stored = theirs.clone();
    let step = publish(&planner, &text_key(), &text(&["ours"]), &Needs::new(), &mut stored);
    assert_eq!(outline(step), Ok(Some(Action::Create)));
    assert_eq!(values(&stored[&name(WEB)]), ["192.0.2.9", "\"ours\""]);
    assert_eq!(planner.owned(&stored), [text_key()]);
    assert_eq!(outline(plan_at(&planner, WEB, &stored, ALL)), Err(Foreign::Nameplate("them".into())));

    let removal = planner.remove(&text_key(), &planner.observe(&text_key(), &stored)).unwrap();
    assert!(crate::testing::make(&removal, &mut stored));
    assert_eq!(stored, theirs);
}

#[test]
fn our_addresses_give_no_right_to_the_text_beside_them_and_neither_does_adopt() {
    let planner = planner(&json!([{"from": "unmarked"}]));
    let mut stored = zone(&[(WEB, records(&["192.0.2.1"])), (WEB, text(&["v=spf1 -all"])), marked("us", "A")]);
    let step = publish(&planner, &text_key(), &text(&["ours"]), &Needs::new(), &mut stored);
    assert_eq!(outline(step), Err(Foreign::Unmarked));
    assert_eq!(planner.remove(&text_key(), &planner.observe(&text_key(), &stored)), None);
}

#[test]
fn a_routing_set_never_touches_the_plain_records_of_its_name() {
    let (planner, blue) = (planner(&json!([])), SetKey::new(name(WEB), Type::A, Some("blue")));
    let marker =
        Marker { owner: "us".into(), key: blue.clone(), types: [Type::A].into(), needs: Needs::new(), roster: None };
    let mut stored = zone(&[(WEB, records(&["192.0.2.9"]))]);
    stored.insert(marker::place(&blue, &name("example.com")).unwrap(), [(Type::Txt, marker.to_set())].into());
    let removal = planner.remove(&blue, &planner.observe(&blue, &stored)).unwrap();
    assert!(removal.marker.removes() && !removal.records.iter().any(Edit::alters));
    let step = publish(&planner, &blue, &records(&["192.0.2.1"]), &Needs::new(), &mut stored);
    assert_eq!(outline(step), Err(Foreign::Unrouted));
}

#[test]
fn a_marker_has_version_2_for_just_as_long_as_its_name_needs_a_feature() {
    let (planner, desired) = (planner(&json!([])), records(&["192.0.2.1"]));
    let first = zone(&[(WEB, desired.clone()), marked("us", "A")]);
    let mut stored = first.clone();
    publish(&planner, &key(WEB), &desired, &[Feature::Source(Source::Ingress)].into(), &mut stored);
    let marker = text(&["nameplate=2,owner=us,types=A,name=web.example.com,needs=ingress"]);
    assert_eq!(stored, zone(&[(WEB, desired.clone()), ("marker", marker)]));
    publish(&planner, &key(WEB), &desired, &Needs::new(), &mut stored);
    assert_eq!(stored, first);
}

#[test]
fn our_own_name_from_a_later_release_is_neither_changed_nor_deleted() {
    let planner = planner(&json!([{"from": "unmarked"}]));
    let marker = text(&["nameplate=2,owner=us,types=A,name=web.example.com,needs=from-the-future"]);
    let stored = zone(&[(WEB, records(&["192.0.2.9"])), ("marker", marker)]);
    let later = Foreign::Unreadable(marker::Error::Version("2".into()));
    assert_eq!(outline(plan_at(&planner, WEB, &stored, ALL)), Err(later));
    assert_eq!(planner.remove(&key(WEB), &planner.observe(&key(WEB), &stored)), None);
    assert_eq!(planner.owned(&stored), []);
}

#[test]
fn a_leftover_marker_of_external_dns_keeps_a_free_name_unless_adopt_covers_it() {
    for place in ["a-web.example.com", "aaaa-web.example.com", "cname-web.example.com", WEB] {
        let stored = zone(&[(place, heritage("old"))]);
        let plan = |adopt| outline(plan_at(&planner(&adopt), WEB, &stored, ALL));
        let theirs = Foreign::ExternalDns("old".into());
        assert_eq!(plan(json!([])), Err(theirs.clone()), "{place}");
        assert_eq!(plan(json!([{"from": "external-dns:old", "names": ["b.example.com"]}])), Err(theirs.clone()));
        assert_eq!(plan(json!([{"from": "external-dns:old"}])), Ok(Some(Action::Adopt(theirs))));
    }
    let ours = zone(&[(WEB, records(&["192.0.2.1"])), marked("us", "A"), ("a-web.example.com", heritage("old"))]);
    assert_eq!(outline(plan_at(&planner(&json!([])), WEB, &ours, ALL)), Ok(None));
}

#[test]
fn a_neighbour_that_cannot_be_read_holds_up_only_an_adoption() {
    for (adopt, is_read) in [(json!([]), true), (json!([{"from": "unmarked"}]), false)] {
        let answers = [(name("a-web.example.com"), Err("it is delegated".into()))];
        assert_eq!(planner(&adopt).observe_all(&[key(WEB)], answers.into_iter())[0].is_ok(), is_read);
    }
}

#[test]
fn a_listing_keeps_the_names_that_bear_on_our_keys_and_every_marker() {
    let planner = planner(&json!([]));
    let is_wanted = planner.filter([key(WEB)].iter());
    assert!(planner.names_to_read(&key(WEB)).iter().all(|name| is_wanted(name)));
    assert!(is_wanted(&planner.marker_place(&key("other.example.com"))));
    assert!(!is_wanted(&name("other.example.com")));
}
