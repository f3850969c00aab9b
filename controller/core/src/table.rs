//! The records of one zone, in memory.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
};

use nameplate_intent::{Fqdn, SetKey};

use crate::record::{self, RecordSet, Records, Type, Value};

/// A map that grows moves all its entries at once, and queries would wait for that. Each of many small maps is quick.
const SHARDS: usize = 256;

/// Names and their records. It also knows the empty non-terminals between the apex and those names.
#[derive(Debug)]
pub struct Table {
    apex: Fqdn,
    shards: Vec<HashMap<Fqdn, Node>>,
    /// Chooses a name's shard.
    hasher: RandomState,
    /// Nodes that have records.
    len: usize,
    /// Nodes that have NS records.
    delegations: usize,
}

/// One name.
#[derive(Debug, Default)]
pub struct Node {
    /// The TTL of its `values`.
    pub ttl: u32,
    /// Where it points: sorted, each with the number of endpoints that give it.
    pub values: Vec<(Value, u32)>,
    /// The sets that are answered just as they were written, each with its own TTL. Few names have any.
    written: Option<Box<Records>>,
    /// How many nodes are one label below it, plus one for each [`Table::pin`]. With any, it exists even without records.
    children: u32,
}

impl Table {
    /// A zone with no records.
    pub fn new(apex: Fqdn) -> Self {
        let shards = std::iter::repeat_with(HashMap::new).take(SHARDS).collect();
        let mut table = Self { apex, shards, hasher: RandomState::new(), len: 0, delegations: 0 };
        let shard = table.shard(table.apex.as_str());
        table.shards[shard].insert(table.apex.clone(), Node { children: 1, ..Node::default() });
        table
    }

    /// The zone's name.
    pub fn apex(&self) -> &Fqdn {
        &self.apex
    }

    /// How many names have records.
    pub fn count(&self) -> usize {
        self.len
    }

    /// The names that have records.
    pub fn names(&self) -> impl Iterator<Item = &Fqdn> {
        self.shards.iter().flatten().filter(|(_, node)| node.is_named()).map(|(name, _)| name)
    }

    /// The node of exactly this name.
    pub fn get(&self, name: &str) -> Option<&Node> {
        self.shards[self.shard(name)].get(name)
    }

    /// The node that answers for `name`: its own, or the wildcard of its closest encloser (RFC 4592, section 3.3.1).
    pub fn find(&self, name: &str) -> Option<&Node> {
        self.get(name).or_else(|| {
            let mut above = name.match_indices('.').map(|(dot, _)| &name[dot + 1..]);
            self.get(&format!("*.{}", above.find(|parent| self.get(parent).is_some())?))
        })
    }

