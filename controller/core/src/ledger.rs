//! The ledger: which record sets a zone has, who holds each, and which deletions are held.
//!
//! The leader keeps each zone's pages in memory and writes those that change. The only other writer is [`approve`].

mod approval;
mod digests;
mod loaded;
mod store;
#[cfg(test)]
mod tests;
mod zone;

pub use self::{
    approval::{Held, Hold, approve, held},
    store::{Error, Store, Stored, zone_label},
    zone::ZoneLedger,
};
