//! The area `nodes`: the names by which the API server may look for a kubelet, and whether DNS is what it lacks.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
};

use futures::{StreamExt, stream};
use kube::api::ListParams;
use nameplate_intent::{Kind, config::Source};
use nameplate_k8s::resource::Resource;
use nameplate_sources::node_name;
use serde_json::Value;

use super::Doctor;
use crate::{
    diagnosis::{Section, State},
    fetch::{self, items, text},
    query,
    words::some_of,
};

/// Lookups and calls to kubelets are made for this many nodes. A fault in naming is seldom one node's alone.
const MOST: usize = 64;
const AT_ONCE: usize = 16;

/// What can be wrong with a node, in the order of the output.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    NoAddress,
    Disagree,
    Elsewhere,
    Unresolved,
    Unpublishable,
    LookupFails,
    CallFails,
}

/// The Node's name, and those among its addresses, each with what it is.
fn names(node: &Value) -> Vec<(&str, &str)> {
    let reported = items(node, "/status/addresses").iter().map(|it| (text(it, "/type"), text(it, "/address")));
    let reported = reported.filter(|(kind, _)| matches!(*kind, "Hostname" | "InternalDNS"));
    [("name", fetch::name(node))].into_iter().chain(reported).collect()
}

/// Whether two names are one, or one is the other without its domain.
fn agree(a: &str, b: &str) -> bool {
    let is_short_for =
        |short: &str, long: &str| long.split('.').next().is_some_and(|first| first.eq_ignore_ascii_case(short));
    a.eq_ignore_ascii_case(b) || is_short_for(a, b) || is_short_for(b, a)
}

