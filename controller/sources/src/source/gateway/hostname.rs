//! The intersection of a listener's hostname with a route's.

use nameplate_intent::Fqdn;

/// The name that both match, which is the narrower of the two. A listener without a hostname matches any.
pub fn intersect<'a>(listener: Option<&'a Fqdn>, route: &'a Fqdn) -> Option<&'a Fqdn> {
    match listener {
        Some(listener) if !covers(listener, route) => covers(route, listener).then_some(listener),
        _ => Some(route),
    }
}

/// A wildcard stands for one or more labels, and never for none.
fn covers(wide: &Fqdn, narrow: &Fqdn) -> bool {
    wide == narrow || wide.as_str().strip_prefix('*').is_some_and(|suffix| narrow.as_str().ends_with(suffix))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    /// The model: a hostname is the set of requests that it matches, among all of up to five labels. One label ends
    /// like another, and one is in no hostname.
    fn requests(hostname: Option<&Fqdn>) -> BTreeSet<Vec<&'static str>> {
        let (mut all, mut level) = (BTreeSet::new(), vec![Vec::new()]);
        for _ in 0..5 {
            level =
                level.iter().flat_map(|rest| ["a", "ba", "z"].map(|label| [&[label], &rest[..]].concat())).collect();
            all.extend(level.clone());
        }
        let labels: Option<Vec<_>> = hostname.map(|name| name.as_str().split('.').collect());
        all.retain(|request| match labels.as_deref() {
            None => true,
            Some(["*", suffix @ ..]) => request.len() > suffix.len() && request.ends_with(suffix),
            Some(exact) => request == exact,
        });
        all
    }

    fn hostname() -> impl Strategy<Value = Fqdn> {
        r"(\*\.)?(b?a\.){0,2}b?a".prop_map(|text| text.parse().unwrap())
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 1000, ..Config::default() })]

        #[test]
        fn the_name_matches_exactly_the_requests_that_both_do(listener in prop::option::of(hostname()), route in hostname()) {
            let common = &requests(listener.as_ref()) & &requests(Some(&route));
            let found = intersect(listener.as_ref(), &route).map(|name| requests(Some(name)));
            prop_assert_eq!(found.unwrap_or_default(), common);
        }
    }
}
