//! What a program is told, by its arguments and its environment. Each flag is taken once, so that the rest can be reported.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    input::{Input, Installation, Program, items, text},
    values::{Origin, Values},
};

const PREFIX: &str = "EXTERNAL_DNS_";

/// One value of a flag or of a variable.
#[derive(Clone, Debug)]
pub struct Setting {
    /// `None` if it is in a Secret, or cannot be seen.
    pub text: Option<String>,
    pub origin: Origin,
}

pub struct Flags {
    given: BTreeMap<String, Vec<Setting>>,
    /// The variables that are not flags.
    pub environment: BTreeMap<String, Setting>,
    /// The flags that were taken, though their value could not be seen.
    hidden: Vec<String>,
}

/// The go-template that gives one item of a container's `list`.
pub fn item_at(container: usize, list: &str, at: usize) -> String {
    format!("(index (index .spec.template.spec.containers {container}).{list} {at})")
}

/// A variable of a container's `env`, unless it is one that the kubelet fills in.
pub fn variable(container: usize, at: usize, entry: &Value) -> Option<Setting> {
    let from = &entry["valueFrom"];
    let (kind, reference) = match (&from["secretKeyRef"], &from["configMapKeyRef"]) {
        _ if from.is_null() => {
            let written = if let Value::String(text) = &entry["value"] {
                text.clone()
            } else {
                entry["value"].to_string().replace("null", "")
            };
            return Some(Setting {
                text: Some(written),
                origin: Origin::Spec(format!("{}.value", item_at(container, "env", at))),
            });
        }
        (reference @ Value::Object(_), _) => ("Secret", reference),
        (_, reference @ Value::Object(_)) => ("ConfigMap", reference),
        _ => return None,
    };
    Some(Setting {
        text: None,
        origin: Origin::Key { kind, name: text(&reference["name"]).into(), key: text(&reference["key"]).into() },
    })
}

impl Flags {
    pub async fn read(input: &Input, installation: &Installation<'_>, values: &mut Values) -> Self {
        let mut environment = read_environment(input, installation, values).await;
        let mut flags = BTreeMap::<String, Vec<Setting>>::new();
        let mut words = words(installation).into_iter().peekable();
        while let Some((word, origin)) = words.next() {
            let Some(flag) = word.strip_prefix('-').map(|flag| flag.trim_start_matches('-')) else { continue };
            let (name, value, origin) = match flag.split_once('=') {
                Some((name, value)) => {
                    (name, value.into(), origin.map(|it| format!("(slice {it} {})", word.len() - value.len())))
                }
                // Neither program takes anything but flags, so a word that is none belongs to the flag before it.
                None => match (words.next_if(|(next, _)| !next.starts_with('-')), flag.strip_prefix("no-")) {
                    (Some((value, origin)), _) => (flag, value, origin),
                    (None, Some(name)) => (name, "false".into(), None),
                    (None, None) => (flag, "true".into(), None),
                },
            };
            let setting = Setting { text: Some(value), origin: origin.map_or(Origin::Unknown, Origin::Spec) };
            flags.entry(name.into()).or_default().push(expand(setting, &environment));
        }
        let is_flag =
            |name: &String, _: &mut Setting| installation.program == Program::ExternalDns && name.starts_with(PREFIX);
        for (name, setting) in environment.extract_if(.., is_flag) {
            let lines = setting.text.iter().flat_map(|text| text.lines()).filter(|line| !line.is_empty());
            let lines = lines.map(|line| Setting { text: Some(line.into()), origin: setting.origin.clone() });
            let settings = if setting.text.is_some() { lines.collect() } else { vec![setting] };
            flags.entry(name[PREFIX.len()..].to_lowercase().replace('_', "-")).or_insert(settings);
        }
        Self { given: flags, environment, hidden: Vec::new() }
    }

    /// Every value of a flag that may be repeated.
    pub fn all(&mut self, name: &str) -> Vec<String> {
        let settings = self.given.remove(name).unwrap_or_default();
        if settings.iter().any(|setting| setting.text.is_none()) {
            self.hidden.push(name.into());
        }
        settings.into_iter().filter_map(|setting| setting.text).filter(|text| !text.is_empty()).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.given.contains_key(name)
    }

    pub fn one(&mut self, name: &str) -> Option<String> {
        self.all(name).pop()
    }

    pub fn switch(&mut self, name: &str) -> Option<bool> {
        self.one(name).map(|text| !is_off(&text))
    }

    pub fn is_on(&mut self, name: &str) -> bool {
        self.switch(name) == Some(true)
    }

