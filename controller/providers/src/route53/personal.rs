//! AWS credentials for a command that a person runs.

use aws_config::{
    ConfigLoader, ecs::EcsCredentialsProvider, environment::EnvironmentVariableCredentialsProvider,
    meta::credentials::CredentialsProviderChain, profile::ProfileFileCredentialsProvider,
    provider_config::ProviderConfig, web_identity_token::WebIdentityTokenCredentialsProvider,
};

use super::account::from_environment;

/// The SDK's usual settings, without the last link of its chain of credentials. That link calls the instance metadata
/// address, which on a laptop is a host of whatever network it is on. `AWS_EC2_METADATA_DISABLED=false` puts it back.
pub(crate) async fn without_instance_role() -> ConfigLoader {
    if std::env::var("AWS_EC2_METADATA_DISABLED").is_ok_and(|value| value.eq_ignore_ascii_case("false")) {
        return from_environment();
    }
    // A profile that assumes a role needs the region, to find STS.
    let region = from_environment().no_credentials().load().await.region().cloned();
    let config = ProviderConfig::without_region().with_region(region);
    let chain = CredentialsProviderChain::first_try("Environment", EnvironmentVariableCredentialsProvider::new())
        .or_else("Profile", ProfileFileCredentialsProvider::builder().configure(&config).build())
        .or_else("WebIdentityToken", WebIdentityTokenCredentialsProvider::builder().configure(&config).build())
        .or_else("EcsContainer", EcsCredentialsProvider::builder().configure(&config).build());
    from_environment().credentials_provider(chain)
}
