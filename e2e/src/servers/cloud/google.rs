//! Cloud DNS, after its discovery document.

use std::{collections::BTreeSet, path::Path};

use serde_json::{Value, json};

use super::{
    wire::{Answer, Api, CloudFaults, Refusal, Request},
    zone_file::{Set, Sets, normalise},
};

const PROJECT: &str = "shop-project";
const MANAGED_ZONE: &str = "main-zone";

pub(super) struct Zone {
    apex: String,
    sets: Sets,
    changes: usize,
}

fn error(status: u16, reason: &str, message: &str) -> Answer {
    let errors = [json!({"domain": "global", "reason": reason, "message": message})];
    Answer::new(status, json!({"error": {"code": status, "message": message, "errors": errors}}))
}

fn within(quota: &str, used: usize, limit: usize) -> Result<(), Answer> {
    if used <= limit {
        Ok(())
    } else {
        Err(error(403, "quotaExceeded", &format!("The change would exceed quota for {quota}.")))
    }
}

impl Zone {
    pub fn new(apex: &str) -> Self {
        Self { apex: apex.into(), sets: Sets::new(apex), changes: 0 }
    }

    fn describe(&self) -> Value {
        json!({"kind": "dns#managedZone", "name": MANAGED_ZONE, "dnsName": format!("{}.", self.apex), "visibility": "public"})
    }

    fn list(&self, request: &Request, page: usize) -> Result<Value, Answer> {
        let name = request.query.get("name").map(|name| name.strip_suffix('.'));
        if name == Some(None) {
            return Err(error(400, "invalid", "Invalid value for 'parameters.name'"));
        }
        let (first, size) =
            (request.number("pageToken").unwrap_or(0), request.number("maxResults").unwrap_or(page).min(page));
        let mut sets =
            self.sets.0.iter().filter(|((owner, _), _)| name.flatten().is_none_or(|it| it == owner)).skip(first);
        let print = |((name, kind), set): (&(String, String), &Set)| json!({"kind": "dns#resourceRecordSet", "name": format!("{name}."), "type": kind, "ttl": set.ttl, "rrdatas": set.values});
        let mut body = json!({"rrsets": sets.by_ref().take(size).map(print).collect::<Vec<_>>()});
        if sets.next().is_some() {
            body["nextPageToken"] = (first + size).to_string().into();
        }
        Ok(body)
    }

    fn parse(&self, set: &Value) -> Option<((String, String), Set)> {
        let (name, kind) = (set["name"].as_str()?.strip_suffix('.')?.to_ascii_lowercase(), set["type"].as_str()?);
        let values = set["rrdatas"].as_array()?.iter().map(|data| normalise(kind, data.as_str()?));
        let values: Vec<_> = values.collect::<Option<_>>()?;
        let ttl = i32::try_from(set["ttl"].as_u64()?).ok()?.unsigned_abs();
        let is_valid = format!(".{name}").ends_with(&format!(".{}", self.apex))
            && BTreeSet::from_iter(&values).len() == values.len()
            && (values.len() == 1 || !values.is_empty() && kind != "CNAME");
        is_valid.then(|| ((name, kind.into()), Set { ttl, values }))
    }

    fn change(&mut self, body: &Value, quota: usize) -> Result<Value, Answer> {
        let (mut sets, mut bytes, mut count) = (self.sets.clone(), 0, 0);
        for side in ["deletions", "additions"] {
            let items = body[side].as_array().map_or(&[][..], Vec::as_slice);
            within(&format!("{side} per change"), items.len(), 1000)?;
            count += items.len();
            for (at, item) in items.iter().enumerate() {
                let place = format!("'entity.change.{side}[{at}]'");
                let (key, set) =
                    self.parse(item).ok_or_else(|| error(400, "invalid", &format!("Invalid value for {place}")))?;
                let named = format!("{place} resource named '{}. ({})'", key.0, key.1);
                bytes += set.values.iter().map(String::len).sum::<usize>();
                within("records per set", set.values.len(), 100)?;
                match (side, sets.0.remove(&key)) {
                    ("deletions", None) => return Err(error(404, "notFound", &format!("The {named} does not exist."))),
                    ("deletions", Some(old)) if old == set => {}
                    ("deletions", _) => {
                        return Err(error(412, "conditionNotMet", &format!("Precondition not met for {place}")));
                    }
                    (_, Some(_)) => return Err(error(409, "alreadyExists", &format!("The {named} already exists"))),
                    _ if sets.clashes(&key.0, &key.1) => {
                        let message =
                            format!("The {named} may have either one CNAME set or sets of other types, but not both.");
                        return Err(error(400, "cnameResourceRecordSetConflict", &message));
                    }
                    _ => _ = sets.0.insert(key, set),
                }
            }
        }
        if count == 0 {
            return Err(error(400, "required", "The 'entity.change' parameter is required but was missing."));
        }
        within("data per change", bytes, 100_000)?;
        within("sets per zone", sets.0.len(), quota)?;
        (self.sets, self.changes) = (sets, self.changes + 1);
        Ok(json!({"kind": "dns#change", "id": self.changes.to_string(), "status": "pending"}))
    }
}

impl Api for Zone {
    fn settings(&self, url: &str, _: &Path) -> Value {
        json!({"google": {"project": PROJECT, "endpoint": url}})
    }

    fn answer(&mut self, request: &Request, faults: &CloudFaults) -> Result<Answer, Answer> {
        let path = request.path();
        let ["dns", "v1", "projects", PROJECT, "managedZones", rest @ ..] = &path[..] else {
            return Err(self.refuse(Refusal::Permission));
        };
        let body = match (request.method.as_str(), rest) {
            ("GET", []) => {
                let is_asked = |zone: &Value| request.query.get("dnsName").is_none_or(|name| zone["dnsName"] == **name);
                json!({"managedZones": Vec::from_iter(Some(self.describe()).filter(is_asked))})
            }
            ("GET", [MANAGED_ZONE]) => self.describe(),
            ("GET", [MANAGED_ZONE, "rrsets"]) => self.list(request, faults.page)?,
            ("POST", [MANAGED_ZONE, "changes"]) => self.change(&request.body, faults.quota)?,
            _ => return Err(error(404, "notFound", "The 'parameters.managedZone' resource does not exist.")),
        };
        Ok(Answer::new(200, body))
    }

    fn rate(&self, _: &Request) -> Option<(String, usize, u32)> {
        None
    }

    fn refuse(&self, refusal: Refusal) -> Answer {
        match refusal {
            Refusal::Token => error(401, "authError", "Request had invalid authentication credentials."),
            Refusal::Permission => error(403, "forbidden", "Forbidden"),
            Refusal::Rate => error(429, "rateLimitExceeded", "Rate Limit Exceeded"),
        }
    }

    fn set(&mut self, name: &str, ttl: u32, kind: &str, values: Vec<String>) {
        self.sets.put(name, kind, Set { ttl, values });
    }

    fn dump(&self) -> Vec<String> {
        self.sets.dump()
    }
}