    /// Where the value of a secret flag is.
    pub fn secret(&mut self, name: &str) -> Option<Origin> {
        Some(self.given.remove(name)?.pop()?.origin)
    }

    /// The flags whose names pass the test.
    pub fn take(&mut self, is_wanted: impl Fn(&str) -> bool) -> Vec<(String, Vec<Setting>)> {
        self.given.extract_if(.., |name, _| is_wanted(name)).collect()
    }

    /// Reports each flag that nothing has taken, with its `effect` if that is known. Only its name is printed.
    pub fn report_rest(&mut self, effect: impl Fn(&str) -> Option<&'static str>, values: &mut Values) {
        for name in self.hidden.drain(..) {
            values.differs(
                &name,
                "its value is in a Secret, or in a ConfigMap that is not at hand, so it counts as unset",
            );
        }
        for (name, settings) in std::mem::take(&mut self.given) {
            if !settings.iter().all(|setting| setting.text.as_deref().is_some_and(is_off)) {
                values.differs(
                    &name,
                    effect(&name).unwrap_or("it has no counterpart, so whatever it changes is as without it"),
                );
            }
        }
    }
}

fn is_off(text: &str) -> bool {
    ["", "0", "f", "false"].contains(&&*text.to_lowercase())
}

/// The words of the command line, each with the go-template that gives it. Those of a shell's script have none.
fn words(installation: &Installation<'_>) -> Vec<(String, Option<String>)> {
    let mut words = Vec::new();
    let is_shell = items(&installation.main()["command"]).first().is_some_and(|program| text(program).ends_with("sh"));
    for list in ["command", "args"] {
        for (at, word) in items(&installation.main()[list]).iter().enumerate() {
            let word = word.as_str().map_or_else(|| word.to_string(), String::from);
            if is_shell {
                let script = shlex::split(&word).unwrap_or_default().into_iter();
                words.extend(
                    script.filter(|word| word.starts_with("--") || !word.starts_with('-')).map(|word| (word, None)),
                );
            } else {
                words.push((word, Some(item_at(installation.container, list, at))));
            }
        }
    }
    words
}

/// Fills in each `$(NAME)`, as the kubelet does. A value that is only a shell's `$NAME` counts too.
fn expand(setting: Setting, environment: &BTreeMap<String, Setting>) -> Setting {
    let Some(mut text) = setting.text.clone().filter(|text| text.contains('$')) else { return setting };
    for (name, variable) in environment {
        let reference = format!("$({name})");
        match &variable.text {
            _ if [&reference, &format!("${name}"), &format!("${{{name}}}")].contains(&&text) => {
                return variable.clone();
            }
            _ if !text.contains(&reference) => {}
            Some(value) => text = text.replace(&reference, value),
            None => return Setting { text: None, origin: Origin::Unknown },
        }
    }
    let origin = if setting.text.as_ref() == Some(&text) { setting.origin } else { Origin::Unknown };
    Setting { text: Some(text), origin }
}

/// The container's variables. Of a Secret, only the names of the keys are looked at.
async fn read_environment(
    input: &Input,
    installation: &Installation<'_>,
    values: &mut Values,
) -> BTreeMap<String, Setting> {
    let (container, mut environment) = (installation.main(), BTreeMap::new());
    for source in items(&container["envFrom"]) {
        let (kind, reference) = if source["secretRef"].is_null() {
            ("ConfigMap", &source["configMapRef"])
        } else {
            ("Secret", &source["secretRef"])
        };
        let name = text(&reference["name"]);
        let Some(object) = input.beside(installation, kind, name).await else {
            values.differs_in(
                "envFrom",
                &format!("the {kind} {name} is not at hand, so its variables count as unset; try --cluster"),
            );
            continue;
        };
        for (key, value) in ["data", "stringData"].iter().filter_map(|field| object[field].as_object()).flatten() {
            let origin = Origin::Key { kind, name: name.into(), key: key.clone() };
            let setting = Setting { text: (kind == "ConfigMap").then(|| text(value).into()), origin };
            environment.insert(format!("{}{key}", text(&source["prefix"])), setting);
        }
    }
    for (at, entry) in items(&container["env"]).iter().enumerate() {
        let Some(mut setting) = variable(installation.container, at, entry) else { continue };
        if let Origin::Key { kind: kind @ "ConfigMap", name, key } = &setting.origin {
            let map = input.beside(installation, kind, name).await;
            setting.text = map.and_then(|map| map["data"][key].as_str().map(String::from));
        }
        let setting = expand(setting, &environment);
        environment.insert(text(&entry["name"]).into(), setting);
    }
    environment
}
