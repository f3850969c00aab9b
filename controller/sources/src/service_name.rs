//! The names of the Kubernetes DNS specification, which stand below `svc`.

use std::net::IpAddr;

use nameplate_core::id::Key;
use nameplate_intent::Fqdn;

/// `SERVICE.NAMESPACE.svc.DOMAIN`, unless that is too long.
pub fn of(service: &Key, domain: &Fqdn) -> Option<Fqdn> {
    domain.child(&format!("{}.{}.svc", service.name, service.namespace)).ok()
}

/// The Service of such a name, and the labels in front of it.
pub fn split<'a>(name: &'a Fqdn, domain: &Fqdn) -> Option<(Key, Option<&'a str>)> {
    let mut labels = name.labels_before(domain)?.strip_suffix(".svc")?.rsplitn(3, '.');
    Some((Key::new(labels.next()?, labels.next()?), labels.next()))
}

/// The label that CoreDNS gives an endpoint without a hostname.
pub fn dashed(address: IpAddr) -> String {
    let label = address.to_string().replace(['.', ':'], "-");
    if label.ends_with('-') { label + "0" } else { label }
}
