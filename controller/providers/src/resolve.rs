//! Finds the addresses of a host that the config names.
//!
//! A pod's resolver tries every domain of its search path before the name itself (`ndots:5`). If a tenant's wildcard
//! covers one of those domains, it answers for any host. So every name is looked up as an absolute one, and the search
//! path is used only for the short names that need it.

use std::{
    io,
    net::{IpAddr, SocketAddr},
};

use tokio::fs::read_to_string;

/// The addresses of `host`, each with `port`.
pub(super) async fn resolve(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    let host = host.trim_start_matches('[').trim_end_matches(']').to_ascii_lowercase();
    let with_port = |addresses: Vec<IpAddr>| addresses.into_iter().map(|address| (address, port).into()).collect();
    if let Ok(address) = host.parse() {
        return Ok(with_port(vec![address]));
    } else if host.contains(':') {
        // It is an IPv6 address with a scope, which only the C library can read.
        return Ok(tokio::net::lookup_host((host, port)).await?.collect());
    }
    // The C library does not find a name with a final dot in the hosts file, where `hostAliases` and `localhost` are.
    let listed = in_hosts_file(&read_to_string("/etc/hosts").await.unwrap_or_default(), &host);
    if !listed.is_empty() {
        return Ok(with_port(listed));
    }
    let settings = read_to_string("/etc/resolv.conf").await.unwrap_or_default();
    let (absolute, mut cause) = (host.trim_end_matches('.'), String::new());
    for name in candidates(&host, &search_path(&settings)) {
        match lookup(&name).await {
            Ok(addresses) if name == absolute || !is_wildcards(&name, &addresses).await => {
                return Ok(with_port(addresses));
            }
            Err(error) if name == absolute => cause = error.to_string(),
            _ => {}
        }
    }
    Err(io::Error::other(format!("{host} is neither a Service nor a full name that has an address ({cause})")))
}

async fn lookup(name: &str) -> io::Result<Vec<IpAddr>> {
    Ok(tokio::net::lookup_host((format!("{name}."), 0)).await?.map(|found| found.ip()).collect())
}

/// Whether a made-up neighbour of `name` has one of its addresses.
async fn is_wildcards(name: &str, addresses: &[IpAddr]) -> bool {
    let parent = name.split_once('.').map_or("", |(_, parent)| parent);
    let neighbour = lookup(&format!("x{:016x}.{parent}", fastrand::u64(..))).await;
    neighbour.is_ok_and(|theirs| theirs.iter().any(|address| addresses.contains(address)))
}

fn in_hosts_file(text: &str, host: &str) -> Vec<IpAddr> {
    let address = |line: &str| {
        let mut words = line.split('#').next()?.split_whitespace();
        words.next()?.parse().ok().filter(|_| words.any(|name| name.eq_ignore_ascii_case(host)))
    };
    text.lines().filter_map(address).collect()
}

/// The last `search` or `domain` line counts (resolv.conf(5)).
fn search_path(settings: &str) -> Vec<&str> {
    let lines = settings.lines().map(str::split_whitespace);
    let mut paths = lines.filter_map(|mut words| matches!(words.next()?, "search" | "domain").then_some(words));
    let domains = paths.next_back().into_iter().flatten().map(|domain| domain.trim_end_matches('.'));
    domains.filter(|domain| !domain.is_empty()).collect()
}

/// The absolute names that `host` may stand for, in the order in which to try them.
fn candidates(host: &str, search_path: &[&str]) -> Vec<String> {
    if let Some(absolute) = host.strip_suffix('.') {
        return vec![absolute.into()];
    }
    let services = search_path.iter().find(|domain| domain.starts_with("svc.")).map(|domain| format!(".{domain}"));
    let (in_cluster, elsewhere): (Vec<_>, Vec<_>) = (search_path.iter().map(|domain| format!("{host}.{domain}")))
        .partition(|name| services.as_ref().is_some_and(|services| name.ends_with(services)));
    let absolute = vec![host.to_owned()];
    match host.split('.').collect::<Vec<_>>()[..] {
        [_] => [in_cluster, elsewhere, absolute].concat(),
        // `bind.dev` is a Service in the namespace `dev` before it is a stranger's domain.
        [_, _] | [.., "svc"] => [in_cluster, absolute].concat(),
        _ => [absolute, in_cluster].concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_single_label_is_looked_for_in_a_search_domain_outside_the_cluster() {
        let path = search_path("domain old\nsearch ns.svc.k8s svc.k8s k8s corp.test.\noptions ndots:5");
        for (host, expected) in [
            ("ns1.example.com", "ns1.example.com ns1.example.com.ns.svc.k8s ns1.example.com.svc.k8s"),
            ("bind.dns.", "bind.dns"),
            ("bind.dns", "bind.dns.ns.svc.k8s bind.dns.svc.k8s bind.dns"),
            ("bind.dns.svc", "bind.dns.svc.ns.svc.k8s bind.dns.svc.svc.k8s bind.dns.svc.k8s bind.dns.svc"),
            ("bind", "bind.ns.svc.k8s bind.svc.k8s bind.k8s bind.corp.test bind"),
        ] {
            assert_eq!(candidates(host, &path).join(" "), expected);
        }
    }

    #[test]
    fn the_hosts_file_is_read_with_its_aliases_and_without_its_comments() {
        let text =
            "127.0.0.1 localhost\n192.0.2.1\tother NS1.example.com\n192.0.2.2 a # ns1.example.com\n::1 ns1.example.com";
        assert_eq!(
            in_hosts_file(text, "ns1.example.com"),
            ["192.0.2.1", "::1"].map(|ip| ip.parse::<IpAddr>().unwrap())
        );
    }
}
