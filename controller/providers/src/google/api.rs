//! The requests of Cloud DNS for one managed zone.

use std::sync::Arc;

use async_trait::async_trait;
use http::Method;
use nameplate_core::{
    provider::{Access, Error, ErrorKind, Fence, Meter, Purpose},
    record::{RecordSet, Value},
};
use nameplate_intent::{Fqdn, config};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value as Json, json};

use super::credentials::Adc;
use crate::{
    change::canary,
    discover::Discovered,
    environment::Environment,
    http::escape,
    listing::{Listing, Wanted},
    reader::Listable,
    rest::{Call, Dialect, MAX_PAGES, Reply, Rest},
    text::{self, Escapes::Decimal, excerpt},
};

const ENDPOINT: &str = "https://dns.googleapis.com";
const DIALECT: Dialect = Dialect {
    name: "Google Cloud DNS",
    is_throttling: |reply| matches!(&*reason(reply), "rateLimitExceeded" | "userRateLimitExceeded"),
};

#[derive(Clone)]
pub(super) struct Api {
    apex: Fqdn,
    marker_domain: Fqdn,
    settings: config::Google,
    rest: Rest,
    /// The managed zone, once it has been seen to have the right domain.
    found: Arc<Mutex<Option<String>>>,
}

/// A set as Google spells it, which a deletion must repeat.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Set {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default)]
    pub ttl: u32,
    #[serde(default)]
    pub rrdatas: Vec<String>,
    #[serde(skip_serializing)]
    pub routing_policy: Option<Json>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    #[serde(default)]
    rrsets: Vec<Set>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Zones {
    #[serde(default)]
    managed_zones: Vec<Zone>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Zone {
    name: String,
    dns_name: String,
    visibility: Option<String>,
    peering_config: Option<Json>,
    forwarding_config: Option<Json>,
}

/// Why Google has turned down a change, of which it has then made nothing.
pub(super) enum Objection {
    /// A set is not as a deletion has it, or exists where one is to be added.
    Overtaken,
    /// Its own words, and the fix if one is known.
    Invalid(String, &'static str),
}

fn reason(reply: &Reply) -> String {
    reply.text("/error/errors/0/reason")
}

impl Api {
    pub fn new(zone: &config::Zone, settings: &config::Google, meter: Meter, environment: &Environment) -> Self {
        let endpoint = settings.endpoint.as_deref().unwrap_or(ENDPOINT);
        let rest = Rest::new((&DIALECT, endpoint), ["", &settings.project], environment, Adc::new(environment), meter);
        let (apex, marker_domain) = (zone.name.clone(), zone.marker_domain().clone());
        Self { apex, marker_domain, settings: settings.clone(), rest, found: Arc::default() }
    }

    /// Every managed zone of the project that has records of its own.
    pub async fn discover(&self) -> Result<Vec<Discovered>, Error> {
        let (mut found, mut query) = (Vec::new(), String::new());
        for _ in 0..MAX_PAGES {
            let page: Zones = self.get(&query, "dns.managedZones.list", Purpose::Read).await?;
            let own = page
                .managed_zones
                .into_iter()
                .filter(|it| it.peering_config.is_none() && it.forwarding_config.is_none());
            found.extend(own.filter_map(|zone| {
                Discovered::new(&zone.dns_name, Some(zone.name), zone.visibility.as_deref() == Some("private"))
            }));
            match page.next_page_token.filter(|token| !token.is_empty()) {
                Some(token) => query = format!("?pageToken={}", escape(&token)),
                None => return Ok(found),
            }
        }
        Err(self.rest.nonsense("the list of zones has no end"))
    }

    /// The zone's resource name.
    pub async fn managed_zone(&self, purpose: Purpose) -> Result<String, Error> {
        if let Some(name) = self.found.lock().clone() {
            return Ok(name);
        }
        let domain = format!("{}.", self.apex);
        let zones = match &self.settings.managed_zone {
            Some(name) => vec![self.get(&format!("/{}", escape(name)), "dns.managedZones.get", purpose).await?],
            None => {
                self.get::<Zones>(&format!("?dnsName={}", escape(&domain)), "dns.managedZones.list", purpose)
                    .await?
                    .managed_zones
            }
        };
        let message = match &zones[..] {
            [zone] if zone.dns_name.eq_ignore_ascii_case(&domain) => {
                return Ok(self.found.lock().insert(zone.name.clone()).clone());
            }
            [Zone { name, dns_name, .. }] => {
                format!(
                    "the managed zone {} is {}, not {}; correct managedZone or `name`",
                    excerpt(name),
                    excerpt(dns_name),
                    self.apex
                )
            }
            [] => return Err(self.no_zone()),
            _ => {
                let names = excerpt(&zones.iter().map(|zone| &*zone.name).collect::<Vec<_>>().join(", "));
                format!(
                    "{} managed zones have the domain {}; set managedZone to one of {names}",
                    zones.len(),
                    self.apex
                )
            }
        };
        Err(ErrorKind::WrongZone.because(message))
    }

    /// Deletes a set that is not there, which needs the right to write and changes nothing.
    pub async fn access(&self) -> Result<Access, Error> {
        let (name, rrdatas) = (format!("{}.", canary(&self.marker_domain)?.name), vec!["\"never written\"".into()]);
        match self.change(&[Set { name, kind: "TXT".into(), ttl: 1, rrdatas, routing_policy: None }], &[], None).await {
            Err(error) if error.kind == ErrorKind::Denied => Ok(Access::Denied(error.message)),
            result => result.map(|_| Access::Allowed),
        }
    }

    pub async fn change(
        &self,
        deletions: &[Set],
        additions: &[Set],
        fence: Option<&Fence>,
    ) -> Result<Option<Objection>, Error> {
        let path = self.path(&format!("/{}/changes", escape(&self.managed_zone(Purpose::Write).await?)));
        let body = json!({"deletions": deletions, "additions": additions});
        let reply = self.rest.call(Call::write(Method::POST, &path, Some(body), fence)).await?;
        let said = reply.text("/error/message");
        Ok(Some(match (reply.status.as_u16(), &*reason(&reply)) {
            (200..300, _) if reply.body["id"].is_string() => return Ok(None),
            (200..300, _) => return Err(self.rest.nonsense("a change has no ID")),
            (412, _) | (409, "alreadyExists") => Objection::Overtaken,
            // It is about a deletion if it names one, and otherwise about the zone.
            (404, _) if said.contains("deletions[") => Objection::Overtaken,
            (403, "quotaExceeded") => {
                Objection::Invalid(said, "; ask for less, or have that quota of the project raised")
            }
            (400 | 413, _) => Objection::Invalid(said, ""),
            _ => {
                return Err(
                    self.failure(&reply, "dns.changes.create, and dns.resourceRecordSets.create, .update and .delete")
                );
            }
        }))
    }

    fn path(&self, rest: &str) -> String {
        format!("/dns/v1/projects/{}/managedZones{rest}", escape(&self.settings.project))
    }

    async fn get<T: DeserializeOwned>(&self, rest: &str, permission: &str, purpose: Purpose) -> Result<T, Error> {
        let reply = self.rest.call(Call::get(&self.path(rest), purpose)).await?;
        if reply.status.is_success() { self.rest.decode(reply) } else { Err(self.failure(&reply, permission)) }
    }

    fn no_zone(&self) -> Error {
        self.found.lock().take();
        ErrorKind::WrongZone.because(format!(
            "the project {} has no such managed zone for {}; check `project` and `name`, and that managedZone is the zone's \
             resource name and not its domain",
            self.settings.project, self.apex
        ))
    }

    fn failure(&self, reply: &Reply, permission: &str) -> Error {
        let said = reply.text("/error/message");
        match (reply.status.as_u16(), &*reason(reply)) {
            (401, _) => ErrorKind::Denied
                .because(format!("Google does not take the token ({said}); check whose credentials are used")),
            (403, "accessNotConfigured") => ErrorKind::Denied
                .because(format!("Cloud DNS is off in the project ({said}); enable dns.googleapis.com")),
            (403, "quotaExceeded" | "dailyLimitExceeded") => {
                ErrorKind::Throttled.because(format!("a quota of the project is used up ({said}); have it raised"))
            }
            (403, _) => ErrorKind::Denied
                .because(format!("the account lacks a permission in Google ({said}); give it {permission}")),
            (404, _) | (400, "invalid") => self.no_zone(),
            _ => self.rest.failure(reply, &said),
        }
    }
}

#[async_trait]
impl Listable for Api {
    type Handle = Set;

    async fn list(
        &self,
        only: Option<&Fqdn>,
        listing: &mut Listing<Set>,
        is_wanted: Wanted<'_>,
        purpose: Purpose,
    ) -> Result<usize, Error> {
        let (zone, name) =
            (self.managed_zone(purpose).await?, only.map(|name| format!("name={}.", escape(name.as_str()))));
        let (mut token, mut is_whole) = (None, only.is_some());
        for pages in 1..=MAX_PAGES {
            let query: Vec<_> = name.iter().chain(&token).map(String::as_str).collect();
            let path = format!("/{}/rrsets?{}", escape(&zone), query.join("&"));
            let page: Page = self.get(path.trim_end_matches('?'), "dns.resourceRecordSets.list", purpose).await?;
            for set in page.rrsets {
                is_whole |= set.kind == "SOA";
                let Some(name) = text::parse_name(&set.name, Decimal) else { continue };
                let Some(kind) = listing.note_if(is_wanted(&name), &name, &set.kind, &self.apex) else { continue };
                let policy =
                    set.routing_policy.as_ref().map(|_| [Value::Opaque("a set with a routing policy".into())].into());
                let values = policy.unwrap_or_else(|| text::parse_set(kind, &set.rrdatas));
                listing.insert(name, kind, RecordSet { ttl: set.ttl, values }, set);
            }
            match page.next_page_token.filter(|it| !it.is_empty()).map(|it| format!("pageToken={}", escape(&it))) {
                None if is_whole => return Ok(pages),
                next if next.is_some() && next != token => token = next,
                _ => break,
            }
        }
        Err(self.rest.nonsense("a listing has no SOA record, or no end"))
    }

    fn most_by_name(pages: usize) -> usize {
        pages.max(8)
    }
}
