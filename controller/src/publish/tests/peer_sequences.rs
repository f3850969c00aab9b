//! Three peers share names through any sequence of changes, crashes, lost replies and delayed writes. No write takes
//! another's claim away, and in the end the zone has what the ranking says, and nobody writes any more.

use std::collections::{BTreeMap, BTreeSet};

use nameplate_core::{
    marker::Marker,
    record::Type,
    roster::Roster,
    testing::{seeded, values},
};
use nameplate_inspect::Action;
use nameplate_intent::annotation::{EXTERNAL, NEEDS_ENDPOINTS, PRIORITY, SHARE_WITH};
use proptest::prelude::*;

use super::{peers::peer, *};

const OWNERS: [&str; 3] = ["eu", "us", "ap"];
const HOSTS: [&str; 2] = ["a", "b"];
/// `shop` shares its names with `guest`. Nobody shares with `other`.
const NAMESPACES: [&str; 3] = ["shop", "guest", "other"];

/// A cluster, a namespace and a host.
type Place = (usize, &'static str, &'static str);

#[derive(Clone, Copy, Debug)]
struct Asked {
    priority: i32,
    /// The last byte of its address. 0 is none, and 9 is a host name.
    target: u8,
    /// With `needs-endpoints`: whether one is ready.
    is_ready: Option<bool>,
}

#[derive(Clone, Debug)]
enum Op {
    Put(Place, Asked),
    Delete(Place),
    Step(usize),
    Wait(usize, u64),
    /// A cluster's leader dies, and the next has this zone priority.
    Crash(usize, i32),
    Zone(Glitch),
    Ledger(usize, bool),
    Deliver,
}

fn op() -> impl Strategy<Value = Op> {
    use prop::{option, sample::select};
    let place = || (0..3_usize, select(vec!["shop", "shop", "shop", NAMESPACES[1], NAMESPACES[2]]), select(&HOSTS[..]));
    let asked = (select(vec![-1, 0, 0, 1]), select(vec![0, 1, 1, 2, 2, 9]), option::weighted(0.25, any::<bool>()));
    let asked = asked.prop_map(|(priority, target, is_ready)| Asked { priority, target, is_ready });
    prop_oneof![
        10 => (place(), asked).prop_map(|(place, asked)| Op::Put(place, asked)),
        5 => place().prop_map(Op::Delete),
        8 => (0..3_usize).prop_map(Op::Step),
        4 => (0..3_usize, select(vec![0, 10, 46, 1000])).prop_map(|(at, seconds)| Op::Wait(at, seconds)),
        2 => (0..3_usize, select(vec![0, 0, 1])).prop_map(|(at, priority)| Op::Crash(at, priority)),
        4 => select(vec![Glitch::FailedRead, Glitch::LostRequest, Glitch::LostReply, Glitch::Delayed]).prop_map(Op::Zone),
        1 => (0..3_usize, any::<bool>()).prop_map(|(at, is_made)| Op::Ledger(at, is_made)),
        2 => Just(Op::Deliver),
    ]
}

fn config(at: usize, priority: i32) -> Value {
    let peers: Vec<_> = OWNERS.into_iter().filter(|owner| *owner != OWNERS[at]).collect();
    peer(OWNERS[at], &json!({"peers": peers, "priority": priority}))
}

struct World {
    rigs: Vec<Rig>,
    objects: BTreeMap<Place, Asked>,
    priorities: [i32; 3],
}

impl Asked {
    /// Each object has targets of its own.
    fn target(self, (at, namespace, _): Place) -> Option<String> {
        match self.target {
            0 => None,
            9 => Some(format!("{namespace}.{}.test", OWNERS[at])),
            byte => Some(format!("10.{at}.{}.{byte}", NAMESPACES.iter().position(|it| *it == namespace)?)),
        }
    }
}

