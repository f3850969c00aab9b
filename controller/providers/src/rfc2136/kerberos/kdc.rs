//! Tickets from the realm's KDC (RFC 4120).

use std::{
    io::{self, Read, Write},
    net::TcpStream,
    time::{Duration, SystemTime},
};

use nameplate_core::provider::{Error, ErrorKind};
use rskrb5::{
    Principal,
    client::{self, AsReqOptions, KdcError, KdcTransport, TgsRepSession, TgsReqOptions},
    keytab::Keytab,
};
use tokio::runtime::Handle;

use crate::{
    rfc2136::pool::{bounded, connect},
    text::{causes, excerpt},
};

/// AES with SHA-1 (RFC 3962) and with SHA-2 (RFC 8009). RC4 and DES are broken, and sign in other formats.
pub(super) const AES: [i32; 4] = [18, 17, 20, 19];
const MAX_REPLY: u32 = 1 << 20;
const WAIT: Duration = Duration::from_secs(10);

/// What proves that we are the principal. It has no `Debug`, so it cannot reach a log.
pub(super) enum Secret {
    Keytab(Keytab),
    Password(String),
}

/// One login, and the request for one service's ticket.
pub(super) struct Login {
    /// `HOST:PORT`.
    pub kdc: String,
    pub client: Principal,
    pub service: Principal,
    pub secret: Secret,
}

/// Why there is no ticket.
pub(super) enum Failure {
    /// The KDC has judged the secret, and counts that against the account.
    WrongSecret(Error),
    Other(Error),
}

/// The library's calls block, so they run on a thread of their own, and so does this.
struct Transport<'a> {
    kdc: &'a str,
    runtime: Handle,
    fault: Option<io::Error>,
}

pub(super) fn spell(principal: &Principal) -> String {
    excerpt(&format!("{}@{}", principal.name(), principal.realm))
}

impl Secret {
    /// A line end after the password is no part of it.
    pub fn password(bytes: &[u8]) -> Result<Self, String> {
        let password = encoding_rs::UTF_8.decode(bytes).0.trim_end_matches(['\r', '\n']).to_owned();
        if password.is_empty() { Err("is empty; put the password in it".into()) } else { Ok(Self::Password(password)) }
    }

    /// Keeps only the newest AES keys of `client`. An error follows the file's name.
    pub fn keytab(bytes: &[u8], client: &Principal) -> Result<Self, String> {
        let fix =
            "make one with ktpass, ktutil or `samba-tool domain exportkeytab`, and store it as it is, not as base64";
        let mut keytab = Keytab::parse(bytes).map_err(|_| format!("is not a keytab; {fix}"))?;
        let all = keytab.entries().iter().map(|entry| entry.principal.principal_string());
        let principals = Vec::from_iter(all.collect::<std::collections::BTreeSet<_>>());
        let entries = keytab.entries_mut();
        entries.retain(|it| it.principal.realm == client.realm && it.principal.components == client.components);
        let Some(newest) = entries.iter().map(|entry| entry.kvno).max() else {
            let has = if principals.is_empty() { "no key".into() } else { excerpt(&principals.join(", ")) };
            return Err(format!("has {has}, and not {}; spell `principal` as the keytab does", spell(client)));
        };
        entries.retain(|entry| entry.kvno == newest && AES.contains(&entry.key.etype));
        if entries.is_empty() {
            return Err(format!(
                "has no AES key of {}; allow AES for the account, and make the keytab again",
                spell(client)
            ));
        }
        Ok(Self::Keytab(keytab))
    }
}

impl Transport<'_> {
    /// Over TCP, each message follows its length (section 7.2.2).
    fn exchange(&self, request: &[u8]) -> io::Result<Vec<u8>> {
        let mut stream: TcpStream = self.runtime.block_on(bounded(connect(self.kdc)))?.into_std()?;
        stream
            .set_nonblocking(false)
            .and(stream.set_read_timeout(Some(WAIT)))
            .and(stream.set_write_timeout(Some(WAIT)))?;
        let length = u32::try_from(request.len()).map_err(io::Error::other)?;
        stream.write_all(&[&length.to_be_bytes(), request].concat())?;
        let mut length = [0; 4];
        stream.read_exact(&mut length)?;
        let length = Some(u32::from_be_bytes(length)).filter(|length| *length <= MAX_REPLY);
        let mut reply = vec![0; length.ok_or_else(|| io::Error::other("what it sends is not Kerberos"))? as usize];
        stream.read_exact(&mut reply).map(|()| reply)
    }
}

