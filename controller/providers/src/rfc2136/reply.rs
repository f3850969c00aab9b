//! Replies, read for the record types that concern us.
//!
//! The data of any other type is skipped unread, so one odd record of someone else's cannot spoil a zone transfer.

use hickory_proto::{
    op::{Header, MessageType, Query, ResponseCode},
    rr::{
        Name, RData, Record, RecordType,
        rdata::{NULL, TSIG, tsig::TsigError},
    },
    serialize::binary::{BinDecodable, BinDecoder, DecodeError},
};
use nameplate_core::{
    record::{Caa, Mx, Srv, Type, Value},
    wire::strings,
};
use nameplate_intent::Fqdn;

/// The number of the DNAME type (RFC 6672).
pub(super) const DNAME: u16 = 39;

#[expect(clippy::struct_excessive_bools, reason = "they are the flags of a message")]
pub(super) struct Reply {
    pub id: u16,
    pub is_response: bool,
    pub code: ResponseCode,
    pub authoritative: bool,
    pub truncated: bool,
    /// Records whose owner is no [`Fqdn`] are left out: nobody can ask us to publish such a name.
    pub answers: Vec<Found>,
    pub authorities: Vec<Found>,
    pub signature: Option<Signature>,
    /// Whether it answers an update with that update's own signature, so that its code proves nothing.
    pub is_echo: bool,
}

pub(super) struct Signature {
    /// Where its record starts in the message.
    pub offset: usize,
    pub key: Name,
    pub data: TSIG,
}

pub(super) struct Found {
    pub name: Fqdn,
    pub ttl: u32,
    pub data: Data,
}

pub(super) enum Data {
    Value(Type, Value),
    /// A TXT record's text, and its bytes as they came.
    Text(String, Vec<u8>),
    Soa {
        serial: u32,
    },
    Dname,
}

impl Reply {
    pub fn parse(bytes: &[u8]) -> Result<Self, DecodeError> {
        let mut decoder = BinDecoder::new(bytes);
        let Header { metadata, counts } = Header::read(&mut decoder)?;
        for _ in 0..counts.queries {
            Query::read(&mut decoder)?;
        }
        let mut section = |count| -> Result<Vec<Found>, DecodeError> {
            (0..count).filter_map(|_| record(&mut decoder).map(|read| read.and_then(Found::new)).transpose()).collect()
        };
        let (answers, authorities) = (section(counts.answers)?, section(counts.authorities)?);
        let mut signature = None;
        for _ in 0..counts.additionals {
            let offset = decoder.index();
            // Only the last record can be the signature (RFC 8945, section 5.2).
            signature = match record(&mut decoder)? {
                Some(Record { name, data: RData::TSIG(data), .. }) => Some(Signature { offset, key: name, data }),
                _ => None,
            };
        }
        Ok(Self {
            id: metadata.id,
            is_response: metadata.message_type == MessageType::Response,
            code: metadata.response_code,
            authoritative: metadata.authoritative,
            truncated: metadata.truncation,
            answers,
            authorities,
            signature,
            is_echo: false,
        })
    }

    /// Whether the server says that it does not know the key. Knot also says that of a key that lacks a right.
    pub fn is_bad_key(&self) -> bool {
        self.signature.as_ref().is_some_and(|signature| signature.data.error == Some(TsigError::BadKey))
    }

    /// Whether a prerequisite failed (RFC 2136, section 3.2.5).
    pub fn is_unmet(&self) -> bool {
        use ResponseCode::{NXDomain, NXRRSet, YXDomain, YXRRSet};
        matches!(self.code, NXDomain | NXRRSet | YXDomain | YXRRSet)
    }

    /// The response code as servers' logs spell it.
    pub fn code_name(&self) -> String {
        format!("{:?}", self.code).to_uppercase()
    }
}

