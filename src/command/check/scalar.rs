//! What an unquoted scalar means to kubectl, which reads YAML 1.1.

/// The type of a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Null,
    Bool(bool),
    /// A number, with its value if that is whole.
    Number(Option<i64>),
    Text,
}

/// The type of a scalar that has neither quotes nor a tag.
pub fn resolve(text: &str) -> Type {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Type::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Type::Bool(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Type::Bool(false),
        _ if text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) => {
            number(&text.replace('_', "")).unwrap_or(Type::Text)
        }
        _ => Type::Text,
    }
}

fn number(text: &str) -> Option<Type> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, rest) = match digits.split_at_checked(2) {
        Some(("0x" | "0X", rest)) => (16, rest),
        Some(("0o" | "0O", rest)) => (8, rest),
        Some(("0b" | "0B", rest)) => (2, rest),
        _ if digits.starts_with('0') => (8, digits),
        _ => (10, digits),
    };
    if let Some(value) = u64::from_str_radix(rest, radix).ok().filter(|_| !rest.starts_with('+')) {
        let value = i64::try_from(value).ok().map(|value| if text.starts_with('-') { -value } else { value });
        return Some(Type::Number(value));
    }
    if matches!(digits, ".inf" | ".Inf" | ".INF" | ".nan" | ".NaN" | ".NAN") {
        return Some(Type::Number(None));
    }
    // A float prints without a fraction if it is whole, and kubectl sends it so.
    let value = text.parse::<f64>().ok().filter(|value| value.is_finite())?;
    Some(Type::Number(value.to_string().parse().ok()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_yaml_1_1() {
        for (text, number) in
            [("60", 60), ("-1", -1), ("010", 8), ("09", 9), ("0x1F", 31), ("1_000", 1000), ("1e3", 1000)]
        {
            assert_eq!(resolve(text), Type::Number(Some(number)), "{text}");
        }
        for text in ["1.5", ".5", "-.inf", "99999999999999999999"] {
            assert_eq!(resolve(text), Type::Number(None), "{text}");
        }
        assert_eq!((resolve("no"), resolve("On"), resolve("~")), (Type::Bool(false), Type::Bool(true), Type::Null));
        for text in ["5m", "1.2.3", "1:30", "2024-01-01", "0x", "-", "-inf", "nan", "yEs", "1e999", "0é", "++1"] {
            assert_eq!(resolve(text), Type::Text, "{text}");
        }
    }
}
