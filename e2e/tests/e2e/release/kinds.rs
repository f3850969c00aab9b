//! The chart's rights and match conditions, held against the table of kinds and the list of keys in `nameplate_intent`.

use std::collections::BTreeSet;

use nameplate_e2e::{Value, json};
use nameplate_intent::{
    Config, Kind, Object, Scope, admit,
    annotation::{self, STAMP},
    config::Source,
};

use super::{CONFIGURATION, CONFIGURATION_KINDS, Rendered, items};

const VALIDATING: &str = "ValidatingWebhookConfiguration";

/// Renders the chart for the default config, for no zone, and for each source alone and all together in a built-in and
/// in a remote zone.
fn releases() -> Vec<(Config, Rendered)> {
    let all = [
        "headless",
        "annotations",
        "ingress",
        "nodes",
        "gateway",
        "dnsendpoints",
        "istio",
        "traefik",
        "openshift",
        "contour",
    ];
    let mut configs = vec![json!({}), json!({"zones": []}), json!({"externalDnsAnnotations": true})];
    let zones = json!([{"name": "example.com", "route53": {}}]);
    configs.push(json!({"zones": zones, "zoneDefaults": {"sources": ["istio"]}, "externalDnsAnnotations": true}));
    configs.push(json!({"policies": [{"namespaceSelector": "tier=public", "mode": "audit"}]}));
    for sources in all.chunks(1).chain([&all[..]]) {
        for backend in ["builtin", "route53"] {
            let zone = json!({"name": "example.com", "sources": sources, backend: {}});
            configs.push(json!({"zones": [zone], "externalDnsAnnotations": sources == all}));
        }
    }
    let render = |config: Value| {
        let rendered = Rendered::new(&json!({"config": config}).to_string());
        (Config::from_value(config).unwrap(), rendered)
    };
    configs.into_iter().map(render).collect()
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    items(list).iter().map(|item| item.as_str().unwrap())
}

/// The resources on which a role grants `verb` for any name, each as `GROUP/RESOURCE`.
fn granted(role: &Value, verb: &str) -> BTreeSet<String> {
    let mut granted = BTreeSet::new();
    for rule in items(&role["rules"]) {
        if rule["resourceNames"].is_null() && texts(&rule["verbs"]).any(|listed| listed == verb || listed == "*") {
            for group in texts(&rule["apiGroups"]) {
                granted.extend(texts(&rule["resources"]).map(|resource| format!("{group}/{resource}")));
            }
        }
    }
    granted
}

fn resource(kind: Kind) -> String {
    format!("{}/{}", kind.group(), kind.plural())
}

/// What an entry's rules take for `operation`, each as `GROUP/RESOURCE VERSION`.
fn taken(entry: &Value, operation: &str) -> BTreeSet<String> {
    let mut taken = BTreeSet::new();
    for rule in items(&entry["rules"]).iter().filter(|rule| texts(&rule["operations"]).any(|it| it == operation)) {
        for group in texts(&rule["apiGroups"]) {
            for version in texts(&rule["apiVersions"]) {
                taken.extend(texts(&rule["resources"]).map(|resource| format!("{group}/{resource} {version}")));
            }
        }
    }
    taken
}

fn versions(kind: Kind) -> BTreeSet<String> {
    let versions = if kind.is_custom() { &["*"] } else { kind.info().versions };
    versions.iter().map(|version| format!("{} {version}", resource(kind))).collect()
}

/// All but the probe's, which is the last.
fn entries<'a>(rendered: &'a Rendered, configuration: &str) -> &'a [Value] {
    let all = items(&rendered.get(configuration, CONFIGURATION)["webhooks"]);
    all.split(|entry| entry["name"] == "probe.nameplate.dev").next().unwrap()
}

fn condition(entry: &Value) -> &str {
    entry["matchConditions"][0]["expression"].as_str().unwrap()
}

/// The list before each `.exists(k, …)` in a condition.
fn key_lists(condition: &str) -> Vec<BTreeSet<String>> {
    let list_before = |(end, _)| {
        let (_, list) = condition[..end].rsplit_once('[').unwrap();
        list.split(',').map(|key| key.trim().trim_matches('\'').to_owned()).collect()
    };
    condition.match_indices("].exists(k,").map(list_before).collect()
}

/// What stands before `metadata.annotations` in each `k in object.…` of a condition.
fn prefixes(condition: &str) -> BTreeSet<&str> {
    condition.split("k in object.").skip(1).map(|path| path.split_once("metadata.annotations").unwrap().0).collect()
}

