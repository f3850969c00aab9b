//! Turns a change into the prerequisites and actions of an update.

use std::collections::HashMap;

use hickory_proto::rr::{DNSClass, RecordType};
use nameplate_core::{
    provider::{Change, Edit, Fence},
    record::{RecordSet, Type, Value},
    wire,
};
use nameplate_intent::Fqdn;

use super::{reply::DNAME, request::Entry};
use crate::{
    batch::Outcomes,
    change::{cname_clash, delegated, possible_cuts, publishes, redirected, would_hide},
};

/// Types that zones commonly hold beside addresses: PTR, HINFO, MX, TXT, RP, LOC, NAPTR, CERT, DNAME, SSHFP, DHCID,
/// TLSA, SVCB, HTTPS, SPF, URI and CAA. A rarer one is found after the write, which is then undone.
const NEIGHBOURS: [u16; 17] = [12, 13, 15, 16, 17, 29, 35, 37, DNAME, 44, 49, 52, 64, 65, 99, 256, 257];

/// The bytes of TXT records that are not as we would write their text, since a prerequisite must repeat them exactly.
#[derive(Default)]
pub(super) struct Spellings(HashMap<Fqdn, Vec<(String, Vec<u8>)>>);

impl Spellings {
    pub fn note(&mut self, name: &Fqdn, text: &str, bytes: Vec<u8>) {
        if bytes != wire::data(&Value::Txt(text.into())) {
            self.0.entry(name.clone()).or_default().push((text.into(), bytes));
        }
    }

    pub fn forget(&mut self, name: &Fqdn) {
        self.0.remove(name);
    }

    fn entry(&self, edit: &Edit, value: &Value, class: DNSClass, ttl: u32) -> Entry {
        let mut noted = self.0.get(&edit.name).into_iter().flatten();
        let noted = noted.find(|(noted, _)| matches!(value, Value::Txt(text) if text == noted));
        let data = noted.map_or_else(|| wire::data(value), |(_, bytes)| bytes.clone());
        Entry { name: edit.name.clone(), kind: record_type(edit.kind), class, ttl, data }
    }

    /// The prerequisites that the edit's set is exactly `set` (RFC 2136, sections 2.4.2 and 2.4.3).
    fn equals(&self, edit: &Edit, set: Option<&RecordSet>) -> Vec<Entry> {
        match set {
            Some(set) => set.values.iter().map(|value| self.entry(edit, value, DNSClass::IN, 0)).collect(),
            None => vec![Entry::absent(&edit.name, record_type(edit.kind))],
        }
    }
}

/// Prerequisites without which the server would say NOERROR, and then drop a record or never serve it.
pub(super) struct Guard {
    pub entries: Vec<Entry>,
    /// What it means if they fail.
    pub refusal: String,
}

/// One change's part of an update.
#[derive(Default)]
pub(super) struct Update {
    /// The zone holds what the change expects.
    pub conditions: Vec<Entry>,
    pub guards: Vec<Guard>,
    pub actions: Vec<Entry>,
    /// The prerequisites of a later update that shows that the new sets, and the new values of larger sets, were kept.
    pub proof: Vec<Entry>,
}

/// One write. Its changes, their updates and their outcomes have the same positions.
pub(super) struct Write<'a> {
    pub changes: &'a [Change],
    pub updates: Vec<Update>,
    pub fence: &'a Fence,
    pub outcomes: &'a mut Outcomes,
}

impl Update {
    /// With `is_occluded`, the last transfer showed a delegation or a DNAME above the name, which may have gone since.
    pub fn new(change: &Change, zone: &Fqdn, spellings: &Spellings, is_occluded: bool) -> Self {
        let mut update = Self::unguarded(change.edits_in(zone), spellings);
        if change.records.iter().any(Edit::creates) || (is_occluded && publishes(change)) {
            update.guard_path(&change.name, zone, change.is_delegation());
        }
        if change.creates_delegation() {
            let refusal = would_hide(&change.name, &change.name);
            update.guards.push(Guard { entries: vec![Entry::absent(&change.name, RecordType::ANY)], refusal });
        } else if change.records.iter().any(|edit| edit.creates() && !Type::OWNED.contains(&edit.kind)) {
            let refusal = format!("{} is a CNAME, beside which no other record can stand", change.name);
            update.guards.push(Guard { entries: vec![Entry::absent(&change.name, RecordType::CNAME)], refusal });
        }
        if change.marker.creates() {
            let name = &change.marker.name;
            update.guard_path(name, zone, false);
            let refusal = format!("a CNAME stands at {name}, where the marker belongs; remove it");
            update.guards.push(Guard { entries: vec![Entry::absent(name, RecordType::CNAME)], refusal });
        }
        if change.creates_cname() {
            let going: Vec<_> =
                change.edits_in(zone).filter(|edit| edit.name == change.name && edit.removes()).collect();
            let kinds = if going.is_empty() { vec![RecordType::ANY] } else { NEIGHBOURS.map(RecordType::from).into() };
            let staying = kinds.into_iter().filter(|kind| going.iter().all(|edit| record_type(edit.kind) != *kind));
            let entries = staying.map(|kind| Entry::absent(&change.name, kind)).collect();
            update.guards.push(Guard { entries, refusal: cname_clash(&change.name) });
        }
        update
    }