impl World {
    fn new(listable: bool) -> Self {
        let first = Rig::new(config(0, 0), listable);
        let others = [1, 2].map(|at| first.neighbour(config(at, 0)));
        Self { rigs: [first].into_iter().chain(others).collect(), objects: BTreeMap::new(), priorities: [0; 3] }
    }

    fn roster(&self, host: &str) -> Option<Box<Roster>> {
        let marker = Some(self.rigs[0].marker(host)).filter(|marker| !marker.is_empty())?;
        Some(Marker::read(&text(&[&marker])[&Type::Txt]).unwrap().roster.unwrap())
    }

    fn apply(&mut self, op: &Op) {
        match *op {
            Op::Put(place @ (at, namespace, host), asked) => {
                let path = format!("{namespace}/{host}");
                let service = www(&path, asked.target(place).as_deref().as_slice())
                    .annotate(EXTERNAL, &format!("{host}.example.com"))
                    .annotate(PRIORITY, &asked.priority.to_string())
                    .annotate(NEEDS_ENDPOINTS, &asked.is_ready.is_some().to_string())
                    .annotate(SHARE_WITH, if namespace == "shop" { "guest" } else { "" });
                self.rigs[at].cluster.apply(endpoint(&path, asked.is_ready == Some(true))).apply(service);
                self.objects.insert(place, asked);
            }
            Op::Delete(place @ (at, namespace, host)) => {
                self.rigs[at].cluster.delete(Service, &format!("{namespace}/{host}"));
                self.objects.remove(&place);
            }
            Op::Step(at) => _ = self.rigs[at].step(),
            Op::Wait(at, seconds) => _ = self.rigs[at].pass(seconds),
            Op::Crash(at, priority) => {
                self.rigs[at].restart(Some(config(at, priority)));
                self.priorities[at] = priority;
            }
            Op::Zone(glitch) => self.rigs[0].zone.lock().glitch = Some(glitch),
            Op::Ledger(at, is_made) => self.rigs[at].store.0.lock().fault = Some(is_made),
            Op::Deliver => self.rigs[0].zone.lock().deliver(),
        }
    }

    /// Runs one operation, and checks what must hold at every moment.
    fn run(&mut self, op: &Op) {
        let before = HOSTS.map(|host| self.roster(host));
        self.apply(op);
        for (host, before) in HOSTS.into_iter().zip(before) {
            let (after, answer) = (self.roster(host), self.rigs[0].values(host));
            assert_eq!(answer.is_empty(), after.is_none(), "{host} has a marker or records, and not both");
            let claimed = |roster: &Option<Box<Roster>>, but: Option<usize>| -> BTreeSet<_> {
                let members = roster.iter().flat_map(|roster| roster.others(but.map_or("", |at| OWNERS[at])));
                let claims = members.flat_map(|member| &member.claims);
                claims
                    .flat_map(|claim| &claim.targets)
                    .map(|it| nameplate_core::record::Value::from(it).to_string())
                    .collect()
            };
            let live = claimed(&after, None);
            assert!(live.is_empty() || answer.iter().all(|value| live.contains(value)), "{host} answers {answer:?}");
            if let Op::Step(at) | Op::Wait(at, _) = *op {
                assert!(claimed(&before, Some(at)).is_subset(&live), "{} took another's claim on {host}", OWNERS[at]);
            }
        }
    }

    /// The objects that ask for a host and have a target, with that.
    fn live(&self, host: &str) -> Vec<(Place, Asked, String)> {
        let asking = self.objects.iter().filter(|((.., at), asked)| *at == host && asked.is_ready != Some(false));
        asking.filter_map(|(place, asked)| Some((*place, *asked, asked.target(*place)?))).collect()
    }

