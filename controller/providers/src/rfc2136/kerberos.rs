//! GSS-TSIG (RFC 3645): a Kerberos ticket for the DNS server makes a context, which signs in the place of a shared key.
//!
//! Each context starts from a new login, so no ticket is kept or has to be renewed.

mod context;
mod kdc;
mod tkey;

use std::{net::IpAddr, sync::Arc, time::Duration};

use hickory_proto::rr::{Name, RecordType};
use nameplate_core::provider::{Error, ErrorKind, Meter, Purpose};
use nameplate_intent::{Fqdn, config};
use rskrb5::{Principal, client::TgsRepSession};
use tokio::{io::AsyncWriteExt, sync::Mutex};

use self::{
    context::{Context, Offer},
    kdc::{Failure, Login, Secret, spell},
};
use super::{
    pool::{Pool, bounded, receive, with_port},
    reply::Reply,
    request::Request,
    tsig::{Signer, Verifier, after_length, now},
};
use crate::{
    budget::Registry,
    secret::{self, Rejection},
};

const KDC_PORT: u16 = 88;
/// The longest that a context is used. BIND keeps none for longer.
const LIFE: Duration = Duration::from_hours(1);
/// The types of a principal's name (RFC 4120, section 6.2).
const USER: i32 = 1;
const SERVICE: i32 = 2;

/// By principal. Its zones log in one at a time, so that a wrong password is tried once and not once for each.
static REJECTIONS: Registry<Mutex<Rejection>> = Registry::new();

/// One zone's context with its server.
pub(super) struct Kerberos {
    zone: Fqdn,
    account: config::Kerberos,
    pool: Pool,
    meter: Meter,
    rejection: Arc<Mutex<Rejection>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The keytab or the password, as it was last read.
    file: Vec<u8>,
    context: Option<Arc<Context>>,
}

impl Kerberos {
    pub fn new(zone: &Fqdn, account: &config::Kerberos, pool: Pool, meter: Meter) -> Self {
        let rejection = REJECTIONS.get_or_insert_with(&format!("{account:?}"), Mutex::default);
        Self { zone: zone.clone(), account: account.clone(), pool, meter, rejection, state: Mutex::default() }
    }

    pub fn principal(&self) -> &str {
        &self.account.principal
    }

    /// The secret's file, what it holds, and the setting that names it.
    fn file(&self) -> (&std::path::Path, &'static str, &'static str) {
        match (&self.account.keytab_file, &self.account.password_file) {
            (Some(path), _) => (path, "keytab", "keytabFile"),
            (None, path) => (path.as_deref().unwrap_or("".as_ref()), "password file", "passwordFile"),
        }
    }

    /// Reads the keytab or the password. A new one ends the context, so that a mistake in it shows at once.
    pub async fn load(&self) -> Result<(), Error> {
        let (path, kind, setting) = self.file();
        let file = secret::read(path, kind, setting).await?;
        let mut state = self.state.lock().await;
        if state.file != file {
            *state = State { file, context: None };
        }
        Ok(())
    }

    /// A context that is in force, and is not the one that the server has just `forgotten`.
    pub async fn context(&self, purpose: Purpose, forgotten: Option<&Name>) -> Result<Arc<Context>, Error> {
        let mut state = self.state.lock().await;
        state.context.take_if(|context| context.has_expired() || Some(context.name()) == forgotten);
        if let Some(context) = state.context.clone().filter(|context| !context.is_due()) {
            return Ok(context);
        }
        match self.negotiate(&state.file, purpose).await {
            Ok(context) => Ok(state.context.insert(Arc::new(context)).clone()),
            // What is left of the old one may outlast an outage of the KDC.
            Err(error) => state.context.clone().ok_or(error),
        }
    }

