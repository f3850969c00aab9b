//! What the zones of one AWS account share: credentials, connections, the rate of requests and the list of hosted zones.

use std::{
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use aws_config::{
    ConfigLoader, environment::EnvironmentVariableRegionProvider, meta::region::RegionProviderChain,
    profile::ProfileFileRegionProvider, retry::RetryConfig, timeout::TimeoutConfig,
};
use aws_sdk_route53::{Client, config::Region, types::HostedZone};
use nameplate_core::provider::Error;
use tokio::sync::Mutex;

use crate::budget::{RateLimiter, Registry};

const CONNECT_LIMIT: Duration = Duration::from_secs(5);
const CALL_LIMIT: Duration = Duration::from_secs(30);
/// For how long a list of hosted zones serves the zones that start after the one that asked for it.
const ZONES_FRESH_FOR: Duration = Duration::from_secs(10);

static OF_ENVIRONMENT: Mutex<Weak<Account>> = Mutex::const_new(Weak::new());
/// By endpoint, since credentials do not say which account they belong to.
static RATES: Registry<RateLimiter> = Registry::new();

type HostedZones = Result<Arc<[HostedZone]>, Error>;

pub(crate) struct Account {
    pub(super) client: Client,
    pub(super) rate: Arc<RateLimiter>,
    /// The last answer, and when it came.
    hosted_zones: Mutex<Option<(Instant, HostedZones)>>,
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
        let shared = Box::pin(aws.load()).await;
        // The SDK's retries would be neither counted nor fenced.
        let config =
            aws_sdk_route53::config::Builder::from(&shared).retry_config(RetryConfig::disabled()).timeout_config(
                TimeoutConfig::builder().connect_timeout(CONNECT_LIMIT).operation_timeout(CALL_LIMIT).build(),
            );
        let rate = RATES.get_or_insert_with(shared.endpoint_url().unwrap_or_default(), RateLimiter::new);
        Arc::new(Self { client: Client::from_conf(config.build()), rate, hosted_zones: Mutex::new(None) })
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
