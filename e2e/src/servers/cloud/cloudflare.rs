//! The DNS records of Cloudflare's API. A record that a test sets with the TTL 1 is proxied, and is dumped so.

use std::{collections::BTreeMap, net::Ipv4Addr, path::Path};

use serde_json::{Value, json};

use super::{
    wire::{Answer, Api, CloudFaults, Refusal, Request},
    zone_file::{absolute, caa, normalise, quote},
};
use crate::servers::line;

const ZONE_ID: &str = "023e105f4ecef8ad9ca31a8372d0c353";
const AUTOMATIC: u32 = 1;

#[derive(Clone)]
pub(super) struct Zone {
    apex: String,
    records: BTreeMap<String, Record>,
    made: usize,
}

#[derive(Clone)]
struct Record {
    name: String,
    kind: String,
    ttl: u32,
    data: String,
    is_proxied: bool,
}

fn error(status: u16, code: u32, message: &str) -> Answer {
    Answer::new(status, json!({"success": false, "errors": [{"code": code, "message": message}], "result": null}))
}

fn invalid(code: u32, message: &str) -> Answer {
    let mut answer = error(400, 1004, "DNS Validation Error");
    answer.body["errors"][0]["error_chain"] = json!([{"code": code, "message": message}]);
    answer
}

fn is_proxiable(kind: &str) -> bool {
    matches!(kind, "A" | "AAAA" | "CNAME")
}

impl Record {
    fn data(kind: &str, fields: &Value) -> Option<String> {
        let (content, data) = (&fields["content"], &fields["data"]);
        let text = match kind {
            "CNAME" | "NS" | "PTR" => absolute(content)?,
            "MX" => format!("{} {}", fields["priority"], absolute(content)?),
            "SRV" => format!("{} {} {} {}", data["priority"], data["weight"], data["port"], absolute(&data["target"])?),
            "CAA" => format!("{} {} {}", data["flags"], data["tag"].as_str()?, quote(data["value"].as_str()?)),
            _ => content.as_str()?.into(),
        };
        normalise(kind, &text)
    }

    fn parse(fields: &Value) -> Result<Self, Answer> {
        let (kind, is_proxied) = (fields["type"].as_str().unwrap_or_default(), fields["proxied"] == true);
        let name = fields["name"].as_str().ok_or_else(|| invalid(9000, "DNS name is invalid."))?.to_ascii_lowercase();
        let data = Self::data(kind, fields).ok_or_else(|| invalid(9005, "Content for the record is invalid."))?;
        let ttl =
            fields["ttl"].as_u64().and_then(|ttl| ttl.try_into().ok()).filter(|ttl| matches!(ttl, 1 | 60..=86_400));
        let ttl = ttl.ok_or_else(|| invalid(9021, "TTL must be between 60 and 86400 seconds, or 1 for Automatic."))?;
        if is_proxied && !is_proxiable(kind) {
            return Err(invalid(9004, "This record type cannot be proxied."));
        } else if is_proxied && data.parse::<Ipv4Addr>().is_ok_and(|it| it.is_private() || it.is_loopback()) {
            return Err(error(400, 9003, &format!("Target {data} is not allowed for a proxied record.")));
        }
        Ok(Self { name, kind: kind.into(), ttl: if is_proxied { AUTOMATIC } else { ttl }, data, is_proxied })
    }

    fn print(&self, id: &str) -> Value {
        let Self { name, kind, ttl, data, is_proxied } = self;
        let mut fields =
            json!({"id": id, "name": name, "type": kind, "ttl": ttl, "proxied": is_proxied, "content": data});
        let words: Vec<_> =
            data.split(' ').map(|word| word.strip_suffix('.').filter(|it| !it.is_empty()).unwrap_or(word)).collect();
        let number = |at: usize| Value::from(words[at].parse::<u16>().unwrap());
        match &**kind {
            "CNAME" | "NS" | "PTR" => fields["content"] = words[0].into(),
            "MX" => (fields["priority"], fields["content"]) = (number(0), words[1].into()),
            "SRV" => {
                (fields["priority"], fields["content"]) = (number(0), words[1..].join(" ").into());
                fields["data"] =
                    json!({"priority": number(0), "weight": number(1), "port": number(2), "target": words[3]});
            }
            "CAA" => {
                fields["data"] =
                    caa(data).map(|(flags, tag, value)| json!({"flags": flags, "tag": tag, "value": value})).into();
            }
            _ => {}
        }
        fields
    }
}

impl Zone {
    pub fn new(apex: &str) -> Self {
        Self { apex: apex.into(), records: BTreeMap::new(), made: 0 }
    }

    fn describe(&self) -> Value {
        json!({"id": ZONE_ID, "name": self.apex, "status": "active", "plan": {"legacy_id": "free"}})
    }

    fn new_id(&mut self) -> String {
        self.made += 1;
        format!("{:032x}", self.made)
    }

    fn list(&self, request: &Request, most: usize) -> Value {
        let (page, size) = (request.number("page").unwrap_or(1), request.number("per_page").unwrap_or(100).min(most));
        let name = request.query.get("name.exact");
        let found = self.records.iter().filter(|(_, it)| name.is_none_or(|name| *name == it.name)).collect::<Vec<_>>();
        let result =
            found.iter().skip((page - 1) * size).take(size).map(|(id, record)| record.print(id)).collect::<Vec<_>>();
        let info = json!({
            "page": page, "per_page": size, "count": result.len(), "total_count": found.len(),
            "total_pages": found.len().div_ceil(size),
        });
        json!({"success": true, "errors": [], "result": result, "result_info": info})
    }

