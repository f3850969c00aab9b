//! The ledger as it is stored, read as plain JSON so that the test shares no mistake with either version.

use std::collections::BTreeMap;

use nameplate_e2e::{Kube, Process, RELEASE_NAMESPACE, Value, eventually};

/// One version of one ConfigMap in the release's namespace.
#[derive(Clone, Debug, PartialEq)]
pub struct Page {
    pub config_map: String,
    pub version: String,
    pub content: Value,
}

impl Page {
    pub fn entries(&self) -> BTreeMap<&str, &Value> {
        let names = self.content["names"].as_object().into_iter().flatten().map(|(name, entry)| (&**name, entry));
        let sets = self.content["sets"].as_array().into_iter().flatten();
        names.chain(sets.map(|entry| (entry["name"].as_str().unwrap(), entry))).collect()
    }
}

/// The pages as they are now.
pub fn pages(kube: &Kube) -> Vec<Page> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let page = |config_map: &Value| Page {
        config_map: text(&config_map["metadata"]["name"]),
        version: text(&config_map["metadata"]["resourceVersion"]),
        content: text(&config_map["data"]["page.json"]).parse().unwrap(),
    };
    kube.release().list("ConfigMap").iter().map(page).collect()
}

/// A watch that keeps every version of every page, so that a state which lasts only a moment is seen too.
pub struct History(Process);

impl History {
    pub fn record(kube: &Kube) -> Self {
        let watch = kube.command("kubectl").args(["get", "configmaps", "--watch", "--namespace", RELEASE_NAMESPACE]);
        let format = r#"--output=jsonpath=page {.metadata.name} {.metadata.resourceVersion} {.data.page\.json}{"\n"}"#;
        let history = Self(Process::start("ledger-history", watch.arg(format)));
        assert!(!history.until_now(kube).is_empty(), "only a first page can show that the watch has begun");
        history
    }

    /// The versions in the order in which they were written, up to the present ones at least.
    pub fn until_now(&self, kube: &Kube) -> Vec<Page> {
        let present = pages(kube);
        let unseen = || {
            let seen = self.read();
            present.iter().filter(|page| !seen.contains(page)).map(|page| &page.config_map).collect::<Vec<_>>()
        };
        eventually("the watch of the ledger to catch up", unseen, Vec::is_empty);
        self.read()
    }

    fn read(&self) -> Vec<Page> {
        let page = |line: &str| {
            let (config_map, rest) = line.strip_prefix("page ")?.strip_suffix('\n')?.split_once(' ').unwrap();
            let (version, content) = rest.split_once(' ').unwrap();
            Some(Page { config_map: config_map.into(), version: version.into(), content: content.parse().unwrap() })
        };
        self.0.log().split_inclusive('\n').filter_map(page).collect()
    }
}
