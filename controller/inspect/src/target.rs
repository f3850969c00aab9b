//! What a person asks to have explained.

use std::{net::IpAddr, str::FromStr};

use nameplate_intent::{Fqdn, Kind, Label};

/// A DNS name or an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// A DNS name, which may be short of its domain.
    Name(Fqdn),
    /// A Node.
    Node(String),
    /// Any other object.
    Object {
        /// Its kind.
        kind: Kind,
        /// Its namespace, if that was given.
        namespace: Option<String>,
        /// Its name.
        name: String,
    },
}

impl FromStr for Target {
    type Err = String;

    /// Takes `KIND/NAME` and `KIND/NAMESPACE/NAME` with kubectl's spellings of a kind, and a DNS name as people paste
    /// it: in any letter case or script, with a final dot, a port, or the rest of a URL.
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if let Some((_, rest)) = text.split_once("://") {
            return host(rest.split(['/', '?', '#']).next().unwrap_or_default());
        }
        let (kind, namespace, name) = match text.split('/').collect::<Vec<_>>()[..] {
            [name] => return host(name),
            [kind, name] => (kind, None, name),
            [kind, namespace, name] => (kind, Some(namespace), name),
            _ => return Err("write KIND/NAME or KIND/NAMESPACE/NAME".into()),
        };
        // Both go into URLs and field selectors.
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte)) {
            return Err(format!("{name:?} is not the name of an object"));
        }
        if let Some((namespace, Err(error))) = namespace.map(|namespace| (namespace, Label::parse(namespace))) {
            return Err(format!("the namespace {namespace:?} {error}"));
        }
        let (name, namespace) = (name.to_ascii_lowercase(), namespace.map(String::from));
        let lower = kind.to_ascii_lowercase();
        let word = lower.split('.').next().unwrap_or_default();
        // Two projects have a Gateway. As with kubectl, a group after the dot tells them apart.
        let called = Kind::ALL.into_iter().filter(|known| known.is_called(word));
        match called.min_by_key(|known| !lower[word.len()..].contains(known.group())) {
            Some(kind) => Ok(Self::Object { kind, namespace, name }),
            None if Kind::Node.is_called(word) => Ok(Self::Node(name)),
            None => {
                let spell = |kind: Kind| {
                    if kind == Kind::IstioGateway { "gw".into() } else { kind.as_str().to_ascii_lowercase() }
                };
                let known = Kind::ALL.map(spell).join(", ");
                Err(format!("{kind:?} is not a kind that has names; try node, {known}"))
            }
        }
    }
}

fn host(text: &str) -> Result<Target, String> {
    let text = text.rsplit('@').next().unwrap_or_default();
    let bare = text.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(text, |(host, _)| host);
    if [text, bare].iter().any(|text| text.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()) {
        return Err("that is an address; give a DNS name, or KIND/NAME".into());
    }
    let ascii = if bare.is_ascii() { bare.into() } else { idna::domain_to_ascii(bare).unwrap_or_else(|_| bare.into()) };
    Fqdn::parse(&ascii).map(Target::Name).map_err(|error| format!("the name {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_be_spelt_as_it_was_pasted() {
        for text in ["xn--bcher-kva.test", " Bücher.TEST.\n", "bücher.test:443", "https://me@bücher.test:8443/a/b/c?d"]
        {
            assert_eq!(text.parse(), Ok(Target::Name("xn--bcher-kva.test".parse().unwrap())), "{text:?}");
        }
    }

    #[test]
    fn a_kind_may_be_spelt_as_for_kubectl() {
        let object = |kind, namespace: Option<&str>| {
            Ok(Target::Object { kind, namespace: namespace.map(String::from), name: "a".into() })
        };
        for text in ["deploy/a", "Deployment/a", "deployments.apps/a"] {
            assert_eq!(text.parse(), object(Kind::Deployment, None), "{text}");
        }
        assert_eq!("ingresses/shop/a".parse(), object(Kind::Ingress, Some("shop")));
        assert_eq!("no/a".parse(), Ok(Target::Node("a".into())));
    }

    #[test]
    fn anything_else_is_refused_with_its_cause() {
        for (text, cause) in [
            ("", "is empty"),
            ("a b", "contains ' '"),
            ("192.0.2.1:80", "is an address"),
            ("2001:db8::1", "is an address"),
            ("secret/a", "not a kind that has names"),
            ("pod/", "not the name of an object"),
            ("pod/a,spec.nodeName=b", "not the name of an object"),
            ("pod/../a", "the namespace"),
            ("pod/a/b/c", "write KIND/NAME"),
        ] {
            let error = text.parse::<Target>().unwrap_err();
            assert!(error.contains(cause), "{text:?}: {error}");
        }
    }
}
