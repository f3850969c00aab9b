//! `nameplate_controller::plan`.

use std::{
    collections::BTreeMap,
    fmt::{Debug, Display},
};

use nameplate_controller::{
    marker,
    plan::{Action, Foreign, Mark, Planner, Rights, Seen, Step},
    provider::{Change, Edit},
    record::{RecordSet, Records, Type, Value},
};
use nameplate_intent::{Fqdn, config::Zone};
use serde_json::json;

use crate::{
    fixture::{addresses, name, remote_zone, set, text},
    pin::{Data, Shareable},
};

type Listing = BTreeMap<Fqdn, Records>;

literals! {
    Rights { adopt: bool, placeholders: bool }
    Seen { records: Records, marker: Option<RecordSet>, external_dns: Vec<Mark> }
}
variants! {
    Action { Create, Update, Adopt(Foreign) }
    Foreign { Unmarked, Placeholder, Nameplate(String), ExternalDns(String), Unreadable(marker::Error), Opaque(String) }
    Step { Keep, Write(Action, Box<Change>), Blocked(Foreign) }
}
items! {
    Foreign::adopt_from: fn(&Foreign) -> Option<String>;
    Planner::new: fn(&Zone, &str) -> Planner;
    Planner::witnesses: fn(&Planner, &Fqdn) -> Vec<Fqdn>;
    Planner::see: fn(&Planner, &Fqdn, &Listing) -> Seen;
    Planner::owned: fn(&Planner, &Listing) -> Vec<Fqdn>;
    Planner::is_ours: fn(&Planner, &Fqdn, &Seen) -> bool;
    Planner::plan: fn(&Planner, &Fqdn, &Records, &Seen, Rights) -> Step;
    Planner::cover_both_sides: fn(&Planner, &mut Change);
    Planner::remove: fn(&Planner, &Fqdn, &Seen) -> Option<Change>;
    Seen::after: fn(Change) -> Seen;
}
implements!(Action, Mark, Step: Data);
implements!(Foreign: Data + Display);
implements!(Planner: Shareable + Clone + Debug);
implements!(Rights: Data + Copy);
implements!(Seen: Data + Default);

const MAY_ADOPT: Rights = Rights { adopt: true, placeholders: false };

fn web() -> Fqdn {
    name("web.example.com")
}

fn place() -> Fqdn {
    marker::place(&web(), &name("example.com")).unwrap()
}

fn marker(owner: &str, types: &str) -> RecordSet {
    text(&format!("nameplate=1,owner={owner},types={types},name=web.example.com"))
}

fn planner() -> Planner {
    Planner::new(&remote_zone(json!({})), "us")
}

fn seen(records: Records, marker: Option<RecordSet>) -> Seen {
    Seen { records, marker, external_dns: Vec::new() }
}

#[track_caller]
fn written(step: Step) -> (Action, Change) {
    match step {
        Step::Write(action, change) => (action, *change),
        other => panic!("{other:?} writes nothing"),
    }
}

#[test]
fn a_name_is_created_kept_updated_and_removed() {
    let (planner, first, second) = (planner(), addresses(60, &["192.0.2.1"]), addresses(60, &["192.0.2.2"]));
    let (action, change) = written(planner.plan(&web(), &first, &Seen::default(), MAY_ADOPT));
    let edit = |kind| Edit { name: web(), kind, before: None, after: first.get(&kind).cloned() };
    let expected = Change {
        name: web(),
        records: Type::OWNED.map(edit).into(),
        marker: Edit { name: place(), kind: Type::Txt, before: None, after: Some(marker("us", "A")) },
        retired: Vec::new(),
    };
    assert_eq!((action, &change), (Action::Create, &expected));

    let ours = Seen::after(change);
    assert_eq!(ours, seen(first.clone(), Some(marker("us", "A"))));
    assert_eq!(planner.plan(&web(), &first, &ours, MAY_ADOPT), Step::Keep);
    let (action, change) = written(planner.plan(&web(), &second, &ours, MAY_ADOPT));
    assert_eq!((action, Seen::after(change)), (Action::Update, seen(second, ours.marker.clone())));
    assert_eq!(planner.remove(&web(), &ours).map(Seen::after), Some(Seen::default()));
}

