use std::net::SocketAddr;

use hickory_proto::{
    op::{Edns, Message, MessageType, OpCode, Query, ResponseCode},
    rr::{DNSClass, Name, RecordType},
};
use nameplate_core::testing::seeded;
use nameplate_intent::Kind;
use nameplate_server::{Server, Transport};
use nameplate_sources::testing::{Cluster, Manifest};
use proptest::prelude::*;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::*;

fn cluster() -> Cluster {
    let zone = |name| json!({"name": name, "sources": ["annotations", "headless"], "builtin": {}});
    let mut cluster = Cluster::new(json!({"zones": [zone("example.com"), zone("sub.example.com")]}));
    cluster.apply(Manifest::balancer("a", "a.deep.example.com, a.sub.example.com", &["192.0.2.1"]));
    cluster.apply(Manifest::balancer("wild", "*.example.com", &["192.0.2.9"]));
    cluster.apply(Manifest::balancer("alias", "alias.example.com", &["a.sub.example.com"]));
    cluster.apply(Manifest::balancer("away", "away.example.com", &["lb.test"]));
    cluster.apply(Manifest::balancer("loop", "loop.example.com", &["loop.example.com"]));
    cluster
}

fn with_endpoints(count: u16) -> Cluster {
    let addresses: Vec<_> = (0..count).map(|at| format!("10.0.{}.{}", at / 256, at % 256)).collect();
    let endpoints: Vec<_> = addresses.iter().map(|address| (&**address, "p", true)).collect();
    let mut cluster = cluster();
    cluster
        .apply(Manifest::headless("db"))
        .apply(Manifest::slice("s", "db", &endpoints).set("endpoints/0/hostname", "a"));
    cluster
}

fn query(name: &str, kind: RecordType) -> Message {
    let mut message = Message::new(7, MessageType::Query, OpCode::Query);
    message.add_query(Query::query(Name::from_ascii(name).unwrap(), kind));
    message
}

fn send(cluster: &Cluster, query: &Message, transport: Transport) -> (Message, usize) {
    let mut out = Vec::new();
    authority(&cluster.index).respond(&query.to_vec().unwrap(), transport, &mut out).unwrap();
    (Message::from_vec(&out).unwrap(), out.len())
}

fn ask(cluster: &Cluster, name: &str, kind: RecordType) -> (ResponseCode, Vec<String>) {
    let (answer, _) = send(cluster, &query(name, kind), Transport::Udp);
    (answer.metadata.response_code, answer.answers.iter().map(|record| record.data.to_string()).collect())
}

#[test]
fn tells_missing_names_from_missing_types() {
    use ResponseCode::{NXDomain, NoError, Refused};
    let cluster = cluster();
    for (name, kind, code, expected) in [
        ("A.Deep.Example.COM.", RecordType::A, NoError, &["192.0.2.1"][..]),
        ("a.deep.example.com.", RecordType::AAAA, NoError, &[]),
        ("deep.example.com.", RecordType::A, NoError, &[]),
        ("b.deep.example.com.", RecordType::A, NXDomain, &[]),
        ("x.y.example.com.", RecordType::A, NoError, &["192.0.2.9"]),
        (r"a\.deep.example.com.", RecordType::A, NoError, &["192.0.2.9"]),
        ("example.com.", RecordType::A, NoError, &[]),
        ("db.ns.svc.example.com.", RecordType::A, NXDomain, &[]),
        ("b.sub.example.com.", RecordType::A, NXDomain, &[]),
        ("alias.example.com.", RecordType::A, NoError, &["a.sub.example.com.", "192.0.2.1"]),
        ("alias.example.com.", RecordType::CNAME, NoError, &["a.sub.example.com."]),
        ("away.example.com.", RecordType::A, NoError, &["lb.test."]),
        // A name that is its own target is not published, so the wildcard answers.
        ("loop.example.com.", RecordType::A, NoError, &["192.0.2.9"]),
        ("example.com.", RecordType::NS, NoError, &["ns.example.com."]),
        ("example.net.", RecordType::A, Refused, &[]),
        ("example.com.", RecordType::AXFR, Refused, &[]),
    ] {
        let answer = ask(&cluster, name, kind);
        assert_eq!(
            (answer.0, answer.1.iter().map(|text| &**text).collect()),
            (code, expected.to_vec()),
            "{name} {kind}"
        );
    }
}

#[test]
fn an_empty_non_terminal_goes_with_its_last_name() {
    let mut cluster = cluster();
    cluster.delete(Kind::Service, "a").delete(Kind::Service, "wild");
    assert_eq!(ask(&cluster, "deep.example.com.", RecordType::A).0, ResponseCode::NXDomain);
}

#[test]
fn a_negative_answer_may_be_kept_for_one_second() {
    let (answer, _) = send(&cluster(), &query("b.sub.example.com.", RecordType::A), Transport::Udp);
    assert!(answer.metadata.authoritative && !answer.metadata.recursion_available);
    let soa = "sub.example.com. 1 IN SOA ns.sub.example.com. hostmaster.sub.example.com. 1 7200 1800 86400 1";
    assert_eq!(answer.authorities.iter().map(ToString::to_string).collect::<Vec<_>>(), [soa]);
}

