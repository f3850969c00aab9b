//! The TCP connections to one server, which all its zones share. Each message has its own signature, so any zone and
//! any key can use any connection.

use std::{
    io,
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::{Duration, Instant},
};

use nameplate_core::provider::Purpose;
use parking_lot::Mutex;
use tokio::{io::BufReader, net::TcpStream};

use crate::{
    budget::{Connections, Registry, Turn},
    resolve::resolve,
};

/// A firewall forgets an idle connection without a word, and the next message would then wait in vain.
const MAX_IDLE: Duration = Duration::from_mins(1);

pub(super) type Stream = BufReader<TcpStream>;
type Idle = Mutex<Vec<(Stream, Instant)>>;

static IDLE: Registry<Idle> = Registry::new();

#[derive(Clone)]
pub(super) struct Pool {
    /// `HOST:PORT`.
    pub server: String,
    connections: Connections,
    /// One is taken out while in use, so a call that fails or is cancelled leaves no half-read connection behind.
    idle: Arc<Idle>,
}

impl Pool {
    pub fn new(server: &str) -> Self {
        let server = with_port(server);
        let key = server.to_ascii_lowercase().replace(".:", ":");
        Self { server, connections: Connections::to(&key), idle: IDLE.get_or_insert_with(&key, Idle::default) }
    }

    /// A connection is taken or opened only during a turn, which bounds their number.
    pub async fn turn(&self, purpose: Purpose, patience: Duration) -> io::Result<Turn<'_>> {
        self.connections.turn(purpose, patience).await.ok_or(io::ErrorKind::TimedOut.into())
    }

    pub fn take(&self) -> Option<Stream> {
        let mut idle = self.idle.lock();
        idle.retain(|(stream, since)| since.elapsed() < MAX_IDLE && is_open(stream));
        idle.pop().map(|(stream, _)| stream)
    }

    pub fn put_back(&self, stream: Stream) {
        self.idle.lock().push((stream, Instant::now()));
    }

    /// Closes the idle connections. After one has gone silent, each of the others could cost a wait of its own.
    pub fn clear(&self) {
        self.idle.lock().clear();
    }

    pub async fn connect(&self) -> io::Result<Stream> {
        let parts = self.server.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
        let (host, port) = parts.ok_or_else(|| io::Error::other("its port is not a number up to 65535"))?;
        let stream = TcpStream::connect(&*resolve(host, port).await?).await?;
        stream.set_nodelay(true)?;
        Ok(BufReader::new(stream))
    }
}

/// An idle connection has nothing to read, not even its end.
fn is_open(stream: &Stream) -> bool {
    stream.buffer().is_empty()
        && stream.get_ref().try_read(&mut [0]).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
}

pub(super) fn with_port(server: &str) -> String {
    match server.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>() {
        Ok(address) => SocketAddr::new(address, 53).to_string(),
        Err(_) if server.contains(':') => server.into(),
        Err(_) => format!("{server}:53"),
    }
}
