//! Writes conditions and Events: only on change, at a bounded rate, and for gated pods first.

use std::{
    collections::{BTreeSet, HashMap},
    convert::Infallible,
    time::{Duration, Instant},
};

use k8s_openapi::api::core::v1::{Event, Pod, Service};
use kube::{
    Api,
    api::{Patch, PatchParams, PostParams},
    core::Request,
};
use tokio::time::sleep_until;
use tracing::warn;

use super::{
    Writer,
    condition::{self, Update},
    event,
    schedule::{Schedule, until},
};
use crate::{
    api,
    backoff::Backoff,
    index::Subject,
    object::{Id, Kind},
    status::{Problem, Reason},
};

/// The least time between two writes.
const PACE: Duration = Duration::from_millis(10);
/// A state that objects pass through as they start is written only if it lasts this long.
const LINGER: Duration = Duration::from_secs(2);
const RETRY: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_mins(5));

#[derive(Default)]
struct Desk {
    gated: Schedule<Id>,
    others: Schedule<Id>,
    /// Only objects that have Events, that wait or fail, or whose condition we have changed, are in here.
    files: HashMap<Id, File>,
    last_write: Option<Instant>,
}

#[derive(Default)]
struct File {
    uid: Box<str>,
    /// What its Events say already.
    told: BTreeSet<Problem>,
    /// Since when it has been in a passing state.
    passing_since: Option<Instant>,
    backoff: Option<Backoff>,
    overwrite: Option<Overwrite>,
}

/// Our last write over an existing condition. Only another writer, such as a second release with other zones, makes
/// the same write necessary again. Each repeat waits longer, or the two would undo each other as fast as they can.
struct Overwrite {
    words: String,
    backoff: Backoff,
    not_before: Instant,
}

impl File {
    /// When `update` may be written, if it repeats the last.
    fn repeat_at(&self, subject: &Subject, update: &Update) -> Option<Instant> {
        let last = self.overwrite.as_ref().filter(|last| subject.condition.is_some() && last.words == update.words());
        last.map(|last| last.not_before)
    }

    fn wrote(&mut self, id: &Id, subject: &Subject, update: &Update) {
        let (words, last) = (update.words(), self.overwrite.take());
        if subject.condition.is_some() {
            let last = last.filter(|last| last.words == words);
            if last.is_some() {
                warn!(object = %id, "something else keeps changing the condition; does another release see this object?");
            }
            let mut backoff = last.map_or(RETRY, |last| last.backoff);
            let not_before = Instant::now() + backoff.next();
            self.overwrite = Some(Overwrite { words, backoff, not_before });
        }
    }
}

impl Writer {
    /// Runs until it is dropped.
    pub async fn keep_status(self) -> Infallible {
        let bell = self.index.lock().reports.bell();
        let mut desk = Desk::default();
        loop {
            {
                let mut index = self.index.lock();
                for (id, at) in index.reports.take() {
                    desk.add(index.is_gated(&id), id, at);
                }
            }
            let now = Instant::now();
            if let Some(id) = desk.gated.pop(now).or_else(|| desk.others.pop(now)) {
                self.visit(id, &mut desk).await;
                tokio::task::consume_budget().await;
            } else {
                tokio::select! {
                    () = bell.notified() => {}
                    () = until(desk.gated.next().into_iter().chain(desk.others.next()).min()) => {}
                }
            }
        }
    }

    async fn visit(&self, id: Id, desk: &mut Desk) {
        let file = desk.files.remove(&id);
        let Some(subject) = self.index.lock().subject(&id) else { return };
        let fresh = || File { uid: subject.meta.uid.clone(), ..File::default() };
        let mut file = file.filter(|file| file.uid == subject.meta.uid).unwrap_or_else(fresh);

        // A Service that is applied just after its pods is no reason for an Event either.
        let first = subject.report.problems.first().or(subject.report.unverified.first());
        let is_passing = first.is_some_and(|first| first.reason.is_passing() || first.reason == Reason::NoService);
        file.passing_since = is_passing.then(|| file.passing_since.unwrap_or_else(Instant::now));
        let repeat_at = condition::update(&subject).and_then(|update| file.repeat_at(&subject, &update));
        let wait = file.passing_since.map(|since| since + LINGER).max(repeat_at).filter(|end| *end > Instant::now());
        let again = match wait {
            Some(end) => Some(end),
            None => match self.write(&id, &subject, &mut file, desk).await {
                Ok(()) => file.backoff.take().and(None),
                Err(error) => {
                    if file.backoff.is_none() {
                        warn!(object = %id, %error, "cannot write the status; retrying");
                    }
                    Some(Instant::now() + file.backoff.get_or_insert(RETRY).next())
                }
            },
        };
        if again.is_some() || is_passing || !file.told.is_empty() || file.overwrite.is_some() {
            desk.files.insert(id.clone(), file);
        }
        if let Some(at) = again {
            desk.add(subject.gated, id, at);
        }
    }

    async fn write(&self, id: &Id, subject: &Subject, file: &mut File, desk: &mut Desk) -> Result<(), api::Error> {
        let mut result = Ok(());
        if let Some(update) = condition::update(subject)
            && desk.may_write(self).await
        {
            let patched = self.patch(id, &update, &subject.meta.version).await;
            if patched.is_ok() {
                file.wrote(id, subject, &update);
            }
            result = self.counted("condition", patched);
        }
        let notes = event::notes(id, subject);
        file.told.retain(|note| notes.contains(note));
        for note in notes {
            if !file.told.contains(&note) && desk.may_write(self).await {
                let event = event::event(id, &subject.meta.uid, &note, &self.instance);
                let namespace = event.metadata.namespace.as_deref().unwrap_or_default();
                let api = Api::<Event>::namespaced(self.client.clone(), namespace);
                self.counted("event", api::call(api.create(&PostParams::default(), &event)).await.map(drop))?;
                file.told.insert(note);
            }
        }
        result
    }

    async fn patch(&self, id: &Id, update: &Update, version: &str) -> Result<(), api::Error> {
        use kube::Resource;
        let namespace = Some(&*id.key.namespace);
        let url = if id.kind == Kind::Pod { Pod::url_path(&(), namespace) } else { Service::url_path(&(), namespace) };
        let params = PatchParams { field_manager: Some(api::MANAGER.into()), ..PatchParams::default() };
        let patch = Patch::Strategic(update.patch(version));
        api::call(async {
            let request = Request::new(url).patch_subresource("status", &id.key.name, &params, &patch);
            self.client.request_text(request.map_err(kube::Error::BuildRequest)?).await.map(drop)
        })
        .await
    }

    /// A conflict is no failure: the Event exists, or the object has changed and its watch will bring it here again.
    fn counted(&self, kind: &'static str, result: Result<(), api::Error>) -> Result<(), api::Error> {
        match result {
            Ok(()) => self.metrics.wrote(kind, 1),
            Err(error) if error.is_conflict() || error.is_not_found() => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

impl Desk {
    fn add(&mut self, is_gated: bool, id: Id, at: Instant) {
        if is_gated { &mut self.gated } else { &mut self.others }.add(id, at);
    }

    /// Waits for the next turn to write, and says whether the lease still allows it.
    async fn may_write(&mut self, writer: &Writer) -> bool {
        if let Some(last) = self.last_write {
            sleep_until((last + PACE).into()).await;
        }
        self.last_write = Some(Instant::now());
        writer.fence.check().is_ok()
    }
}
