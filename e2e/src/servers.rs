//! DNS services to publish into: BIND, Knot, PowerDNS, Samba, Designate, the clouds' APIs and an external-dns sidecar. And
//! CoreDNS, to compare with.
//!
//! Each is a [`Server`], which gives its zones' config and lets a test read and change records behind Nameplate's back.
//! Nameplate reaches it through a [`Proxy`], which counts what arrives and can break it.

mod cloud;
mod coredns;
mod designate;
mod kdc;
mod name_server;
mod proxy;
mod route53;
mod samba;
mod sidecar;
mod tls;

use serde_json::Value;

pub use self::{
    cloud::{Cloud, CloudFaults},
    coredns::{coredns, coredns_with, forwarder},
    designate::Designate,
    kdc::Kdc,
    name_server::{NameServer, Setup},
    proxy::{Fault, Proxy, Rewrite},
    route53::{Route53, Route53Faults},
    samba::Samba,
    sidecar::{Quirks, Sidecar},
};

/// What has come from Nameplate so far. A test's own reads and writes are not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// TCP connections.
    pub connections: usize,
    /// DNS messages or HTTP requests.
    pub requests: usize,
    /// Those requests that ask for a change.
    pub writes: usize,
}

impl std::ops::Sub for Counts {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            connections: self.connections - earlier.connections,
            requests: self.requests - earlier.requests,
            writes: self.writes - earlier.writes,
        }
    }
}

/// A DNS service. Names have no final dot; data is as in a zone file, so targets have one and text is quoted.
pub trait Server: Send + Sync {
    /// The keys of a zone's config that lead here, such as `{"rfc2136": {…}}`.
    fn provider(&self, zone: &str) -> Value;

    /// The environment that Nameplate needs.
    fn env(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// Gives a controller that is not started yet that environment.
    fn connect(&self, controller: crate::Controller) -> crate::Controller {
        self.env().into_iter().fold(controller, |controller, (name, value)| controller.env(name, value))
    }

    /// Replaces one set. Without values it removes it.
    fn set(&self, name: &str, ttl: u32, kind: &str, values: &[&str]);

    /// The zone's records as `NAME TTL TYPE DATA`, sorted, without the apex's SOA and NS.
    fn dump(&self, zone: &str) -> Vec<String>;

    /// The zones that it was started with.
    fn zones(&self) -> &[String];

    /// What has come from Nameplate so far.
    fn counts(&self) -> Counts;

    /// What stands between Nameplate and the service.
    fn proxy(&self) -> &Proxy;

    /// One item of `zones` as YAML on one line. `more` is further keys, such as `sources: [nodes], ttl: 5`.
    fn zone(&self, zone: &str, more: &str) -> String {
        let provider = self.provider(zone).to_string();
        let comma = if more.is_empty() { "" } else { ", " };
        format!("{{name: {zone}, {more}{comma}{}", &provider[1..])
    }

    /// The closest zone around `name`.
    fn zone_of(&self, name: &str) -> &str {
        let around = self.zones().iter().filter(|zone| format!(".{name}").ends_with(&format!(".{zone}")));
        around.max_by_key(|zone| zone.len()).unwrap_or_else(|| panic!("{name} is in none of {:?}", self.zones()))
    }

    /// The data that is stored at exactly this name and type, sorted.
    fn values(&self, name: &str, kind: &str) -> Vec<String> {
        let data = |line: &String| match line.splitn(4, ' ').collect::<Vec<_>>()[..] {
            [owner, _, found, data] if owner == name && found == kind => Some(data.to_owned()),
            _ => None,
        };
        self.dump(self.zone_of(name)).iter().filter_map(data).collect()
    }

    /// The addresses, or the CNAME's target, that a client gets for a name.
    fn resolve(&self, name: &str) -> Vec<String> {
        let data = |line: &String| match line.splitn(4, ' ').collect::<Vec<_>>()[..] {
            [owner, _, "A" | "CNAME", data] if owner == name => Some(data.to_owned()),
            _ => None,
        };
        self.dump(self.zone_of(name)).iter().filter_map(data).collect()
    }

    /// Waits until exactly these values, in any order, are stored.
    #[track_caller]
    fn await_values(&self, name: &str, kind: &str, values: &[&str]) {
        let mut expected = values.to_vec();
        expected.sort_unstable();
        crate::eventually_eq(&format!("{name} {kind}"), || self.values(name, kind), expected);
    }
}

fn owned(texts: &[&str]) -> Vec<String> {
    texts.iter().map(ToString::to_string).collect()
}

/// A line of [`Server::dump`].
fn line(name: &str, ttl: u32, kind: &str, data: &str) -> String {
    let dot = if matches!(kind, "CNAME" | "SRV" | "MX" | "NS" | "PTR") && !data.ends_with('.') { "." } else { "" };
    format!("{} {ttl} {kind} {data}{dot}", name.trim_end_matches('.'))
}

/// What `dig +noall +answer` has printed, as the lines of [`Server::dump`].
fn dug(text: &str, zone: &str) -> Vec<String> {
    let record = |text: &str| match &text.split_whitespace().collect::<Vec<_>>()[..] {
        [name, _, _, "SOA" | "NS", ..] if name.trim_end_matches('.') == zone => None,
        [name, ttl, "IN", kind, data @ ..] => Some(line(name, ttl.parse().unwrap(), kind, &data.join(" "))),
        _ => None,
    };
    let mut lines: Vec<_> = text.lines().filter_map(record).collect();
    lines.sort();
    lines
}

/// A `dig` that prints only the answers of the server at `address`.
fn dig(address: std::net::SocketAddr) -> crate::Command {
    crate::Command::new("dig").args(format!(
        "-r +noall +answer +noidnin +noidnout @{} -p {}",
        address.ip(),
        address.port()
    ))
}

/// The `nsupdate` commands that replace one set.
fn replacement(name: &str, ttl: u32, kind: &str, values: &[&str]) -> String {
    let additions = values.iter().map(|value| format!("add {name} {ttl} {kind} {value}"));
    [format!("delete {name} {kind}")].into_iter().chain(additions).collect::<Vec<_>>().join("\n")
}

/// A script for `nsupdate` that sends these commands as one update.
fn update_script(address: std::net::SocketAddr, zone: &str, commands: &str) -> String {
    format!("check-names no\nserver {} {}\nzone {zone}\n{commands}\nsend\n", address.ip(), address.port())
}

/// Whether something takes connections at `address`.
fn listens(address: std::net::SocketAddr) -> bool {
    std::net::TcpStream::connect(address).is_ok()
}

/// Serves `router` behind a proxy, for as long as that lives.
fn serve(router: axum::Router) -> Proxy {
    let address = crate::free_address();
    let proxy = Proxy::start(address);
    let closed = proxy.closed();
    crate::runtime::wait_for(async move {
        let listener = tokio::net::TcpListener::bind(address).await.unwrap();
        tokio::spawn(axum::serve(listener, router).with_graceful_shutdown(closed).into_future());
    });
    proxy
}
