//! Checking the objects in a cluster, a page at a time.

use std::time::Duration;

use anyhow::Context;
use k8s_openapi::api::core::v1::{Namespace, Pod};
use kube::{Api, Client, ResourceExt, api::ListParams, core::PartialObjectMeta};
use nameplate_intent::{Config, Finding, Kind, Object, config::Level, subdomain_service::Member};
use nameplate_k8s::{api, resource::Resource};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::timeout;

use super::{
    report::{Item, Report, Subject, What},
    subdomains::{Subdomains, Waiting},
};
use crate::{
    release::Release,
    terminal::{note, progress},
};

const PAGE_SIZE: u32 = 500;
/// How long to wait for one answer. The API server itself gives up on a request after a minute.
const REQUEST_TIMEOUT: Duration = Duration::from_mins(1);

#[derive(Deserialize)]
struct List<'a> {
    metadata: ListMetadata,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct ListMetadata {
    #[serde(rename = "continue")]
    next: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Forbidden(String);

/// Checks every object as if it were being created again. A kind that cannot be listed hides no other.
pub async fn check(release: &Release, report: &mut Report, subdomains: &mut Subdomains) -> anyhow::Result<()> {
    let inspector = &release.inspector;
    let version = timeout(REQUEST_TIMEOUT, inspector.client.apiserver_version()).await;
    version.context("the API server does not answer")?.context("cannot reach the API server")?;
    let mut config = Config::clone(&inspector.config);
    let (client, mut namespace) = (&inspector.client, None);
    if let Some(cause) = &inspector.config_unread {
        let pods = Api::<Pod>::all(client.clone());
        let all = api::call(pods.list_metadata(&ListParams::default().limit(1))).await;
        namespace = all.is_err().then_some(release.home());
        let which = namespace.map(|namespace| format!(" the namespace {namespace}")).unwrap_or_default();
        let advice = "`nameplate names --problems` has the controller's verdict on zones and policies";
        note(release.advice.complete(&format!("checking{which} under the default config, as {cause}; {advice}")));
    }
    if config.selects_namespaces() {
        let label = |json: &str| {
            if let Ok(namespace) = serde_json::from_str::<PartialObjectMeta<Namespace>>(json) {
                config.label_namespace(&namespace.name_any(), Some(namespace.labels()));
            }
        };
        each_object(client, Kind::Namespace, None, label)
            .await
            .context("cannot list the namespaces, whose labels select policies")?;
    }
    for kind in Kind::ALL.into_iter().filter(|kind| kind.is_read(&config)) {
        let check = |json: &str| match Object::parse(kind, json) {
            Ok(object) => check_object(&config, inspector.config_unread.is_none(), &object, report, subdomains),
            Err(error) => report.unreadable(None, format!("cannot read a {kind}: {error}")),
        };
        match each_object(client, kind, namespace, check).await {
            // The role `view` lacks some kinds, such as PodTemplates.
            Err(error) if namespace.is_some() && error.is::<Forbidden>() && kind != Kind::Pod => {
                note(format_args!("skipping {}, which you may not list", kind.plural()));
            }
            Err(error) => report.unreadable(None, format!("cannot list {}: {error:#}", kind.plural())),
            Ok(()) => {}
        }
    }
    progress("");
    Ok(())
}

/// Gives `visit` the JSON of each object. A kind whose CRD is absent has none.
async fn each_object(
    client: &Client,
    kind: Kind,
    namespace: Option<&str>,
    mut visit: impl FnMut(&str),
) -> anyhow::Result<()> {
    let Some(version) = Resource::from(kind).served_version(client).await? else { return Ok(()) };
    let resource = Resource::from(kind).request_at(version, namespace);
    let (mut params, mut read) = (ListParams::default().limit(PAGE_SIZE), 0);
    loop {
        progress(&format!("Reading {}: {read}", kind.plural()));
        let page = timeout(REQUEST_TIMEOUT, client.request_text(resource.list(&params)?)).await;
        let page = page.context("the API server does not answer")?.map_err(|error| match error {
            kube::Error::Api(status) if status.code == 403 => Forbidden(status.message).into(),
            kube::Error::Api(status) => anyhow::Error::msg(status.message),
            other => other.into(),
        })?;
        let List { metadata, items } = serde_json::from_str(&page).context("the answer is not a list")?;
        for item in items.into_iter().flatten() {
            read += 1;
            visit(item.get());
        }
        params.continue_token = metadata.next.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(());
        }
    }
}

/// Unless the config `is_real`, it has none of the release's zones, and so cannot tell that a name is in no zone.
fn check_object(config: &Config, is_real: bool, object: &Object, report: &mut Report, subdomains: &mut Subdomains) {
    // The pods, ReplicaSets and Jobs of a workload are skipped: they would only repeat the findings of its template.
    if object.controller_kind().is_some_and(|owner| owner.template_prefix().is_some()) {
        return;
    }
    if object.kind() == Kind::EndpointSlice && object.is_managed_endpoints() {
        return;
    }
    report.objects += 1;
    let findings = if object.is_mirror_pod() {
        // Admission lets these through, but the controller still withholds their bad names.
        let findings = nameplate_intent::derive(config, object).findings.into_iter();
        findings.filter(|it| it.level != Level::Ignore).map(|it| Finding { level: Level::Warn, ..it }).collect()
    } else {
        nameplate_intent::admit(config, object, None, None)
    };
    let findings = findings
        .into_iter()
        .filter(|finding| is_real || !finding.is_unrouted())
        .map(|finding| What::Finding(Subject::of(object), finding));
    let rename = nameplate_intent::rename(config, object).map(|rename| What::Rename(Subject::of(object), rename));
    report.items.extend(findings.chain(rename).map(|what| Item { file: None, place: None, what }));
    subdomains.note(object);
    let waiting = |member| Waiting {
        position: report.items.len(),
        file: None,
        place: None,
        subject: Subject::of(object),
        member,
    };
    subdomains.waiting.extend(Member::of(config, object, None).map(waiting));
}
