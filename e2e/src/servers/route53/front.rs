//! Answers as Route 53's documentation says it does. moto holds the records, but for routing sets: when it deletes one,
//! it takes every set in the zone with that identifier along.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use axum::http::{HeaderMap, Method, Uri};
use percent_encoding::percent_decode_str;

use super::{
    ACCESS_KEY, Route53Faults,
    moto::Account,
    routing,
    set::{Set, elements, leaf, node, text},
};
use crate::servers::Counts;

const ROLE_KEY: &str = "ASIANAMEPLATEROLE";

/// A status and a body.
type Answer = (u16, String);

pub(super) struct Front {
    pub account: Account,
    pub faults: Route53Faults,
    pub counts: Counts,
    pub throttled: usize,
    /// How often the role has been assumed.
    pub assumed: usize,
    /// The identifier in each change that had one.
    pub changed: Vec<String>,
    /// When the requests of the last second arrived.
    accepted: Vec<Instant>,
    /// What moto has listed since each zone's last change.
    listings: HashMap<String, Arc<Vec<Set>>>,
    /// Each zone's routing sets.
    routed: HashMap<String, Vec<Set>>,
}

impl Front {
    pub fn new(account: Account) -> Self {
        Self {
            account,
            faults: Route53Faults::default(),
            counts: Counts::default(),
            throttled: 0,
            assumed: 0,
            changed: Vec::new(),
            accepted: Vec::new(),
            listings: HashMap::new(),
            routed: HashMap::new(),
        }
    }

