//! The built-in DNS server. It answers for the built-in zones from memory, on every replica.

mod answer;
mod reply;
mod server;
mod table;
#[cfg(test)]
mod tests;

pub use self::answer::{Authority, Transport};
pub(crate) use self::{
    server::Server,
    table::{Node, Table},
};
