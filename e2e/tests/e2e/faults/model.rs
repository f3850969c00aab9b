//! What the client has asked for, and the judge of what it gets back.
//!
//! An address says which name it was given to and in which turn, so an answer alone shows whether it is the name's own
//! and whether it is older than the last.

use std::net::Ipv4Addr;

/// The second byte of the first name's addresses, within 100.64.0.0/10.
const FIRST: u8 = 64;

/// What asks for a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A LoadBalancer Service that stays, with a name in BIND and one in the built-in zone.
    Steady,
    /// A LoadBalancer Service that comes and goes.
    Passing,
    /// An EndpointSlice that comes and goes.
    Headless,
}

/// One object, and its name in BIND.
#[derive(Clone, Debug)]
pub struct Slot {
    pub kind: Kind,
    pub object: String,
    pub name: String,
    number: u8,
    /// The turn of the last address that the client has begun to write.
    turn: u16,
    /// The turn in which the object was made, until the client begins to delete it.
    born: Option<u16>,
    /// The latest turn that BIND has answered with.
    seen: u16,
}

impl Slot {
    pub fn new(number: u8, kind: Kind, object: String, name: String) -> Self {
        Self { kind, object, name, number, turn: 0, born: None, seen: 0 }
    }

    /// Gives the object its next address, and life if it has none.
    pub fn advance(&mut self) {
        self.turn += 1;
        self.born.get_or_insert(self.turn);
    }

    pub fn end(&mut self) {
        self.born = None;
    }

    /// The address that the name should come to have.
    pub fn address(&self) -> Option<String> {
        let [high, low] = self.turn.to_be_bytes();
        self.born.map(|_| Ipv4Addr::new(100, FIRST + self.number, high, low).to_string())
    }

    /// Whether BIND has answered with the latest address.
    pub fn is_seen(&self) -> bool {
        self.seen == self.turn
    }

    /// Forgets BIND's answers, after a fault has itself turned the zone back.
    pub fn forget_answers(&mut self) {
        self.seen = 0;
    }

    /// Judges BIND's answer. One thread asks BIND, so its answers come here in order.
    pub fn judge_remote(&mut self, values: &[String]) -> Result<(), String> {
        match self.turn_of(values)? {
            None if self.born.is_some_and(|born| self.seen >= born) => {
                Err("it is gone, and its object is alive".into())
            }
            None => Ok(()),
            Some(turn) if turn < self.seen => Err(format!("it went back from turn {} to turn {turn}", self.seen)),
            Some(turn) => {
                self.seen = turn;
                Ok(())
            }
        }
    }

    /// Judges a built-in answer for a steady name. Replicas lag by different times, so an older address is no breach.
    pub fn judge_builtin(&self, values: &[String]) -> Result<(), String> {
        self.turn_of(values)?.map(drop).ok_or_else(|| "it is gone, and its object is alive".into())
    }

    fn turn_of(&self, values: &[String]) -> Result<Option<u16>, String> {
        let own = |value: &String| match value.parse::<Ipv4Addr>().ok()?.octets() {
            [100, second, high, low] if second == FIRST + self.number => {
                Some(u16::from_be_bytes([high, low])).filter(|turn| (1..=self.turn).contains(turn))
            }
            _ => None,
        };
        match values {
            [] => Ok(None),
            [value] => own(value).map(Some).ok_or_else(|| format!("{value} was never its own")),
            _ => Err(format!("{values:?} were never its own together")),
        }
    }
}

#[test]
fn the_judge_finds_each_breach_and_allows_lag() {
    let mut slot = Slot::new(1, Kind::Passing, "a".into(), "a.example.com".into());
    let judge = |slot: &mut Slot, value: &str| {
        let values = value.split_whitespace().map(String::from).collect::<Vec<_>>();
        slot.judge_remote(&values).err().unwrap_or_default()
    };
    slot.advance();
    slot.advance();
    for lagging in ["", "100.65.0.1", "100.65.0.2"] {
        assert_eq!(judge(&mut slot, lagging), "");
    }
    assert!(judge(&mut slot, "100.65.0.1").contains("went back"));
    assert!(judge(&mut slot, "").contains("is gone"));
    for foreign in ["100.64.0.2", "100.65.0.3", "192.0.2.1", "100.65.0.1 100.65.0.2"] {
        assert!(judge(&mut slot, foreign).contains("never its own"), "{foreign}");
    }

    // The deletion of the last object may land after the next is made, but not after the next is published.
    slot.end();
    slot.advance();
    for lagging in ["100.65.0.2", "", "100.65.0.3"] {
        assert_eq!(judge(&mut slot, lagging), "");
    }
    assert!(judge(&mut slot, "").contains("is gone"));
    assert!(slot.judge_builtin(&[]).is_err() && slot.judge_builtin(&["100.65.0.1".into()]).is_ok());
}
