//! Leader election, by one Lease.
//!
//! A leader's right to write ends at a deadline on its own monotonic clock, counted from before its last renewal was
//! sent. Others wait longer than that, on their own clocks, from when they last saw the Lease change. So a leader that
//! is frozen or cut off has stopped before the next begins, and no two clocks need agree.

use std::{
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
    jiff::Timestamp,
};
use kube::{
    Api,
    api::{ObjectMeta, PostParams},
};
use nameplate_core::provider::Fence;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};
use tracing::warn;

use crate::api;

/// The Lease's name, in the release's namespace.
pub const NAME: &str = "nameplate-controller";
/// The Lease's annotation that says why its holder, or the last one, cannot follow the cluster.
pub const TROUBLE: &str = "nameplate.dev/trouble";
/// The Lease's annotation with its holder's admin address, if that was given one of its own, as outside the chart.
pub const ADMIN: &str = "nameplate.dev/admin";
/// How long others wait after the last renewal that they saw.
const DURATION_SECONDS: u8 = 15;
/// How long a renewal lets the leader write.
const RIGHT_TO_WRITE: Duration = Duration::from_secs(10);
/// The time between renewals, and between a follower's looks.
const PERIOD: Duration = Duration::from_secs(2);
/// The time for one try, so that a connection that hangs leaves room for more tries.
const TRY_TIME: Duration = Duration::from_secs(4);

/// One replica's side of the election.
pub struct Elector {
    api: Api<Lease>,
    identity: String,
    /// The Lease as it was last read or written, and since when it has been so.
    observed: Option<(Option<Lease>, Instant)>,
    deadline: Arc<Mutex<Instant>>,
    is_failing: bool,
    /// What [`TROUBLE`] is to say, which is asked at each write.
    trouble: Box<dyn Fn() -> Option<String> + Send + Sync>,
    /// The Lease's spec as this replica left it when it last gave it up.
    freed: Option<LeaseSpec>,
    /// The spec as this replica found it when it last took the Lease, if the Lease was free.
    found: Option<LeaseSpec>,
    /// Whether another replica may have led since this one last caught up with the cluster.
    pub has_predecessor: bool,
    /// What [`ADMIN`] is to say.
    pub admin: Option<SocketAddr>,
}

impl Elector {
    /// `name` is for people. A random tail tells this process from an earlier one in the same pod.
    pub fn new(
        client: kube::Client,
        namespace: &str,
        name: &str,
        trouble: impl Fn() -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        Self {
            api: Api::namespaced(client, namespace),
            identity: format!("{name}_{:08x}", fastrand::u32(..)),
            observed: None,
            deadline: Arc::new(Mutex::new(Instant::now())),
            is_failing: false,
            trouble: Box::new(trouble),
            freed: None,
            found: None,
            has_predecessor: false,
            admin: None,
        }
    }

    /// Waits for the lease, and gives a fence that closes, for good, when it runs out.
    pub async fn acquire(&mut self) -> Fence {
        loop {
            if let Some(fence) = self.try_acquire().await {
                return fence;
            }
            sleep(PERIOD / 2).await;
        }
    }

    /// Takes the lease again, if nobody has led since this replica gave it up.
    pub async fn take_back(&mut self) -> Option<Fence> {
        let lease = api::call(self.api.get_opt(NAME)).await.ok()??;
        // A Lease that is still ours is one that could not be freed.
        let is_untouched = self.is_as_freed(&lease) || holder(&lease) == Some(&self.identity);
        if is_untouched { self.try_acquire().await } else { None }
    }

    fn is_as_freed(&self, lease: &Lease) -> bool {
        self.freed.is_some() && self.freed == lease.spec
    }

    async fn try_acquire(&mut self) -> Option<Fence> {
        let started = Instant::now();
        self.attempt().await.filter(|is_ours| *is_ours)?;
        let deadline = Arc::new(Mutex::new(started + RIGHT_TO_WRITE));
        self.deadline = deadline.clone();
        Some(Fence::new(move || Instant::now() < *deadline.lock()))
    }

    /// Renews the lease, and returns when it is lost.
    pub async fn hold(&mut self) {
        loop {
            let left = self.deadline.lock().saturating_duration_since(Instant::now());
            let renewal = async {
                loop {
                    sleep(if self.is_failing { PERIOD / 4 } else { PERIOD }).await;
                    let started = Instant::now();
                    if let Some(is_ours) = self.attempt().await {
                        return is_ours.then_some(started);
                    }
                }
            };
            let renewed = timeout(left, renewal).await.ok().flatten();
            let mut deadline = self.deadline.lock();
            match renewed.filter(|_| Instant::now() < *deadline) {
                Some(started) => *deadline = started + RIGHT_TO_WRITE,
                None => return *deadline = Instant::now(),
            }
        }
    }

