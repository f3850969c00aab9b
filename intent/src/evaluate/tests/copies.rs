//! New pods that arrive with a stamp, and pods that will not call themselves what they ask for.

use proptest::prelude::*;

use super::*;
use crate::{
    annotation::{HOSTNAME, HOSTNAME_PATTERN, STAMP, SUBDOMAIN},
    stamp::{Edit, edits},
};

/// The pod as the mutating webhook leaves it.
fn mutated(pod: Manifest, old: Option<&Manifest>) -> Manifest {
    let old = old.map(Manifest::object);
    edits(&Config::default(), &pod.object(), old.as_ref(), 0).into_iter().fold(pod, |mut pod, edit| match edit {
        Edit::Add { path, value } => match path.strip_prefix("/spec/") {
            Some(field) => pod.spec(field, value),
            None => pod.with(STAMP, &value),
        },
        Edit::Remove { .. } => {
            pod.json["metadata"]["annotations"].as_object_mut().unwrap().remove(STAMP);
            pod
        }
    })
}

fn fields(pod: &Manifest) -> [&str; 2] {
    ["hostname", "subdomain"].map(|field| pod.json["spec"][field].as_str().unwrap_or_default())
}

#[test]
fn a_copy_a_restored_pod_and_one_whose_annotations_were_rewritten_are_stamped_anew() {
    let original = mutated(pod().with(HOSTNAME_PATTERN, "{pod}").with(SUBDOMAIN, "a"), None);
    let renamed = mutated(original.clone().with(HOSTNAME_PATTERN, "x-{pod}").with(SUBDOMAIN, "b"), Some(&original));
    assert_eq!([fields(&original), fields(&renamed)], [["web", "a"]; 2]);
    for (copy, expected) in [
        (original.clone().set("metadata.name", "debug"), ["debug", "a"]),
        (original.with(SUBDOMAIN, "mesh"), ["web", "mesh"]),
        (renamed, ["x-web", "b"]),
    ] {
        copy.passes();
        let stamped = mutated(copy, None);
        assert_eq!(fields(&stamped), expected);
        stamped.passes();
    }
}

#[test]
fn a_stamp_of_another_name_or_on_a_template_excuses_nothing() {
    let stamp = |hostname: &str| json!({"v": 1, "hostname": hostname}).to_string();
    let conflict = |object: Manifest| object.with(HOSTNAME, "a").spec("hostname", "b");
    for refused in [
        conflict(pod()).with(STAMP, &stamp("c")),
        conflict(pod()).with(STAMP, "{"),
        conflict(manifest(Kind::Deployment, "web")).with(STAMP, &stamp("b")),
    ] {
        refused.gets("deny field-conflict", "spec.hostname, which is \"b\"");
    }
    let of_set = conflict(pod()).owned_by("StatefulSet").with(STAMP, &stamp("b"));
    assert_eq!(fields(&mutated(of_set, None)), ["b", ""]);
}

#[test]
fn a_copy_that_has_lost_its_node_keeps_its_hostname() {
    let original = mutated(pod().with(HOSTNAME_PATTERN, "{node}").spec("nodeName", "n1"), None);
    let copy = mutated(original.spec("nodeName", ""), None);
    assert_eq!(fields(&copy), ["n1", ""]);
    copy.gets("warn no-effect", "keeps the hostname \"n1\"");
    let renamed = pod().with(HOSTNAME_PATTERN, "{node}").with(STAMP, r#"{"v":1,"hostname":"n1"}"#);
    renamed.spec("hostname", "first").gets("warn no-effect", "keeps the hostname \"first\"");
}

#[test]
fn a_pod_that_will_call_itself_something_else_is_warned_and_still_stamped() {
    let strict = config(json!({"checks": {"no-effect": "deny"}}));
    let named = || pod().with(HOSTNAME, "a").with(SUBDOMAIN, "b");
    for (pod, expected, words) in [
        (
            named().spec("hostNetwork", true),
            "warn no-effect",
            "keeps the node's hostname; keep it only for cluster DNS",
        ),
        (named().spec("hostnameOverride", "x.test"), "warn field-conflict", "calls itself \"x.test\""),
    ] {
        pod.gets(expected, words);
        assert_eq!(verdict(&pod.created(&strict)), expected);
        assert_eq!(fields(&mutated(pod, None)), ["a", "b"]);
    }
    named().spec("hostnameOverride", "a").passes();
}

proptest! {
    #![proptest_config(crate::annotation::seeded())]

    /// Our own stamp never makes a conflict pass, however often the API server calls the webhook.
    #[test]
    fn a_pod_is_refused_after_mutation_exactly_if_its_author_made_a_conflict(values in prop::array::uniform4("[ab]?")) {
        let mut pod = pod();
        for (key, field, asked, given) in [(HOSTNAME, "hostname", &values[0], &values[1]), (SUBDOMAIN, "subdomain", &values[2], &values[3])] {
            pod = if asked.is_empty() { pod } else { pod.with(key, asked) }.spec(field, &**given);
        }
        let conflicts = |pod: &Manifest| verdict(&pod.created(&Config::default())).matches("field-conflict").count();
        let once = mutated(pod.clone(), None);
        prop_assert_eq!(conflicts(&once), conflicts(&pod));
        prop_assert_eq!(mutated(once.clone(), None).json, once.json);
    }
}
