//! What `e2e/bin/seal` provides: addresses, ports and folders that nothing else on the machine can see.

use std::{
    env, fs,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    sync::atomic::{AtomicU16, AtomicUsize, Ordering},
};

/// The node's address, at which pods reach a server that a test runs.
pub const NODE_IP: Ipv4Addr = Ipv4Addr::new(10, 200, 0, 1);

/// Where the cluster's CoreDNS listens. It has no cache.
pub const CLUSTER_DNS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(10, 200, 0, 53)), 53);

/// The search domain of every process outside a pod, the API server included. Their resolver is `127.0.0.1:53`.
pub const NODE_DOMAIN: &str = "nodes.example.com";

/// A path that the scripts hand over. Every helper that starts or writes something comes through here first.
pub(crate) fn setting(name: &str) -> PathBuf {
    assert!(
        env::var_os("NAMEPLATE_SEAL").is_some(),
        "the end-to-end tests run only inside their seal: use `make e2e`, or `make e2e T=FILTER`"
    );
    env::var_os(name).unwrap_or_else(|| panic!("{name} is not set: use `make e2e`")).into()
}

/// A path in the repository, such as `examples/demo/named-pod.yaml`.
pub fn repository(path: impl AsRef<Path>) -> PathBuf {
    setting("NAMEPLATE_ROOT").join(path)
}

/// `label` with a number that no other call gets.
pub(crate) fn unique(label: &str) -> String {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    format!("{label}-{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

/// A new, empty folder, which lasts as long as the seal.
pub fn scratch(label: &str) -> PathBuf {
    let folder = setting("NAMEPLATE_SEAL").join("tmp").join(unique(label));
    fs::create_dir(&folder).unwrap_or_else(|error| panic!("cannot make {}: {error}", folder.display()));
    folder
}

/// Writes a file, and returns its path as text for a command line.
pub(crate) fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> String {
    let path = path.as_ref();
    fs::write(path, content).unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
    path.display().to_string()
}

/// A port that no other call gets. The seal's network is its own, and the kernel and NodePorts take higher ports.
pub fn free_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(20_000);
    setting("NAMEPLATE_SEAL");
    let port = NEXT.fetch_add(1, Ordering::Relaxed);
    assert!(port < 30_000, "the seal has run out of ports");
    port
}

/// A [`free_port`] on loopback.
pub fn free_address() -> SocketAddr {
    (Ipv4Addr::LOCALHOST, free_port()).into()
}
