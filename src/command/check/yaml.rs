//! YAML and JSON as trees that remember where each value stands, read as kubectl reads them.

#[cfg(test)]
mod tests;

use std::{borrow::Cow, collections::HashMap, ops::Range, rc::Rc};

use serde::de::IgnoredAny;
use serde_saphyr::granit_parser::{ErrorKind, Event, Parser, ScalarStyle, Tag};

use super::scalar::{self, Type};

const MAX_DEPTH: usize = 200;
const MAX_VALUES: usize = 4_000_000;
/// Aliases may add this many times the size of their document, so that the work stays in line with the input.
const ALIAS_FACTOR: usize = 100;
const MAX_ALIAS_BYTES: usize = 16 << 20;

/// A range of bytes in a file.
pub type Span = Range<usize>;

/// A value. An alias shares its anchor's.
#[derive(Debug)]
pub struct Node<'a> {
    pub span: Span,
    pub value: Value<'a>,
    /// About how many bytes it has with its aliases written out, and how deep it then nests.
    size: usize,
    depth: usize,
}

#[derive(Debug)]
pub enum Value<'a> {
    Scalar(Cow<'a, str>, Type),
    List(Vec<Rc<Node<'a>>>),
    /// Each key once, with merges done.
    Map(Vec<Entry<'a>>),
}

pub type Entry<'a> = (Rc<Node<'a>>, Rc<Node<'a>>);

/// Why a document cannot be read.
#[derive(Debug)]
pub struct Error {
    pub span: Span,
    pub message: String,
}

impl<'a> Node<'a> {
    /// A scalar's text, whatever its type.
    pub fn text(&self) -> Option<&str> {
        if let Value::Scalar(text, _) = &self.value { Some(text) } else { None }
    }

    /// A map's key and value.
    pub fn entry(&self, key: &str) -> Option<&Entry<'a>> {
        let Value::Map(entries) = &self.value else { return None };
        entries.iter().find(|(name, _)| name.text() == Some(key))
    }

    /// A map's value by key, or a list's by index.
    pub fn get(&self, step: &str) -> Option<&Self> {
        match &self.value {
            Value::List(items) => items.get(step.parse::<usize>().ok()?).map(Rc::as_ref),
            _ => self.entry(step).map(|(_, value)| value.as_ref()),
        }
    }
}

/// The documents of a file. Each is parsed alone, so that a broken one hides no other.
pub fn documents(text: &str) -> impl Iterator<Item = Result<Rc<Node<'_>>, Error>> {
    let parts = json_values(text).unwrap_or_else(|| yaml_documents(text));
    parts.into_iter().filter_map(|part| {
        let built = Builder::new(&part).build(&text[part.clone()]);
        built.map_err(|error| odd_indentation(text, part).unwrap_or(error)).transpose()
    })
}

/// The error for a space at `at` that YAML takes for text, as a web page or a chat leaves them in what is pasted.
fn odd_space(text: &str, at: usize) -> Option<Error> {
    let space = text.chars().next().filter(|c| !c.is_ascii() && (c.is_whitespace() || *c == '\u{200B}'))?;
    let name = if matches!(space, '\u{A0}' | '\u{2007}' | '\u{202F}') { "a no-break space" } else { "a Unicode space" };
    let message =
        format!("the indentation has {name} (U+{:04X}), which YAML takes for text; use plain spaces", u32::from(space));
    Some(Error { span: at..at + space.len_utf8(), message })
}

/// The first such space in a document's indentation. The parser would stumble only later, and blame something else.
fn odd_indentation(text: &str, part: Span) -> Option<Error> {
    let mut end = part.start;
    text[part].split_inclusive('\n').find_map(|line| {
        let rest = line.trim_start_matches([' ', '-']);
        end += line.len();
        odd_space(rest, end - rest.len())
    })
}

/// The values of a file that is nothing but JSON, one after another as jq writes them.
fn json_values(text: &str) -> Option<Vec<Span>> {
    if !text.trim_ascii_start().starts_with('{') {
        return None;
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let (mut parts, mut end) = (Vec::new(), 0);
    while let Some(value) = values.next() {
        value.ok()?;
        let start = text.len() - text[end..].trim_ascii_start().len();
        end = values.byte_offset();
        parts.push(start..end);
    }
    Some(parts)
}

fn yaml_documents(text: &str) -> Vec<Span> {
    let (mut parts, mut start, mut at, mut has_content) = (Vec::new(), 0, 0, false);
    for line in text.split_inclusive('\n') {
        // Files that were joined keep their byte order marks.
        let bare = line.trim_start_matches('\u{FEFF}');
        let is_marker =
            |marker| bare.strip_prefix(marker).is_some_and(|rest| rest.chars().take(1).all(char::is_whitespace));
        let end = at + line.len();
        if has_content && is_marker("---") {
            parts.push(start..at);
            start = at;
        }
        if is_marker("...") {
            parts.push(start..at);
            (start, has_content) = (end, false);
        } else if bare.trim_ascii_end() == "---" && start == at {
            (start, has_content) = (end, false);
        } else if !has_content {
            has_content = !bare.starts_with('%') && bare.trim_ascii_start().starts_with(|c| c != '#');
        }
        at = end;
    }
    parts.push(start..at);
    parts
}

/// A list or a map that has not ended yet.
struct Open<'a> {
    start: usize,
    anchor: usize,
    children: Vec<Rc<Node<'a>>>,
}

struct Builder<'a> {
    offset: usize,
    open: Vec<Open<'a>>,
    anchors: HashMap<usize, Rc<Node<'a>>>,
    alias_limit: usize,
    aliased: usize,
}

