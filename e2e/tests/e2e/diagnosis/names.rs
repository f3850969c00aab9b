//! `names`, `history` and `transfer`, with a controller as a local process.

use std::time::Duration;

use super::*;

const SHOP: &str = "shop.example.com";

/// The rows of `names`, each as `NAME VALUES OBJECTS STATE REASON`.
pub(super) fn rows(output: &Output) -> Vec<String> {
    let listed: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("no names: {output:?}"));
    let row = |row: &Value| ["name", "values", "objects", "state", "reason"].map(|key| row[key].to_string()).join(" ");
    listed["names"].as_array().unwrap().iter().map(|it| row(it).replace(['"', '[', ']'], "")).collect()
}

fn causes(controller: &Controller) -> Vec<Value> {
    let history = controller.cli(format!("history {SHOP} -o json")).json();
    history["changes"].as_array().unwrap().iter().map(|change| json!([change["cause"], change["by"]])).collect()
}

#[test]
fn names_lists_what_is_published_and_what_is_not_and_history_tells_each_change() {
    let (plane, bind) = (Plane::new(), NameServer::bind(&[ZONE]).start());
    bind.set("foreign.example.com", 60, "A", &["198.51.100.1"]);
    let mut controller = Controller::run(&plane, &config(&bind, ""));
    plane.put([
        balancer("shop", SHOP, "192.0.2.10"),
        balancer("foreign", "foreign.example.com", "192.0.2.11"),
        balancer("lost", "lost.example.org", "192.0.2.12"),
    ]);
    let expected = [
        "foreign.example.com 192.0.2.11 Service default/foreign unpublished ForeignRecord",
        "lost.example.org  Service default/lost unpublished NoZone",
        "shop.example.com 192.0.2.10 Service default/shop published null",
    ];
    eventually_eq("the names", || rows(&controller.cli("names -o json")), expected);
    assert_eq!(rows(&controller.cli("names *.COM --zone corp --problems -o json")), expected[..1]);
    assert_eq!(rows(&controller.cli("names --from-namespace other -o json")), [""; 0]);
    let problems = controller.cli("names --problems");
    assert!(
        problems.code == Some(1) && problems.stdout.contains("(open to namespace default: example.com)"),
        "{problems:?}"
    );
    controller.cli("names --zone nope").refused_with(&["no zone with the id \"nope\"; the config has: corp"]);
    for (reason, count) in [("ForeignRecord", 1), ("NoZone", 1), ("NameTaken", 0)] {
        let read = || controller.metrics().sum("nameplate_unpublished_objects", &[("reason", reason)]);
        eventually_eq(reason, read, count);
    }
    assert_eq!(controller.metrics().sum("nameplate_build_info", &[("version", env!("CARGO_PKG_VERSION"))]), 1);

    let watch = nameplate("names shop -w --config").arg(controller.config()).env("KUBECONFIG", plane.kubeconfig());
    let watch = Process::start("names-watch", watch);
    let _ = eventually("the first row", || watch.log(), |log| log.contains("192.0.2.10"));
    plane.put([balancer("shop", SHOP, "192.0.2.20")]);
    let log = eventually("the changed row", || watch.log(), |log| log.contains("192.0.2.20"));
    assert!(log.matches("NAME").count() == 1 && !log.contains("foreign"), "{log}");

    eventually_eq("the history", || causes(&controller), vec![json!(["object", null]); 2]);
    let text = controller.cli(format!("history {SHOP}")).ok();
    for words in
        ["- A 192.0.2.10 (TTL 60)", "+ A 192.0.2.20 (TTL 60)", "for Service default/shop", "memory goes back to"]
    {
        assert!(text.contains(words), "{text}");
    }
    let parts = [SHOP, "192.0.2.10", "192.0.2.20", "Service default/shop", "object"];
    assert_eq!(controller.log().lines().filter(|line| parts.iter().all(|part| line.contains(part))).count(), 1);

    // Any pod can reach the admin port.
    for path in ["/v1/names/-", "/v1/names/default", "/v1/history/default/shop.example.com"] {
        let response = http::get(controller.admin(), path).unwrap();
        assert_eq!((response.status, &*response.body), (428, "this takes a current ticket"));
    }

    controller.stop();
    let alone = controller.cli("names -o json");
    assert!(alone.stderr.contains("reading the cluster and the zones instead"), "{alone:?}");
    assert_eq!(rows(&alone).len(), 3);
    assert_eq!(rows(&alone)[..2], expected[..2]);
    controller.cli(format!("history {SHOP}")).refused_with(&["no controller leads"]);
}

#[test]
fn a_restore_in_the_wrong_order_is_decided_by_reserved_names_or_mended_by_a_transfer_with_no_gap() {
    let (plane, bind) = (Plane::new(), NameServer::bind(&[ZONE]).start());
    let zones = [bind.zone(ZONE, "id: corp"), format!("{{id: local, name: {ZONE}, builtin: {{}}}}")].join(", ");
    let config =
        format!("{{owner: test, zones: [{zones}], policies: [{{namespaces: [shop], reservedNames: [pay.{ZONE}]}}]}}");
    // The zone as the lost cluster left it. In the new one the ledger is gone, and the wrong namespace comes first.
    let (shop, staging) = (plane.create_namespace("shop"), plane.create_namespace("staging"));
    let (pay, both) = ("pay.example.com", "shop.example.com,pay.example.com");
    shop.put([balancer("web", both, "192.0.2.1")]);
    let mut lost = Controller::run(&plane, &config);
    await_reason(&shop, "service/web", "Published");
    lost.stop();
    shop.delete("service/web");
    plane.release().kubectl("delete configmap -l nameplate.dev/ledger").ok();

    staging.put([balancer("web", both, "192.0.2.66")]);
    let controllers = [(); 2].map(|()| Controller::run(&plane, &config));
    let servers = [bind.address(), controllers[0].dns(), controllers[1].dns()];
    let await_everywhere = |name, address| {
        for server in servers {
            dns::await_values(server, name, RecordType::A, &[address]);
        }
    };
    await_everywhere(SHOP, "192.0.2.66");
    assert!(!bind.values(pay, "A").contains(&"192.0.2.66".into()));
    let transfer = |args: &str| controllers[0].cli(format!("transfer {args}"));
    transfer(&format!("{SHOP} --to shop")).refused_with(&["no object in the namespace shop asks", "--to shop --ahead"]);
    transfer("none.example.com --to shop").refused_with(&["no namespace holds none.example.com"]);
    shop.put([balancer("web", both, "192.0.2.1")]);
    await_everywhere(pay, "192.0.2.1");
    await_reason(&shop, "service/web", "NameTaken");

    let answers = |_| {
        for server in servers {
            let values = dns::query(server, SHOP, RecordType::A).values;
            assert!(values == ["192.0.2.66"] || values == ["192.0.2.1"], "{server} answers {values:?}");
        }
    };
    while_repeating(Duration::from_millis(5), answers, || {
        assert!(transfer(&format!("{SHOP} --to shop")).ok().contains("has passed from the namespace staging to shop"));
        await_everywhere(SHOP, "192.0.2.1");
        await_reason(&shop, "service/web", "Published");
    });
    assert!(transfer(&format!("{SHOP} --to shop")).ok().contains("no transfer is pending"));
    let transfers = causes(&controllers[0]).into_iter().filter(|cause| *cause == json!(["transfer", "admin"]));
    assert_eq!(transfers.count(), 2);
}
