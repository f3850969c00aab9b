//! An API server with its etcd.

use std::{
    collections::BTreeSet,
    net::SocketAddr,
    path::{Path, PathBuf},
};

use super::credentials::CREDENTIALS;
use crate::{Args, Command, Kube, NODE_IP, Process, free_address, free_port, runtime, scratch};

/// Go collects garbage a third as often with this, which trades memory for the processor time that tests are short of.
pub(crate) const GOGC: &str = "300";

pub(crate) struct Server {
    pub kube: Kube,
    pub address: SocketAddr,
    pub process: Process,
    etcd: Process,
    etcd_url: String,
    data: PathBuf,
    command: Command,
}

impl Server {
    pub fn start(flags: impl Args) -> Self {
        let folder = scratch("server");
        let etcd_url = format!("http://{}", free_address());
        let peer_url = format!("http://{}", free_address());
        let etcd = Command::new("etcd")
            .args(format!("--listen-client-urls={etcd_url} --advertise-client-urls={etcd_url}"))
            .args(format!("--listen-peer-urls={peer_url} --initial-advertise-peer-urls={peer_url}"))
            .args(format!("--initial-cluster=default={peer_url} --logger=zap --log-level=warn"))
            .args("--quota-backend-bytes=8000000000 --data-dir")
            .arg(folder.join("etcd"));
        let etcd = Process::start("etcd", etcd);

        let address = SocketAddr::from((NODE_IP, free_port()));
        let keys = &*CREDENTIALS;
        let command = Command::new("kube-apiserver")
            .env("GOGC", GOGC)
            .args(format!("--etcd-servers={etcd_url} --advertise-address={NODE_IP} --secure-port={}", address.port()))
            .args(["--tls-cert-file", &keys.certificate, "--tls-private-key-file", &keys.key])
            .args(["--token-auth-file", &keys.token_file, "--authorization-mode=Node,RBAC"])
            .args(["--service-account-key-file", &keys.account_public_key])
            .args(["--service-account-signing-key-file", &keys.account_key])
            .args("--service-account-issuer=https://kubernetes.default.svc --allow-privileged")
            .args("--service-cluster-ip-range=10.96.0.0/16,fd00:96::/112");
        let process = Process::start("kube-apiserver", command.clone().args(flags));

        let kube = Kube::connect(&folder, &format!("https://{address}"), &keys.authority, &keys.token);
        let mut server = Self { kube, address, process, etcd, etcd_url, data: folder.join("etcd"), command };
        server.await_ready();
        server
    }

    /// Starts the API server again, with these flags in place of those that it was first given.
    pub fn restart(&mut self, flags: impl Args) {
        self.process.kill();
        self.process = Process::start("kube-apiserver", self.command.clone().args(flags));
        self.await_ready();
    }

    /// Stops etcd and the API server, runs `change` on etcd's data folder, and starts both again.
    pub fn offline(&mut self, flags: impl Args, change: impl FnOnce(&Path)) {
        self.process.kill();
        self.etcd.kill();
        change(&self.data);
        self.etcd.restart();
        self.restart(flags);
    }

    fn await_ready(&mut self) {
        let kube = &self.kube;
        self.process.await_ready(|| {
            let client = kube.client();
            let request = axum::http::Request::get("/readyz").body(Vec::new()).unwrap();
            runtime::wait_for(async move { client.request_text(request).await.is_ok() })
                && kube.try_get("endpoints/kubernetes").is_some()
                && kube.list("namespace").len() >= 4
        });
    }

    /// The controller manager's command, with every controller on.
    pub fn controller_manager(&self) -> Command {
        Command::new("kube-controller-manager")
            .env("GOGC", GOGC)
            .arg("--kubeconfig")
            .arg(self.kube.kubeconfig())
            .args("--leader-elect=false --secure-port=0 --kube-api-qps=1000 --kube-api-burst=2000")
            .args(["--root-ca-file", &CREDENTIALS.authority])
            .args(["--service-account-private-key-file", &CREDENTIALS.account_key])
    }

    /// The key of everything that is stored.
    pub fn keys(&self) -> BTreeSet<String> {
        self.etcdctl().args("get --prefix --keys-only /registry/").run().ok().into_args().into_iter().collect()
    }

    /// Runs `etcdctl` operations, such as `del KEY`, in as few transactions as etcd takes.
    pub fn transact(&self, operations: impl Iterator<Item = String>) {
        let mut operations = operations.peekable();
        while operations.peek().is_some() {
            // The limits are 128 operations and 1.5 MiB.
            let (mut successes, mut count) = (String::new(), 0);
            while let Some(operation) = operations.next_if(|_| count < 128 && successes.len() < 1 << 20) {
                successes.extend([&operation, "\n"]);
                count += 1;
            }
            // A transaction's three parts are the tests, the successes and the failures.
            self.etcdctl().arg("txn").stdin(format!("\n{successes}\n\n")).run().ok();
        }
    }

    pub fn etcdctl(&self) -> Command {
        Command::new("etcdctl").args(["--endpoints", &self.etcd_url, "--command-timeout=2m"])
    }

    pub fn print_logs(&self) {
        self.etcd.print_log(2);
        self.process.print_log(6);
    }
}
