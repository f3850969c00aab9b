//! What BIND and Knot cannot be made to send. The end-to-end tests cover what they do send.

use std::sync::Arc;

use hickory_proto::{
    op::{Message, OpCode, ResponseCode},
    rr::{
        Name, RData, Record, RecordType,
        rdata::{
            SOA, TSIG,
            tsig::{TsigError, make_tsig_record},
        },
    },
    serialize::binary::BinEncoder,
};
use nameplate_intent::Config;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};

use super::{key::Key, reply::Reply, tsig::now, *};

const KEY: &str = "key k { algorithm hmac-sha256; secret \"c2VjcmV0\"; };";

/// The server's side of one exchange.
struct Replies {
    id: u16,
    /// The last MAC after its length, and the messages since.
    digest: Vec<u8>,
    sent: Vec<Vec<u8>>,
    clock: u64,
}

impl Replies {
    async fn to_next_request(stream: &mut TcpStream) -> Self {
        let mut bytes = vec![0; stream.read_u16().await.unwrap().into()];
        stream.read_exact(&mut bytes).await.unwrap();
        let request = Message::from_vec(&bytes).unwrap();
        let digest = [&[0, 32][..], &request.signature.unwrap().data.mac].concat();
        Self { id: request.metadata.id, digest, sent: Vec::new(), clock: now() }
    }

    async fn send(self, stream: &mut TcpStream) {
        for message in self.sent {
            let length = u16::try_from(message.len()).unwrap().to_be_bytes();
            stream.write_all(&[&length[..], &message].concat()).await.ok();
        }
    }

    fn message(&self, answers: &[Record]) -> Message {
        let mut message = Message::response(self.id, OpCode::Query);
        message.metadata.authoritative = true;
        message.answers = answers.into();
        message
    }

    fn unsigned(&mut self, message: &Message) {
        self.sent.push(message.to_vec().unwrap());
        self.digest.extend(message.to_vec().unwrap());
    }

    fn signed(&mut self, mut message: Message, error: Option<(TsigError, &[u8])>) {
        let key = Key::parse(KEY).unwrap();
        let other = error.map(|(_, other)| other.into()).unwrap_or_default();
        let tsig =
            TSIG::new(key.algorithm.clone(), self.clock, 300, Vec::new(), self.id, error.map(|(code, _)| code), other);
        let mut variables = Vec::new();
        if self.sent.is_empty() {
            tsig.emit_tsig_for_mac(&mut BinEncoder::new(&mut variables), &key.name).unwrap();
        } else {
            variables = [&self.clock.to_be_bytes()[2..], &300_u16.to_be_bytes()].concat();
        }
        let mac =
            key.algorithm.mac_data(&key.secret, &[self.digest.clone(), message.to_vec().unwrap(), variables].concat());
        let tsig = tsig.set_mac(mac.unwrap());
        self.digest = [&[0, 32][..], &tsig.mac].concat();
        message.signature = Some(Box::new(make_tsig_record(key.name, tsig)));
        self.sent.push(message.to_vec().unwrap());
    }

    /// A transfer with `gap` unsigned messages of one address each between two signed ones.
    fn transfer(&mut self, gap: usize) {
        self.signed(self.message(&[soa()]), None);
        for n in 0..gap {
            let name = Name::from_ascii(format!("n{n}.example.com.")).unwrap();
            self.unsigned(&self.message(&[Record::from_rdata(name, 60, RData::A("192.0.2.1".parse().unwrap()))]));
        }
        self.signed(self.message(&[soa()]), None);
    }
}

fn soa() -> Record {
    let zone = Name::from_ascii("example.com.").unwrap();
    Record::from_rdata(zone.clone(), 60, RData::SOA(SOA::new(zone.clone(), zone, 1, 1, 1, 1, 1)))
}

