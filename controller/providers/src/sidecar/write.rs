//! Writes through a sidecar, which takes many sets in one request and gives no result for each.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use nameplate_core::{
    marker,
    provider::{Change, Edit, Error, ErrorKind, Fence, Purpose},
    record::{Records, Type},
};
use nameplate_intent::Fqdn;

use super::{
    Sidecar, Ttl,
    client::{Changes, Endpoint},
    listing::{LAG, Listing},
};
use crate::{
    batch::{Batches, Outcomes},
    change::{canary, is_part_of},
    stepwise::{self, Service, Step, Work},
};

/// The most changes in one request. Fewer are sent to a sidecar that is slow.
pub(super) const BATCH: usize = 50;
/// external-dns's server gives up on an answer after 10 seconds. So batches shrink when one takes half of that, and grow
/// back while they are quick.
const SLOW: Duration = Duration::from_secs(5);
const QUICK: Duration = Duration::from_secs(2);

struct Writer<'a> {
    sidecar: &'a mut Sidecar,
    fence: &'a Fence,
    listing: Listing,
    /// The new sets, as the sidecar has amended them.
    adjusted: HashMap<(Fqdn, Type), Endpoint>,
    /// The sidecar has been seen to take a write, so a failure is not the whole zone's.
    works: bool,
}

pub(super) async fn write(
    sidecar: &mut Sidecar,
    changes: &[Change],
    fence: &Fence,
    outcomes: &mut Outcomes,
) -> Result<(), Error> {
    if changes.is_empty() {
        return Ok(());
    }
    let (listing, positions) = (sidecar.list(Purpose::Read).await?, stepwise::in_turn(changes, outcomes));
    let mut writer = Writer { sidecar, fence, listing, adjusted: HashMap::new(), works: false };
    stepwise::admit(&writer, changes, &positions, outcomes);
    if writer.listing.stored.is_empty() && !outcomes.open().is_empty() {
        writer.listing = writer.sidecar.prove(Listing::default(), fence).await?;
        writer.works = true;
        stepwise::admit(&writer, changes, &positions, outcomes);
    }
    stepwise::write(&mut writer, changes, &positions, outcomes).await
}