#[test]
fn fails_until_the_cluster_is_listed() {
    let mut cluster = cluster();
    cluster.index = Index::new(cluster.config.clone());
    assert_eq!(ask(&cluster, "a.example.com.", RecordType::A).0, ResponseCode::ServFail);
}

#[test]
fn srv_answers_share_their_weight_and_carry_addresses() {
    let (answer, _) =
        send(&with_endpoints(3), &query("_sql._tcp.db.ns.svc.example.com.", RecordType::SRV), Transport::Udp);
    assert_eq!(answer.answers[2].data.to_string(), "0 33 5432 a.db.ns.svc.example.com.");
    assert_eq!(answer.additionals[2].to_string(), "a.db.ns.svc.example.com. 5 IN A 10.0.0.0");
}

#[test]
fn long_answers_are_truncated_to_what_the_client_takes() {
    let outline = |count, name, kind, payload: Option<u16>, transport| {
        let mut query = query(name, kind);
        query.edns = payload.map(|payload| Edns::new().set_max_payload(payload).clone());
        let (answer, length) = send(&with_endpoints(count), &query, transport);
        assert!(transport == Transport::Tcp || length <= usize::from(payload.unwrap_or(512).min(1232)));
        assert_eq!(answer.edns.is_some(), payload.is_some());
        (answer.metadata.truncation, answer.answers.len())
    };
    let (db, srv) = ("db.ns.svc.example.com.", "_sql._tcp.db.ns.svc.example.com.");
    assert_eq!(outline(50, db, RecordType::A, None, Transport::Udp), (true, 0));
    assert_eq!(outline(50, db, RecordType::A, Some(4096), Transport::Udp), (false, 50));
    assert_eq!(outline(100, db, RecordType::A, Some(4096), Transport::Udp), (true, 0));
    assert_eq!(outline(8, srv, RecordType::SRV, None, Transport::Udp), (false, 8));
    assert_eq!(outline(1200, db, RecordType::A, None, Transport::Tcp), (false, 1200));
    let (truncated, count) = outline(5000, db, RecordType::A, None, Transport::Tcp);
    assert!(truncated && count > 4000, "{count}");
}

#[test]
fn odd_requests_get_the_code_for_them() {
    let code = |change: fn(&mut Message)| {
        let mut query = query("a.example.com.", RecordType::A);
        change(&mut query);
        u16::from(send(&cluster(), &query, Transport::Udp).0.metadata.response_code)
    };
    assert_eq!(code(|query| query.metadata.op_code = OpCode::Update), u16::from(ResponseCode::NotImp));
    assert_eq!(code(|query| query.queries.clear()), u16::from(ResponseCode::FormErr));
    assert_eq!(code(|query| query.queries[0].query_class = DNSClass::CH), u16::from(ResponseCode::Refused));
    assert_eq!(code(|query| query.edns = Some(Edns::new().set_version(1).clone())), u16::from(ResponseCode::BADVERS));
}

#[tokio::test]
async fn serves_udp_from_the_address_asked_and_tcp_past_idle_connections() {
    let cluster = cluster();
    let server = Server::bind(([0, 0, 0, 0], 0).into()).unwrap();
    let address = SocketAddr::from(([127, 0, 0, 2], server.address().unwrap().port()));
    tokio::spawn(server.run(authority(&cluster.index), |_| ()));
    let query = query("a.sub.example.com.", RecordType::A).to_vec().unwrap();
    let exchanges = async {
        // A connected socket takes no datagram from any other address.
        let (socket, mut buffer) = (tokio::net::UdpSocket::bind("127.0.0.1:0").await.unwrap(), [0; 512]);
        socket.connect(address).await.unwrap();
        socket.send(b"junk").await.unwrap();
        socket.send(&query).await.unwrap();
        let length = socket.recv(&mut buffer).await.unwrap();
        assert_eq!(Message::from_vec(&buffer[..length]).unwrap().answers.len(), 1);

        let mut streams = Vec::new();
        for _ in 0..300 {
            streams.push(tokio::net::TcpStream::connect(address).await.unwrap());
        }
        let stream = streams.last_mut().unwrap();
        for _ in 0..2 {
            stream.write_u16(query.len().try_into().unwrap()).await.unwrap();
            stream.write_all(&query).await.unwrap();
            assert_eq!(usize::from(stream.read_u16().await.unwrap()), length);
            stream.read_exact(&mut buffer[..length]).await.unwrap();
        }
    };
    tokio::time::timeout(std::time::Duration::from_mins(1), exchanges).await.unwrap();
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn a_damaged_query_gets_a_well_formed_answer_or_none(
        damage in prop::collection::vec((0..40_usize, any::<u8>(), 0..50_usize), 64),
    ) {
        let (authority, mut out) = (authority(&cluster().index), Vec::new());
        for (at, byte, length) in damage {
            let mut bytes = query("alias.example.com.", RecordType::A).to_vec().unwrap();
            bytes.resize(41, 0);
            bytes[at] = byte;
            bytes.truncate(length);
            if authority.respond(&bytes, Transport::Udp, &mut out).is_some() {
                prop_assert_eq!(Message::from_vec(&out).unwrap().metadata.message_type, MessageType::Response);
                prop_assert_eq!(&out[..2], &bytes[..2]);
            }
        }
    }
}
