//! CoreDNS, as cluster DNS.

use std::net::SocketAddr;

use crate::{Command, Kube, Process, RecordType, dns, scratch, seal::write};

/// Starts a CoreDNS that answers for `cluster.local` from this API server, without a cache, and waits until it does.
pub fn coredns(kube: &Kube, address: SocketAddr) -> Process {
    coredns_with(kube, address, None)
}

/// The same, which below one domain falls through to another server for the names that it lacks.
pub fn coredns_with(kube: &Kube, address: SocketAddr, fallthrough: Option<(&str, SocketAddr)>) -> Process {
    let block = |domain: &str, inside: &str, after: &str| {
        format!(
            "{domain}:{port} {{
    bind {ip}
    errors
    kubernetes cluster.local in-addr.arpa ip6.arpa {{
        kubeconfig {kubeconfig} e2e
        {inside}
    }}
    {after}
}}
",
            port = address.port(),
            ip = address.ip(),
            kubeconfig = kube.kubeconfig().display(),
        )
    };
    let below = fallthrough.map(|(domain, server)| block(domain, "fallthrough", &format!("forward . {server}")));
    let config = block(".", "", "") + &below.unwrap_or_default();
    let config = write(scratch("coredns").join("Corefile"), config);
    let mut process = Process::start("coredns", Command::new("coredns").args(["-conf", &config]));
    process.await_ready(|| {
        let answer = dns::try_query(address, "kubernetes.default.svc.cluster.local", RecordType::A);
        answer.is_ok_and(|answer| !answer.values.is_empty())
    });
    process
}

/// Starts a CoreDNS on `127.0.0.1:53`, where the API server resolves, that passes each query on to `server`. The test must
/// have the cluster alone.
pub fn forwarder(server: SocketAddr) -> Process {
    let config = write(scratch("coredns").join("Corefile"), format!(". {{\nbind 127.0.0.1\nforward . {server}\n}}\n"));
    let mut process = Process::start("coredns", Command::new("coredns").args(["-conf", &config]));
    process.await_ready(|| super::listens(([127, 0, 0, 1], 53).into()));
    process
}
