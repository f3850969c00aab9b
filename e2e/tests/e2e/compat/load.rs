//! What goes on beside the switches: objects that keep changing, and a client that keeps asking.

use std::{
    net::SocketAddr,
    slice,
    sync::{
        Arc, Mutex, MutexGuard,
        mpsc::{self, RecvTimeoutError, Sender},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use nameplate_e2e::{Kube, Object, ResponseCode, dns, eventually};

use super::names::{self, Case, RecordSet};

/// No load lasts longer than this, even if the test hangs.
const LIMIT: Duration = Duration::from_mins(30);
/// How many steps after its creation a churned object is changed, and how many after its creation it is deleted.
const CHANGED_AFTER: u16 = 5;
const DELETED_AFTER: u16 = 10;

/// A thread that takes one step after another on some state, until it is dropped.
struct Worker<T> {
    state: Arc<Mutex<T>>,
    running: Option<(Sender<()>, JoinHandle<()>)>,
}

impl<T: Send + 'static> Worker<T> {
    fn start(state: T, pace: Duration, step: impl Fn(&mut T) + Send + 'static) -> Self {
        let state = Arc::new(Mutex::new(state));
        let (shared, (sender, receiver), since) = (state.clone(), mpsc::channel(), Instant::now());
        let thread = thread::spawn(move || {
            while receiver.recv_timeout(pace) == Err(RecvTimeoutError::Timeout) {
                // The lock is poisoned if the test failed during a pause, and it has then said why.
                let Ok(mut state) = shared.lock() else { return };
                assert!(since.elapsed() < LIMIT, "the load has run for {LIMIT:?}");
                step(&mut state);
            }
        });
        Self { state, running: Some((sender, thread)) }
    }

    /// Keeps the worker between two steps. If a step has failed, so does this.
    #[track_caller]
    fn pause(&self) -> MutexGuard<'_, T> {
        self.state.lock().expect("the load has failed; its own panic says why")
    }
}

impl<T> Drop for Worker<T> {
    fn drop(&mut self) {
        let (sender, thread) = self.running.take().unwrap();
        drop(sender);
        assert!(thread.join().is_ok() || thread::panicking(), "the load has failed; its own panic says why");
    }
}

/// In each step, creates one object, changes an earlier one and deletes a still earlier one.
pub struct Churn(Worker<Steps>);

/// How many steps the churn has taken.
#[derive(Clone, Copy, Default)]
pub struct Steps(pub u16);

impl Churn {
    pub fn start(kube: &Kube) -> Self {
        let kube = kube.clone();
        Self(Worker::start(Steps(0), Duration::from_millis(100), move |Steps(step)| {
            kube.put(names::churned(*step, false).objects);
            if let Some(number) = step.checked_sub(CHANGED_AFTER) {
                kube.put(names::churned(number, true).objects);
            }
            if let Some(number) = step.checked_sub(DELETED_AFTER) {
                names::churned(number, true).objects.iter().for_each(|object| kube.delete(&path(object)));
            }
            *step += 1;
        }))
    }

    /// Holds the churn still for as long as the guard lives.
    pub fn pause(&self) -> MutexGuard<'_, Steps> {
        self.0.pause()
    }

    /// Waits until objects that are made after this call have been changed and deleted, one of each kind.
    pub fn await_turnover(&self) {
        let goal = self.pause().0 + DELETED_AFTER + CHANGED_AFTER;
        eventually("the churn to go on", || self.pause().0, |steps| *steps >= goal);
    }

    /// Ends the churn, and leaves the objects that exist.
    pub fn stop(self) -> Steps {
        let state = self.0.state.clone();
        drop(self);
        *state.lock().unwrap()
    }
}

impl Steps {
    /// The churned objects that exist.
    pub fn present(self) -> impl Iterator<Item = Case> {
        let numbers = self.0.saturating_sub(DELETED_AFTER)..self.0;
        numbers.map(move |number| names::churned(number, number + CHANGED_AFTER < self.0))
    }

    /// Those that have been deleted.
    pub fn deleted(self) -> impl Iterator<Item = Case> {
        (0..self.0.saturating_sub(DELETED_AFTER)).map(|number| names::churned(number, true))
    }
}

/// The object's `KIND/NAME`.
pub fn path(object: &Object) -> String {
    format!("{}/{}", object.0["kind"].as_str().unwrap(), object.0["metadata"]["name"].as_str().unwrap())
}

/// Asks for every steady name again and again, and fails at the first answer that is missing, empty or wrong.
pub struct Client(Worker<Questions>);

#[derive(Default)]
pub struct Questions {
    pub records: Vec<RecordSet>,
    /// The replicas that a Service would route to. Each is asked for the built-in names.
    pub replicas: Vec<SocketAddr>,
    pub answers: usize,
    rounds: usize,
}

impl Client {
    pub fn start(bind: SocketAddr) -> Self {
        Self(Worker::start(Questions::default(), Duration::from_millis(20), move |questions| {
            for set in &questions.records {
                for server in if set.is_remote() { slice::from_ref(&bind) } else { &questions.replicas } {
                    let answer = dns::query(*server, &set.name.replace('*', "any"), set.kind);
                    let is_right = answer.code == ResponseCode::NoError && answer.values == set.values;
                    assert!(is_right, "{server} answered {answer:?} in place of {set:?}");
                    questions.answers += 1;
                }
            }
            questions.rounds += 1;
        }))
    }

    /// What the client asks, and whom. It asks nothing for as long as the guard lives.
    #[track_caller]
    pub fn questions(&self) -> MutexGuard<'_, Questions> {
        self.0.pause()
    }

    /// Waits until every question has been asked once more.
    #[track_caller]
    pub fn await_round(&self) {
        let before = self.questions().rounds;
        eventually("the client to go on", || self.questions().rounds, |rounds| *rounds > before);
    }
}
