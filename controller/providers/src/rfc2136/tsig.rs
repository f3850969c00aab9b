//! Signs a request and checks the messages that answer it (RFC 8945).

use hickory_proto::{
    ProtoError,
    op::ResponseCode,
    rr::rdata::tsig::{TSIG, TsigError, make_tsig_record},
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
pub(super) fn sign(request: &Request, id: u16, key: &Key, now: u64) -> Result<(Vec<u8>, Verifier), ProtoError> {
    let mut message = request.0.clone();
    message[..2].copy_from_slice(&id.to_be_bytes());
    let tsig = TSIG::new(key.algorithm.clone(), now, FUDGE, Vec::new(), id, None, Vec::new());
    let digest = [&message[..], &variables(&tsig, key)?].concat();
    let mac = key.algorithm.mac_data(&key.secret, &digest).map_err(|error| error.to_string())?;
    let verifier = Verifier { digest: after_length(&mac), first: true, unsigned: 0 };
    message[11] = 1;
    message.extend(make_tsig_record(key.name.clone(), tsig.set_mac(mac)).to_bytes()?);
    Ok((after_length(&message), verifier))
}

impl Verifier {
    /// Checks the next message. A server cannot sign every refusal, so one that only says no may be unsigned; an answer
    /// about the zone's contents may not.
    pub fn check(&mut self, bytes: &[u8], reply: &Reply, key: &Key, now: u64) -> Result<(), Distrust> {
        let says_no = reply.code != ResponseCode::NoError && !reply.is_unmet();
        let Some(signature) = &reply.signature else {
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
    fn verify(&mut self, bytes: &[u8], signature: &Signature, key: &Key) -> Option<()> {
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
        key.algorithm.verify_mac(&key.secret, &self.digest, &tsig.mac).ok().filter(|()| signature.key == key.name)
    }
}

fn variables(tsig: &TSIG, key: &Key) -> Result<Vec<u8>, ProtoError> {
    let mut bytes = Vec::new();
    tsig.emit_tsig_for_mac(&mut BinEncoder::new(&mut bytes), &key.name)?;
    Ok(bytes)
}

fn after_length(bytes: &[u8]) -> Vec<u8> {
    [&u16::try_from(bytes.len()).unwrap_or(u16::MAX).to_be_bytes(), bytes].concat()
}
