//! Uses the library crates as a program that was written against release 0.1.0 does.
//!
//! Each module pins the public items of one part: their paths, signatures, fields, variants and traits. A change that
//! would stop such a program from compiling stops this test from compiling. The tests then run the parts that do no
//! I/O, so that an item which only keeps its signature is not taken for one that still works.
//!
//! This test must also pass on the released commit, so it uses nothing that was added since. When it fails, keep the
//! old item, if need be as a thin wrapper, and leave the test as it is.

#![expect(clippy::type_complexity, reason = "a pin spells out a whole signature")]

#[macro_use]
#[path = "released/pin.rs"]
mod pin;

#[path = "released/certs.rs"]
mod certs;
#[path = "released/claim.rs"]
mod claim;
#[path = "released/config.rs"]
mod config;
#[path = "released/controller.rs"]
mod controller;
#[path = "released/fixture.rs"]
mod fixture;
#[path = "released/index.rs"]
mod index;
#[path = "released/inspect.rs"]
mod inspect;
#[path = "released/intent.rs"]
mod intent;
#[path = "released/ledger.rs"]
mod ledger;
#[path = "released/plan.rs"]
mod plan;
#[path = "released/provider.rs"]
mod provider;
#[path = "released/record.rs"]
mod record;
#[path = "released/webhook.rs"]
mod webhook;
