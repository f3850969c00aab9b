//! The entries of a host name list.

use std::net::{IpAddr, SocketAddr};

use super::{Fault, pattern};
use crate::{Fqdn, FqdnError};

/// What people put between names instead of a comma.
const SEPARATORS: [char; 8] = [' ', '\t', '\n', '\r', ';', '|', '，', '、'];
/// The characters that stay on the entries when someone writes a JSON or YAML list, such as `["a.com", "b.com"]`.
const LIST_MARKS: [char; 4] = ['[', ']', '"', '\''];
/// No spelling is suggested for an entry with more bytes than this, which bounds the work and the message.
const MAX_REPAIR_LEN: usize = 1024;

/// Checks one entry, and gives it in lower case, without its final dot and with its placeholders still in it.
pub fn parse(entry: &str, placeholders: bool) -> Result<String, Fault> {
    let text = entry.to_ascii_lowercase();
    match check(&text, placeholders) {
        Ok(()) => Ok(text.strip_suffix('.').unwrap_or(&text).into()),
        Err(fault) => Err(match repair(&text, placeholders) {
            Some(spelling) => Fault { fix: format!("try {spelling:?}"), ..fault },
            None => fault,
        }),
    }
}

/// Reads a host name that has no placeholders.
pub fn host_name(text: &str) -> Result<Fqdn, Fault> {
    let example = "use a name such as \"api.example.com\"";
    let name = Fqdn::parse(text).map_err(|error| match error {
        FqdnError::TooLong(_) | FqdnError::LongLabel(_) => Fault::too_long(error.to_string(), "shorten it"),
        FqdnError::Wildcard => Fault::new(error.to_string(), "write a wildcard as \"*.example.com\""),
        _ => Fault::new(error.to_string(), example),
    })?;
    let mut labels = name.as_str().split('.');
    if text.contains('_') {
        Err(Fault::new("contains '_', which a host name may not", example))
    } else if labels.clone().any(|label| label.starts_with('-') || label.ends_with('-')) {
        Err(Fault::new("has a label that starts or ends with '-'", example))
    } else if labels.next_back().is_some_and(|last| last.bytes().all(|byte| byte.is_ascii_digit())) {
        // RFC 1123, section 2.1: the last label is what tells a host name from an address.
        Err(Fault::new("ends in a number, as an IP address does", example))
    } else {
        Ok(name)
    }
}

fn check(text: &str, placeholders: bool) -> Result<(), Fault> {
    let shortest = pattern::shortest(text).replace(pattern::ORDINAL, "0");
    let (rule, fix) = if is_address(text) {
        ("is an IP address", "list names only: the addresses come from the object")
    } else if text.contains('/') {
        ("is a URL", "give the host name alone")
    } else if text.contains(LIST_MARKS) {
        ("has quotes or brackets", "write the names bare, with commas between them")
    } else if text.contains(SEPARATORS) {
        ("has a separator other than a comma", "put commas between the names")
    } else if without_port(text) != text {
        ("has a port", "give the host name alone")
    } else if !text.is_ascii() {
        ("is not ASCII", "write the name in Punycode")
    } else if shortest != text && !placeholders {
        ("has a placeholder, which only a pod's dns.alpha.kubernetes.io names may", "write the name out")
    } else if shortest.contains(['{', '}']) {
        ("has a placeholder other than {pod}, {node} and {ordinal}", "write that part out")
    } else {
        return host_name(&shortest).map(drop);
    };
    Err(Fault::new(rule, fix))
}

fn is_address(text: &str) -> bool {
    let bare = text.split('/').next().unwrap_or(text).trim_matches(['[', ']']);
    bare.parse::<IpAddr>().is_ok() || text.parse::<SocketAddr>().is_ok()
}

fn without_port(text: &str) -> &str {
    text.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(text, |(host, _)| host)
}

