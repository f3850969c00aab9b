//! `approve-deletions`: choosing among held deletions, and strays, which may be live names of another installation.

use nameplate_core::ledger::zone_label;

use super::*;

/// Stores a ledger for the zone with this id, in which these hosts are held.
fn hold(plane: &Plane, zone: &str, held: &[(&str, Option<&str>)]) {
    let entry = |namespace: Option<&str>| match namespace {
        Some(namespace) => {
            json!({"source": "annotations", "holder": {"namespace": namespace}, "deletion": {"state": "heldByBrake", "at": 1}})
        }
        None => json!({"source": "annotations", "unconfirmed": true, "deletion": {"state": "heldByConfig", "at": 1}}),
    };
    let names: Value = held.iter().map(|(host, namespace)| (format!("{host}.{ZONE}"), entry(*namespace))).collect();
    let page = json!({"v": 1, "zone": zone, "config": "", "adoption": "", "names": names});
    let map = Object::new("ConfigMap", &format!("nameplate-ledger-{zone}-{}-0", zone_label(zone)));
    plane
        .release()
        .put([map.label("nameplate.dev/ledger", &zone_label(zone)).set("/data/page.json", page.to_string())]);
}

/// The hosts whose deletion the ledger has as approved.
fn approved(plane: &Plane) -> Vec<String> {
    let map = plane.release().select("configmap", "nameplate.dev/ledger").remove(0);
    let page: Value = serde_json::from_str(map["data"]["page.json"].as_str().unwrap()).unwrap();
    let names = page["names"].as_object().unwrap().iter().filter(|(_, it)| it["deletion"]["state"] == "approved");
    names.map(|(name, _)| name.replace(".example.com", "")).collect()
}

#[test]
fn approves_only_what_is_chosen_and_no_stray_along_with_the_rest() {
    let (plane, bind) = (Plane::new(), NameServer::bind(&[ZONE]).start());
    let controller = Controller::new(&plane, &config(&bind, ""));
    let (shop, bank) = (Some("shop"), Some("bank"));
    hold(&plane, "corp", &[("a", shop), ("b", bank), ("c", bank), ("d", bank), ("x", None), ("y", None), ("z", None)]);
    let approve = |flags: &str| controller.cli(format!("approve-deletions corp {flags}"));
    let row = |output: &Output, host: &str| {
        let line = output.stdout.lines().find(|line| line.starts_with(&format!("{host}.{ZONE}")))?;
        let cells: Vec<_> = line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect();
        Some(format!("{}: {}", cells[1], cells[3]))
    };

    let listing = approve("");
    assert_eq!(row(&listing, "a").unwrap(), "shop: too many names were going at once");
    assert_eq!(row(&listing, "x"), None);
    assert!(listing.stdout.contains("3 strays") && listing.stdout.contains("the same `owner`"), "{listing:?}");
    assert!(row(&approve("--strays"), "x").unwrap().starts_with("-: it is a stray"));
    let output = controller.cli("doctor --only ledger -o json");
    let causes = ["strays", "x.example.com", "the same `owner`", "rebuilt cluster", "lost ledger", "its own `owner`"];
    assert_broken(&output, &causes);
    assert_link(&output, &["warning held", "a.example.com", "too many names"]);

    approve("--only b.example.com --only typo.example.com --yes").refused_with(&["typo.example.com is not held"]);
    approve("--only b.example.com --from-namespace shop --yes").refused_with(&["--from-namespace leaves it out"]);
    assert!(approve("--from-namespace nobody --yes").ok().contains("no held deletions that match"));
    assert_eq!(approved(&plane), [""; 0]);
    for (flags, expected) in [
        ("--from-namespace shop", "a"),
        ("--only B.example.com. --only x.example.com", "a b x"),
        ("", "a b c d x"),
        ("", "a b c d x y z"),
    ] {
        approve(&format!("{flags} --yes")).ok();
        assert_eq!(approved(&plane).join(" "), expected, "{flags}");
    }
}

#[test]
fn the_names_of_an_old_zone_id_are_not_offered_for_deletion() {
    let (plane, bind) = (Plane::new(), NameServer::bind(&[ZONE]).start());
    hold(&plane, "old", &[("a", Some("shop"))]);
    let output = Controller::new(&plane, &config(&bind, "")).cli("doctor --only ledger -o json");
    assert_link(&output, &["warning retired", "zone old", "belong to the zone corp", "delete configmap"]);
    assert!(!output.stdout.contains("sources: []"), "{output:?}");
}
