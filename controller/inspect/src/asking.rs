//! Who asks for a name, for `transfer`.

use nameplate_intent::{Fqdn, SetKey, ledger::Holder};

use crate::inspector::{Error, Inspector};

/// One claim of a namespace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Asking {
    /// The id of its zone.
    pub zone: String,
    /// What it is for.
    pub key: SetKey,
    /// Whether its object has an address.
    pub has_address: bool,
}

impl Inspector {
    /// The claims that the objects of `namespace` have on `name`. The inner error is the policy that keeps it from them.
    pub async fn asking(&self, name: &Fqdn, namespace: &str) -> Result<Result<Vec<Asking>, String>, Error> {
        let index = self.index().await.map_err(|unlisted| unlisted.error)?;
        if let Some(finding) = nameplate_intent::vet_inherited_name(index.config(), namespace, name) {
            return Ok(Err(format!("{}; {}", finding.problem(), finding.fix)));
        }
        let (holder, mut found) = (Holder::Namespace(namespace.into()), Vec::new());
        for zone in index.zones().each() {
            for key in zone.keys().into_iter().filter(|key| key.name() == name) {
                found.extend(zone.claimants(&key).filter(|(_, claim)| claim.holder == holder).map(|(_, claim)| {
                    Asking { zone: zone.config.id().into(), key: key.clone(), has_address: !claim.targets.is_empty() }
                }));
            }
        }
        Ok(Ok(found))
    }
}
