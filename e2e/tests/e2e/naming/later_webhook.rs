//! Another mutating webhook, such as a service mesh's, runs after ours and adds one of our annotations.

use super::{mesh::Mesh, *};

#[test]
fn the_stamp_follows_it_and_a_generated_name_stays() {
    let cluster = Cluster::shared();
    let mesh = Mesh::start(|_| json!({SUBDOMAIN: "mesh"}));
    cluster.put([mesh.configuration("zz-mesh", cluster.namespace())]);

    let pod = Object::pod("").set("/metadata", json!({"generateName": "web-"})).annotate(PATTERN, "{pod}");
    let is_meshed = |pod: &Value| pod["metadata"]["annotations"][SUBDOMAIN] == "mesh";
    let stored = eventually("the later webhook to be called", || cluster.dry_run(&pod).json(), is_meshed);
    cluster.delete("mutatingwebhookconfiguration/zz-mesh");

    let shown = mesh.shown.lock().unwrap();
    let name = text(&shown["metadata"]["name"]);
    assert_eq!((text(&shown["spec"]["hostname"]), &shown["spec"]["subdomain"]), (name, &Value::Null), "we ran first");
    assert_eq!((text(&stored["metadata"]["name"]), text(&stored["spec"]["hostname"])), (name, name));
    assert_eq!(stored["spec"]["subdomain"], "mesh");
    assert_eq!(intent(&stored)["fqdn"], fqdn(&cluster, &format!("{name}.mesh")));
}
