//! The sources of names, one module for each.

mod annotations;
mod headless;
mod ingress;
mod interface;
pub mod nodes;
mod request;
#[cfg(test)]
mod rig;

use nameplate_intent::{Config, Kind};
use serde::de::Error;

pub use self::interface::{Claimed, Cluster, Output, Source};
use crate::{objects::Asker, wire::Parsed};

/// Every source. One that no zone lists makes no claims, and the kinds that only it reads are not watched.
pub fn all() -> Vec<Box<dyn Source>> {
    vec![
        Box::<headless::Headless>::default(),
        Box::<annotations::Annotations>::default(),
        Box::new(ingress::Ingresses),
        Box::new(nodes::Nodes),
    ]
}

/// Has the source that reads `kind` decode an object of it.
pub fn decode<'a>(kind: Kind, json: &'a str, config: &Config) -> Parsed<'a, Box<dyn Asker>> {
    let decoded = all().iter().find_map(|source| source.decode(kind, json, config));
    decoded.unwrap_or_else(|| Err(Error::custom(format_args!("no source reads a {kind}"))))
}