fn record(decoder: &mut BinDecoder<'_>) -> Result<Option<Record>, DecodeError> {
    use RecordType::{A, AAAA, CAA, CNAME, MX, NS, PTR, SOA, SRV, TSIG, TXT};
    let start = u16::try_from(decoder.index()).map_err(|_| DecodeError::InsufficientBytes)?;
    let name = Name::read(decoder)?;
    let kind = RecordType::from(decoder.read_u16()?.unverified());
    decoder.read_slice(2)?;
    let ttl = decoder.read_u32()?.unverified();
    let length = decoder.read_u16()?.unverified();
    let bytes = decoder.read_slice(length.into())?.unverified();
    // hickory refuses some CAA records that servers take, so their bytes are read here.
    if kind == CAA && !bytes.is_empty() {
        return Ok(Some(Record::from_rdata(name, ttl, RData::Unknown { code: CAA, rdata: NULL::with(bytes.into()) })));
    }
    let concerns_us =
        matches!(kind, A | AAAA | CNAME | MX | NS | PTR | SOA | SRV | TSIG | TXT) || u16::from(kind) == DNAME;
    concerns_us.then(|| Record::read(&mut decoder.clone(start))).transpose()
}

impl Found {
    fn new(record: Record) -> Option<Self> {
        let fqdn = |name: &Name| Fqdn::parse(&name.to_ascii());
        let data = match record.data {
            RData::A(address) => Data::Value(Type::A, Value::A(address.0)),
            RData::AAAA(address) => Data::Value(Type::Aaaa, Value::Aaaa(address.0)),
            RData::CNAME(target) => {
                let opaque = |_| Value::Opaque(format!("a CNAME to {}", target.0.to_ascii()));
                Data::Value(Type::Cname, fqdn(&target.0).map_or_else(opaque, Value::Cname))
            }
            RData::SRV(srv) => {
                let opaque = |_| Value::Opaque(format!("an SRV record for {}", srv.target.to_ascii()));
                let (priority, weight, port) = (srv.priority, srv.weight, srv.port);
                let value = |target| Value::Srv(Srv { priority, weight, port, target });
                Data::Value(Type::Srv, fqdn(&srv.target).map_or_else(opaque, value))
            }
            RData::TXT(txt) => {
                let joined = String::from_utf8_lossy(&txt.txt_data.concat()).into_owned();
                Data::Text(joined, strings(txt.txt_data.iter().map(|string| &**string)))
            }
            RData::SOA(soa) => Data::Soa { serial: soa.serial },
            RData::NS(server) => Data::Value(Type::Ns, named(&server.0, Value::Ns)),
            RData::PTR(name) => Data::Value(Type::Ptr, named(&name.0, Value::Ptr)),
            RData::MX(mx) => {
                let value = |exchange| Value::Mx(Mx { preference: mx.preference, exchange });
                let is_null = mx.exchange.is_root();
                Data::Value(Type::Mx, if is_null { value(None) } else { named(&mx.exchange, |host| value(Some(host))) })
            }
            RData::Unknown { code: RecordType::CAA, rdata } => Data::Value(Type::Caa, caa(&rdata.anything)),
            other if u16::from(other.record_type()) == DNAME => Data::Dname,
            _ => return None,
        };
        // hickory escapes a star that is not first in its label, as in external-dns's `a-*`.
        let name = Fqdn::parse_stored(&record.name.to_ascii().replace("\\*", "*")).ok()?;
        Some(Self { name, ttl: record.ttl, data })
    }
}

fn named(name: &Name, value: impl FnOnce(Fqdn) -> Value) -> Value {
    Fqdn::parse(&name.to_ascii()).map_or_else(|_| Value::Opaque(format!("a record for {}", name.to_ascii())), value)
}

/// RFC 8659, section 4.1: the flags, the tag after its length, and the value.
fn caa(bytes: &[u8]) -> Value {
    let read = || {
        let ([flags, length], rest) = bytes.split_first_chunk()?;
        let (tag, value) = rest.split_at_checked((*length).into())?;
        Caa::new(*flags, tag, value)
    };
    read().map_or_else(|| Value::Opaque("a CAA record that is not text".into()), |caa| Value::Caa(Box::new(caa)))
}
