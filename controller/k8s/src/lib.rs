//! Talking to the API server. Nothing here knows a DNS service, or what is in the objects that it carries.
//!
//! A [`Watch`](watch::Watch) follows one [`Resource`](resource::Resource), and hands each object's JSON to a sink. The
//! [`lease`] says who leads, the [`ledger`] is kept in ConfigMaps, and an [`event`] tells people of a problem.

pub mod api;
pub mod event;
pub mod lease;
pub mod ledger;
pub mod owner;
pub mod resource;
pub mod ticket;
pub mod watch;
pub mod workload;
