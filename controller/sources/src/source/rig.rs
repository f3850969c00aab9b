//! For the tests of one source alone: objects in, claims out.

use nameplate_core::{
    id::{Id, Key},
    record::Value,
};
use nameplate_intent::{Config, Fqdn, config::ZoneRef};

use super::interface::{Claimed, Cluster, Output, Source};
use crate::{
    decode::{Content, Object},
    objects::Objects,
    testing::Manifest,
};

pub struct Rig<S> {
    source: S,
    config: Config,
    objects: Objects,
}

/// One line for each claim, for each problem, for an object without either, and for each record that comes or goes.
impl Output for Vec<String> {
    fn claims(&mut self, id: Id, Claimed { claims, problems, remarks, .. }: Claimed) {
        if claims.is_empty() && problems.is_empty() {
            self.push(format!("{id}: nothing"));
        }
        for ((_, key), claim) in claims {
            let targets = claim.targets.iter().map(|target| format!(" {}", Value::from(target)));
            let start = if claim.left_alone && id.kind.is_custom() { " as it is" } else { "" };
            self.push(format!("{id}: {key} ->{}", targets.fold(start.to_owned(), |all, target| all + &target)));
        }
        self.extend(problems.iter().chain(&remarks).map(|problem| format!("{id}: {}", problem.explain())));
    }

    fn record(&mut self, _: ZoneRef, _: &Key, name: &Fqdn, value: &Value, is_present: bool) {
        self.push(format!("{} {name} {value}", if is_present { '+' } else { '-' }));
    }

    fn status(&mut self, _: Id) {}
}

impl<S: Source> Rig<S> {
    /// The source, with one zone that lists it and has these further keys.
    pub fn new(source: S, zone: serde_json::Value) -> Self {
        Self::with_config(source, zone, serde_json::json!({}))
    }

    /// The same, in a config with these further keys.
    pub fn with_config(source: S, mut zone: serde_json::Value, mut config: serde_json::Value) -> Self {
        zone["name"] = "example.com".into();
        zone["sources"] = serde_json::json!([source.name()]);
        zone["builtin"] = serde_json::json!({});
        config["zones"] = serde_json::json!([zone]);
        let config = Config::from_value(config).unwrap();
        Self { source, config, objects: Objects::default() }
    }

    /// What the source makes of an object's new state.
    pub fn apply(&mut self, manifest: &Manifest) -> Vec<String> {
        self.put(manifest, manifest.decode(&self.config).object.unwrap())
    }

    pub fn delete(&mut self, manifest: &Manifest) -> Vec<String> {
        self.put(manifest, None)
    }

    fn put(&mut self, manifest: &Manifest, object: Option<Object>) -> Vec<String> {
        let body =
            object.map(|object| if let Content::Object(body) = object.content { body } else { panic!("a page") });
        let mut lines = Vec::new();
        if let Some(event) = self.objects.put(manifest.0, &manifest.key(), body) {
            let cluster = Cluster { config: &self.config, objects: &self.objects };
            self.source.update(&event, cluster, &mut lines);
            for id in self.source.take_put_off() {
                self.source.derive(id, cluster, &mut lines);
            }
        }
        lines
    }
}
