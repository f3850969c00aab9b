//! Over plain HTTP on loopback. The end-to-end tests add TLS and HTTP/2.

use axum::routing::post;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    task::JoinHandle,
};

use super::*;

const HEAD: &str = "POST / HTTP/1.1\r\nhost: test\r\ncontent-length: 4\r\n\r\n";
const READ_TIMEOUT: Duration = Duration::from_mins(1);
const NEVER: Duration = Duration::from_hours(1);
const LAX: Limits = Limits { connections: 8, first_request: NEVER, request: NEVER, idle: NEVER };

fn start(limits: Limits, shutdown_delay: Duration) -> (SocketAddr, CancellationToken, JoinHandle<()>) {
    let server = Server { limits, shutdown_delay, ..Server::bind(([127, 0, 0, 1], 0).into()).unwrap() };
    let (address, stop) = (server.address().unwrap(), CancellationToken::new());
    let echo = Router::new().route("/", post(async |body: String| body));
    (address, stop.clone(), tokio::spawn(server.serve(echo, stop)))
}

async fn connect(address: SocketAddr, first_words: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(first_words.as_bytes()).await.unwrap();
    stream
}

/// Reads until `end` or until the server closes.
async fn read(stream: &mut TcpStream, end: Option<&str>) -> String {
    let mut text = String::new();
    while !end.is_some_and(|end| text.ends_with(end)) {
        let Ok(byte) = timeout(READ_TIMEOUT, stream.read_u8()).await.expect("the server neither answers nor closes")
        else {
            break;
        };
        text.push(byte.into());
    }
    text
}

async fn ask(stream: &mut TcpStream) -> String {
    stream.write_all(format!("{HEAD}ping").as_bytes()).await.unwrap();
    let answer = read(stream, Some("ping")).await;
    assert!(answer.starts_with("HTTP/1.1 200"), "{answer:?}");
    answer
}

#[tokio::test]
async fn slow_and_silent_connections_displace_neither_old_nor_new_clients() {
    let (address, ..) = start(LAX, Duration::ZERO);
    let mut regular = connect(address, "").await;
    ask(&mut regular).await;
    let mut crowd = Vec::new();
    for first_words in ["", "POST / HT", HEAD].repeat(20) {
        crowd.push(connect(address, first_words).await);
    }
    ask(&mut connect(address, "").await).await;
    ask(&mut regular).await;
    for stream in &mut crowd[..40] {
        assert_eq!(read(stream, None).await, "", "the number of connections is bounded");
    }
}

#[tokio::test]
async fn idle_connections_give_way_to_several_newcomers_at_once() {
    let (address, ..) = start(LAX, Duration::ZERO);
    let mut streams = Vec::new();
    for index in 0..23 {
        streams.push(connect(address, "").await);
        if index < 20 {
            ask(&mut streams[index]).await;
        }
    }
    for newcomer in &mut streams[20..] {
        ask(newcomer).await;
    }
}

#[tokio::test]
async fn each_wait_has_a_limit() {
    let brief = Duration::from_millis(50);
    let (address, ..) = start(Limits { first_request: brief, ..LAX }, Duration::ZERO);
    for first_words in ["", "POST / HTTP/1.1\r\nhost: te"] {
        assert!(!read(&mut connect(address, first_words).await, None).await.contains("200"));
    }

    let (address, ..) = start(Limits { request: brief, ..LAX }, Duration::ZERO);
    assert!(read(&mut connect(address, HEAD).await, None).await.starts_with("HTTP/1.1 408"));

    let (address, ..) = start(Limits { first_request: Duration::from_secs(2), idle: brief, ..LAX }, Duration::ZERO);
    assert!(read(&mut connect(address, &format!("{HEAD}ping")).await, None).await.ends_with("ping"));
}

#[tokio::test]
async fn during_the_shutdown_delay_answers_end_their_connections() {
    let (address, stop, _) = start(LAX, NEVER);
    let mut regular = connect(address, "").await;
    assert!(!ask(&mut regular).await.contains("connection: close"));
    stop.cancel();
    assert!(ask(&mut regular).await.contains("connection: close"));
    assert!(ask(&mut connect(address, "").await).await.contains("connection: close"));
}

#[tokio::test]
async fn a_drain_answers_the_request_under_way_and_does_not_wait_for_idle_connections() {
    let (address, stop, server) = start(LAX, Duration::ZERO);
    let mut busy = connect(address, &format!("{HEAD}pi")).await;
    let mut idle = connect(address, "").await;
    ask(&mut idle).await;
    stop.cancel();
    assert_eq!(read(&mut idle, None).await, "");
    assert_eq!(TcpStream::connect(address).await.unwrap_err().kind(), io::ErrorKind::ConnectionRefused);
    busy.write_all(b"ng").await.unwrap();
    assert!(read(&mut busy, None).await.ends_with("ping"));
    server.await.unwrap();
}

#[tokio::test]
async fn without_tls_there_is_no_http2() {
    let (address, ..) = start(LAX, Duration::ZERO);
    assert_eq!(read(&mut connect(address, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").await, None).await, "");
}