impl KdcTransport for Transport<'_> {
    fn send(&mut self, _realm: &str, request: &[u8]) -> Result<Vec<u8>, client::Error> {
        self.exchange(request).map_err(|error| {
            let message = self.fault.insert(error).to_string();
            client::Error::Decode { target: "the KDC's reply", message }
        })
    }
}

impl Login {
    pub async fn ticket(self) -> Result<TgsRepSession, Failure> {
        let (runtime, kdc) = (Handle::current(), self.kdc.clone());
        let asking = tokio::task::spawn_blocking(move || {
            let mut transport = Transport { kdc: &self.kdc, runtime, fault: None };
            self.ask(&mut transport).map_err(|error| match transport.fault {
                Some(fault) => no_answer(&self.kdc, &fault.to_string()),
                None => self.explain(&error),
            })
        });
        // The KDC's bytes are parsed on that thread, so even a panic there is only a failed call.
        match tokio::time::timeout(WAIT * 4, asking).await {
            Ok(ended) => ended.unwrap_or_else(|_| Err(no_answer(&kdc, "its reply cannot be read"))),
            Err(_) => Err(no_answer(&kdc, "timed out")),
        }
    }

    fn ask(&self, transport: &mut Transport<'_>) -> Result<TgsRepSession, client::Error> {
        // Some KDCs read a nonce as a signed number.
        let nonce = || getrandom::u32().unwrap_or_else(|_| fastrand::u32(..)) >> 1;
        let (options, me) =
            (AsReqOptions::new(SystemTime::now(), nonce()).with_fast_negotiation(false), self.client.clone());
        let tgt = match &self.secret {
            Secret::Password(password) => {
                client::login_tgt_with_password(transport, me, password.as_bytes(), options.with_etypes(AES))
            }
            Secret::Keytab(keytab) => {
                let has = |etype: &i32| keytab.entries().iter().any(|entry| entry.key.etype == *etype);
                let etypes: Vec<_> = AES.into_iter().filter(has).collect();
                client::login_tgt_with_keytab(transport, me, keytab, options.with_etypes(etypes))
            }
        }?;
        let options = TgsReqOptions::new(SystemTime::now(), nonce()).with_etypes(AES);
        let request = client::build_tgs_req(&tgt, self.service.clone(), options)?;
        client::exchange_tgs_req(transport, &request, &tgt.session_key)
    }

    fn explain(&self, error: &client::Error) -> Failure {
        let (kdc, client) = (format!("the KDC at {}", self.kdc), spell(&self.client));
        let denied = |message| ErrorKind::Denied.because(message);
        let (what, fix) = match self.secret {
            Secret::Password(_) => ("password", "put the present one in passwordFile"),
            Secret::Keytab(_) => ("keytab", "make it again, as after each change of the account's password"),
        };
        let wrong_secret =
            || Failure::WrongSecret(denied(format!("{kdc} does not take the {what} of {client}; {fix}")));
        match error {
            client::Error::Kdc(error) => match error.error_code {
                24 | 31 => wrong_secret(),
                _ => Failure::Other(denied(format!("{kdc} {}", self.refusal(error)))),
            },
            client::Error::ClientPrincipalMismatch { .. } => Failure::Other(denied(format!(
                "{kdc} knows {client} by another spelling; write `principal` as the directory has it, with the realm in \
                 capitals"
            ))),
            // A KDC that asks for no proof answers with a ticket that only the right key opens.
            client::Error::Crypto(_) | client::Error::Keytab(_) => wrong_secret(),
            _ => Failure::Other(ErrorKind::Unreachable.because(format!(
                "{kdc} gives {client} no ticket ({}); check that `kdc` is one of its realm",
                causes(error)
            ))),
        }
    }

