//! From a query's bytes to its answer's bytes.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use hickory_proto::{
    op::{Edns, Header, Message, MessageType, Metadata, OpCode, Query, ResponseCode},
    rr::{
        DNSClass, Name, RData, Record, RecordType,
        rdata::{A, AAAA, CNAME, NS, SOA, SRV},
    },
    serialize::binary::{BinDecodable, BinEncodable, BinEncoder},
};
use nameplate_intent::Fqdn;
use parking_lot::RwLock;

use super::{Table, table::Node};
use crate::record::Value;

/// The largest UDP answer: one that crosses any IPv6 path whole.
const MAX_UDP: u16 = 1232;
/// For how long resolvers may remember that a name or type is missing.
const NEGATIVE_TTL: u32 = 1;
const MAX_CNAMES: usize = 8;

/// How a query arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    /// In a datagram, so a long answer is truncated.
    Udp,
    /// On a connection.
    Tcp,
}

/// Answers for the built-in zones.
#[derive(Clone, Debug)]
pub struct Authority {
    /// Longest name first, so that the first match is the nearest zone.
    zones: Vec<Zone>,
    ready: Arc<AtomicBool>,
}

#[derive(Clone, Debug)]
struct Zone {
    apex: Name,
    table: Arc<RwLock<Table>>,
}

impl Authority {
    pub(crate) fn new(tables: impl Iterator<Item = Arc<RwLock<Table>>>, ready: Arc<AtomicBool>) -> Self {
        let apex = |table: &RwLock<Table>| wire_name(table.read().apex());
        let mut zones: Vec<_> = tables.filter_map(|table| Some(Zone { apex: apex(&table)?, table })).collect();
        zones.sort_by_key(|zone| std::cmp::Reverse(zone.apex.len()));
        Self { zones, ready }
    }

    /// Whether the zones are complete. Until they are, every query for them gets SERVFAIL.
    pub fn is_ready(&self) -> bool {
        self.ready.load(Ordering::Acquire)
    }

    /// Writes the answer to `query` into `out`, and gives its code. `None` means that nothing should be sent.
    pub fn respond(&self, query: &[u8], transport: Transport, out: &mut Vec<u8>) -> Option<ResponseCode> {
        let header = Header::from_bytes(query).ok().filter(|h| h.metadata.message_type == MessageType::Query)?;
        let mut response = Message::response(header.metadata.id, header.metadata.op_code);
        response.metadata = Metadata::response_from_request(&header.metadata);
        let mut limit = 512;
        response.metadata.response_code = if header.metadata.op_code != OpCode::Query {
            ResponseCode::NotImp
        } else if let Some(request) = (header.counts.queries == 1).then(|| Message::from_vec(query).ok()).flatten() {
            limit = request.max_payload().min(MAX_UDP);
            self.reply(request, &mut response)
        } else {
            ResponseCode::FormErr
        };

        let limit = if transport == Transport::Udp { limit } else { u16::MAX };
        let mut truncated = encode(&response, limit, out)?;
        if truncated && !response.additionals.is_empty() {
            // RFC 2181, section 9: extra records that do not fit are left out, and are no truncation.
            response.additionals.clear();
            truncated = encode(&response, limit, out)?;
        }
        if truncated && transport == Transport::Udp {
            encode(&response.truncate(), limit, out)?;
        }
        Some(response.metadata.response_code)
    }

    fn reply(&self, request: Message, response: &mut Message) -> ResponseCode {
        response.queries = request.queries;
        if let Some(edns) = request.edns {
            let mut ours = Edns::new();
            ours.set_max_payload(MAX_UDP).set_dnssec_ok(edns.flags().dnssec_ok);
            response.edns = Some(ours);
            if edns.version() > 0 {
                return ResponseCode::BADVERS;
            }
        }
        let Some(query) = response.queries.first().cloned() else { return ResponseCode::FormErr };
        let transfer = matches!(query.query_type, RecordType::AXFR | RecordType::IXFR);
        if transfer || !matches!(query.query_class, DNSClass::IN | DNSClass::ANY) || self.zone(&query.name).is_none() {
            ResponseCode::Refused
        } else if !self.is_ready() {
            ResponseCode::ServFail
        } else {
            response.metadata.authoritative = true;
            self.resolve(query, response)
        }
    }

