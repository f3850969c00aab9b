//! For the unit tests of this crate and of those above it: short spellings of values, and stand-ins that fail on demand.

#![allow(missing_docs, clippy::missing_panics_doc, reason = "only tests use this")]

mod provider;
mod store;

use nameplate_intent::{Fqdn, SetKey};

pub use self::{
    provider::{FakeProvider, FakeZone, Glitch, make},
    store::FakeStore,
};
use crate::record::{self, RecordSet, Records, Type};

pub fn key(text: &str) -> SetKey {
    name(text).into()
}

pub fn name(text: &str) -> Fqdn {
    Fqdn::parse_stored(text).unwrap()
}

/// Addresses give A and AAAA records, and anything else a CNAME.
pub fn records(values: &[&str]) -> Records {
    let value =
        |text: &&str| text.parse::<std::net::IpAddr>().map_or_else(|_| record::Value::Cname(name(text)), Into::into);
    record::records(values.iter().map(value), 60)
}

pub fn text(values: &[&str]) -> Records {
    let values = values.iter().map(|text| record::Value::Txt((*text).into())).collect();
    [(Type::Txt, RecordSet { ttl: 300, values })].into()
}

pub fn values(records: &Records) -> Vec<String> {
    records.values().flat_map(|set| &set.values).map(ToString::to_string).collect()
}

/// The settings of a property test whose cases are the same on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        failure_persistence: None,
        max_shrink_time: 10_000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    }
}

/// Runs a future that has only fakes behind it, and so never waits.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    futures::FutureExt::now_or_never(future).expect("a fake waited")
}
