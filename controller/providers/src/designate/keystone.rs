//! Tokens from Keystone. The zones of one cloud share one, and log in once for each token's life.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use http::{HeaderValue, Request, Response, header::CONTENT_TYPE};
use jiff::Timestamp;
use nameplate_core::provider::{Error, ErrorKind, Purpose};
use nameplate_intent::config;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;

use super::clouds::Cloud;
use crate::{
    budget::Registry,
    http::{Caller, Pool, read_roots},
    secret::{self, Rejection},
    text::excerpt,
};

/// A token is replaced this long before its end, or after nine tenths of its life if that is later.
const MARGIN: Duration = Duration::from_mins(1);

static ACCOUNTS: Registry<Account> = Registry::new();

/// One entry of one `clouds.yaml`.
pub(super) struct Account {
    file: PathBuf,
    cloud: Option<String>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    session: Option<Arc<Session>>,
    rejection: Rejection,
}

/// A token, and where to use it.
pub(super) struct Session {
    pub token: HeaderValue,
    /// Designate's version 2, with no slash at its end.
    pub endpoint: String,
    /// Who has logged in, for people.
    pub account: String,
    pub pool: Pool,
    /// The files that it came from, one after the other.
    files: Vec<u8>,
    made: Instant,
    life: Duration,
}

#[derive(Deserialize)]
struct Token {
    issued_at: String,
    expires_at: String,
    #[serde(default)]
    catalog: Vec<CatalogEntry>,
}

#[derive(Deserialize)]
struct CatalogEntry {
    #[serde(rename = "type")]
    kind: String,
    endpoints: Vec<Endpoint>,
}

#[derive(Deserialize)]
struct Endpoint {
    interface: String,
    region_id: Option<String>,
    url: String,
}

/// The message for a server that gave no answer, for this cause.
pub(super) fn no_answer(server: &str, url: &str, cause: &str) -> Error {
    let fix = if cause.contains("certificate") {
        "set `cacert` in clouds.yaml to the cloud's CA, since the certificate is always checked"
    } else {
        "check that it runs, and that the controller can reach it"
    };
    ErrorKind::Unreachable.because(format!("no answer from {server} at {} ({cause}); {fix}", excerpt(url)))
}

impl Account {
    pub fn key(settings: &config::Designate) -> String {
        format!("{} {}", settings.clouds_file.display(), settings.cloud.as_deref().unwrap_or_default())
    }

    pub fn of(settings: &config::Designate) -> Arc<Self> {
        let new =
            || Self { file: settings.clouds_file.clone(), cloud: settings.cloud.clone(), state: Mutex::default() };
        ACCOUNTS.get_or_insert_with(&Self::key(settings), new)
    }

    /// A session that is in force, and is not the one that Designate has just `turned_down`.
    pub async fn session(
        &self,
        caller: &Caller,
        purpose: Purpose,
        turned_down: Option<&Arc<Session>>,
    ) -> Result<Arc<Session>, Error> {
        let clouds = secret::read(&self.file, "clouds file", "cloudsFile").await?;
        let secure = secret::read(&self.file.with_file_name("secure.yaml"), "", "").await.ok();
        let files = [&clouds, secure.as_deref().unwrap_or_default()].concat();
        let mut state = self.state.lock().await;
        state.session.take_if(|it| it.files != files || turned_down.is_some_and(|old| Arc::ptr_eq(old, it)));
        let is_fresh = |it: &Arc<Session>| it.made.elapsed() + MARGIN.min(it.life / 10) < it.life;
        if let Some(session) = state.session.clone().filter(is_fresh) {
            return Ok(session);
        }
        state.rejection.check(&files)?;
        let cloud = Cloud::parse(&clouds, secure.as_deref(), self.cloud.as_deref())
            .map_err(|why| ErrorKind::Denied.because(format!("the clouds file {} {why}", self.file.display())))?;
        let (pool, made) = (Pool::remote(self.roots(&cloud).await?)?, Instant::now());
        let head = || Request::post(format!("{}/auth/tokens", cloud.auth_url)).header(CONTENT_TYPE, "application/json");
        let answer = caller.ask(&pool, head, cloud.login.to_string().into(), purpose).await;
        let response = answer.map_err(|cause| no_answer("Keystone", &cloud.auth_url, &cause))?;
        if response.status() == 401 {
            return Err(state.rejection.note(&files, self.failure(&cloud, &response)));
        }
        let (token, body) = read_token(&response).ok_or_else(|| self.failure(&cloud, &response))?;
        let life = life(&body).ok_or_else(|| self.failure(&cloud, &response))?;
        let endpoint = cloud.endpoint_override.as_deref().map_or_else(|| find_endpoint(&body, &cloud), Ok)?;
        let endpoint = format!("{}/v2", endpoint.trim_end_matches('/').trim_end_matches("/v2"));
        let session = Session { token, endpoint, account: cloud.account, pool, files, made, life };
        Ok(state.session.insert(Arc::new(session)).clone())
    }

