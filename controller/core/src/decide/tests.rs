use std::collections::{BTreeMap, BTreeSet};

use nameplate_intent::{
    Config, Feature, Kind, Needs,
    annotation::external_dns::Target,
    config::{self, Approval, Source, Zone},
    ledger::{Deletion, DeletionState, Holder, SetEntry},
};
use serde_json::json;

use super::*;
use crate::{
    brake::Brake,
    capacity::Capacity,
    claim::{Claim, Claims, Loss},
    id::{Id, Key},
    plan::{Action, Foreign, Planner},
    problem::{Problem, Recourse},
    testing::{self, FakeProvider, key, name, records, values},
    time::Millis,
};

const WEB: &str = "web.example.com";
const NOW: Millis = 1_000_000;
const END: Millis = NOW + 30_000;
/// The end of the grace for a name that has lost its address.
const LATE_END: Millis = NOW + 900_000;
static RELEASED: Brake = Brake::Namespaces(BTreeSet::new());
const LET_GO: Deletions<'_> = Deletions::Open(Some(&RELEASED));

/// One key of a remote zone, with everything that a decision on it rests on.
struct Case {
    zone: Zone,
    claims: Vec<(Id, Claim)>,
    entry: Option<SetEntry>,
    rules: config::Deletion,
    grace: Option<Grace>,
    stored: BTreeMap<nameplate_intent::Fqdn, crate::record::Records>,
}

fn claim(namespace: &str, target: Option<&str>) -> (Id, Claim) {
    let target = target.map(|text| text.parse().map_or_else(|_| Target::Host(name(text)), Target::Address));
    let claim = Claim {
        targets: target.into_iter().collect(),
        ..Claim::new(Holder::Namespace(namespace.into()), Source::Annotations, 0)
    };
    (Key::new(namespace, "web").of(Kind::Service), claim)
}

impl Case {
    fn new(claims: &[(Id, Claim)]) -> Self {
        let mut config = Config::from_value(json!({"zones": [{"name": "example.com", "route53": {}}]})).unwrap();
        let zone = config.zones.remove(0);
        Self { zone, claims: claims.into(), entry: None, rules: config.deletion, grace: None, stored: BTreeMap::new() }
    }

    /// The namespace `a` has published the name, and now these are the claims.
    fn published(then: &[(Id, Claim)]) -> Self {
        let mut case = Self::new(&[claim("a", Some("192.0.2.1"))]);
        case.step(NOW, LET_GO);
        Self { claims: then.into(), ..case }
    }

    fn decide(&self, now: Millis, deletions: Deletions<'_>, observed: Option<Observation<'_>>) -> Decision {
        let (key, planner) = (key(WEB), Planner::new(&self.zone, "us"));
        let read = planner.observe(&key, &self.stored);
        let remote = Remote {
            superseded: &[],
            planner: &planner,
            provider: &FakeProvider::default(),
            observed: observed.unwrap_or(Observation::Read(&read)),
            now,
            rules: &self.rules,
            grace: self.grace,
            capacity: &Capacity::default(),
            unreadable: None,
            deletions,
        };
        let claims = Claims::Objects(self.claims.iter().map(|(id, claim)| (id, claim)).collect());
        decide(Facts { zone: &self.zone, key: &key, claims: &claims, entry: self.entry.as_ref(), remote: Some(remote) })
    }

    /// Decides, and does as decided.
    fn step(&mut self, now: Millis, deletions: Deletions<'_>) -> Verdict {
        let Decision { entry, grace, verdict, .. } = self.decide(now, deletions, None);
        (self.entry, self.grace) = (entry, grace);
        if let Verdict::Write(_, change) | Verdict::Delete(change) = &verdict {
            assert!(testing::make(change, &mut self.stored));
        }
        verdict
    }

    fn values(&self) -> Vec<String> {
        self.stored.get(WEB).map(values).unwrap_or_default()
    }
}

#[test]
fn a_claimed_name_is_read_then_written_then_kept() {
    let mut case = Case::new(&[claim("a", Some("192.0.2.1"))]);
    let unread = case.decide(NOW, LET_GO, Some(Observation::Unread));
    assert_eq!((unread.verdict, unread.entry), (Verdict::Wait(Wait::Read), None));
    assert!(matches!(case.step(NOW, Deletions::Paused), Verdict::Write(Action::Create, _)));
    assert_eq!((case.step(NOW, LET_GO), case.values()), (Verdict::Keep, vec!["192.0.2.1".into()]));
}

#[test]
fn a_name_that_cannot_be_read_is_a_problem_about_that_name() {
    let decision =
        Case::new(&[claim("a", Some("192.0.2.1"))]).decide(NOW, LET_GO, Some(Observation::Refused("no; ask")));
    let why = Explanation { cause: "no".into(), fix: Some("ask".into()) };
    assert_eq!(
        decision.verdict,
        Verdict::Problem(Problem::Refused { zone: "example.com".into(), name: name(WEB), why })
    );
}

#[test]
fn a_foreign_name_is_not_entered_and_one_taken_from_us_stays_entered() {
    let ours = [claim("a", Some("192.0.2.1"))];
    for (mut case, recourse) in [(Case::new(&ours), Recourse::Adopt), (Case::published(&ours), Recourse::WasOurs)] {
        case.stored = [(name(WEB), records(&["192.0.2.9"]))].into();
        let expected =
            Problem::Foreign { zone: "example.com".into(), name: name(WEB), foreign: Foreign::Unmarked, recourse };
        assert_eq!(case.step(NOW, LET_GO), Verdict::Problem(expected));
        assert_eq!(case.entry.is_some(), recourse == Recourse::WasOurs);
    }
}

