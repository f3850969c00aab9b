//! The controller's tasks, and their lifetimes.

use std::{
    convert::Infallible,
    io,
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use nameplate_core::{backoff::Backoff, provider::Fence};
use nameplate_intent::{Config, Kind};
use nameplate_k8s::{
    lease::Elector,
    ledger::ConfigMaps,
    owner::owner,
    watch::{Relist, Watch},
};
use nameplate_server::Server;
use nameplate_sources::Index;
use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use tokio::{
    task::{JoinError, JoinSet},
    time::sleep,
};
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use crate::{
    backlog,
    builtin::authority,
    cluster_dns,
    follow::IndexSink,
    inquiry,
    metrics::Metrics,
    publish::{self, Task},
    repair::Repair,
    state::{Failure, Shared, State},
    threads::Threads,
    writeback::Writer,
};

/// For how long a leader that cannot follow the cluster leaves the Lease free for another replica.
const OFFER_TIME: Duration = Duration::from_secs(5);
/// If no other replica takes it, the leader goes on with what it can follow, and offers it again after this long.
const OFFER_PERIOD: Duration = Duration::from_mins(5);

/// Why a replica stops leading.
enum End {
    Lost,
    /// It cannot follow the cluster, for this cause.
    Unfit(String),
}

/// What a controller needs to know.
pub struct Options {
    /// The cluster. Its default namespace is the release's.
    pub client: kube::Client,
    /// The config.
    pub config: Config,
    /// Where the built-in DNS server listens, on UDP and TCP.
    pub dns: SocketAddr,
    /// This replica's name, for the Lease and for Events.
    pub name: String,
    /// For how long queries are still answered after the signal to stop, while Services learn that this replica goes.
    pub drain: Duration,
}

/// Why the controller cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The DNS port is not to be had.
    #[error("cannot listen on {0} (--dns)")]
    Listen(SocketAddr, #[source] io::Error),
    /// The DNS server stopped.
    #[error("the DNS server failed")]
    Dns(#[source] io::Error),
    /// The system gives no more threads.
    #[error("cannot start the zones' threads")]
    Threads(#[source] io::Error),
    /// A task panicked.
    #[error("a task died")]
    Task(#[source] JoinError),
    /// The default `owner` cannot be worked out.
    #[error("cannot read the namespace kube-system, whose UID makes the default owner: {0}")]
    Owner(String),
}

/// One replica of the controller.
pub struct Controller {
    client: kube::Client,
    evictions: kube::Client,
    config: Arc<Config>,
    name: String,
    drain: Duration,
    state: Shared,
    metrics: Metrics,
    threads: Threads,
    admin: Option<SocketAddr>,
    /// There is none without a built-in zone, so that no port is taken for nothing on the host's network.
    server: Option<Server>,
}

impl Controller {
    /// Takes the DNS port and registers the metrics.
    pub fn new(options: Options, registry: &mut Registry) -> Result<Self, Error> {
        let Options { client, config, dns, name, drain } = options;
        let bind = || {
            let server = Server::bind(dns)?;
            info!(address = %server.address()?, "serving DNS");
            Ok(server)
        };
        let server = config.zones.iter().any(nameplate_intent::config::Zone::is_builtin).then(bind).transpose();
        let server = server.map_err(|error| Error::Listen(dns, error))?;
        let config = Arc::new(config);
        let state = Arc::new(Mutex::new(State::new(&config, Index::new(config.clone()))));
        let metrics = Metrics::new(&state, registry);
        let threads = Threads::new(config.zones.len()).map_err(Error::Threads)?;
        Ok(Self {
            evictions: client.clone(),
            client,
            config,
            name,
            drain,
            state,
            metrics,
            threads,
            admin: None,
            server,
        })
    }

    /// Sends evictions through `client`, which should not retry by itself. A PodDisruptionBudget refuses with 429, and
    /// a client that retries on that hides the refusal and holds up every other repair.
    #[must_use]
    pub fn evicting_through(self, client: kube::Client) -> Self {
        Self { evictions: client, ..self }
    }

    /// The routes at which commands ask the leader, for the admin server at `address` to serve.
    pub fn inquiries(&mut self, address: SocketAddr) -> axum::Router {
        self.admin = Some(address).filter(|address| !address.ip().is_unspecified());
        inquiry::router(self.state.clone(), self.client.clone())
    }

    /// Tells whether every watch has listed.
    pub fn readiness(&self) -> impl Fn() -> bool + Send + Sync + use<> {
        let authority = authority(self.state.lock().index());
        move || authority.is_ready()
    }

    /// Runs until `stop`, or until a task dies.
    pub async fn run(mut self, stop: CancellationToken) -> Result<(), Error> {
        let (mut watches, mut relist) = (JoinSet::new(), Relist::default());
        for kind in Kind::watched(&self.config) {
            let watch = Watch::of(self.client.clone(), kind, self.client.default_namespace());
            let sink = IndexSink { kind, config: self.config.clone(), state: self.state.clone() };
            watches.spawn(watch.run(sink, relist.subscribe(), self.state.lock().proof.clone()));
        }
        watches.spawn(backlog::run(self.state.clone()));
        let drain = if self.server.is_some() { self.drain } else { Duration::ZERO };
        let authority = authority(self.state.lock().index());
        let queries = self.metrics.queries.clone();
        let server = self.server.take().map(|server| server.run(authority, move |code| queries.count(code)));
        let serve = async {
            match server {
                Some(server) => server.await,
                None => std::future::pending().await,
            }
        };
        let work = async {
            let mut elector = self.elector();
            if let Some(error) = stop.run_until_cancelled(self.campaign(&mut elector, &relist)).await {
                return Err(error);
            }
            self.state.lock().lead(false);
            tokio::join!(elector.release(), sleep(drain));
            Ok(())
        };
        tokio::select! {
            result = work => result,
            error = serve => Err(Error::Dns(error)),
            error = first_death(&mut watches) => Err(error),
        }
    }

    /// Leads whenever it can. A replica that has not listed the cluster leaves the lease to one that has.
    async fn campaign(&self, elector: &mut Elector, relist: &Relist) -> Error {
        let is_ready = self.readiness();
        while !is_ready() {
            sleep(Duration::from_millis(20)).await;
        }
        info!("every watch has listed");
        let owner = self.owner().await;
        let mut taken_back = None;
        loop {
            let (fence, start) = match taken_back.take() {
                Some(fence) => (fence, Instant::now() + OFFER_PERIOD),
                None => (elector.acquire().await, Instant::now()),
            };
            match self.term(elector, relist, &owner, &fence, start).await {
                Ok(End::Lost) => warn!("the lease is lost; following"),
                Ok(End::Unfit(cause)) => {
                    warn!(cause, "giving up the lease, so that a replica that can follow the cluster may lead");
                    elector.release().await;
                    taken_back = self.stand_aside(elector).await;
                }
                Err(error) => return error,
            }
        }
    }

    /// Holds the lease for as long as it can. A watch that is failing already counts against that from `start`.
    async fn term(
        &self,
        elector: &mut Elector,
        relist: &Relist,
        owner: &str,
        fence: &Fence,
        start: Instant,
    ) -> Result<End, Error> {
        // Our watches may be behind the last leader's, and nothing shows that. Writing from them would undo its work.
        if elector.has_predecessor {
            info!("taking over; listing the cluster again first");
            tokio::select! {
                () = relist.all() => {}
                () = elector.hold() => return Ok(End::Lost),
                cause = self.until_trouble(|failure| failure.outlasts(start)) => return Ok(End::Unfit(cause)),
            }
            elector.has_predecessor = false;
        }
        info!(owner, "leading");
        self.state.lock().lead(true);
        let (mut tasks, began) = (self.lead(owner, fence), Instant::now());
        // Only the failure for which the lease was last offered has to wait for `start`.
        let counts = |failure: &Failure| failure.outlasts(if failure.first > began { failure.first } else { start });
        let end = tokio::select! {
            () = elector.hold() => End::Lost,
            cause = self.until_trouble(counts) => End::Unfit(cause),
            error = first_death(&mut tasks) => return Err(error),
        };
        tasks.shutdown().await;
        self.state.lock().lead(false);
        Ok(end)
    }

    /// Leaves the lease to others until every watch works again. A fault that all replicas share, such as a missing
    /// right to one kind, must not stop all publishing, so the last leader takes back a lease that nobody wants.
    async fn stand_aside(&self, elector: &mut Elector) -> Option<Fence> {
        loop {
            sleep(OFFER_TIME).await;
            self.state.lock().trouble(|_| true)?;
            let can_work = !elector.has_predecessor && self.state.lock().follows_something();
            if can_work && let Some(fence) = elector.take_back().await {
                info!("no other replica has taken the lease; going on with the watches that work");
                return Some(fence);
            }
        }
    }

    async fn until_trouble(&self, counts: impl Fn(&Failure) -> bool) -> String {
        loop {
            sleep(Duration::from_secs(1)).await;
            if let Some(cause) = self.state.lock().trouble(&counts) {
                return cause;
            }
        }
    }

    /// The Lease tells `doctor` of a watch that keeps failing, or that fails while this replica is not at work.
    fn elector(&self) -> Elector {
        let (state, name) = (self.state.clone(), self.name.clone());
        let mut elector = Elector::new(self.client.clone(), self.client.default_namespace(), &self.name, move || {
            let state = state.lock();
            let cause = state.trouble(|failure| !state.index().is_leading() || failure.outlasts(failure.first))?;
            Some(format!("{name} {cause}"))
        });
        elector.admin = self.admin;
        elector
    }

    /// Only remote zones have markers, so nothing else needs an owner.
    async fn owner(&self) -> String {
        let mut backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(15));
        while self.config.zones.iter().any(|zone| !zone.is_builtin()) {
            match owner(&self.client, self.client.default_namespace(), &self.config).await {
                Ok(owner) => return owner,
                Err(error) => warn!(%error, "retrying"),
            }
            sleep(backoff.next_wait()).await;
        }
        String::new()
    }

    fn lead(&self, owner: &str, fence: &Fence) -> JoinSet<Infallible> {
        let (client, state, metrics) = (self.client.clone(), self.state.clone(), self.metrics.clone());
        let store = Arc::new(ConfigMaps::new(client.clone(), client.default_namespace()));
        let mut tasks = JoinSet::new();
        for (zone, _) in self.config.each_zone().filter(|(_, zone)| zone.uses_ledger()) {
            let task = Task {
                config: self.config.clone(),
                zone,
                owner: owner.into(),
                state: state.clone(),
                store: store.clone(),
                fence: fence.clone(),
                metrics: metrics.clone(),
            };
            tasks.spawn_on(publish::run(task), self.threads.handle());
        }
        tasks.spawn(cluster_dns::run(state.clone()));
        let writer = Writer { client, state, fence: fence.clone(), metrics, instance: self.name.clone() };
        tasks.spawn(writer.clone().keep_maps());
        if self.config.repair.unstamped_pods {
            tasks.spawn(
                Repair { writer: writer.clone(), config: self.config.clone(), evictions: self.evictions.clone() }.run(),
            );
        }
        tasks.spawn(writer.keep_status());
        tasks
    }
}

async fn first_death(tasks: &mut JoinSet<Infallible>) -> Error {
    match tasks.join_next().await {
        Some(Err(error)) => Error::Task(error),
        None => std::future::pending().await,
    }
}
