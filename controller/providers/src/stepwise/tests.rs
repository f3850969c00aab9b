//! Races with another writer, in a service that stores each record on its own.

use std::collections::BTreeSet;

use nameplate_core::record::{Type, Value};

use super::*;

const WWW: &str = "www.example.com";
const PLACE: &str = "0._nameplate.example.com";

struct Fake {
    zone: Fqdn,
    listing: Listing<()>,
    /// What someone else adds while our marker is on its way.
    rival: Vec<(&'static str, Type, Value)>,
}

fn name(text: &str) -> Fqdn {
    text.parse().unwrap()
}

fn marker(owner: &str) -> Value {
    Value::Txt(format!("nameplate=1,owner={owner},types=A,name={WWW}"))
}

fn address(last: u8) -> Value {
    Value::A([192, 0, 2, last].into())
}

fn set(values: impl IntoIterator<Item = Value>) -> Option<RecordSet> {
    Some(RecordSet { ttl: 60, values: BTreeSet::from_iter(values) }).filter(|set| !set.values.is_empty())
}

impl Fake {
    fn store(&mut self, name: &Fqdn, kind: Type, set: Option<RecordSet>) {
        self.listing.remove(name, kind);
        if let Some(set) = set {
            self.listing.insert(name.clone(), kind, set, ());
        }
    }

    fn values(&self, text: &str, kind: Type) -> Vec<Value> {
        self.listing.set(&name(text), kind).into_iter().flat_map(|set| set.values.clone()).collect()
    }
}

#[async_trait]
impl Service for Fake {
    type Handle = ();
    const GROUP: usize = 1;

    fn zone(&self) -> &Fqdn {
        &self.zone
    }

    fn listing(&self) -> &Listing<()> {
        &self.listing
    }

    fn vet(&self, _: &Edit) -> Result<(), String> {
        Ok(())
    }

    async fn send(&mut self, work: &mut Work, step: Step) -> Result<bool, Error> {
        for edit in work.of(&work.at(step), step) {
            self.store(&edit.name, edit.kind, edit.after.clone());
        }
        for (text, kind, value) in std::mem::take(&mut self.rival) {
            self.store(&name(text), kind, set(self.values(text, kind).into_iter().chain([value])));
        }
        Ok(true)
    }

    async fn read_back(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn unlisted(&self, _: &Edit) -> String {
        "lost".into()
    }
}

/// The owner `m` makes the name, while the rival writes too.
async fn race(rival: Vec<(&'static str, Type, Value)>) -> (Outcome, Fake) {
    let mut fake = Fake { zone: name("example.com"), listing: Listing::default(), rival };
    let create = |text, kind, value| Edit { name: name(text), kind, before: None, after: set([value]) };
    let (records, marker) = (vec![create(WWW, Type::A, address(1))], create(PLACE, Type::Txt, marker("m")));
    let (changes, mut outcomes) = ([Change { name: name(WWW), records, marker, retired: vec![] }], Outcomes::new(1));
    admit(&fake, &changes, &[0], &mut outcomes);
    let result = write(&mut fake, &changes, &[0], &mut outcomes).await;
    (outcomes.finish(result).remove(0), fake)
}

#[tokio::test]
async fn of_two_markers_the_later_owners_goes_and_only_that() {
    let (outcome, fake) = race(vec![(PLACE, Type::Txt, marker("a"))]).await;
    assert_eq!((outcome, fake.values(PLACE, Type::Txt)), (Outcome::Stale, vec![marker("a")]));
    assert_eq!(fake.values(WWW, Type::A), []);
}

#[tokio::test]
async fn the_winner_goes_on_and_leaves_the_losers_marker_to_it() {
    let (outcome, fake) = race(vec![(PLACE, Type::Txt, marker("z"))]).await;
    assert_eq!((outcome, fake.values(WWW, Type::A)), (Outcome::Done, vec![address(1)]));
    assert_eq!(fake.values(PLACE, Type::Txt), [marker("m"), marker("z")]);
    assert_eq!(fake.listing.records(&name(PLACE)).remove(&Type::Txt), set([marker("m")]));
}

#[tokio::test]
async fn records_that_came_before_our_marker_was_read_back_stay_their_writers() {
    for owner in [None, Some("a"), Some("z")] {
        let theirs = owner.map(|owner| (PLACE, Type::Txt, marker(owner)));
        let (outcome, fake) = race(theirs.into_iter().chain([(WWW, Type::A, address(9))]).collect()).await;
        assert_eq!((outcome, fake.values(WWW, Type::A)), (Outcome::Stale, vec![address(9)]), "{owner:?}");
        assert_eq!(fake.values(PLACE, Type::Txt), Vec::from_iter(owner.map(marker)));
    }
}

#[tokio::test]
async fn text_that_is_no_marker_wins_nothing_and_stays() {
    let text = Value::Txt("hello".into());
    let (outcome, fake) = race(vec![(PLACE, Type::Txt, text.clone())]).await;
    assert_eq!((outcome, fake.values(PLACE, Type::Txt)), (Outcome::Stale, vec![text]));
}
