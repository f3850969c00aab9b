//! Another mutating webhook, such as a service mesh's.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use rustls::{ServerConfig, ServerConnection, StreamOwned, crypto::aws_lc_rs, pki_types::PrivatePkcs8KeyDer};

use super::*;

/// Gives the annotations to set on a pod, with `null` for one to remove.
type Edit = fn(&Value) -> Value;

/// Edits the annotations of every new pod, and keeps the last pod that it was shown.
pub struct Mesh {
    address: SocketAddr,
    certificate: String,
    pub shown: Arc<Mutex<Value>>,
}

impl Mesh {
    pub fn start(edit: Edit) -> Self {
        let pair = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = PrivatePkcs8KeyDer::from(pair.signing_key.serialize_der());
        let tls = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth();
        let tls = Arc::new(tls.with_single_cert(vec![pair.cert.der().clone()], key.into()).unwrap());
        let mesh = Self { address: free_address(), certificate: pair.cert.pem(), shown: Arc::default() };
        let (listener, shown) = (TcpListener::bind(mesh.address).unwrap(), mesh.shown.clone());
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (stream, shown) =
                    (StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), socket), shown.clone());
                thread::spawn(move || answer(stream, edit, &shown));
            }
        });
        mesh
    }

    /// The API server calls configurations in the order of their names.
    pub fn configuration(&self, name: &str, namespace: &str) -> Object {
        let webhook = json!({
            "name": "mesh.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
            "clientConfig": {"url": format!("https://{}", self.address), "caBundle": STANDARD.encode(&self.certificate)},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        });
        Object::new("MutatingWebhookConfiguration", name).set("/webhooks", json!([webhook]))
    }
}

fn answer(stream: StreamOwned<ServerConnection, TcpStream>, edit: Edit, shown: &Mutex<Value>) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let head: Vec<_> = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    let review: Value = serde_json::from_reader(stream.by_ref().take(length.unwrap_or(0)))?;
    *shown.lock().unwrap() = review["request"]["object"].clone();

    let pod = &review["request"]["object"];
    let mut annotations = pod["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
    annotations.extend(edit(pod).as_object().cloned().unwrap_or_default());
    annotations.retain(|_, value| !value.is_null());
    let patch =
        STANDARD.encode(json!([{"op": "add", "path": "/metadata/annotations", "value": annotations}]).to_string());
    let response = json!({"uid": review["request"]["uid"], "allowed": true, "patchType": "JSONPatch", "patch": patch});
    let body =
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}).to_string();
    let head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nConnection: close";
    write!(stream.get_mut(), "{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len())?;
    stream.get_mut().flush()
}
