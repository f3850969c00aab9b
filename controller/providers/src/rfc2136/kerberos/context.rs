//! A security context with the DNS server, which signs messages as RFC 4121 has it.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, Instant},
};

use hickory_proto::rr::{Name, rdata::tsig::TsigAlgorithm};
use rskrb5::{
    client::TgsRepSession,
    keytab::EncryptionKey,
    spnego::{self, InitiatorContext, InitiatorContextOptions, Krb5MechToken, MicToken, SpnegoToken},
};

use super::kdc::AES;
use crate::{rfc2136::tsig::Signer, text::causes};

/// The option of an AP-REQ that has the server prove who it is.
const MUTUAL_REQUIRED: u32 = 1 << 29;

/// A context that the server has yet to accept.
pub(super) struct Offer(InitiatorContext);

/// It has no `Debug`, so its key cannot reach a log.
pub(in crate::rfc2136) struct Context {
    name: Name,
    key: EncryptionKey,
    /// Of each token that we make. They say whether the server chose the key.
    flags: u8,
    sequence: AtomicU64,
    made: Instant,
    life: Duration,
}

impl Offer {
    /// Messages on several connections overtake each other, so it asks for a guard against replay but not for order.
    pub fn new(ticket: &TgsRepSession) -> Result<(Self, Vec<u8>), String> {
        let flags = [spnego::CONTEXT_FLAG_MUTUAL, spnego::CONTEXT_FLAG_REPLAY, spnego::CONTEXT_FLAG_INTEG];
        let options = InitiatorContextOptions::new().with_context_flags(flags).with_ap_option_bits(MUTUAL_REQUIRED);
        let context = spnego::init_sec_context(ticket, options).map_err(|error| causes(&error))?;
        let token = context.spnego_token.encode().map_err(|error| causes(&error))?;
        Ok((Self(context), token))
    }

    /// The context under the key `name`, if the server's `token` proves that it has the service's key.
    pub fn accept(self, token: &[u8], name: Name, life: Duration) -> Option<Context> {
        let SpnegoToken::Resp(response) = SpnegoToken::decode(token).ok()? else { return None };
        let token = Krb5MechToken::decode(&response.response_token?).ok()?;
        let subkey = self.0.verify_ap_rep(token.ap_rep_bytes()?).ok()?.subkey;
        let flags = if subkey.is_some() { spnego::GSS_TOKEN_FLAG_ACCEPTOR_SUBKEY } else { 0 };
        let key = Some(subkey.unwrap_or(self.0.session_key)).filter(|key| AES.contains(&key.etype))?;
        let sequence = AtomicU64::new(self.0.sequence_number.unwrap_or_default().into());
        Some(Context { name, key, flags, sequence, made: Instant::now(), life })
    }
}

impl Context {
    /// Whether three quarters of its life are over.
    pub(super) fn is_due(&self) -> bool {
        self.made.elapsed() >= self.life / 4 * 3
    }

    pub(super) fn has_expired(&self) -> bool {
        self.made.elapsed() >= self.life
    }
}

impl Signer for Context {
    fn name(&self) -> &Name {
        &self.name
    }

    fn algorithm(&self) -> TsigAlgorithm {
        TsigAlgorithm::Gss
    }

    fn mac(&self, digest: &[u8]) -> Result<Vec<u8>, String> {
        let mut token = MicToken::new(self.flags, self.sequence.fetch_add(1, Ordering::Relaxed)).with_payload(digest);
        let signed = token.set_checksum(&self.key, spnego::GSSAPI_INITIATOR_SIGN_USAGE);
        signed.and_then(|()| token.encode()).map_err(|error| causes(&error))
    }

    /// A reply cannot be replayed, since its digest has the MAC of its request.
    fn verify(&self, digest: &[u8], mac: &[u8]) -> bool {
        let token = MicToken::decode(mac, true).map(|token| token.with_payload(digest));
        token.and_then(|token| token.verify(&self.key, spnego::GSSAPI_ACCEPTOR_SIGN_USAGE)).unwrap_or(false)
    }
}
