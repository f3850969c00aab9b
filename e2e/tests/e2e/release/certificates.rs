//! The webhook's own certificates under faults, and a Secret of the user's.

use std::collections::BTreeSet;

use nameplate_e2e::*;

use super::{
    CONFIGURATION, CONFIGURATION_KINDS, Rendered, SECRET, items,
    tls::{self, Authority, Pair},
    writer::without_refused_write,
};

/// The different `caBundle`s of all entries.
fn bundles(kube: &Kube) -> BTreeSet<String> {
    let configurations = CONFIGURATION_KINDS.map(|kind| kube.get(&format!("{kind}/{CONFIGURATION}")));
    let entries = configurations.iter().flat_map(|configuration| items(&configuration["webhooks"]));
    entries.map(|entry| tls::decode(&entry["clientConfig"]["caBundle"])).collect()
}

fn stored(kube: &Kube, key: &str) -> String {
    kube.release().try_get(SECRET).map(|secret| tls::decode(&secret["data"][key])).unwrap_or_default()
}

#[test]
fn replicas_that_start_at_once_agree_and_then_write_nothing() {
    let plane = Plane::new();
    let rendered = Rendered::new("");
    plane.put(CONFIGURATION_KINDS.map(|kind| rendered.get(kind, CONFIGURATION).clone()));
    let mut replicas = [(); 4].map(|()| {
        let (address, admin) = (free_address(), free_address());
        let command = nameplate(format!("webhook --listen {address} --admin {admin}"));
        (Process::start("webhook", command.env("KUBECONFIG", plane.kubeconfig())), address, admin)
    });
    for (process, address, admin) in &mut replicas {
        process.await_ready(|| http::is_ok(*admin, "/readyz"));
        let bundle = stored(&plane, "ca.crt");
        assert_eq!(bundles(&plane), [bundle.clone()].into(), "a ready replica is trusted");
        assert!(tls::Connection::open(*address, &bundle).unwrap().presents(&stored(&plane, "tls.crt")));
        let metrics = Metrics::scrape(*admin);
        assert_eq!(metrics.values("nameplate_certificate_expiry_timestamp_seconds", &[]).len(), 2);
        assert_eq!(metrics.sum("nameplate_certificate_errors_total", &[]), 0);
    }
    let logs: String = replicas.iter().map(|(process, ..)| process.log()).collect();
    assert_eq!((logs.matches("stored the certificates").count(), logs.matches("set the caBundle").count()), (1, 2));

    // With the configurations gone, a deleted Secret means an uninstall.
    let [(mut last, ..), others @ ..] = replicas;
    drop(others);
    for kind in CONFIGURATION_KINDS {
        plane.delete(&format!("{kind}/{CONFIGURATION}"));
    }
    let passes = || CONFIGURATION_KINDS.map(|kind| last.log().matches(&format!("missing kind={kind:?}")).count());
    let before = eventually("a pass", passes, |passes| !passes.contains(&0));
    plane.release().delete(SECRET);
    eventually("another pass", passes, |passes| passes[1] > before[1]);
    assert!(last.stop().success());
    assert_eq!(plane.release().try_get(SECRET), None);
}

#[test]
fn no_write_is_refused_through_rotations_and_a_rolling_restart() {
    let cluster = Cluster::exclusive();
    let first = stored(&cluster, "ca.crt");
    let mut authorities = BTreeSet::from([stored(&cluster, "ca.key")]);
    let mut await_authorities = |count| {
        let seen = || {
            authorities.insert(stored(&cluster, "ca.key"));
            authorities.len()
        };
        eventually("new CAs", seen, |seen| *seen >= count);
    };
    without_refused_write(&cluster, || {
        cluster.install("certs: {lifetime: 18s, caLifetime: 24s}").ok();
        await_authorities(3);
        cluster.release().kubectl("rollout restart deployment/nameplate-webhook").ok();
        cluster.release().kubectl("rollout status deployment/nameplate-webhook").ok();
        cluster.scale("webhook", 2);
        await_authorities(4);
        // The writes must also meet a certificate from the newest CA.
        for replica in cluster.replicas("webhook") {
            let serves_latest = || {
                let connection = tls::Connection::open((replica.ip, 9443).into(), &stored(&cluster, "ca.crt"));
                connection.is_ok_and(|connection| connection.presents(&stored(&cluster, "tls.crt")))
            };
            eventually_eq("serving the latest certificate", serves_latest, true);
        }
    });
    eventually_eq(
        "the first CA being trusted",
        || bundles(&cluster).iter().any(|bundle| bundle.contains(&first)),
        false,
    );
}

#[test]
fn a_deleted_or_damaged_secret_and_a_wiped_bundle_are_restored() {
    let cluster = Cluster::exclusive();
    let release = cluster.release();
    let (key, bundle) = (stored(&cluster, "ca.key"), stored(&cluster, "ca.crt"));
    without_refused_write(&cluster, || {
        release.delete(SECRET);
        eventually_eq("the same CA", || stored(&cluster, "ca.key") == key, true);
        release.patch(SECRET, json!({"data": null})).ok();
        eventually_eq("the same CA", || stored(&cluster, "ca.key") == key, true);

        release.patch(SECRET, json!({"data": {"ca.key": null, "ca.crt": "AAAA"}})).ok();
        let overlap = |found: &BTreeSet<String>| found.iter().all(|new| *new != bundle && new.ends_with(&bundle));
        eventually("a new CA beside the old", || bundles(&cluster), overlap);
    });

    let wipe = r#"--patch=[{"op":"remove","path":"/webhooks/0/clientConfig/caBundle"}]"#;
    for kind in CONFIGURATION_KINDS {
        cluster.kubectl(["patch", kind, CONFIGURATION, "--type=json", wipe]).ok();
    }
    eventually_eq("the bundles", || bundles(&cluster), BTreeSet::from([stored(&cluster, "ca.crt")]));
    cluster.await_admission();

    // The Secret that the webhook made is as much the release's as the first was.
    cluster.install("commonLabels: {tier: platform}").ok();
    cluster.helm("uninstall nameplate").ok();
    eventually_eq("the Secret", || release.try_get(SECRET).is_some(), false);
}

#[test]
fn a_secret_of_the_users_is_served_and_reloaded() {
    let cluster = Cluster::empty();
    let authority = Authority::new();
    let store = |pair: &Pair| {
        let data = json!({"tls.crt": pair.certificate, "tls.key": pair.key});
        let secret = Object::new("Secret", "ours").set("/type", "kubernetes.io/tls").set("/stringData", data);
        cluster.release().put([secret]);
    };
    store(&authority.issue());
    let values = json!({"certs": {"mode": "secret", "secretName": "ours", "caBundle": authority.pem()}});
    cluster.install(&values.to_string()).ok();
    cluster.await_admission();

    let (renewed, replicas) = (authority.issue(), cluster.replicas("webhook"));
    without_refused_write(&cluster, || {
        store(&renewed);
        for replica in &replicas {
            // A change to the pod saves waiting a minute for the kubelet's next look at its volumes.
            cluster.release().kubectl(["annotate", "pod", &replica.name, "renewed=yes"]).ok();
        }
        for replica in &replicas {
            tls::await_certificate((replica.ip, 9443).into(), &authority.pem(), &renewed.certificate);
        }
    });
    for replica in replicas {
        let pod = cluster.release().get(&format!("pod/{}", replica.name));
        assert_eq!(pod["status"]["containerStatuses"][0]["restartCount"], 0);
    }
}