    /// The codes are those of section 7.5.9.
    fn refusal(&self, error: &KdcError) -> String {
        let (client, service, realm) = (spell(&self.client), spell(&self.service), excerpt(&self.client.realm));
        let is_other_realm = error.error_code == 68 || error.service.realm != self.client.realm;
        match error.error_code {
            _ if is_other_realm => format!(
                "does not serve the realm {realm}; correct the realm in `principal`, which is usually the domain in \
                 capitals, or set `kdc`"
            ),
            6 => format!("does not know {client}; check the name, and that {realm} is its realm, in capitals"),
            7 => {
                format!("does not know the service {service}; give `server` as the full name of the DNS server itself")
            }
            14 => {
                format!("has no AES key for {client} or for {service}; allow AES for both, and set the password again")
            }
            18 => format!("has locked or disabled {client}; unlock the account"),
            23 => format!("says that the password of {client} has expired; set a new one"),
            32 | 33 | 37 => {
                let (offset, side) = match error.stime.duration_since(SystemTime::now()) {
                    Ok(ahead) => (ahead, "ahead of"),
                    Err(behind) => (behind.duration(), "behind"),
                };
                format!(
                    "has a clock that is {} s {side} ours, which is more clock skew than Kerberos allows; check NTP on \
                     both machines",
                    offset.as_secs()
                )
            }
            code => format!(
                "refuses {client} with Kerberos error {code} ({}); see its log",
                excerpt(error.text.as_deref().unwrap_or_default())
            ),
        }
    }
}

fn no_answer(kdc: &str, cause: &str) -> Failure {
    Failure::Other(ErrorKind::Unreachable.because(format!(
        "no answer from the KDC at {kdc}: {cause}; check `kdc`, and that TCP to that port is open from the controller"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keytab(entries: &[(&str, u32, i32)]) -> Vec<u8> {
        let mut keytab = Keytab::new();
        for &(name, kvno, etype) in entries {
            let principal = rskrb5::keytab::Principal::new("A.TEST", 1, [name]);
            let key = rskrb5::keytab::EncryptionKey { etype, value: vec![7; 32] };
            keytab.entries_mut().push(rskrb5::keytab::Entry { principal, timestamp: 0, kvno8: 0, key, kvno });
        }
        keytab.to_bytes().unwrap()
    }

    #[test]
    fn a_keytab_gives_its_newest_aes_keys_or_says_what_it_lacks() {
        let read = |bytes: &[u8]| match Secret::keytab(bytes, &Principal::user("A.TEST", "dns"))? {
            Secret::Keytab(keytab) => Ok(keytab.entries().iter().map(|it| (it.kvno, it.key.etype)).collect::<Vec<_>>()),
            Secret::Password(_) => Err(String::new()),
        };
        let whole = keytab(&[("dns", 2, 18), ("dns", 300, 23), ("dns", 300, 17), ("other", 400, 18)]);
        assert_eq!(read(&whole), Ok(vec![(300, 17)]));
        assert!(read(&keytab(&[("DNS", 1, 18)])).unwrap_err().starts_with("has DNS@A.TEST, and not dns@A.TEST"));
        assert!(read(&keytab(&[("dns", 1, 23)])).unwrap_err().starts_with("has no AES key of dns@A.TEST"));
        assert!(read(b"BQIAAAA=").unwrap_err().starts_with("is not a keytab"));
        for length in 0..whole.len() {
            assert!(read(&whole[..length]).is_err() || length > 40);
        }
    }

    #[test]
    fn a_password_is_the_same_however_its_file_was_saved() {
        let utf16: Vec<_> = "\u{feff}gehe im \r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [b"gehe im ".as_slice(), b"gehe im \n", "\u{feff}gehe im \r\n".as_bytes(), &utf16] {
            assert!(matches!(Secret::password(bytes), Ok(Secret::Password(password)) if password == "gehe im "));
        }
        assert!(Secret::password(b"\n").is_err_and(|why| why.starts_with("is empty")));
    }
}