/// The right spelling of `text`, if there is one.
fn repair(text: &str, placeholders: bool) -> Option<String> {
    if text.len() > MAX_REPAIR_LEN {
        return None;
    }
    let words = text.split(SEPARATORS).map(|word| word.trim_matches(LIST_MARKS).trim());
    let names = words.filter(|word| !matches!(*word, "" | "-")).map(|word| {
        let host = word.split_once("://").map_or(word, |(_, rest)| rest).split(['/', '?', '#']).next()?;
        let host = idna::domain_to_ascii(without_port(host.rsplit('@').next()?)).ok()?.replace('_', "-");
        let labels = host.split('.').map(|label| label.trim_matches('-')).filter(|label| !label.is_empty());
        Some(labels.collect::<Vec<_>>().join(".")).filter(|name| check(name, placeholders).is_ok())
    });
    names.collect::<Option<Vec<_>>>().filter(|names| !names.is_empty()).map(|names| names.join(","))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::annotation::entries;

    #[test]
    fn takes_what_people_type() {
        let list = " API.Example.com. ,\n\t*.example.com,,{Node}.edge.example.com,xn--bcher-kva.example,\r\n";
        let names: Vec<_> = entries(list).map(|entry| parse(entry, true).unwrap()).collect();
        assert_eq!(names, ["api.example.com", "*.example.com", "{node}.edge.example.com", "xn--bcher-kva.example"]);
    }

    #[test]
    fn names_the_cause_and_the_right_spelling() {
        let (separator, address) = ("has a separator other than a comma", "is an IP address");
        let wildcard = "has a '*' that is not the whole first label";
        let (both, one) = ("try \"a.com,b.com\"", "try \"a.com\"");
        let names_only = "list names only: the addresses come from the object";
        let example = "use a name such as \"api.example.com\"";
        for (entry, rule, fix) in [
            ("a.com b.com", separator, both),
            ("a.com;b.com", separator, both),
            ("a.com\nb.com", separator, both),
            ("- a.com\n- b.com", separator, both),
            ("a.com，b.com", separator, both),
            ("[\"a.com\"", "has quotes or brackets", one),
            ("pay_api.example.com", "contains '_', which a host name may not", "try \"pay-api.example.com\""),
            ("https://me@A.com:8443/x?y", "is a URL", one),
            ("a.com:443", "has a port", one),
            ("bücher.example", "is not ASCII", "try \"xn--bcher-kva.example\""),
            ("\u{a0}a.com", "is not ASCII", one),
            ("a..com", "has an empty label", one),
            ("a-.com", "has a label that starts or ends with '-'", one),
            ("192.0.2.1", address, names_only),
            ("192.0.2.0/24", address, names_only),
            ("[2001:db8::1]:53", address, names_only),
            ("2001:db8::1", address, names_only),
            ("192.0.2.01", "ends in a number, as an IP address does", example),
            ("a.*.com", wildcard, "write a wildcard as \"*.example.com\""),
            ("*", wildcard, "write a wildcard as \"*.example.com\""),
            (".", "is empty", example),
            (
                "{pod}.a.com",
                "has a placeholder, which only a pod's dns.alpha.kubernetes.io names may",
                "write the name out",
            ),
            ("{ns}.a.com", "has a placeholder other than {pod}, {node} and {ordinal}", "write that part out"),
        ] {
            assert_eq!(parse(entry, false), Err(Fault::new(rule, fix)), "{entry:?}");
        }
        let too_long = Fault::too_long("has a label of 64 bytes, and a label may have 63", "shorten it");
        assert_eq!(parse(&format!("{}.com", "a".repeat(64)), false), Err(too_long));
    }

    proptest! {
        #![proptest_config(crate::annotation::seeded())]

        #[test]
        fn spelling_does_not_change_a_name(
            name in r"(\*\.)?([a-z0-9]([a-z0-9-]{0,8}[a-z0-9])?\.){1,3}[a-z]{2,5}",
            before in "[ ,\t\r\n]{0,3}",
            after in r"\.?[ ,\t\r\n]{0,3}",
        ) {
            let list = format!("{before}{}{after}", name.to_uppercase());
            prop_assert_eq!(entries(&list).map(|entry| parse(entry, false)).collect::<Vec<_>>(), [Ok(name)]);
        }

        #[test]
        fn what_is_taken_or_suggested_is_a_host_name(entry in r"([a-cA1._*:/ ;ü\[-]|\.com|://){1,9}") {
            let typed = entry.to_ascii_lowercase();
            let names = match (parse(&entry, false), repair(&typed, false)) {
                (Ok(name), _) => {
                    prop_assert_eq!(&name, typed.strip_suffix('.').unwrap_or(&typed));
                    name
                }
                (Err(fault), Some(spelling)) => {
                    prop_assert_eq!(fault.fix, format!("try {spelling:?}"));
                    spelling
                }
                (Err(fault), None) => {
                    prop_assert!(!fault.fix.starts_with("try"), "{:?}", fault);
                    return Ok(());
                }
            };
            for name in names.split(',') {
                prop_assert_eq!(host_name(name).map(|name| name.to_string()), Ok(name.to_owned()));
                prop_assert_eq!(parse(name, false), Ok(name.to_owned()));
            }
        }

        #[test]
        fn a_common_mistake_gets_its_cause_and_the_name_that_was_meant(name in r"([a-z][a-z0-9]{0,8}\.){1,3}[a-z]{2,5}") {
            for (entry, rule) in [
                (format!("https://{name}/path"), "is a URL"),
                (format!("{name}:8443"), "has a port"),
                (format!("[\"{name}\"]"), "has quotes or brackets"),
                (format!("{name};"), "has a separator other than a comma"),
                (format!(".{name}"), "has an empty label"),
                (format!("-{name}"), "has a label that starts or ends with '-'"),
            ] {
                prop_assert_eq!(parse(&entry, false), Err(Fault::new(rule, format!("try {name:?}"))), "{}", entry);
            }
        }
    }
}
