//! The built-in DNS server. It answers for the built-in zones from memory, on every replica.
//!
//! An [`Authority`] turns a query's bytes into an answer's, from one [`Table`](nameplate_core::table::Table) for each
//! zone. A [`Server`] has the sockets. Whoever fills the tables is no concern of theirs.

mod answer;
mod query;
mod reply;
mod server;

pub use self::{
    answer::{Authority, Transport},
    server::Server,
};