    /// The cloud's own CA, which a relative path finds beside the clouds file, or else the machine's.
    async fn roots(&self, cloud: &Cloud) -> Result<Vec<reqwest::Certificate>, Error> {
        let Some(path) = &cloud.cacert else { return Ok(Vec::new()) };
        read_roots(&self.file.parent().unwrap_or(Path::new("")).join(path), "`cacert` in clouds.yaml").await
    }

    /// Keystone's own words are left out, since those on a malformed login repeat it.
    fn failure(&self, cloud: &Cloud, response: &Response<Bytes>) -> Error {
        let (url, account, status) = (excerpt(&cloud.auth_url), &cloud.account, response.status());
        match status.as_u16() {
            400 | 401 | 403 => ErrorKind::Denied.because(format!(
                "Keystone at {url} does not let {account} in ({status}); check the secret, the domains and the project in \
                 {}, and that the account has a role in that project and has not expired",
                self.file.display()
            )),
            429 => ErrorKind::Throttled.because(format!("Keystone at {url} asks us to slow down")),
            _ => ErrorKind::Unreachable.because(format!(
                "Keystone at {url} gives {account} no token ({status}); check `auth_url`, and that an application \
                 credential still exists"
            )),
        }
    }
}

fn read_token(response: &Response<Bytes>) -> Option<(HeaderValue, Token)> {
    let mut token = response.headers().get("x-subject-token").filter(|_| response.status().is_success())?.clone();
    token.set_sensitive(true);
    let body: Value = serde_json::from_slice(response.body()).ok()?;
    Some((token, Token::deserialize(body.get("token")?).ok()?))
}

/// Both times are by Keystone's clock, so ours may be off.
fn life(token: &Token) -> Option<Duration> {
    let [start, end] = [&token.issued_at, &token.expires_at].map(|time| time.parse::<Timestamp>().ok());
    end?.duration_since(start?).try_into().ok()
}

fn find_endpoint<'a>(token: &'a Token, cloud: &Cloud) -> Result<&'a str, Error> {
    let all = || token.catalog.iter().filter(|service| service.kind == "dns").flat_map(|service| &service.endpoints);
    let fits =
        |it: &&Endpoint| it.interface == cloud.interface && (cloud.region.is_none() || it.region_id == cloud.region);
    all().find(fits).map(|endpoint| &*endpoint.url).ok_or_else(|| {
        let describe = |interface: &str, region: &Option<String>| {
            excerpt(&format!("{interface} in {}", region.as_deref().unwrap_or("any region")))
        };
        let others: Vec<_> = all().map(|it| describe(&it.interface, &it.region_id)).collect();
        let fix = match &others[..] {
            [] => "check that this cloud runs Designate".into(),
            _ => format!("set `interface` and `region_name` in clouds.yaml to one of: {}", excerpt(&others.join(", "))),
        };
        let wanted = describe(&cloud.interface, &cloud.region);
        ErrorKind::WrongZone.because(format!("Keystone's catalog has no DNS endpoint that is {wanted}; {fix}"))
    })
}
