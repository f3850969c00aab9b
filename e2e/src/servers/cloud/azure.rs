//! The record sets of Azure DNS (2018-05-01) and of Azure Private DNS (2024-06-01).

use std::{collections::BTreeMap, path::Path};

use serde_json::{Value, json};

use super::{
    wire::{Answer, Api, CloudFaults, Refusal, Request},
    zone_file::{Set, Sets, absolute, caa, normalise, quote, strings},
};

const SUBSCRIPTION: &str = "33333333-3333-3333-3333-333333333333";
const GROUP: &str = "dns-group";

/// Each type, the key of its records in a public and in a private zone, and their fields.
const TYPES: [(&str, [&str; 2], &[&str]); 10] = [
    ("A", ["ARecords", "aRecords"], &["ipv4Address"]),
    ("AAAA", ["AAAARecords", "aaaaRecords"], &["ipv6Address"]),
    ("CAA", ["caaRecords", ""], &[]),
    ("CNAME", ["CNAMERecord", "cnameRecord"], &["cname"]),
    ("MX", ["MXRecords", "mxRecords"], &["preference", "exchange"]),
    ("NS", ["NSRecords", ""], &["nsdname"]),
    ("PTR", ["PTRRecords", "ptrRecords"], &["ptrdname"]),
    ("SOA", ["SOARecord", "soaRecord"], &["host", "email"]),
    ("SRV", ["SRVRecords", "srvRecords"], &["priority", "weight", "port", "target"]),
    ("TXT", ["TXTRecords", "txtRecords"], &[]),
];

type Key = (String, String);

pub(super) struct Zone {
    apex: String,
    is_private: bool,
    sets: Sets,
    /// How often each set has been written, which is its ETag.
    versions: BTreeMap<Key, usize>,
}

fn error(status: u16, code: &str, message: &str) -> Answer {
    Answer::new(status, json!({"error": {"code": code, "message": message}}))
}

/// One record's data, from its JSON.
fn parse(kind: &str, fields: &[&str], record: &Value) -> Option<String> {
    let word = |field: &&str| match &record[*field] {
        Value::Number(number) => Some(number.to_string()),
        text if field.starts_with("ip") => text.as_str().map(String::from),
        name => absolute(name),
    };
    let words: Option<Vec<_>> = match kind {
        "TXT" => record["value"].as_array()?.iter().map(|string| string.as_str().map(quote)).collect(),
        "CAA" => {
            Some(vec![record["flags"].to_string(), record["tag"].as_str()?.into(), quote(record["value"].as_str()?)])
        }
        _ => fields.iter().map(word).collect(),
    };
    normalise(kind, &words?.join(" "))
}

fn print(kind: &str, fields: &[&str], data: &str) -> Value {
    let field = |word: &str| word.parse::<u16>().map_or_else(|_| json!(word), Value::from);
    match kind {
        "TXT" => {
            json!({"value": strings(data).unwrap().iter().map(|it| String::from_utf8_lossy(it)).collect::<Vec<_>>()})
        }
        "CAA" => caa(data).map(|(flags, tag, value)| json!({"flags": flags, "tag": tag, "value": value})).unwrap(),
        _ => fields.iter().copied().zip(data.split(' ').map(field)).collect(),
    }
}

impl Zone {
    pub fn new(apex: &str, is_private: bool) -> Self {
        Self { apex: apex.into(), is_private, sets: Sets::new(apex), versions: BTreeMap::new() }
    }