    async fn negotiate(&self, file: &[u8], purpose: Purpose) -> Result<Context, Error> {
        let ticket = self.ticket(file, purpose).await?;
        let (server, service) = (&self.pool.server, spell(&ticket.service));
        let denied = |what: &str, fix: &str| {
            ErrorKind::Denied
                .because(format!("{server} {what} the ticket of {} for {service}; {fix}", self.principal()))
        };
        let (offer, token) = Offer::new(&ticket).map_err(|cause| denied("cannot be sent", &cause))?;
        let name = format!("{:016x}.sig-nameplate", fastrand::u64(..));
        let life = ticket.end_time.duration_since(ticket.start_time).unwrap_or_default().min(LIFE);
        let seconds = |time: u64| u32::try_from(time % (1 << 32)).unwrap_or_default();
        let query = Fqdn::parse(&name)
            .ok()
            .and_then(|name| tkey::offer(&name, &token, seconds(now()), seconds(life.as_secs())));
        let query = query.ok_or_else(|| denied("has no room for", "put the account in fewer groups"))?;

        let (bytes, reply) = self.ask(query, purpose).await?;
        let Some(tkey) = tkey::read(&bytes).filter(|tkey| tkey.error == 0) else {
            let fix = "check for clock skew of more than five minutes, that the server has that service's present key \
                       (BIND: tkey-gssapi-keytab), and that `server` is its own name";
            return Err(denied(&format!("({}) does not take", reply.code_name()), fix));
        };
        let life =
            Some(Duration::from_secs(tkey.life.into())).filter(|it| !it.is_zero()).map_or(life, |it| it.min(life));
        let context = Name::from_ascii(name + ".").ok().and_then(|name| offer.accept(&tkey.token, name, life));
        let fix = "check that nothing on the way rewrites DNS messages, and that the server allows AES";
        let context = context.ok_or_else(|| denied("gives no proof that it could read", fix))?;
        // The token has proved who the server is. A signature on this reply is optional, and may show its clock.
        if reply.signature.is_some() {
            let checked = Verifier::of_unsigned().check(&bytes, &reply, &context, now());
            checked.map_err(|distrust| ErrorKind::Denied.because(format!("with Kerberos, {server} {distrust}")))?;
        }
        Ok(context)
    }

    async fn ticket(&self, file: &[u8], purpose: Purpose) -> Result<TgsRepSession, Error> {
        let (names, realm) = self.account.principal();
        let client = Principal::new(realm, USER, names);
        let secret =
            if self.account.keytab_file.is_some() { Secret::keytab(file, &client) } else { Secret::password(file) };
        let (path, kind, _) = self.file();
        let secret = secret.map_err(|why| ErrorKind::Denied.because(format!("the {kind} {} {why}", path.display())))?;
        let mut rejection = self.rejection.lock().await;
        rejection.check(file)?;
        let service = Principal::new(realm, SERVICE, ["DNS", &self.host(purpose).await?]);
        let kdc = with_port(self.account.kdc.as_deref().unwrap_or(self.pool.host()), KDC_PORT);
        Login { kdc, client, service, secret }.ticket().await.map_err(|failure| match failure {
            Failure::WrongSecret(error) => rejection.note(file, error),
            Failure::Other(error) => error,
        })
    }

    /// The name by which the realm knows the server. Where `server` is an address, the zone's SOA record tells it.
    async fn host(&self, purpose: Purpose) -> Result<String, Error> {
        let host = self.pool.host();
        if host.parse::<IpAddr>().is_err() {
            return Ok(host.trim_end_matches('.').to_ascii_lowercase());
        }
        let (bytes, reply) = self.ask(Request::query(&self.zone, RecordType::SOA).0, purpose).await?;
        tkey::primary(&bytes).map(|name| name.to_string()).ok_or_else(|| {
            ErrorKind::WrongZone.because(format!(
                "{} does not serve the zone {} (it answers {} with no SOA record); check `name` and `server`",
                self.pool.server,
                self.zone,
                reply.code_name()
            ))
        })
    }

    /// Sends a message with no signature, on a new connection.
    async fn ask(&self, mut message: Vec<u8>, purpose: Purpose) -> Result<(Vec<u8>, Reply), Error> {
        let id = fastrand::u16(..);
        message[..2].copy_from_slice(&id.to_be_bytes());
        let exchange = async {
            let _turn = self.pool.turn(purpose).await?;
            let mut stream = bounded(self.pool.connect()).await?;
            (self.meter)(purpose);
            bounded(stream.write_all(&after_length(&message))).await?;
            bounded(receive(&mut stream)).await
        };
        let bytes = exchange.await.map_err(|error| self.pool.unreachable(&error))?;
        let reply = Reply::parse(&bytes).ok().filter(|reply| reply.is_response && reply.id == id);
        Ok((bytes, reply.ok_or_else(|| self.pool.nonsense("a message that answers no request"))?))
    }
}
