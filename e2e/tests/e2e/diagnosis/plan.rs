//! `plan` and `approve-deletions`. What a plan says is held against what a controller then does.

use super::*;

/// Each name of the first zone as `ACTION NAME`.
fn actions(output: &Output) -> Vec<String> {
    let plan: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("no plan: {output:?}"));
    let names = plan["zones"][0]["names"].as_array().unwrap().iter();
    names
        .map(|it| {
            format!("{} {}", it["action"].as_str().unwrap(), it["name"].as_str().unwrap().replace(".example.com", ""))
        })
        .collect()
}

fn named(name: &str, last: u8) -> Object {
    balancer(name, &format!("{name}.example.com"), &format!("192.0.2.{last}"))
}

#[test]
fn foretells_an_install_and_writes_nothing() {
    let (plane, bind) = (Plane::new(), NameServer::bind(&[ZONE]).start());
    for name in ["old", "foreign"] {
        bind.set(&format!("{name}.example.com"), 300, "A", &["198.51.100.1"]);
    }
    plane.put([named("new", 1), named("old", 2), named("foreign", 3), named("moved", 4), named("gone", 5)]);
    plane.put([balancer("bad", "a_b.example.com", "192.0.2.6")]);
    let config = config(&bind, "adopt: [{from: unmarked, names: [old.example.com]}]") + "deletion: {grace: 0s}";
    let mut controller = Controller::new(&plane, &config);

    let stored = || (bind.dump(ZONE), plane.list("configmap"), plane.list("service"), plane.list("lease"));
    let before = stored();
    let output = controller.cli("plan -o json");
    assert_eq!(actions(&output), ["create gone", "create moved", "create new", "adopt old", "block foreign"]);
    let text = controller.cli("plan");
    assert_eq!((text.code, output.code), (Some(1), Some(1)));
    for words in [
        "overwrites A 198.51.100.1 (TTL 300)",
        "Service default/bad  Invalid",
        "Plan: 3 to create, 1 to adopt, 1 blocked.",
    ] {
        assert!(text.stdout.contains(words), "{words}: {}", text.stdout);
    }
    let laptop = Controller::new(&plane, &without_key(&config, &bind));
    assert_eq!(actions(&laptop.cli("plan -o json")), actions(&output));
    assert!(laptop.cli("plan").stdout.contains("Read by unsigned queries"));
    assert_eq!(stored(), before);

    controller.start();
    for name in ["new", "old", "moved", "gone"] {
        await_reason(&plane, &format!("service/{name}"), "Published");
    }
    await_reason(&plane, "service/foreign", "ForeignRecord");
    controller.stop();
    plane.put([named("moved", 44)]);
    for name in ["gone", "foreign", "bad"] {
        plane.delete(&format!("service/{name}"));
    }
    let output = controller.cli("plan -o json");
    assert_eq!(actions(&output), ["change moved", "delete gone", "keep new", "keep old"]);
    output.ok();

    controller.start();
    eventually_eq("the plan", || actions(&controller.cli("plan -o json")), ["keep moved", "keep new", "keep old"]);
    assert_eq!(bind.values("moved.example.com", "A"), ["192.0.2.44"]);

    bind.stop();
    let output = controller.cli("plan");
    assert!(output.stdout.contains("It cannot be read from here: no answer from"), "{output:?}");
    assert_eq!(output.code, Some(2));
}

#[test]
fn foretells_held_deletions_which_then_wait_for_approval() {
    let (plane, bind) = (Plane::new(), NameServer::bind(&[ZONE]).without_transfers().start());
    let config = |sources| config(&bind, sources) + "deletion: {grace: 0s, brakeMinimum: 2}";
    let mut controller = Controller::run(&plane, &config("sources: [annotations]"));
    plane.put([named("a", 1), named("b", 2), named("c", 3)]);
    for name in ["a", "b", "c"] {
        await_reason(&plane, &format!("service/{name}"), "Published");
    }
    assert!(controller.cli("approve-deletions corp").ok().contains("no held deletions"));
    controller.cli("approve-deletions crop").refused_with(&["no zone \"crop\"", "the config has: corp"]);
    controller.stop();

    let retired = Controller::new(&plane, &config("sources: []")).cli("plan -o json");
    assert_eq!(actions(&retired), ["hold a", "hold b", "hold c"]);
    assert!(retired.stdout.contains("the config changed"));
    plane.delete("service/a");
    assert_eq!(actions(&controller.cli("plan -o json")), ["delete a", "keep b", "keep c"]);
    plane.delete("service/b");
    assert_eq!(actions(&controller.cli("plan -o json")), ["hold a", "hold b", "keep c"]);

    controller.start();
    let is_listed =
        |output: &Output| output.stdout.contains("a.example.com") && output.stdout.contains("b.example.com");
    let unasked = eventually("both to be held", || controller.cli("approve-deletions corp"), is_listed);
    unasked.refused_with(&["Nothing was approved", "--yes"]);
    assert!(unasked.stdout.contains("too many names"));
    assert_link(
        &controller.cli("doctor --only ledger -o json"),
        &["warning held", "a.example.com", "approve-deletions corp"],
    );
    assert_eq!(controller.cli("doctor --only ledger --strict").code, Some(1));
    assert_link(&controller.cli("explain a.example.com -o json"), &["warning answer", "held"]);

    // script(1) gives the command a terminal.
    let command = format!(
        "{} approve-deletions example.com --config {}",
        std::env::var("NAMEPLATE_BIN").unwrap(),
        controller.config().display()
    );
    let answer = |typed: &str| plane.command("script").args(["-qec", &command, "/dev/null"]).stdin(typed).run();
    assert!(answer("\n").stdout.contains("Nothing was approved."));
    assert_eq!(bind.values("a.example.com", "A"), ["192.0.2.1"]);
    assert!(answer("y\n").ok().contains("Approved 2 deletions"));
    bind.await_values("a.example.com", "A", &[]);
    bind.await_values("b.example.com", "A", &[]);
    assert_eq!(bind.values("c.example.com", "A"), ["192.0.2.3"]);
}