    fn either<'a>(&self, names: [&'a str; 2]) -> &'a str {
        names[usize::from(self.is_private)]
    }

    /// The key and the fields of a type that the zone can hold.
    fn shape(&self, kind: &str) -> Option<(&'static str, &'static [&'static str])> {
        let (_, keys, fields) = TYPES.into_iter().find(|(name, ..)| *name == kind)?;
        Some((self.either(keys), fields)).filter(|(key, _)| !key.is_empty())
    }

    fn etag(&self, key: &Key) -> Option<String> {
        self.sets.0.contains_key(key).then(|| format!("etag-{}", self.versions.get(key).unwrap_or(&0)))
    }

    fn describe(&self, key: &Key) -> Option<Value> {
        let ((name, kind), set, (property, fields)) = (key, self.sets.0.get(key)?, self.shape(&key.1)?);
        let mut records = set.values.iter().map(|data| print(kind, fields, data));
        let records = if property.ends_with('s') { records.collect() } else { records.next()? };
        Some(json!({
            "name": name.strip_suffix(&format!(".{}", self.apex)).unwrap_or("@"),
            "type": format!("Microsoft.Network/{}/{kind}", self.either(["dnszones", "privateDnsZones"])),
            "etag": self.etag(key),
            "properties": {"fqdn": format!("{name}."), self.either(["TTL", "ttl"]): set.ttl, property: records},
        }))
    }

    fn list(&self, request: &Request, page: usize) -> Result<Answer, Answer> {
        let (first, top) = (request.number("$skipToken").unwrap_or(0), request.number("$top").unwrap_or(100));
        if !(1..=1000).contains(&top) {
            return Err(error(400, "BadRequest", "The value of $top must be between 1 and 1000."));
        }
        let sets = self.sets.0.keys().skip(first).take(top.min(page)).filter_map(|key| self.describe(key));
        let (mut body, next) = (json!({"value": sets.collect::<Vec<_>>()}), first + top.min(page));
        if next < self.sets.0.len() {
            let (host, version) = (request.header("host").unwrap(), &request.query["api-version"]);
            let path = request.path().join("/");
            body["nextLink"] =
                format!("http://{host}/{path}?api-version={version}&$top={top}&$skipToken={next}").into();
        }
        Ok(Answer::new(200, body))
    }

    fn put(&mut self, key: &Key, properties: &Value, quota: usize) -> Result<Answer, Answer> {
        let ((name, kind), is_new) = (key, !self.sets.0.contains_key(key));
        let invalid = |message: &str| error(400, "BadRequest", message);
        let (property, fields) = self.shape(kind).unwrap();
        let records = match &properties[property] {
            Value::Array(records) if property.ends_with('s') => &records[..],
            record => std::slice::from_ref(record),
        };
        let values: Option<Vec<_>> = records.iter().map(|record| parse(kind, fields, record)).collect();
        let values = values.ok_or_else(|| invalid("The provided records are not valid."))?;
        let ttl = properties[self.either(["TTL", "ttl"])].as_u64().and_then(|ttl| i32::try_from(ttl).ok());
        let ttl = ttl.ok_or_else(|| invalid("The provided TTL is not valid."))?.unsigned_abs();
        if values.len() > if kind == "TXT" { 400 } else { 20 } {
            return Err(invalid("The record set has more records than are allowed."));
        } else if self.sets.clashes(name, kind) {
            return Err(error(409, "Conflict", "A CNAME record set cannot have the same name as another record set."));
        } else if is_new && self.sets.0.len() >= quota {
            return Err(invalid("The zone has reached its quota of record sets."));
        }
        self.set(name, ttl, kind, values);
        Ok(Answer::new(if is_new { 201 } else { 200 }, self.describe(key).unwrap_or_default()))
    }

    fn one_set(&mut self, request: &Request, key: &Key, quota: usize) -> Result<Answer, Answer> {
        let etag = self.etag(key);
        match request.method.as_str() {
            "GET" => {
                let missing = json!({"code": "NotFound", "message": "The resource record does not exist."});
                self.describe(key).map(|set| Answer::new(200, set)).ok_or_else(|| Answer::new(404, missing))
            }
            "DELETE" if etag.is_none() => Ok(Answer::new(204, Value::Null)),
            _ if request.condition("if-match").is_some_and(|wanted| etag.as_deref() != Some(wanted))
                || request.condition("if-none-match") == Some("*") && etag.is_some() =>
            {
                Err(error(412, "PreconditionFailed", "The record set has been modified (etag mismatch)."))
            }
            "DELETE" => {
                self.sets.0.remove(key);
                Ok(Answer::new(200, Value::Null))
            }
            "PUT" => self.put(key, &request.body["properties"], quota),
            _ => Err(error(405, "MethodNotAllowed", "The method is not allowed.")),
        }
    }
}

impl Api for Zone {
    fn settings(&self, url: &str, _: &Path) -> Value {
        json!({"azure": {"subscriptionId": SUBSCRIPTION, "resourceGroup": GROUP, "private": self.is_private, "endpoint": url}})
    }

    fn answer(&mut self, request: &Request, faults: &CloudFaults) -> Result<Answer, Answer> {
        let path = request.path();
        let ["subscriptions", SUBSCRIPTION, "resourceGroups", GROUP, "providers", "Microsoft.Network", rest @ ..] =
            &path[..]
        else {
            return Err(error(404, "ResourceGroupNotFound", "The resource group could not be found."));
        };
        let zones = self.either(["dnsZones", "privateDnsZones"]);
        if request.query.get("api-version").is_none_or(|it| it != self.either(["2018-05-01", "2024-06-01"])) {
            return Err(error(400, "InvalidApiVersionParameter", "The api-version is invalid."));
        } else if rest == [zones] && request.method == "GET" {
            return Ok(Answer::new(200, json!({"value": [{"name": self.apex, "location": "global"}]})));
        }
        let zone = self.apex.clone();
        let Some(rest) = rest.strip_prefix(&[zones, &zone]) else {
            return Err(error(404, "ParentResourceNotFound", "The parent resource was not found."));
        };
        match rest {
            [all] if all.eq_ignore_ascii_case("all") && request.method == "GET" => self.list(request, faults.page),
            [kind, name] if self.shape(kind).is_some() => {
                let name =
                    if *name == "@" { self.apex.clone() } else { format!("{}.{zone}", name.to_ascii_lowercase()) };
                self.one_set(request, &(name, (*kind).into()), faults.quota)
            }
            _ => Err(error(400, "InvalidResourceType", "The resource type could not be found.")),
        }
    }

    fn rate(&self, request: &Request) -> Option<(String, usize, u32)> {
        let (kind, most) = match request.method.as_str() {
            "GET" if request.path().last()?.eq_ignore_ascii_case("all") => ("LIST", [60, 100]),
            "GET" => ("GET", [2000, 200]),
            method => (method, [200, 60]),
        };
        Some((kind.into(), most[usize::from(self.is_private)], 60))
    }

    fn refuse(&self, refusal: Refusal) -> Answer {
        match refusal {
            Refusal::Token => error(401, "InvalidAuthenticationToken", "The access token is invalid."),
            Refusal::Permission => error(403, "AuthorizationFailed", "The client has no authorization for the action."),
            // This one lacks the usual wrapper.
            Refusal::Rate => Answer::new(429, json!({"code": "Throttled", "message": "Too many operations."})),
        }
    }

    fn set(&mut self, name: &str, ttl: u32, kind: &str, values: Vec<String>) {
        *self.versions.entry((name.into(), kind.into())).or_default() += 1;
        self.sets.put(name, kind, Set { ttl, values });
    }

    fn dump(&self) -> Vec<String> {
        self.sets.dump()
    }
}
