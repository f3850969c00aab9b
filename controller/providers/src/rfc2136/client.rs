//! Exchanges of signed messages with the server.

use std::{collections::HashMap, io, sync::Arc, time::Duration};

use hickory_proto::op::ResponseCode;
use nameplate_core::provider::{Error, ErrorKind, Fence, Meter, Purpose};
use nameplate_intent::{Fqdn, config};
use tokio::io::AsyncWriteExt;

use super::{
    kerberos::Kerberos,
    key::Key,
    pool::{Pool, Stream, bounded, bounded_with, receive},
    reply::Reply,
    request::Request,
    tsig::{self, Distrust, Signer, Verifier, now},
};
use crate::{budget::Turn, secret};

/// The longest that one exchange may take, however steadily the server drips.
const EXCHANGE_LIMIT: Duration = Duration::from_mins(2);
/// Requests that may be unanswered at once. BIND takes 100 updates at a time from all its clients.
const WINDOW: usize = 20;
const MAX_TRANSFER: usize = 256 << 20;

#[derive(Clone)]
pub(super) struct Client {
    pool: Pool,
    credential: Credential,
    meter: Meter,
}

#[derive(Clone)]
enum Credential {
    /// A key file, and the key that it had when it was last read.
    Key(Box<config::Rfc2136>, Option<Key>),
    Kerberos(Arc<Kerberos>),
}

enum Fault {
    Io(io::Error),
    Final(Error),
    /// The server no longer has the Kerberos context, as after a restart.
    Forgotten,
}

/// How a message of a reply leaves the exchange.
pub(super) enum Progress {
    More,
    Complete,
}

impl Client {
    pub fn new(zone: &Fqdn, settings: &config::Rfc2136, meter: Meter) -> Self {
        let pool = Pool::new(&settings.server);
        let credential = match &settings.kerberos {
            Some(account) => Credential::Kerberos(Arc::new(Kerberos::new(zone, account, pool.clone(), meter.clone()))),
            None => Credential::Key(Box::new(settings.clone()), None),
        };
        Self { pool, credential, meter }
    }

    pub fn server(&self) -> &str {
        &self.pool.server
    }

    /// Who signs, for people: `the key "NAME"`, or `the principal NAME@REALM`.
    pub fn signer_name(&self) -> String {
        match &self.credential {
            Credential::Key(_, key) => {
                let name = key.as_ref().map(|key| key.name.to_ascii()).unwrap_or_default();
                format!("the key \"{}\"", name.trim_end_matches('.'))
            }
            Credential::Kerberos(kerberos) => format!("the principal {}", kerberos.principal()),
        }
    }

    pub fn key(&self) -> Option<&Key> {
        if let Credential::Key(_, key) = &self.credential { key.as_ref() } else { None }
    }

    pub fn has_kerberos(&self) -> bool {
        matches!(self.credential, Credential::Kerberos(_))
    }

    /// Reads the key, the keytab or the password again.
    pub async fn load_key(&mut self) -> Result<(), Error> {
        match &mut self.credential {
            Credential::Key(settings, key) => {
                let file = &settings.key_file;
                let bytes = secret::read(file, "key file", "keyFile").await?;
                let parsed = match &settings.key_name {
                    Some(name) => Key::from_secret(name, settings.key_algorithm.as_deref(), &bytes),
                    None => Key::parse(bytes),
                };
                let message = |error| ErrorKind::Denied.because(format!("the key file {} {error}", file.display()));
                *key = Some(parsed.map_err(message)?);
                Ok(())
            }
            Credential::Kerberos(kerberos) => kerberos.load().await,
        }
    }

    /// The signer, which is not the context that the server has just `forgotten`.
    async fn signer(&self, purpose: Purpose, forgotten: Option<&dyn Signer>) -> Result<Arc<dyn Signer>, Error> {
        match &self.credential {
            Credential::Key(_, Some(key)) => Ok(Arc::new(key.clone())),
            Credential::Key(_, None) => Err(ErrorKind::Denied.because("no key has been read")),
            Credential::Kerberos(kerberos) => Ok(kerberos.context(purpose, forgotten.map(Signer::name)).await?),
        }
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
        let (done, may_renew) = (vec![false; requests.len()], self.has_kerberos());
        let signer = self.signer(purpose, None).await?;
        let mut exchange = Exchange { requests, purpose, fence, take, signer, may_renew, done, torn: false };
        while !self.carry(&mut exchange).await? {
            (exchange.signer, exchange.may_renew) = (self.signer(purpose, Some(&*exchange.signer)).await?, false);
        }
        Ok(())
    }

