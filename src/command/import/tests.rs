use nameplate_intent::Config;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{
    convert,
    input::{Input, parse},
    values::Values,
};

const AWS: &str = "--provider=aws --source=ingress --domain-filter=example.com";
const SECRET: &str = "hunter2hunter2";

struct Imported {
    text: String,
    values: Value,
    differences: Vec<String>,
}

fn deployment(name: &str, container: &Value) -> Value {
    let mut main = json!({"name": "external-dns", "image": "registry.k8s.io/external-dns/external-dns:v0.21.0"});
    main.as_object_mut().unwrap().extend(container.as_object().unwrap().clone());
    json!({"kind": "Deployment", "metadata": {"name": name, "namespace": "dns"}, "spec": {"template": {"spec": {"containers": [main]}}}})
}

fn with_args(args: &str) -> Value {
    deployment("a", &json!({"args": args.split(' ').collect::<Vec<_>>()}))
}

/// Whatever goes in, what comes out is valid for the chart and for the controller.
fn import(objects: &[Value]) -> Imported {
    let mut values = Values::new("nameplate-system", "");
    nameplate_core::testing::block_on(convert(&Input::of(objects.into()), false, &mut values)).unwrap();
    let text = values.render().unwrap();
    let parsed = parse(&text).unwrap().remove(0);
    Config::from_value(parsed["config"].clone()).unwrap_or_else(|error| panic!("{error}: {text}"));
    let schema = serde_json::from_str(include_str!("../../../charts/nameplate/values.schema.json")).unwrap();
    jsonschema::validate(&schema, &parsed).unwrap_or_else(|error| panic!("{error}: {text}"));
    let differences: Vec<_> =
        text.lines().filter_map(|line| line.strip_prefix("# DIFFERS: ")).map(String::from).collect();
    assert_eq!(differences.len(), values.differences());
    Imported { text, values: parsed, differences }
}

fn zones(objects: &[Value]) -> Value {
    let mut imported = import(objects);
    assert_eq!(imported.differences, [""; 0]);
    imported.values["config"]["zones"].take()
}

#[test]
fn every_spelling_of_a_flag_gives_the_same_values() {
    let plain =
        zones(&[with_args(&format!("{AWS} --source=service --txt-owner-id=prod --publish-host-ip --txt-prefix=-x"))]);
    let zone = json!({
        "name": "example.com", "sources": ["ingress", "annotations"], "ttl": 300, "route53": {"routingPolicies": true},
        "adopt": [{"from": "external-dns:prod", "txtPrefix": "-x"}], "serviceAddresses": {"hostIP": true},
    });
    assert_eq!(plain, json!([zone]));
    let env = |pairs: &[(&str, &str)]| {
        pairs.iter().map(|(name, value)| json!({"name": name, "value": value})).collect::<Value>()
    };
    let spaced = "--provider aws --source ingress --source service --domain-filter Example.COM. --publish-host-ip --txt-owner-id prod --txt-prefix=-x --no-dry-run";
    let variables = [
        ("EXTERNAL_DNS_PROVIDER", "aws"),
        ("EXTERNAL_DNS_SOURCE", "ingress\nservice\n"),
        ("EXTERNAL_DNS_DOMAIN_FILTER", "example.com"),
        ("EXTERNAL_DNS_PUBLISH_HOST_IP", "1"),
        ("EXTERNAL_DNS_TXT_OWNER_ID", "loses"),
        ("EXTERNAL_DNS_TXT_PREFIX", "-x"),
        ("OWNER", "od"),
    ];
    let from_map = json!({"kind": "ConfigMap", "metadata": {"name": "m"}, "data": serde_json::Map::from_iter(variables.map(|(name, value)| (name.into(), value.into())))});
    for objects in [
        vec![with_args(spaced)],
        vec![deployment("a", &json!({"env": env(&variables), "args": ["--txt-owner-id=pr$(OWNER)"]}))],
        vec![
            deployment("a", &json!({"envFrom": [{"configMapRef": {"name": "m"}}], "args": ["--txt-owner-id=prod"]})),
            from_map,
        ],
        vec![deployment(
            "a",
            &json!({"command": ["/bin/sh", "-c"], "args": [format!("exec external-dns \\\n  {spaced}")]}),
        )],
    ] {
        assert_eq!(zones(&objects), plain, "{objects:?}");
    }
}

