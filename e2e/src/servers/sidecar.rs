//! A provider sidecar, written from external-dns's webhook protocol.
//!
//! It is as awkward as the protocol allows: it makes the parts of a request one by one in an unhelpful order, goes on
//! after one has failed, and needs its own labels back.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    thread,
};

use axum::{
    Router,
    http::{HeaderMap, Method, StatusCode, Uri},
};
use serde_json::{Value, json};

use super::{Counts, Proxy, Server, line, owned, serve};

const MEDIA_TYPE: &str = "application/external.dns.webhook+json;version=1";
const MAX_SET: usize = 200;
const DEFAULT_TTL: u32 = 300;

/// The ways in which sidecars differ.
#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent switches")]
pub struct Quirks {
    /// The handshake's body, in place of a filter that includes the zones.
    pub filter: Option<Value>,
    /// The media type of its answers, in place of the right one.
    pub media_type: Option<&'static str>,
    /// The status of a write that worked, in place of 204.
    pub success: Option<u16>,
    /// A lower TTL is stored as this one.
    pub min_ttl: u32,
    /// A lower TTL is refused.
    pub least_ttl: u32,
    /// It lists no TTLs.
    pub omits_ttls: bool,
    /// It lists TXT without the outer quotes.
    pub strips_quotes: bool,
    /// It lists each record as an endpoint of its own.
    pub splits_sets: bool,
    /// It fails every write.
    pub read_only: bool,
    /// It fails to make or change these sets, each given as `NAME TYPE`.
    pub fails: Vec<&'static str>,
    /// It says that it stored records of these types, and does not.
    pub ignores_types: Vec<&'static str>,
    /// It leaves these types out of its answer to `/adjustendpoints`.
    pub adjusts_away: Vec<&'static str>,
    /// It cuts a set down to this many records in its answer to `/adjustendpoints`.
    pub adjusts_down_to: Option<usize>,
    /// It stores no more than this many records of a set, and says that it stored them all.
    pub trims_to: Option<usize>,
    /// Its own reads fail, and it answers them with an empty list.
    pub lists_nothing: bool,
    /// It runs out of time on a write of more sets than this, and makes none of them.
    pub times_out_above: Option<usize>,
}

/// A running sidecar, which takes 200 records in a set. Dropping it fails the test if a request broke the protocol.
pub struct Sidecar {
    zones: Vec<String>,
    state: Arc<Mutex<State>>,
    proxy: Proxy,
}

#[derive(Default)]
struct State {
    zones: Vec<String>,
    quirks: Quirks,
    /// By name and type, the TTL and the targets.
    sets: BTreeMap<(String, String), (u32, Vec<String>)>,
    counts: Counts,
    history: Vec<String>,
    violations: Vec<String>,
}

impl Sidecar {
    /// A sidecar with these zones, which are empty.
    pub fn start(zones: &[&str]) -> Self {
        let state = Arc::new(Mutex::new(State { zones: owned(zones), ..State::default() }));
        let shared = state.clone();
        let handle = move |method: Method, uri: Uri, headers: HeaderMap, body: String| async move {
            let mut state = shared.lock().unwrap();
            let (status, body) =
                state.answer(&format!("{method} {uri}"), &headers, &body).unwrap_or_else(|violation| {
                    state.violations.push(format!("{method} {uri}: {violation}"));
                    (400, None)
                });
            let media_type = [("content-type", state.quirks.media_type.unwrap_or(MEDIA_TYPE))];
            (StatusCode::from_u16(status).unwrap(), media_type, body.map(|body| body.to_string()).unwrap_or_default())
        };
        Self { zones: owned(zones), state, proxy: serve(Router::new().fallback(handle)) }
    }

    /// Changes how it behaves.
    pub fn quirks(&self, change: impl FnOnce(&mut Quirks)) {
        change(&mut self.state.lock().unwrap().quirks);
    }

    /// What it has done since the last call, in order, as `create NAME TYPE`, `update …` and `delete …`.
    pub fn take_history(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().history)
    }
}

impl State {
    /// The error is a breach of the protocol.
    fn answer(&mut self, request: &str, headers: &HeaderMap, body: &str) -> Result<(u16, Option<Value>), String> {
        self.counts.requests += 1;
        let need = |header| {
            let is_exact = headers.get(header).is_some_and(|value| value == MEDIA_TYPE);
            is_exact.then_some(()).ok_or(format!("{header} is not the media type"))
        };
        let json =
            || need("content-type").and_then(|()| serde_json::from_str::<Value>(body).map_err(|e| e.to_string()));
        let answer = match request {
            "GET /" => self.quirks.filter.clone().unwrap_or(json!({"include": self.zones})),
            "GET /records" if self.quirks.lists_nothing => json!([]),
            "GET /records" => self.list(),
            "POST /adjustendpoints" => {
                let mut endpoints = json()?.as_array().ok_or("the body is no list")?.clone();
                endpoints
                    .retain(|endpoint| !self.quirks.adjusts_away.iter().any(|kind| endpoint["recordType"] == *kind));
                for endpoint in &mut endpoints {
                    endpoint["providerSpecific"] = json!([{"name": "adjusted", "value": "true"}]);
                    let targets = endpoint["targets"].as_array_mut().ok_or("an endpoint has no targets")?;
                    targets.truncate(self.quirks.adjusts_down_to.unwrap_or(usize::MAX));
                }
                endpoints.into()
            }
            "POST /records" => {
                self.counts.writes += 1;
                if self.quirks.times_out_above.is_some_and(|most| body.matches("dnsName").count() > most) {
                    return Ok((504, None));
                }
                let worked = !self.quirks.read_only && self.apply(&json()?)?;
                return Ok((if worked { self.quirks.success.unwrap_or(204) } else { 500 }, None));
            }
            _ => return Err("there is no such route".into()),
        };
        need("accept").map(|()| (200, Some(answer)))
    }

