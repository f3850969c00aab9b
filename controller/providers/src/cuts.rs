//! The places in a zone below which its own records are never answered (RFC 5936, section 3.5).

use std::collections::HashSet;

use nameplate_core::{provider::Change, record::Type};
use nameplate_intent::Fqdn;

use crate::change::{delegated, possible_cuts, redirected};

#[derive(Clone, Default)]
pub(super) struct Cuts {
    /// The names that have NS records. Each but the apex hides itself and the names below it.
    pub delegations: HashSet<Fqdn>,
    /// The names that have a DNAME. Each hides only the names below it.
    pub redirections: HashSet<Fqdn>,
}

impl Cuts {
    /// The delegation that hides `name`.
    pub fn delegation(&self, name: &Fqdn, zone: &Fqdn) -> Option<Fqdn> {
        possible_cuts(name, zone).find(|cut| self.delegations.contains(cut))
    }

    /// Why `name` would never be answered.
    pub fn occlusion(&self, name: &Fqdn, zone: &Fqdn) -> Option<String> {
        if self.redirections.is_empty() && self.delegations.iter().all(|cut| cut == zone) {
            return None;
        }
        self.delegation(name, zone).map(|cut| delegated(name, &cut)).or_else(|| {
            let mut above = possible_cuts(name, zone).filter_map(|cut| cut.parent());
            above.find(|above| self.redirections.contains(above)).map(|above| redirected(name, &above))
        })
    }

    /// Takes in a change that was made, which may have made or removed a delegation.
    pub fn follow(&mut self, change: &Change) {
        if change.after(Type::Ns).is_some() {
            self.delegations.insert(change.name.clone());
        } else if change.is_delegation() {
            self.delegations.remove(&change.name);
        }
    }

    /// Forgets whatever was thought to hide `name`.
    pub fn clear_path(&mut self, name: &Fqdn, zone: &Fqdn) {
        for cut in possible_cuts(name, zone) {
            self.delegations.remove(&cut);
            cut.parent().map(|above| self.redirections.remove(&above));
        }
    }
}
