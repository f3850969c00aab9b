//! Faults against the installed chart, while a client keeps applying and resolving.
//!
//! A [`World`] is the release, BIND and that client. Each [`Step`] is one named fault. After each, the world must have
//! seen no breach of an invariant, and must converge. docs/guarantees.md states the invariants.

mod client;
mod convergence;
mod memory;
mod model;
mod network;
mod replica;
mod steps;
mod world;

use std::{
    env,
    time::{Duration, Instant},
};

use fastrand::Rng;
use nameplate_intent::duration;

use self::{
    memory::Sampler,
    steps::{STEPS, Step},
    world::World,
};

const SHORT_SEED: u64 = 1;

#[test]
fn the_short_set_breaks_no_invariant() {
    let mut deck: Vec<_> = STEPS.iter().filter(|step| step.is_short).collect();
    Rng::with_seed(SHORT_SEED).shuffle(&mut deck);
    let world = World::start(SHORT_SEED);
    for step in deck {
        world.suffer(step);
    }
    world.await_quiet();
}

/// The first half draws the faults that replace processes. The second draws the others, so that the same processes live
/// through all of it and a leak would show.
#[test]
#[ignore = "`make soak` runs it"]
fn soak() {
    let seed = setting("SEED").map_or_else(|| fastrand::u32(..).into(), |text| text.parse().expect("SEED is a number"));
    if let Some(names) = setting("FAULTS") {
        return replay(seed, &names);
    }
    let length =
        duration::parse(&setting("DURATION").expect("`make soak` sets a duration")).expect("DURATION is a time");
    println!("soaking for {length:?} with SEED={seed}");
    let (world, sampler, started) = (World::start(seed), Sampler::start(), Instant::now());
    let mut count = draw(&world, seed, true, length / 2);
    let calm = Instant::now();
    count += draw(&world, seed, false, length / 2);
    println!("{count} faults in {}s with SEED={seed}; {}", started.elapsed().as_secs(), world.client.tally());
    sampler.assert_flat(calm);
}

/// Deals shuffled decks until `length` is over, so that no fault comes twice before all have come. Gives their number.
fn draw(world: &World, seed: u64, replaces: bool, length: Duration) -> usize {
    let (mut rng, started) = (Rng::with_seed(seed), Instant::now());
    let decks = std::iter::repeat_with(|| {
        let mut deck: Vec<_> = STEPS.iter().filter(|step| step.replaces == replaces).collect();
        rng.shuffle(&mut deck);
        deck
    });
    let mut count = 0;
    for step in decks.flatten().take_while(|_| started.elapsed() < length) {
        world.suffer(step);
        world.await_quiet();
        count += 1;
    }
    count
}

fn replay(seed: u64, names: &str) {
    let known = STEPS.iter().map(|step| step.name).collect::<Vec<_>>();
    let find =
        |name| STEPS.iter().find(|step| step.name == name).unwrap_or_else(|| panic!("{name} is none of {known:?}"));
    let deck: Vec<&Step> = names.split_whitespace().map(find).collect();
    println!("running {} faults with SEED={seed}", deck.len());
    let world = World::start(seed);
    for step in deck {
        world.suffer(step);
    }
    world.await_quiet();
    println!("{}", world.client.tally());
}

fn setting(name: &str) -> Option<String> {
    env::var(format!("E2E_SOAK_{name}")).ok().filter(|text| !text.is_empty())
}
