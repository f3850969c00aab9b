//! The hosts in a rule of Traefik's, such as ``Host(`a.example.com`) && PathPrefix(`/api`)``.

const MATCHERS: [&str; 3] = ["Host", "HostHeader", "HostSNI"];

/// What an open bracket belongs to.
#[derive(Clone, Copy, Default)]
struct Bracket {
    /// Whether an odd number of `!` apply inside it.
    is_negated: bool,
    /// Whether it holds the arguments of one of the [`MATCHERS`].
    lists_hosts: bool,
}

/// The hosts that the rule matches. Those that it excludes, `*`, and the text of other matchers are left out.
pub fn hosts(rule: &str) -> Vec<&str> {
    let (mut hosts, mut open) = (Vec::new(), Vec::<Bracket>::new());
    let (mut rest, mut word, mut negates) = (rule, "", false);
    while let Some(first) = rest.chars().next() {
        let (around, after) = (open.last().copied().unwrap_or_default(), &rest[first.len_utf8()..]);
        rest = match first {
            '`' | '"' => {
                let Some((text, after)) = string(after, first) else { break };
                hosts.extend((around.lists_hosts && !around.is_negated && text != "*").then_some(text));
                after
            }
            '(' => {
                let lists_hosts = MATCHERS.iter().any(|matcher| matcher.eq_ignore_ascii_case(word));
                open.push(Bracket { is_negated: around.is_negated != negates, lists_hosts });
                (word, negates) = ("", false);
                after
            }
            _ if first.is_ascii_alphabetic() => {
                let after;
                (word, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(rest.len()));
                after
            }
            _ => {
                negates ^= first == '!';
                open.pop_if(|_| first == ')');
                after
            }
        };
    }
    hosts
}

/// The text up to the closing `quote`, and what follows that. As in Go, only double quotes know escapes.
fn string(text: &str, quote: char) -> Option<(&str, &str)> {
    let mut is_escaped = false;
    text.split_once(|c| {
        let closes = c == quote && !is_escaped;
        is_escaped = quote == '"' && c == '\\' && !is_escaped;
        closes
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_the_hosts_that_a_rule_matches_are_taken() {
        for (rule, expected) in [
            ("Host(`a`) || Host(`b`, `c`) && PathPrefix(`/d`)", &["a", "b", "c"][..]),
            (r#"Host("a") || HostSNI( "b" ) || hostheader (`c`)"#, &["a", "b", "c"]),
            ("HostSNI(`*`)", &[]),
            ("HostRegexp(`^a$`) || XHost(`b`)", &[]),
            ("Host(`a`) && !Host(`b`) && Host(`c`)", &["a", "c"]),
            ("!(Host(`a`) || !Host(`b`)) && ! Path(`/`) && Host(`c`)", &["b", "c"]),
            (r#"Header(`X`, `Host("a")`) && Path("\"Host(`b`)") && Host(`c`)"#, &["c"]),
            ("Host(`a`) || Host(`b", &["a"]),
        ] {
            assert_eq!(hosts(rule), expected, "{rule}");
        }
    }

    proptest! {
        #![proptest_config(crate::annotation::seeded())]

        #[test]
        fn every_host_stood_in_quotes(rule in r#"(Host|!|\(|\)|`|"|\\|é|a| ){0,30}"#) {
            for host in hosts(&rule) {
                let is_quoted = ['`', '"'].iter().any(|quote| rule.contains(&format!("{quote}{host}{quote}")));
                prop_assert!(is_quoted);
            }
        }
    }
}