impl Doctor<'_> {
    pub(super) async fn nodes(&self, section: &mut Section) {
        let nodes = match self.inspector.list(&Resource::from(Kind::Node), None, ListParams::default()).await {
            Ok(nodes) => nodes,
            Err(error) => {
                section.unchecked("names", format_args!("cannot list the nodes: {error}"));
                return;
            }
        };
        let checks = stream::iter(nodes.iter().enumerate()).map(|(at, node)| self.node(node, at < MOST));
        let (mut faults, mut reached) = (BTreeMap::<_, Vec<_>>::new(), 0);
        for (found, is_reached) in checks.buffered(AT_ONCE).collect::<Vec<_>>().await {
            reached += usize::from(is_reached);
            for (fault, words) in found {
                faults.entry(fault).or_default().push(words);
            }
        }
        let tried = nodes.len().min(MOST);
        if faults.keys().all(|fault| *fault >= Fault::LookupFails) {
            section.ok("names", format_args!("those of {tried} nodes agree, and resolve to them from here"));
        }
        for (fault, cases) in faults {
            self.report(section, fault, &some_of(cases, "; "), reached == tried);
        }
        if reached > 0 {
            let message = format_args!(
                "the API server reaches {reached} of {tried}, so DNS is not the cure for any fault of theirs"
            );
            section.ok("kubelets", message);
        }
        if nodes.len() > tried {
            section.note(
                "names",
                format_args!("only the first {MOST} of {} nodes were looked up and called", nodes.len()),
            );
        }
    }

    fn report(&self, section: &mut Section, fault: Fault, cases: &str, all_reached: bool) {
        let publishes = self.inspector.config.has_source(Source::Nodes);
        let publish = if publishes {
            "see with `nameplate names --problems` whether it is published, and check that the resolver in use sees that zone"
        } else {
            "add the source nodes to the zone that holds the nodes' domain"
        };
        let by_address = "put InternalIP first in the API server's --kubelet-preferred-address-types";
        // While the API server gets through, what this machine resolves is only of interest.
        let doubt = if all_reached { State::Note } else { State::Warning };
        let (state, step, what, fix) = match fault {
            Fault::NoAddress => (
                State::Warning,
                "addresses",
                "no InternalIP to publish",
                "DNS is not the cure: see the cloud controller manager, or the kubelet's --node-ip".into(),
            ),
            Fault::Disagree => (
                doubt,
                "names",
                "they disagree",
                "the API server dials the Hostname by default, so that is the one to resolve; DNS is not the cure for a \
                 kubelet that is refused under its name, which takes --hostname-override"
                    .into(),
            ),
            Fault::Elsewhere => (State::Warning, "resolve", "from here, to another address", "find out whose those records are, and correct them if they are stale".into()),
            Fault::Unresolved => (doubt, "resolve", "not from here", publish.into()),
            Fault::Unpublishable => (
                doubt,
                "resolve",
                "not from here, and no zone can publish it",
                format!("DNS is not the cure unless you run that domain and make it a nodeDomain: {by_address}"),
            ),
            Fault::LookupFails => (State::Broken, "kubelets", "the API server cannot resolve a name", format!("{publish}; or {by_address}")),
            Fault::CallFails => (
                State::Warning,
                "kubelets",
                "the API server's call fails",
                "DNS is not the cure if that address is the node's: check the firewall, and the kubelet's certificate and authorization".into(),
            ),
        };
        let link = section.add(state, step, format_args!("{what}: {cases}"));
        if state != State::Note {
            link.fix(fix);
        }
    }

    /// The node's faults, and whether the API server reaches its kubelet.
    async fn node(&self, node: &Value, may_dial: bool) -> (Vec<(Fault, String)>, bool) {
        let (own, names, mut faults) = (fetch::name(node), names(node), Vec::new());
        let addresses = items(node, "/status/addresses");
        if !addresses.iter().any(|address| address["type"] == "InternalIP") {
            faults.push((Fault::NoAddress, own.into()));
        }
        if names.iter().any(|(_, a)| names.iter().any(|(_, b)| !agree(a, b))) {
            let others: Vec<_> = names[1..].iter().map(|(kind, name)| format!("{kind} {name}")).collect();
            faults.push((Fault::Disagree, format!("Node {own} has {}", others.join(" and "))));
        }
        if !may_dial {
            return (faults, false);
        }
        let addresses: BTreeSet<IpAddr> = addresses.iter().filter_map(|it| text(it, "/address").parse().ok()).collect();
        for name in names.iter().map(|(_, name)| *name).collect::<BTreeSet<_>>() {
            let found = query::resolve(name).await;
            let mut zones = self.inspector.config.zones.iter().filter(|zone| zone.has_source(Source::Nodes)).peekable();
            if !found.is_empty() && found.is_disjoint(&addresses) {
                faults.push((Fault::Elsewhere, format!("{name} is {}", some_of(found, " "))));
            } else if found.is_empty() {
                let is_publishable = zones.peek().is_none() || zones.any(|zone| node_name(name, zone).is_ok());
                faults.push((if is_publishable { Fault::Unresolved } else { Fault::Unpublishable }, name.into()));
            }
        }
        let has_kubelet = node.pointer("/status/daemonEndpoints/kubeletEndpoint/Port").is_some_and(|port| port != 0);
        if !has_kubelet || !fetch::is_ready(node) {
            return (faults, false);
        }
        // The proxy picks the address as `kubectl exec` and `logs` do.
        match self.inspector.proxy(Kind::Node, None, own, "healthz").await {
            Ok(_) => return (faults, true),
            // The caller's own lack of a right and the kubelet's refusal are both a 403, and only the words differ.
            Err(error) if error.to_string().contains("cannot get resource") => {}
            Err(error) if error.to_string().contains("lookup ") => faults.push((Fault::LookupFails, error.to_string())),
            Err(error) => faults.push((Fault::CallFails, format!("{own}: {error}"))),
        }
        (faults, false)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_missing_domain_is_no_disagreement_but_another_is() {
        assert!(super::agree("a", "A.example.com") && super::agree("a.example.com", "a"));
        assert!(!super::agree("a.ec2.internal", "a.example.com") && !super::agree("i-0abc", "a.example.com"));
    }
}