#[async_trait]
impl Service for Writer<'_> {
    type Handle = Endpoint;
    const GROUP: usize = usize::MAX;
    const LAG: &'static [Duration] = &LAG;

    fn zone(&self) -> &Fqdn {
        &self.sidecar.zone
    }

    fn listing(&self) -> &crate::listing::Listing<Endpoint> {
        &self.listing.stored
    }

    fn vet(&self, edit: &Edit) -> Result<(), String> {
        self.sidecar.covers(&edit.name)
    }

    /// Lets the sidecar amend the records, as external-dns does before it plans. Markers do not pass through there.
    async fn prepare(&mut self, work: &mut Work) -> Result<(), Error> {
        self.adjusted.clear();
        let mut batches = Batches::pack(work.at(Step::Put).into_iter().map(|at| (at, [])), []);
        let mut answers = false;
        while let Some(batch) = batches.pop() {
            let drafts: Vec<_> = work.of(&batch, Step::Put).filter_map(|edit| self.listing.draft(edit)).collect();
            let adjusted = match self.sidecar.client.adjust(&drafts).await? {
                Ok(endpoints) => Listing::new(endpoints, &self.sidecar.zone).stored,
                Err(error) => {
                    if !std::mem::replace(&mut answers, true) {
                        self.sidecar.client.adjust(&[]).await??;
                    }
                    if let Some(at) = batches.bisect(batch) {
                        work.refuse(at, error.message);
                    }
                    continue;
                }
            };
            for at in batch {
                let turned_down = work.of_mut(at, Step::Put).find_map(|edit| {
                    self.adjusted.extend(adjusted.handle(edit).map(|it| ((edit.name.clone(), edit.kind), it.clone())));
                    let kept =
                        adjusted.set(&edit.name, edit.kind).filter(|kept| is_part_of(Some(kept), edit.after.as_ref()));
                    let Some((kept, asked)) = kept.zip(edit.after.as_mut()) else {
                        return Some(format!("{} records of {}", edit.kind, edit.name));
                    };
                    asked.values.clone_from(&kept.values);
                    None
                });
                if let Some(what) = turned_down {
                    work.refuse(
                        at,
                        format!("{} drops or rewrites the {what} when asked to adjust them", self.sidecar.client),
                    );
                }
            }
        }
        Ok(())
    }

    async fn send(&mut self, work: &mut Work, step: Step) -> Result<bool, Error> {
        let mut batches = Batches::pack(work.at(step).into_iter().map(|at| (at, [1])), [BATCH]);
        let mut sent = false;
        while let Some(mut batch) = batches.pop() {
            batches.retry(batch.split_off(self.sidecar.batch_size.min(batch.len())));
            let mut request = Changes::default();
            batch.retain(|&at| {
                let differs = |edit: &&Edit| self.listing.diff(edit, self.endpoint(edit, step).as_ref(), &mut request);
                work.of(&[at], step).filter(differs).count() > 0
            });
            if batch.is_empty() {
                continue;
            }
            sent = true;
            for edit in work.of(&batch, step).filter(|_| step == Step::Unmark) {
                self.sidecar.evidence.removing(&edit.name);
            }
            let error = match self.apply(&request, batch.len()).await {
                Ok(Some(error)) => error,
                Ok(None) => {
                    self.works = true;
                    continue;
                }
                // The sidecar may have run out of time. If it still lists, the rest goes out in smaller batches.
                Err(error) if error.kind == ErrorKind::Unreachable && batch.len() > 1 => {
                    self.read_back().await?;
                    batches.retry(batch);
                    continue;
                }
                Err(error) => return Err(error),
            };
            // Part of the request may have been made, and must not be sent again.
            self.read_back().await?;
            if !self.works {
                self.try_canary().await?;
            }
            if let Some(at) = batches.bisect(batch) {
                let sets: Vec<_> = work.of(&[at], step).map(|edit| format!("{} {}", edit.name, edit.kind)).collect();
                work.refuse(at, format!("other records are taken, but for {} {error}", sets.join(" and ")));
            }
        }
        Ok(sent)
    }

    async fn read_back(&mut self) -> Result<(), Error> {
        self.listing = self.sidecar.list(Purpose::Verify).await?;
        Ok(())
    }

    fn unlisted(&self, Edit { name, kind, .. }: &Edit) -> String {
        let sidecar = &self.sidecar.client;
        let (what, fix) = if marker::is_place(name) {
            (format!("the TXT marker {name}"), "it stores TXT records, without which no name can be owned")
        } else {
            (format!("the {kind} records of {name}"), "it supports the type")
        };
        format!(
            "{sidecar} took a change to {what}, but does not list it; check that {fix}, has the zone and is not in dry-run mode"
        )
    }

    fn kept(&mut self, name: &Fqdn, edits: &[Edit]) -> Records {
        for Edit { name, kind, after, .. } in edits {
            let ttl = after.as_ref().zip(self.listing.stored.set(name, *kind));
            let ttl = ttl.map(|(asked, listed)| Ttl { asked: asked.ttl, listed: listed.ttl });
            match ttl.filter(|ttl| ttl.asked != ttl.listed && (ttl.listed == 0 || marker::is_place(name))) {
                Some(ttl) => self.sidecar.ttls.insert((name.clone(), *kind), ttl),
                None => self.sidecar.ttls.remove(&(name.clone(), *kind)),
            };
        }
        self.sidecar.records(&self.listing, name)
    }
}

impl Writer<'_> {
    /// The edit's new set, as it is sent.
    fn endpoint(&self, edit: &Edit, step: Step) -> Option<Endpoint> {
        let adjusted = self.adjusted.get(&(edit.name.clone(), edit.kind)).filter(|_| step == Step::Put);
        adjusted.cloned().or_else(|| self.listing.draft(edit))
    }

    /// Sends a request with `size` changes, and learns from it how many the next may have.
    async fn apply(&mut self, request: &Changes, size: usize) -> Result<Option<Error>, Error> {
        let start = Instant::now();
        let result = self.sidecar.client.apply(request, self.fence).await;
        let most = &mut self.sidecar.batch_size;
        if start.elapsed() >= SLOW || result.as_ref().is_err_and(|error| error.kind == ErrorKind::Unreachable) {
            *most = (size / 2).max(1);
        } else if result == Ok(None) && size == *most && start.elapsed() < QUICK {
            *most = (size + size.div_ceil(4)).min(BATCH);
        }
        result
    }

    /// Fails if the sidecar takes no write at all.
    async fn try_canary(&mut self) -> Result<(), Error> {
        let edit = canary(&self.sidecar.marker_domain)?;
        for wanted in [self.listing.draft(&edit), None] {
            let mut request = Changes::default();
            if self.listing.diff(&edit, wanted.as_ref(), &mut request) {
                self.sidecar.client.apply(&request, self.fence).await?.map_or(Ok(()), Err)?;
                self.read_back().await?;
            }
        }
        self.works = true;
        Ok(())
    }
}
