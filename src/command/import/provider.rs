//! external-dns's `--provider`, and the flags that go with each.

use base64::{Engine, engine::general_purpose::STANDARD};
use nameplate_intent::Fqdn;
use serde_json::{Value, json};

use super::{
    flags::Flags,
    input::{Input, Installation, items, text},
    pod,
    values::Values,
    zones::{Backend, Choice},
};

const AZURE_CONFIG: &str = "/etc/kubernetes/azure.json";

/// Reads a list of domains. One with a dot in front stands for the names below it.
pub fn domains(flags: &mut Flags, flag: &str, values: &mut Values) -> Vec<Fqdn> {
    let written = flags.all(flag);
    let parse = |text: &str| Fqdn::parse(&if text.starts_with('.') { format!("*{text}") } else { text.into() });
    let (good, bad): (Vec<_>, Vec<_>) = written.iter().map(|text| parse(text.trim())).partition(Result::is_ok);
    if !bad.is_empty() {
        values.differs(flag, "a value that is no domain is left out");
    }
    good.into_iter().flatten().collect()
}

/// Where the records go. `None` if that cannot be told, which is then reported.
pub async fn backend(
    input: &Input,
    installation: &Installation<'_>,
    flags: &mut Flags,
    choice: &mut Choice,
    values: &mut Values,
) -> Option<Backend> {
    let mut visibility = |flag| flags.one(flag).map(|which| (flag, which == "private"));
    choice.visibility = visibility("aws-zone-type").or(visibility("google-zone-visibility"));
    let Some(provider) = flags.one("provider") else {
        values.differs("provider", "it is not set, so there is no zone");
        return None;
    };
    let mut unneeded_mount = String::new();
    let (key, mut settings) = match &*provider {
        "aws" => {
            let (role, id) = (flags.one("aws-assume-role"), flags.one("aws-assume-role-external-id"));
            ("route53", json!({"routingPolicies": true, "roleArn": role, "externalId": id}))
        }
        "google" => ("google", json!({"project": required(flags, "google-project", values)?})),
        "cloudflare" => ("cloudflare", cloudflare(flags, values)),
        "rfc2136" => {
            choice.zones = domains(flags, "rfc2136-zone", values);
            ("rfc2136", rfc2136(flags, values)?)
        }
        "azure" | "azure-dns" | "azure-private-dns" => {
            unneeded_mount = flags.one("azure-config-file").unwrap_or(AZURE_CONFIG.into());
            let file = mounted_json(input, installation, &unneeded_mount).await.unwrap_or_default();
            ("azure", azure(flags, &file, provider.contains("private"), values)?)
        }
        "webhook" => {
            let url = flags.one("webhook-provider-url").unwrap_or("http://localhost:8888".into());
            if choice.domains.is_empty() {
                choice.domains = pod::sidecars_domains(installation);
            }
            pod::carry_sidecars(installation, values);
            return Some(Backend {
                key: "externalDnsWebhook",
                settings: json!({"url": url.replace("//localhost", "//127.0.0.1")}),
            });
        }
        other => {
            let how =
                "Nameplate has no such provider, so external-dns itself runs as a sidecar, which takes v0.14 or later";
            values.differs("provider", how);
            pod::carry_as_sidecar(installation, other, flags, values);
            return Some(Backend { key: "externalDnsWebhook", settings: json!({}) });
        }
    };
    pod::carry_credentials(installation, flags, &unneeded_mount, values);
    settings.as_object_mut()?.retain(|_, value| !value.is_null() && *value != false);
    Some(Backend { key, settings })
}

fn required(flags: &mut Flags, flag: &str, values: &mut Values) -> Option<String> {
    let value = flags.one(flag);
    if value.is_none() {
        values.differs(
            flag,
            "Nameplate needs it, so the zones are left out; add the flag to a copy of the Deployment, and import that",
        );
    }
    value
}

fn cloudflare(flags: &mut Flags, values: &mut Values) -> Value {
    let token = flags.environment.remove("CF_API_TOKEN");
    if ["CF_API_KEY", "CF_API_EMAIL"].map(|name| flags.environment.remove(name))[0].is_some() && token.is_none() {
        values.differs_in("CF_API_KEY", "Nameplate takes only an API token");
    }
    let path = token.as_ref().and_then(|token| Some(token.text.as_ref()?.strip_prefix("file:")?.to_owned()));
    let file = path.unwrap_or_else(|| values.secret_file(token.map(|token| token.origin), "CF_API_TOKEN"));
    let endpoint = flags.environment.remove("CLOUDFLARE_BASE_URL").and_then(|url| url.text);
    json!({"tokenFile": file, "proxied": flags.is_on("cloudflare-proxied"), "endpoint": endpoint})
}

