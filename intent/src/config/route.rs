//! Which zones a name goes to.

use super::{Config, Source, View, Zone};
use crate::Fqdn;

/// Why no zone takes a name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unrouted {
    /// No zone of the view contains it.
    #[error("no zone with the {0} view contains it")]
    NoZone(View),
    /// The nearest zone lacks the source.
    #[error("its zone, {0}, does not list the source {1}")]
    Source(String, Source),
    /// The nearest zone does not take the namespace.
    #[error("its zone, {0}, does not take this namespace")]
    Namespace(String),
    /// The nearest zone keeps the name for something else.
    #[error("its zone, {0}, keeps the names below \"svc\" for headless Services")]
    Reserved(String),
}

impl Config {
    /// The zones that take `name` from an object of `namespace`, as indices into [`Config::zones`]; never none.
    ///
    /// Only the zones of `view` with the longest matching suffix are asked: a name never falls through to a parent,
    /// where the child zone would hide it.
    pub fn route(&self, name: &Fqdn, view: View, source: Source, namespace: &str) -> Result<Vec<usize>, Unrouted> {
        let around =
            self.zones.iter().enumerate().filter(|(_, zone)| zone.has_view(view) && name.is_within(&zone.name));
        let length = |zone: &Zone| zone.name.as_str().len();
        let longest = around.clone().map(|(_, zone)| length(zone)).max();
        let (mut zones, mut refusal) = (Vec::new(), Unrouted::NoZone(view));
        for (index, zone) in around.filter(|(_, zone)| Some(length(zone)) == longest) {
            if !zone.has_source(source) {
                refusal = Unrouted::Source(zone.id().into(), source);
            } else if !zone.takes_namespace(namespace) {
                refusal = Unrouted::Namespace(zone.id().into());
            } else if zone.reserves(name) {
                refusal = Unrouted::Reserved(zone.id().into());
            } else {
                zones.push(index);
            }
        }
        if zones.is_empty() { Err(refusal) } else { Ok(zones) }
    }
}