    /// Says whether the exchange is complete. It is not if it needs a new context first.
    async fn carry(&self, exchange: &mut Exchange<'_>) -> Result<bool, Error> {
        let turn = self.pool.turn(exchange.purpose).await.map_err(|error| self.pool.unreachable(&error))?;
        let deadline = tokio::time::Instant::now() + EXCHANGE_LIMIT;
        loop {
            let kept = self.pool.take();
            let (reused, done_before) = (kept.is_some(), exchange.done.clone());
            let mut stream = match kept {
                Some(stream) => stream,
                None => bounded(self.pool.connect()).await.map_err(|error| self.pool.unreachable(&error))?,
            };
            let run = tokio::time::timeout_at(deadline, exchange.run(self, &turn, &mut stream)).await;
            match run.unwrap_or(Err(Fault::Io(io::ErrorKind::TimedOut.into()))) {
                Ok(()) => {
                    self.pool.put_back(stream);
                    return Ok(true);
                }
                Err(Fault::Forgotten) => return Ok(false),
                Err(Fault::Final(error)) => return Err(error),
                Err(Fault::Io(error)) => {
                    self.pool.clear();
                    let was_working = reused || exchange.done != done_before;
                    if !was_working || exchange.torn || error.kind() == io::ErrorKind::TimedOut {
                        return Err(self.pool.unreachable(&error));
                    }
                }
            }
        }
    }

    pub fn nonsense(&self, what: impl std::fmt::Display) -> Error {
        self.pool.nonsense(what)
    }

    fn distrust(&self, distrust: &Distrust) -> Fault {
        let message = format!("with {}, {} {distrust}", self.signer_name(), self.server());
        Fault::Final(ErrorKind::Denied.because(message))
    }
}

struct Exchange<'a> {
    requests: &'a [Request],
    purpose: Purpose,
    fence: Option<&'a Fence>,
    take: &'a mut (dyn FnMut(usize, Reply) -> Progress + Send),
    signer: Arc<dyn Signer>,
    /// Whether a signature that the server turns down is worth one more try, with a new context.
    may_renew: bool,
    done: Vec<bool>,
    /// Part of a reply has been passed on, so its request cannot simply be sent again.
    torn: bool,
}

impl Exchange<'_> {
    async fn run(&mut self, client: &Client, turn: &Turn<'_>, stream: &mut Stream) -> Result<(), Fault> {
        let nonsense = |what: String| Fault::Final(client.nonsense(what));
        let key = &*self.signer.clone();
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

            // PowerDNS stores a large set record by record, and reads the whole set for each.
            let work = Duration::from_millis(output.len() as u64);
            let bytes = bounded_with(work, receive(stream)).await.map_err(Fault::Io)?;
            turn.answered();
            received += bytes.len();
            if received > MAX_TRANSFER {
                let message = format!("{} sent more than 256 MiB; refuse this key zone transfers", client.server());
                return Err(Fault::Final(ErrorKind::Unreachable.because(message)));
            }
            let mut reply = Reply::parse(&bytes).map_err(|error| nonsense(format!("a malformed message ({error})")))?;
            let answered = reply.id;
            let Some((request, verifier)) = waiting.get_mut(&answered).filter(|_| reply.is_response) else {
                return Err(nonsense("a message that answers no request".into()));
            };
            let is_turned_down = reply.code == ResponseCode::NotAuth
                || reply.signature.as_ref().is_some_and(|it| it.data.error.is_some());
            if self.may_renew && is_turned_down && !self.torn {
                return Err(Fault::Forgotten);
            }
            reply.is_echo = self.requests[*request].is_update() && verifier.is_echo(&reply);
            if !reply.is_echo {
                verifier.check(&bytes, &reply, key, now()).map_err(|distrust| client.distrust(&distrust))?;
            }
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
