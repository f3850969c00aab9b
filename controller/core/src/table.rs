//! The records of one zone, in memory.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
};

use nameplate_intent::Fqdn;

use crate::record::{self, Records, Value};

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
}

/// One name.
#[derive(Debug, Default)]
pub struct Node {
    /// The TTL of all its records.
    pub ttl: u32,
    /// Its records' data: sorted, each with the number of endpoints that give it.
    pub values: Vec<(Value, u32)>,
    /// How many nodes are one label below it, plus one for each [`Table::pin`]. With any, it exists even without records.
    children: u32,
}

impl Table {
    /// A zone with no records.
    pub fn new(apex: Fqdn) -> Self {
        let shards = std::iter::repeat_with(HashMap::new).take(SHARDS).collect();
        let mut table = Self { apex, shards, hasher: RandomState::new(), len: 0 };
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
        self.shards.iter().flatten().filter(|(_, node)| !node.values.is_empty()).map(|(name, _)| name)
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

    /// Replaces all of a name's records.
    pub fn set(&mut self, name: &Fqdn, records: &Records) {
        self.edit(name, &mut |node| {
            node.ttl = records.values().map(|set| set.ttl).min().unwrap_or_default();
            node.values = records.values().flat_map(|set| &set.values).map(|value| (value.clone(), 1)).collect();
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
        let was_named = !node.values.is_empty();
        change(node);
        let is_named = !node.values.is_empty();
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
        record::records(self.values.iter().map(|(value, _)| value.clone()), self.ttl)
    }

    /// Whether one of its records has this data.
    pub fn contains(&self, value: &Value) -> bool {
        self.position(value).is_ok()
    }

    fn position(&self, value: &Value) -> Result<usize, usize> {
        self.values.binary_search_by(|(other, _)| other.cmp(value))
    }
}
