//! Records in the form in which many are kept.
//!
//! [`Records`] are trees, and a tree takes room for eleven entries however few it has: 750 bytes for one address. In a
//! list, a record takes 40.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
};

use nameplate_intent::Fqdn;

use crate::record::{RecordSet, Records, Type, Value};

/// The records of one name, each with its type and TTL.
#[derive(Clone, Debug, Default)]
pub struct Packed(Vec<(Type, u32, Value)>);

/// The names of a zone, with their records.
pub type Listing = HashMap<Fqdn, Packed>;

/// Some names and their records, in either form.
pub trait Stored {
    /// The records at `name`.
    fn at(&self, name: &Fqdn) -> Option<Cow<'_, Records>>;

    /// The names.
    fn names(&self) -> impl Iterator<Item = &Fqdn>;
}

impl Packed {
    /// Adds a record. A set has the TTL of its first.
    pub fn push(&mut self, kind: Type, ttl: u32, value: Value) {
        // Most names have one record, and a Vec would start with room for four.
        self.0.reserve_exact(usize::from(self.0.is_empty()));
        self.0.push((kind, ttl, value));
    }

    /// Its record sets.
    pub fn unpack(&self) -> Records {
        let mut records = Records::new();
        for (kind, ttl, value) in &self.0 {
            let set = records.entry(*kind).or_insert_with(|| RecordSet { ttl: *ttl, values: [].into() });
            set.values.insert(value.clone());
        }
        records
    }
}

impl FromIterator<(Type, RecordSet)> for Packed {
    fn from_iter<I: IntoIterator<Item = (Type, RecordSet)>>(sets: I) -> Self {
        let mut packed = Self::default();
        for (kind, RecordSet { ttl, values }) in sets {
            packed.0.reserve_exact(values.len());
            packed.0.extend(values.into_iter().map(|value| (kind, ttl, value)));
        }
        packed
    }
}

impl Stored for Listing {
    fn at(&self, name: &Fqdn) -> Option<Cow<'_, Records>> {
        self.get(name).map(|packed| Cow::Owned(packed.unpack()))
    }

    fn names(&self) -> impl Iterator<Item = &Fqdn> {
        self.keys()
    }
}

impl Stored for BTreeMap<Fqdn, Records> {
    fn at(&self, name: &Fqdn) -> Option<Cow<'_, Records>> {
        self.get(name).map(Cow::Borrowed)
    }

    fn names(&self) -> impl Iterator<Item = &Fqdn> {
        self.keys()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::records;

    #[test]
    fn sets_come_back_as_they_went_in_and_take_no_spare_room() {
        let mut sets = records(&["192.0.2.1", "192.0.2.2", "2001:db8::1"]);
        sets.get_mut(&Type::Aaaa).unwrap().ttl = 7;
        let packed: Packed = sets.clone().into_iter().collect();
        assert_eq!((packed.unpack(), packed.0.capacity()), (sets, 3));
    }

    #[test]
    fn a_record_that_comes_twice_counts_once_with_its_first_ttl() {
        let (mut packed, value) = (Packed::default(), Value::Txt("a".into()));
        packed.push(Type::Txt, 5, value.clone());
        packed.push(Type::Txt, 9, value.clone());
        assert_eq!(packed.unpack(), Records::from([(Type::Txt, RecordSet { ttl: 5, values: [value].into() })]));
    }
}
