//! The floor for admission: a bare axum and rustls server that reads the annotations and answers.

use std::{
    collections::HashMap,
    env, fs,
    net::{SocketAddr, TcpStream},
    path::{Path, PathBuf},
    sync::Arc,
};

use axum::{Router, body::Bytes, http::header::CONTENT_TYPE, response::IntoResponse, routing::post};
use base64::{Engine, prelude::BASE64_STANDARD};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto::Builder,
    service::TowerToHyperService,
};
use nameplate_e2e::{Command, NODE_IP, Process, free_port, scratch};
use nameplate_intent::annotation::HOSTNAME;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use serde::Deserialize;
use tokio::net::TcpListener;

/// The argument that makes this program the server.
pub const COMMAND: &str = "--floor";

/// The running server.
pub struct Floor {
    pub process: Process,
    pub address: SocketAddr,
    /// The folder with its `tls.crt`, which is its own CA, and `tls.key`.
    pub keys: PathBuf,
}

#[derive(Deserialize)]
struct Review<'a> {
    #[serde(borrow)]
    request: Request<'a>,
}

#[derive(Deserialize)]
struct Request<'a> {
    uid: &'a str,
    object: Pod,
}

#[derive(Deserialize)]
struct Pod {
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Metadata {
    annotations: HashMap<String, String>,
}

impl Floor {
    pub fn start() -> Self {
        let (keys, pair) = (scratch("floor"), rcgen::generate_simple_self_signed([NODE_IP.to_string()]).unwrap());
        fs::write(keys.join("tls.crt"), pair.cert.pem()).unwrap();
        fs::write(keys.join("tls.key"), pair.signing_key.serialize_pem()).unwrap();
        let address = SocketAddr::from((NODE_IP, free_port()));
        let command = Command::new(env::current_exe().unwrap()).arg(COMMAND).arg(&keys).arg(address.to_string());
        let mut process = Process::start("floor", command);
        process.await_ready(|| TcpStream::connect(address).is_ok());
        Self { process, address, keys }
    }
}

/// Serves `/validate` and `/mutate`, which both only allow, and `/patch`, which also sets the hostname.
pub fn serve(keys: &Path, address: SocketAddr) {
    let chain = vec![CertificateDer::from_pem_file(keys.join("tls.crt")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(keys.join("tls.key")).unwrap();
    let builder = rustls::ServerConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
    let mut tls = builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .unwrap();
    tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    let tls = tokio_rustls::TlsAcceptor::from(Arc::new(tls));
    let route = |patches| post(move |body: Bytes| async move { answer(&body, patches) });
    let router = Router::new().route("/validate", route(false)).route("/mutate", route(false));
    let service = TowerToHyperService::new(router.route("/patch", route(true)).with_state(()));

    nameplate_e2e::block_on(async {
        let listener = TcpListener::bind(address).await.unwrap();
        while let Ok((stream, _)) = listener.accept().await {
            let (tls, service) = (tls.clone(), service.clone());
            tokio::spawn(async move {
                stream.set_nodelay(true).ok()?;
                let stream = TokioIo::new(tls.accept(stream).await.ok()?);
                Builder::new(TokioExecutor::new()).serve_connection(stream, service).await.ok()
            });
        }
    });
}

fn answer(body: &[u8], patches: bool) -> impl IntoResponse + use<> {
    let Request { uid, object } = serde_json::from_slice::<Review<'_>>(body).unwrap().request;
    let hostname = object.metadata.annotations.get(HOSTNAME);
    let patch = hostname.filter(|_| patches).map(|hostname| {
        let edits = format!(r#"[{{"op":"add","path":"/spec/hostname","value":"{hostname}"}}]"#);
        format!(r#","patchType":"JSONPatch","patch":"{}""#, BASE64_STANDARD.encode(edits))
    });
    let response = format!(r#"{{"uid":"{uid}","allowed":{}{}}}"#, hostname.is_some(), patch.unwrap_or_default());
    let review = format!(r#"{{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{response}}}"#);
    ([(CONTENT_TYPE, "application/json")], review)
}