    pub fn unguarded<'a>(edits: impl IntoIterator<Item = &'a Edit>, spellings: &Spellings) -> Self {
        let mut update = Self::default();
        let mut additions = Vec::new();
        for edit in edits {
            update.conditions.extend(spellings.equals(edit, edit.before.as_ref()));
            if edit.creates() || may_be_trimmed(edit) || (edit.kind == Type::Cname && edit.after.is_some()) {
                update.proof.extend(spellings.equals(edit, edit.after.as_ref()));
            }
            match (&edit.before, &edit.after) {
                // A new CNAME replaces the old (RFC 2136, section 3.4.2.2). Were the old one deleted first, Knot would
                // find only its signatures at the name, and drop the new one.
                (_, Some(RecordSet { ttl, values })) if edit.kind == Type::Cname => {
                    additions.extend(values.iter().map(|value| spellings.entry(edit, value, DNSClass::IN, *ttl)));
                }
                (Some(before), Some(after)) if before.ttl == after.ttl => {
                    let (gone, new) =
                        (before.values.difference(&after.values), after.values.difference(&before.values));
                    update.actions.extend(gone.map(|value| spellings.entry(edit, value, DNSClass::NONE, 0)));
                    additions.extend(new.map(|value| spellings.entry(edit, value, DNSClass::IN, after.ttl)));
                }
                // Knot ignores the TTL of a record that it has already, so a new TTL takes a new set.
                (before, after) => {
                    update.actions.extend(before.iter().map(|_| Entry::any(&edit.name, record_type(edit.kind))));
                    if let Some(RecordSet { ttl, values }) = after {
                        additions.extend(values.iter().map(|value| spellings.entry(edit, value, DNSClass::IN, *ttl)));
                    }
                }
            }
        }
        // Deletions go first: to make room for a CNAME, and to stay within BIND's limit on a set at every step.
        update.actions.extend(additions);
        update
    }

    fn guard_path(&mut self, name: &Fqdn, zone: &Fqdn, is_own_cut: bool) {
        for cut in possible_cuts(name, zone) {
            if !(is_own_cut && cut == *name) {
                let refusal = delegated(name, &cut);
                self.guards.push(Guard { entries: vec![Entry::absent(&cut, RecordType::NS)], refusal });
            }
            if let Some(above) = cut.parent() {
                let refusal = redirected(name, &above);
                self.guards.push(Guard { entries: vec![Entry::absent(&above, DNAME.into())], refusal });
            }
        }
    }

    pub fn prerequisites(&self) -> impl Iterator<Item = &Entry> {
        self.conditions.iter().chain(self.guards.iter().flat_map(|guard| &guard.entries))
    }

    /// The most bytes that it takes in a message.
    pub fn size(&self, zone: &Fqdn) -> usize {
        self.prerequisites().chain(&self.actions).map(|entry| entry.size(zone)).sum()
    }
}

/// Whether the edit leaves several values in a set, some of them new. BIND drops those beyond the count in a grant, such
/// as `A(2)`, without an error.
fn may_be_trimmed(edit: &Edit) -> bool {
    let is_kept_whole = |(before, after): (&RecordSet, &RecordSet)| {
        after.values.len() == 1 || (before.ttl == after.ttl && after.values.is_subset(&before.values))
    };
    edit.before.as_ref().zip(edit.after.as_ref()).is_some_and(|sets| !is_kept_whole(sets))
}

pub(super) fn record_type(kind: Type) -> RecordType {
    wire::code(kind).into()
}
