//! What the built-in zones answer to a query.

use std::{
    borrow::Cow,
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use hickory_proto::{
    op::{Edns, Header, MessageType, OpCode, ResponseCode},
    rr::{DNSClass, RecordType},
    serialize::binary::BinDecodable,
};
use nameplate_core::{
    record::{RecordSet, Type, Value},
    table::{Node, Table},
    wire,
};
use nameplate_intent::Fqdn;
use parking_lot::RwLock;

use super::{
    query::{MAX_NAME, Query},
    reply::{self, MAX_UDP, Place, Reply, Section},
};

/// For how long resolvers may remember that a name or type is missing.
const NEGATIVE_TTL: u32 = 1;
const MAX_CNAMES: usize = 8;
/// An SRV record's priority, weight and port, which stand before its target.
const SRV_FIXED_LEN: usize = 6;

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
    apex: Fqdn,
    table: Arc<RwLock<Table>>,
    /// The data of the apex's NS and SOA records.
    ns: Vec<u8>,
    soa: Vec<u8>,
}

impl Authority {
    /// Answers from these tables, once `ready` is set.
    pub fn new(tables: impl Iterator<Item = Arc<RwLock<Table>>>, ready: Arc<AtomicBool>) -> Self {
        let mut zones: Vec<_> = tables.map(Zone::new).collect();
        zones.sort_by_key(|zone| std::cmp::Reverse(zone.apex.as_str().len()));
        Self { zones, ready }
    }

    /// Whether the zones are complete. Until they are, every query for them gets SERVFAIL.
    pub fn is_ready(&self) -> bool {
        self.ready.load(Ordering::Acquire)
    }

    /// Writes the answer to `query` into `out`, and gives its code. `None` means that nothing should be sent.
    pub fn respond(&self, query: &[u8], transport: Transport, out: &mut Vec<u8>) -> Option<ResponseCode> {
        let header = Header::from_bytes(query).ok().filter(|h| h.metadata.message_type == MessageType::Query)?;
        let mut reply = Reply::new(out);
        let code = if header.metadata.op_code != OpCode::Query {
            ResponseCode::NotImp
        } else if let Some(query) = Query::read(query, &header, &mut [0; MAX_NAME]) {
            self.reply(&query, transport, &mut reply)
        } else {
            ResponseCode::FormErr
        };
        reply.finish(&header.metadata, code, transport == Transport::Udp);
        Some(code)
    }

    fn reply(&self, query: &Query<'_>, transport: Transport, reply: &mut Reply<'_>) -> ResponseCode {
        let (&Query { question, name, kind, class, .. }, edns) = (query, query.edns.as_ref());
        let payload = edns.map_or(0, Edns::max_payload).clamp(512, MAX_UDP);
        let limit = if transport == Transport::Udp { payload } else { u16::MAX };
        reply.question(question, limit, edns.map(|edns| edns.flags().dnssec_ok));
        let transfer = matches!(kind, RecordType::AXFR | RecordType::IXFR);
        if edns.is_some_and(|edns| edns.version() > 0) {
            ResponseCode::BADVERS
        } else if transfer || !matches!(class, DNSClass::IN | DNSClass::ANY) || self.zone(name).is_none() {
            ResponseCode::Refused
        } else if !self.is_ready() {
            ResponseCode::ServFail
        } else {
            reply.authoritative = true;
            self.resolve(name, kind, reply)
        }
    }

    /// RFC 1034, section 4.3.2, following CNAMEs for as long as they stay in our zones.
    fn resolve(&self, name: &str, kind: RecordType, reply: &mut Reply<'_>) -> ResponseCode {
        let (mut name, mut owner, mut followed) = (Cow::Borrowed(name), Place::QUESTION, Vec::new());
        while let Some(zone) = self.zone(&name).filter(|_| followed.len() < MAX_CNAMES && !followed.contains(&name)) {
            let (table, apex) = (zone.table.read(), owner.skip(name.len() - zone.apex.as_str().len()));
            // The DS record of a child zone is its parent's to deny (RFC 4035, section 3.1.4.1).
            if let Some((cut, servers)) =
                table.delegation(&name).filter(|(cut, _)| kind != RecordType::DS || *cut != name)
            {
                reply.authoritative = !followed.is_empty();
                write_set(Type::Ns, servers, Section::Authority, owner.skip(name.len() - cut.len()), reply);
                break;
            }
            let Some(node) = table.find(&name) else {
                zone.write(RecordType::SOA, Section::Authority, apex, reply);
                return ResponseCode::NXDomain;
            };
            if let Some((Value::Cname(target), _)) = node.values.first() {
                let write = |out: &mut Vec<u8>| reply::name(out, target.as_str());
                let data = reply.record(Section::Answer, owner, (RecordType::CNAME, node.ttl), write);
                let Some(data) = data.filter(|_| !matches!(kind, RecordType::CNAME | RecordType::ANY)) else { break };
                followed.push(std::mem::replace(&mut name, target.to_string().into()));
                owner = data;
                continue;
            }
            let before = reply.answers();
            write_addresses(node, kind, Section::Answer, owner, reply);
            let is_asked = |of: Type| kind == RecordType::ANY || u16::from(kind) == wire::code(of);
            for (of, set) in node.written_sets().filter(|(of, _)| is_asked(**of)) {
                write_set(*of, set, Section::Answer, owner, reply);
            }
            if name == zone.apex.as_str() {
                zone.write(if kind == RecordType::ANY { RecordType::SOA } else { kind }, Section::Answer, apex, reply);
            } else if matches!(kind, RecordType::SRV | RecordType::ANY) {
                write_services(&table, node, owner, reply);
            }
            if reply.answers() == before {
                zone.write(RecordType::SOA, Section::Authority, apex, reply);
            }
            break;
        }
        ResponseCode::NoError
    }