#[test]
fn each_flag_in_common_use_has_its_key() {
    for (flags, key, expected) in [
        ("--source=service --publish-internal-services", "serviceAddresses", json!({"clusterIP": true})),
        ("--source=service --always-publish-not-ready-addresses", "serviceAddresses", json!({"notReady": true})),
        ("--source=service --no-exclude-unschedulable", "serviceAddresses", json!({"cordonedNodes": true})),
        ("--source=service --expose-internal-ipv6", "serviceAddresses", json!({"internalIPv6": true})),
        ("--source=service --service-type-filter=NodePort", "serviceTypes", json!(["NodePort"])),
        ("--source=pod", "serviceTypes", json!([])),
        ("--ignore-ingress-tls-spec", "ingressHosts", json!(["rules"])),
        ("--ignore-ingress-rules-spec", "ingressHosts", json!(["tls"])),
        ("--ignore-ingress-rules-spec --ignore-ingress-tls-spec", "ingressHosts", json!([])),
        ("--exclude-domains=a.example.com", "domains", json!({"except": ["a.example.com"]})),
        (
            r"--regex-domain-filter=^a.*\.com$ --exclude-domains=a.example.com",
            "domains",
            json!({"matching": r"^a.*\.com$"}),
        ),
        (
            "--target-net-filter=10.0.0.0/8 --exclude-target-net=10.1.0.0/16",
            "networks",
            json!({"only": ["10.0.0.0/8"], "except": ["10.1.0.0/16"]}),
        ),
        ("--default-targets=cdn.test --force-default-targets", "target", json!(["cdn.test"])),
        ("--default-targets=cdn.test", "target", Value::Null),
        ("--managed-record-types=A --managed-record-types=CNAME", "families", json!(["ipv4"])),
        ("--source=gateway-httproute --gateway-namespace=infra", "gateways", json!(["infra/*"])),
        ("--namespace=no", "namespaces", json!(["no"])),
        ("--label-filter=dns!=off", "labelSelector", json!("dns!=off")),
        ("--min-ttl=2m", "ttl", json!("2m")),
        ("--zone-id-filter=/hostedzone/Z1", "route53", json!({"routingPolicies": true, "zoneId": "Z1"})),
    ] {
        assert_eq!(zones(&[with_args(&format!("{AWS} {flags}"))])[0][key], expected, "{flags}");
    }
    let further = ["A", "AAAA", "CNAME", "MX"].map(|kind| format!("--managed-record-types={kind}")).join(" ");
    let config = &import(&[with_args(&format!("{AWS} --policy=upsert-only {further}"))]).values["config"];
    assert_eq!(
        (&config["deletion"]["approval"], &config["zones"][0]["adopt"][0]["types"]),
        (&json!("always"), &json!(["MX"]))
    );
    assert_eq!(config["policies"], json!([{"allowedTypes": ["A", "AAAA", "CNAME", "MX"]}]));
}

#[test]
fn an_older_version_keeps_the_addresses_that_it_published() {
    let addresses = |tag: &str| {
        let container = json!({"image": format!("mirror.test:5000/external-dns:{tag}"), "args": ["--provider=aws", "--source=service", "--domain-filter=a.test"]});
        zones(&[deployment("a", &container)])[0]["serviceAddresses"].take()
    };
    let expected = [json!({"cordonedNodes": true, "internalIPv6": true}), json!({"cordonedNodes": true}), Value::Null];
    assert_eq!(["v0.18.0", "0.20.1-debian-12", "latest"].map(addresses), expected);
}

#[test]
fn what_cannot_be_carried_over_is_told_with_its_effect() {
    for (flags, start, effect) in [
        ("--fqdn-template={{.Name}}.example.com", "--fqdn-template:", "only the names that it asks for"),
        ("--source=skipper-routegroup", "--source=skipper-routegroup:", "is not read"),
        ("--registry=noop", "--registry:", "any unmarked record"),
        ("--policy=create-only", "--policy:", "follow their objects"),
        ("--aws-zone-type=public", "--aws-zone-type:", "--discover"),
        ("--label-filter=a>b", "The key labelSelector of example.com:", "left out"),
        ("--from-the-future\n\u{1b}[2J=1", r"--from-the-future\n\u{1b}[2J:", "no counterpart"),
    ] {
        let differences = import(&[with_args(&format!("{AWS} {flags}"))]).differences;
        assert!(
            matches!(&differences[..], [only] if only.starts_with(start) && only.contains(effect)),
            "{flags}: {differences:?}"
        );
    }
    assert!(import(&[with_args("--provider=aws --source=ingress")]).differences[0].contains("--discover"));
}