    pub fn answer(&mut self, arrival: Instant, method: &Method, uri: &Uri, headers: &HeaderMap, body: &str) -> Answer {
        let signature = headers.get("authorization").and_then(|value| value.to_str().ok()).unwrap_or_default();
        if signature.contains(&format!("Credential={ACCESS_KEY}/")) && signature.contains("/sts/") {
            return self.assume_role(body);
        }
        self.counts.requests += 1;
        self.counts.writes += usize::from(method == Method::POST);
        let key = if self.faults.role.is_some() { ROLE_KEY } else { ACCESS_KEY };
        if !signature.contains(&format!("Credential={key}/")) || !signature.contains("/us-east-1/route53/") {
            return error(403, "InvalidClientTokenId", "The security token included in the request is invalid.");
        } else if let Some(code) = self.faults.next_errors.pop_front() {
            return error(if code == "InternalFailure" { 500 } else { 400 }, code, "Injected by the test");
        }
        self.accepted.retain(|&at| arrival.saturating_duration_since(at) < Duration::from_secs(1));
        if self.faults.rate.is_some_and(|rate| self.accepted.len() >= rate) {
            self.throttled += 1;
            return error(400, "Throttling", "Rate exceeded");
        }
        self.accepted.push(arrival);
        if self.faults.is_stock_moto {
            self.listings.clear();
            return self
                .account
                .call(uri.to_string().trim_start_matches("/2013-04-01/"), body)
                .map_or_else(|error| error, |xml| (200, xml));
        }
        let query = |key: &str| {
            let value = uri.query()?.split('&').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))?;
            Some(percent_decode_str(value).decode_utf8_lossy().into_owned())
        };
        let (action, id) = match (method.as_str(), &uri.path().trim_matches('/').split('/').collect::<Vec<_>>()[..]) {
            ("GET", ["2013-04-01", "hostedzone"]) => ("ListHostedZones", ""),
            ("GET", ["2013-04-01", "hostedzone", id, "rrset"]) => ("ListResourceRecordSets", *id),
            ("POST", ["2013-04-01", "hostedzone", id, "rrset"]) => ("ChangeResourceRecordSets", *id),
            // The documented IAM policy allows nothing else.
            _ => return denied(uri.path()),
        };
        let answer = match action {
            _ if self.faults.denied_actions.contains(&action) => Err(denied(action)),
            "ListHostedZones" => Ok(self.list_zones(query("marker"))),
            "ListResourceRecordSets" => self.list(id, query),
            _ => self.change(id, body),
        };
        answer.map_or_else(|error| error, |xml| (200, xml))
    }

    fn assume_role(&mut self, form: &str) -> Answer {
        let has = |field: String| form.split('&').any(|found| percent_decode_str(found).decode_utf8_lossy() == field);
        if !self.faults.role.is_some_and(|[arn, id]| has(format!("RoleArn={arn}")) && has(format!("ExternalId={id}"))) {
            return error(403, "AccessDenied", "User is not authorized to perform: sts:AssumeRole");
        }
        self.assumed += 1;
        let credentials = format!(
            "<Credentials><AccessKeyId>{ROLE_KEY}</AccessKeyId><SecretAccessKey>secret</SecretAccessKey>\
             <SessionToken>token</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials>"
        );
        (200, format!("<AssumeRoleResponse><AssumeRoleResult>{credentials}</AssumeRoleResult></AssumeRoleResponse>"))
    }

    pub fn sets(&mut self, id: &str) -> Result<Arc<Vec<Set>>, Answer> {
        if !self.listings.contains_key(id) {
            let mut sets = self.account.sets(id)?;
            sets.extend(self.routed.get(id).into_iter().flatten().cloned());
            sets.sort_by_cached_key(Set::key);
            self.listings.insert(id.into(), sets.into());
        }
        Ok(self.listings[id].clone())
    }

    /// Replaces or removes a set without a check.
    pub fn put(&mut self, id: &str, set: Set) {
        let mut zone = self.zone(id).unwrap();
        if set.values.is_empty() && set.alias.is_none() {
            zone.remove(&set.key())
        } else {
            zone.insert(set.key(), set)
        };
        self.store(id, &zone).unwrap();
    }

    fn zone(&mut self, id: &str) -> Result<Zone, Answer> {
        Ok(self.sets(id)?.iter().map(|set| (set.key(), set.clone())).collect())
    }

    fn store(&mut self, id: &str, zone: &Zone) -> Result<(), Answer> {
        let old = self.zone(id)?;
        let gone = old.iter().filter(|(key, _)| !zone.contains_key(key)).map(|(_, set)| ("DELETE", set));
        let new = zone.iter().filter(|(key, set)| old.get(key) != Some(set)).map(|(_, set)| ("UPSERT", set));
        let changes: Vec<_> = gone.chain(new).filter(|(_, set)| set.identifier.is_none()).collect();
        self.routed.insert(id.into(), zone.values().filter(|set| set.identifier.is_some()).cloned().collect());
        self.listings.remove(id);
        // moto counts the values of an UPSERT twice towards its limit of 1,000.
        let widest = changes.iter().map(|(_, set)| set.values.len()).max().unwrap_or(0);
        for changes in changes.chunks(500 / widest.max(1)) {
            self.account.change(id, changes);
        }
        Ok(())
    }

    fn list_zones(&self, marker: Option<String>) -> String {
        let (zones, size) = (self.account.zones(), self.faults.page.unwrap_or(100));
        let start = marker.map_or(0, |marker| marker.parse().unwrap());
        let more = start + size < zones.len();
        let mut fields = vec![node("HostedZones", zones.into_iter().skip(start).take(size))];
        fields.extend([leaf("IsTruncated", &more.to_string()), leaf("MaxItems", &size.to_string())]);
        fields.extend(more.then(|| leaf("NextMarker", &(start + size).to_string())));
        node("ListHostedZonesResponse", fields)
    }

    fn list(&mut self, id: &str, query: impl Fn(&str) -> Option<String>) -> Result<String, Answer> {
        let sets = self.sets(id)?;
        let size = query("maxitems").map_or(300, |size| size.parse().unwrap()).min(self.faults.page.unwrap_or(300));
        let start = query("name").map_or(0, |name| {
            let key =
                Set { identifier: query("identifier"), ..Set::new(&name, &query("type").unwrap_or_default()) }.key();
            sets.partition_point(|set| set.key() < key)
        });
        let next = sets.get(start + size);
        let mut fields = vec![node("ResourceRecordSets", sets.iter().skip(start).take(size).map(Set::xml))];
        fields.extend([leaf("IsTruncated", &next.is_some().to_string()), leaf("MaxItems", &size.to_string())]);
        if let Some(next) = next {
            fields.extend([leaf("NextRecordName", &next.name), leaf("NextRecordType", &next.kind)]);
            fields.extend(next.identifier.iter().map(|identifier| leaf("NextRecordIdentifier", identifier)));
        }
        Ok(node("ListResourceRecordSetsResponse", fields))
    }

    fn change(&mut self, id: &str, body: &str) -> Result<String, Answer> {
        let changes: Vec<_> =
            elements(body, "Change").map(|xml| (text(xml, "Action").unwrap(), Set::parse(xml))).collect();
        self.changed.extend(changes.iter().filter_map(|(_, set)| set.identifier.clone()));
        if changes.iter().any(|(_, set)| self.faults.denied_names.contains(&set.name.trim_end_matches('.'))) {
            return Err(denied("ChangeResourceRecordSets"));
        } else if changes.is_empty() {
            return Err(error(400, "InvalidInput", "The batch has no changes"));
        }
        let mut zone = self.zone(id)?;
        let apex = self.sets(id)?[0].name.clone();
        let mut faults = over_limits(&changes);
        if faults.is_empty() {
            faults.extend(changes.into_iter().filter_map(|(action, set)| apply(&mut zone, &apex, &action, set).err()));
        }
        if !faults.is_empty() {
            let messages = node("Messages", faults.iter().map(|fault| leaf("Message", fault)));
            // The service uses both shapes.
            return Err(if self.counts.requests.is_multiple_of(2) {
                (400, node("InvalidChangeBatch", [messages]))
            } else {
                error(400, "InvalidChangeBatch", &format!("[{}]", faults.join(", ")))
            });
        }
        self.store(id, &zone)?;
        let info = [leaf("Id", "/change/C1"), leaf("Status", "PENDING"), leaf("SubmittedAt", "2020-01-01T00:00:00Z")];
        Ok(node("ChangeResourceRecordSetsResponse", [node("ChangeInfo", info)]))
    }
}

