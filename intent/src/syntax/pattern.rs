//! The placeholders that give each replica a name of its own.

/// The pod's name.
pub const POD: &str = "{pod}";
/// The first label of the node's name.
pub const NODE: &str = "{node}";
/// The pod's index in its StatefulSet or indexed Job. Only a host name list takes it, so the functions here pass it by.
pub const ORDINAL: &str = "{ordinal}";

/// Whether `text` has a placeholder.
pub fn is_pattern(text: &str) -> bool {
    text.contains(POD) || text.contains(NODE)
}

/// `text` with its placeholders filled in.
pub fn expand(text: &str, pod: &str, node: &str) -> String {
    text.split(POD).map(|part| part.replace(NODE, node)).collect::<Vec<_>>().join(pod)
}

/// The shortest name that `text` can give. If that is invalid, they all are.
pub fn shortest(text: &str) -> String {
    expand(text, "x", "x")
}