/// Takes a snapshot from a server that answers one request on each connection, and then closes it.
async fn snapshot(answer: impl Fn(&mut Replies) + Send + 'static) -> Result<Snapshot, Error> {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, KEY).unwrap();
    let settings = serde_json::json!({"server": listener.local_addr().unwrap(), "keyFile": file.path()});
    let config =
        Config::from_value(serde_json::json!({"zones": [{"name": "example.com", "rfc2136": settings}]})).unwrap();
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let mut replies = Replies::to_next_request(&mut stream).await;
            answer(&mut replies);
            replies.send(&mut stream).await;
        }
    });
    let mut provider = crate::open(&config.zones[0], Arc::new(|_| ())).await.unwrap();
    provider.snapshot(None, Purpose::Start).await
}

#[track_caller]
fn assert_error(result: Result<Snapshot, Error>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind == kind && error.message.contains(words), "{error:?}");
}

#[tokio::test]
async fn a_transfer_may_leave_99_messages_in_a_row_unsigned() {
    assert!(matches!(snapshot(|replies| replies.transfer(99)).await, Ok(Snapshot::Listed(names)) if names.len() == 99));
    assert_error(snapshot(|replies| replies.transfer(100)).await, ErrorKind::Denied, "without a signature");
}

#[tokio::test]
async fn a_transfer_must_start_and_end_with_a_signature() {
    let start = snapshot(|replies| replies.unsigned(&replies.message(&[soa(), soa()])));
    assert_error(start.await, ErrorKind::Denied, "without a signature");
    let end = snapshot(|replies| {
        replies.signed(replies.message(&[soa()]), None);
        replies.unsigned(&replies.message(&[soa()]));
    });
    assert_error(end.await, ErrorKind::Denied, "without a signature");
}

#[tokio::test]
async fn a_transfer_that_was_altered_or_cut_short_is_no_listing() {
    let altered = snapshot(|replies| {
        replies.transfer(3);
        *replies.sent[2].last_mut().unwrap() ^= 1;
    });
    assert_error(altered.await, ErrorKind::Denied, "signature is wrong");
    let thinned = snapshot(|replies| {
        replies.transfer(3);
        replies.sent.remove(2);
    });
    assert_error(thinned.await, ErrorKind::Denied, "signature is wrong");
    let cut = snapshot(|replies| {
        replies.transfer(3);
        replies.sent.pop();
    });
    assert_error(cut.await, ErrorKind::Unreachable, "closed the connection");
}

#[tokio::test]
async fn a_skewed_clock_is_named_with_its_direction() {
    let refused = snapshot(|replies| {
        let error = Message::error_msg(replies.id, OpCode::Query, ResponseCode::NotAuth);
        replies.signed(error, Some((TsigError::BadTime, &(now() + 3600).to_be_bytes()[2..])));
    });
    assert_error(refused.await, ErrorKind::Denied, "s ahead of ours, and TSIG allows 300 (BADTIME); check NTP");
    let outdated = snapshot(|replies| {
        replies.clock = 0;
        replies.transfer(0);
    });
    assert_error(outdated.await, ErrorKind::Denied, "s behind ours");
}

#[tokio::test]
async fn a_resolver_is_not_taken_for_the_zones_server() {
    let resolver = snapshot(|replies| {
        let mut cached = replies.message(&[]);
        cached.metadata.authoritative = false;
        replies.signed(cached, None);
    });
    assert_error(resolver.await, ErrorKind::WrongZone, "without authority");
}

#[tokio::test]
async fn nonsense_is_an_error() {
    assert_error(
        snapshot(|replies| replies.sent.push(b"HTTP/1.1 400".into())).await,
        ErrorKind::Unreachable,
        "DNS server",
    );
    let stray = snapshot(|replies| {
        replies.id ^= 1;
        replies.transfer(0);
    });
    assert_error(stray.await, ErrorKind::Unreachable, "answers no request");
}