    fn zone(&self, name: &str) -> Option<&Zone> {
        let is_in =
            |zone: &&Zone| name.strip_suffix(zone.apex.as_str()).is_some_and(|s| s.is_empty() || s.ends_with('.'));
        self.zones.iter().find(is_in)
    }
}

impl Zone {
    fn new(table: Arc<RwLock<Table>>) -> Self {
        let apex = table.read().apex().clone();
        let below = |out: &mut Vec<u8>, label| reply::name(out, apex.child(label).as_ref().unwrap_or(&apex).as_str());
        let mut ns = Vec::new();
        below(&mut ns, "ns");
        let mut soa = ns.clone();
        below(&mut soa, "hostmaster");
        // Nothing transfers the zone, so the serial and the three timers mean nothing.
        soa.extend([1, 7200, 1800, 86400, NEGATIVE_TTL].into_iter().flat_map(u32::to_be_bytes));
        Self { apex, table, ns, soa }
    }

    /// Adds the apex's own record of this type, if it has one.
    fn write(&self, kind: RecordType, section: Section, apex: Place, reply: &mut Reply<'_>) {
        let data = match kind {
            RecordType::SOA => &self.soa,
            RecordType::NS => &self.ns,
            _ => return,
        };
        reply.record(section, apex, (kind, NEGATIVE_TTL), |out| out.extend(data));
    }
}

fn write_set(kind: Type, set: &RecordSet, section: Section, owner: Place, reply: &mut Reply<'_>) {
    for value in &set.values {
        if reply
            .record(section, owner, (wire::code(kind).into(), set.ttl), |out| out.extend(wire::data(value)))
            .is_none()
        {
            return;
        }
    }
}

fn write_addresses(node: &Node, asked: RecordType, section: Section, owner: Place, reply: &mut Reply<'_>) {
    for (value, _) in &node.values {
        let (kind, data) = match value {
            Value::A(address) => (RecordType::A, &address.octets()[..]),
            Value::Aaaa(address) => (RecordType::AAAA, &address.octets()[..]),
            _ => return,
        };
        let is_asked = asked == kind || asked == RecordType::ANY;
        if is_asked && reply.record(section, owner, (kind, node.ttl), |out| out.extend(data)).is_none() {
            return;
        }
    }
}

/// Adds SRV records, and their targets' addresses as far as there is room (RFC 2782).
fn write_services(table: &Table, node: &Node, owner: Place, reply: &mut Reply<'_>) {
    // CoreDNS shares a weight of 100 among the endpoints' addresses.
    let services = node
        .values
        .iter()
        .filter_map(|(value, count)| if let Value::Srv(srv) = value { Some((srv, count)) } else { None });
    let endpoints: u32 = services.clone().map(|(_, count)| count).sum();
    let weight = u16::try_from(100 / endpoints.max(1)).unwrap_or(1).max(1);
    let (mut seen, mut targets) = (HashSet::new(), Vec::new());
    for (srv, _) in services {
        let write = |out: &mut Vec<u8>| {
            out.extend([srv.priority, weight, srv.port].into_iter().flat_map(u16::to_be_bytes));
            reply::name(out, srv.target.as_str());
        };
        let Some(data) = reply.record(Section::Answer, owner, (RecordType::SRV, node.ttl), write) else { return };
        if seen.insert(&srv.target) {
            targets.extend(table.get(srv.target.as_str()).map(|host| (host, data.skip(SRV_FIXED_LEN))));
        }
    }
    for (host, place) in targets {
        write_addresses(host, RecordType::ANY, Section::Additional, place, reply);
    }
}
