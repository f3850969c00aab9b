//! Repeats the warnings of pods on their top owner, such as a Deployment, once for all of them.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use nameplate_core::{
    id::{Id, Owner},
    problem::Printed,
};
use nameplate_k8s::{event::About, workload};
use parking_lot::Mutex;
use tokio::{sync::Notify, time::sleep};
use tracing::warn;

use super::{event::Notes, event_queue::EventQueue};
use crate::{
    fair_queue::FairQueue,
    schedule::{Schedule, until},
};

/// For how long changes to an owner's pods are gathered, so that a rollout does not make an Event for each pod.
const SETTLE_TIME: Duration = Duration::from_secs(2);
/// The rest after looking up a top owner.
const PACE: Duration = Duration::from_millis(20);
const RETRY: Duration = Duration::from_secs(30);

/// The pods that have warnings, by their owners.
#[derive(Default)]
pub struct Workloads {
    pods: Mutex<Pods>,
    notify: Notify,
}

#[derive(Default)]
struct Pods {
    /// Each pod's own owner, and its warnings in words that do not name it.
    by_id: HashMap<Id, (Arc<Owner>, Vec<Printed>)>,
    /// For each such owner, how many of its pods have each warning.
    counts: HashMap<Arc<Owner>, BTreeMap<Printed, usize>>,
    changed: Schedule<Arc<Owner>>,
}

/// What one pod's warning says of the workload. A short name such as `db` may be a word of the message too, and stays.
fn generalise(pod: &str, warning: &Printed) -> Printed {
    let message = if pod.contains('-') { warning.message.replace(pod, "{pod}") } else { warning.message.to_string() };
    Printed { reason: warning.reason, message: format!("in one or more of its pods: {message}").into() }
}

impl Workloads {
    /// Takes the present warnings of an object, which count if it is a pod with an `owner`.
    pub fn offer(&self, id: &Id, owner: Option<&Arc<Owner>>, warnings: &[Printed]) {
        let general = || warnings.iter().map(|warning| generalise(&id.key.name, warning)).collect();
        let new = owner.filter(|_| !warnings.is_empty()).map(|owner| (owner.clone(), general()));
        if self.pods.lock().put(id, new) {
            self.notify.notify_one();
        }
    }

    /// Passes each change on to the Events. Runs until it is dropped.
    pub async fn tell(&self, client: &kube::Client, events: &EventQueue) -> Infallible {
        let mut due = FairQueue::<Arc<Owner>>::default();
        let (mut tops, mut below) = (HashMap::<_, Arc<Owner>>::new(), HashMap::<_, HashSet<_>>::new());
        loop {
            let next = {
                let mut pods = self.pods.lock();
                while let Some(owner) = pods.changed.pop(Instant::now()) {
                    due.push(&owner.key.namespace.clone(), owner);
                }
                pods.changed.next()
            };
            let Some(owner) = due.pop() else {
                tokio::select! {
                    () = self.notify.notified() => {}
                    () = until(next) => {}
                }
                continue;
            };
            let has_warnings = self.pods.lock().counts.contains_key(&owner);
            if has_warnings && !tops.contains_key(&owner) {
                match tokio::join!(workload::top(client, owner.clone()), sleep(PACE)).0 {
                    Ok(top) => drop(tops.insert(owner.clone(), top)),
                    Err(error) => {
                        warn!(%owner, %error, "cannot find the top owner, for its Event; retrying");
                        self.pods.lock().changed.add(owner.clone(), Instant::now() + RETRY);
                    }
                }
            }
            let Some(top) = tops.get(&owner).cloned() else { continue };
            let owners = below.entry(top.clone()).or_default();
            if has_warnings {
                owners.insert(owner);
            } else {
                owners.remove(&owner);
                tops.remove(&owner);
            }
            let notes = Notes::of_workload(&top.uid, self.pods.lock().summary(owners.iter()));
            if owners.is_empty() {
                below.remove(&top);
            }
            events.offer(&About::Workload(top), Some(notes));
        }
    }
}

impl Pods {
    /// Stores a pod's warnings, and says whether they have changed.
    fn put(&mut self, id: &Id, new: Option<(Arc<Owner>, Vec<Printed>)>) -> bool {
        if self.by_id.get(id) == new.as_ref() {
            return false;
        }
        for (is_new, (owner, warnings)) in [(false, self.by_id.remove(id)), (true, new.clone())]
            .into_iter()
            .filter_map(|(is_new, it)| Some((is_new, it?)))
        {
            let counts = self.counts.entry(owner.clone()).or_default();
            for warning in warnings {
                let count = counts.remove(&warning).unwrap_or_default();
                let count = if is_new { count + 1 } else { count.saturating_sub(1) };
                counts.extend((count > 0).then_some((warning, count)));
            }
            if counts.is_empty() {
                self.counts.remove(&owner);
            }
            self.changed.add(owner, Instant::now() + SETTLE_TIME);
        }
        self.by_id.extend(new.map(|new| (id.clone(), new)));
        true
    }

    /// One warning for each reason among these owners' pods: the first in order, so that every leader picks the same.
    fn summary<'a>(&self, owners: impl Iterator<Item = &'a Arc<Owner>>) -> Vec<Printed> {
        let mut warnings: Vec<_> = owners.filter_map(|owner| self.counts.get(owner)).flat_map(BTreeMap::keys).collect();
        warnings.sort();
        warnings.dedup_by_key(|warning| warning.reason);
        warnings.into_iter().cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use nameplate_core::{id::Key, problem::Reason};
    use nameplate_intent::Kind;

    use super::*;

    #[test]
    fn a_workload_has_one_warning_for_each_reason_for_as_long_as_any_pod_has_it() {
        let owner = Arc::new(Owner::workload("apps/v1", "ReplicaSet", Key::new("ns", "web"), "1").unwrap());
        let workloads = Workloads::default();
        let offer = |pod: &str, warnings: &[(Reason, &str)]| {
            let warnings: Vec<_> =
                warnings.iter().map(|&(reason, text)| Printed { reason, message: text.into() }).collect();
            workloads.offer(&Key::new("ns", pod).of(Kind::Pod), Some(&owner), &warnings);
            let summary = workloads.pods.lock().summary([&owner].into_iter());
            summary.iter().map(|it| it.message.replace("in one or more of its pods: ", "")).collect::<Vec<_>>()
        };
        assert_eq!(
            offer("web-b", &[(Reason::Unstamped, "asks for web-b"), (Reason::NameTaken, "n2")]),
            ["n2", "asks for {pod}"]
        );
        assert_eq!(
            offer("web-a", &[(Reason::Unstamped, "asks for web-a"), (Reason::NameTaken, "n1")]),
            ["n1", "asks for {pod}"]
        );
        assert_eq!(offer("web-a", &[]), ["n2", "asks for {pod}"]);
        assert_eq!(offer("web-b", &[]), [""; 0]);
        assert!(workloads.pods.lock().counts.is_empty() && workloads.pods.lock().by_id.is_empty());
    }
}
