//! The leader's task for one zone: it makes a remote zone follow the index, and keeps the zone's part of the ledger.
//!
//! Each zone has a task and a connection of its own, so a dead zone delays no other.

mod agenda;
mod batch;
pub(crate) mod brake;
mod survey;
#[cfg(test)]
mod tests;

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use nameplate_intent::{
    Config, Fqdn,
    config::Zone,
    ledger::{Deletion, DeletionState},
};
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use self::{agenda::Agenda, survey::Survey};
use crate::{
    backoff::Backoff,
    index::Shared,
    ledger::{self, Book, Digests, Store},
    metrics::Metrics,
    plan::Planner,
    provider::{self, ErrorKind, Fence, Provider},
    status::{Problem, Reason},
};

/// Unix time in milliseconds.
type Millis = u64;

const RETRY: Backoff = Backoff::new(Duration::from_millis(250), Duration::from_secs(15));
/// A fault that may pass by itself is not reported on objects until it has lasted this long.
const PATIENCE: Duration = Duration::from_secs(2);

/// What one zone's task works with.
#[derive(Clone)]
pub struct Task {
    pub config: Arc<Config>,
    /// An index into [`Config::zones`].
    pub zone: usize,
    pub owner: String,
    pub index: Shared,
    pub store: Arc<dyn Store>,
    pub fence: Fence,
    pub metrics: Metrics,
}

/// Why a zone's work has stopped for now.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Provider(#[from] provider::Error),
    #[error(transparent)]
    Ledger(#[from] ledger::Error),
}

/// The state of a remote zone's task. It reads no clock: [`Publisher::step`] is told the time.
struct Publisher {
    task: Task,
    provider: Box<dyn Provider>,
    planner: Planner,
    book: Book,
    agenda: Agenda,
    survey: Survey,
}

/// Tells the log and the zone's objects about faults, each once.
struct Health<'a> {
    task: &'a Task,
    since: Option<Instant>,
    /// The kind of fault that was reported: the provider's, or `None` for the ledger's.
    #[expect(clippy::option_option, reason = "nothing reported, or a fault that is not the provider's")]
    reported: Option<Option<ErrorKind>>,
    backoff: Backoff,
}

impl Task {
    fn config(&self) -> &Zone {
        &self.config.zones[self.zone]
    }

    /// Publishes to a remote zone until it is dropped.
    pub async fn publish(self, provider: Box<dyn Provider>) -> Infallible {
        // Wall time for the ledger, but moved by the monotonic clock, so that no step of the other cuts a grace short.
        let (epoch, started) = (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), Instant::now());
        let now = || millis(epoch + started.elapsed());
        let mut health = Health::new(&self);
        let book = self.load(&mut health).await;
        let mut publisher = Publisher::new(self.clone(), provider, book, now());
        let bell = self.index.lock().zones[self.zone].changed.bell();
        loop {
            if let Err(fault) = publisher.step(now()).await {
                health.fail(&fault).await;
                continue;
            }
            match publisher.survey.error.clone() {
                Some(error) => health.report(&error.into()),
                None => health.recover(),
            }
            let wait =
                publisher.next_step().map_or(Duration::MAX, |at| Duration::from_millis(at.saturating_sub(now())));
            if wait.is_zero() {
                tokio::task::yield_now().await;
            } else {
                let _ = timeout(wait, bell.notified()).await;
            }
        }
    }

    /// Records the holders of a built-in zone, for admission and for the other replicas, until it is dropped.
    pub async fn record_holders(self) -> Infallible {
        let mut health = Health::new(&self);
        let mut book = self.load(&mut health).await;
        let (bell, mut names) = {
            let zone = &self.index.lock().zones[self.zone];
            let recorded = book.entries().map(|(name, _)| name);
            (zone.changed.bell(), recorded.chain(zone.entries().keys()).cloned().collect::<Vec<Fqdn>>())
        };
        loop {
            {
                let zone = &mut self.index.lock().zones[self.zone];
                book.notice(std::mem::take(&mut zone.pages));
                for name in names.drain(..).chain(zone.changed.take().into_keys()) {
                    match zone.entries().get(&name) {
                        Some(entry) => book.set(&name, entry.clone()),
                        None => book.remove(&name),
                    }
                }
            }
            match self.save(&mut book).await {
                Ok(()) => {
                    health.recover();
                    bell.notified().await;
                }
                Err(fault) => health.fail(&fault).await,
            }
        }
    }

    async fn load(&self, health: &mut Health<'_>) -> Book {
        let zone = self.config();
        let read = || async {
            let mut book = Book::load(&*self.store, zone, Digests::new(&self.config, zone, &self.owner)).await?;
            if !zone.is_builtin() {
                book.inherit(&*self.store, &self.config, &zone.name).await?;
            }
            Ok::<_, ledger::Error>(book)
        };
        loop {
            match read().await {
                Ok(book) => return book,
                Err(error) => health.fail(&error.into()).await,
            }
        }
    }

    async fn save(&self, book: &mut Book) -> Result<(), Fault> {
        self.metrics.wrote("ledger", book.save(&*self.store, &self.fence).await?);
        Ok(())
    }
}