    fn list(&self) -> Value {
        let mut endpoints = Vec::new();
        for ((name, kind), (ttl, targets)) in &self.sets {
            let strip = |target: &String| {
                if self.quirks.strips_quotes { target.trim_matches('"').into() } else { target.clone() }
            };
            for targets in targets.chunks(if self.quirks.splits_sets { 1 } else { usize::MAX }) {
                let targets: Vec<String> = targets.iter().map(strip).collect();
                let mut endpoint =
                    json!({"dnsName": name, "recordType": kind, "targets": targets, "labels": {"id": name}});
                if !self.quirks.omits_ttls {
                    endpoint["recordTTL"] = json!(ttl);
                }
                endpoints.push(endpoint);
            }
        }
        if endpoints.is_empty() { Value::Null } else { endpoints.into() }
    }

    /// Says whether every part worked.
    fn apply(&mut self, changes: &Value) -> Result<bool, String> {
        let list = |key: &str| changes[key].as_array().cloned().unwrap_or_default();
        let [create, old, new, delete] = ["create", "updateOld", "updateNew", "delete"].map(list);
        if old.iter().map(key).ne(new.iter().map(key)) {
            return Err("updateOld and updateNew do not pair up".into());
        } else if let Some(bare) =
            old.iter().chain(&delete).find(|endpoint| endpoint["labels"]["id"] != endpoint["dnsName"])
        {
            return Err(format!("{bare} lacks the labels that it was listed with"));
        }
        let mut worked = true;
        for (action, endpoints) in [("create", create), ("update", new), ("delete", delete)] {
            for endpoint in endpoints.iter().rev() {
                worked &= self.make(action, endpoint)?;
            }
        }
        Ok(worked)
    }

    fn make(&mut self, action: &str, endpoint: &Value) -> Result<bool, String> {
        let key @ (name, kind) = &key(endpoint);
        let targets: Vec<String> =
            serde_json::from_value(endpoint["targets"].clone()).map_err(|error| error.to_string())?;
        let ttl: u32 = serde_json::from_value(endpoint["recordTTL"].clone()).map_err(|error| error.to_string())?;
        if (1..self.quirks.least_ttl).contains(&ttl) {
            return Err(format!("the TTL {ttl} is too low"));
        }
        let ttl = if ttl == 0 { DEFAULT_TTL.max(self.quirks.least_ttl) } else { ttl };
        let clashes = |(other, its): &(String, String)| other == name && (its == "CNAME") != (kind == "CNAME");
        if name.is_empty() || name.ends_with('.') || targets.is_empty() {
            return Err(format!("{endpoint} is malformed"));
        } else if self.sets.contains_key(key) == (action == "create") {
            return Ok(false);
        } else if action == "delete" {
            self.sets.remove(key);
        } else if kind != "TXT" && endpoint["providerSpecific"][0]["name"] != "adjusted" {
            return Err(format!("{endpoint} is not as /adjustendpoints gave it"));
        } else if self.quirks.ignores_types.contains(&&**kind) {
            return Ok(true);
        } else if targets.len() > MAX_SET
            || self.quirks.fails.contains(&&*format!("{name} {kind}"))
            || self.sets.keys().any(clashes)
        {
            return Ok(false);
        } else {
            let targets = targets.into_iter().take(self.quirks.trims_to.unwrap_or(usize::MAX)).collect();
            self.sets.insert(key.clone(), (ttl.max(self.quirks.min_ttl), targets));
        }
        self.history.push(format!("{action} {name} {kind}"));
        Ok(true)
    }
}

fn key(endpoint: &Value) -> (String, String) {
    ["dnsName", "recordType"].map(|field| endpoint[field].as_str().unwrap_or_default().to_owned()).into()
}

impl Server for Sidecar {
    fn provider(&self, _zone: &str) -> Value {
        json!({"externalDnsWebhook": {"url": format!("http://{}", self.proxy.address())}})
    }

    fn set(&self, name: &str, ttl: u32, kind: &str, values: &[&str]) {
        let (sets, key) = (&mut self.state.lock().unwrap().sets, (name.into(), kind.into()));
        if values.is_empty() {
            sets.remove(&key)
        } else {
            sets.insert(key, (ttl, owned(values)))
        };
    }

    fn dump(&self, zone: &str) -> Vec<String> {
        let state = self.state.lock().unwrap();
        let sets = state.sets.iter().filter(|((name, _), _)| self.zone_of(name) == zone);
        let mut lines: Vec<_> = sets
            .flat_map(|((name, kind), (ttl, targets))| targets.iter().map(|target| line(name, *ttl, kind, target)))
            .collect();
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

impl Drop for Sidecar {
    fn drop(&mut self) {
        let violations = std::mem::take(&mut self.state.lock().unwrap().violations);
        assert!(violations.is_empty() || thread::panicking(), "requests broke the protocol: {violations:#?}");
    }
}
