//! A sealed test cluster, and what the tests that run in it need.
//!
//! A test starts from one of two things, and only what it asks for is started:
//!
//! - a [`Cluster`] has a kubelet and the installed chart, and is shared between tests;
//! - a [`Plane`] is an API server of the test's own, against which a [`Controller`] runs as a local process.
//!
//! Both give a [`Kube`] to make and read objects with. Everything here blocks and fails by panic, and a guard that is
//! dropped in a panic prints the logs of what it guarded.

#![expect(clippy::missing_panics_doc, reason = "a panic is how every helper fails its test")]

mod api;
mod background;
mod cluster;
mod command;
mod controller;
pub mod dns;
mod gate;
pub mod http;
mod metrics;
mod object;
mod plane;
mod process;
mod runtime;
mod seal;
pub mod servers;
mod usage;
mod wait;

pub use hickory_proto::{op::ResponseCode, rr::RecordType};
pub use serde_json::{Value, json};

pub use crate::{
    api::{Event, GATEWAY_API, Kube},
    background::while_repeating,
    cluster::{BUSYBOX, Cluster, IMAGE_VALUES, NODE_NAME, RELEASE, RELEASE_NAMESPACE, Replica, chart},
    command::{Args, Command, Output, nameplate, released},
    controller::Controller,
    metrics::Metrics,
    object::{Object, TEMPLATE_KINDS},
    plane::Plane,
    process::Process,
    runtime::block_on,
    seal::{CLUSTER_DNS, NODE_DOMAIN, NODE_IP, free_address, free_port, repository, scratch},
    usage::Usage,
    wait::{PATIENCE, eventually, eventually_eq, eventually_some, eventually_within},
};
