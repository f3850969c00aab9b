//! Tokens from Microsoft Entra ID, through Azure's own crate.

use std::sync::Arc;

use async_trait::async_trait;
use azure_core::{
    cloud::{CloudConfiguration, CustomConfiguration},
    credentials::{AccessToken, TokenCredential},
    http::{ClientOptions, RetryOptions, Transport},
    time::{Duration, OffsetDateTime},
};
use azure_identity::{
    ClientAssertionCredentialOptions, ClientSecretCredential, ClientSecretCredentialOptions, DeveloperToolsCredential,
    ManagedIdentityCredential, ManagedIdentityCredentialOptions, UserAssignedId, WorkloadIdentityCredential,
    WorkloadIdentityCredentialOptions,
};
use http::HeaderMap;
use nameplate_core::provider::{Error, ErrorKind};
use tokio::sync::Mutex;

use crate::{
    environment::Environment,
    http::Pool,
    rest::{Credentials, bearer},
    text::causes,
};

/// A token is replaced this long before its end.
const MARGIN: Duration = Duration::minutes(5);

pub(super) struct Entra {
    scope: String,
    environment: Environment,
    token: Mutex<Option<AccessToken>>,
}

impl Entra {
    /// For calls to the Resource Manager at `endpoint`.
    pub fn new(endpoint: &str, environment: &Environment) -> Self {
        let scope = format!("{}/.default", endpoint.trim_end_matches('/'));
        Self { scope, environment: environment.clone(), token: Mutex::default() }
    }

    /// The first link of the usual chain that is set up: workload identity, a client secret, and then the machine's managed
    /// identity, or for a person the Azure CLI. It is made anew for each token, and so reads a rotated token file.
    fn credential(&self, pool: &Pool) -> azure_core::Result<Arc<dyn TokenCredential>> {
        let get = |name| self.environment.get(name);
        let cloud = get("AZURE_AUTHORITY_HOST").map(|host| {
            let mut custom = CustomConfiguration::default();
            custom.authority_host = host;
            Arc::new(CloudConfiguration::Custom(custom))
        });
        let (transport, retry) = (Some(Transport::new(Arc::new(pool.0.clone()))), RetryOptions::none());
        let client_options = ClientOptions { transport, retry, cloud, ..ClientOptions::default() };
        let (tenant_id, client_id) = (get("AZURE_TENANT_ID"), get("AZURE_CLIENT_ID"));
        Ok(if let Some(file) = get("AZURE_FEDERATED_TOKEN_FILE") {
            let (credential_options, token_file_path) =
                (ClientAssertionCredentialOptions { client_options }, Some(file.into()));
            let options =
                WorkloadIdentityCredentialOptions { credential_options, client_id, tenant_id, token_file_path };
            WorkloadIdentityCredential::new(Some(options))?
        } else if let Some(secret) = get("AZURE_CLIENT_SECRET") {
            let (tenant, options) = (tenant_id.unwrap_or_default(), ClientSecretCredentialOptions { client_options });
            ClientSecretCredential::new(&tenant, client_id.unwrap_or_default(), secret.into(), Some(options))?
        } else if self.environment.has_metadata {
            // The metadata service is never reached through a proxy.
            let transport = Pool::local().ok().map(|pool| Transport::new(Arc::new(pool.0)));
            let (user_assigned_id, client_options) =
                (client_id.map(UserAssignedId::ClientId), ClientOptions { transport, ..client_options });
            ManagedIdentityCredential::new(Some(ManagedIdentityCredentialOptions { user_assigned_id, client_options }))?
        } else {
            DeveloperToolsCredential::new(None)?
        })
    }
}

#[async_trait]
impl Credentials for Entra {
    async fn headers(&self, pool: &Pool, is_stale: bool) -> Result<HeaderMap, Error> {
        let failed = |cause: &str| {
            ErrorKind::Denied.because(format!(
                "no Azure token could be had ({cause}); set up workload identity for the controller's service account, or \
                 set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET"
            ))
        };
        let (mut token, now) = (self.token.lock().await, OffsetDateTime::now_utc());
        token.take_if(|token| is_stale || token.expires_on <= now);
        if token.as_ref().is_none_or(|token| token.expires_on <= now + MARGIN) {
            match async { self.credential(pool)?.get_token(&[&self.scope], None).await }.await {
                Ok(new) => *token = Some(new),
                Err(error) if token.is_none() => return Err(failed(&causes(&error))),
                // What is left of the old one may outlast the fault.
                Err(_) => {}
            }
        }
        token.as_ref().and_then(|token| bearer(token.token.secret())).ok_or_else(|| failed("it is not text"))
    }
}
