//! `nameplate check` on files, as people and tools run it.

use std::{
    fs,
    io::Write,
    path::Path,
    process::{Command, Stdio},
};

use serde_json::{Value, json};

const CASES: &str = include_str!("check/cases.yaml");
const CONFIG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/check/config.yaml");
const BAD_POD: &str =
    "apiVersion: v1\nkind: Pod\nmetadata:\n  name: db\n  annotations:\n    pod.beta.kubernetes.io/hostname: DB_0\n";

/// The exit status and the output of a run in `folder`.
fn run(folder: &Path, args: &[&str], input: &[u8]) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nameplate"));
    command.arg("check").args(args).current_dir(folder).env_remove("CLICOLOR_FORCE");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

fn text(input: &str) -> (i32, String) {
    run(Path::new("."), &["--config", CONFIG, "-"], input.as_bytes())
}

fn json(input: impl AsRef<[u8]>) -> Value {
    serde_json::from_str(&run(Path::new("."), &["--config", CONFIG, "-o", "json", "-"], input.as_ref()).1).unwrap()
}

fn column(rows: &Value, key: &str) -> Vec<Value> {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn each_case_gets_its_findings_and_its_exit_status() {
    for case in CASES.split("---\n").skip(1) {
        let expected = case.lines().next().unwrap().strip_prefix("# expect: ").unwrap();
        let findings = json(case)["findings"].take();
        let found = findings.as_array().unwrap().iter().map(|it| format!("{} {}", it["level"], it["check"]));
        assert_eq!(found.collect::<Vec<_>>().join(", ").replace('"', ""), expected.replace("nothing", ""), "{case}");
        assert_eq!(text(case).0, i32::from(expected.contains("deny")), "{case}");
    }
}

#[test]
fn a_finding_looks_like_a_compilers() {
    let expected = r#"<stdin>:6:38: error[hostname]: "DB_0" contains 'D', and a label may have only a-z, 0-9 and '-'
 6 |     pod.beta.kubernetes.io/hostname: DB_0
   |                                      ^^^^
   = in: Pod default/db, metadata.annotations[pod.beta.kubernetes.io/hostname]
   = fix: try "db-0"

Checked 1 object: 1 denial.
"#;
    assert_eq!(text(BAD_POD), (1, expected.into()));
    assert_eq!(text(""), (0, "Checked 0 objects: no findings.\n".into()));
}

#[test]
fn json_output_keeps_its_shape() {
    let finding = json!({
        "file": "<stdin>", "line": 6, "column": 38, "kind": "Pod", "namespace": "default", "name": "db",
        "check": "hostname", "level": "deny", "field": "metadata.annotations[pod.beta.kubernetes.io/hostname]",
        "value": "DB_0", "message": "\"DB_0\" contains 'D', and a label may have only a-z, 0-9 and '-'",
        "fix": "try \"db-0\"",
    });
    let summary = json!({"objects": 1, "denials": 1, "warnings": 0, "renames": 0, "errors": 0});
    assert_eq!(json(BAD_POD), json!({"findings": [finding], "renames": [], "errors": [], "summary": summary}));
}

#[test]
fn the_bad_entry_of_a_list_is_underlined() {
    let list = "dns.alpha.kubernetes.io/external: >-\n      ok.example.com,\n      xa_b.example.com, a_b.example.com";
    let pod = BAD_POD.replace("pod.beta.kubernetes.io/hostname: DB_0", list) + "spec: {hostNetwork: true}";
    let findings = &json(pod)["findings"];
    assert_eq!([column(findings, "line"), column(findings, "column")], [[8, 8], [7, 25]]);
}

#[test]
fn the_way_a_file_is_saved_does_not_matter() {
    let expected = json(CASES);
    let windows = format!("\u{FEFF}{}", CASES.replace('\n', "\r\n"));
    assert_eq!(json(&windows), expected);
    assert_eq!(json(windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()), expected);

    let cases: Vec<_> = CASES.split("---\n").skip(1).filter(|case| !case.contains("<<")).collect();
    let messages = |text: String| {
        let mut messages: Vec<_> = column(&json(text)["findings"], "message").iter().map(Value::to_string).collect();
        messages.sort();
        messages
    };
    let expected = messages(cases.join("---\n"));
    let objects: Vec<Value> = cases.iter().map(|case| serde_saphyr::from_str(case).unwrap()).collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    let stream = objects.iter().map(Value::to_string).collect::<Vec<_>>().join("\n");
    for text in [list.to_string(), format!("{list:#}"), stream, serde_saphyr::to_string(&list).unwrap()] {
        assert_eq!(messages(text), expected);
    }
}

#[test]
fn typed_lists_are_read_and_unknown_kinds_are_counted() {
    let item = json!({"metadata": {"annotations": {"pod.beta.kubernetes.io/hostname": "A"}}});
    assert_eq!(text(&json!({"apiVersion": "v1", "kind": "PodList", "items": [item]}).to_string()).0, 1);
    let others = "apiVersion: v1\nkind: Secret\n---\nkind: DaemonSet\n---\njust text\n---\n[1]";
    let expected = "Checked 0 objects: no findings.\nSkipped 2 objects of a kind that Nameplate does not read.\n";
    assert_eq!((text(others), &json(others)["summary"]["skipped"]), ((0, expected.into()), &json!(2)));
}

#[test]
fn an_annotated_object_that_cannot_be_judged_is_a_finding() {
    let template = json!({"metadata": {"annotations": {"pod.beta.kubernetes.io/hostname": "a"}}});
    for (version, kind, fix) in [
        ("apps/v1", "Deploymnet", "try apiVersion: apps/v1, kind: Deployment"),
        ("extensions/v1beta1", "Deployment", "try apiVersion: apps/v1, kind: Deployment"),
        ("serving.example.com/v1", "Service", "if it makes pods or Services, check those"),
    ] {
        let object =
            json!({"apiVersion": version, "kind": kind, "metadata": {"name": "a"}, "spec": {"template": template}});
        let finding = &json(object.to_string())["findings"][0];
        assert_eq!([&finding["kind"], &finding["level"], &finding["check"]], [kind, "warn", "no-effect"]);
        assert!(finding["fix"].as_str().unwrap().starts_with(fix), "{finding}");
        assert!(finding["message"].as_str().unwrap().ends_with("in it cannot be judged"), "{finding}");
    }
}

#[test]
fn a_subdomain_is_held_against_the_services_of_all_the_files() {
    let folder = tempfile::tempdir().unwrap();
    let pod = |name: &str, subdomain: &str| {
        BAD_POD.replace("name: db", &format!("name: {name}\n  labels: {{app: web}}")).replace("DB_0", "a")
            + &format!("    pod.beta.kubernetes.io/subdomain: {subdomain}\n---\n")
    };
    let pods = [pod("typo", "wbe"), pod("invalid", "WEB"), pod("right", "web"), pod("alone", "forgotten")];
    fs::write(folder.path().join("a.yaml"), pods.concat()).unwrap();
    let findings = || {
        let output: Value = serde_json::from_str(&run(folder.path(), &["-o", "json", "."], b"").1).unwrap();
        let rows = output["findings"].as_array().unwrap().iter();
        rows.map(|it| {
            format!("{} {} {} {:.9}", it["line"], it["name"], it["check"], it["fix"].as_str().unwrap()).replace('"', "")
        })
        .collect::<Vec<_>>()
    };
    assert_eq!(findings(), ["17 invalid subdomain try web"]);

    let service =
        "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {clusterIP: None, selector: {app: web}}}";
    fs::write(folder.path().join("b.yaml"), service).unwrap();
    assert_eq!(
        findings(),
        ["8 typo subdomain-service try web", "17 invalid subdomain try web", "35 alone subdomain-service try web"]
    );
}

#[test]
fn a_space_that_is_not_ascii_in_the_indentation_is_named() {
    for (plain, odd, place, name) in [
        ("  name", "\u{a0}\u{a0}name", "4:1", "a no-break space (U+00A0)"),
        ("  annotations", " \u{a0}annotations", "5:2", "a no-break space (U+00A0)"),
        ("    pod.beta", "\u{a0}\u{a0}\u{a0}\u{a0}pod.beta", "6:1", "a no-break space (U+00A0)"),
        ("    pod.beta", "  \u{3000}pod.beta", "6:3", "a Unicode space (U+3000)"),
    ] {
        let (code, output) = text(&BAD_POD.replace(plain, odd));
        assert!(
            code == 2 && output.starts_with(&format!("<stdin>:{place}: error: the indentation has {name}")),
            "{output}"
        );
    }
    assert_eq!(text(&format!("{}    note: |\n      \u{a0}text\n", BAD_POD.replace("DB_0", "a"))).0, 0);
}

#[test]
fn a_misspelt_kind_is_not_passed_over() {
    for kind in ["pod", "'Pod '", "Pod."] {
        let (code, output) = text(&BAD_POD.replace("Pod", kind));
        assert!(
            code == 2 && output.starts_with("<stdin>:2:7: error: Kubernetes spells this as apiVersion: v1, kind: Pod"),
            "{output}"
        );
    }
}

#[test]
fn an_annotation_that_is_not_text_gets_quote_it() {
    for (annotation, status, words) in [
        ("nameplate.dev/ttl: 60", 1, "fix: quote it: \"60\""),
        ("pod.beta.kubernetes.io/hostname: no", 1, "is a boolean to YAML"),
        ("nameplate.dev/hostname: {pod}", 1, "fix: quote it: '{pod}'"),
        ("dns.alpha.kubernetes.io/external: [a.example.com]", 1, "is a list to YAML"),
        ("dns.alpha.kubernetes.io/external: *.example.com", 2, "fix: quote it"),
        ("dns.alpha.kubernetes.io/external: {node}.example.com", 2, "fix: quote it"),
        ("nameplate.dev/ttl: {{ .Values.ttl }}", 2, "helm template"),
        ("prometheus.io/port: 9090", 0, "no findings"),
        ("nameplate.dev/ttl: !!str 60", 0, "no findings"),
    ] {
        let (code, output) = text(&BAD_POD.replace("pod.beta.kubernetes.io/hostname: DB_0", annotation));
        assert!(code == status && output.contains(words), "{annotation}: {code}\n{output}");
    }
}

#[test]
fn a_field_of_the_wrong_type_is_pointed_at() {
    for (value, cause) in [("'3'", "string \"3\""), ("[3]", "sequence"), ("{a: 3}", "map"), ("1.5", "`1.5`")] {
        let (code, output) =
            text(&format!("apiVersion: apps/v1\nkind: Deployment\nspec:\n  replicas: {value}\n  z: 1"));
        assert!(code == 2 && output.starts_with("<stdin>:4:13: error: cannot read this Deployment"), "{output}");
        assert!(output.contains(&format!("{cause}, expected a whole number")), "{output}");
    }
}

#[test]
fn a_broken_file_hides_no_finding_in_the_others() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    for (name, bytes) in [
        ("a/broken.yaml", &b"a: [\n"[..]),
        ("a/latin1.yaml", b"# caf\xe9\n"),
        ("b/pod.YML", BAD_POD.as_bytes()),
        ("b/notes.txt", b"a: ["),
        (".git/hidden.yaml", b"a: ["),
    ] {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), bytes).unwrap();
    }
    std::os::unix::fs::symlink("..", root.join("b/loop")).unwrap();
    fs::File::create(root.join("huge.json")).unwrap().set_len((128 << 20) + 1).unwrap();

    let (code, output) = run(root, &["-o", "json", "-n", "shop", ".", "missing.yaml", "b/pod.YML"], b"");
    let output: Value = serde_json::from_str(&output).unwrap();
    assert_eq!(code, 2);
    assert_eq!(
        column(&output["errors"], "file"),
        ["./a/broken.yaml", "./a/latin1.yaml", "./huge.json", "missing.yaml"]
    );
    let causes = ["invalid YAML", "line 1 is not valid UTF-8", "larger than 128 MiB", "No such file"];
    for (message, cause) in column(&output["errors"], "message").iter().zip(causes) {
        assert!(message.as_str().unwrap().contains(cause), "{message}");
    }
    assert_eq!(
        [column(&output["findings"], "file"), column(&output["findings"], "namespace")],
        [["./b/pod.YML"], ["shop"]]
    );
}

