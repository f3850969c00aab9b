//! Sends changes. The zone is looked at first, since a deletion must spell its set as Google does.

use nameplate_core::{
    provider::{Change, Edit, Error, Fence, Outcome},
    record::Type,
};

use super::api::{Api, Objection, Set};
use crate::{
    batch::{Batches, Outcomes},
    change::Abilities,
    listing::Listing,
    reader::Reader,
    text,
};

/// The default quotas of one change: its deletions, its additions, and the bytes of their data.
const LIMITS: [usize; 3] = [1000, 1000, 100_000];

pub(super) async fn write(
    reader: &Reader<Api>,
    changes: &[Change],
    fence: &Fence,
    outcomes: &mut Outcomes,
) -> Result<(), Error> {
    let listing = reader.look_for(changes.iter().collect()).await?;
    let mut swaps = Vec::with_capacity(changes.len());
    for (at, change) in changes.iter().enumerate() {
        if let Err(outcome) = listing.admit(change, changes, &reader.zone, Abilities::PLAIN) {
            outcomes.settle(at, outcome);
        }
        // A marker that stays is swapped for itself, which fails if the name has changed hands.
        let edits = change.edits_in(&reader.zone).filter(|edit| edit.alters() || edit.kind == Type::Txt);
        swaps.push(swap(&listing, edits.filter(|_| outcomes.is_open(at))));
    }
    // What makes no new set goes first, so that it has made its room by the time a full zone needs that.
    let mut open: Vec<_> =
        outcomes.open().into_iter().filter(|&at| swaps[at].iter().any(|it| !it.is_empty())).collect();
    open.sort_by_key(|&at| changes[at].grows());
    let mut batches = Batches::pack(open.into_iter().map(|at| (at, cost(&swaps[at]))), LIMITS);
    while let Some(batch) = batches.pop() {
        let [deletions, additions] =
            [0, 1].map(|side| batch.iter().flat_map(|&at| swaps[at][side].clone()).collect::<Vec<_>>());
        let Some(objection) = reader.service.change(&deletions, &additions, Some(fence)).await? else {
            for at in batch {
                outcomes.settle(at, Outcome::Done);
            }
            continue;
        };
        match (batches.bisect(batch), objection) {
            (None, _) => {}
            (Some(at), Objection::Overtaken) => outcomes.settle(at, Outcome::Stale),
            (Some(at), Objection::Invalid(said, fix)) => {
                outcomes.settle(at, Outcome::Refused(format!("Google refuses {} ({said}){fix}", changes[at].name)));
            }
        }
    }
    Ok(())
}

/// The deletions and the additions for these edits.
fn swap<'a>(listing: &Listing<Set>, edits: impl Iterator<Item = &'a Edit>) -> [Vec<Set>; 2] {
    let (mut deletions, mut additions) = (Vec::new(), Vec::new());
    for edit in edits {
        let old = listing.handle(edit);
        deletions.extend(old.cloned());
        additions.extend(old.filter(|_| !edit.alters()).cloned().or_else(|| {
            let set = edit.after.as_ref()?;
            let (name, rrdatas) = (format!("{}.", edit.name), set.values.iter().map(text::print_absolute).collect());
            Some(Set { name, kind: edit.kind.to_string(), ttl: set.ttl, rrdatas, routing_policy: None })
        }));
    }
    [deletions, additions]
}

fn cost([deletions, additions]: &[Vec<Set>; 2]) -> [usize; 3] {
    let bytes = deletions.iter().chain(additions).flat_map(|set| &set.rrdatas).map(String::len).sum();
    [deletions.len(), additions.len(), bytes]
}