#[test]
fn foretells_the_leader_beside_names_that_are_left_alone_and_after_a_change_of_zone_id() {
    let (plane, bind) = (Plane::new(), NameServer::bind(&[ZONE]).start());
    let old = config(&bind, "") + "deletion: {grace: 0s}\nexternalDnsAnnotations: true";
    let mut controller = Controller::run(&plane, &old);
    let names: Vec<_> = (0..30).map(|at| format!("w{at}.example.com")).collect();
    let weighted =
        balancer("weighted", "", "192.0.2.9").annotate("external-dns.kubernetes.io/hostname", &names.join(","));
    let (rival, holder) = (plane.create_namespace("rival"), plane.create_namespace("shop"));
    // The rival is the older object, and is first by name, so only the ledger says that it is not the holder.
    rival.put([balancer("web", "", "192.0.2.2")]);
    holder.put([named("web", 1)]);
    plane.put([weighted.clone(), named("gone", 3), named("later", 4)]);
    for (kube, name) in [(&*plane, "weighted"), (&*plane, "gone"), (&*plane, "later"), (&holder, "web")] {
        await_reason(kube, &format!("service/{name}"), "Published");
    }
    controller.stop();

    rival.put([named("web", 2)]);
    plane.put([weighted.annotate("external-dns.kubernetes.io/set-identifier", "blue")]);
    plane.delete("service/gone");
    assert_eq!(actions(&controller.cli("plan -o json")), ["delete gone", "keep later", "keep web"]);
    controller.start();
    bind.await_values("gone.example.com", "A", &[]);
    await_reason(&rival, "service/web", "NameTaken");
    controller.stop();

    plane.delete("service/later");
    let mut renamed = Controller::new(&plane, &old.replace("id: corp", "id: renamed"));
    let output = renamed.cli("plan -o json");
    assert_eq!(actions(&output), ["hold later", "keep web"]);
    assert!(output.stdout.contains("web.example.com is held by namespace shop"), "{output:?}");
    renamed.start();
    eventually("the hold", || renamed.cli("approve-deletions renamed").stdout, |it| it.contains("later.example.com"));
    assert_eq!(
        ["later", "web"].map(|host| bind.values(&format!("{host}.example.com"), "A")),
        [["192.0.2.4"], ["192.0.2.1"]]
    );
}

#[test]
fn lists_the_hosts_of_ingresses_that_no_zone_takes() {
    let plane = Plane::new();
    plane.put([
        ingress("good", "good.a.test"),
        ingress("nowhere", "web.elsewhere.test"),
        ingress("source", "web.b.test"),
        ingress("class", "class.a.test").set("/spec/ingressClassName", "private"),
    ]);
    plane.create_namespace("shop").put([ingress("namespace", "shop.a.test")]);
    let plan = |sources: &str| {
        let taking = format!("sources: [{sources}], ingressClasses: [public], namespaces: [default]");
        Controller::new(
            &plane,
            &format!("zones: [{{name: a.test, {taking}, builtin: {{}}}}, {{name: b.test, builtin: {{}}}}]"),
        )
    };
    let rows = |output: &Output| -> Vec<String> {
        let plan: Value = serde_json::from_str(&output.stdout).unwrap();
        let row = |it: &Value| ["object", "reason", "message"].map(|field| it[field].as_str().unwrap()).join(" ");
        plan["unpublished"].as_array().unwrap().iter().map(row).collect()
    };
    let controller = plan("ingress");
    let expected = [
        ["Ingress default/class NoZone class.a.test", "leave out the class \"private\""],
        ["Ingress default/nowhere NoZone web.elsewhere.test", "contains it"],
        ["Ingress default/source NoZone web.b.test", "b.test, does not list the source ingress"],
        ["Ingress shop/namespace NoZone shop.a.test", "does not take this namespace"],
    ];
    let listed = rows(&controller.cli("plan --all -o json"));
    assert!(listed.len() == 4 && listed.iter().zip(expected).all(|(row, words)| is_like(row, &words)), "{listed:#?}");
    assert!(controller.cli("plan --all").ok().contains("web.elsewhere.test"));
    assert_eq!(rows(&controller.cli("plan -o json")), [""; 0]);

    // With no zone for Ingresses, the controller does not read them at all.
    let unread = plan("annotations");
    let cause = "good.a.test: its zone, a.test, does not list the source ingress";
    assert!(unread.cli("plan --all").ok().contains(cause));
    assert_broken(&unread.cli("explain ingress/good -o json"), &["zone NoZone", cause]);

    // One with an annotation of ours has a finding, and is listed once.
    plane.put([ingress("nowhere", "web.elsewhere.test").annotate("nameplate.dev/ttl", "300")]);
    assert_eq!(rows(&controller.cli("plan --all -o json")).len(), 4);
}