#[test]
fn the_controller_may_watch_exactly_its_kinds_and_patch_only_the_statuses_that_it_writes() {
    for (config, rendered) in releases() {
        let cluster_role = rendered.get("ClusterRole", "nameplate-controller.nameplate-system");
        let role = rendered.get("Role", "nameplate-controller");
        let watched = Kind::watched(&config);
        let (local, cluster_wide): (Vec<_>, Vec<_>) =
            watched.iter().partition(|kind| kind.info().scope == Scope::Release);
        for verb in ["list", "watch"] {
            // A new leader lists the Events that were sent before it.
            let events = (verb == "list").then(|| "/events".into());
            let needed = cluster_wide.iter().copied().map(resource).chain(events).collect();
            assert_eq!(granted(cluster_role, verb), needed, "{verb} with {}", json!(config));
            // The chart grants the ledger's ConfigMaps even where no zone keeps a ledger.
            let needed = local.iter().copied().chain([Kind::LedgerV1]).map(resource).collect();
            assert_eq!(granted(role, verb), needed, "{verb} with {}", json!(config));
        }

        let statuses =
            |role| granted(role, "patch").into_iter().filter(|it| it.ends_with("/status") || it.contains('*'));
        let with_condition = watched.iter().filter(|kind| kind.info().has_condition || **kind == Kind::DnsEndpoint);
        let needed: BTreeSet<_> = with_condition.map(|kind| resource(*kind) + "/status").collect();
        assert_eq!(statuses(cluster_role).collect::<BTreeSet<_>>(), needed, "{}", json!(config));
        assert_eq!(statuses(role).next(), None, "{}", json!(config));
    }
}

#[test]
fn the_webhook_is_sent_exactly_the_kinds_that_it_judges_by_the_annotations_of_their_templates() {
    for (config, rendered) in releases() {
        let entries = entries(&rendered, VALIDATING);
        let judged = || Kind::ALL.into_iter().filter(|kind| kind.is_read(&config));
        for operation in ["CREATE", "UPDATE"] {
            let covered: BTreeSet<_> = entries.iter().flat_map(|entry| taken(entry, operation)).collect();
            assert_eq!(covered, judged().flat_map(versions).collect(), "{operation}");
        }

        // A DNSEndpoint is sent whatever its annotations are.
        for kind in judged().filter(|kind| *kind != Kind::DnsEndpoint) {
            let template = kind.template_prefix().unwrap_or_default();
            let own: Vec<_> = entries.iter().filter(|it| taken(it, "CREATE").is_superset(&versions(kind))).collect();
            assert!(!own.is_empty(), "no entry takes every version of {kind}");
            for entry in &own {
                let (name, condition) = (&entry["name"], condition(entry));
                // Annotations on the way to the template are looked at too, since a key there draws a warning.
                let read = prefixes(condition);
                assert!(read.contains("") && read.contains(template), "{name} reads {read:?} of a {kind}");
                assert!(read.iter().all(|prefix| template.starts_with(prefix)), "{name} reads {read:?} of a {kind}");
            }

            let path = format!(".{template}metadata.annotations[?k]").replace('.', ".?");
            let compares = |entry: &&Value| {
                taken(entry, "UPDATE").is_superset(&versions(kind))
                    && condition(entry).contains(&format!("object{path} != oldObject{path}"))
            };
            // These two are for new objects that a controller owns.
            let is_for_new = |entry: &Value| {
                ["owned-pods", "lenient-gateways"].iter().any(|it| entry["name"] == format!("{it}.nameplate.dev"))
            };
            assert!(own.iter().all(|entry| compares(entry) || is_for_new(entry)), "{kind}");

            // Hosts need no annotation, where a zone lists their source. A Gateway has none of its own.
            let takes_unannotated = own.iter().any(|entry| condition(entry).contains(" || !(object.?metadata."));
            let is_needed = match kind {
                Kind::Ingress => config.has_source(Source::Ingress),
                _ => kind.is_custom() && !matches!(kind, Kind::Gateway | Kind::ListenerSet),
            };
            assert_eq!(takes_unannotated, is_needed, "{kind} with {}", json!(config));
        }
    }
}

#[test]
fn every_condition_lists_exactly_the_keys_that_are_read() {
    for (config, rendered) in releases() {
        // The stamp is never trusted, but the webhook must see an edit to it in order to undo that.
        let expected: BTreeSet<_> = annotation::keys(&config).into_iter().chain([STAMP.into()]).collect();
        for entry in CONFIGURATION_KINDS.into_iter().flat_map(|kind| entries(&rendered, kind)) {
            let lists = key_lists(condition(entry));
            assert!(
                !lists.is_empty() || entry["name"] == "lenient-dnsendpoints.nameplate.dev",
                "{} lists no keys",
                entry["name"]
            );
            for listed in lists {
                let (missing, unread): (Vec<_>, Vec<_>) =
                    expected.symmetric_difference(&listed).partition(|key| expected.contains(*key));
                assert!(
                    missing.is_empty() && unread.is_empty(),
                    "{} lacks {missing:?} and has {unread:?}",
                    entry["name"]
                );
            }
        }
    }
}

#[test]
fn the_list_of_keys_has_none_that_the_rules_ignore_but_alias() {
    let config = Config::from_value(json!({"externalDnsAnnotations": true})).unwrap();
    let is_ignored = |key: &str| {
        let service =
            Object::read(Kind::Service, json!({"metadata": {"name": "a", "annotations": {key: "a"}}})).unwrap();
        let findings = admit(&config, &service, None, None);
        !annotation::is_ours(&config, key) || findings.iter().any(|finding| finding.rule.contains("is not supported"))
    };
    assert!(is_ignored("external-dns.kubernetes.io/unheard-of"));
    // `alias` is so often set that its warning is worth a call.
    let ignored: Vec<_> = annotation::keys(&config).into_iter().filter(|key| is_ignored(key)).collect();
    assert_eq!(ignored, ["external-dns.kubernetes.io/alias", "external-dns.alpha.kubernetes.io/alias"]);
}
