//! Dynamic updates (RFC 2136) signed with TSIG (RFC 8945) or GSS-TSIG (RFC 3645), over TCP.

mod client;
mod full;
mod kerberos;
mod key;
mod pool;
mod read;
mod reply;
mod request;
#[cfg(test)]
mod tests;
mod tsig;
mod update;
mod verify;
mod write;

use std::{
    ops::RangeInclusive,
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use nameplate_core::{
    provider::{
        Access, Change, Error, ErrorKind, Fence, Meter, NameFilter, Outcome, PackedSnapshot, Probe, Provider, Purpose,
        Snapshot,
    },
    record::Records,
};
use nameplate_intent::{
    Fqdn,
    config::{self, Zone},
};
use parking_lot::Mutex;

use self::{client::Client, key::Key, update::Spellings};
use crate::{batch::Outcomes, cuts::Cuts, settings::Settings};

/// How long a refused transfer is not asked for again. Each refusal is a line in the server's security log.
const TRANSFER_PAUSE: Duration = Duration::from_hours(1);

#[derive(Clone)]
pub(super) struct Rfc2136 {
    zone: Fqdn,
    marker_domain: Fqdn,
    client: Client,
    is_wanted: NameFilter,
    /// Whether a source of the zone writes more than addresses. Each further type costs a query for each name.
    reads_all_types: bool,
    /// Where some of our own markers are.
    markers: Vec<Fqdn>,
    known: Arc<Mutex<Known>>,
}

/// What has been learned about the zone, through any handle on it.
#[derive(Default)]
struct Known {
    /// When a transfer was refused, and to which key.
    transfer_refused: Option<(Instant, Option<Key>)>,
    spellings: Spellings,
    /// As of the last transfer.
    cuts: Cuts,
    /// The lowest and the highest TTL that the server has been seen to keep.
    kept_ttls: Option<RangeInclusive<u32>>,
    /// When the zone was last found to be full.
    full_at: Option<Instant>,
}

impl Settings for config::Rfc2136 {
    fn describe(&self) -> String {
        format!("RFC 2136 at {}", self.server)
    }

    fn is_for_want_of_access(&self, _: &Error) -> bool {
        std::fs::File::open(self.secret_file()).is_err()
    }

    fn lack(&self, _: &Error) -> String {
        format!("this machine lacks the controller's key file, {}", self.secret_file().display())
    }

    fn name_server(&self) -> Option<String> {
        Some(pool::with_port(&self.server, pool::DNS_PORT))
    }
}

impl Rfc2136 {
    pub fn new(zone: &Zone, settings: &config::Rfc2136, meter: Meter) -> Self {
        Self {
            zone: zone.name.clone(),
            marker_domain: zone.marker_domain().clone(),
            client: Client::new(&zone.name, settings, meter),
            is_wanted: Arc::new(|_| true),
            reads_all_types: zone.has_further_types(),
            markers: Vec::new(),
            known: Arc::default(),
        }
    }

    /// When the present key was refused a transfer.
    fn transfer_refused(&self) -> Option<Instant> {
        let known = self.known.lock();
        known.transfer_refused.as_ref().filter(|(_, key)| key.as_ref() == self.client.key()).map(|(at, _)| *at)
    }

    fn no_grant(&self) -> Error {
        let (server, key, zone, markers) =
            (self.client.server(), self.client.signer_name(), &self.zone, &self.marker_domain);
        let grant = if self.client.has_kerberos() {
            "Active Directory: allow secure updates, and let the account create child objects in the zone; BIND: update-policy"
        } else {
            "BIND: update-policy; Knot: an acl with action update; PowerDNS: dnsupdate, allow-dnsupdate-from and \
             TSIG-ALLOW-DNSUPDATE"
        };
        ErrorKind::Denied.because(format!(
            "{server} does not let {key} update {zone}, not even TXT records under _nameplate.{markers}; grant \
             it that ({grant}), set markerDomain if the grant covers only \
             a subtree, and check that this server is the zone's primary"
        ))
    }
}

#[async_trait]
impl Provider for Rfc2136 {
    async fn snapshot(&mut self, serial: Option<u32>, purpose: Purpose) -> Result<Snapshot, Error> {
        self.packed_snapshot(serial, purpose).await.map(Snapshot::from)
    }

    async fn packed_snapshot(&mut self, serial: Option<u32>, purpose: Purpose) -> Result<PackedSnapshot, Error> {
        self.client.load_key().await?;
        // Samba never raises a zone's serial, and in Active Directory each domain controller has its own.
        let serial = serial.filter(|_| !self.client.has_kerberos());
        if let Some(refused) = self.transfer_refused() {
            let current = self.serial(purpose).await?;
            if serial == Some(current) {
                return Ok(PackedSnapshot::Unchanged);
            } else if refused.elapsed() < TRANSFER_PAUSE {
                return Ok(PackedSnapshot::Unlisted(current));
            }
        }
        if let Some(names) = self.transfer(purpose).await? {
            self.known.lock().transfer_refused = None;
            return Ok(PackedSnapshot::Listed(names));
        }
        // A wrong key or zone looks like a refusal. This query fails for those, so they are not remembered as one.
        let current = self.serial(purpose).await?;
        let mut known = self.known.lock();
        known.transfer_refused = Some((Instant::now(), self.client.key().cloned()));
        known.cuts = Cuts::default();
        Ok(if serial == Some(current) { PackedSnapshot::Unchanged } else { PackedSnapshot::Unlisted(current) })
    }

    async fn read(&mut self, names: &[Fqdn], purpose: Purpose) -> Result<Vec<Result<Records, String>>, Error> {
        self.client.load_key().await?;
        let mut found = Vec::with_capacity(names.len());
        for names in names.chunks(read::NAMES_AT_ONCE) {
            found.extend(self.query(names, purpose).await?);
        }
        Ok(found)
    }

    async fn write(&mut self, changes: &[Change], fence: &Fence) -> Vec<Outcome> {
        let mut outcomes = Outcomes::new(changes.len());
        let result = self.update(changes, fence, &mut outcomes).await;
        outcomes.finish(result)
    }

    fn occlusion(&self, name: &Fqdn) -> Option<String> {
        self.known.lock().cuts.occlusion(name, &self.zone)
    }

    fn fork(&self) -> Option<Box<dyn Provider>> {
        Some(Box::new(self.clone()))
    }

    fn list_only(&mut self, is_wanted: NameFilter) {
        self.is_wanted = is_wanted;
    }

    fn expect_markers(&mut self, places: &[Fqdn]) {
        self.markers = places.into();
    }

    async fn probe(&mut self) -> Result<Probe, Error> {
        self.known.lock().transfer_refused = None;
        let lists = matches!(self.snapshot(None, Purpose::Read).await?, Snapshot::Listed(_));
        let writes = match self.check_grant(Purpose::Read, None).await {
            Ok(()) => Access::Allowed,
            Err(error) if error.kind == ErrorKind::Denied => Access::Denied(error.message),
            Err(error) => return Err(error),
        };
        Ok(Probe { service: format!("{} with {}", self.client.server(), self.client.signer_name()), lists, writes })
    }
}
