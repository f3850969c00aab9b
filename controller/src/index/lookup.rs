//! Read-only ways into the index, for [`crate::inspect`].

use nameplate_intent::Fqdn;

use super::{Index, ZoneState, objects::Objects};
use crate::{dns::Node, object::Id, record::Records};

impl Index {
    pub(crate) fn objects(&self) -> &Objects {
        &self.objects
    }

    /// The names that an object claims, each with its zone's place in the config.
    pub(crate) fn claimed(&self, id: &Id) -> &[(usize, Fqdn)] {
        self.placed.get(id).map_or(&[], |placed| &placed.claims)
    }
}

impl ZoneState {
    /// The records at a headless name, or at any name of a built-in zone.
    pub(crate) fn records(&self, name: &Fqdn) -> Records {
        self.table.read().get(name.as_str()).map(Node::records).unwrap_or_default()
    }
}
