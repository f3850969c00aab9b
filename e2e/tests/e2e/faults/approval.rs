//! What an operator does about the client's names whose deletion is held.

use nameplate_e2e::{eventually, eventually_eq};
use nameplate_intent::ledger::Entry;

use super::{
    client::Writer,
    world::{NEIGHBOURS, World, ZONE},
};

impl World {
    /// The zone has names with our marker that neither the ledger nor the client knows. Each must be held as a stray, and
    /// stay until it is approved.
    #[track_caller]
    pub fn approve_strays(&self, writer: &Writer) {
        let strays = self.unwanted_names(writer);
        assert!(!strays.is_empty(), "the fault left no stray");
        let found = || self.clients_names(Entry::is_stray);
        eventually_eq("the strays", found, strays.clone());
        self.await_resyncs(2);
        assert_eq!(self.unwanted_names(writer), strays, "a stray went without approval");
        self.approve_held();
    }

    /// Approves each held deletion by its name, since a neighbour's names may be held too, and be alive.
    #[track_caller]
    pub fn approve_held(&self) {
        let approve = || {
            let held = self.clients_names(Entry::is_held);
            let only = held.iter().map(|name| format!("--only {name}")).collect::<Vec<_>>().join(" ");
            // The command refuses if one of the names has been wanted again meanwhile.
            (!held.is_empty()).then(|| self.cluster.nameplate(format!("approve-deletions {ZONE} --yes {only}")))
        };
        eventually("no deletion of the client's to be held", approve, Option::is_none);
    }

    fn clients_names(&self, test: fn(&Entry) -> bool) -> Vec<String> {
        let entries = self.entries().into_iter().filter(|(name, entry)| !name.contains(NEIGHBOURS) && test(entry));
        entries.map(|(name, _)| name).collect()
    }
}
