//! The rules for sets with a routing policy, from Route 53's API reference.

use super::set::{ROUTING, Set};

const MOST_SETS: usize = 100;

/// The field that chooses the set's kind of policy, with its value.
fn policy(set: &Set) -> Option<&(&'static str, String)> {
    set.routing.first().filter(|(tag, _)| ROUTING[..5].contains(tag))
}

/// Why `set` may not stand beside these `siblings`, which have its name and type and another identifier or none.
pub(super) fn refusal(set: &Set, siblings: &[&Set]) -> Option<&'static str> {
    let policies = set.routing.iter().filter(|(tag, _)| ROUTING[..5].contains(tag)).count();
    if policies != usize::from(set.identifier.is_some()) {
        return Some("without a SetIdentifier and exactly one routing policy");
    } else if siblings.iter().any(|other| policy(other).map(|(tag, _)| tag) != policy(set).map(|(tag, _)| tag)) {
        return Some("as it conflicts with records of another routing policy with the same DNS name");
    }
    let (tag, value) = policy(set)?;
    match *tag {
        _ if set.identifier.as_ref().is_some_and(|it| !(1..=128).contains(&it.chars().count())) => {
            Some("with a SetIdentifier of that length")
        }
        _ if siblings.len() >= MOST_SETS => Some("beside 100 other sets"),
        "Weight" if value.parse::<u8>().is_err() => Some("with a weight outside 0 to 255"),
        "Weight" => {
            let differs = siblings.iter().any(|other| other.ttl.zip(set.ttl).is_some_and(|(one, other)| one != other));
            differs.then_some("as weighted sets must contain the same TTL")
        }
        "MultiValueAnswer" => (set.values.len() != 1 || set.kind == "CNAME")
            .then_some("as a multivalue answer has one value and no CNAME"),
        _ => siblings.iter().any(|other| policy(other) == policy(set)).then_some("as a set for that exists already"),
    }
}
