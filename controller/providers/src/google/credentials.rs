//! Application Default Credentials, through Google's own crate.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use google_cloud_auth::credentials::{
    self as sdk, CacheableResource, external_account, impersonated, mds,
    service_account::{self, AccessSpecifier},
    user_account,
};
use http::{Extensions, HeaderMap};
use nameplate_core::provider::{Error, ErrorKind};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::{environment::Environment, http::Pool, rest::Credentials, secret, text::causes};

const VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
/// IAM decides what the token may do. Federation takes no narrower scope.
const SCOPES: [&str; 1] = ["https://www.googleapis.com/auth/cloud-platform"];

pub(super) struct Adc {
    environment: Environment,
    /// The crate renews their token by itself. They are made anew when their file changes.
    current: Mutex<Option<(Option<Vec<u8>>, sdk::Credentials)>>,
}

fn failed(cause: &str) -> Error {
    ErrorKind::Denied.because(format!(
        "no Google token could be had ({cause}); set up Workload Identity for the controller's service account, or set {VARIABLE}"
    ))
}

impl Adc {
    pub fn new(environment: &Environment) -> Self {
        Self { environment: environment.clone(), current: Mutex::default() }
    }

    /// The file that the variable names, or else the one that `gcloud auth application-default login` has written.
    fn file(&self) -> Option<PathBuf> {
        let below = |variable, folder| Some(Path::new(&self.environment.get(variable)?).join(folder));
        let gcloud = below("APPDATA", "gcloud").or_else(|| below("HOME", ".config/gcloud"));
        let personal =
            gcloud.map(|folder| folder.join("application_default_credentials.json")).filter(|it| it.exists());
        self.environment.get(VARIABLE).map(PathBuf::from).or(personal)
    }

    /// The crate's own words on a bad file could quote a key, so they are left out.
    fn build(&self, file: Option<&[u8]>) -> Result<sdk::Credentials, Error> {
        let json: Option<Value> =
            file.map(|it| serde_json::from_str(&encoding_rs::UTF_8.decode(it).0).unwrap_or_default());
        let host = self.environment.get("GCE_METADATA_HOST");
        let built = match json {
            None if let Some(host) = host => mds::Builder::default().with_endpoint(format!("http://{host}")).build(),
            None if self.environment.has_metadata => mds::Builder::default().build(),
            None => return Err(failed("there is no credentials file")),
            Some(json) => match json["type"].as_str().unwrap_or_default() {
                "external_account" => external_account::Builder::new(json).with_scopes(SCOPES).build(),
                "service_account" => service_account::Builder::new(json)
                    .with_access_specifier(AccessSpecifier::from_scopes(SCOPES))
                    .build(),
                "impersonated_service_account" => impersonated::Builder::new(json).with_scopes(SCOPES).build(),
                "authorized_user" => user_account::Builder::new(json).build(),
                _ => return Err(failed("the credentials file is not JSON with a known `type`")),
            },
        };
        built.map_err(|_| failed("the credentials file lacks a field that its `type` needs"))
    }
}

#[async_trait]
impl Credentials for Adc {
    async fn headers(&self, _: &Pool, is_stale: bool) -> Result<HeaderMap, Error> {
        let file = match self.file() {
            Some(path) => Some(secret::read(&path, "credentials file", VARIABLE).await?),
            None => None,
        };
        let mut current = self.current.lock().await;
        let credentials = match current.take().filter(|(old, _)| !is_stale && *old == file) {
            Some((_, credentials)) => credentials,
            None => self.build(file.as_deref())?,
        };
        // After some failures the crate never asks for a token again, so credentials that have failed are not kept.
        match credentials.headers(Extensions::new()).await {
            Ok(CacheableResource::New { data, .. }) => {
                *current = Some((file, credentials));
                Ok(data)
            }
            Ok(CacheableResource::NotModified) => Err(failed("none came")),
            Err(error) => Err(failed(&causes(&error))),
        }
    }
}