    /// The answers that a host may have under this holder, worked out without the code under test.
    fn expected(&self, host: &str, holder: &str) -> Vec<Vec<String>> {
        let mut live = self.live(host);
        live.retain(|((_, namespace, _), ..)| *namespace == holder || (holder, *namespace) == ("shop", "guest"));
        let rank = |((at, namespace, _), asked, _): &(Place, Asked, String)| {
            (self.priorities[*at], if *namespace == holder { asked.priority } else { asked.priority.min(0) })
        };
        let best = live.iter().map(rank).max();
        live.retain(|it| Some(rank(it)) == best);
        let has_own = live.iter().any(|((_, namespace, _), ..)| *namespace == holder);
        let leading = || live.iter().filter(|((_, namespace, _), ..)| (*namespace == holder) == has_own);
        if leading().any(|(_, asked, _)| asked.target != 9) {
            let addresses: BTreeSet<_> = live.iter().filter(|it| it.1.target != 9).map(|it| it.2.clone()).collect();
            return vec![Vec::from_iter(addresses)];
        }
        leading().map(|(.., host)| vec![host.clone()]).collect()
    }

    /// Ends the faults, and lets each cluster work until every grace is over.
    fn settle(&mut self) {
        self.rigs[0].zone.lock().glitch = None;
        self.run(&Op::Deliver);
        for at in (0..3).cycle().take(12) {
            self.rigs[at].store.0.lock().fault = None;
            // A delayed write may have put back a claim whose entry had gone, which is then held as a stray.
            self.rigs[at].approve();
            self.run(&Op::Wait(at, 1000));
        }
    }

    fn writes(&self) -> (u32, usize) {
        (self.rigs[0].writes(), self.rigs.iter().map(Rig::ledger_writes).sum())
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn three_peers_converge_stop_writing_and_lose_no_live_claim(listable: bool, mut ops in prop::collection::vec(op(), 1..80)) {
        // Only a listing finds what a delayed write has left at a name that we have forgotten.
        ops.retain(|op| listable || !matches!(op, Op::Zone(Glitch::Delayed)));
        let mut world = World::new(listable);
        for op in &ops {
            world.run(op);
        }
        world.settle();
        for host in HOSTS {
            let (answer, roster) = (world.rigs[0].values(host), world.roster(host));
            let expected = roster.as_ref().map(|roster| world.expected(host, &roster.holder)).unwrap_or_default();
            if expected.is_empty() {
                let waits = world.objects.iter().any(|((.., at), asked)| *at == host && asked.is_ready == Some(false));
                prop_assert!(if roster.is_some() { waits } else { world.live(host).is_empty() }, "{} has {:?}", host, roster);
            } else {
                prop_assert!(expected.contains(&answer), "{} has {:?}, not one of {:?}", host, answer, expected);
            }
        }
        let writes = world.writes();
        for rig in &mut world.rigs {
            rig.pass(1000).restart(None).pass(1000);
        }
        prop_assert_eq!(world.writes(), writes);
    }

    #[test]
    fn a_peers_leader_does_what_its_plan_says(listable: bool, ops in prop::collection::vec(op(), 1..50)) {
        let mut world = World::new(listable);
        for op in ops.iter().filter(|op| !matches!(op, Op::Zone(_) | Op::Ledger(..))) {
            world.run(op);
        }
        let rig = &mut world.rigs[0];
        let (plan, before) = (rig.plan(), HOSTS.map(|host| (rig.values(host), rig.marker(host))));
        rig.restart(None).pass(900);
        for (host, before) in HOSTS.into_iter().zip(before) {
            let after = (rig.values(host), rig.marker(host));
            match plan.get(&key(&format!("{host}.example.com"))) {
                Some(planned) if planned.action == Action::Delete => prop_assert!(after.0.is_empty(), "{:?}", planned),
                Some(planned) if matches!(planned.action, Action::Create | Action::Change) => {
                    prop_assert!(after != before && after.0 == values(&planned.wanted), "{:?}", planned);
                }
                planned => prop_assert_eq!(after, before, "{:?}", planned),
            }
        }
    }
}