#[test]
fn several_installations_share_a_zone_or_get_one_each() {
    let rfc2136 = |key: &str, more: &str| {
        with_args(&format!(
            "--provider=rfc2136 --rfc2136-host=ns1 --rfc2136-zone=example.com --rfc2136-tsig-keyname={key} --rfc2136-tsig-secret=AA== {more}"
        ))
    };
    let joined =
        zones(&[rfc2136("k", "--source=ingress --txt-owner-id=a"), rfc2136("k", "--source=crd --txt-owner-id=b")]);
    assert_eq!((&joined[0]["sources"], &joined[1]), (&json!(["ingress", "dnsendpoints"]), &Value::Null));
    assert_eq!(joined[0]["adopt"], json!([{"from": "external-dns:a"}, {"from": "external-dns:b"}]));

    let parts = zones(
        &["a.example.com", ".b.example.com"].map(|it| rfc2136("k", &format!("--source=ingress --domain-filter={it}"))),
    );
    assert_eq!(parts[0]["domains"], json!({"only": ["a.example.com", "*.b.example.com"]}));

    let views = zones(&[rfc2136("outside", "--source=ingress"), rfc2136("inside", "--source=ingress")]);
    assert_eq!((&views[0]["id"], &views[1]["id"]), (&Value::Null, &json!("example.com-2")));

    let crossed = import(&[rfc2136("k", "--source=ingress --namespace=a"), rfc2136("k", "--source=crd --namespace=b")]);
    assert!(crossed.differences[0].ends_with("with other namespaces, sources."), "{:?}", crossed.differences);
}

#[test]
fn no_secret_is_printed_wherever_it_stands() {
    let rfc2136 = [
        "--provider=rfc2136",
        "--source=ingress",
        "--rfc2136-host=ns1",
        "--rfc2136-zone=a.test",
        "--rfc2136-tsig-keyname=k",
    ];
    let with =
        |more: &[&str], env: Value| deployment("a", &json!({"args": ([&rfc2136[..], more].concat()), "env": env}));
    let env = |name: &str| json!([{"name": name, "value": SECRET}]);
    let sidecar = |container: Value| {
        let mut object = with_args("--provider=webhook --source=ingress --domain-filter=a.test");
        object["spec"]["template"]["spec"]["containers"].as_array_mut().unwrap().insert(0, container);
        object
    };
    let as_sidecar = |args: Value, env: Value| {
        sidecar(json!({"name": "hook", "image": "external-dns-hook:1", "args": args, "env": env}))
    };
    for object in [
        with(&[&format!("--rfc2136-tsig-secret={SECRET}")], json!([])),
        with(&["--rfc2136-tsig-secret", SECRET], json!([])),
        with(&["--rfc2136-tsig-secret=$(S)"], env("S")),
        with(&[], env("EXTERNAL_DNS_RFC2136_TSIG_SECRET")),
        deployment("a", &json!({"args": AWS.split(' ').collect::<Vec<_>>(), "env": env("AWS_SECRET_ACCESS_KEY")})),
        deployment(
            "a",
            &json!({"args": ["--provider=cloudflare", "--source=ingress", "--domain-filter=a.test"], "env": env("CF_API_TOKEN")}),
        ),
        with_args(&format!("--provider=pdns --source=ingress --domain-filter=a.test --pdns-api-key={SECRET}")),
        as_sidecar(json!([]), env("API_TOKEN")),
        as_sidecar(json!([]), json!([{"name": "URL", "value": format!("https://me:{SECRET}@dns.test")}])),
        as_sidecar(json!([]), json!([{"name": "X", "value": SECRET.repeat(2)}])),
        as_sidecar(json!([format!("--api-key={SECRET}")]), json!([])),
        as_sidecar(json!(["--password", SECRET]), json!([])),
    ] {
        let text = import(std::slice::from_ref(&object)).text;
        assert!(!text.contains(SECRET) && text.contains("create secret generic imported-1-"), "{object}: {text}");
    }
    assert!(!import(&[with_args(&format!("{AWS} --unknown-token={SECRET}"))]).text.contains(SECRET));
    assert!(!format!("{:#}", parse(&format!("a: [{SECRET}")).unwrap_err()).contains(SECRET));
}

