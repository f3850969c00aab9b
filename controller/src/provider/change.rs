//! What every provider needs to know about a change.

use nameplate_intent::Fqdn;

use super::{Change, Edit};
use crate::record::{RecordSet, Type, Value};

impl Edit {
    /// Whether it does more than state a condition.
    pub(super) fn alters(&self) -> bool {
        self.before != self.after
    }

    /// Whether it makes a set where there was none.
    pub(super) fn creates(&self) -> bool {
        self.before.is_none() && self.after.is_some()
    }

    /// Whether it takes a whole set away.
    pub(super) fn removes(&self) -> bool {
        self.before.is_some() && self.after.is_none()
    }

    /// The values on either side.
    pub(super) fn values(&self) -> impl Iterator<Item = &Value> {
        self.before.iter().chain(&self.after).flat_map(|set| &set.values)
    }
}

impl Change {
    /// Whether the name loses all its records of some type.
    pub(crate) fn drops_a_type(&self) -> bool {
        self.records.iter().any(|edit| edit.before.is_some() && edit.after.is_none())
    }

    /// Its edits, without the conditions that say no more than that a set is absent from a name outside `zone`.
    pub(super) fn edits_in<'a>(&'a self, zone: &'a Fqdn) -> impl Iterator<Item = &'a Edit> {
        let all = self.records.iter().chain([&self.marker]).chain(&self.retired);
        all.filter(|edit| edit.name.is_within(zone) || edit.values().next().is_some())
    }

    /// The set of `kind` that the name is to have.
    pub(super) fn after(&self, kind: Type) -> Option<&RecordSet> {
        self.records.iter().find(|edit| edit.kind == kind)?.after.as_ref()
    }

    /// Whether it makes any set, for which a full zone may have no room.
    pub(super) fn grows(&self) -> bool {
        self.records.iter().chain([&self.marker]).any(Edit::creates)
    }

    /// Whether it gives the name a CNAME where there was none.
    pub(super) fn creates_cname(&self) -> bool {
        self.records.iter().any(|edit| edit.kind == Type::Cname && edit.creates())
    }

    /// Says why no DNS service could make the change in `zone`.
    pub(super) fn vet(&self, zone: &Fqdn, takes_aliases: bool) -> Result<(), String> {
        for edit in self.edits_in(zone) {
            within(&edit.name, zone)?;
            for value in edit.values() {
                match value {
                    Value::Opaque(_) => return Err(format!("{} holds {value}, which is never changed", edit.name)),
                    Value::Alias(_) if !takes_aliases => return Err("only Route 53 has aliases".into()),
                    _ => {}
                }
            }
        }
        let Some(cname) = self.after(Type::Cname) else { return Ok(()) };
        if self.name == *zone {
            Err(format!(
                "{zone} is the zone's apex, which cannot be a CNAME; give it addresses, or use a name below it"
            ))
        } else if cname.values.len() > 1 {
            Err(format!("a CNAME has one target, and {} would have {}", self.name, cname.values.len()))
        } else if self.edits_in(zone).any(|e| e.name == self.name && e.kind != Type::Cname && e.after.is_some()) {
            Err(cname_clash(&self.name))
        } else {
            Ok(())
        }
    }
}

/// Whether two sets have the same values. TTLs are no part of a condition.
pub(super) fn same_values(one: Option<&RecordSet>, other: Option<&RecordSet>) -> bool {
    one.map(|set| &set.values) == other.map(|set| &set.values)
}

/// Fails for a name outside `zone`.
pub(super) fn within(name: &Fqdn, zone: &Fqdn) -> Result<(), String> {
    if name.is_within(zone) { Ok(()) } else { Err(format!("{name} is outside the zone {zone}")) }
}

/// `name` and the names above it, short of the apex: wherever a delegation would hide it.
pub(super) fn possible_cuts<'a>(name: &Fqdn, zone: &'a Fqdn) -> impl Iterator<Item = Fqdn> + use<'a> {
    std::iter::successors(Some(name.clone()), Fqdn::parent).take_while(move |name| name != zone)
}

pub(super) fn cname_clash(name: &Fqdn) -> String {
    format!("a CNAME must be alone at its name, and {name} has other records; remove them, or use another name")
}

pub(super) fn delegated(name: &Fqdn, cut: &Fqdn) -> String {
    format!("{name} would never be answered from this zone, which delegates {cut}; add {cut} to `zones`")
}
