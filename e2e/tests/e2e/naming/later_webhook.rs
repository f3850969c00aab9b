//! Another mutating webhook, such as a service mesh's, runs after ours and adds one of our annotations.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use rustls::{ServerConfig, ServerConnection, StreamOwned, crypto::aws_lc_rs, pki_types::PrivatePkcs8KeyDer};

use super::*;

/// Adds the subdomain `mesh` to every pod, and keeps the last pod that it was shown.
struct Mesh {
    address: SocketAddr,
    certificate: String,
    shown: Arc<Mutex<Value>>,
}

impl Mesh {
    fn start() -> Self {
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
                thread::spawn(move || answer(stream, &shown));
            }
        });
        mesh
    }

    /// The API server calls configurations in the order of their names.
    fn configuration(&self, namespace: &str) -> Object {
        let webhook = json!({
            "name": "mesh.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
            "clientConfig": {"url": format!("https://{}", self.address), "caBundle": STANDARD.encode(&self.certificate)},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        });
        Object::new("MutatingWebhookConfiguration", "zz-mesh").set("/webhooks", json!([webhook]))
    }
}

fn answer(stream: StreamOwned<ServerConnection, TcpStream>, shown: &Mutex<Value>) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let head: Vec<_> = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    let review: Value = serde_json::from_reader(stream.by_ref().take(length.unwrap_or(0)))?;
    *shown.lock().unwrap() = review["request"]["object"].clone();

    let pointer = format!("/metadata/annotations/{}", SUBDOMAIN.replace('/', "~1"));
    let patch = STANDARD.encode(json!([{"op": "add", "path": pointer, "value": "mesh"}]).to_string());
    let response = json!({"uid": review["request"]["uid"], "allowed": true, "patchType": "JSONPatch", "patch": patch});
    let body =
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}).to_string();
    let head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nConnection: close";
    write!(stream.get_mut(), "{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len())?;
    stream.get_mut().flush()
}

#[test]
fn the_stamp_follows_it_and_a_generated_name_stays() {
    let cluster = Cluster::shared();
    let mesh = Mesh::start();
    cluster.put([mesh.configuration(cluster.namespace())]);

    let pod = Object::pod("").set("/metadata", json!({"generateName": "web-"})).annotate(PATTERN, "{pod}");
    let is_meshed = |pod: &Value| pod["metadata"]["annotations"][SUBDOMAIN] == "mesh";
    let stored = eventually("the later webhook to be called", || cluster.dry_run(&pod).json(), is_meshed);
    cluster.delete("mutatingwebhookconfiguration/zz-mesh");

    let shown = mesh.shown.lock().unwrap();
    let name = text(&shown["metadata"]["name"]);
    assert_eq!((text(&shown["spec"]["hostname"]), &shown["spec"]["subdomain"]), (name, &Value::Null), "we ran first");
    assert_eq!((text(&stored["metadata"]["name"]), text(&stored["spec"]["hostname"])), (name, name));
    assert_eq!(stored["spec"]["subdomain"], "mesh");
    assert_eq!(intent(&stored)["fqdn"], fqdn(&cluster, &format!("{name}.mesh")));
}
