//! A watch follows a CRD that is absent, arrives, changes its served version, and goes.

use std::{
    collections::{BTreeMap, HashSet},
    sync::{Arc, Mutex},
};

use nameplate_core::id::Key;
use nameplate_e2e::{Plane, Value, block_on, eventually_eq, json};
use nameplate_k8s::{
    resource::Resource,
    watch::{Health, ProofDemand, Relist, Sink, Watch},
};

const CRD: &str = "widgets.test.nameplate.dev";
const WIDGETS: Resource =
    Resource { group: "test.nameplate.dev", versions: &["v1", "v1beta1"], plural: "widgets", is_custom: true };

/// Each object's `apiVersion`, and the last word on whether the watch is complete.
type Recorded = (BTreeMap<Key, String>, Option<Health>);

#[derive(Clone, Default)]
struct Recorder(Arc<Mutex<Recorded>>);

impl Sink for Recorder {
    fn apply(&self, json: &str, is_deleted: bool) -> serde_json::Result<(String, Option<Key>)> {
        let object: Value = serde_json::from_str(json)?;
        let text = |pointer| object.pointer(pointer).unwrap().as_str().unwrap();
        let key = Key::new(text("/metadata/namespace"), text("/metadata/name"));
        let objects = &mut self.0.lock().unwrap().0;
        objects.remove(&key);
        objects.extend((!is_deleted).then(|| (key.clone(), text("/apiVersion").rsplit('/').next().unwrap().into())));
        Ok((text("/metadata/resourceVersion").into(), Some(key)))
    }

    fn reset(&self, kept: &HashSet<Key>) {
        self.0.lock().unwrap().0.retain(|key, _| kept.contains(key));
    }

    fn observe(&self, health: Health) {
        if !matches!(health, Health::Alive | Health::Proven) {
            self.0.lock().unwrap().1 = Some(health);
        }
    }
}

impl Recorder {
    fn outline(&self) -> (Vec<String>, Option<Health>) {
        let (objects, health) = &*self.0.lock().unwrap();
        (objects.iter().map(|(key, version)| format!("{} {version}", key.name)).collect(), *health)
    }

    #[track_caller]
    fn await_state(&self, objects: &[&str], health: Health) {
        let objects: Vec<_> = objects.iter().map(ToString::to_string).collect();
        eventually_eq("the sink", || self.outline(), (objects, Some(health)));
    }
}

/// Installs or changes the CRD, with exactly these versions served.
fn serve(plane: &Plane, served: &[&str]) {
    let versions = ["v1alpha1", "v1beta1", "v1"].map(|name| {
        let schema = json!({"openAPIV3Schema": {"type": "object"}});
        json!({"name": name, "served": served.contains(&name), "storage": name == "v1beta1", "schema": schema})
    });
    let names = json!({"plural": "widgets", "kind": "Widget"});
    let spec = json!({"group": WIDGETS.group, "scope": "Namespaced", "names": names, "versions": versions});
    let kind = "CustomResourceDefinition";
    plane
        .apply(json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": kind, "metadata": {"name": CRD}, "spec": spec}))
        .ok();
}

fn create(plane: &Plane, name: &str, version: &str) {
    let widget =
        json!({"apiVersion": format!("{}/{version}", WIDGETS.group), "kind": "Widget", "metadata": {"name": name}});
    let path = format!("/apis/{}/{version}/namespaces/default/widgets", WIDGETS.group);
    plane.kubectl_with(["create", "--raw", &path, "-f", "-"], widget).ok();
}

#[test]
fn a_watch_follows_a_crd_through_its_whole_life() {
    let (plane, sink) = (Plane::new(), Recorder::default());
    let params = kube::api::ListParams::default().limit(1);
    let watch = || Watch {
        client: plane.client(),
        resource: WIDGETS,
        namespace: None,
        params: params.clone(),
        metadata_only: false,
    };
    let mut relist = Relist::default();
    let running = watch().run(sink.clone(), relist.subscribe(), ProofDemand::default());
    let task = block_on(async { tokio::spawn(running).abort_handle() });

    sink.await_state(&[], Health::Absent);
    // Neither a new leader's relist nor a command's single list waits for a CRD that is not there.
    block_on(async { tokio::time::timeout(std::time::Duration::from_mins(2), relist.all()).await }).unwrap();
    block_on(watch().list(&Recorder::default())).unwrap();

    serve(&plane, &["v1alpha1", "v1beta1"]);
    sink.await_state(&[], Health::Current);
    create(&plane, "a", "v1beta1");
    create(&plane, "b", "v1alpha1");
    sink.await_state(&["a v1beta1", "b v1beta1"], Health::Current);

    serve(&plane, &["v1beta1", "v1"]);
    sink.await_state(&["a v1", "b v1"], Health::Current);
    serve(&plane, &["v1beta1"]);
    sink.await_state(&["a v1beta1", "b v1beta1"], Health::Current);
    create(&plane, "c", "v1beta1");
    sink.await_state(&["a v1beta1", "b v1beta1", "c v1beta1"], Health::Current);

    // The objects still exist, at a version that the watch cannot read, so the sink is not told that they are gone.
    serve(&plane, &["v1alpha1"]);
    sink.await_state(&["a v1beta1", "b v1beta1", "c v1beta1"], Health::Absent);
    plane.kubectl(["delete", "crd", CRD]).ok();
    serve(&plane, &["v1"]);
    sink.await_state(&[], Health::Current);
    create(&plane, "d", "v1");
    sink.await_state(&["d v1"], Health::Current);

    plane.kubectl(["delete", "crd", CRD]).ok();
    eventually_eq("the watch", || sink.outline().1, Some(Health::Absent));
    task.abort();
}
