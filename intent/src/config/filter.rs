//! The values by which a zone chooses its Gateways and addresses, and where it points its hosts.

use std::net::IpAddr;

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::scalar::glob_matches;
use crate::syntax::target::Target;

/// `NAMESPACE/NAME` of Gateways, in which `*` stands for any text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct GatewayPattern(String);

/// Which addresses a zone takes.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Networks {
    /// Only the addresses in these networks. Default: all.
    only: Vec<Network>,
    /// None of the addresses in these networks.
    except: Vec<Network>,
}

/// A network, such as 192.0.2.0/24.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct Network(IpNet);

/// An address or a host name.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct WrittenTarget(pub(super) Target);

impl GatewayPattern {
    pub(super) fn matches(&self, namespace: &str, name: &str) -> bool {
        let (namespaces, names) = self.0.split_once('/').unwrap_or(("*", "*"));
        glob_matches(namespaces, namespace) && glob_matches(names, name)
    }
}

impl TryFrom<String> for GatewayPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_name =
            |part: &str| !part.is_empty() && part.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.' | '*'));
        if text == "*" || text.split_once('/').is_some_and(|(namespace, name)| is_name(namespace) && is_name(name)) {
            Ok(Self(text))
        } else {
            Err(format!("{text:?} must be NAMESPACE/NAME, as in \"infra/public\" or \"infra/*\""))
        }
    }
}

impl Networks {
    pub(super) fn contain(&self, address: IpAddr) -> bool {
        let is_in = |networks: &[Network]| networks.iter().any(|network| network.0.contains(&address));
        (self.only.is_empty() || is_in(&self.only)) && !is_in(&self.except)
    }
}

impl TryFrom<String> for Network {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let network = text.trim().parse().or_else(|_| text.trim().parse::<IpAddr>().map(IpNet::from));
        network
            .map(Self)
            .map_err(|_| format!("{text:?} must be a network, as in \"192.0.2.0/24\" or \"2001:db8::/32\""))
    }
}

impl From<Network> for String {
    fn from(network: Network) -> Self {
        network.0.to_string()
    }
}

impl TryFrom<String> for WrittenTarget {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Target::read(&text).map(Self).map_err(|fault| format!("{text:?} {}; {}", fault.rule, fault.fix))
    }
}
