//! The commands for someone who lacks a right, a key or a sidecar, or who has not said which release is meant.

use nameplate_e2e::servers::{Route53, Sidecar};

use super::*;

const THEIR_HOSTNAME: &str = "external-dns.alpha.kubernetes.io/hostname";

#[test]
fn a_tenant_is_told_of_no_fault_in_what_they_cannot_read() {
    let plane = Plane::with_controllers();
    let config =
        "externalDnsAnnotations: true\nzones: [{name: example.com, sources: [annotations, ingress], builtin: {}}]";
    let controller = Controller::run(&plane, config);
    store_config(&plane.release(), config);
    let (shop, bank) = (plane.create_namespace("shop"), plane.create_namespace("bank"));
    // The role `edit` is the sum of these two. No controller adds them up here.
    for role in ["system:aggregate-to-edit", "system:aggregate-to-view"] {
        shop.kubectl(format!("create rolebinding {role} --clusterrole={role} --serviceaccount=shop:default")).ok();
    }
    plane.put([Object::node("node-1", &[("InternalIP", "192.0.2.1"), ("ExternalIP", "192.0.2.2")])]);
    let host = Object::pod("host").annotate(THEIR_HOSTNAME, "host.example.com").set("/spec/hostNetwork", true);
    let theirs = balancer("theirs", "", "192.0.2.3").annotate(THEIR_HOSTNAME, "theirs.example.com");
    shop.put([
        ingress("www", "www.example.com"),
        ingress("slow", "slow.example.com").annotate("nameplate.dev/ttl", "300"),
        ingress("hostless", "").set("/spec/rules", json!([{}])),
        theirs.annotate("nameplate.dev/ttl", "300"),
        host.running("node-1", &["192.0.2.1"]),
    ]);
    bank.put([Object::headless("db")]);
    await_reason(&shop, "service/theirs", "Published");
    await_reason(&shop, "pod/host", "Published");
    dns::await_values(controller.dns(), "www.example.com", RecordType::A, &["192.0.2.20"]);

    let tenant = as_account(&shop, nameplate("explain -o json"));
    let explain = |target: &str| tenant.clone().arg(target).run();
    for (target, words) in [
        ("ingress/www", &["ok hosts", "www.example.com"][..]),
        ("ingress/slow", &["unchecked zone", "out of reach"]),
        ("www.example.com", &["ok hosts", "www.example.com"]),
        ("svc/theirs", &["unchecked annotation", "externalDnsAnnotations"]),
        ("pod/host", &["ok condition", "host.example.com"]),
        ("node/node-1", &["unchecked object", "cannot list nodes"]),
        ("svc/bank/db", &["unchecked object", "cannot list services"]),
        ("db.bank.svc.cluster.local", &["unchecked cluster DNS", "forbidden"]),
    ] {
        let output = explain(target);
        assert_sound(&output);
        assert_link(&output, words);
    }
    assert_broken(&explain("ingress/hostless"), &["hosts", "name no host"]);
}

#[test]
fn a_zone_that_only_the_controller_can_read_is_skipped_and_the_leader_is_asked() {
    let plane = Plane::new();
    // A query without a key reaches the first view, which has none of our records.
    let keyed = NameServer::bind(&["example.org"]).views(&["outside", "inside"]).start().view("inside");
    let (aws, sidecar) = (Route53::start(&[ZONE]), Sidecar::start(&["example.net"]));
    aws.set("foreign.example.com", 60, "A", &["198.51.100.1"]);
    let zones = [aws.zone(ZONE, ""), sidecar.zone("example.net", ""), keyed.zone("example.org", "")];
    let config = format!("owner: test\nzones: [{}]", zones.join(", "));
    let mut controller = aws.connect(Controller::new(&plane, &config));
    controller.start();
    plane.put([balancer("shop", "shop.example.com, shop.example.net, shop.example.org", "192.0.2.10")]);
    await_reason(&plane, "service/shop", "Published");

    // On a laptop, the key's path and the sidecar's port lead nowhere. A stand-in counts calls for instance metadata.
    let nowhere = free_address().to_string();
    let seen = without_key(&config, &keyed).replace(&sidecar.proxy().address().to_string(), &nowhere);
    store_config(&plane.release(), &seen);
    let metadata = Sidecar::start(&[]);
    let laptop = nameplate("")
        .env("KUBECONFIG", plane.kubeconfig())
        .env("AWS_ENDPOINT_URL", format!("http://{}", aws.proxy().address()))
        .env("AWS_EC2_METADATA_SERVICE_ENDPOINT", format!("http://{}", metadata.proxy().address()))
        .env("AWS_EC2_METADATA_DISABLED", "");
    let run = |args: &str| laptop.clone().args(args).run();

    for args in ["plan", "plan --all", "explain svc/shop", "doctor --only zones"] {
        let text = run(args).ok();
        for lack in ["no AWS credentials", &nowhere, "lacks the controller's key file"] {
            assert!(text.contains(lack), "{args}: {lack}: {text}");
        }
        for blame in ["FAIL", "check keyFile", "check `url`", "IRSA"] {
            assert!(!text.contains(blame), "{args}: {blame}: {text}");
        }
    }
    let readings = |plan: &Value| [0, 1, 2].map(|at| plan["zones"][at]["reading"].clone());
    assert_eq!(readings(&run("plan -o json").json()), ["skipped"; 3]);
    assert_eq!(metadata.counts().connections, 0);

    // The leader cannot say what another config would do.
    let file = scratch("laptop").join("config.yaml");
    std::fs::write(&file, &seen).unwrap();
    assert_eq!(laptop.clone().args("plan --config").arg(&file).run().code, Some(2));

    plane.put([balancer("foreign", "foreign.example.com", "192.0.2.11")]);
    await_reason(&plane, "service/foreign", "ForeignRecord");
    let output = run("plan");
    assert!(output.stdout.contains("the leader says: foreign.example.com in zone example.com"), "{output:?}");
    assert_eq!(output.code, Some(1));

    controller.stop();
    let output = run("plan");
    assert!(output.stdout.contains("no controller leads"), "{output:?}");
    assert_eq!(output.code, Some(2));
}

#[test]
fn no_command_guesses_between_two_releases() {
    let plane = Plane::new();
    store_config(&plane.create_namespace("blue"), "zones: [{name: blue.test, builtin: {}}]");
    let only = plane.nameplate("approve-deletions blue.test");
    assert!(only.ok().contains("no held deletions in the namespace blue"), "{only:?}");

    store_config(&plane.create_namespace("green"), "zones: [{name: green.test, builtin: {}}]");
    for args in [
        "doctor",
        "doctor --only zones,ledger",
        "plan",
        "explain a.blue.test",
        "explain svc/web -n default",
        "approve-deletions blue.test",
        "check --cluster",
    ] {
        let output = plane.nameplate(args);
        output.refused_with(&["several releases; say which with -n blue or -n green"]);
        assert_eq!((output.code, &*output.stdout), (Some(2), ""));
    }
    assert_eq!(plane.nameplate("plan -n green -o json").json()["zones"][0]["id"], "green.test");
}
