//! What the zones of one AWS account share: credentials, connections, the rate of requests and the list of hosted zones.

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use aws_config::{
    ConfigLoader, SdkConfig, environment::EnvironmentVariableRegionProvider, meta::region::RegionProviderChain,
    profile::ProfileFileRegionProvider, retry::RetryConfig, sts::AssumeRoleProvider, timeout::TimeoutConfig,
};
use aws_sdk_route53::{
    Client,
    config::{Region, SharedCredentialsProvider},
    types::HostedZone,
};
use nameplate_core::provider::Error;
use nameplate_intent::config;
use tokio::sync::Mutex;

use crate::budget::{RateLimiter, Registry};

const CONNECT_LIMIT: Duration = Duration::from_secs(5);
const CALL_LIMIT: Duration = Duration::from_secs(30);
/// For how long a list of hosted zones serves the zones that start after the one that asked for it.
const ZONES_FRESH_FOR: Duration = Duration::from_secs(10);

static OF_ENVIRONMENT: Mutex<Weak<Account>> = Mutex::const_new(Weak::new());
/// By endpoint and by the account of the role, since credentials do not say which account they belong to.
static RATES: Registry<RateLimiter> = Registry::new();

/// Its ARN and the external ID.
type Role = (String, Option<String>);
type HostedZones = Result<Arc<[HostedZone]>, Error>;

pub(crate) struct Account {
    pub(super) client: Client,
    pub(super) rate: Arc<RateLimiter>,
    /// The last answer, and when it came.
    hosted_zones: Mutex<Option<(Instant, HostedZones)>>,
    config: SdkConfig,
    /// By role and external ID, what has been assumed with these credentials.
    roles: Mutex<BTreeMap<Role, Weak<Self>>>,
    /// For a role: the credentials that have assumed it, through which its other zones find it.
    base: Option<Arc<Self>>,
}

/// The SDK's usual settings, except that it never asks instance metadata for a region: Route 53 has only one endpoint in
/// each partition.
pub(super) fn from_environment() -> ConfigLoader {
    let region = RegionProviderChain::first_try(EnvironmentVariableRegionProvider::new())
        .or_else(ProfileFileRegionProvider::new())
        .or_else(Region::from_static("us-east-1"));
    aws_config::from_env().region(region)
}

impl Account {
    /// The account of the process's own credentials.
    pub async fn of_environment() -> Arc<Self> {
        let mut shared = OF_ENVIRONMENT.lock().await;
        if let Some(account) = shared.upgrade() {
            return account;
        }
        let account = Self::new(from_environment()).await;
        *shared = Arc::downgrade(&account);
        account
    }

    pub async fn new(aws: ConfigLoader) -> Arc<Self> {
        Arc::new(Self::with_config(Box::pin(aws.load()).await, ""))
    }

    /// The account of the zone's role, if it has one. The role is assumed at the first request, and again before its
    /// credentials expire.
    pub async fn with_role(self: Arc<Self>, settings: &config::Route53) -> Arc<Self> {
        let Some(role) = &settings.role_arn else { return self };
        let mut roles = self.roles.lock().await;
        let known = roles.entry((role.clone(), settings.external_id.clone())).or_default();
        if let Some(account) = known.upgrade() {
            return account;
        }
        let assumer = AssumeRoleProvider::builder(role).session_name("nameplate").configure(&self.config);
        let assumer =
            settings.external_id.iter().fold(assumer, aws_config::sts::AssumeRoleProviderBuilder::external_id);
        let config =
            self.config.to_builder().credentials_provider(SharedCredentialsProvider::new(assumer.build().await));
        let account = Self::with_config(config.build(), role.split(':').nth(4).unwrap_or_default());
        let account = Arc::new(Self { base: Some(self.clone()), ..account });
        *known = Arc::downgrade(&account);
        account
    }

    /// Whether its credentials are those of a role that has to be assumed.
    pub(super) fn is_role(&self) -> bool {
        self.base.is_some()
    }

    fn with_config(shared: SdkConfig, id: &str) -> Self {
        // The SDK's retries would be neither counted nor fenced.
        let config =
            aws_sdk_route53::config::Builder::from(&shared).retry_config(RetryConfig::disabled()).timeout_config(
                TimeoutConfig::builder().connect_timeout(CONNECT_LIMIT).operation_timeout(CALL_LIMIT).build(),
            );
        let rate =
            RATES.get_or_insert_with(&format!("{} {id}", shared.endpoint_url().unwrap_or_default()), RateLimiter::new);
        let (client, hosted_zones) = (Client::from_conf(config.build()), Mutex::new(None));
        Self { client, rate, hosted_zones, config: shared, roles: Mutex::default(), base: None }
    }

    /// The answer of `list`, which runs only if no other zone has just asked.
    pub(super) async fn hosted_zones(&self, list: impl Future<Output = Result<Vec<HostedZone>, Error>>) -> HostedZones {
        let start = Instant::now();
        let mut answer = self.hosted_zones.lock().await;
        match &*answer {
            Some((at, zones)) if *at > start || (zones.is_ok() && at.elapsed() < ZONES_FRESH_FOR) => zones.clone(),
            _ => {
                let zones = list.await.map(Arc::from);
                answer.insert((Instant::now(), zones)).1.clone()
            }
        }
    }
}
