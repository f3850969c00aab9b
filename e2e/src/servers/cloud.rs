//! Stand-ins for the DNS APIs of Cloudflare, Azure and Google, written from their published descriptions. Each has one
//! zone.

mod azure;
mod cloudflare;
mod google;
mod login;
mod wire;
mod zone_file;

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, Mutex},
    time::Instant,
};

use axum::{
    Router,
    http::{HeaderMap, Method, Uri},
};
use serde_json::Value;

pub use self::wire::CloudFaults;
use self::{
    login::Logins,
    wire::{Answer, Api, Refusal, Request},
};
use super::{Counts, Proxy, Server, serve};

/// A cloud's DNS API, and the endpoint that gives out its tokens.
pub struct Cloud {
    state: Arc<Mutex<State>>,
    logins: Logins,
    zones: [String; 1],
    proxy: Proxy,
}

struct State {
    api: Box<dyn Api>,
    faults: CloudFaults,
    counts: Counts,
    requests: [Vec<String>; 2],
    /// For each rate, when the requests came that count against it.
    arrivals: BTreeMap<String, Vec<Instant>>,
}

impl Cloud {
    /// A zone on the free plan.
    pub fn cloudflare(zone: &str) -> Self {
        Self::start(zone, cloudflare::Zone::new(zone), Logins::none())
    }

    /// A zone of Azure DNS.
    pub fn azure(zone: &str) -> Self {
        Self::start(zone, azure::Zone::new(zone, false), Logins::entra())
    }

    /// A zone of Azure Private DNS.
    pub fn azure_private(zone: &str) -> Self {
        Self::start(zone, azure::Zone::new(zone, true), Logins::entra())
    }

    /// A managed zone of Cloud DNS.
    pub fn google(zone: &str) -> Self {
        Self::start(zone, google::Zone::new(zone), Logins::google())
    }

    fn start(zone: &str, api: impl Api + 'static, logins: Logins) -> Self {
        let state = State {
            api: Box::new(api),
            faults: CloudFaults::default(),
            counts: Counts::default(),
            requests: Default::default(),
            arrivals: BTreeMap::new(),
        };
        let state = Arc::new(Mutex::new(state));
        let (shared, is_valid) = (state.clone(), logins.checker());
        let handler = move |method: Method, uri: Uri, headers: HeaderMap, body: String| async move {
            let request = Request::new(method, &uri, headers, &body);
            shared.lock().unwrap().answer(&request, is_valid(request.header("authorization").unwrap_or_default()))
        };
        Self { state, logins, zones: [zone.into()], proxy: serve(Router::new().fallback(handler)) }
    }

    /// Changes how it behaves from the next request on.
    pub fn faults(&self, change: impl FnOnce(&mut CloudFaults)) {
        change(&mut self.state.lock().unwrap().faults);
    }

    /// The file with Cloudflare's API token, or with the service account's token that the others exchange for theirs.
    pub fn token_file(&self) -> PathBuf {
        self.logins.token_file()
    }

    /// Puts a new token into that file. The old one, and all that it was exchanged for, no longer work.
    pub fn rotate(&self) {
        self.logins.rotate();
    }

    /// How many seconds the tokens last that are given out from now on.
    pub fn set_token_life(&self, seconds: u64) {
        self.logins.set_life(seconds);
    }

    /// The writes and the reads that have worked, each in a form that can be compared.
    pub fn requests(&self) -> [Vec<String>; 2] {
        self.state.lock().unwrap().requests.clone()
    }

    /// A token that the API takes.
    pub fn token(&self) -> String {
        self.logins.token()
    }

    /// How many tokens have been given out.
    pub fn logins(&self) -> usize {
        self.logins.count()
    }
}

impl State {
    /// For how many seconds the client must wait, if this request is one too many.
    fn over_rate(&mut self, request: &Request) -> Option<u32> {
        let (name, most, seconds) = self.api.rate(request).filter(|_| self.faults.keeps_rates)?;
        let arrivals = self.arrivals.entry(name).or_default();
        arrivals.retain(|arrival| arrival.elapsed().as_secs() < seconds.into());
        arrivals.push(Instant::now());
        (arrivals.len() > most).then_some(seconds)
    }

    fn answer(&mut self, request: &Request, has_token: bool) -> Answer {
        let is_write = request.method != Method::GET;
        self.counts.requests += 1;
        self.counts.writes += usize::from(is_write);
        if !has_token {
            self.api.refuse(Refusal::Token)
        } else if self.faults.throttled > 0 {
            self.faults.throttled -= 1;
            let body = if self.faults.throttles_in_silence { Value::Null } else { self.api.refuse(Refusal::Rate).body };
            Answer { status: 429, body, retry_after: Some(self.faults.retry_after) }
        } else if let Some(seconds) = self.over_rate(request) {
            Answer { retry_after: Some(seconds), ..self.api.refuse(Refusal::Rate) }
        } else if is_write && self.faults.is_read_only {
            self.api.refuse(Refusal::Permission)
        } else {
            let answer = self.api.answer(request, &self.faults);
            self.requests[usize::from(!is_write)].extend(answer.is_ok().then(|| request.summary()));
            answer.unwrap_or_else(|error| error)
        }
    }
}

impl Server for Cloud {
    fn provider(&self, _zone: &str) -> Value {
        self.state.lock().unwrap().api.settings(&format!("http://{}", self.proxy.address()), &self.token_file())
    }

    fn env(&self) -> Vec<(&'static str, String)> {
        self.logins.env.clone()
    }

    fn set(&self, name: &str, ttl: u32, kind: &str, values: &[&str]) {
        let values = values.iter().map(|value| zone_file::normalise(kind, value).unwrap()).collect();
        self.state.lock().unwrap().api.set(name, ttl, kind, values);
    }

    fn dump(&self, _zone: &str) -> Vec<String> {
        let mut lines = self.state.lock().unwrap().api.dump();
        lines.sort();
        lines
    }

    fn zones(&self) -> &[String] {
        &self.zones
    }

    fn counts(&self) -> Counts {
        Counts { connections: self.proxy.counts().connections, ..self.state.lock().unwrap().counts }
    }

    fn proxy(&self) -> &Proxy {
        &self.proxy
    }
}
