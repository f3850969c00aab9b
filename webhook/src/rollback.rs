//! Tells a rollback from any other change of a workload's template.
//!
//! Nothing in a review marks one. But Kubernetes keeps a workload's earlier templates, and `kubectl rollout undo` only
//! ever goes back to one of those.

use kube::api::ListParams;
use nameplate_intent::{Kind, Object};
use serde_json::Value;

use crate::lookup::Lookup;

/// A review or a revision is parsed whole here, so one with more bytes than this is not taken for a rollback.
const MAX_JSON: usize = 512 << 10;
const PAGE_SIZE: u32 = 20;
/// The parts of a template that the checks read, and to which Kubernetes gives no default.
const JUDGED: [&str; 6] = [
    "/metadata/annotations",
    "/spec/hostname",
    "/spec/subdomain",
    "/spec/setHostnameAsFQDN",
    "/spec/hostNetwork",
    "/spec/nodeName",
];

/// If the update in `review` goes back to a template that the workload once had, gives the old object with that template.
pub async fn former_state(lookup: &Lookup<'_>, kind: Kind, review: &[u8]) -> Result<Option<Object>, String> {
    let (history, place) = match kind {
        _ if review.len() > MAX_JSON => return Ok(None),
        Kind::Deployment => ("replicasets", "/spec/template"),
        Kind::StatefulSet | Kind::DaemonSet => ("controllerrevisions", "/data/spec/template"),
        _ => return Ok(None),
    };
    let mut review: Value = serde_json::from_slice(review).unwrap_or_default();
    let mut take = |pointer| review.pointer_mut(pointer).map(Value::take).unwrap_or_default();
    let (template, mut old) = (take("/request/object/spec/template"), take("/request/oldObject"));
    drop(review);
    if old.pointer("/spec/template").is_none_or(|last| *last == template) {
        return Ok(None);
    }

    let labels = old["spec"]["selector"]["matchLabels"].as_object().into_iter().flatten();
    let labels: Vec<_> = labels.filter_map(|(key, value)| Some(format!("{key}={}", value.as_str()?))).collect();
    let mut params = ListParams::default().labels(&labels.join(",")).limit(PAGE_SIZE);
    loop {
        let page = lookup.list("apis/apps/v1", history, &params).await?;
        for json in page.items.iter().map(|item| item.get()).filter(|json| json.len() <= MAX_JSON) {
            let mut revision: Value = serde_json::from_str(json).unwrap_or_default();
            let mut owners = revision["metadata"]["ownerReferences"].as_array().into_iter().flatten();
            let is_its_own = owners.any(|owner| owner["uid"] == old["metadata"]["uid"]);
            if let Some(stored) = revision.pointer_mut(place).filter(|stored| is_its_own && is_same(stored, &template))
            {
                old["spec"]["template"] = stored.take();
                return Ok(Object::read(kind, old).ok());
            }
        }
        if page.metadata.next.is_empty() {
            return Ok(None);
        }
        params.continue_token = Some(page.metadata.next);
    }
}

fn is_same(stored: &Value, new: &Value) -> bool {
    JUDGED.iter().all(|part| stored.pointer(part) == new.pointer(part)) && is_within(stored, new)
}

/// Whether `new` has all that `stored` has. It may have more, since a later Kubernetes gives more fields a default.
fn is_within(stored: &Value, new: &Value) -> bool {
    match (stored, new) {
        (Value::Null, _) => true,
        // A revision has these two keys for the use of its controller.
        (Value::Object(stored), _) => stored
            .iter()
            .all(|(key, value)| matches!(&**key, "$patch" | "pod-template-hash") || is_within(value, &new[key])),
        (Value::Array(stored), Value::Array(new)) => {
            stored.len() == new.len() && stored.iter().zip(new).all(|(stored, new)| is_within(stored, new))
        }
        _ => stored == new,
    }
}