    fn take(&mut self, fields: &Value) -> Result<Value, Answer> {
        let id = fields["id"].as_str().unwrap_or_default();
        self.records
            .remove(id)
            .map(|record| record.print(id))
            .ok_or_else(|| error(404, 81044, "Record does not exist."))
    }

    fn store(&mut self, id: String, fields: &Value, quota: usize) -> Result<Value, Answer> {
        let mut record = Record::parse(fields)?;
        if !format!(".{}", record.name).ends_with(&format!(".{}", self.apex)) {
            record.name = format!("{}.{}", record.name, self.apex);
        }
        for other in self.records.values().filter(|other| other.name == record.name) {
            let kinds = [&*other.kind, &*record.kind];
            if other.kind == record.kind && other.data == record.data {
                return Err(error(400, 81058, "An identical record already exists."));
            } else if kinds.contains(&"CNAME") && kinds.into_iter().all(is_proxiable) {
                return Err(error(400, 81053, "An A, AAAA, or CNAME record with that host already exists."));
            } else if kinds.contains(&"NS") && other.kind != record.kind && kinds.into_iter().any(is_proxiable) {
                return Err(error(400, 81056, "NS records with that host already exist."));
            }
        }
        if self.records.len() >= quota {
            return Err(error(400, 81045, "Record quota exceeded."));
        }
        let printed = record.print(&id);
        self.records.insert(id, record);
        Ok(printed)
    }

    /// One transaction, which ends at its first error.
    fn batch(&mut self, body: &Value, quota: usize) -> Result<Value, Answer> {
        let items = |key: &'static str| body[key].as_array().into_iter().flatten().map(move |fields| (key, fields));
        let operations = ["deletes", "patches", "puts", "posts"].into_iter().flat_map(items).collect::<Vec<_>>();
        if !(1..=200).contains(&operations.len()) {
            return Err(error(400, 1004, "A batch must have between 1 and 200 operations."));
        }
        let (mut zone, mut results) = (self.clone(), BTreeMap::<_, Vec<_>>::new());
        for (key, fields) in operations {
            let mut old = if key == "posts" { json!({"id": zone.new_id()}) } else { zone.take(fields)? };
            let id = old["id"].as_str().unwrap().to_owned();
            results.entry(key).or_default().push(match key {
                "deletes" => old,
                "patches" => {
                    old.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
                    zone.store(id, &old, quota)?
                }
                _ => zone.store(id, fields, quota)?,
            });
        }
        *self = zone;
        Ok(json!(results))
    }
}

impl Api for Zone {
    fn settings(&self, url: &str, token_file: &Path) -> Value {
        json!({"cloudflare": {"tokenFile": token_file, "endpoint": format!("{url}/client/v4")}})
    }

    fn answer(&mut self, request: &Request, faults: &CloudFaults) -> Result<Answer, Answer> {
        let path = request.path();
        let result = match (request.method.as_str(), path.strip_prefix(&["client", "v4", "zones"])) {
            ("GET", Some([])) => {
                let is_asked = request.query.get("name").is_none_or(|name| *name == self.apex);
                is_asked.then(|| self.describe()).into_iter().collect()
            }
            ("GET", Some([ZONE_ID])) => self.describe(),
            ("GET", Some([ZONE_ID, "dns_records"])) => return Ok(Answer::new(200, self.list(request, faults.page))),
            ("GET", Some([ZONE_ID, "dns_records", "usage"])) => {
                json!({"record_quota": faults.quota, "record_usage": self.records.len()})
            }
            ("POST", Some([ZONE_ID, "dns_records", "batch"])) => self.batch(&request.body, faults.quota)?,
            _ => {
                return Err(error(
                    404,
                    7003,
                    "Could not route the request, perhaps your object identifier is invalid?",
                ));
            }
        };
        Ok(Answer::new(200, json!({"success": true, "errors": [], "result": result})))
    }

    fn rate(&self, _: &Request) -> Option<(String, usize, u32)> {
        Some((String::new(), 1200, 300))
    }

    fn refuse(&self, refusal: Refusal) -> Answer {
        match refusal {
            Refusal::Token => error(403, 9109, "Invalid access token"),
            Refusal::Permission => error(403, 10000, "Authentication error"),
            Refusal::Rate => error(429, 971, "Please wait and consider throttling your request speed"),
        }
    }

    fn set(&mut self, name: &str, ttl: u32, kind: &str, values: Vec<String>) {
        self.records.retain(|_, record| record.name != name || record.kind != kind);
        for data in values {
            let (id, is_proxied) = (self.new_id(), ttl == AUTOMATIC && is_proxiable(kind));
            self.records.insert(id, Record { name: name.into(), kind: kind.into(), ttl, data, is_proxied });
        }
    }

    fn dump(&self) -> Vec<String> {
        self.records.values().map(|record| line(&record.name, record.ttl, &record.kind, &record.data)).collect()
    }
}
