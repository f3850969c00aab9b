//! Whether a name in Cloudflare is behind its proxy.

use nameplate_intent::Feature;

use super::facts::{Facts, Remote};
use crate::{
    claim::Desired,
    plan::Observed,
    record::{PROXIED, Type},
};

const TYPES: [Type; 3] = [Type::A, Type::Aaaa, Type::Cname];

/// Marks the desired sets that are to be proxied. The claims decide that, and else the zone. But a name that is adopted
/// stays as it was found, and its marker remembers that until a claim says otherwise.
pub(super) fn apply(facts: Facts<'_>, remote: Remote<'_>, observed: &Observed, desired: &mut Desired) {
    let Some(by_default) = facts.zone.proxies() else { return };
    let mut found = observed.records.iter().filter(|(kind, _)| TYPES.contains(kind)).peekable();
    let marker = remote.planner.our_marker(facts.key, observed);
    let is_adopted = marker.is_none_or(|marker| marker.needs.contains(&Feature::AdoptedProxy));
    let is_proxied = match desired.proxied {
        Some(asked) => asked,
        None if is_adopted && found.peek().is_some() => {
            desired.needs.insert(Feature::AdoptedProxy);
            found.any(|(_, set)| set.ttl == PROXIED)
        }
        None => by_default,
    };
    for (_, set) in desired.records.iter_mut().filter(|(kind, _)| is_proxied && TYPES.contains(kind)) {
        set.ttl = PROXIED;
    }
}
