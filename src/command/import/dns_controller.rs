//! The flags of kOps' dns-controller.

use nameplate_intent::Fqdn;
use serde_json::json;

use super::{
    flags::Flags,
    input::Installation,
    pod,
    values::Values,
    zones::{Backend, Choice},
};

/// The starts of the flags that change no record.
const IDLE: [&str; 8] = [
    "update-interval",
    "route53-batch-size",
    "metrics-listen",
    "dns-server",
    "log",
    "alsologtostderr",
    "stderrthreshold",
    "vmodule",
];

pub async fn convert(
    installation: &Installation<'_>,
    flags: &mut Flags,
    discover: bool,
    values: &mut Values,
) -> anyhow::Result<()> {
    let mut keys = json!({"sources": ["annotations"], "adopt": [{"from": "unmarked"}]});
    if flags.switch("watch-ingress") != Some(false) {
        keys["sources"] = json!(["annotations", "ingress"]);
    }
    if let Some(namespace) = flags.one("watch-namespace") {
        keys["namespaces"] = json!([namespace]);
    }
    match ["internal-ipv4", "internal-ipv6"].map(|flag| flags.is_on(flag)) {
        [true, false] => keys["families"] = json!(["ipv4"]),
        [false, true] => keys["families"] = json!(["ipv6"]),
        _ => {}
    }
    values.note("Its records have no marker, so any unmarked record that an object asks for is adopted. Check each in the plan.".into());

    let choice = choice(flags, discover, values);
    if let Some(backend) = backend(flags, values) {
        for mut zone in choice.zones(&backend, discover, values).await? {
            zone.extend(keys.as_object().cloned().unwrap_or_default());
            values.add_zone(zone);
        }
    }
    pod::carry_credentials(installation, flags, "", values);
    if installation.pod()["hostNetwork"] == true {
        // Nodes cannot join until the control plane has its names, so nothing may wait for a worker or the pod network.
        values.chart["webhook"]["enabled"] = false.into();
        (values.chart["controller"]["replicas"], values.chart["controller"]["adminPort"]) = (1.into(), 8053.into());
        for key in ["hostNetwork", "dnsPolicy", "priorityClassName", "nodeSelector", "affinity", "tolerations"] {
            if let Some(value) = installation.pod().get(key).filter(|value| !value.is_null()) {
                values.chart["controller"][key] = value.clone();
            }
        }
    }
    flags.take(|name| name == "v" || IDLE.iter().any(|idle| name.starts_with(idle)));
    flags.report_rest(|_| None, values);
    Ok(())
}

/// `--zone` is `NAME`, `NAME/ID`, `*/ID` or `*/*`. kOps always adds the last, and the others then only break ties.
fn choice(flags: &mut Flags, discover: bool, values: &mut Values) -> Choice {
    let (mut choice, written) = (Choice::default(), [flags.all("zone"), flags.all("z")].concat().join(","));
    let rules: Vec<_> =
        written.split(',').map(|rule| rule.trim().split_once('/').unwrap_or((rule.trim(), "*"))).collect();
    for (name, id) in &rules {
        choice.zones.extend(Fqdn::parse(name).ok().filter(|_| *name != "*"));
        choice.ids.extend((*id != "*").then(|| (*id).to_owned()));
    }
    if rules.contains(&("*", "*")) && !(choice.zones.is_empty() && choice.ids.is_empty()) {
        let more = if discover { "" } else { " If its names are in others too, add those." };
        values.note(format!("Only the zones that --zone names are taken, though */* let it write to any.{more}"));
    }
    choice
}

fn backend(flags: &mut Flags, values: &mut Values) -> Option<Backend> {
    let variable = |name: &str| flags.environment.get(name).and_then(|setting| setting.text.clone());
    let project = variable("GOOGLE_CLOUD_PROJECT");
    match (&*flags.one("dns").unwrap_or("aws-route53".into()), project) {
        ("aws-route53", _) => return Some(Backend { key: "route53", settings: json!({}) }),
        ("openstack-designate", _) => {
            let file = values.secret_file(None, "clouds.yaml");
            return Some(Backend { key: "designate", settings: json!({"cloudsFile": file}) });
        }
        ("google-clouddns", Some(project)) => {
            return Some(Backend { key: "google", settings: json!({"project": project}) });
        }
        ("google-clouddns", None) => {
            values.differs("dns", "the project is not named, so the zones are left out; add each with google.project");
        }
        _ => values.differs("dns", "that service needs a provider sidecar, so the zones are left out"),
    }
    None
}
