//! Records as text, which is how HTTP APIs carry them.

use nameplate_core::record::{Caa, Mx, Srv, Type, Value};
pub(super) use nameplate_intent::quoting::Escapes;
use nameplate_intent::{
    Fqdn,
    quoting::{self, quote, unescape_until},
};

/// Reads one record's data. What does not fit its type is opaque.
pub(super) fn parse(kind: Type, text: &str, escapes: Escapes) -> Value {
    let value = match kind {
        Type::A => text.trim().parse().ok().map(Value::A),
        Type::Aaaa => text.trim().parse().ok().map(Value::Aaaa),
        Type::Cname => Fqdn::parse(text.trim()).ok().map(Value::Cname),
        Type::Srv => Srv::parse(text).map(Value::Srv),
        Type::Mx => Mx::parse(text).map(Value::Mx),
        Type::Caa => Caa::parse(text, escapes).map(|caa| Value::Caa(Box::new(caa))),
        Type::Ns => Fqdn::parse(text.trim()).ok().map(Value::Ns),
        Type::Ptr => Fqdn::parse(text.trim()).ok().map(Value::Ptr),
        Type::Txt => Some(Value::Txt(unquote(text, escapes).unwrap_or_else(|| text.into()))),
    };
    value.unwrap_or_else(|| Value::Opaque(format!("a {kind} record that reads {}", excerpt(text))))
}

/// Writes one record's data. As external-dns has it, only an SRV record's target ends in a dot.
pub(super) fn print(value: &Value, escapes: Escapes) -> String {
    match value {
        Value::Srv(_) => format!("{value}."),
        Value::Caa(caa) => caa.print(escapes),
        Value::Txt(text) => quote(text, escapes),
        _ => value.to_string(),
    }
}

/// Reads the data of a set's records, as a zone file has them.
pub(super) fn parse_set(kind: Type, records: &[String]) -> std::collections::BTreeSet<Value> {
    match records {
        [] => [Value::Opaque("a set without values".into())].into(),
        _ => records.iter().map(|record| parse(kind, record, Escapes::Decimal)).collect(),
    }
}

/// Writes one record's data as a zone file has it, with a dot after each name.
pub(super) fn print_absolute(value: &Value) -> String {
    match value {
        Value::Cname(_) | Value::Ns(_) | Value::Ptr(_) | Value::Mx(Mx { exchange: Some(_), .. }) => format!("{value}."),
        _ => print(value, Escapes::Decimal),
    }
}

/// Joins quoted strings, if `text` is nothing else.
pub(super) fn unquote(text: &str, escapes: Escapes) -> Option<String> {
    quoting::unquote(text, escapes).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// Reads a name in which any character may be escaped, as `*` is in `\052.example.com.`.
pub(super) fn parse_name(text: &str, escapes: Escapes) -> Option<Fqdn> {
    let mut bytes = Vec::new();
    let rest = unescape_until(text.as_bytes(), escapes, &mut bytes);
    // An escaped dot is part of a label, which no `Fqdn` can hold.
    let name = String::from_utf8(bytes).ok().filter(|name| name.matches('.').count() == text.matches('.').count())?;
    Fqdn::parse_stored(&name).ok().filter(|_| rest.is_empty() && !text.contains("\\."))
}

/// The start of someone else's text, fit for a log, an Event or a terminal.
pub(super) fn excerpt(text: &str) -> String {
    const MAX_CHARS: usize = 300;
    let line = text.trim().lines().next().unwrap_or_default();
    let shown = line.chars().take(MAX_CHARS).map(|c| if c.is_control() { ' ' } else { c });
    shown.chain(line.chars().nth(MAX_CHARS).map(|_| '…')).collect()
}

/// An error and its causes, on one line.
pub(super) fn causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    excerpt(&chain.map(ToString::to_string).collect::<Vec<_>>().join(": "))
}

#[cfg(test)]
mod tests {
    use super::{Escapes::*, *};

    #[test]
    fn any_text_survives_quoting() {
        let mut random = fastrand::Rng::with_seed(1035);
        let alphabet = ['a', '0', '7', '9', ' ', '"', '\\', '\n', '<', 'é', '\0'];
        for _ in 0..2000 {
            let text: String = (0..random.usize(..400)).filter_map(|_| random.choice(alphabet)).collect();
            for escapes in [Octal, Decimal] {
                let value = Value::Txt(text.clone());
                assert_eq!(parse(Type::Txt, &print(&value, escapes), escapes), value);
                parse(Type::Txt, &format!("\"{text}"), escapes);
            }
        }
    }

    #[test]
    fn long_text_is_split_and_bare_text_is_kept() {
        assert_eq!(quote(&"a".repeat(256), Octal), format!("\"{}\" \"a\"", "a".repeat(255)));
        assert_eq!((quote("é", Octal), quote("é", Decimal)), (r#""\303\251""#.into(), r#""\195\169""#.into()));
        assert_eq!(parse(Type::Txt, r"v=1 \052", Octal), Value::Txt(r"v=1 \052".into()));
    }

    #[test]
    fn names_are_unescaped() {
        assert_eq!(parse_name(r"\052.Example.com.", Octal), "*.example.com".parse().ok());
        assert_eq!(parse_name(r"\042.example.com", Decimal), "*.example.com".parse().ok());
        assert_eq!(parse_name(r"a-\052.example.com.", Octal), Fqdn::parse_stored("a-*.example.com").ok());
        for foreign in [r"a\056b.example.com.", r"a\.b.example.com", r"\100.example.com", "a\"b"] {
            assert_eq!(parse_name(foreign, Octal), None, "{foreign}");
        }
    }

    #[test]
    fn data_that_does_not_fit_its_type_is_opaque() {
        assert_eq!(print(&parse(Type::Srv, "0  5 80 Web.example.com", Octal), Octal), "0 5 80 web.example.com.");
        for (kind, text) in [(Type::A, "lb.example.com"), (Type::Srv, "0 0 0 ."), (Type::Cname, "a\u{1b}[2J")] {
            assert!(matches!(parse(kind, text, Octal), Value::Opaque(shown) if !shown.contains('\u{1b}')), "{text}");
        }
    }
}
