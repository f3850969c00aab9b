//! A test's own calls to Keystone and Designate, and the TLS in front of Nameplate's.

use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
    sync::Arc,
};

use rustls::{ServerConfig, pki_types::PrivatePkcs8KeyDer};
use serde_json::Value;
use tokio_rustls::TlsAcceptor;

use crate::{NODE_IP, free_port, runtime::wait_for};

/// One service, as one user.
#[derive(Clone)]
pub(super) struct Rest {
    pub address: SocketAddr,
    /// Each ends in CRLF.
    pub headers: String,
}

impl Rest {
    /// Gives the head and the body of the answer to `METHOD PATH`.
    pub fn send(&self, request: &str, body: &Value) -> (String, Value) {
        let (address, headers, body) =
            (self.address, &self.headers, if body.is_null() { String::new() } else { body.to_string() });
        let mut stream = TcpStream::connect(address).unwrap();
        let head = format!("Host: {address}\r\nContent-Type: application/json\r\nContent-Length: {}", body.len());
        stream.write_all(format!("{request} HTTP/1.0\r\n{headers}{head}\r\n\r\n{body}").as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap_or_else(|| panic!("{request}: {answer:?}"));
        (head.into(), serde_json::from_str(body).unwrap_or_default())
    }

    /// The same, which must work.
    #[track_caller]
    pub fn call(&self, request: &str, body: &Value) -> Value {
        let (head, answer) = self.send(request, body);
        assert!(head.starts_with("HTTP/1.") && head[8..].starts_with(" 2"), "{request} {body}: {head}\n{answer}");
        answer
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call(&format!("GET {path}"), &Value::Null)
    }
}

/// Puts TLS in front of each of these addresses, on [`NODE_IP`] and for good. Also gives the certificate of their CA.
pub(super) fn with_tls<const N: usize>(upstreams: [SocketAddr; N]) -> ([SocketAddr; N], String) {
    let mut params = rcgen::CertificateParams::default();
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    params.distinguished_name.push(rcgen::DnType::CommonName, "The cloud's CA");
    let ca = rcgen::CertifiedIssuer::self_signed(params, rcgen::KeyPair::generate().unwrap()).unwrap();
    let key = rcgen::KeyPair::generate().unwrap();
    let leaf = rcgen::CertificateParams::new([NODE_IP.to_string()]).unwrap().signed_by(&key, &ca).unwrap();
    let config = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config =
        config.with_single_cert(vec![leaf.der().clone()], PrivatePkcs8KeyDer::from(key.serialize_der()).into());
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
    let front = |upstream| {
        let (address, acceptor) = (SocketAddr::from((NODE_IP, free_port())), acceptor.clone());
        wait_for(async move {
            let listener = tokio::net::TcpListener::bind(address).await.unwrap();
            tokio::spawn(async move {
                while let Ok((client, _)) = listener.accept().await {
                    tokio::spawn(carry(acceptor.clone(), client, upstream));
                }
            });
        });
        address
    };
    (upstreams.map(front), ca.pem())
}

async fn carry(acceptor: TlsAcceptor, client: tokio::net::TcpStream, upstream: SocketAddr) -> std::io::Result<()> {
    client.set_nodelay(true)?;
    let (mut client, mut server) = (acceptor.accept(client).await?, tokio::net::TcpStream::connect(upstream).await?);
    server.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}
