//! The ledger: which record sets a zone has, who holds each, and which deletions are held.
//!
//! The leader keeps each zone's pages in memory and writes those that change. The only other writers are [`approve`]
//! and [`request_transfer`].

mod approval;
mod digests;
mod loaded;
mod store;
#[cfg(test)]
mod tests;
mod transfer;
mod zone;

pub use self::{
    approval::{Held, Hold, approve, held, user_name},
    store::{Error, Store, Stored, zone_label},
    transfer::{Holding, holdings, request_transfer},
    zone::ZoneLedger,
};
