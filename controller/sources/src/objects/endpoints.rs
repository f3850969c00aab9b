//! Endpoints, of which only the hostnames-map is read.

use std::sync::OnceLock;

use nameplate_intent::{Config, HostnamesMap, Kind, annotation::HOSTNAMES_MAP};

use crate::{
    asked::Asked,
    wire::{Parsed, Standard, Unread},
};

/// Endpoints that have a hostnames-map.
///
/// Only a Service without a selector needs the map read. Any other's is our own, and comes back with each change to
/// each of its pods, so reading it at once would make a change cost more in a larger Service.
#[derive(Debug)]
pub struct Endpoints {
    /// Their metadata.
    json: Box<str>,
    map: OnceLock<Option<HostnamesMap>>,
}

impl Endpoints {
    pub(crate) fn decode(json: &str) -> Parsed<'_, Self> {
        let Standard::<Unread, Unread> { metadata, .. } = serde_json::from_str(json)?;
        let has_map = metadata.annotations.contains_key(HOSTNAMES_MAP);
        Ok((metadata, has_map.then(|| Self { json: json.into(), map: OnceLock::new() })))
    }

    /// Their map, unless it is invalid.
    pub fn map(&self, config: &Config) -> Option<&HostnamesMap> {
        self.map
            .get_or_init(|| Asked::derive(Kind::Endpoints, &self.json, true, config).ok()?.intent().map.clone())
            .as_ref()
    }
}
