//! A key whose entry has a request to give it to another namespace.

use nameplate_intent::ledger::{Entry, Holder, SetEntry, Transfer};

use super::facts::{Decision, Deletions, Doubt, Facts, Remote, Verdict, Wait};

/// Decides with the new holder once that has an address, so that the answer changes in one write. Until then, the old
/// holder's last answer stays. `decide` knows nothing of transfers.
pub fn decide(facts: Facts<'_>, entry: &SetEntry, transfer: &Transfer, decide: fn(Facts<'_>) -> Decision) -> Decision {
    let to = Holder::Namespace(transfer.to.clone());
    if facts.remote.is_some_and(|remote| remote.now >= transfer.until) {
        let mut entry = entry.clone();
        entry.edit_pending(|pending| pending.transfer = None);
        return decide(Facts { entry: Some(&entry), ..facts });
    }
    if facts.claims.each().any(|(_, claim)| claim.holder == to && !claim.targets.is_empty()) {
        let moved = Entry { holder: Some(to), shared_with: Vec::new(), deletion: None, ..entry.entry.clone() };
        let moved = SetEntry { needs: entry.needs.clone(), parting: entry.parting.clone(), ..moved.into() };
        let decision = decide(Facts { entry: Some(&moved), ..facts });
        let is_open = decision.verdict == Verdict::Wait(Wait::Read);
        return if is_open { Decision { entry: Some(entry.clone()), ..decision } } else { decision };
    }
    let remote = facts.remote.map(|remote| Remote { deletions: Deletions::Doubted(Doubt::Transfer), ..remote });
    let mut decision = decide(Facts { remote, ..facts });
    if let Some(kept) = decision.entry.as_mut().filter(|kept| kept.holder == entry.holder) {
        kept.edit_pending(|pending| pending.transfer = Some(transfer.clone()));
    }
    decision
}
