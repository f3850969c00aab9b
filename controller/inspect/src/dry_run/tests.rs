//! What a dry run says. That the leader then does the same is tested beside the leader.

use nameplate_core::{
    marker,
    problem::Reason,
    provider::Fence,
    testing::{FakeProvider, FakeStore, FakeZone, Glitch, block_on, key, name, records, text},
};
use nameplate_intent::{
    config::Source,
    ledger::{Deletion, DeletionState, Entry, Holder},
};
use nameplate_sources::testing::{Cluster, Manifest};
use serde_json::{Value, json};

use super::*;

const WEB: &str = "web.example.com";

struct Case {
    cluster: Cluster,
    provider: FakeProvider,
    store: FakeStore,
}

impl Case {
    fn new(adopt: &Value) -> Self {
        let cluster =
            Cluster::new(json!({"zones": [{"name": "example.com", "id": "corp", "adopt": adopt, "route53": {}}]}));
        let provider = FakeProvider(parking_lot::Mutex::new(FakeZone { listable: true, ..FakeZone::default() }).into());
        Self { cluster, provider, store: FakeStore::default() }
    }

    /// The namespace `shop` has published [`WEB`], and its deletion is in this state.
    fn published(deletion: Option<DeletionState>) -> Self {
        let case = Self::new(&json!([]));
        let marker = text(&["nameplate=1,owner=us,types=A,name=web.example.com"]);
        let place = marker::place(&key(WEB), &name("example.com")).unwrap();
        case.provider.0.lock().names = [(name(WEB), records(&["192.0.2.1"])), (place, marker)].into();
        let (holder, deletion) =
            (Some(Holder::Namespace("shop".into())), deletion.map(|state| Deletion { state, at: 1 }));
        let entry = Entry { source: Source::Annotations, holder, shared_with: vec![], unconfirmed: false, deletion };
        let mut ledger = case.load().ledger;
        ledger.set(&key(WEB), entry.into());
        block_on(ledger.save(&case.store, &Fence::new(|| true))).unwrap();
        case
    }

    fn load(&self) -> RemoteZone {
        block_on(RemoteZone::load(self.cluster.config.clone(), self.cluster.zone(0).id, "us", &self.store)).unwrap()
    }

    fn dry_run(&self) -> DryRun {
        DryRun::new(self.load(), self.cluster.zone(0), Box::new(self.provider.clone()), 1_800_000_000_000)
    }

    fn claim(&mut self, namespace: &str, address: &str) -> &mut Self {
        self.cluster.apply(Manifest::balancer(&format!("{namespace}/web"), WEB, &[address]));
        self
    }

    fn web(&self) -> PlannedChange {
        block_on(self.dry_run().all(self.cluster.index.zones())).remove(&key(WEB)).unwrap()
    }
}

fn words(planned: &PlannedChange) -> (Action, Option<&str>, Option<&str>) {
    (planned.action, planned.cause.as_deref(), planned.fix.as_deref())
}

#[test]
fn a_change_shows_both_sides_its_holder_and_its_objects() {
    assert_eq!(
        json!(Case::published(None).claim("shop", "192.0.2.2").web()),
        json!({
            "name": WEB,
            "action": "change",
            "current": {"A": {"ttl": 60, "values": ["192.0.2.1"]}},
            "wanted": {"A": {"ttl": 60, "values": ["192.0.2.2"]}},
            "holder": {"namespace": "shop"},
            "objects": ["Service shop/web"],
        })
    );
}

#[test]
fn a_foreign_name_is_blocked_with_the_rule_that_would_take_it_and_adopted_under_that_rule() {
    let plan = |adopt| {
        let mut case = Case::new(&adopt);
        case.provider.0.lock().names.insert(name(WEB), records(&["192.0.2.9"]));
        case.claim("shop", "192.0.2.1").web()
    };
    let (blocked, cause) = (plan(json!([])), Some("it has records that are not ours"));
    let fix = "to take the name over, add {from: \"unmarked\", names: [\"web.example.com\"]} to the zone's adopt; or \
               remove those records, if nothing uses them";
    assert_eq!((words(&blocked), blocked.reason), ((Action::Block, cause, Some(fix)), Some(Reason::ForeignRecord)));
    assert_eq!(words(&plan(json!([{"from": "unmarked", "names": [WEB]}]))), (Action::Adopt, cause, None));
}

