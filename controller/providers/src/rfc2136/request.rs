//! Queries and updates, as bytes.
//!
//! Hickory's encoder stops compressing after 120 names, which would shrink the largest set that fits in one message
//! to a third.

use std::collections::HashMap;

use hickory_proto::rr::{DNSClass, RecordType};
use nameplate_core::wire::{self, strings};
use nameplate_intent::Fqdn;

/// The longest message without its signature. TCP carries 65,535 bytes, and a signature takes at most 358.
pub(super) const MAX_LEN: usize = 65_000;
const HEADER_LEN: u16 = 12;
/// The opcode of an update.
const UPDATE: u8 = 5;
/// The two bits that make a name's next two bytes a pointer (RFC 1035, section 4.1.4).
const POINTER: u16 = 0xc000;

/// One record of an update: a prerequisite, a deletion or an addition.
pub(super) struct Entry {
    pub name: Fqdn,
    pub kind: RecordType,
    pub class: DNSClass,
    pub ttl: u32,
    pub data: Vec<u8>,
}

impl Entry {
    /// As a prerequisite, the set exists (RFC 2136, section 2.4.1). As an action, it is deleted (2.5.2).
    pub fn any(name: &Fqdn, kind: RecordType) -> Self {
        Self { name: name.clone(), kind, class: DNSClass::ANY, ttl: 0, data: Vec::new() }
    }

    /// The prerequisite that the set does not exist (section 2.4.3).
    pub fn absent(name: &Fqdn, kind: RecordType) -> Self {
        Self { class: DNSClass::NONE, ..Self::any(name, kind) }
    }

    /// The most bytes that it takes in an update of `zone`.
    pub fn size(&self, zone: &Fqdn) -> usize {
        self.name.as_str().len().saturating_sub(zone.as_str().len()) + 12 + self.data.len()
    }
}

/// A message that still lacks its ID and signature.
pub(super) struct Request(pub Vec<u8>);

impl Request {
    /// A query that does not ask for recursion.
    pub fn query(name: &Fqdn, kind: RecordType) -> Self {
        let mut bytes = vec![0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0];
        bytes.extend(wire::name(name));
        bytes.extend(u16::from(kind).to_be_bytes());
        bytes.extend(u16::from(DNSClass::IN).to_be_bytes());
        Self(bytes)
    }

    pub fn is_update(&self) -> bool {
        self.0[2] >> 3 == UPDATE
    }

    /// An update of names in `zone`, unless it is too long. Without actions it only tests the prerequisites.
    pub fn update<'a>(
        zone: &Fqdn,
        prerequisites: impl IntoIterator<Item = &'a Entry>,
        actions: impl IntoIterator<Item = &'a Entry>,
    ) -> Option<Self> {
        let mut request = Self::query(zone, RecordType::SOA);
        request.0[2] = UPDATE << 3;
        let mut owners = HashMap::new();
        let prerequisites = request.append(zone, prerequisites, &mut owners)?;
        let actions = request.append(zone, actions, &mut owners)?;
        request.0[6..8].copy_from_slice(&prerequisites.to_be_bytes());
        request.0[8..10].copy_from_slice(&actions.to_be_bytes());
        Some(request)
    }

    fn append<'a>(
        &mut self,
        zone: &Fqdn,
        entries: impl IntoIterator<Item = &'a Entry>,
        owners: &mut HashMap<&'a Fqdn, u16>,
    ) -> Option<u16> {
        let mut count = 0;
        for entry in entries {
            let mut target = owners.get(&entry.name).copied();
            if let (None, Some(labels)) = (target, entry.name.labels_before(zone)) {
                let here = u16::try_from(self.0.len()).ok().filter(|here| here & POINTER == 0);
                owners.extend(here.map(|here| (&entry.name, here)));
                self.0.extend(strings(labels.split('.').map(str::as_bytes)));
            }
            self.0.extend((POINTER | *target.get_or_insert(HEADER_LEN)).to_be_bytes());
            self.0.extend(u16::from(entry.kind).to_be_bytes());
            self.0.extend(u16::from(entry.class).to_be_bytes());
            self.0.extend(entry.ttl.to_be_bytes());
            self.0.extend(u16::try_from(entry.data.len()).ok()?.to_be_bytes());
            self.0.extend(&entry.data);
            if self.0.len() > MAX_LEN {
                return None;
            }
            count += 1;
        }
        Some(count)
    }
}
