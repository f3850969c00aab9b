//! Keeps the Secret, the webhook configurations' `caBundle` and the served certificate in step.
//!
//! Every replica reconciles in the same way, with no leader. Each write names the version that it read, so of two
//! replicas that race one loses, reads again, and follows the other. The watches only wake the loop, which then reads
//! the objects itself.

mod configuration;
mod propagation;

use std::{convert::Infallible, time::Duration};

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::{FutureExt, StreamExt, stream::BoxStream};
use k8s_openapi::api::core::v1::Secret;
use kube::{
    Api, Client, Resource,
    api::{ObjectMeta, PostParams},
    runtime::{WatchStreamExt, watcher},
};
use tokio::time::{Instant, sleep, timeout};

use self::{
    configuration::{Configuration, Configurations},
    propagation::PropagationDelay,
};
use crate::{
    Lifetimes, Serving,
    pair::Certificate,
    secret::{self, Data, Plan},
};

/// The longest time between passes, in case a watch has gone silent.
const RESYNC: Duration = Duration::from_mins(5);
/// The shortest time between passes, so that we do not flood the API server if something keeps undoing our writes.
const MIN_INTERVAL: Duration = Duration::from_millis(100);
const RECONCILE_TIMEOUT: Duration = Duration::from_secs(15);
const LONGEST_RETRY: Duration = Duration::from_secs(15);
/// The waits after failures in a row: 200 ms, then twice as long each time, up to [`LONGEST_RETRY`].
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(200))
    .with_max_delay(LONGEST_RETRY)
    .without_max_times();
const FIELD_MANAGER: &str = "nameplate-webhook";

/// The objects that a [`Rotator`] looks after.
#[derive(Clone, Debug)]
pub struct Names {
    /// The namespace of the Secret and the Service.
    pub namespace: String,
    /// The Secret that the replicas share.
    pub secret: String,
    /// The Service through which the API server calls the webhook.
    pub service: String,
    /// Both the validating and the mutating webhook configuration.
    pub configuration: String,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("cannot {0}: {1}")]
    Api(String, Box<kube::Error>),
    #[error("cannot use the Secret {0}: {1}")]
    Secret(String, secret::Error),
    #[error("the API server does not answer")]
    Timeout,
}

impl Error {
    fn api(step: &str, name: &str) -> impl FnOnce(kube::Error) -> Self {
        move |error| Self::Api(format!("{step} {name}"), Box::new(error))
    }

    fn is_lost_race(&self) -> bool {
        matches!(self, Self::Api(_, error) if matches!(&**error, kube::Error::Api(status) if status.code == 409))
    }
}

/// Issues, renews and publishes the webhook's own certificates.
pub struct Rotator {
    secrets: Api<Secret>,
    secret: String,
    configurations: Configurations,
    server_name: String,
    lifetimes: Lifetimes,
    serving: Serving,
    delay: PropagationDelay,
    /// The Secret's last contents, to put back if it is wiped.
    remembered: Data,
}

impl Rotator {
    /// Prepares to keep `serving` current. Nothing is sent until [`Rotator::run`].
    pub fn new(client: Client, names: Names, lifetimes: Lifetimes, serving: Serving) -> Self {
        Self {
            secrets: Api::namespaced(client.clone(), &names.namespace),
            configurations: Configurations::new(client, names.configuration),
            server_name: format!("{}.{}.svc", names.service, names.namespace),
            secret: names.secret,
            lifetimes,
            serving,
            delay: PropagationDelay::default(),
            remembered: Data::new(),
        }
    }

    /// Runs until it is dropped. Failures are reported and retried, while the last certificate stays in use.
    pub async fn run(mut self) -> Infallible {
        let mut changes = futures::stream::select(changes(&self.secrets, &self.secret), self.configurations.changes());
        let mut backoff = BACKOFF.build();
        loop {
            let wait = match timeout(RECONCILE_TIMEOUT, self.reconcile()).await.unwrap_or(Err(Error::Timeout)) {
                Ok(wait) => {
                    backoff = BACKOFF.build();
                    wait.min(RESYNC)
                }
                Err(error) if error.is_lost_race() => Duration::ZERO,
                Err(error) => {
                    tracing::warn!(%error, "cannot keep the certificate current; will retry");
                    self.serving.count_error();
                    backoff.next().unwrap_or(LONGEST_RETRY)
                }
            };
            sleep(MIN_INTERVAL).await;
            let _ = timeout(wait.saturating_sub(MIN_INTERVAL), changes.next()).await;
            while let Some(Some(())) = changes.next().now_or_never() {}
        }
    }