    /// RFC 1034, section 4.3.2, following CNAMEs for as long as they stay in our zones.
    fn resolve(&self, query: Query, response: &mut Message) -> ResponseCode {
        let (mut name, kind) = (query.name, query.query_type);
        for _ in 0..MAX_CNAMES {
            let Some(zone) = self.zone(&name) else { break };
            let table = zone.table.read();
            let Some(node) = table.find(&table_key(&name)) else {
                response.authorities.extend(zone.record(RecordType::SOA));
                return ResponseCode::NXDomain;
            };
            let before = response.answers.len();
            if let Some((Value::Cname(target), _)) = node.values.first() {
                let Some(target) = wire_name(target) else { break };
                response.answers.push(Record::from_rdata(name, node.ttl, RData::CNAME(CNAME(target.clone()))));
                let is_loop = response.answers.iter().any(|record| record.name == target);
                if is_loop || matches!(kind, RecordType::CNAME | RecordType::ANY) {
                    break;
                }
                name = target;
                continue;
            }
            response.answers.extend(records(&name, node, kind));
            if name == zone.apex {
                response.answers.extend(zone.record(if kind == RecordType::ANY { RecordType::SOA } else { kind }));
            }
            if response.answers.len() == before {
                response.authorities.extend(zone.record(RecordType::SOA));
            } else if kind == RecordType::SRV {
                response.additionals = addresses_of_targets(&table, node);
            }
            break;
        }
        ResponseCode::NoError
    }

    fn zone(&self, name: &Name) -> Option<&Zone> {
        self.zones.iter().find(|zone| zone.apex.zone_of(name))
    }
}

impl Zone {
    /// The apex's SOA or NS record. Nothing transfers the zone, so the serial and the timers mean nothing.
    fn record(&self, kind: RecordType) -> Option<Record> {
        let below = |label| self.apex.prepend_label(label).unwrap_or_else(|_| self.apex.clone());
        let data = match kind {
            RecordType::SOA => {
                RData::SOA(SOA::new(below("ns"), below("hostmaster"), 1, 7200, 1800, 86400, NEGATIVE_TTL))
            }
            RecordType::NS => RData::NS(NS(below("ns"))),
            _ => return None,
        };
        Some(Record::from_rdata(self.apex.clone(), NEGATIVE_TTL, data))
    }
}

fn records<'a>(name: &'a Name, node: &'a Node, kind: RecordType) -> impl Iterator<Item = Record> + 'a {
    // CoreDNS shares a weight of 100 among the endpoints' addresses.
    let endpoints: u32 = node.values.iter().map(|(_, count)| count).sum();
    let weight = u16::try_from(100 / endpoints.max(1)).unwrap_or(1).max(1);
    node.values.iter().filter_map(move |(value, _)| {
        let data = match (value, kind) {
            (Value::A(address), RecordType::A | RecordType::ANY) => RData::A(A(*address)),
            (Value::Aaaa(address), RecordType::AAAA | RecordType::ANY) => RData::AAAA(AAAA(*address)),
            (Value::Srv(srv), RecordType::SRV | RecordType::ANY) => {
                RData::SRV(SRV::new(srv.priority, weight, srv.port, wire_name(&srv.target)?))
            }
            _ => return None,
        };
        Some(Record::from_rdata(name.clone(), node.ttl, data))
    })
}

/// The additional section of an SRV answer (RFC 2782).
fn addresses_of_targets(table: &Table, node: &Node) -> Vec<Record> {
    let (mut seen, mut additionals) = (HashSet::new(), Vec::new());
    for (value, _) in &node.values {
        if let Value::Srv(srv) = value
            && seen.insert(&srv.target)
            && let Some((name, host)) = wire_name(&srv.target).zip(table.get(srv.target.as_str()))
        {
            additionals.extend(records(&name, host, RecordType::ANY));
        }
    }
    additionals
}

/// Encodes as much as fits, and says whether anything was left out.
fn encode(response: &Message, limit: u16, out: &mut Vec<u8>) -> Option<bool> {
    out.clear();
    let mut encoder = BinEncoder::new(out);
    encoder.set_max_size(limit);
    response.emit(&mut encoder).ok()?;
    let length = encoder.offset();
    out.truncate(length);
    Some(Header::from_bytes(out).ok()?.metadata.truncation)
}

fn wire_name(name: &Fqdn) -> Option<Name> {
    Name::from_labels(name.as_str().split('.').map(str::as_bytes)).ok()
}

/// The name as the table spells it. A byte that no name of ours has, a dot inside a label for one, becomes `?`.
fn table_key(name: &Name) -> String {
    let mut key = String::with_capacity(name.len());
    for label in name {
        key.extend(label.iter().map(|&byte| match byte {
            b'.' | 0x80.. => '?',
            _ => char::from(byte.to_ascii_lowercase()),
        }));
        key.push('.');
    }
    key.pop();
    key
}