#[test]
fn a_sidecar_comes_along_with_its_secrets_its_volumes_and_its_zones() {
    let mut object = with_args("--provider=webhook --source=ingress");
    let token = json!({"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "api", "key": "token"}}});
    let env = json!([{"name": "DOMAIN_FILTER", "value": "a.test, b.test"}, token]);
    let pod = &mut object["spec"]["template"]["spec"];
    let hook = json!({"name": "hook", "image": "hook:1", "env": env, "volumeMounts": [{"name": "config", "mountPath": "/etc/hook"}]});
    pod["containers"].as_array_mut().unwrap().push(hook);
    pod["volumes"] = json!([{"name": "config", "configMap": {"name": "hook"}}]);

    let Imported { text, values, differences } = import(&[object]);
    let controller = &values["controller"];
    assert_eq!(
        (&controller["sidecars"][0]["env"], &controller["adminPort"], differences.len()),
        (&env, &json!(8081), 0)
    );
    assert_eq!(controller["volumes"], json!([{"name": "imported-config", "configMap": {"name": "hook"}}]));
    assert_eq!(values["config"]["zones"][1]["externalDnsWebhook"], json!({"url": "http://127.0.0.1:8888"}));
    assert!(text.contains("-n dns patch secret/api ") && text.contains("-n dns patch configmap/hook "), "{text}");
}

#[test]
fn a_clouds_identity_and_the_place_of_its_zones_come_from_the_objects_beside_it() {
    let mut object =
        with_args("--provider=azure-private-dns --source=ingress --domain-filter=a.test --azure-resource-group=flag");
    let pod = &mut object["spec"]["template"];
    pod["metadata"]["labels"] = json!({"azure.workload.identity/use": "true", "app": "x"});
    pod["spec"]["volumes"] = json!([{"name": "azure", "secret": {"secretName": "azure"}}]);
    pod["spec"]["containers"][0]["volumeMounts"] = json!([{"name": "azure", "mountPath": "/etc/kubernetes"}]);
    let file = json!({"subscriptionId": "s", "resourceGroup": "file"}).to_string();
    let secret = json!({"kind": "Secret", "metadata": {"name": "azure"}, "stringData": {"azure.json": file}});
    let annotations = json!({"azure.workload.identity/client-id": "c"});
    let account = json!({"kind": "ServiceAccount", "metadata": {"name": "default", "annotations": annotations}});

    let values = import(&[object, secret, account]).values;
    assert_eq!(
        values["config"]["zones"][0]["azure"],
        json!({"subscriptionId": "s", "resourceGroup": "flag", "private": true})
    );
    let expected =
        json!({"podLabels": {"azure.workload.identity/use": "true"}, "serviceAccount": {"annotations": annotations}});
    assert_eq!(values["controller"], expected);
}

#[test]
fn dns_controller_is_replaced_where_it_runs() {
    let args = [
        "--watch-ingress=false",
        "--dns=aws-route53",
        "--zone=example.com",
        "--zone=*/Z1",
        "--internal-ipv4",
        "--zone=*/*",
        "-v=2",
    ];
    let env = json!([{"name": "KUBERNETES_SERVICE_HOST", "value": "127.0.0.1"}]);
    let mut object = deployment(
        "dns-controller",
        &json!({"name": "c", "image": "registry.k8s.io/kops/dns-controller:1.34.0", "args": args, "env": env}),
    );
    object["spec"]["template"]["spec"]["hostNetwork"] = true.into();

    let Imported { values, differences, .. } = import(&[object]);
    let zone = json!({"name": "example.com", "sources": ["annotations"], "families": ["ipv4"], "adopt": [{"from": "unmarked"}], "route53": {"zoneId": "Z1"}});
    assert_eq!((&values["config"], differences.len()), (&json!({"zones": [zone]}), 0));
    assert_eq!(values["controller"], json!({"hostNetwork": true, "replicas": 1, "adminPort": 8053, "env": env}));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(18), ..ProptestConfig::default() })]

    #[test]
    fn any_value_of_any_flag_gives_values_that_install(
        provider in prop::sample::select(&["aws", "google", "cloudflare", "rfc2136", "webhook", "azure", "ovh"][..]),
        flags in prop::collection::vec((prop::sample::select(&[
            "source", "domain-filter", "zone-id-filter", "namespace", "label-filter", "min-ttl", "txt-prefix", "txt-suffix",
            "txt-owner-id", "target-net-filter", "default-targets", "regex-domain-filter", "gateway-name", "google-project",
            "rfc2136-host", "rfc2136-tsig-keyname", "managed-record-types", "service-type-filter", "aws-assume-role",
        ][..]), "[ -~é\n\u{1b}]{0,6}|a\\.test|no|1e3|~"), 0..8),
    ) {
        let args = flags.iter().map(|(flag, value)| format!("--{flag}={value}"));
        let args: Vec<_> = args.chain([format!("--provider={provider}"), "--domain-filter=example.com".into()]).collect();
        let text = import(&[deployment("a", &json!({"args": args}))]).text;
        prop_assert!(!text.contains('\u{1b}'), "{text}");
    }
}
