//! An object as the JSON that kubectl would send, with a way back from that JSON to the file.

use crate::command::check::{
    scalar::Type,
    yaml::{Node, Span, Value},
};

/// One line of JSON.
pub struct Json {
    pub text: String,
    /// Where each value starts in the line, and where it stands in the file.
    sources: Vec<(usize, Span)>,
}

impl Json {
    pub fn of(node: &Node<'_>) -> Self {
        let mut json = Self { text: String::new(), sources: Vec::new() };
        json.value(node);
        json
    }

    /// The place in the file of the value that a parser had reached after this many bytes.
    pub fn source(&self, column: usize) -> Span {
        // A parser stops at the end of a scalar of the wrong type, but before a map or a list.
        let reached = self.sources.partition_point(|&(start, _)| start <= column);
        self.sources.get(reached.saturating_sub(1)).map(|(_, span)| span.clone()).unwrap_or_default()
    }

    fn value(&mut self, node: &Node<'_>) {
        self.sources.push((self.text.len(), node.span.clone()));
        match &node.value {
            Value::Scalar(text, Type::Text) => self.string(text),
            Value::Scalar(_, Type::Null) => self.text.push_str("null"),
            Value::Scalar(_, Type::Bool(value)) => self.text.push_str(if *value { "true" } else { "false" }),
            Value::Scalar(_, Type::Number(Some(value))) => self.text.push_str(&value.to_string()),
            Value::Scalar(text, Type::Number(None)) => {
                let number = text.parse().ok().and_then(serde_json::Number::from_f64);
                self.text.push_str(&number.map_or_else(|| "1e308".into(), |number| number.to_string()));
            }
            Value::List(items) => self.sequence(['[', ']'], items, |json, item| json.value(item)),
            Value::Map(entries) => self.sequence(['{', '}'], entries, |json, (key, value)| {
                json.key(key);
                if key.text() == Some("annotations") { json.annotations(value) } else { json.value(value) }
            }),
        }
    }

    /// Writes annotations as if they were quoted, so that a missing quote hides no other finding.
    fn annotations(&mut self, node: &Node<'_>) {
        let Value::Map(entries) = &node.value else { return self.value(node) };
        let scalars = entries.iter().filter_map(|(key, value)| match &value.value {
            Value::Scalar(_, Type::Null) => Some((key, "")),
            _ => Some((key, value.text()?)),
        });
        self.sequence(['{', '}'], scalars, |json, (key, text)| {
            json.key(key);
            json.string(text);
        });
    }

    fn sequence<T>(&mut self, [open, close]: [char; 2], items: impl IntoIterator<Item = T>, write: fn(&mut Self, T)) {
        self.text.push(open);
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.text.push(',');
            }
            write(self, item);
        }
        self.text.push(close);
    }

    fn key(&mut self, key: &Node<'_>) {
        self.string(key.text().unwrap_or_default());
        self.text.push(':');
    }

    fn string(&mut self, text: &str) {
        // Text always serialises.
        self.text.push_str(&serde_json::to_string(text).unwrap_or_default());
    }
}