impl<'a> Builder<'a> {
    fn new(part: &Span) -> Self {
        let alias_limit = part.len().saturating_mul(ALIAS_FACTOR).min(MAX_ALIAS_BYTES);
        Self { offset: part.start, open: Vec::new(), anchors: HashMap::new(), alias_limit, aliased: 0 }
    }

    fn build(mut self, text: &'a str) -> Result<Option<Rc<Node<'a>>>, Error> {
        let (mut root, mut values) = (None, 0);
        for event in Parser::new_from_str(text) {
            let (event, span) = event.map_err(|error| {
                let at = self.offset + error.marker().byte_offset().unwrap_or(0);
                let message = match error.kind() {
                    ErrorKind::RecursionLimitExceeded => too_deep(),
                    _ => format!("invalid YAML: {}", error.info()),
                };
                Error { span: at..at, message }
            })?;
            let span =
                span.byte_range().map_or(self.offset..self.offset, |it| self.offset + it.start..self.offset + it.end);
            let refuse = |message: String| Err(Error { span: span.clone(), message });
            values += usize::from(event.is_node());
            if values > MAX_VALUES {
                return refuse(format!("the document has more than {MAX_VALUES} values; split it"));
            }
            let node = self.event(event, span.clone())?;
            if self.open.len() + node.as_ref().map_or(0, |node| node.depth) > MAX_DEPTH {
                return refuse(too_deep());
            }
            match (node, self.open.last_mut()) {
                (Some(node), Some(parent)) => parent.children.push(node),
                (Some(_), None) if root.is_some() => return refuse("a document must start after a line of ---".into()),
                (Some(node), None) => root = Some(node),
                (None, _) => {}
            }
        }
        Ok(root)
    }

    /// Takes in one event, and gives the value that it completes.
    fn event(&mut self, event: Event<'a>, span: Span) -> Result<Option<Rc<Node<'a>>>, Error> {
        let (anchor, node) = match event {
            Event::Alias(anchor) => return self.alias(anchor, span).map(Some),
            Event::Scalar(text, style, anchor, tag) => {
                let (size, kind) = (text.len() + 1, scalar_type(&text, style, tag.as_deref()));
                (anchor, Node { span, value: Value::Scalar(text, kind), size, depth: 0 })
            }
            Event::SequenceStart(_, anchor, _) | Event::MappingStart(_, anchor, _) => {
                self.open.push(Open { start: span.start, anchor, children: Vec::new() });
                return Ok(None);
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Open { start, anchor, children }) = self.open.pop() else { return Ok(None) };
                let size = children.iter().map(|child| child.size).sum::<usize>() + 1;
                let depth = children.iter().map(|child| child.depth).max().unwrap_or(0) + 1;
                let value =
                    if event == Event::MappingEnd { Value::Map(entries(&children)?) } else { Value::List(children) };
                (anchor, Node { span: start..span.end.max(start), value, size, depth })
            }
            _ => return Ok(None),
        };
        let node = Rc::new(node);
        if anchor != 0 {
            self.anchors.insert(anchor, Rc::clone(&node));
        }
        Ok(Some(node))
    }

    fn alias(&mut self, anchor: usize, span: Span) -> Result<Rc<Node<'a>>, Error> {
        let Some(node) = self.anchors.get(&anchor) else {
            return Err(Error { span, message: "the alias stands inside its own anchor".into() });
        };
        self.aliased += node.size;
        if self.aliased > self.alias_limit {
            let limit = format!("{ALIAS_FACTOR} times its size, or by more than {} MiB", MAX_ALIAS_BYTES >> 20);
            return Err(Error { span, message: format!("aliases expand the document to more than {limit}") });
        }
        Ok(Rc::clone(node))
    }
}

fn too_deep() -> String {
    format!("the document nests more than {MAX_DEPTH} levels deep")
}

fn scalar_type(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Type {
    match tag.map(Tag::core_suffix) {
        None if style == ScalarStyle::Plain => scalar::resolve(text),
        Some(Some("int" | "float" | "bool" | "null")) => scalar::resolve(text),
        _ => Type::Text,
    }
}

/// Pairs a map's keys with their values. As in kubectl, whatever comes later wins, even a merge.
fn entries<'a>(children: &[Rc<Node<'a>>]) -> Result<Vec<Entry<'a>>, Error> {
    let mut all = Vec::with_capacity(children.len() / 2);
    for [key, value] in children.as_chunks().0 {
        let refuse = |message: &str| Err(Error { span: key.span.clone(), message: message.into() });
        // Without this, the key would silently belong to an outer map.
        if let Some(error) =
            key.text().filter(|text| text.len() == key.span.len()).and_then(|text| odd_space(text, key.span.start))
        {
            return Err(error);
        }
        match key.text() {
            None => return refuse("a key must be text, not a map or a list"),
            Some("<<") if key.span.len() == 2 => {
                let sources =
                    if let Value::List(maps) = &value.value { &maps[..] } else { std::slice::from_ref(value) };
                // Within one merge, the first map wins.
                for source in sources.iter().rev() {
                    let Value::Map(entries) = &source.value else { return refuse("only maps can be merged") };
                    all.extend(entries.iter().map(|(key, value)| (key, value)));
                }
            }
            Some(_) => all.push((key, value)),
        }
    }
    // The sort is stable, so the latest of equal keys comes first and stays.
    all.reverse();
    all.sort_by_key(|&(key, _)| key.text());
    all.dedup_by_key(|&mut (key, _)| key.text());
    Ok(all.into_iter().map(|(key, value)| (Rc::clone(key), Rc::clone(value))).collect())
}