type Zone = BTreeMap<(String, String, Option<String>), Set>;

fn over_limits(changes: &[(String, Set)]) -> Vec<String> {
    let total = |size: fn(&Set) -> usize| -> usize {
        changes.iter().map(|(action, set)| size(set) * if action == "UPSERT" { 2 } else { 1 }).sum()
    };
    let limits = [
        (total(|set| set.values.len().max(1)) > 1000, "Number of records limit of 1000 exceeded."),
        (total(|set| set.values.iter().map(String::len).sum()) > 32_000, "RDATA character limit of 32000 exceeded."),
        (changes.iter().any(|(_, set)| set.values.len() > 400), "A set has more than 400 values."),
    ];
    limits.into_iter().filter(|(passed, _)| *passed).map(|(_, fault)| fault.into()).collect()
}

fn apply(zone: &mut Zone, apex: &str, action: &str, set: Set) -> Result<(), String> {
    let (key, Set { name, kind, values, .. }) = (set.key(), &set);
    let tried = |but| {
        let identifier = set.identifier.as_ref().map(|it| format!(", set-identifier='{it}'")).unwrap_or_default();
        Err(format!(
            "Tried to {} resource record set [name='{name}', type='{kind}'{identifier}] but {but}",
            action.to_lowercase()
        ))
    };
    let invalid = |why| Err(format!("RRSet of type {kind} with DNS name {name} is not permitted {why}"));
    let neighbours =
        zone.range((key.0.clone(), String::new(), None)..).map(|(_, set)| set).take_while(|set| set.name == *name);
    let (mut siblings, others): (Vec<_>, Vec<_>) = neighbours.partition(|other| other.kind == *kind);
    siblings.retain(|other| other.identifier != set.identifier);
    let clashes = others.iter().any(|other| other.kind == "CNAME" || kind == "CNAME");
    match (action, zone.get(&key)) {
        ("DELETE", None) => tried("it was not found"),
        ("DELETE", Some(stored)) if !stored.matches(&set) => {
            tried("the values provided do not match the current values")
        }
        ("DELETE", Some(_)) => zone.remove(&key).map(drop).ok_or_else(String::new),
        ("CREATE", Some(_)) => tried("it already exists"),
        _ if !format!(".{name}").ends_with(&format!(".{apex}")) => invalid("in this zone"),
        _ if clashes => invalid("as it conflicts with other records with the same DNS name"),
        _ if let Some(why) = routing::refusal(&set, &siblings) => invalid(why),
        _ if set.alias.is_some() == set.ttl.is_some() => invalid("without exactly one of AliasTarget and TTL"),
        _ if values.iter().collect::<BTreeSet<_>>().len() < values.len() => invalid("with a duplicate value"),
        _ if kind == "TXT" && !values.iter().all(|value| is_quoted(value)) => {
            invalid("with text that is unquoted or too long")
        }
        _ => {
            zone.insert(key, set);
            Ok(())
        }
    }
}

fn is_quoted(value: &str) -> bool {
    let strings = value.strip_prefix('"').and_then(|value| value.strip_suffix('"'));
    strings.is_some_and(|strings| strings.split("\" \"").all(|string| string.replace('\\', "").len() <= 255))
}

fn denied(action: &str) -> Answer {
    error(
        403,
        "AccessDenied",
        &format!("User: arn:aws:iam::1:user/test is not authorized to perform: route53:{action}"),
    )
}

fn error(status: u16, code: &str, message: &str) -> Answer {
    let error = node("Error", [leaf("Type", "Sender"), leaf("Code", code), leaf("Message", message)]);
    (status, node("ErrorResponse", [error, leaf("RequestId", "1")]))
}
