//! The webhook as a local process, with `--tls-dir` and no cluster.

use std::{
    fs,
    net::{SocketAddr, TcpStream},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    sync::Arc,
};

use axum::{body::Body, http::Request};
use hyper_util::rt::{TokioExecutor, TokioIo};
use nameplate_e2e::*;

use super::{
    tls::{self, Authority, Connection, Pair},
    writer::without_failure,
};

pub struct Webhook {
    pub process: Process,
    pub address: SocketAddr,
    pub admin: SocketAddr,
    folder: PathBuf,
}

impl Webhook {
    pub fn start(pair: &Pair, flags: &str) -> Self {
        let (address, admin, folder) = (free_address(), free_address(), scratch("tls"));
        mount(&folder, pair);
        for file in ["tls.crt", "tls.key"] {
            symlink(format!("..data/{file}"), folder.join(file)).unwrap();
        }
        let command = nameplate(format!("webhook --listen {address} --admin {admin} {flags} --tls-dir")).arg(&folder);
        let mut process = Process::start("webhook", command);
        process.await_ready(|| http::is_ok(admin, "/readyz"));
        Self { process, address, admin, folder }
    }
}

/// Replaces the files as the kubelet does, by renaming a link to their folder.
fn mount(folder: &Path, pair: &Pair) {
    let version = scratch("version");
    fs::write(version.join("tls.crt"), &pair.certificate).unwrap();
    fs::write(version.join("tls.key"), &pair.key).unwrap();
    symlink(version, folder.join("..data_tmp")).unwrap();
    fs::rename(folder.join("..data_tmp"), folder.join("..data")).unwrap();
}

#[test]
fn a_swapped_certificate_is_served_under_load_and_one_with_the_wrong_key_is_ignored() {
    let authority = Authority::new();
    let (bundle, first, second) = (authority.pem(), authority.issue(), authority.issue());
    let webhook = Webhook::start(&first, "--log-format json");
    let call = || Connection::open(webhook.address, &bundle)?.begin()?.finish();
    let errors = || Metrics::scrape(webhook.admin).sum("nameplate_certificate_errors_total", &[]);
    without_failure(
        || call().map_err(|error| error.to_string()),
        || {
            mount(&webhook.folder, &second);
            tls::await_certificate(webhook.address, &bundle, &second.certificate);
            mount(&webhook.folder, &Pair { key: first.key.clone(), ..authority.issue() });
            eventually_eq("the count of errors", errors, 1);
        },
    );
    assert!(Connection::open(webhook.address, &bundle).unwrap().presents(&second.certificate));

    let log = webhook.process.log();
    assert!(log.contains("the key does not belong to the certificate"), "{log}");
    assert!(!log.contains(first.key.lines().nth(1).unwrap()), "the key is in the log");
    assert!(log.lines().all(|line| serde_json::from_str::<Value>(line).is_ok()), "{log}");
}

#[test]
fn sigterm_turns_it_unready_and_drains() {
    let authority = Authority::new();
    let mut webhook = Webhook::start(&authority.issue(), "");
    let under_way = Connection::open(webhook.address, &authority.pem()).unwrap().begin().unwrap();
    webhook.process.signal("TERM");
    eventually("the port to close", || TcpStream::connect(webhook.address), Result::is_err).unwrap_err();
    let readiness = http::get(webhook.admin, "/readyz").unwrap();
    assert_eq!((readiness.status, readiness.body.as_str()), (503, "certificate: ok\nrunning: not ready\n"));
    under_way.finish().unwrap();
    assert!(webhook.process.wait().success());
}

#[test]
fn a_second_signal_cuts_the_shutdown_delay_short() {
    let authority = Authority::new();
    let mut webhook = Webhook::start(&authority.issue(), "--shutdown-delay 1h");
    webhook.process.signal("TERM");
    eventually_eq("readiness", || http::is_ok(webhook.admin, "/readyz"), false);
    Connection::open(webhook.address, &authority.pem()).unwrap().begin().unwrap().finish().unwrap();
    webhook.process.signal("INT");
    assert_eq!(webhook.process.wait().code(), Some(130));
}

#[test]
fn http2_is_served_beside_more_silent_connections_than_there_is_room_for() {
    let authority = Authority::new();
    let webhook = Webhook::start(&authority.issue(), "");
    let _crowd: Vec<_> = (0..600).map(|_| TcpStream::connect(webhook.address).unwrap()).collect();
    let mut config = tls::trusting(&authority.pem());
    config.alpn_protocols = vec![b"h2".to_vec()];
    let answer = block_on(async {
        let socket = tokio::net::TcpStream::connect(webhook.address).await.unwrap();
        let connector = tokio_rustls::TlsConnector::from(Arc::new(config));
        let stream = connector.connect(tls::SERVER_NAME.try_into().unwrap(), socket).await.unwrap();
        assert_eq!(stream.get_ref().1.alpn_protocol(), Some(&b"h2"[..]));
        let handshake = hyper::client::conn::http2::handshake(TokioExecutor::new(), TokioIo::new(stream));
        let (mut client, connection) = handshake.await.unwrap();
        tokio::spawn(connection);
        let request = Request::post("https://test/validate").header("content-type", "application/json");
        let response = client.send_request(request.body(Body::from(tls::review())).unwrap()).await.unwrap();
        axum::body::to_bytes(Body::new(response.into_body()), 1 << 20).await.unwrap()
    });
    assert_eq!(serde_json::from_slice::<Value>(&answer).unwrap()["response"]["allowed"], true);
}

#[test]
fn what_stops_it_from_starting_is_named() {
    let webhook = Webhook::start(&Authority::new().issue(), "");
    let (folder, taken, free) = (webhook.folder.display(), webhook.address, free_address());
    let config = scratch("config").join("config.yaml");
    fs::write(&config, "moed: audit").unwrap();
    for (flags, cause) in [
        (format!("--listen {free} --admin {taken} --tls-dir {folder}"), "(--admin): Address already in use"),
        (format!("--listen {taken} --admin {free} --tls-dir {folder}"), "(--listen): Address already in use"),
        ("--tls-dir /nowhere".to_owned(), "cannot read /nowhere/tls.crt"),
        (format!("--tls-dir {folder} --config {}", config.display()), "moed"),
        (String::new(), "without --tls-dir"),
    ] {
        nameplate(format!("webhook {flags}")).env("KUBECONFIG", "/nowhere").run().refused_with(&[cause]);
    }
}
