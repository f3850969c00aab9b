//! The rules and shared types of Nameplate. Nothing here does I/O.
//!
//! Text becomes a [`Label`] or an [`Fqdn`] before it travels, so a bad name cannot reach a patch or a DNS message.
//! A [`Config`] says which rules hold in a namespace and which zones exist, and the [`ledger`] remembers who holds
//! each name.

pub mod config;
pub mod duration;
pub mod ledger;
mod name;

pub use config::Config;
pub use name::{Fqdn, FqdnError, Label, LabelError};
