//! Names that a sidecar or Cloudflare gives in Unicode. Ours are in Punycode.

use std::borrow::Cow;

/// A name that has no Punycode form stays as it is, and so equals none of ours.
pub(super) fn to_ascii(name: &str) -> Cow<'_, str> {
    if name.is_ascii() { name.into() } else { idna::domain_to_ascii(name).map_or(name.into(), Cow::Owned) }
}

pub(super) fn to_unicode(name: &str) -> Cow<'_, str> {
    if name.contains("xn--") { idna::domain_to_unicode(name).0.into() } else { name.into() }
}
