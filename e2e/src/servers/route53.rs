//! Route 53's API: moto, behind a front that adds the limits and errors that moto lacks.

mod front;
mod moto;
mod routing;
mod set;

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
    time::Instant,
};

use aws_config::{ConfigLoader, Region};
use aws_sdk_route53::config::Credentials;
use axum::{
    Router,
    http::{HeaderMap, Method, StatusCode, Uri},
};
use serde_json::{Value, json};

use self::{front::Front, moto::Account, set::Set};
use super::{Counts, Proxy, Server, line, owned, serve};

const ACCESS_KEY: &str = "AKIDNAMEPLATETEST";
const SECRET_KEY: &str = "not-a-secret";

/// What the front does wrong, or differently.
#[derive(Clone, Debug, Default)]
pub struct Route53Faults {
    /// The error codes with which the next requests are answered, such as `Throttling`.
    pub next_errors: VecDeque<&'static str>,
    /// The most sets or zones in a page, if that is to be fewer than the real service's.
    pub page: Option<usize>,
    /// The actions that IAM denies, such as `ListHostedZones`.
    pub denied_actions: Vec<&'static str>,
    /// The names that IAM does not let us change.
    pub denied_names: Vec<&'static str>,
    /// The most requests that the account takes within any one second.
    pub rate: Option<usize>,
    /// Requests go to moto as they are, and moto answers them.
    pub is_stock_moto: bool,
    /// The ARN and the external ID of a role, without which the zones cannot be reached.
    pub role: Option<[&'static str; 2]>,
}

/// An AWS account with hosted zones. An alias is dumped as `NAME 0 A alias TARGET HOSTED-ZONE CHECKS-HEALTH`.
pub struct Route53 {
    zones: Vec<String>,
    ids: Vec<String>,
    front: Arc<Mutex<Front>>,
    proxy: Proxy,
}

impl Route53 {
    /// An account with these public zones, which are empty.
    pub fn start(zones: &[&str]) -> Self {
        let account = Account::new();
        let ids = zones.iter().map(|zone| account.create_zone(zone, false)).collect();
        let front = Arc::new(Mutex::new(Front::new(account)));
        let shared = front.clone();
        let handle = move |method: Method, uri: Uri, headers: HeaderMap, body: String| async move {
            let arrival = Instant::now();
            let answer = move || shared.lock().unwrap().answer(arrival, &method, &uri, &headers, &body);
            let (status, xml) = tokio::task::spawn_blocking(answer).await.unwrap();
            (StatusCode::from_u16(status).unwrap(), [("content-type", "text/xml")], xml)
        };
        Self { zones: owned(zones), ids, front, proxy: serve(Router::new().fallback(handle)) }
    }

    /// The ID of a zone that it was started with.
    pub fn id(&self, zone: &str) -> &str {
        &self.ids[self.zones.iter().position(|known| known == zone).unwrap()]
    }

    /// Makes a private zone, and gives its ID.
    pub fn add_private_zone(&self, zone: &str) -> String {
        self.front.lock().unwrap().account.create_zone(zone, true)
    }

    /// Changes what the front does wrong.
    pub fn faults(&self, change: impl FnOnce(&mut Route53Faults)) {
        change(&mut self.front.lock().unwrap().faults);
    }

    /// How many requests were over [`Route53Faults::rate`].
    pub fn throttled(&self) -> usize {
        self.front.lock().unwrap().throttled
    }

    /// Puts an alias of type A or AAAA, which does not check its target's health.
    pub fn set_alias(&self, name: &str, kind: &str, target: &str, hosted_zone: &str) {
        let alias = Some([hosted_zone.into(), format!("{target}."), "false".into()]);
        self.put(name, Set { alias, ..Set::new(name, kind) });
    }

    /// Puts one set of a weighted routing policy, with the weight 1 and external-dns's TTL of 300.
    pub fn set_weighted(&self, name: &str, kind: &str, identifier: &str, value: &str) {
        let (identifier, routing) = (Some(identifier.into()), vec![("Weight", "1".into())]);
        self.put(name, Set { identifier, routing, ttl: Some(300), values: vec![value.into()], ..Set::new(name, kind) });
    }

    /// The routing sets at a name, as `IDENTIFIER TYPE FIELD=VALUE… DATA…`.
    pub fn routing_sets(&self, name: &str) -> Vec<String> {
        let sets = self.front.lock().unwrap().sets(self.id(self.zone_of(name))).unwrap();
        let describe = |set: &Set| {
            let routing = set.routing.iter().map(|(tag, xml)| format!("{tag}={xml}"));
            let alias = set.alias.iter().map(|[_, target, health]| format!("alias {target} {health}"));
            let words = [set.identifier.clone()?, set.kind.clone()].into_iter().chain(routing).chain(alias);
            Some(words.chain(set.values.clone()).collect::<Vec<_>>().join(" "))
        };
        sets.iter().filter(|set| set.name == Set::new(name, "").name).filter_map(describe).collect()
    }

    /// How many changes have named a set with this identifier, whether or not they were made.
    pub fn changes_of(&self, identifier: &str) -> usize {
        self.front.lock().unwrap().changed.iter().filter(|changed| *changed == identifier).count()
    }

    /// [`Server::dump`], by the zone's ID.
    pub fn dump_id(&self, id: &str) -> Vec<String> {
        let sets = self.front.lock().unwrap().sets(id).unwrap();
        let apex = sets[0].name.clone();
        let mut lines = Vec::new();
        for set in sets.iter().filter(|set| set.name != apex || !matches!(&*set.kind, "SOA" | "NS")) {
            let alias = set.alias.iter().map(|[zone, target, health]| format!("alias {target} {zone} {health}"));
            let name = set.name.replace(r"\052", "*");
            lines.extend(
                alias.chain(set.values.clone()).map(|data| line(&name, set.ttl.unwrap_or(0), &set.kind, &data)),
            );
        }
        lines.sort();
        lines
    }

    /// [`Server::env`], for a provider in the test's own process.
    pub fn sdk(&self) -> ConfigLoader {
        (aws_config::from_env().region(Region::from_static("us-east-1")))
            .credentials_provider(Credentials::new(ACCESS_KEY, SECRET_KEY, None, None, "test"))
            .endpoint_url(format!("http://{}", self.proxy.address()))
    }

    /// How often the role has been assumed.
    pub fn assumed(&self) -> usize {
        self.front.lock().unwrap().assumed
    }

    fn put(&self, name: &str, set: Set) {
        self.front.lock().unwrap().put(self.id(self.zone_of(name)), set);
    }
}

impl Server for Route53 {
    fn provider(&self, zone: &str) -> Value {
        json!({"route53": {"zoneId": self.id(zone)}})
    }

    fn env(&self) -> Vec<(&'static str, String)> {
        vec![
            ("AWS_ENDPOINT_URL", format!("http://{}", self.proxy.address())),
            ("AWS_ACCESS_KEY_ID", ACCESS_KEY.into()),
            ("AWS_SECRET_ACCESS_KEY", SECRET_KEY.into()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
        ]
    }

    fn set(&self, name: &str, ttl: u32, kind: &str, values: &[&str]) {
        self.put(name, Set { ttl: Some(ttl), values: owned(values), ..Set::new(name, kind) });
    }

    fn dump(&self, zone: &str) -> Vec<String> {
        self.dump_id(self.id(zone))
    }

    fn zones(&self) -> &[String] {
        &self.zones
    }

    fn counts(&self) -> Counts {
        Counts { connections: self.proxy.counts().connections, ..self.front.lock().unwrap().counts }
    }

    fn proxy(&self) -> &Proxy {
        &self.proxy
    }
}
