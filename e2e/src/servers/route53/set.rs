//! A record set in Route 53's XML.

/// The fields of a routing policy. The first five each choose a kind.
pub(super) const ROUTING: [&str; 6] =
    ["Weight", "Region", "Failover", "GeoLocation", "MultiValueAnswer", "HealthCheckId"];

/// A set as it is stored. Values keep their spelling.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Set {
    /// In lower case, with its final dot, and with `*` as `\052`.
    pub name: String,
    pub kind: String,
    pub identifier: Option<String>,
    /// The fields of its routing policy, in the order of [`ROUTING`].
    pub routing: Vec<(&'static str, String)>,
    pub ttl: Option<u32>,
    pub values: Vec<String>,
    /// The hosted zone, the target, and whether its health is checked.
    pub alias: Option<[String; 3]>,
}

impl Set {
    pub fn new(name: &str, kind: &str) -> Self {
        let name = format!("{}.", name.trim_end_matches('.')).to_lowercase().replace('*', r"\052");
        Self { name, kind: kind.into(), ..Self::default() }
    }

    pub fn parse(xml: &str) -> Self {
        let field = |tag| text(xml, tag).unwrap_or_default();
        Self {
            identifier: text(xml, "SetIdentifier"),
            routing: ROUTING.into_iter().filter_map(|tag| Some((tag, elements(xml, tag).next()?.into()))).collect(),
            ttl: text(xml, "TTL").map(|ttl| ttl.parse().unwrap()),
            values: elements(xml, "Value").map(unescape).collect(),
            alias: text(xml, "DNSName").map(|target| [field("HostedZoneId"), target, field("EvaluateTargetHealth")]),
            ..Self::new(&field("Name"), &field("Type"))
        }
    }

    pub fn xml(&self) -> String {
        let mut parts = vec![leaf("Name", &self.name), leaf("Type", &self.kind)];
        parts.extend(self.identifier.iter().map(|identifier| leaf("SetIdentifier", identifier)));
        parts.extend(self.routing.iter().map(|(tag, xml)| node(tag, [xml.clone()])));
        if let Some([zone, target, health]) = &self.alias {
            let fields = [leaf("HostedZoneId", zone), leaf("DNSName", target), leaf("EvaluateTargetHealth", health)];
            parts.push(node("AliasTarget", fields));
        } else {
            parts.extend(self.ttl.map(|ttl| leaf("TTL", &ttl.to_string())));
            parts.push(node(
                "ResourceRecords",
                self.values.iter().map(|value| node("ResourceRecord", [leaf("Value", value)])),
            ));
        }
        node("ResourceRecordSet", parts)
    }

    /// What a set is known by, in the order of a listing: its labels from the right, its type and its identifier.
    pub fn key(&self) -> (String, String, Option<String>) {
        let name = self.name.replace(r"\052", "*");
        (name.rsplit('.').skip(1).flat_map(|label| [label, "."]).collect(), self.kind.clone(), self.identifier.clone())
    }

    /// Whether a DELETE of `other` matches it.
    pub fn matches(&self, other: &Self) -> bool {
        self.values.len() == other.values.len()
            && self.values.iter().all(|value| other.values.contains(value))
            && (self.ttl, &self.alias, &self.routing) == (other.ttl, &other.alias, &other.routing)
    }
}

/// What is inside each element of this name. None of those that we read has attributes or holds itself.
pub(super) fn elements<'a>(xml: &'a str, tag: &str) -> impl Iterator<Item = &'a str> {
    let close = format!("</{tag}>");
    xml.split(&format!("<{tag}>")).skip(1).filter_map(|rest| rest.split(&close).next()).collect::<Vec<_>>().into_iter()
}

pub(super) fn text(xml: &str, tag: &str) -> Option<String> {
    elements(xml, tag).next().map(unescape)
}

pub(super) fn node(tag: &str, children: impl IntoIterator<Item = String>) -> String {
    format!("<{tag}>{}</{tag}>", children.into_iter().collect::<String>())
}

pub(super) fn leaf(tag: &str, text: &str) -> String {
    node(tag, [text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")])
}

fn unescape(text: &str) -> String {
    let entities = [("&quot;", "\""), ("&apos;", "'"), ("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")];
    entities.iter().fold(text.to_owned(), |text, (entity, character)| text.replace(entity, character))
}
