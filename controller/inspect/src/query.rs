//! Asking DNS with no key: one server over TCP, or this machine's resolver.

use std::{collections::BTreeSet, io, net::IpAddr, time::Duration};

use hickory_proto::{
    op::{Message, Query, ResponseCode},
    rr::{Name, RData, RecordType},
};
use nameplate_core::{
    record::{Caa, Mx, RecordSet, Records, Srv, Type, Value},
    wire,
};
use nameplate_intent::{Fqdn, config::Zone};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpStream, lookup_host},
    time::timeout,
};

const WAIT: Duration = Duration::from_secs(5);

/// The records that `server` gives, with authority, for `name` itself. Only a zone with these sources has more than
/// addresses and text of ours, and there a delegation of the name counts as its records.
pub async fn records(server: &str, name: &Fqdn, zone: &Zone) -> Result<Records, String> {
    let has_all = zone.has_further_types();
    let types =
        Type::all().filter(|kind| *kind != Type::Ns && (has_all || *kind == Type::Txt || Type::OWNED.contains(kind)));
    let replies = ask(server, name, &types.map(|kind| wire::code(kind).into()).collect::<Vec<_>>(), has_all).await?;
    let mut records = Records::new();
    for answer in
        replies.iter().flat_map(|reply| if is_referral(reply, name) { &reply.authorities } else { &reply.answers })
    {
        if let Some((kind, value)) = value(&answer.data).filter(|_| fqdn(&answer.name).as_ref() == Some(name)) {
            let set = records.entry(kind).or_insert_with(|| RecordSet { ttl: answer.ttl, values: BTreeSet::new() });
            set.values.insert(value);
        }
    }
    Ok(records)
}

/// Checks that `server` has `zone`.
pub async fn serves(server: &str, zone: &Fqdn) -> Result<(), String> {
    let replies = ask(server, zone, &[RecordType::SOA], false).await?;
    let has_soa = replies.iter().flat_map(|reply| &reply.answers).any(|record| matches!(record.data, RData::SOA(_)));
    if has_soa { Ok(()) } else { Err(format!("{server} has no zone {zone}")) }
}

/// The addresses that a program on this machine gets for `name`: none if it does not resolve.
pub async fn resolve(name: &str) -> BTreeSet<IpAddr> {
    let found = timeout(WAIT, lookup_host((name, 0))).await.ok().and_then(Result::ok);
    found.into_iter().flatten().map(|address| address.ip().to_canonical()).collect()
}

async fn ask(server: &str, name: &Fqdn, kinds: &[RecordType], takes_referral: bool) -> Result<Vec<Message>, String> {
    let replies = timeout(WAIT, exchange(server, name, kinds)).await.unwrap_or(Err(io::ErrorKind::TimedOut.into()));
    let replies = replies.map_err(|error| format!("no answer from {server}: {error}"))?;
    for reply in &replies {
        let code = reply.metadata.response_code;
        if !matches!(code, ResponseCode::NoError | ResponseCode::NXDomain) {
            return Err(format!("{server} answers {} for {name}", format!("{code:?}").to_uppercase()));
        } else if !(reply.metadata.authoritative || (takes_referral && is_referral(reply, name))) {
            return Err(format!("{server} answers for {name} without authority"));
        }
    }
    Ok(replies)
}

fn is_referral(reply: &Message, name: &Fqdn) -> bool {
    let mut servers = reply.authorities.iter().filter(|record| record.record_type() == RecordType::NS);
    !reply.metadata.authoritative && servers.any(|record| fqdn(&record.name).as_ref() == Some(name))
}

async fn exchange(server: &str, name: &Fqdn, kinds: &[RecordType]) -> io::Result<Vec<Message>> {
    let name = Name::from_labels(name.as_str().split('.').map(str::as_bytes)).map_err(io::Error::other)?;
    let mut questions = Vec::new();
    for kind in kinds {
        let mut question = Message::query();
        question.add_query(Query::query(name.clone(), *kind));
        let bytes = question.to_vec().map_err(io::Error::other)?;
        questions.extend(u16::try_from(bytes.len()).map_err(io::Error::other)?.to_be_bytes());
        questions.extend(bytes);
    }
    let mut stream = TcpStream::connect(server).await?;
    stream.write_all(&questions).await?;
    let mut replies = Vec::new();
    for _ in kinds {
        let mut bytes = vec![0; stream.read_u16().await?.into()];
        stream.read_exact(&mut bytes).await?;
        replies.push(Message::from_vec(&bytes).map_err(io::Error::other)?);
    }
    Ok(replies)
}

fn fqdn(name: &Name) -> Option<Fqdn> {
    Fqdn::parse(&name.to_ascii()).ok()
}

fn value(data: &RData) -> Option<(Type, Value)> {
    let target =
        |name: &Name, value: &dyn Fn(Fqdn) -> Value| fqdn(name).map_or_else(|| Value::Opaque(name.to_ascii()), value);
    Some(match data {
        RData::A(address) => (Type::A, Value::A(address.0)),
        RData::AAAA(address) => (Type::Aaaa, Value::Aaaa(address.0)),
        RData::CNAME(name) => (Type::Cname, target(&name.0, &Value::Cname)),
        RData::SRV(srv) => {
            let (priority, weight, port) = (srv.priority, srv.weight, srv.port);
            (Type::Srv, target(&srv.target, &|target| Value::Srv(Srv { priority, weight, port, target })))
        }
        RData::TXT(text) => (Type::Txt, Value::Txt(String::from_utf8_lossy(&text.txt_data.concat()).into())),
        RData::NS(name) => (Type::Ns, target(&name.0, &Value::Ns)),
        RData::PTR(name) => (Type::Ptr, target(&name.0, &Value::Ptr)),
        RData::MX(mx) => (Type::Mx, Value::Mx(Mx { preference: mx.preference, exchange: fqdn(&mx.exchange) })),
        RData::CAA(caa) => (Type::Caa, Value::Caa(Box::new(Caa::new(caa.flags(), caa.tag.as_bytes(), &caa.value)?))),
        _ => return None,
    })
}