    /// Closes the fence and frees the lease, so that another replica need not wait for it to run out.
    pub async fn release(&mut self) {
        *self.deadline.lock() = Instant::now();
        let free = async {
            let ours = api::call(self.api.get_opt(NAME)).await?.filter(|lease| holder(lease) == Some(&self.identity));
            if let Some(mut lease) = ours {
                // A replica that never caught up has written nothing, so it leaves the Lease as it found it. The last leader
                // can then take it back, and a list that fails for every replica does not leave the cluster without one.
                lease.spec = self.found.take().filter(|_| self.has_predecessor).or(lease.spec);
                lease.spec.get_or_insert_default().holder_identity = None;
                self.annotate(&mut lease.metadata);
                self.freed = api::call(self.api.replace(NAME, &PostParams::default(), &lease)).await?.spec;
            }
            Ok(())
        };
        if let Err(error) = timeout(TRY_TIME, free).await.unwrap_or(Err(api::Error::Timeout)) {
            warn!(%error, "cannot free the lease; it will run out by itself");
        }
    }

    /// Tries to take or renew the lease. `None` means that the API server could not say.
    async fn attempt(&mut self) -> Option<bool> {
        let result = timeout(TRY_TIME, self.take()).await.unwrap_or(Err(api::Error::Timeout));
        if let (Err(error), false) = (&result, self.is_failing) {
            warn!(%error, "cannot read or write the Lease {NAME}");
        }
        self.is_failing = result.is_err();
        result.ok()
    }

    async fn take(&mut self) -> Result<bool, api::Error> {
        let lease = api::call(self.api.get_opt(NAME)).await?;
        let is_ours = |lease: &Lease| holder(lease) == Some(&self.identity);
        let has_existed = self.observed.as_ref().is_some_and(|(observed, _)| observed.is_some());
        self.has_predecessor |= lease.as_ref().map_or(has_existed, |lease| !is_ours(lease) && !self.is_as_freed(lease));
        // A Lease that is deleted under another holder counts as held by it for one more term.
        if self.observed.as_ref().is_none_or(|(observed, _)| lease.is_some() && *observed != lease) {
            self.observed = Some((lease.clone(), Instant::now()));
        }
        let is_held_by_another = self.observed.as_ref().is_some_and(|(observed, since)| {
            let other = observed.as_ref().filter(|observed| holder(observed).is_some() && !is_ours(observed));
            other.is_some_and(|other| since.elapsed() < duration(other))
        });
        if is_held_by_another {
            return Ok(false);
        }

        let now = Some(MicroTime(Timestamp::now()));
        let (exists, is_renewal) = (lease.is_some(), lease.as_ref().is_some_and(is_ours));
        if !is_renewal {
            self.found = lease.as_ref().filter(|lease| holder(lease).is_none()).and_then(|lease| lease.spec.clone());
        }
        let Lease { mut metadata, spec } = lease.unwrap_or_default();
        self.annotate(&mut metadata);
        let old = spec.unwrap_or_default();
        let spec = LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(DURATION_SECONDS.into()),
            acquire_time: if is_renewal { old.acquire_time } else { now.clone() },
            renew_time: now,
            lease_transitions: Some(old.lease_transitions.unwrap_or(0).saturating_add((exists && !is_renewal).into())),
            ..LeaseSpec::default()
        };
        let lease = Lease { metadata: ObjectMeta { name: Some(NAME.into()), ..metadata }, spec: Some(spec) };
        let params = PostParams::default();
        let written = if exists {
            api::call(self.api.replace(NAME, &params, &lease)).await
        } else {
            api::call(self.api.create(&params, &lease)).await
        };
        match written {
            Ok(lease) => self.observed = Some((Some(lease), Instant::now())),
            // Another replica was quicker. A leader tries again instead, in case someone only edited the Lease.
            Err(error) if error.is_conflict() && !is_renewal => return Ok(false),
            Err(error) => return Err(error),
        }
        Ok(true)
    }

    fn annotate(&self, metadata: &mut ObjectMeta) {
        for (key, value) in [(TROUBLE, (self.trouble)()), (ADMIN, self.admin.map(|admin| admin.to_string()))] {
            match value {
                Some(value) => metadata.annotations.get_or_insert_default().insert(key.into(), value),
                None => metadata.annotations.as_mut().and_then(|annotations| annotations.remove(key)),
            };
        }
    }
}

fn holder(lease: &Lease) -> Option<&String> {
    lease.spec.as_ref()?.holder_identity.as_ref().filter(|holder| !holder.is_empty())
}

fn duration(lease: &Lease) -> Duration {
    let seconds = lease.spec.as_ref().and_then(|spec| u64::try_from(spec.lease_duration_seconds?).ok());
    Duration::from_secs(seconds.unwrap_or(DURATION_SECONDS.into()))
}