#[test]
fn a_name_that_was_taken_from_us_is_not_offered_for_adoption() {
    let mut case = Case::published(None);
    case.provider.0.lock().names = [(name(WEB), records(&["192.0.2.9"]))].into();
    let why = "it has records that are not ours, and was taken from us";
    let fix = "use another name; or remove those records, if nothing uses them";
    assert_eq!(words(&case.claim("shop", "192.0.2.1").web()), (Action::Block, Some(why), Some(fix)));
}

#[test]
fn removing_the_records_of_another_installation_is_never_advised() {
    let place = marker::place(&key(WEB), &name("example.com")).unwrap();
    let marker = text(&["nameplate=1,owner=blue,types=A,name=web.example.com"]);
    let adopt =
        r#"to take the name over, add {from: "nameplate:blue", names: ["web.example.com"]} to the zone's adopt"#;
    for (mut case, first) in [(Case::new(&json!([])), adopt), (Case::published(None), "use another name")] {
        case.provider.0.lock().names = [(name(WEB), records(&["192.0.2.9"])), (place.clone(), marker.clone())].into();
        let fix = format!("{first}; or wait for its owner to let go of it, since its records may be live");
        assert_eq!(case.claim("shop", "192.0.2.1").web().fix, Some(fix));
    }
}

#[test]
fn an_unwanted_name_goes_unless_the_ledger_holds_it() {
    let fix = Some("if the name should go, run nameplate approve-deletions corp --only web.example.com");
    for (state, expected) in [
        (None, (Action::Delete, Some("nothing gives it an address"), None)),
        (Some(DeletionState::Approved), (Action::Delete, Some("nothing gives it an address"), None)),
        (Some(DeletionState::HeldByBrake), (Action::Hold, Some("too many names were going at once"), fix)),
        (Some(DeletionState::HeldByConfig), (Action::Hold, Some("the config changed"), fix)),
    ] {
        assert_eq!(words(&Case::published(state).web()), expected);
    }
}

#[test]
fn a_name_that_changes_hands_says_who_lets_go() {
    let planned = Case::published(None).claim("other", "192.0.2.2").web();
    let cause = "namespace shop has no address for it, and lets go after deletion.grace";
    assert_eq!(words(&planned), (Action::Change, Some(cause), None));
    assert_eq!((planned.holder, planned.losers.len()), (Some(Holder::Namespace("other".into())), 0));
}

#[test]
fn a_zone_that_cannot_be_read_gives_no_verdict_but_the_holds_that_the_ledger_has() {
    for (state, action) in [(None, Action::Unknown), (Some(DeletionState::HeldByBrake), Action::Hold)] {
        let case = Case::published(state);
        case.provider.0.lock().glitch = Some(Glitch::FailedRead);
        let mut dry_run = case.dry_run();
        assert_eq!(block_on(dry_run.all(case.cluster.index.zones()))[&key(WEB)].action, action);
        assert_eq!((dry_run.reader.reading, dry_run.reader.cause.as_deref()), (Reading::Unreadable, Some("injected")));
    }
}

#[test]
fn one_wanted_name_is_explained_by_one_read_and_no_listing() {
    let mut case = Case::published(None);
    let mut dry_run = case.claim("shop", "192.0.2.1").dry_run();
    assert_eq!(block_on(dry_run.one(case.cluster.index.zones(), &key(WEB))).unwrap().action, Action::Keep);
    assert_eq!((case.provider.0.lock().calls, dry_run.reader.reading), (1, Reading::ByName));
}

#[test]
fn a_builtin_name_has_what_is_wanted_and_names_its_losers() {
    let mut cluster = Cluster::new(json!({"zones": [{"name": "example.com", "builtin": {}}]}));
    cluster.apply(Manifest::balancer("a/web", WEB, &["192.0.2.1"]));
    cluster.apply(Manifest::balancer("b/web", WEB, &["192.0.2.2"]).created(1));
    let planned = PlannedChange::builtin(cluster.zone(0), &key(WEB));
    assert_eq!([&planned.current, &planned.wanted], [&records(&["192.0.2.1"]); 2]);
    assert_eq!(planned.losers.keys().map(ToString::to_string).collect::<Vec<_>>(), ["Service b/web"]);
}
