//! Signs a request and checks the messages that answer it (RFC 8945).

use std::time::SystemTime;

use hickory_proto::{
    ProtoError,
    op::ResponseCode,
    rr::{
        Name,
        rdata::tsig::{TSIG, TsigAlgorithm, TsigError, make_tsig_record},
    },
    serialize::binary::{BinEncodable, BinEncoder},
};

use super::{
    key::Key,
    reply::{Reply, Signature},
    request::Request,
};

/// The seconds by which two clocks may differ.
const FUDGE: u16 = 300;
/// The most messages in a row that a transfer may leave unsigned (section 5.3.1).
const MAX_UNSIGNED: usize = 99;

/// What makes and checks the MAC of a signature.
pub(super) trait Signer: Send + Sync {
    /// The key's name.
    fn name(&self) -> &Name;

    fn algorithm(&self) -> TsigAlgorithm;

    fn mac(&self, digest: &[u8]) -> Result<Vec<u8>, String>;

    /// Whether the server has made `mac` of `digest`.
    fn verify(&self, digest: &[u8], mac: &[u8]) -> bool;
}

impl Signer for Key {
    fn name(&self) -> &Name {
        &self.name
    }

    fn algorithm(&self) -> TsigAlgorithm {
        self.algorithm.clone()
    }

    fn mac(&self, digest: &[u8]) -> Result<Vec<u8>, String> {
        self.algorithm.mac_data(&self.secret, digest).map_err(|error| error.to_string())
    }

    fn verify(&self, digest: &[u8], mac: &[u8]) -> bool {
        self.algorithm.verify_mac(&self.secret, digest, mac).is_ok()
    }
}

/// Why a reply cannot be trusted, or our request was not.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Distrust {
    #[error("has another secret for it (BADSIG); copy the key from the server again")]
    Secret,
    #[error("has a clock that is {} s {} ours, and TSIG allows 300 (BADTIME); check NTP on both machines", .0.unsigned_abs(), if *.0 < 0 { "behind" } else { "ahead of" })]
    Clock(i128),
    #[error("rejects its signature with TSIG error {0}; see the server's log")]
    Other(u16),
    #[error("sent a reply without a signature; check that `server` is the primary itself, and that it supports TSIG")]
    Unsigned,
    #[error("sent a reply whose signature is wrong; check that nothing on the way rewrites DNS messages")]
    Forged,
}

/// What is needed to check the answer to one request.
pub(super) struct Verifier {
    /// The last MAC after its length, and then the unsigned messages since.
    digest: Vec<u8>,
    first: bool,
    unsigned: usize,
}

/// Gives the message as it goes over TCP, after its length.
pub(super) fn sign(request: &Request, id: u16, key: &dyn Signer, now: u64) -> Result<(Vec<u8>, Verifier), ProtoError> {
    let mut message = request.0.clone();
    message[..2].copy_from_slice(&id.to_be_bytes());
    let tsig = TSIG::new(key.algorithm(), now, FUDGE, Vec::new(), id, None, Vec::new());
    let digest = [&message[..], &variables(&tsig, key)?].concat();
    let mac = key.mac(&digest)?;
    let verifier = Verifier { digest: after_length(&mac), first: true, unsigned: 0 };
    message[11] = 1;
    message.extend(make_tsig_record(key.name().clone(), tsig.set_mac(mac)).to_bytes()?);
    Ok((after_length(&message), verifier))
}

impl Verifier {
    /// For the reply to a request that had no signature.
    pub fn of_unsigned() -> Self {
        Self { digest: Vec::new(), first: true, unsigned: 0 }
    }

    /// Whether the reply has the request's own signature. Windows and Samba answer some updates so, by sending the
    /// request back with a code. Nothing vouches for that code.
    pub fn is_echo(&self, reply: &Reply) -> bool {
        let is_ours =
            |it: &Signature| it.data.algorithm == TsigAlgorithm::Gss && self.digest == after_length(&it.data.mac);
        self.first && reply.signature.as_ref().is_some_and(is_ours)
    }

    /// Checks the next message. A server cannot sign every refusal, so one that only says no may be unsigned; an answer
    /// about the zone's contents may not.
    pub fn check(&mut self, bytes: &[u8], reply: &Reply, key: &dyn Signer, now: u64) -> Result<(), Distrust> {
        let says_no = reply.code != ResponseCode::NoError && !reply.is_unmet();
        let Some(signature) = reply.signature.as_ref().filter(|_| !self.is_echo(reply)) else {
            if says_no {
                return Ok(());
            } else if self.first || self.unsigned == MAX_UNSIGNED {
                return Err(Distrust::Unsigned);
            }
            self.unsigned += 1;
            self.digest.extend(bytes);
            return Ok(());
        };
        let ahead = |time: u64| i128::from(time) - i128::from(now);
        match signature.data.error {
            None => {}
            Some(TsigError::BadKey) if says_no => return Ok(()),
            Some(TsigError::BadSig) => return Err(Distrust::Secret),
            // The server's clock is in "other data" (section 5.2.3).
            Some(TsigError::BadTime) if signature.data.other.len() == 6 => {
                let time = signature.data.other.iter().fold(0, |time, &byte| time << 8 | u64::from(byte));
                return Err(Distrust::Clock(ahead(time)));
            }
            Some(TsigError::BadTime) => return Err(Distrust::Clock(ahead(signature.data.time))),
            Some(error) => return Err(Distrust::Other(error.into())),
        }
        self.verify(bytes, signature, key).ok_or(Distrust::Forged)?;
        if signature.data.time.abs_diff(now) > signature.data.fudge.into() {
            return Err(Distrust::Clock(ahead(signature.data.time)));
        }
        *self = Self { digest: after_length(&signature.data.mac), first: false, unsigned: 0 };
        Ok(())
    }

    /// Whether a signature covers every message so far, as it must at the end of a transfer.
    pub fn is_covered(&self) -> bool {
        self.unsigned == 0
    }

    /// Section 4.3: the digest covers the message as it was before the signature was added.
    fn verify(&mut self, bytes: &[u8], signature: &Signature, key: &dyn Signer) -> Option<()> {
        let tsig = &signature.data;
        let additionals = u16::from_be_bytes([*bytes.get(10)?, *bytes.get(11)?]).checked_sub(1)?;
        self.digest.extend(tsig.oid.to_be_bytes());
        self.digest.extend(bytes.get(2..10)?);
        self.digest.extend(additionals.to_be_bytes());
        self.digest.extend(bytes.get(12..signature.offset)?);
        if self.first {
            self.digest.extend(variables(tsig, key).ok()?);
        } else {
            self.digest.extend(&tsig.time.to_be_bytes()[2..]);
            self.digest.extend(tsig.fudge.to_be_bytes());
        }
        // Samba 4.17 leaves the length of the request's MAC out of the digest.
        let is_sambas = || key.algorithm() == TsigAlgorithm::Gss && key.verify(&self.digest[2..], &tsig.mac);
        (signature.key == *key.name() && (key.verify(&self.digest, &tsig.mac) || is_sambas())).then_some(())
    }
}

fn variables(tsig: &TSIG, key: &dyn Signer) -> Result<Vec<u8>, ProtoError> {
    let mut bytes = Vec::new();
    tsig.emit_tsig_for_mac(&mut BinEncoder::new(&mut bytes), key.name())?;
    Ok(bytes)
}

pub(super) fn after_length(bytes: &[u8]) -> Vec<u8> {
    [&u16::try_from(bytes.len()).unwrap_or(u16::MAX).to_be_bytes(), bytes].concat()
}

/// The time as a signature has it.
pub(super) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
