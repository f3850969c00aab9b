//! CRDs for the tests: small ones that take any fields, or the real ones in the folder that `E2E_CRDS` names.

use std::{env, fs};

use serde_json::{Value, json};

use super::{Kube, kinds};
use crate::{Object, eventually};

impl Kube {
    /// Installs the CRDs of these API groups, and waits until objects of each can be made.
    #[track_caller]
    pub fn install_crds(&self, groups: &[&str]) {
        let (real, mut crds) = (real_crds(), Vec::new());
        for (group, versions, kinds) in kinds::CUSTOM.iter().filter(|(group, ..)| groups.contains(group)) {
            for (kind, plural) in *kinds {
                let name = format!("{plural}.{group}");
                let found = real.iter().find(|crd| crd["metadata"]["name"] == name).cloned();
                crds.push(found.unwrap_or_else(|| small_crd(&name, kind, versions).0));
            }
        }
        assert!(!crds.is_empty(), "there are no CRDs for {groups:?}");
        self.put(crds.iter().cloned().map(|mut crd| {
            crd.as_object_mut().unwrap().remove("status");
            crd
        }));
        for crd in &crds {
            let name = crd["metadata"]["name"].as_str().unwrap();
            self.await_condition(&format!("CustomResourceDefinition/{name}"), "Established", "True");
        }
        let names: Vec<_> = crds.iter().map(|crd| crd["metadata"]["name"].as_str().unwrap()).collect();
        eventually("the CRDs to be served", || self.kubectl(["get", &names.join(",")]), crate::Output::success).ok();
    }
}

fn small_crd(name: &str, kind: &str, versions: &[&str]) -> Object {
    let (plural, group) = name.split_once('.').unwrap();
    let version = |version: &&str| {
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        json!({"name": version, "served": true, "storage": *version == versions[0], "schema": schema, "subresources": {"status": {}}})
    };
    let spec = json!({
        "group": group,
        "scope": if kinds::find(name).namespaced { "Namespaced" } else { "Cluster" },
        "names": {"plural": plural, "kind": kind},
        "versions": versions.iter().map(version).collect::<Value>(),
    });
    Object::new("CustomResourceDefinition", name)
        .annotate("api-approved.kubernetes.io", "unapproved, for tests")
        .set("/spec", spec)
}

fn real_crds() -> Vec<Value> {
    let Some(folder) = env::var_os("E2E_CRDS").filter(|folder| !folder.is_empty()) else { return Vec::new() };
    let files = fs::read_dir(&folder).unwrap_or_else(|error| panic!("cannot read E2E_CRDS: {error}"));
    let files = files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|it| it == "yaml"));
    let crds: Vec<Value> =
        files.flat_map(|path| serde_saphyr::from_multiple(&fs::read_to_string(path).unwrap()).unwrap()).collect();
    assert!(!crds.is_empty(), "E2E_CRDS names a folder without a .yaml file");
    crds
}