    /// Brings everything up to date, and returns how long it will stay so if left alone.
    async fn reconcile(&mut self) -> Result<Duration, Error> {
        // The configurations are read before the Secret. If another replica renews the CA after that, our patch names
        // an old `resourceVersion` and conflicts, so an outdated bundle cannot replace a newer one.
        let configurations = self.configurations.read().await?;
        let plan = self.reconcile_secret(&configurations).await?;
        let bundle = secret::bundle(&plan.authorities);
        let mut published = Ok(());
        for configuration in configurations.iter().filter(|configuration| !configuration.has_bundle(&bundle)) {
            let patched = self.configurations.set_bundle(configuration, &bundle).await;
            if configuration.trusts(&plan.serving.certificate, &self.server_name) {
                // A bundle that is merely out of date must not hold up a renewal.
                published = published.and(patched);
            } else {
                self.delay.restart();
                patched?;
            }
        }
        if let Some(authority) = plan.authorities.first() {
            self.serving.note_authority(authority);
        }

        let now = crate::now();
        let current = self.serving.certificate();
        let mut wait = until(plan.review_at);
        if current.as_ref() != Some(&plan.serving.certificate) {
            let usable = current.filter(|current| current.is_trusted(&plan.authorities, &self.server_name, now));
            let left = usable.map(|current| until(current.not_after));
            match self.delay.wait(&plan.serving.certificate, left, Instant::now()) {
                Duration::ZERO => self.serving.replace(plan.serving),
                delay => wait = wait.min(delay),
            }
        }
        published.map(|()| wait)
    }

    async fn reconcile_secret(&mut self, configurations: &[Configuration]) -> Result<Plan, Error> {
        let name = &self.secret;
        let found = self.secrets.get_opt(name).await.map_err(Error::api("read the Secret", name))?;
        let stored = found.as_ref().and_then(|secret| secret.data.clone()).unwrap_or_default();
        let wiped = stored.values().all(|value| value.0.is_empty());
        let trusted: Vec<Certificate> = configurations.iter().flat_map(Configuration::authorities).collect();
        let plan_from = |data: &Data| secret::plan(data, &trusted, &self.server_name, self.lifetimes, crate::now());
        let plan =
            if wiped { plan_from(&self.remembered).or_else(|_| plan_from(&Data::new())) } else { plan_from(&stored) };
        let plan = plan.map_err(|error| Error::Secret(name.clone(), error))?;

        // With the configurations gone too, the release is being uninstalled, and nothing may be left behind.
        let uninstalled = found.is_none() && configurations.is_empty() && !self.remembered.is_empty();
        if plan.data != stored && !uninstalled {
            let params = PostParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PostParams::default() };
            let data = Some(plan.data.clone());
            let written = if let Some(secret) = found {
                self.secrets.replace(name, &params, &Secret { data, ..secret }).await
            } else {
                let metadata = configurations.first().map(Configuration::dependent).unwrap_or_default();
                let metadata = ObjectMeta { name: Some(name.clone()), ..metadata };
                self.secrets.create(&params, &Secret { metadata, data, ..Secret::default() }).await
            };
            written.map_err(Error::api("write the Secret", name))?;
            tracing::info!(secret = name, authorities = plan.authorities.len(), "stored the certificates");
        }
        self.remembered.clone_from(&plan.data);
        Ok(plan)
    }
}

/// Yields whenever the object may have changed.
fn changes<K>(api: &Api<K>, name: &str) -> BoxStream<'static, ()>
where
    K: Resource + Clone + k8s_openapi::serde::de::DeserializeOwned + std::fmt::Debug + Send + 'static,
{
    let events = watcher(api.clone(), watcher::Config::default().fields(&format!("metadata.name={name}")));
    // An error wakes the pass as well, which reports the cause if it lasts.
    let matters =
        |event: &watcher::Result<_>| !matches!(event, Ok(watcher::Event::Init | watcher::Event::InitApply(_)));
    events.default_backoff().filter(move |event| std::future::ready(matters(event))).map(drop).boxed()
}

fn until(moment: crate::Timestamp) -> Duration {
    let now = time::OffsetDateTime::now_utc() - time::OffsetDateTime::UNIX_EPOCH;
    (time::Duration::seconds(moment) - now).try_into().unwrap_or_default()
}
