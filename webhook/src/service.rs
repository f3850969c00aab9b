//! Deciding on a review: the rules, and what only the cluster can tell.

use std::{sync::Arc, time::Duration};

use k8s_openapi::api::core::v1 as core;
use kube::Api;
use nameplate_intent::{Config, Kind, Label, Object, config::Mode, stamp};
use strum::{IntoStaticStr, VariantArray};
use tokio::{sync::Semaphore, time::timeout};

use crate::{
    Cluster,
    ledger::Ledger,
    review::{Review, Write},
    verdict::Verdict,
};

/// How long the lookup of a Service may take. It is well below the time that the API server waits for the webhook, so
/// that a slow lookup ends in a warning and not in a failed call.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_LOOKUPS: usize = 16;

/// Which of the two webhooks is called.
#[derive(Clone, Copy, Debug, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Webhook {
    Validate,
    Mutate,
}

pub struct Service {
    config: Arc<Config>,
    pub cluster: Option<Cluster>,
    pub ledger: Ledger,
    lookups: Semaphore,
}

impl Service {
    pub fn new(config: Arc<Config>, cluster: Option<Cluster>) -> Self {
        Self { config, cluster, ledger: Ledger::default(), lookups: Semaphore::new(MAX_LOOKUPS) }
    }

    pub async fn decide(&self, webhook: Webhook, review: &Review) -> Verdict {
        match (&review.write, webhook) {
            (None, _) => Verdict::default(),
            (Some(Err(error)), _) => match self.config.rules(&review.namespace).mode() {
                Mode::Enforce => Verdict { error: Some(error.clone()), ..Verdict::default() },
                Mode::Audit => Verdict { warning: Some(error.clone()), ..Verdict::default() },
            },
            (Some(Ok(write)), Webhook::Validate) => self.validate(write),
            (Some(Ok(write)), Webhook::Mutate) => self.mutate(write).await,
        }
    }

    fn validate(&self, Write { object, old }: &Write) -> Verdict {
        let findings = nameplate_intent::admit(&self.config, object, old.as_ref(), self.ledger.holders().as_ref());
        for finding in &findings {
            let (kind, namespace, name) = (object.kind().as_str(), object.namespace(), object.name());
            tracing::debug!(kind, namespace, name, level = ?finding.level, %finding, "a check fired");
        }
        Verdict { findings, ..Verdict::default() }
    }

    async fn mutate(&self, Write { object, old }: &Write) -> Verdict {
        let edits = stamp::edits(&self.config, object, old.as_ref(), fastrand::u64(..));
        if object.kind() != Kind::Endpoints || edits.is_empty() {
            return Verdict { edits, ..Verdict::default() };
        }
        match self.has_selector(object).await {
            Ok(false) => Verdict { edits, ..Verdict::default() },
            Ok(true) => Verdict::default(),
            Err(error) => {
                tracing::warn!(namespace = object.namespace(), name = object.name(), error, "cannot read a Service");
                let warning = format!(
                    "the hostnames-map was not copied to the addresses, because their Service could not be read \
                     ({}); apply the Endpoints again",
                    error.escape_debug()
                );
                Verdict { warning: Some(warning), ..Verdict::default() }
            }
        }
    }

    /// Whether the Service of these Endpoints has a selector, in which case Kubernetes writes them and we must not. A
    /// missing Service counts as having none, because people often apply the Endpoints first.
    async fn has_selector(&self, endpoints: &Object) -> Result<bool, String> {
        // Only a label can name a namespace or a Service, and other text has no place in a URL.
        let names = Label::parse(endpoints.namespace()).ok().zip(Label::parse(endpoints.name()).ok());
        let (Some(cluster), Some((namespace, name))) = (&self.cluster, names) else { return Ok(false) };
        let lookup = async {
            let _permit = self.lookups.acquire().await;
            Api::<core::Service>::namespaced(cluster.client.clone(), namespace.as_str()).get_opt(name.as_str()).await
        };
        let service = timeout(LOOKUP_TIMEOUT, lookup).await.map_err(|_| "the API server did not answer in time")?;
        let selector = service.map_err(|error| error.to_string())?.and_then(|service| service.spec?.selector);
        Ok(selector.is_some_and(|selector| !selector.is_empty()))
    }
}