#[test]
fn a_deletion_waits_for_its_grace_the_watches_and_the_brake_in_turn() {
    let mut case = Case::published(&[]);
    for (now, deletions, wait) in [
        (NOW, LET_GO, Wait::Grace(END)),
        (END - 1, LET_GO, Wait::Grace(END)),
        (END, Deletions::Paused, Wait::Watches),
        (END, Deletions::Open(None), Wait::Brake),
    ] {
        assert_eq!(case.step(now, deletions), Verdict::Wait(wait));
    }
    assert!(matches!(case.step(END, LET_GO), Verdict::Delete(_)));
    assert_eq!((case.stored.len(), case.step(END, LET_GO)), (0, Verdict::Release));
}

#[test]
fn with_approval_always_the_brake_is_not_asked() {
    let mut case = Case::published(&[]);
    case.rules.approval = Approval::Always;
    case.step(NOW, LET_GO);
    assert_eq!(case.step(END, Deletions::Open(None)), Verdict::Wait(Wait::Approval(DeletionState::HeldByBrake)));
}

#[test]
fn the_long_grace_is_cut_short_when_the_object_goes_too() {
    let mut case = Case::published(&[claim("a", None)]);
    assert_eq!(case.step(NOW, LET_GO), Verdict::Wait(Wait::Grace(LATE_END)));
    case.claims.clear();
    assert_eq!(case.step(NOW, LET_GO), Verdict::Wait(Wait::Grace(END)));
}

#[test]
fn a_held_deletion_stays_held_whatever_the_brake_says_later() {
    let mut case = Case::published(&[]);
    case.step(NOW, LET_GO);
    let held = Verdict::Wait(Wait::Approval(DeletionState::HeldByBrake));
    assert_eq!(case.step(END, Deletions::Open(Some(&Brake::Zone))), held);
    assert_eq!(case.step(END + 1, LET_GO), held);
    assert_eq!(case.entry.unwrap().deletion, Some(Deletion { state: DeletionState::HeldByBrake, at: END }));
}

#[test]
fn a_rival_loses_during_the_grace_and_then_takes_the_name_in_one_write() {
    let mut case = Case::published(&[claim("a", None), claim("b", Some("192.0.2.2"))]);
    let losers = case.decide(NOW, LET_GO, None).desired.losers;
    assert_eq!(losers.into_values().collect::<Vec<_>>(), [Loss::Taken(Holder::Namespace("a".into()))]);
    case.step(NOW, LET_GO);
    assert_eq!(case.step(END, LET_GO), Verdict::Wait(Wait::Grace(LATE_END)));
    assert!(matches!(case.step(LATE_END, LET_GO), Verdict::Write(Action::Update, _)));
    assert_eq!((case.values(), case.grace), (vec!["192.0.2.2".into()], None));
    assert_eq!(case.entry.unwrap().holder, Some(Holder::Namespace("b".into())));
}

#[test]
fn a_name_that_is_left_alone_is_not_leaving() {
    let (id, bare) = claim("a", None);
    let mut case = Case::published(&[(id, Claim { left_alone: true, ..bare })]);
    assert_eq!((case.step(END, LET_GO), case.grace), (Verdict::LeaveAlone, None));
}

#[test]
fn a_name_with_our_marker_and_no_entry_is_entered_as_held_and_one_without_is_ignored() {
    let (id, plain) = claim("a", Some("192.0.2.1"));
    let needs = Needs::from([Feature::Source(Source::Ingress)]);
    let mut case = Case::new(&[(id, Claim { needs: needs.clone(), ..plain })]);
    case.step(NOW, LET_GO);
    (case.claims, case.entry) = (Vec::new(), None);
    assert_eq!(case.step(NOW, LET_GO), Verdict::Wait(Wait::Approval(DeletionState::HeldByConfig)));
    assert_eq!(case.entry.map(|entry| (entry.is_stray(), entry.needs)), Some((true, needs)));

    let mut theirs = Case { stored: [(name(WEB), records(&["192.0.2.9"]))].into(), ..Case::new(&[]) };
    assert_eq!((theirs.step(END, LET_GO), theirs.entry), (Verdict::Ignore, None));
}

#[test]
fn a_builtin_zone_hands_a_name_on_at_once_and_refuses_a_cname_at_its_apex() {
    let case = Case::published(&[claim("a", None), claim("b", Some("lb.test"))]);
    let claims = Claims::Objects(case.claims.iter().map(|(id, claim)| (id, claim)).collect());
    let at = |host| {
        decide(Facts { zone: &case.zone, key: &key(host), claims: &claims, entry: case.entry.as_ref(), remote: None })
    };
    let web = at(WEB);
    assert_eq!((web.verdict, values(&web.desired.records)), (Verdict::Serve, vec!["lb.test".into()]));
    assert_eq!(web.entry.unwrap().holder, Some(Holder::Namespace("b".into())));
    let apex = at("example.com");
    assert_eq!(apex.verdict, Verdict::Problem(Problem::CnameAtApex(name("example.com"))));
    assert_eq!((apex.desired.records.len(), apex.entry), (0, None));
}