#[test]
fn a_listing_shows_what_bears_on_a_name_and_which_names_are_ours() {
    let (planner, records) = (planner(), addresses(60, &["192.0.2.1"]));
    // A marker that external-dns has left beside the name makes it that owner's.
    let theirs = ["a", "aaaa", "cname", "srv"].map(|kind| Fqdn::parse(&format!("{kind}-{}", web())).unwrap());
    let mut witnesses = [&[web(), place()][..], &theirs].concat();
    witnesses.sort();
    assert_eq!(planner.witnesses(&web()), witnesses);

    let mut with_text = records.clone();
    with_text.insert(Type::Txt, text("v=spf1"));
    for (owner, owned) in [("us", vec![web()]), ("them", Vec::new())] {
        let listing = [(web(), with_text.clone()), (place(), [(Type::Txt, marker(owner, "A"))].into())].into();
        let found = planner.see(&web(), &listing);
        assert_eq!(found, seen(records.clone(), Some(marker(owner, "A"))));
        assert_eq!(planner.is_ours(&web(), &found), owner == "us");
        assert_eq!(planner.owned(&listing), owned);
    }
}

#[test]
fn the_names_of_others_are_neither_written_nor_removed() {
    let (planner, theirs) = (planner(), addresses(60, &["192.0.2.9"]));
    let later = text("nameplate=2,owner=us,types=A,name=web.example.com,needs=from-the-future");
    let policy = [(Type::A, set(60, [Value::Opaque("weighted".into())]))].into();
    for (found, foreign, adopt_from) in [
        (seen(theirs.clone(), None), Foreign::Unmarked, Some("unmarked")),
        (seen(addresses(60, &["203.0.113.123"]), None), Foreign::Placeholder, Some("unmarked")),
        (seen(theirs.clone(), Some(marker("them", "A"))), Foreign::Nameplate("them".into()), Some("nameplate:them")),
        (seen(theirs, Some(later)), Foreign::Unreadable(marker::Error::Version("2".into())), None),
        (seen(policy, None), Foreign::Opaque("weighted".into()), None),
    ] {
        assert_eq!(foreign.adopt_from().as_deref(), adopt_from);
        assert_eq!(planner.plan(&web(), &addresses(60, &["192.0.2.1"]), &found, MAY_ADOPT), Step::Blocked(foreign));
        assert_eq!(planner.remove(&web(), &found), None);
    }
    assert_eq!(Foreign::Unmarked.to_string(), "has records that are not ours");
}

#[test]
fn adopting_from_external_dns_retires_its_marker() {
    let planner = Planner::new(&remote_zone(json!({"adopt": [{"from": "external-dns:old"}]})), "us");
    let (at, mark) = (name("a-web.example.com"), text("heritage=external-dns,external-dns/owner=old"));
    assert!(planner.witnesses(&web()).contains(&at));
    let records = addresses(60, &["192.0.2.1"]);
    let listing = [(web(), records.clone()), (at.clone(), [(Type::Txt, mark.clone())].into())].into();
    let found = planner.see(&web(), &listing);
    assert_eq!(found.external_dns.len(), 1);

    let former = Foreign::ExternalDns("old".into());
    let no_rights = Rights { adopt: false, placeholders: false };
    assert_eq!(planner.plan(&web(), &records, &found, no_rights), Step::Blocked(former.clone()));
    let (action, change) = written(planner.plan(&web(), &records, &found, MAY_ADOPT));
    assert_eq!(action, Action::Adopt(former));
    assert_eq!(change.retired, [Edit { name: at, kind: Type::Txt, before: Some(mark), after: None }]);
}

#[test]
fn a_change_of_type_can_be_marked_for_both_sides() {
    let (planner, ours) = (planner(), seen(addresses(60, &["192.0.2.1"]), Some(marker("us", "A"))));
    let cname = [(Type::Cname, set(60, [Value::Cname(name("example.net"))]))].into();
    let (_, mut change) = written(planner.plan(&web(), &cname, &ours, MAY_ADOPT));
    assert_eq!(change.marker.after, Some(marker("us", "CNAME")));
    planner.cover_both_sides(&mut change);
    assert_eq!(change.marker.after, Some(marker("us", "A+CNAME")));
}
