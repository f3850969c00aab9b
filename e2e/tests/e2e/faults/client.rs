//! The client that keeps applying and resolving, and notes each breach of an invariant.

mod writes;

use std::{
    net::SocketAddr,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use fastrand::Rng;
use nameplate_e2e::{Kube, RecordType, ResponseCode, dns, eventually};

pub use self::writes::{MEMBERS, Writer, balancer};
use super::{
    model::{Kind, Slot},
    world::{BUILTIN_ZONE, FOREIGN},
};

/// The pause of each of the client's loops.
const PACE: Duration = Duration::from_millis(300);

pub struct Client {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

struct Shared {
    /// Whoever holds this lock pauses the writes, with none half made.
    writer: Mutex<Writer>,
    /// A mutex is not fair, so the loop stands back for those who wait.
    waiting: AtomicUsize,
    notes: Arc<Notes>,
    stop: AtomicBool,
}

/// What the client's threads know together.
#[derive(Default)]
pub struct Notes {
    slots: Mutex<Vec<Slot>>,
    breaches: Mutex<Vec<String>>,
    /// For a fault under which admission may fail by design.
    pub admission: Waiver,
    /// For a fault that itself changes the zone.
    pub zone: Waiver,
    writes: AtomicUsize,
    reviews: AtomicUsize,
    answers: AtomicUsize,
    unanswered: AtomicUsize,
}

/// Suspends one check. The count is odd while it does.
#[derive(Default)]
pub struct Waiver(AtomicUsize);

impl Waiver {
    pub fn during(&self, fault: impl FnOnce()) {
        self.0.fetch_add(1, SeqCst);
        fault();
        self.0.fetch_add(1, SeqCst);
    }

    /// Makes a request, and says whether its outcome counts: no part of it fell under the waiver.
    fn observe<T>(&self, request: impl FnOnce() -> T) -> (T, bool) {
        let before = self.0.load(SeqCst);
        (request(), before.is_multiple_of(2) && self.0.load(SeqCst) == before)
    }
}

impl Client {
    /// Makes the client's objects. Nothing goes on until [`begin`](Self::begin).
    pub fn new(kube: &Kube, seed: u64) -> Self {
        let notes = Arc::<Notes>::default();
        let writer = Mutex::new(Writer::new(kube.clone(), Rng::with_seed(seed), notes.clone()));
        Self { shared: Arc::new(Shared { writer, waiting: 0.into(), notes, stop: false.into() }), threads: Vec::new() }
    }

    pub fn begin(&mut self, kube: &Kube, remote: SocketAddr, builtin: SocketAddr) {
        let kube = kube.clone();
        self.repeat(|shared| {
            if shared.waiting.load(SeqCst) == 0 {
                lock(&shared.writer).change_something();
            }
        });
        self.repeat(move |shared| writes::review(&kube, &shared.notes));
        self.repeat(move |shared| shared.notes.resolve_remote(remote));
        self.repeat(move |shared| shared.notes.resolve_builtin(builtin));
    }

    fn repeat(&mut self, round: impl Fn(&Shared) + Send + 'static) {
        let shared = self.shared.clone();
        self.threads.push(thread::spawn(move || {
            while !shared.stop.load(SeqCst) {
                round(&shared);
                thread::sleep(PACE);
            }
        }));
    }

    pub fn notes(&self) -> &Notes {
        &self.shared.notes
    }

    /// Stops the writes, but not the checks, for as long as the guard lives.
    pub fn pause(&self) -> MutexGuard<'_, Writer> {
        self.shared.waiting.fetch_add(1, SeqCst);
        let writer = lock(&self.shared.writer);
        self.shared.waiting.fetch_sub(1, SeqCst);
        writer
    }

    /// Waits until `count` more changes have been made.
    #[track_caller]
    pub fn await_writes(&self, count: usize) {
        let read = || self.notes().writes.load(SeqCst);
        let before = read();
        eventually("the client's writes", read, |writes| *writes >= before + count);
    }

    #[track_caller]
    pub fn assert_no_breach(&self) {
        assert!(self.threads.iter().all(|thread| !thread.is_finished()), "a thread of the client has died");
        let breaches = lock(&self.notes().breaches).clone();
        assert!(breaches.is_empty(), "{} breaches, first {:#?}", breaches.len(), &breaches[..breaches.len().min(8)]);
    }

    pub fn tally(&self) -> String {
        let Notes { writes, reviews, answers, unanswered, .. } = self.notes();
        format!("{writes:?} changes, {reviews:?} pods stamped, {answers:?} answers checked, {unanswered:?} not given")
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.shared.stop.store(true, SeqCst);
        for thread in self.threads.drain(..) {
            thread.join().ok();
        }
    }
}

impl Notes {
    pub fn slots(&self) -> MutexGuard<'_, Vec<Slot>> {
        lock(&self.slots)
    }

    fn breach(&self, text: String) {
        let mut breaches = lock(&self.breaches);
        if !breaches.contains(&text) {
            println!("BREACH: {text}");
            breaches.push(text);
        }
    }

    fn resolve_remote(&self, server: SocketAddr) {
        for (at, Slot { name, .. }) in self.snapshot() {
            let (values, counts) = self.zone.observe(|| self.ask(server, &name, RecordType::A));
            if let Some(Err(why)) = values.filter(|_| counts).map(|values| self.slots()[at].judge_remote(&values)) {
                self.breach(format!("{name} in BIND: {why}"));
            }
        }
        for (name, kind, value) in FOREIGN {
            if let Some(values) = self.ask(server, name, kind).filter(|values| *values != [value]) {
                self.breach(format!("{name} {kind} is not ours, and changed to {values:?}"));
            }
        }
    }

    fn resolve_builtin(&self, server: SocketAddr) {
        for (at, slot) in self.snapshot().filter(|(_, slot)| slot.kind == Kind::Steady) {
            let name = format!("{}.{BUILTIN_ZONE}", slot.object);
            let Some(values) = self.ask(server, &name, RecordType::A) else { return };
            if let Err(why) = self.slots()[at].judge_builtin(&values) {
                self.breach(format!("{name}: {why}"));
            }
        }
    }

    fn snapshot(&self) -> impl Iterator<Item = (usize, Slot)> + use<> {
        self.slots().clone().into_iter().enumerate()
    }

    /// A server that is down or fails says nothing about a name, and a resolver would not cache it.
    fn ask(&self, server: SocketAddr, name: &str, kind: RecordType) -> Option<Vec<String>> {
        let answer = dns::try_query(server, name, kind).ok();
        let answer = answer.filter(|answer| matches!(answer.code, ResponseCode::NoError | ResponseCode::NXDomain));
        if answer.is_some() { &self.answers } else { &self.unanswered }.fetch_add(1, SeqCst);
        answer.map(|answer| answer.values)
    }
}

/// A step that fails while it has paused the client has failed the test already.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
