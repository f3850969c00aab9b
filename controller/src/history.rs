//! The leader's memory of recent changes to DNS, and their lines in the log.

use std::collections::{BTreeMap, HashMap, VecDeque};

use nameplate_core::{
    history::{self, Cause, Line, Made, Set},
    time::{Millis, rfc3339},
};
use nameplate_intent::{Fqdn, config::Zone};
use tracing::{debug, info, warn};

/// The bytes for ordinary names, and for those of headless Services, which follow every pod and would push out the rest.
const ROOM: [usize; 2] = [3 << 19, 1 << 19];

#[derive(Debug)]
pub struct History {
    memories: [Memory; 2],
    count: u64,
}

/// Lines by namespace. The namespace that takes most room gives way first, so a busy one costs no other its past.
#[derive(Debug)]
struct Memory {
    namespaces: HashMap<String, Lines>,
    free: isize,
    /// No line after this time is missing.
    since: Millis,
}

#[derive(Debug, Default)]
struct Lines {
    kept: VecDeque<Kept>,
    bytes: usize,
}

#[derive(Debug)]
struct Kept {
    /// Its place among all lines. Two may have one time, and the clock may be set back.
    number: u64,
    at: Millis,
    name: Fqdn,
    /// The [`Line`] in JSON, which takes a third of the room.
    line: Box<str>,
}

impl Kept {
    fn bytes(&self) -> usize {
        size_of::<Self>() + self.line.len()
    }
}

impl History {
    pub fn new(since: Millis) -> Self {
        let memory = |room: usize| Memory { namespaces: HashMap::new(), free: room.cast_signed(), since };
        Self { memories: ROOM.map(memory), count: 0 }
    }

    /// Remembers a change, and gives its line.
    pub fn record(&mut self, zone: &Zone, made: &Made, at: Millis) -> Line {
        let (line, name) = (Line::new(zone.id(), made, at), made.key.name().clone());
        let memory = &mut self.memories[usize::from(zone.reserves(&name))];
        self.count += 1;
        let kept = Kept { number: self.count, at, name, line: serde_json::to_string(&line).unwrap_or_default().into() };
        let lines = memory.namespaces.entry(made.namespace.clone().unwrap_or_default()).or_default();
        lines.bytes += kept.bytes();
        memory.free -= kept.bytes().cast_signed();
        lines.kept.push_back(kept);
        while memory.free < 0 && memory.forget_some().is_some() {}
        line
    }

    /// The lines of `name`. With a namespace, only those that concern it, without the objects of any other.
    pub fn of(&self, name: &Fqdn, is_headless: bool, namespace: Option<&str>) -> history::History {
        let all = self.memories.iter().flat_map(|memory| &memory.namespaces);
        let all = all.flat_map(|(holder, lines)| lines.kept.iter().map(move |kept| (holder, kept)));
        let mut found: Vec<_> = all.filter(|(_, kept)| kept.name == *name).collect();
        found.sort_by_key(|(_, kept)| kept.number);
        let changes = found.into_iter().filter_map(|(holder, kept)| {
            let mut line: Line = serde_json::from_str(&kept.line).ok()?;
            let Some(namespace) = namespace else { return Some(line) };
            line.objects.retain(|object| object.contains(&format!(" {namespace}/")));
            (holder == namespace || !line.objects.is_empty()).then_some(line)
        });
        history::History { since: rfc3339(self.memories[usize::from(is_headless)].since), changes: changes.collect() }
    }
}

impl Memory {
    /// Drops several lines at once, so that the search for the largest namespace is rare.
    fn forget_some(&mut self) -> Option<()> {
        let (namespace, lines) = self.namespaces.iter_mut().max_by_key(|(_, lines)| lines.bytes)?;
        for kept in lines.kept.drain(..lines.kept.len().div_ceil(16)) {
            lines.bytes -= kept.bytes();
            self.free += kept.bytes().cast_signed();
            self.since = self.since.max(kept.at);
        }
        if lines.kept.is_empty() {
            let namespace = namespace.clone();
            self.namespaces.remove(&namespace);
        } else if lines.kept.capacity() > 2 * lines.kept.len() {
            lines.kept.shrink_to_fit();
        }
        Some(())
    }
}

/// Writes a change's line to the log. `what` is its message, and `from` the owner that the name was adopted from.
pub fn log(zone: &Zone, made: &Made, line: &Line, what: &str, from: Option<&str>) {
    let values = |side: &BTreeMap<String, Set>| {
        side.values().flat_map(|set| &set.values).map(String::as_str).collect::<Vec<_>>().join(" ")
    };
    let ttl = |side: &BTreeMap<String, Set>| side.values().find_map(|set| set.ttl);
    macro_rules! tell {
        ($level:ident) => {
            $level!(
                zone = line.zone, name = %made.key, values = values(&line.new), ttl = ttl(&line.new),
                old = values(&line.old), old_ttl = ttl(&line.old), omitted = Some(line.omitted).filter(|count| *count > 0),
                objects = line.objects.join(", "), cause = <&str>::from(line.cause), by = line.by, from, "{what}"
            )
        };
    }
    match line.cause {
        Cause::Repair => tell!(warn),
        // These only mirror cluster DNS, pod by pod, and would drown the rest.
        _ if zone.is_builtin() && zone.reserves(made.key.name()) => tell!(debug),
        _ => tell!(info),
    }
}

#[cfg(test)]
mod tests {
    use nameplate_core::{
        id::Key,
        testing::{key, name, records},
    };
    use nameplate_intent::{Config, Kind};

    use super::*;

    fn made(host: &str, namespaces: &[&str]) -> Made {
        Made {
            key: key(host),
            old: records(&[]),
            new: records(&["192.0.2.1"]),
            unchanged: 0,
            objects: namespaces.iter().map(|namespace| Key::new(namespace, "web").of(Kind::Service)).collect(),
            namespace: Some(namespaces[0].into()),
            cause: Cause::Object,
            by: None,
        }
    }

    #[test]
    fn a_busy_namespace_loses_its_own_oldest_lines_and_no_others() {
        let (mut history, zone) = (History::new(0), &Config::default().zones[0]);
        history.record(zone, &made("quiet.test", &["quiet"]), 1000);
        for at in 2..20_000 {
            history.record(zone, &made("busy.test", &["busy"]), at * 1000);
        }
        let busy = history.of(&name("busy.test"), false, None);
        assert!((1000..10_000).contains(&busy.changes.len()), "{}", busy.changes.len());
        assert_eq!(busy.since, rfc3339((19_999 - busy.changes.len() as u64) * 1000));
        assert!(history.memories[0].namespaces.values().map(|lines| lines.bytes).sum::<usize>() <= ROOM[0]);
        assert_eq!(history.of(&name("quiet.test"), false, None).changes.len(), 1);
    }

    #[test]
    fn a_namespace_sees_the_lines_that_concern_it_and_only_its_own_objects() {
        let (mut history, zone) = (History::new(0), &Config::default().zones[0]);
        history.record(zone, &made("a.test", &["shop"]), 1);
        history.record(zone, &made("a.test", &["shop", "guest"]), 2);
        let seen = |namespace| {
            let changes = history.of(&name("a.test"), false, namespace).changes;
            changes.iter().map(|line| line.objects.join(", ")).collect::<Vec<_>>()
        };
        assert_eq!(seen(None), ["Service shop/web", "Service guest/web, Service shop/web"]);
        assert_eq!(seen(Some("shop")), ["Service shop/web"; 2]);
        assert_eq!(seen(Some("guest")), ["Service guest/web"]);
        assert_eq!(seen(Some("hop")), [""; 0]);
    }
}
