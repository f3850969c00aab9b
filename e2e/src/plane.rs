//! Control planes without a kubelet, one to a test.

mod credentials;
pub(crate) mod server;

use std::{
    collections::BTreeSet,
    fs,
    net::SocketAddr,
    ops::Deref,
    path::{Path, PathBuf},
    sync::Mutex,
    thread::panicking,
};

use serde_json::{Value, json};

use self::server::Server;
use crate::{
    Command, Kube, Object, Process, RELEASE_NAMESPACE,
    gate::{Gate, Pass},
    scratch,
};

static GATE: Gate = Gate::new(3);
static IDLE: Mutex<Vec<Pooled>> = Mutex::new(Vec::new());

/// Nothing here makes service accounts, or takes the `not-ready` taint off a Node.
const FLAGS: &str = "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition";

/// Those that judge Nodes are left out: they would evict the pods that a test has given a status.
const CONTROLLERS: &str = "--controllers=endpoint,endpointslice,endpointslicemirroring,namespace,garbagecollector,\
                           serviceaccount,deployment,replicaset,replicationcontroller,statefulset,daemonset,job";

/// What the API server keeps for itself, and may write at any time.
const SERVERS_OWN: [&str; 6] = [
    "/registry/apiregistration.k8s.io/",
    "/registry/configmaps/kube-system/extension-apiserver-authentication",
    "/registry/configmaps/kube-system/kube-apiserver-",
    "/registry/leases/kube-system/apiserver-",
    "/registry/masterleases/",
    "/registry/ranges/",
];

/// An API server with nothing in it but the namespaces `default`, `kube-*` and the release's.
///
/// There is no kubelet and no webhook: a test makes Nodes, and gives pods their status, with [`Kube::put`]. Planes are
/// few, so a test takes one or one [pair](Self::pair), and never waits for a [`Cluster`](crate::Cluster) while it has one.
pub struct Plane {
    controller_manager: Option<Process>,
    pooled: Option<Pooled>,
    _pass: Pass,
}

struct Pooled {
    server: Server,
    first_keys: BTreeSet<String>,
}

impl Plane {
    /// A plane on which nothing happens but what the test does.
    #[expect(clippy::new_without_default, reason = "starting servers is no default")]
    pub fn new() -> Self {
        Self::with(GATE.enter())
    }

    /// Two such planes, which are two clusters.
    pub fn pair() -> [Self; 2] {
        GATE.enter_twice().map(Self::with)
    }

    fn with(pass: Pass) -> Self {
        let idle = IDLE.lock().unwrap().pop();
        let pooled = idle.inspect(Pooled::wipe).unwrap_or_else(Pooled::start);
        Self { controller_manager: None, pooled: Some(pooled), _pass: pass }
    }

    /// A plane on which Kubernetes' controllers look after Endpoints, EndpointSlices, workloads, owners and
    /// namespaces. They list a pod only if its Node exists.
    pub fn with_controllers() -> Self {
        let mut plane = Self::new();
        let mut manager =
            Process::start("kube-controller-manager", plane.server().controller_manager().arg(CONTROLLERS));
        manager.await_ready(|| plane.try_get("serviceaccount/default").is_some());
        plane.controller_manager = Some(manager);
        plane
    }

    /// Where the API server listens. It takes the same port on loopback.
    pub fn address(&self) -> SocketAddr {
        self.server().address
    }

    /// Kills the API server, leaving its data.
    pub fn stop_api_server(&mut self) {
        self.pooled.as_mut().unwrap().server.process.kill();
    }

    /// Starts the API server anew, and waits until it is ready.
    pub fn restart_api_server(&mut self) {
        self.pooled.as_mut().unwrap().server.restart(FLAGS);
    }

    /// Saves a snapshot of etcd.
    pub fn back_up(&self) -> PathBuf {
        let file = scratch("backup").join("snapshot.db");
        self.server().etcdctl().args("snapshot save").arg(&file).run().ok();
        file
    }

    /// Restores etcd from a snapshot while the API server is down, so that its versions go back too.
    pub fn restore(&mut self, snapshot: &Path) {
        self.pooled.as_mut().unwrap().server.offline(FLAGS, |data| {
            fs::remove_dir_all(data).unwrap();
            Command::new("etcdctl").args("snapshot restore").arg(snapshot).arg("--data-dir").arg(data).run().ok();
        });
    }

    /// Puts whole objects straight into etcd, which is many times as quick as the API. Nothing checks them or fills in
    /// their defaults, so each needs its namespace and its `uid`.
    pub fn store(&self, objects: impl IntoIterator<Item = impl Into<Value>>) {
        self.server().transact(objects.into_iter().map(|object| {
            let object: Value = object.into();
            let folder = match object["kind"].as_str() {
                Some("Pod") => "pods",
                Some("Service") => "services/specs",
                Some("Endpoints") => "services/endpoints",
                Some("EndpointSlice") => "endpointslices",
                Some("Ingress") => "ingress",
                Some("HTTPRoute") => "gateway.networking.k8s.io/httproutes",
                other => panic!("objects of the kind {other:?} cannot be stored: use put"),
            };
            let text = |field: &str| object["metadata"][field].as_str().expect("a namespace and a name");
            format!("put /registry/{folder}/{}/{} {}", text("namespace"), text("name"), json!(object.to_string()))
        }));
    }

    fn server(&self) -> &Server {
        &self.pooled.as_ref().unwrap().server
    }
}

impl Deref for Plane {
    type Target = Kube;

    fn deref(&self) -> &Kube {
        &self.server().kube
    }
}

impl Drop for Plane {
    fn drop(&mut self) {
        self.controller_manager = None;
        let mut pooled = self.pooled.take().unwrap();
        if !panicking() && pooled.server.process.status().is_none() {
            IDLE.lock().unwrap().push(pooled);
        }
    }
}

impl Pooled {
    fn start() -> Self {
        let server = Server::start(FLAGS);
        server.kube.put([Object::new("Namespace", RELEASE_NAMESPACE)]);
        Self { first_keys: server.keys(), server }
    }

    /// Removes what the last test made. Going to etcd is far quicker than a new server, and passes by finalizers.
    fn wipe(&self) {
        let kube = &self.server.kube;
        // Only the API server gives a Service's node ports back.
        for service in kube.within("").list("service").iter().filter(|service| service["spec"]["type"] != "ClusterIP") {
            let text = |field: &str| service["metadata"][field].as_str().unwrap();
            kube.within(text("namespace")).delete(&format!("service/{}", text("name")));
        }

        let mut deletions = BTreeSet::new();
        for key in self.server.keys().difference(&self.first_keys) {
            if !SERVERS_OWN.iter().any(|own| key.starts_with(own)) {
                deletions.insert(self.widest_deletion(key));
            }
        }
        self.server.transact(deletions.iter().map(|deletion| format!("del {deletion}")));
    }

    /// The arguments that delete `key`, along with its whole folder where that held nothing at first.
    fn widest_deletion(&self, key: &str) -> String {
        let is_free = |folder: &&str| {
            let first = self.first_keys.iter().map(String::as_str);
            !first.chain(SERVERS_OWN).any(|kept| kept.starts_with(folder))
        };
        match key.match_indices('/').map(|(at, _)| &key[..=at]).find(is_free) {
            Some(folder) => format!("--prefix {folder}"),
            None => key.to_owned(),
        }
    }
}
