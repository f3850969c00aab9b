//! One cloud's entry in a `clouds.yaml`, read as OpenStack's own clients read it.

use std::{collections::BTreeMap, path::PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::text::excerpt;

/// What it takes to log in, and to find Designate. It has no `Debug`, so it cannot reach a log.
pub(super) struct Cloud {
    /// Keystone's version 3, with no slash at its end.
    pub auth_url: String,
    /// The body of `POST /auth/tokens`.
    pub login: Value,
    /// Who logs in, for people.
    pub account: String,
    pub region: Option<String>,
    pub interface: String,
    pub endpoint_override: Option<String>,
    pub cacert: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
struct File {
    #[serde(default)]
    clouds: BTreeMap<String, Entry>,
}

/// Each value is read as text, so that a password of digits keeps its spelling. A dash in a key stands for `_`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    auth: BTreeMap<String, Option<String>>,
    #[serde(alias = "auth-type")]
    auth_type: Option<String>,
    #[serde(alias = "region-name")]
    region_name: Option<String>,
    regions: Vec<Value>,
    #[serde(alias = "endpoint_type", alias = "endpoint-type")]
    interface: Option<String>,
    dns_interface: Option<String>,
    dns_region_name: Option<String>,
    dns_endpoint_override: Option<String>,
    cacert: Option<PathBuf>,
}

/// The keys of `auth`.
struct Auth(BTreeMap<String, String>);

/// A parser's own message would quote the file, and so perhaps the secret.
fn parse_file(bytes: &[u8]) -> Result<File, String> {
    let file = serde_saphyr::from_str::<Option<File>>(&encoding_rs::UTF_8.decode(bytes).0);
    file.map(Option::unwrap_or_default).map_err(|error| {
        let place = error.location().map(|at| format!(" near line {}", at.line())).unwrap_or_default();
        format!("is not a clouds.yaml{place}; check its YAML, and that `clouds` holds each cloud's settings")
    })
}

impl Cloud {
    /// Reads the entry `name`. What the `secure.yaml` beside the file has under its `auth` goes over it. An error follows
    /// the file's name.
    pub fn parse(bytes: &[u8], secure: Option<&[u8]>, name: Option<&str>) -> Result<Self, String> {
        let mut clouds = parse_file(bytes)?.clouds;
        let names: Vec<_> = clouds.keys().cloned().collect();
        let name = name.or(names.first().map(String::as_str).filter(|_| names.len() == 1));
        let Some((name, mut entry)) = name.and_then(|name| clouds.remove_entry(name)) else {
            let has = if names.is_empty() { "no cloud".into() } else { excerpt(&names.join(", ")) };
            return Err(format!("has {has} under `clouds`; set the zone's `cloud` to the one to use"));
        };
        let secure = secure.map(parse_file).transpose().map_err(|why| format!("has a secure.yaml that {why}"))?;
        entry.auth.extend(secure.and_then(|mut file| file.clouds.remove(&name)).unwrap_or_default().auth);

        let given = entry.auth.into_iter().filter_map(|(key, value)| Some((key.replace('-', "_"), value?)));
        let auth = Auth(given.filter(|(_, value)| !value.is_empty()).collect());
        let lacks = |keys: &str| format!("lacks {keys} in clouds.{}.auth; add it", excerpt(&name));
        let url = auth.get(&["auth_url"]).ok_or_else(|| lacks("auth_url"))?.trim().trim_end_matches('/');
        let (account, login) = match entry.auth_type.as_deref() {
            Some("v3applicationcredential") => auth.application_credential(),
            None if auth.get(&["application_credential_secret"]).is_some() => auth.application_credential(),
            None | Some("password" | "v3password") => auth.password(),
            Some(other) => {
                return Err(format!("has the auth_type {}; use password or v3applicationcredential", excerpt(other)));
            }
        }
        .map_err(lacks)?;
        let first_region = entry.regions.first().and_then(|it| it.as_str().or(it["name"].as_str())).map(String::from);
        let interface = entry.dns_interface.or(entry.interface).unwrap_or("public".into());
        Ok(Self {
            auth_url: format!("{}/v3", url.trim_end_matches("/v3")),
            login: json!({"auth": login}),
            account: excerpt(&account),
            region: entry.dns_region_name.or(entry.region_name).or(first_region).filter(|it| !it.is_empty()),
            interface: interface.trim_end_matches("URL").into(),
            endpoint_override: entry.dns_endpoint_override,
            cacert: entry.cacert.filter(|path| !path.as_os_str().is_empty()),
        })
    }
}

/// Each gives an account's description and its login, or the keys that are missing.
impl Auth {
    fn get(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.0.get(*key)).map(String::as_str)
    }

    fn password(&self) -> Result<(String, Value), &'static str> {
        let (account, mut user) = self.user()?;
        user["password"] = self.get(&["password"]).ok_or("password")?.into();
        let project = match (self.get(&["project_id", "tenant_id"]), self.get(&["project_name", "tenant_name"])) {
            (Some(id), _) => json!({"id": id}),
            (_, Some(name)) => json!({"name": name, "domain": self.domain("project").ok_or("project_domain_name")?}),
            _ => return Err("project_id or project_name"),
        };
        let identity = json!({"methods": ["password"], "password": {"user": user}});
        Ok((format!("the user {account}"), json!({"identity": identity, "scope": {"project": project}})))
    }

    /// It carries its own project, and Keystone refuses one that asks for a scope.
    fn application_credential(&self) -> Result<(String, Value), &'static str> {
        let secret = self.get(&["application_credential_secret"]).ok_or("application_credential_secret")?;
        let (account, credential) =
            match (self.get(&["application_credential_id"]), self.get(&["application_credential_name"])) {
                (Some(id), _) => (id, json!({"id": id, "secret": secret})),
                (_, Some(name)) => (name, json!({"name": name, "user": self.user()?.1, "secret": secret})),
                _ => return Err("application_credential_id"),
            };
        let identity = json!({"methods": ["application_credential"], "application_credential": credential});
        Ok((format!("the application credential {account}"), json!({"identity": identity})))
    }

    fn user(&self) -> Result<(&str, Value), &'static str> {
        match (self.get(&["user_id"]), self.get(&["username", "user_name"])) {
            (Some(id), _) => Ok((id, json!({"id": id}))),
            (_, Some(name)) => {
                Ok((name, json!({"name": name, "domain": self.domain("user").ok_or("user_domain_name")?})))
            }
            _ => Err("username"),
        }
    }

    /// The domain of the `user` or of the `project`.
    fn domain(&self, of: &str) -> Option<Value> {
        let keys = [
            (&*format!("{of}_domain_id"), "id"),
            (&*format!("{of}_domain_name"), "name"),
            ("domain_id", "id"),
            ("domain_name", "name"),
            ("default_domain_id", "id"),
            ("default_domain", "id"),
            ("default_domain_name", "name"),
        ];
        keys.into_iter().find_map(|(key, field)| Some(json!({field: self.get(&[key])?})))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PASSWORD: &str = "clouds:\n  prod:\n    region_name: one\n    identity_api_version: 3\n    auth:\n      \
        auth_url: https://keystone.test:5000\n      username: dns\n      password: 0012e3\n      project_name: web\n      \
        domain_name: Default\n";

    fn error(text: &str, name: Option<&str>) -> String {
        Cloud::parse(text.as_bytes(), None, name).err().unwrap()
    }

    #[test]
    fn a_file_gives_the_same_login_however_it_was_saved() {
        let windows = format!("\u{feff}{}", PASSWORD.replace('\n', "\r\n"));
        let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let older = PASSWORD.replace("project_name", "tenant-name").replace(":5000", ":5000/v3/");
        for bytes in [PASSWORD.as_bytes(), windows.as_bytes(), &utf16, older.as_bytes()] {
            let cloud = Cloud::parse(bytes, None, None).unwrap();
            let user = json!({"name": "dns", "domain": {"name": "Default"}, "password": "0012e3"});
            assert_eq!(cloud.login["auth"]["identity"]["password"]["user"], user);
            assert_eq!(
                cloud.login["auth"]["scope"],
                json!({"project": {"name": "web", "domain": {"name": "Default"}}})
            );
            assert_eq!((&*cloud.auth_url, &*cloud.interface), ("https://keystone.test:5000/v3", "public"));
        }
    }

    #[test]
    fn an_application_credential_has_no_scope_and_may_keep_its_secret_apart() {
        let text = "clouds: {a: {auth_type: v3applicationcredential, endpoint_type: internalURL, regions: [{name: two}], \
            auth: {auth_url: 'http://k', application_credential_id: id, project_id: p}}}";
        let secure = b"clouds: {a: {auth: {application_credential_secret: s}}}";
        let cloud = Cloud::parse(text.as_bytes(), Some(secure), Some("a")).unwrap();
        let identity =
            json!({"methods": ["application_credential"], "application_credential": {"id": "id", "secret": "s"}});
        assert_eq!(cloud.login, json!({"auth": {"identity": identity}}));
        assert_eq!((cloud.region.as_deref(), &*cloud.interface), (Some("two"), "internal"));
    }

    #[test]
    fn a_mistake_is_named_and_the_secret_is_never_quoted() {
        for (text, name, expected) in [
            (PASSWORD.into(), Some("test"), "has prod under `clouds`"),
            (String::new(), None, "has no cloud under"),
            (PASSWORD.replace("password", "passwd"), None, "lacks password in clouds.prod.auth"),
            (PASSWORD.replace("domain_name", "user_domain_id"), None, "lacks project_domain_name"),
            (PASSWORD.replace("region_name", "auth_type"), None, "has the auth_type one; use password or"),
            (PASSWORD.replace("0012e3", "0012e3: ["), None, "is not a clouds.yaml near line 8"),
        ] {
            let said = error(&text, name);
            assert!(said.contains(expected) && !said.contains("0012e3"), "{said}");
        }
    }
}
