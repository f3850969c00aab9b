//! Exchanges of signed messages with the server.

use std::{
    collections::HashMap,
    io,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use nameplate_core::provider::{Error, ErrorKind, Fence, Meter, Purpose};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{
    key::Key,
    pool::{Pool, Stream},
    reply::Reply,
    request::Request,
    tsig::{self, Distrust, Verifier},
};
use crate::budget::Turn;

/// The longest wait for a connection, or for one message.
const WAIT: Duration = Duration::from_secs(10);
/// The longest that one exchange may take, however steadily the server drips.
const EXCHANGE_LIMIT: Duration = Duration::from_mins(2);
/// The longest wait for a turn at a server that answers nobody. By then those ahead have timed out and made room.
const TURN_WAIT: Duration = Duration::from_secs(15);
/// Requests that may be unanswered at once. BIND takes 100 updates at a time from all its clients.
const WINDOW: usize = 20;
const MAX_TRANSFER: usize = 256 << 20;

#[derive(Clone)]
pub(super) struct Client {
    pool: Pool,
    key_file: PathBuf,
    key: Option<Key>,
    meter: Meter,
}

enum Fault {
    Io(io::Error),
    Final(Error),
}

/// How a message of a reply leaves the exchange.
pub(super) enum Progress {
    More,
    Complete,
}

impl Client {
    pub fn new(server: &str, key_file: PathBuf, meter: Meter) -> Self {
        Self { pool: Pool::new(server), key_file, key: None, meter }
    }

    pub fn server(&self) -> &str {
        &self.pool.server
    }

    pub fn key_name(&self) -> String {
        format!("\"{}\"", self.key.as_ref().map(|key| key.name.to_ascii()).unwrap_or_default().trim_end_matches('.'))
    }

    pub fn key(&self) -> Option<&Key> {
        self.key.as_ref()
    }

    pub async fn load_key(&mut self) -> Result<(), Error> {
        let key = Key::read(&self.key_file).await;
        let key = key
            .map_err(|error| ErrorKind::Denied.because(format!("the key file {} {error}", self.key_file.display())))?;
        self.key = Some(key);
        Ok(())
    }

    /// Sends one request.
    pub async fn ask(&self, request: Request, purpose: Purpose, fence: Option<&Fence>) -> Result<Reply, Error> {
        let mut found = None;
        let mut keep = |_, reply| {
            found = Some(reply);
            Progress::Complete
        };
        self.exchange(&[request], purpose, fence, &mut keep).await?;
        found.ok_or_else(|| self.nonsense("no reply"))
    }

    /// Sends short requests that change nothing, without waiting for each reply, and gives the replies in their order.
    pub async fn ask_all(&self, requests: &[Request], purpose: Purpose) -> Result<Vec<Reply>, Error> {
        let mut replies = Vec::with_capacity(requests.len());
        let mut keep = |request, reply| {
            replies.push((request, reply));
            Progress::Complete
        };
        if !requests.is_empty() {
            self.exchange(requests, purpose, None, &mut keep).await?;
        }
        replies.sort_by_key(|(request, _)| *request);
        Ok(replies.into_iter().map(|(_, reply)| reply).collect())
    }

    /// Sends the requests, and passes each message that comes back to `take`, with its request's position.
    ///
    /// A server may close a connection that was idle or has served enough (RFC 7766, section 6.2.4), so what is
    /// unanswered then goes out again on a new one. That is safe for an update, whose prerequisites fail a second time.
    pub async fn exchange(
        &self,
        requests: &[Request],
        purpose: Purpose,
        fence: Option<&Fence>,
        take: &mut (dyn FnMut(usize, Reply) -> Progress + Send),
    ) -> Result<(), Error> {
        let mut exchange = Exchange { requests, purpose, fence, take, done: vec![false; requests.len()], torn: false };
        let turn = self.pool.turn(purpose, TURN_WAIT).await.map_err(|error| self.unreachable(&error))?;
        let deadline = tokio::time::Instant::now() + EXCHANGE_LIMIT;
        loop {
            let kept = self.pool.take();
            let (reused, done_before) = (kept.is_some(), exchange.done.clone());
            let mut stream = match kept {
                Some(stream) => stream,
                None => bounded(self.pool.connect()).await.map_err(|error| self.unreachable(&error))?,
            };
            let run = tokio::time::timeout_at(deadline, exchange.run(self, &turn, &mut stream)).await;
            match run.unwrap_or(Err(Fault::Io(io::ErrorKind::TimedOut.into()))) {
                Ok(()) => {
                    self.pool.put_back(stream);
                    return Ok(());
                }
                Err(Fault::Final(error)) => return Err(error),
                Err(Fault::Io(error)) => {
                    self.pool.clear();
                    let was_working = reused || exchange.done != done_before;
                    if !was_working || exchange.torn || error.kind() == io::ErrorKind::TimedOut {
                        return Err(self.unreachable(&error));
                    }
                }
            }
        }
    }

    pub fn nonsense(&self, what: impl std::fmt::Display) -> Error {
        ErrorKind::Unreachable.because(format!("{} sent {what}; check that it is a DNS server", self.server()))
    }

    fn unreachable(&self, error: &io::Error) -> Error {
        let cause = match error.kind() {
            io::ErrorKind::UnexpectedEof => "it closed the connection".into(),
            _ => error.to_string(),
        };
        ErrorKind::Unreachable.because(format!(
            "no answer from {}: {cause}; check `server`, and that TCP to that port is open from the controller",
            self.server()
        ))
    }

    fn distrust(&self, distrust: &Distrust) -> Fault {
        let message = format!("with the key {}, {} {distrust}", self.key_name(), self.server());
        Fault::Final(ErrorKind::Denied.because(message))
    }
}

struct Exchange<'a> {
    requests: &'a [Request],
    purpose: Purpose,
    fence: Option<&'a Fence>,
    take: &'a mut (dyn FnMut(usize, Reply) -> Progress + Send),
    done: Vec<bool>,
    /// Part of a reply has been passed on, so its request cannot simply be sent again.
    torn: bool,
}