#[test]
fn a_damaged_reply_never_panics_or_passes_for_another() {
    let key = Key::parse(KEY).unwrap();
    let request = request::Request::query(&"example.com".parse().unwrap(), hickory_proto::rr::RecordType::SOA);
    let mac =
        Message::from_vec(&tsig::sign(&request, 7, &key, 1000).unwrap().0[2..]).unwrap().signature.unwrap().data.mac;
    let mut replies = Replies { id: 7, digest: [&[0, 32][..], &mac].concat(), sent: Vec::new(), clock: 1000 };
    replies.signed(replies.message(&[soa()]), None);
    let passes = |bytes: &[u8]| {
        let mut verifier = tsig::sign(&request, 7, &key, 1000).unwrap().1;
        Reply::parse(bytes)
            .is_ok_and(|reply| reply.code == ResponseCode::NoError && verifier.check(bytes, &reply, &key, 1000).is_ok())
    };
    let good = &replies.sent[0];
    assert!(passes(good));
    // The ID is signed as a copy inside the signature.
    let signed = 2..Reply::parse(good).unwrap().signature.unwrap().offset;
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let mut bytes = good.clone();
        for _ in 0..random.usize(1..4) {
            bytes[random.usize(..good.len())] = random.u8(..);
        }
        assert!(!passes(&bytes) || bytes[signed.clone()] == good[signed.clone()], "{bytes:?}");
    }
}

#[test]
fn the_port_is_53_unless_one_is_given() {
    for (server, address) in [
        ("ns.example.com", "ns.example.com:53"),
        ("ns.example.com:5353", "ns.example.com:5353"),
        ("192.0.2.1", "192.0.2.1:53"),
        ("2001:db8::1", "[2001:db8::1]:53"),
        ("[2001:db8::1]", "[2001:db8::1]:53"),
        ("[2001:db8::1]:5353", "[2001:db8::1]:5353"),
    ] {
        assert_eq!(pool::with_port(server, 53), address);
    }
}

/// The test puts the socket into the state in which Linux delays acknowledgements, as a stream of requests does, and
/// counts how often the client has left that state by the time that it waits for the next reply.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn each_reply_is_acknowledged_before_the_next_is_waited_for() {
    const REQUESTS: usize = 10;
    let (listener, file) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, KEY).unwrap();
    let (address, zone) = (listener.local_addr().unwrap(), Fqdn::parse("example.com").unwrap());
    let settings = serde_json::from_value(serde_json::json!({"server": address, "keyFile": file.path()})).unwrap();
    let mut client = client::Client::new(&zone, &settings, Arc::new(|_| ()));
    client.load_key().await.unwrap();
    let socket = std::net::TcpStream::connect(address).unwrap();
    socket.set_nonblocking(true).unwrap();
    let [socket, watched] = [socket.try_clone().unwrap(), socket].map(|it| TcpStream::from_std(it).unwrap());
    pool::Pool::new(&address.to_string()).put_back(tokio::io::BufReader::new(socket));

    let taken = tokio::sync::Notify::new();
    let mut take = |_, _| {
        watched.set_quickack(false).unwrap();
        taken.notify_one();
        client::Progress::Complete
    };
    let serve = async {
        let (mut stream, _) = listener.accept().await.unwrap();
        let mut acknowledged = 0;
        for _ in 0..REQUESTS {
            let mut replies = Replies::to_next_request(&mut stream).await;
            replies.signed(replies.message(&[soa()]), None);
            replies.send(&mut stream).await;
            taken.notified().await;
            acknowledged += usize::from(watched.quickack().unwrap());
        }
        acknowledged
    };
    let requests = [(); REQUESTS].map(|()| request::Request::query(&zone, RecordType::SOA));
    let (result, acknowledged) = tokio::join!(client.exchange(&requests, Purpose::Read, None, &mut take), serve);
    assert_eq!(result, Ok(()));
    assert!(acknowledged >= REQUESTS - 1, "{acknowledged}");
}
