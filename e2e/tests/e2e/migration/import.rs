//! From external-dns's Deployment to adopted names, with nothing but what `nameplate import` prints.

use std::{fs, time::Duration};

use super::*;

const ANSWERS: &[Answer] = &[
    ("web", "A", &["192.0.2.1"]),
    ("cdn", "CNAME", &["lb.test."]),
    ("shop", "A", &["192.0.2.2"]),
    ("old.legacy", "A", &["198.51.100.2"]),
    ("theirs", "A", &["198.51.100.1"]),
];

fn deployment(args: &[String], env: &Value) -> Object {
    let container = json!({
        "name": "external-dns", "image": "external-dns/external-dns:v0.21.0", "imagePullPolicy": "Never",
        "args": args, "env": env,
    });
    Object::workload("Deployment", "external-dns").set_in_template("/spec/containers", json!([container]))
}

#[test]
fn the_values_install_as_they_are_and_adopt_the_names_with_no_failed_lookup() {
    let (cluster, bind) = (Cluster::empty(), NameServer::bind(&[ZONE]).for_pods().start());
    fill(&bind, ANSWERS, 300);
    mark(&bind, "prod", &["txt.a-web", "txt.cname-cdn", "txt.a-shop"]);
    mark(&bind, "staging", &["txt.a-theirs"]);
    let (hostname, server) = (format!("{OLD}/hostname"), bind.proxy().address());
    let key = fs::read_to_string(bind.key_file()).unwrap();
    let secret = key.split_once("secret \"").unwrap().1.split('"').next().unwrap();
    let args = format!(
        "--source=service --source ingress --provider=rfc2136 --rfc2136-host={} --rfc2136-port {} --rfc2136-zone={ZONE} \
         --rfc2136-tsig-keyname=nameplate --rfc2136-tsig-secret-alg=hmac-sha256 --rfc2136-tsig-axfr --rfc2136-min-ttl=5m \
         --exclude-domains=legacy.{ZONE} --txt-prefix=txt. --namespace={} --interval=1m",
        server.ip(),
        server.port(),
        cluster.namespace()
    );
    let env = json!([
        {"name": "EXTERNAL_DNS_TXT_OWNER_ID", "value": "prod"},
        {"name": "EXTERNAL_DNS_RFC2136_TSIG_SECRET", "valueFrom": {"secretKeyRef": {"name": "tsig", "key": "secret"}}},
    ]);
    cluster.put([
        Object::new("Secret", "tsig").set("/stringData/secret", secret),
        deployment(&args.into_args(), &env),
        balancer("web", &hostname, "web.example.com", &json!({"ip": "192.0.2.1"})),
        balancer("cdn", &hostname, "cdn.example.com", &json!({"hostname": "lb.test"})),
        ingress("shop", "192.0.2.2"),
        ingress("old.legacy", "192.0.2.66").set("/metadata/name", "legacy"),
    ]);

    let values = cluster.nameplate("import --cluster").ok();
    assert!(!values.contains(secret), "{values}");
    let file = scratch("import").join("values.yaml");
    fs::write(&file, &values).unwrap();
    let check = by_query(&bind, ANSWERS);
    while_repeating(
        Duration::from_millis(20),
        |_| check(),
        || {
            for line in values.lines().filter_map(|line| line.strip_prefix("#   ")) {
                cluster.command("bash").args(["-euo", "pipefail", "-c", line]).run().ok();
            }
            assert_eq!(cluster.get("deployment/external-dns")["spec"]["replicas"], 0);

            // Other tests' objects may be in the cluster, and count for the exit status.
            let output = cluster.nameplate(["plan", "-o", "json", "--config", file.to_str().unwrap()]);
            let plan: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("no plan: {output:?}"));
            let names = plan["zones"][0]["names"].as_array().unwrap().iter();
            let planned: Vec<_> = names.map(|name| format!("{} {}", name["action"], name["name"])).collect();
            let expected = ["cdn", "shop", "web"].map(full);
            assert_eq!(planned, expected.each_ref().map(|name| format!("\"adopt\" \"{name}\"")), "{plan}");
            assert!(!plan["unpublished"].to_string().contains(&format!(" {}/", cluster.namespace())), "{plan}");

            cluster.install(&values).ok();
            let first = Object::pod("first").annotate("pod.beta.kubernetes.io/hostname", "first");
            assert_eq!(cluster.dry_run(first).json()["spec"]["hostname"], "first", "Helm waits for admission");
            eventually_eq("the names with our marker", || ours(&bind), expected);
        },
    );
    check();
    assert_eq!(lines_with(&bind, &["heritage"]), lines_with(&bind, &["a-theirs"]));
    let history = || cluster.nameplate("history web.example.com -o json");
    let _ = eventually("the adoption in the history", history, |it| it.stdout.contains(r#""cause": "adoption""#));
}

#[test]
fn discovery_gives_each_zone_of_route_53_that_the_flags_take_with_its_id() {
    let route53 = Route53::start(&[ZONE, "example.org"]);
    let private = route53.add_private_zone(ZONE);
    let import = |flags: &str| {
        let manifest = deployment(&format!("--source=ingress --provider=aws {flags}").into_args(), &json!([]));
        let command =
            route53.env().into_iter().fold(nameplate("import - --discover"), |it, (key, value)| it.env(key, value));
        let values: Value = serde_saphyr::from_str(&command.stdin(manifest.to_string()).run().ok()).unwrap();
        let zones = values["config"]["zones"].as_array().unwrap().iter();
        zones.map(|zone| json!([zone["name"], zone["route53"]["zoneId"], zone["domains"]["only"]])).collect::<Vec<_>>()
    };
    assert_eq!(import("").len(), 3);
    assert_eq!(import("--aws-zone-type=private"), [json!([ZONE, private, null])]);
    assert_eq!(
        import("--aws-zone-type=public --domain-filter=k8s.example.com"),
        [json!([ZONE, route53.id(ZONE), ["k8s.example.com"]])]
    );
}
