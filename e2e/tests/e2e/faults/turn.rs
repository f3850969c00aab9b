//! Which faults come together, and in what order.

use std::{fmt, iter};

use fastrand::Rng;

use super::{
    lasting::{LASTING, Lasting},
    steps::{STEPS, Step},
};

/// A step, a lasting fault, or the one during the other.
#[derive(Clone, Copy)]
pub struct Turn {
    pub lasting: Option<&'static Lasting>,
    pub step: Option<&'static Step>,
}

impl Turn {
    /// Reads `STEP`, `LASTING` or `LASTING+STEP`.
    pub fn named(text: &str) -> Self {
        let lasting = |name| LASTING.iter().find(|lasting| lasting.name == name);
        let step = |name| {
            let known = STEPS.iter().map(|step| step.name).collect::<Vec<_>>();
            STEPS.iter().find(|step| step.name == name).unwrap_or_else(|| panic!("{name} is none of {known:?}"))
        };
        let Some((first, second)) = text.split_once('+') else {
            return Self { lasting: lasting(text), step: lasting(text).is_none().then(|| step(text)) };
        };
        assert!(lasting(first).is_some(), "{first} is none of {:?}", LASTING.map(|lasting| lasting.name));
        assert!(!step(second).is_alone, "{second} needs the zone to itself");
        Self { lasting: lasting(first), step: Some(step(second)) }
    }

    /// Deals the steps that replace processes, or the others, from shuffled decks, so that none comes twice before all
    /// have come. The lasting faults join them from decks of their own, which have one blank card.
    pub fn deal(seed: u64, replaces: bool) -> impl Iterator<Item = Self> {
        let mut rng = Rng::with_seed(seed);
        // Memory is judged in the half that replaces no process.
        let lasting = LASTING.iter().filter(|lasting| replaces || !lasting.is_heavy);
        let mut lasting = decks(lasting.map(Some).chain([None]).collect(), rng.fork());
        decks(STEPS.iter().filter(|step| step.replaces == replaces).collect(), rng).map(move |step| Self {
            lasting: if step.is_alone { None } else { lasting.next().flatten() },
            step: Some(step),
        })
    }
}

impl fmt::Display for Turn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.lasting.map(|lasting| lasting.name).into_iter().chain(self.step.map(|step| step.name));
        f.write_str(&names.collect::<Vec<_>>().join("+"))
    }
}

fn decks<T: Clone>(mut cards: Vec<T>, mut rng: Rng) -> impl Iterator<Item = T> {
    iter::repeat_with(move || {
        rng.shuffle(&mut cards);
        cards.clone()
    })
    .flatten()
}

#[test]
fn one_deck_brings_every_step_and_every_lasting_fault_under_a_name_that_replays_it() {
    let size = |replaces| STEPS.iter().filter(|step| step.replaces == replaces).count();
    let turns = [true, false].into_iter().flat_map(|replaces| Turn::deal(7, replaces).take(size(replaces)));
    let names: Vec<_> = turns.map(|turn| turn.to_string()).collect();
    for fault in STEPS.iter().map(|step| step.name).chain(LASTING.iter().map(|lasting| lasting.name)) {
        assert!(names.iter().any(|name| name.split('+').any(|part| part == fault)), "{fault} is not in {names:?}");
    }
    for name in names {
        assert_eq!(Turn::named(&name).to_string(), name);
    }
}