#[test]
fn nothing_from_a_file_acts_on_the_terminal() {
    let escaped = BAD_POD.replace("DB_0", "\"\\e[2J\" # \u{202e}").replace("name: db", "name: \"\\e[2J\"");
    for input in [escaped, "a: [\x1b[2J\u{9b}".into()] {
        let (code, output) = text(&input);
        assert!(code != 0 && !output.contains(['\x1b', '\u{9b}', '\u{202e}']), "{output:?}");
    }
}

#[test]
fn a_route_is_never_passed_over_in_silence_and_is_judged_under_its_namespaces_labels() {
    let route = include_str!("../examples/gateway/route.yaml");
    let (status, output) = text(route);
    assert!(status == 0 && output.ends_with("a zone that lists: gateway.\n"), "{output}");

    let folder = tempfile::tempdir().unwrap();
    let policies = json!([{"namespaceSelector": "tier=public", "allowedNames": ["example.com"]}, {"allowedNames": []}]);
    let config =
        json!({"zones": [{"name": "example.com", "sources": ["gateway"], "builtin": {}}], "policies": policies});
    fs::write(folder.path().join("config.json"), config.to_string()).unwrap();
    let check = |tier: &str| {
        let namespace =
            format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: default, labels: {{tier: {tier}}}}}}}");
        run(folder.path(), &["--config", "config.json", "-"], format!("{route}---\n{namespace}").as_bytes())
    };
    assert_eq!(check("public").0, 0, "{}", check("public").1);
    assert!(check("private").1.contains("<stdin>:7:15: error[name-allowed]"), "{}", check("private").1);
}
