//! `doctor`: each part is broken on purpose.

use super::*;

const CONFIGURATION: &str = "nameplate.nameplate-system";

/// Waits until `doctor` sees a change that takes a moment to reach the API server's caches or the node's rules.
#[track_caller]
fn await_link(kube: &Kube, area: &str, words: &[&str]) {
    let run = || kube.nameplate(format!("doctor --only {area} -o json"));
    let _ = eventually(&format!("{words:?}"), run, |output| links(output).iter().any(|link| is_like(link, words)));
}

#[test]
fn passes_a_sound_release_and_leaves_nothing_behind() {
    let cluster = Cluster::shared();
    await_link(&cluster, "leader", &["ok lease"]);
    let output = cluster.nameplate("doctor -o json");
    assert_sound(&output);
    for step in
        ["controller", "webhook", "validate", "mutate", "serving", "lease", "watches", "built-in", "pages", "kubelets"]
    {
        assert_link(&output, &[&format!("ok {step}")]);
    }
    assert!(!links(&output).iter().any(|link| link.starts_with("unchecked")), "{output:?}");
    assert_eq!((cluster.list("pod"), cluster.list("podtemplate")), (vec![], vec![]));
    assert_broken(&cluster.nameplate("doctor -n default -o json"), &["controller", "no pod in the namespace default"]);
}

#[test]
fn names_each_fault_of_a_release() {
    let cluster = Cluster::exclusive();
    let release = cluster.release();

    // As behind a firewall: the pods are ready, and the API server's calls go to a port that is closed.
    let target = |port: Value| {
        release.patch(
            "service/nameplate-webhook",
            json!({"spec": {"ports": [{"name": "https", "port": 443, "targetPort": port}]}}),
        )
    };
    target(json!(9444)).ok();
    release.kubectl("rollout restart deployment/nameplate-webhook").ok();
    release.kubectl("rollout status deployment/nameplate-webhook --timeout=3m").ok();
    let words = ["broken validate", "not being called", "failed calling webhook", "port 9443", "webhook.port"];
    await_link(&cluster, "webhook", &words);

    // Under Ignore, nothing else shows it.
    let kind = "validatingwebhookconfiguration";
    let ignoring = cluster.get(&format!("{kind}/{CONFIGURATION}")).to_string().replace("\"Fail\"", "\"Ignore\"");
    cluster.kubectl_with("replace -f -", ignoring).ok();
    await_link(&cluster, "webhook", &["broken validate", "not being called", "passed unseen", "webhook.port"]);
    target(json!("https")).ok();
    await_link(&cluster, "webhook", &["ok validate"]);

    cluster.delete("clusterrolebinding/nameplate-controller.nameplate-system");
    await_link(&cluster, "rbac", &["broken controller", "list pods", "patch pods/status", "helm upgrade"]);
    cluster.scale("controller", 0);
    await_link(&cluster, "leader", &["broken lease", "no controller leads"]);
    cluster.scale("webhook", 0);
    await_link(&cluster, "webhook", &["broken mutate", "get a webhook pod ready"]);
    let wipe = r#"[{"op":"remove","path":"/webhooks/0/clientConfig/caBundle"}]"#;
    cluster.kubectl(["patch", kind, CONFIGURATION, "--type=json", "-p", wipe]).ok();
    await_link(&cluster, "certificate", &["broken caBundle"]);
    cluster.delete(&format!("{kind}/{CONFIGURATION}"));
    await_link(&cluster, "webhook", &["broken configuration", "no validating"]);

    cluster.address_node_by_name();
    await_link(&cluster, "nodes", &["broken kubelets", "cannot resolve", NODE_NAME, "add the source nodes"]);
}

#[test]
fn names_a_missing_secret_while_the_old_pods_are_still_ready() {
    let cluster = Cluster::exclusive();
    let release = cluster.release();
    cluster.helm(["upgrade", RELEASE, &chart(), "--reuse-values", "--set=secrets={tsig}"]).ok();
    let words = ["broken controller", "the Secret tsig is missing, so nameplate-controller-", "`secrets`"];
    await_link(&cluster, "pods", &words);

    // Someone who may not read Secrets, as `helm test` may not, has the kubelet's word.
    release.kubectl("create role reader --verb=list --resource=pods,services,configmaps,events").ok();
    release
        .kubectl(format!("create rolebinding reader --role=reader --serviceaccount={RELEASE_NAMESPACE}:default"))
        .ok();
    let reader = as_account(&release, nameplate("doctor --only pods -o json"));
    let is_named = |output: &Output| output.code == Some(1) && links(output).iter().any(|link| is_like(link, &words));
    let _ = eventually("the Secret to be named", || reader.run(), is_named);

    release.put([Object::new("Secret", "tsig")]);
    assert_sound(&cluster.nameplate("doctor --only pods -o json"));
}

#[test]
fn names_each_fault_of_a_zone_and_its_ledger() {
    let (plane, bind) = (Plane::new(), NameServer::bind(&[ZONE, "example.net"]).grant(&["example.com"]).start());
    let controller = Controller::run(&plane, &config(&bind, "ttl: 60"));
    plane.put([balancer("shop", "shop.example.com", "192.0.2.10")]);
    await_reason(&plane, "service/shop", "Published");
    let doctor = |config: &str| Controller::new(&plane, config).cli("doctor --only zones,ledger -o json");
    let before = bind.dump(ZONE);
    let output = controller.cli("doctor --only zones,ledger -o json");
    assert_sound(&output);
    assert_link(&output, &["ok rights", "zone corp"]);
    assert_eq!(bind.dump(ZONE), before);

    let output = doctor(&format!("zones: [{}]", bind.zone("example.net", "")));
    assert_broken(&output, &["rights ZoneUnavailable", "does not let the key"]);
    assert_link(&output, &["warning retired", "zone corp", "shop.example.com", "sources: []"]);
    assert_broken(
        &doctor(&format!("zones: [{}]", bind.zone("example.org", ""))),
        &["reach", "does not serve the zone"],
    );

    let page = |text: &str| {
        Object::new("ConfigMap", "nameplate-ledger-x").label("nameplate.dev/ledger", "x").set("/data/page.json", text)
    };
    plane.release().put([page("{\"v\": 1, ")]);
    assert_broken(&doctor(""), &["pages", "damaged", "delete configmap nameplate-ledger-x"]);
    plane.release().put([page("{\"v\": 2}")]);
    assert_broken(&doctor(""), &["pages", "format version is 2"]);
}

#[test]
fn says_of_nodes_when_dns_is_not_the_cure() {
    let plane = Plane::new();
    plane.put([
        Object::node("i-0abc", &[("InternalIP", "192.0.2.1"), ("Hostname", "ip-192-0-2-1.ec2.internal")]),
        Object::node("localhost", &[("InternalIP", "192.0.2.2")]),
        Object::node("new", &[("Hostname", "new")]),
    ]);
    let output = Controller::new(&plane, "zones: [{name: example.com, sources: [nodes], builtin: {}}]")
        .cli("doctor --only nodes -o json");
    assert_link(&output, &["warning names", "Node i-0abc has Hostname ip-192-0-2-1.ec2.internal"]);
    assert_link(
        &output,
        &["warning resolve", "no zone can publish it: ip-192-0-2-1.ec2.internal", "DNS is not the cure"],
    );
    assert_link(&output, &["warning resolve", "not from here: i-0abc", "names --problems"]);
    assert_link(&output, &["warning resolve", "localhost is 127.0.0.1"]);
    assert_link(&output, &["warning addresses", "new", "DNS is not the cure"]);
}
