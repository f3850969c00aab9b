//! One page in memory, and the bounds that keep it under a ConfigMap's 1 MiB.

use nameplate_intent::{
    SetKey,
    ledger::{AnyPage, Deleted, DeletionState, SetEntry},
};
use serde_json::json;
use tracing::warn;

use super::{
    approval::mark_approved,
    store::{Error, Store, Stored},
};

/// A longer `sharedWith`, or list of Gateways, is stored as `*`. Admission then lets any claim through, and the
/// controller decides.
const SHARED_BYTES: usize = 512;
/// An `answer` keeps as many of its targets as fit in this, which the longest host name does.
const ANSWER_BYTES: usize = 300;
/// A page counts deletions by namespace for so many namespaces. The rest count against every namespace.
const COUNTED_NAMESPACES: usize = 8;

#[derive(Clone, Debug)]
pub struct Loaded {
    pub page: AnyPage,
    /// Its ConfigMap's `resourceVersion`; `None` until it is stored.
    pub version: Option<String>,
    /// Whether it differs from what is stored.
    pub dirty: bool,
}

/// Cuts the lists of an entry to the size that a page has room for.
pub fn shorten(entry: &mut SetEntry) {
    let bytes = |texts: &mut dyn Iterator<Item = &str>| texts.map(|text| text.len() + 3).sum::<usize>();
    if bytes(&mut entry.shared_with.iter().map(String::as_str)) > SHARED_BYTES {
        entry.shared_with = vec!["*".into()];
    }
    if bytes(&mut entry.gateways()) > SHARED_BYTES {
        entry.shared_with = vec!["*".into()];
        entry.origin.iter_mut().for_each(|origin| origin.gateways.clear());
    }
    if let Some(answer) = &mut entry.answer {
        let mut bytes = 0;
        answer.targets.retain(|target| {
            bytes += json!(target).to_string().len() + 1;
            bytes <= ANSWER_BYTES
        });
    }
}

/// How many of the deletions were in this Unix second or later.
pub fn count_since(deleted: &Deleted, second: u64) -> usize {
    deleted.range(second..).map(|(_, count)| *count as usize).sum()
}

impl Loaded {
    /// Counts a deletion in this Unix second, and drops the counts from before the second `since`.
    pub fn count_deletion(&mut self, second: u64, namespace: Option<String>, since: u64) {
        let AnyPage { deleted, deleted_by, .. } = &mut self.page;
        let own = namespace.map(|namespace| deleted_by.entry(namespace).or_default());
        for counts in own.into_iter().chain([&mut *deleted]) {
            let count = counts.entry(second).or_default();
            *count = count.saturating_add(1);
        }
        for counts in deleted_by.values_mut().chain([deleted]) {
            counts.retain(|second, _| *second >= since);
        }
        deleted_by.retain(|_, counts| !counts.is_empty());
        let least = deleted_by.iter().min_by_key(|(_, counts)| count_since(counts, since)).map(|(it, _)| it.clone());
        if let Some(namespace) = least.filter(|_| deleted_by.len() > COUNTED_NAMESPACES) {
            deleted_by.remove(&namespace);
        }
        self.dirty = true;
    }

    /// Reads the stored page, and gives the keys whose deletion it approves or whose transfer it asks for. An unreadable
    /// entry that someone has removed stays removed. Any other difference is to be undone.
    pub async fn compare(&mut self, store: &dyn Store, name: &str) -> Result<Vec<SetKey>, Error> {
        let stored = store.get(name).await?;
        let page = match stored.as_ref().map(Stored::any_page) {
            Some(Err(error)) if error.is_from_later_release() => return Err(error),
            other => other.and_then(Result::ok),
        };
        match &page {
            Some(page) => self.page.unknown.retain(|unknown| page.unknown.contains(unknown)),
            None if self.version.is_some() => {
                warn!(config_map = name, "a page of the ledger was deleted or damaged; writing it again");
            }
            None => {}
        }
        let mut requested = Vec::new();
        for (key, entry) in page.iter().flat_map(|page| &page.sets) {
            let ours = self.page.sets.get_mut(key).filter(|ours| ours.holder == entry.holder);
            if let Some(ours) = ours.filter(|ours| ours.transfer() != entry.transfer()) {
                ours.edit_pending(|pending| pending.transfer = entry.transfer().cloned());
                requested.push(key.clone());
            }
            let by = entry.pending.as_ref().and_then(|pending| pending.approved_by.as_deref());
            let parting = entry.parting.as_ref().map(|parting| parting.deletion);
            for (deletion, is_parting) in [(entry.deletion, false), (parting, true)] {
                let approval = deletion.filter(|deletion| deletion.state == DeletionState::Approved);
                if approval.is_some_and(|deletion| mark_approved(&mut self.page, key, deletion.at, is_parting, by)) {
                    requested.push(key.clone());
                }
            }
        }
        self.version = stored.map(|stored| stored.version);
        self.dirty = page.as_ref() != Some(&self.page);
        Ok(requested)
    }
}