impl Exchange<'_> {
    async fn run(&mut self, client: &Client, turn: &Turn<'_>, stream: &mut Stream) -> Result<(), Fault> {
        let nonsense = |what: String| Fault::Final(client.nonsense(what));
        let key = client.key.as_ref().ok_or(Fault::Final(ErrorKind::Denied.because("no key has been read")))?;
        let mut unsent = (0..self.done.len()).filter(|&request| !self.done[request]).collect::<Vec<_>>().into_iter();
        let mut waiting = HashMap::<u16, (usize, Verifier)>::new();
        let (mut id, mut received) = (fastrand::u16(..), 0);
        loop {
            let mut output = Vec::new();
            for request in unsent.by_ref().take(WINDOW - waiting.len()) {
                self.fence.map_or(Ok(()), Fence::check).map_err(Fault::Final)?;
                id = id.wrapping_add(1);
                let signed = tsig::sign(&self.requests[request], id, key, now());
                let (bytes, verifier) = signed.map_err(|error| Fault::Io(io::Error::other(error)))?;
                output.extend(bytes);
                waiting.insert(id, (request, verifier));
                (client.meter)(self.purpose);
            }
            if waiting.is_empty() {
                return Ok(());
            }
            bounded(stream.write_all(&output)).await.map_err(Fault::Io)?;
            if output.is_empty() && stream.buffer().is_empty() {
                acknowledge(stream);
            }

            let bytes = bounded(receive(stream)).await.map_err(Fault::Io)?;
            turn.answered();
            received += bytes.len();
            if received > MAX_TRANSFER {
                let message = format!("{} sent more than 256 MiB; refuse this key zone transfers", client.server());
                return Err(Fault::Final(ErrorKind::Unreachable.because(message)));
            }
            let reply = Reply::parse(&bytes).map_err(|error| nonsense(format!("a malformed message ({error})")))?;
            let answered = reply.id;
            let Some((request, verifier)) = waiting.get_mut(&answered).filter(|_| reply.is_response) else {
                return Err(nonsense("a message that answers no request".into()));
            };
            verifier.check(&bytes, &reply, key, now()).map_err(|distrust| client.distrust(&distrust))?;
            self.torn = matches!((self.take)(*request, reply), Progress::More);
            if !self.torn {
                if !verifier.is_covered() {
                    return Err(client.distrust(&Distrust::Unsigned));
                }
                self.done[*request] = true;
                waiting.remove(&answered);
            }
        }
    }
}

/// BIND holds a reply back until its last is acknowledged (Nagle's algorithm), and with nothing to send, Linux would put
/// that off for 40 ms.
fn acknowledge(stream: &Stream) {
    #[cfg(target_os = "linux")]
    let _ = stream.get_ref().set_quickack(true);
    #[cfg(not(target_os = "linux"))]
    let _ = stream;
}

async fn receive(stream: &mut Stream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; stream.read_u16().await?.into()];
    stream.read_exact(&mut bytes).await?;
    Ok(bytes)
}

async fn bounded<T>(step: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    tokio::time::timeout(WAIT, step).await.unwrap_or(Err(io::ErrorKind::TimedOut.into()))
}

pub(super) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
