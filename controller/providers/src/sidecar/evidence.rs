//! Whether a listing is to be believed.
//!
//! Some sidecars answer 200 with an empty list when their own read has failed. Every name would then look free, and a
//! marker put on someone else's would make it ours. So a listing must show one of the markers that are known to be there.
//! Where none is known, or all have really gone, it must show a canary that was just written.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use nameplate_core::{
    marker,
    provider::{Error, ErrorKind, Fence, Purpose},
    record::Type,
};
use nameplate_intent::Fqdn;

use super::{
    Sidecar,
    client::Changes,
    listing::{LAG, Listing},
};
use crate::change::canary;

/// For how long empty listings are taken for a passing fault, before anything is written to find out.
const PATIENCE: Duration = Duration::from_secs(15);
/// The least time between two canaries that have not shown. Some services would store each beside the last.
const CANARY_PAUSE: Duration = Duration::from_mins(1);

#[derive(Default)]
pub(super) struct Evidence {
    /// The markers in the last listing that was believed. Before the first, those that the ledger knows of.
    markers: HashSet<Fqdn>,
    has_listed: bool,
    /// The markers that we have asked to remove, which a listing may show for a little longer.
    leaving: HashSet<Fqdn>,
    doubted_since: Option<Instant>,
    /// When the canary that is still to be removed was written.
    canary_sent: Option<Instant>,
}

impl Evidence {
    pub fn expect(&mut self, places: &[Fqdn]) {
        if !self.has_listed {
            self.markers = places.iter().cloned().collect();
        }
    }

    pub fn removing(&mut self, marker: &Fqdn) {
        self.markers.remove(marker);
        self.leaving.insert(marker.clone());
    }

    fn supports(&self, listing: &Listing) -> bool {
        self.markers.is_empty() || self.markers.iter().any(|place| listing.stored.set(place, Type::Txt).is_some())
    }

    fn believe(&mut self, listing: &Listing, canary: &Fqdn) {
        let is_marker =
            |name: &&Fqdn| marker::is_place(name) && *name != canary && listing.stored.set(name, Type::Txt).is_some();
        self.leaving.retain(|place| listing.stored.set(place, Type::Txt).is_some());
        self.markers =
            listing.stored.names().filter(is_marker).filter(|name| !self.leaving.contains(*name)).cloned().collect();
        (self.has_listed, self.doubted_since) = (true, None);
    }
}

impl Sidecar {
    /// A listing that is believed. If no marker is known, that may be an empty one, on which no write may rest.
    pub(super) async fn list(&mut self, purpose: Purpose) -> Result<Listing, Error> {
        let listing = self.fetch(purpose).await?;
        if self.evidence.supports(&listing) {
            return self.believe(listing).await;
        }
        let lasts = self.evidence.doubted_since.get_or_insert_with(Instant::now).elapsed() >= PATIENCE;
        match self.fence.clone().filter(|_| lasts || !listing.stored.is_empty()) {
            Some(fence) => self.prove(listing, &fence).await,
            None => Err(ErrorKind::Unreachable.because(format!(
                "{} lists none of the markers that are known to be in {}, so its own read has probably failed; see its log",
                self.client, self.zone
            ))),
        }
    }

    /// Writes the canary, and gives the first listing that shows it.
    pub(super) async fn prove(&mut self, mut listing: Listing, fence: &Fence) -> Result<Listing, Error> {
        let edit = canary(&self.marker_domain)?;
        let shows = |listing: &Listing| listing.stored.set(&edit.name, Type::Txt).is_some();
        if !shows(&listing) && self.evidence.canary_sent.is_none_or(|at| at.elapsed() >= CANARY_PAUSE) {
            let request = Changes { create: listing.draft(&edit).into_iter().collect(), ..Changes::default() };
            self.client.apply(&request, fence).await?.map_or(Ok(()), Err)?;
            self.evidence.canary_sent = Some(Instant::now());
            listing = self.fetch(Purpose::Verify).await?;
            for wait in LAG {
                if !shows(&listing) {
                    tokio::time::sleep(wait).await;
                    listing = self.fetch(Purpose::Verify).await?;
                }
            }
        }
        if shows(&listing) {
            return self.believe(listing).await;
        }
        Err(ErrorKind::Unreachable.because(format!(
            "{} took a TXT record at {}, but does not list it, so its listings cannot be believed; see its log for a \
             failed read, and check that it stores TXT records, has the zone and is not in dry-run mode",
            self.client, edit.name
        )))
    }

    /// Learns from a listing, and removes our canary if that has shown.
    async fn believe(&mut self, mut listing: Listing) -> Result<Listing, Error> {
        let edit = canary(&self.marker_domain)?;
        self.evidence.believe(&listing, &edit.name);
        self.cuts = listing.stored.cuts.clone();
        self.ttls.retain(|(name, kind), ttl| listing.stored.set(name, *kind).is_some_and(|set| set.ttl == ttl.listed));
        let mut request = Changes::default();
        if let Some(fence) = self.fence.as_ref().filter(|_| self.evidence.canary_sent.is_some())
            && listing.diff(&edit, None, &mut request)
        {
            // One that the sidecar will not remove does no harm, and is not tried again.
            self.client.apply(&request, fence).await?;
            self.evidence.canary_sent = None;
            listing.stored.remove(&edit.name, Type::Txt);
        }
        Ok(listing)
    }
}
