//! Watches the cluster and publishes its DNS records.

pub mod provider;
pub mod record;