fn rfc2136(flags: &mut Flags, values: &mut Values) -> Option<Value> {
    let hosts = flags.all("rfc2136-host");
    match hosts.len() {
        0 => _ = required(flags, "rfc2136-host", values),
        1 => {}
        _ => values.differs("rfc2136-host", "only the first is written to"),
    }
    let host = hosts.first().map(|host| if host.contains(':') { format!("[{host}]") } else { host.clone() })?;
    let server = format!("{host}:{}", flags.one("rfc2136-port").filter(|port| port != "0").unwrap_or("53".into()));
    if flags.is_on("rfc2136-gss-tsig") {
        let (user, realm) =
            (required(flags, "rfc2136-kerberos-username", values)?, required(flags, "rfc2136-kerberos-realm", values)?);
        let file = values.secret_file(flags.secret("rfc2136-kerberos-password"), "--rfc2136-kerberos-password");
        return Some(
            json!({"server": server, "kerberos": {"principal": format!("{user}@{}", realm.to_uppercase()), "passwordFile": file}}),
        );
    }
    if flags.is_on("rfc2136-insecure") {
        values.differs(
            "rfc2136-insecure",
            "Nameplate signs every update, so the server needs a TSIG key for it, as tsig-keygen writes it",
        );
        return Some(json!({"server": server, "keyFile": values.secret_file(None, "TSIG key")}));
    }
    let name = required(flags, "rfc2136-tsig-keyname", values)?;
    let mut algorithm = flags.one("rfc2136-tsig-secret-alg").map(|name| name.trim_end_matches('.').to_lowercase());
    if algorithm.take_if(|name| !["hmac-sha256", "hmac-sha384", "hmac-sha512"].contains(&&**name)).is_some() {
        values.differs(
            "rfc2136-tsig-secret-alg",
            "Nameplate takes no weaker one than hmac-sha256, so the server needs a new key",
        );
    }
    let file = values.secret_file(flags.secret("rfc2136-tsig-secret"), "--rfc2136-tsig-secret");
    Some(json!({"server": server, "keyFile": file, "keyName": name, "keyAlgorithm": algorithm}))
}

/// `file` is its `azure.json`, of which only the place of the zones is printed.
fn azure(flags: &mut Flags, file: &Value, is_private: bool, values: &mut Values) -> Option<Value> {
    let mut setting = |flag, key: &str| {
        file[key].as_str().map(String::from).filter(|_| !flags.has(flag)).or_else(|| required(flags, flag, values))
    };
    let (subscription, group) =
        (setting("azure-subscription-id", "subscriptionId"), setting("azure-resource-group", "resourceGroup"));
    if !text(&file["aadClientSecret"]).is_empty() {
        values.differs_in("azure.json", "its client secret is not read; set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET in controller.env");
    }
    Some(json!({"subscriptionId": subscription?, "resourceGroup": group?, "private": is_private}))
}

/// The JSON file at `path` in the program's container, if a Secret or a ConfigMap that is at hand provides it.
async fn mounted_json(input: &Input, installation: &Installation<'_>, path: &str) -> Option<Value> {
    let mount =
        items(&installation.main()["volumeMounts"]).iter().find(|mount| path.starts_with(text(&mount["mountPath"])))?;
    let volume = items(&installation.pod()["volumes"]).iter().find(|volume| volume["name"] == mount["name"])?;
    let file = mount["subPath"].as_str().or(path.rsplit('/').next())?;
    let (kind, source, name) = if volume["secret"].is_null() {
        ("ConfigMap", "configMap", "name")
    } else {
        ("Secret", "secret", "secretName")
    };
    let key = items(&volume[source]["items"])
        .iter()
        .find(|item| item["path"] == file)
        .map_or(file, |item| text(&item["key"]));
    let object = input.beside(installation, kind, volume[source][name].as_str()?).await?;
    match object["data"][key].as_str() {
        Some(encoded) if kind == "Secret" => serde_json::from_slice(&STANDARD.decode(encoded).ok()?).ok(),
        plain => serde_json::from_str(plain.or(object["stringData"][key].as_str())?).ok(),
    }
}
