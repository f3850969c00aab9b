//! The webhook's two ports.

use std::{
    io::{Read, Write},
    net::TcpStream,
    sync::Arc,
    thread,
};

use nameplate_e2e::*;
use nameplate_intent::annotation::HOSTNAMES_MAP;
use rustls::{ClientConnection, StreamOwned};

use super::{beside, cap, connect, crowd, crowd_admin, last_words};
use crate::release::{
    serving::Webhook,
    tls::{self, Authority, Connection},
};

const CLIENTS: usize = 8;

/// A webhook under the chart's memory limit.
struct Capped {
    webhook: Webhook,
    bundle: String,
}

impl Capped {
    fn start() -> Self {
        let authority = Authority::new();
        let webhook = Webhook::start(&authority.issue(), "");
        cap::apply(&webhook.process, "/webhook/resources/limits/memory");
        Self { webhook, bundle: authority.pem() }
    }

    /// Runs `load` while good reviews and probes are sent, all of which must succeed.
    fn withstands<T: Send>(&mut self, load: impl FnOnce(&Self) -> T + Send) -> T {
        let served = || {
            Connection::open(self.webhook.address, &self.bundle).unwrap().begin().unwrap().finish().unwrap();
            assert!(http::is_ok(self.webhook.admin, "/readyz"));
        };
        let outcome = beside(served, || load(self));
        cap::assert_alive(&mut self.webhook.process);
        outcome
    }

    /// Sends `bytes`, or as much of them as the server takes.
    fn send(&self, protocol: &str, bytes: &[u8]) -> StreamOwned<ClientConnection, TcpStream> {
        let mut config = tls::trusting(&self.bundle);
        config.alpn_protocols = vec![protocol.into()];
        let client = ClientConnection::new(Arc::new(config), tls::SERVER_NAME.try_into().unwrap()).unwrap();
        let mut stream = StreamOwned::new(client, connect(self.webhook.address, b""));
        stream.write_all(bytes).and_then(|()| stream.flush()).ok();
        stream
    }

    /// Sends a request whose body is framed by the header `framing`.
    fn post(&self, framing: &str, body: &str) -> StreamOwned<ClientConnection, TcpStream> {
        let head = "POST /mutate HTTP/1.1\r\nhost: test\r\nconnection: close\r\ncontent-type: application/json";
        self.send("http/1.1", format!("{head}\r\n{framing}\r\n\r\n{body}").as_bytes())
    }

    /// The answer to a whole body. It is sent again while the server has no room or no time for it.
    fn ask(&self, body: &str) -> String {
        let answer = || last_words(self.post(&format!("content-length: {}", body.len()), body));
        let is_final = |answer: &String| answer.starts_with("HTTP/1.1 200") || answer.starts_with("HTTP/1.1 400");
        eventually("a turn", answer, is_final)
    }

    fn refusals(&self, reason: &str) -> u64 {
        Metrics::scrape(self.webhook.admin).sum("nameplate_admission_refusals_total", &[("reason", reason)])
    }
}

fn at_once(client: impl Fn() + Sync) {
    thread::scope(|scope| (0..CLIENTS).for_each(|_| drop(scope.spawn(&client))));
}

/// The review of Endpoints that list one named address `count` times, each of which asks for an edit.
fn endpoints(count: usize) -> String {
    let map = json!({"1.1.1.1": {"HostName": "a".repeat(63)}}).to_string();
    let object =
        Object::new("Endpoints", "db").annotate(HOSTNAMES_MAP, &map).set("/subsets", json!([{"addresses": 0}]));
    let mut review: Value = serde_json::from_str(&tls::review()).unwrap();
    review["request"]["kind"]["kind"] = "Endpoints".into();
    review["request"]["object"] = object.0;
    let addresses = vec![r#"{"ip":"1.1.1.1"}"#; count].join(",");
    review.to_string().replace(r#""addresses":0"#, &format!(r#""addresses":[{addresses}]"#))
}

#[track_caller]
fn assert_says(answer: &str, status: u16, cause: &str) {
    assert!(answer.starts_with(&format!("HTTP/1.1 {status}")) && answer.contains(cause), "{answer:.500}");
}

#[test]
fn slow_and_idle_connections_are_closed_on_both_ports() {
    let mut capped = Capped::start();
    let mut stalled = crowd_admin(capped.webhook.admin);
    // The second is most of the first record of a TLS handshake.
    stalled.extend(crowd(capped.webhook.address, &[b"", &[&b"\x16\x03\x01\x40\0"[..], &[1; 16_000]].concat()]));
    capped.withstands(|capped| {
        let (headers, body) = (capped.send("http/1.1", b"POST /mutate HT"), capped.post("content-length: 9", "{"));
        assert_says(&last_words(body), 408, "the body did not arrive within 5 seconds");
        assert_eq!(last_words(headers), "");
        for stream in stalled {
            assert_eq!(last_words(stream), "");
        }
    });
}

#[test]
fn oversized_and_deeply_nested_reviews_are_refused() {
    let endless = format!("40000000\r\n{}", " ".repeat(9 << 20));
    let (nested, wide) = ("[".repeat(1 << 20), format!("[{}0]", "0,".repeat(500_001)));
    Capped::start().withstands(|capped| {
        // 360 MiB in all. A server that closes while its client is still sending may have its answer lost.
        at_once(|| (0..5).for_each(|_| drop(last_words(capped.post("transfer-encoding: chunked", &endless)))));
        assert_eq!(["too-large", "busy", "slow"].map(|reason| capped.refusals(reason)).iter().sum::<u64>(), 40);
        at_once(|| {
            assert_says(&last_words(capped.post("content-length: 1000000000", "")), 413, "larger than 8 MiB");
            assert_says(&capped.ask(&nested), 400, "nests more than 10000 levels");
            assert_says(&capped.ask(&wide), 400, "more than 500000 values");
        });
    });
}

#[test]
fn a_review_cannot_ask_for_an_answer_many_times_its_size() {
    let review = endpoints(400_000);
    Capped::start().withstands(|capped| assert_says(&capped.ask(&review), 200, r#""allowed":true}"#));
}

#[test]
fn answers_that_nobody_reads_do_not_pile_up() {
    // The answer repeats the uid, and is more than the sockets' buffers take.
    let review = tls::review().replace(r#""uid":"0""#, &format!(r#""uid":"{}""#, "0".repeat(7 << 20)));
    Capped::start().withstands(|capped| {
        let begin_to_read = |_| {
            let mut stream = capped.post(&format!("content-length: {}", review.len()), &review);
            stream.read_exact(&mut [0]).ok();
            stream
        };
        let _unread: Vec<_> = (0..45).map(begin_to_read).collect();
        assert!(capped.refusals("busy") > 0);
    });
}

#[test]
fn one_http2_connection_holds_few_requests() {
    let frame = |kind: u8, flags: u8, stream: u32, payload: &[u8]| {
        let length = u32::try_from(payload.len()).unwrap().to_be_bytes();
        [&length[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
    };
    // RFC 7541: POST, https, and literals for the path and the content type. No body follows.
    let headers = b"\x83\x87\x04\x07/mutate\x0f\x10\x10application/json";
    let mut bytes = [&b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"[..], &frame(4, 0, 0, b"")].concat();
    bytes.extend((0..100).flat_map(|index| frame(1, 4, 2 * index + 1, headers)));
    Capped::start().withstands(|capped| {
        let _stalled = capped.send("h2", &bytes);
        assert_eq!(eventually("the bodies to be given up", || capped.refusals("slow"), |&slow| slow >= 16), 16);
    });
}
