//! Finds the cluster as kubectl does, and the release in it.

use std::{
    io::{self, Write},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use clap::Args;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client, ResourceExt, api::ListParams, config::KubeConfigOptions};
use nameplate_inspect::installed;
use nameplate_intent::Config;
use tokio::time::timeout;

use crate::config;

/// The labels and the key that the chart gives the config's ConfigMap, whatever the release is called.
const CONFIG_LABELS: &str = "app.kubernetes.io/name=nameplate,app.kubernetes.io/component=config";
const CONFIG_KEY: &str = "config.yaml";

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// Makes a client from `$KUBECONFIG` or `~/.kube/config`, or else from the pod's service account.
///
/// Its `default_namespace()` is the release's: the pod's own, or outside a pod the context's. Nothing is sent yet.
pub async fn connect(context: Option<&str>) -> anyhow::Result<Client> {
    client(settings(context).await?)
}

/// Like [`connect`], but the client does not retry a request that is refused with 429, 503 or 504.
pub async fn connect_without_retries() -> anyhow::Result<Client> {
    let mut settings = settings(None).await?;
    settings.default_retry = false;
    client(settings)
}

async fn settings(context: Option<&str>) -> anyhow::Result<kube::Config> {
    Ok(match context {
        Some(name) => {
            let options = KubeConfigOptions { context: Some(name.to_owned()), ..KubeConfigOptions::default() };
            kube::Config::from_kubeconfig(&options).await.with_context(|| format!("cannot use the context {name:?}"))?
        }
        None => kube::Config::infer().await.context("cannot find a cluster; set KUBECONFIG, or run in a pod")?,
    })
}

fn client(settings: kube::Config) -> anyhow::Result<Client> {
    Client::try_from(settings).context("cannot use the cluster's credentials")
}

/// The flags of the commands that people run.
#[derive(Debug, Args)]
pub struct ReleaseFlags {
    /// The kubeconfig context to use [default: the current one]
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,

    /// The namespace that Nameplate is installed in [default: the context's, or that of the cluster's only release]
    #[arg(short, long)]
    pub namespace: Option<String>,

    /// The config, in YAML [default: the installed release's]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

/// Where Nameplate is installed, or would be, and with which config.
pub struct Release {
    pub client: Client,
    pub namespace: String,
    pub config: Config,
}

impl ReleaseFlags {
    /// Connects, and reads `--config` or else the installed release's. With neither, it says so and takes the default.
    pub async fn find(&self) -> anyhow::Result<Release> {
        let given = self.config.as_deref().map(config::load).transpose()?;
        let client = connect(self.context.as_deref()).await?;
        let mut namespace = self.namespace.clone().unwrap_or_else(|| client.default_namespace().to_owned());
        if self.namespace.is_none() && given.is_none() {
            // Someone who may not look elsewhere is told below that this namespace has no release.
            namespace =
                only_release(&elsewhere(&client, &namespace).await.unwrap_or_default(), "")?.unwrap_or(namespace);
        }
        let config = match given {
            Some(config) => config,
            None => installed_config(&client, &namespace).await?,
        };
        Ok(Release { client, namespace, config })
    }
}

/// The namespaces that have a release, unless `namespace` has one itself.
pub async fn elsewhere(client: &Client, namespace: &str) -> Result<Vec<String>, nameplate_inspect::Error> {
    let is_here = installed(client, Some(namespace)).await.is_ok_and(|found| !found.is_empty());
    if is_here { Ok(Vec::new()) } else { installed(client, None).await }
}

/// The one of these namespaces that must be meant. Between several it does not guess, and adds `more` to its advice.
pub fn only_release(namespaces: &[String], more: &str) -> anyhow::Result<Option<String>> {
    ensure!(namespaces.len() < 2, "the cluster has several releases; say which with {}{more}", choices(namespaces));
    Ok(namespaces.first().cloned().inspect(|only| {
        let _ = writeln!(io::stderr(), "note: using the release in the namespace {only}");
    }))
}

fn choices(namespaces: &[String]) -> String {
    namespaces.iter().map(|namespace| format!("-n {namespace}")).collect::<Vec<_>>().join(" or ")
}

async fn installed_config(client: &Client, namespace: &str) -> anyhow::Result<Config> {
    let found = configs(Api::namespaced(client.clone(), namespace)).await;
    let found = found.with_context(|| format!("cannot look for a release's config in the namespace {namespace:?}"))?;
    match found.as_slice() {
        [map] => {
            let name = format!("the ConfigMap {namespace}/{}", map.name_any());
            let text = map.data.as_ref().and_then(|data| data.get(CONFIG_KEY));
            let text = text.with_context(|| format!("{name} has no {CONFIG_KEY}"))?;
            config::parse(text).with_context(|| format!("invalid config in {name}"))
        }
        [] => {
            // Other namespaces are searched only to suggest `-n`, so a user who may not list them loses nothing but the
            // hint.
            let others = installed(client, None).await.unwrap_or_default();
            let hint = (!others.is_empty()).then(|| format!("; try {}", choices(&others)));
            let _ = writeln!(
                io::stderr(),
                "note: using the default config, as Nameplate is not installed in the namespace {namespace:?}{}",
                hint.unwrap_or_default()
            );
            Ok(Config::default())
        }
        several => {
            let names: Vec<_> = several.iter().map(ResourceExt::name_any).collect();
            bail!("the namespace {namespace:?} has several releases' configs ({}); pass --config", names.join(", "))
        }
    }
}

async fn configs(api: Api<ConfigMap>) -> anyhow::Result<Vec<ConfigMap>> {
    let list = timeout(REQUEST_TIMEOUT, api.list(&ListParams::default().labels(CONFIG_LABELS))).await;
    Ok(list.context("the API server does not answer")??.items)
}
