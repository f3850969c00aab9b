//! The token endpoints of Microsoft Entra ID and of Google's STS, which exchange a service account's token for their own.

use std::{
    collections::BTreeMap,
    fs,
    path::PathBuf,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::{Router, routing::post};
use serde_json::json;

use super::wire::{Answer, fields};
use crate::{
    scratch,
    servers::{Proxy, serve, tls::with_tls},
};

const TENANT: &str = "11111111-1111-1111-1111-111111111111";
const CLIENT: &str = "22222222-2222-2222-2222-222222222222";
const AUDIENCE: &str = "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/pool/providers/cluster";
const JWT: &str = "urn:ietf:params:oauth:token-type:jwt";

pub(super) struct Logins {
    folder: PathBuf,
    tokens: Arc<Mutex<Tokens>>,
    /// What leads a client here.
    pub env: Vec<(&'static str, String)>,
    endpoint: Option<Proxy>,
}

#[derive(Default)]
struct Tokens {
    /// What the token file holds.
    identity: String,
    life: u64,
    count: usize,
    /// When each of those that were given out ends.
    ends: BTreeMap<String, Instant>,
}

impl Tokens {
    fn issue(&mut self) -> String {
        self.count += 1;
        let token = format!("access-{}", self.count);
        self.ends.insert(token.clone(), Instant::now() + Duration::from_secs(self.life));
        token
    }
}

impl Logins {
    /// The token in the file is itself what the API takes.
    pub fn none() -> Self {
        let tokens = Arc::new(Mutex::new(Tokens { life: 3600, ..Tokens::default() }));
        let logins = Self { folder: scratch("cloud"), tokens, env: Vec::new(), endpoint: None };
        logins.rotate();
        logins
    }

    pub fn entra() -> Self {
        let expected = &[
            ("grant_type", "client_credentials"),
            ("client_id", CLIENT),
            ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"),
        ];
        let mut logins = Self::none();
        let plain = logins.listen(&format!("/{TENANT}/oauth2/v2.0/token"), "client_assertion", expected);
        let (([address], ca), roots) = (with_tls(plain.ip(), [plain]), logins.folder.join("ca.pem"));
        fs::write(&roots, ca).unwrap();
        logins.env = vec![
            ("AZURE_AUTHORITY_HOST", format!("https://{address}/")),
            ("AZURE_TENANT_ID", TENANT.into()),
            ("AZURE_CLIENT_ID", CLIENT.into()),
            ("AZURE_FEDERATED_TOKEN_FILE", logins.token_file().display().to_string()),
            ("SSL_CERT_FILE", roots.display().to_string()),
        ];
        logins
    }

    pub fn google() -> Self {
        let expected = &[
            ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
            ("audience", AUDIENCE),
            ("subject_token_type", JWT),
        ];
        let mut logins = Self::none();
        let (address, file) = (logins.listen("/v1/token", "subject_token", expected), logins.folder.join("adc.json"));
        let credentials = json!({
            "type": "external_account", "audience": AUDIENCE, "subject_token_type": JWT,
            "token_url": format!("http://{address}/v1/token"), "credential_source": {"file": logins.token_file()},
        });
        fs::write(&file, credentials.to_string()).unwrap();
        logins.env = vec![("GOOGLE_APPLICATION_CREDENTIALS", file.display().to_string())];
        logins
    }

    /// Gives a token for a form that has the `expected` fields, and the file's token in the field `proof`.
    fn listen(&mut self, path: &str, proof: &'static str, expected: &'static [(&str, &str)]) -> std::net::SocketAddr {
        let tokens = self.tokens.clone();
        let handler = move |body: String| async move {
            let (form, mut tokens) = (fields(&body), tokens.lock().unwrap());
            let has = |key: &str, value: &str| form.get(key).is_some_and(|found| found == value);
            if !has(proof, &tokens.identity) || !expected.iter().all(|(key, value)| has(key, value)) {
                return Answer::new(
                    400,
                    json!({"error": "invalid_grant", "error_description": "The token is not valid."}),
                );
            }
            let (token, life) = (tokens.issue(), tokens.life);
            let body = json!({
                "access_token": token, "token_type": "Bearer", "expires_in": life, "ext_expires_in": life,
                "issued_token_type": "urn:ietf:params:oauth:token-type:access_token",
            });
            Answer::new(200, body)
        };
        self.endpoint.insert(serve(Router::new().route(path, post(handler)))).address()
    }

    /// Tells whether an `Authorization` header is good.
    pub fn checker(&self) -> impl Fn(&str) -> bool + Clone + use<> {
        let (tokens, has_endpoint) = (self.tokens.clone(), self.endpoint.is_some());
        move |header| {
            let (token, tokens) = (header.strip_prefix("Bearer ").unwrap_or_default(), tokens.lock().unwrap());
            if has_endpoint {
                tokens.ends.get(token).is_some_and(|end| Instant::now() < *end)
            } else {
                token == tokens.identity
            }
        }
    }

    pub fn token(&self) -> String {
        let mut tokens = self.tokens.lock().unwrap();
        if self.endpoint.is_some() { tokens.issue() } else { tokens.identity.clone() }
    }

    pub fn token_file(&self) -> PathBuf {
        self.folder.join("token")
    }

    pub fn rotate(&self) {
        let mut tokens = self.tokens.lock().unwrap();
        tokens.identity = format!("identity-{:032x}", fastrand::u128(..));
        tokens.ends.clear();
        fs::write(self.token_file(), &tokens.identity).unwrap();
    }

    pub fn set_life(&self, seconds: u64) {
        self.tokens.lock().unwrap().life = seconds;
    }

    pub fn count(&self) -> usize {
        self.tokens.lock().unwrap().count
    }
}