impl Publisher {
    fn new(task: Task, provider: Box<dyn Provider>, mut book: Book, now: Millis) -> Self {
        // A name that is unwanted at the first look under a new config may be that config's doing.
        for name in std::mem::take(&mut book.reconfigured) {
            book.edit(&name, |entry| {
                let wanted = task.index.lock().zones[task.zone].wanted(&name, entry.holder.as_ref());
                if wanted.records.is_empty() {
                    entry.deletion.get_or_insert(Deletion { state: DeletionState::HeldByConfig, at: now });
                }
            });
        }
        let planner = Planner::new(task.config(), &task.owner);
        Self { task, provider, planner, book, agenda: Agenda::default(), survey: Survey::new(now) }
    }

    /// Does one round: takes in what changed, and settles one batch of names. What fails is queued again.
    async fn step(&mut self, now: Millis) -> Result<(), Fault> {
        let result = self.work(now).await;
        self.task.index.lock().zones[self.task.zone].tally = self.agenda.tally();
        result
    }

    async fn work(&mut self, now: Millis) -> Result<(), Fault> {
        self.take_news();
        self.survey(now).await?;
        self.settle_batch(now).await?;
        self.task.save(&mut self.book).await?;
        self.book.approved.drain(..).for_each(|name| self.agenda.hurry(&name));
        Ok(())
    }

    fn take_news(&mut self) {
        let zone = &mut self.task.index.lock().zones[self.task.zone];
        self.book.notice(std::mem::take(&mut zone.pages));
        for (name, since) in zone.changed.take() {
            self.agenda.changed(&name, since);
        }
    }

    /// When there is work to do if nothing changes.
    fn next_step(&self) -> Option<Millis> {
        self.agenda.next().into_iter().chain(self.survey.at).min()
    }
}

impl<'a> Health<'a> {
    fn new(task: &'a Task) -> Self {
        Self { task, since: None, reported: None, backoff: RETRY }
    }

    /// Reports the fault, and waits before the next try.
    async fn fail(&mut self, fault: &Fault) {
        self.report(fault);
        sleep(self.backoff.next()).await;
    }

    fn report(&mut self, fault: &Fault) {
        let kind = if let Fault::Provider(error) = fault { Some(error.kind) } else { None };
        let lasts = self.since.get_or_insert_with(Instant::now).elapsed() >= PATIENCE;
        if self.reported != Some(kind) && (lasts || matches!(kind, Some(ErrorKind::Denied | ErrorKind::WrongZone))) {
            let zone = self.task.config().id();
            warn!(zone, error = %fault, "the zone is unavailable; retrying");
            let problem = Problem::new(Reason::ZoneUnavailable, format_args!("zone {zone}: {fault}"));
            self.task.index.lock().set_fault(self.task.zone, Some(problem));
            self.reported = Some(kind);
        }
    }

    fn recover(&mut self) {
        if self.reported.is_some() {
            info!(zone = self.task.config().id(), "the zone works again");
            self.task.index.lock().set_fault(self.task.zone, None);
        }
        *self = Self::new(self.task);
    }
}

fn millis(duration: Duration) -> Millis {
    duration.as_millis().try_into().unwrap_or(Millis::MAX)
}

fn after(now: Millis, wait: Duration) -> Millis {
    now.saturating_add(millis(wait))
}
