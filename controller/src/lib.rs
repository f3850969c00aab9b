//! Watches the cluster and publishes its DNS records.
