//! The ledger's stored formats.
//!
//! The ledger is a set of ConfigMaps. Each holds one page of one zone under [`KEY`], and has the label of that page's
//! [`Format`]. A page stands alone, so a write of one ConfigMap never leaves the ledger half changed.

mod any_page;
mod guard;
mod holders;
mod page;
mod pending;
#[cfg(test)]
mod tests;
mod text;

pub use self::{
    any_page::{Answer, AnyPage, Deleted, Origin, Parting, SetEntry},
    guard::{guarding_name, is_guarded, outside_blocker},
    holders::Holders,
    page::{Deletion, DeletionState, Entry, Error, Format, Holder, KEY, LABEL, Page, shares},
    pending::{Pending, Transfer},
};
