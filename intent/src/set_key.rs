//! What is owned: not a name, but some of the record sets at a name.

use std::{fmt, slice, sync::Arc};

use crate::{Fqdn, RecordType};

/// The record sets at one name that have one owner. Each claim, marker and ledger entry is about one key.
///
/// A name's A, AAAA, CNAME and SRV sets go together, and a key made [`From`] the name stands for them. Every other type
/// has a key of its own, so that our TXT set may stand beside someone else's addresses. So has every routing set, such
/// as one half of a weighted name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SetKey {
    name: Fqdn,
    /// `None` for the usual key, which so takes little more room than its name.
    part: Option<Arc<Part>>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Part {
    kind: Option<RecordType>,
    identifier: Option<Box<str>>,
}

impl SetKey {
    /// The key that covers the set of this type at `name`, with this routing set's identifier if it has one.
    pub fn new(name: Fqdn, kind: RecordType, identifier: Option<&str>) -> Self {
        let kind = Some(kind).filter(|kind| !RecordType::OWNED.contains(kind));
        let is_plain = kind.is_none() && identifier.is_none();
        Self { name, part: (!is_plain).then(|| Arc::new(Part { kind, identifier: identifier.map(Box::from) })) }
    }

    /// The name.
    pub fn name(&self) -> &Fqdn {
        &self.name
    }

    /// The one type that it stands for, unless it stands for [`RecordType::OWNED`].
    pub fn kind(&self) -> Option<RecordType> {
        self.part.as_ref()?.kind
    }

    /// The types that it stands for.
    pub fn types(&self) -> &[RecordType] {
        self.part.as_ref().and_then(|part| part.kind.as_ref()).map_or(&RecordType::OWNED, slice::from_ref)
    }

    /// The identifier of its routing set, if it stands for one.
    pub fn identifier(&self) -> Option<&str> {
        self.part.as_ref()?.identifier.as_deref()
    }

    /// Whether it is the key made [`From`] its name, which is the only kind that format 1 can store.
    pub fn is_plain(&self) -> bool {
        self.part.is_none()
    }
}

impl From<Fqdn> for SetKey {
    fn from(name: Fqdn) -> Self {
        Self { name, part: None }
    }
}

impl From<&Fqdn> for SetKey {
    fn from(name: &Fqdn) -> Self {
        name.clone().into()
    }
}

/// `web.example.com`, `web.example.com TXT` or `web.example.com "blue"`.
impl fmt::Display for SetKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.name)?;
        self.kind().map_or(Ok(()), |kind| write!(f, " {kind}"))?;
        self.identifier().map_or(Ok(()), |identifier| write!(f, " {identifier:?}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_types_that_say_where_a_name_points_share_a_key_and_nothing_else_does() {
        let name: Fqdn = "a.test".parse().unwrap();
        let key = |kind, identifier| SetKey::new(name.clone(), kind, identifier);
        for kind in RecordType::OWNED {
            assert_eq!(key(kind, None), SetKey::from(&name));
            assert_eq!(key(kind, Some("blue")), key(RecordType::A, Some("blue")));
        }
        let others = [key(RecordType::Txt, None), key(RecordType::A, Some("blue")), key(RecordType::Txt, Some("a\n"))];
        assert!(others.iter().all(|key| !key.is_plain()));
        assert_eq!(
            others.each_ref().map(SetKey::types),
            [&[RecordType::Txt][..], &RecordType::OWNED, &[RecordType::Txt]]
        );
        assert_eq!(others.map(|key| key.to_string()), ["a.test TXT", "a.test \"blue\"", "a.test TXT \"a\\n\""]);
    }
}