    /// The highest name at or above `name` that has NS records, with those. The zone answers for nothing there.
    pub fn delegation<'a>(&self, name: &'a str) -> Option<(&'a str, &RecordSet)> {
        let name = Some(name).filter(|_| self.delegations > 0)?;
        let mut path = name.rmatch_indices('.').map(|(dot, _)| &name[dot + 1..]).chain([name]);
        path.find_map(|cut| Some((cut, self.get(cut)?.written(Type::Ns)?)))
    }

    /// Makes `name` exist for good, so that no wildcard above it answers for names below it.
    pub fn pin(&mut self, name: &Fqdn) {
        self.edit(name, &mut |node| node.children += 1);
    }

    /// Counts one more endpoint that gives `value`. Says whether the value is new.
    pub fn add(&mut self, name: &Fqdn, value: &Value, ttl: u32) -> bool {
        let mut is_new = false;
        self.edit(name, &mut |node| {
            node.ttl = ttl;
            match node.position(value) {
                Ok(at) => node.values[at].1 += 1,
                Err(at) => {
                    // Most names have one value, and a Vec would start with room for four.
                    node.values.reserve_exact(usize::from(node.values.is_empty()));
                    node.values.insert(at, (value.clone(), 1));
                    is_new = true;
                }
            }
        });
        is_new
    }

    /// Counts one endpoint fewer. Says whether the value is gone.
    pub fn remove(&mut self, name: &Fqdn, value: &Value) -> bool {
        let mut is_gone = false;
        self.edit(name, &mut |node| {
            let Ok(at) = node.position(value) else { return };
            node.values[at].1 -= 1;
            is_gone = node.values[at].1 == 0;
            if is_gone {
                node.values.remove(at);
            }
        });
        is_gone
    }

    /// Replaces the record sets of one key. With `shares_weight`, SRV records stand for endpoints with equal shares.
    pub fn set_key(&mut self, key: &SetKey, records: &Records, shares_weight: bool) {
        let (pointing, written): (Records, Records) = (records.clone().into_iter())
            .partition(|(kind, _)| key.is_plain() && (*kind != Type::Srv || shares_weight));
        let had_servers = self.get(key.name().as_str()).is_some_and(|node| node.written(Type::Ns).is_some());
        if key.kind() == Some(Type::Ns) {
            self.delegations = self.delegations + usize::from(!written.is_empty()) - usize::from(had_servers);
        }
        self.edit(key.name(), &mut |node| {
            let mut all = node.written.take().map(|all| *all).unwrap_or_default();
            all.retain(|kind, _| !key.types().contains(kind));
            all.extend(written.clone());
            node.written = (!all.is_empty()).then(|| Box::new(all));
            if key.is_plain() {
                node.ttl = pointing.values().map(|set| set.ttl).min().unwrap_or_default();
                node.values = pointing.values().flat_map(|set| &set.values).map(|value| (value.clone(), 1)).collect();
            }
        });
    }

    fn shard(&self, name: &str) -> usize {
        usize::from(self.hasher.hash_one(name).to_le_bytes()[0]) % SHARDS
    }

    /// Changes a node, and makes or prunes it and its ancestors.
    fn edit(&mut self, name: &Fqdn, change: &mut dyn FnMut(&mut Node)) {
        let shard = self.shard(name.as_str());
        let nodes = &mut self.shards[shard];
        let was_there = nodes.contains_key(name);
        let node = nodes.entry(name.clone()).or_default();
        let was_named = node.is_named();
        change(node);
        let is_named = node.is_named();
        let exists = is_named || node.children > 0;
        self.len = self.len + usize::from(is_named) - usize::from(was_named);
        if !exists {
            nodes.remove(name);
        }
        if let Some(parent) = (exists != was_there).then(|| name.parent()).flatten() {
            self.edit(&parent, &mut |parent| {
                parent.children = parent.children + u32::from(exists) - u32::from(was_there);
            });
        }
    }
}

impl Node {
    /// Its record sets.
    pub fn records(&self) -> Records {
        let mut records = record::records(self.values.iter().map(|(value, _)| value.clone()), self.ttl);
        records.extend(self.written_sets().map(|(kind, set)| (*kind, set.clone())));
        records
    }

    /// The sets that are answered just as they were written.
    pub fn written_sets(&self) -> impl Iterator<Item = (&Type, &RecordSet)> {
        self.written.iter().flat_map(|sets| &**sets)
    }

    fn written(&self, kind: Type) -> Option<&RecordSet> {
        self.written.as_ref()?.get(&kind)
    }

    fn is_named(&self) -> bool {
        !self.values.is_empty() || self.written.is_some()
    }

    /// Whether one of its records has this data.
    pub fn contains(&self, value: &Value) -> bool {
        self.position(value).is_ok()
    }

    fn position(&self, value: &Value) -> Result<usize, usize> {
        self.values.binary_search_by(|(other, _)| other.cmp(value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::name;

    /// Queries wait while a map grows, for as long as it takes to move its entries.
    #[test]
    fn no_new_name_moves_more_than_a_hundredth_of_the_table() {
        const NAMES: usize = 30_000;
        let (mut table, value) = (Table::new(name("test")), Value::A([192, 0, 2, 1].into()));
        let mut most_moved = 0;
        for number in 0..NAMES {
            let name = name(&format!("n{number}.test"));
            let shard = table.shard(name.as_str());
            let (held, room) = (table.shards[shard].len(), table.shards[shard].capacity());
            table.add(&name, &value, 5);
            if table.shards[shard].capacity() > room {
                most_moved = most_moved.max(held);
            }
        }
        assert_eq!(table.count(), NAMES);
        assert!((1..NAMES / 100).contains(&most_moved), "{most_moved}");
    }
}
