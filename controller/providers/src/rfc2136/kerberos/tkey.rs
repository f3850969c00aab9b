//! The messages that carry a context's tokens (RFC 2930), and the one that tells the server's name.

use hickory_proto::{
    op::{Header, Query},
    rr::{DNSClass, Name, RecordType},
    serialize::binary::{BinDecodable, BinDecoder, DecodeError},
};
use nameplate_core::wire;
use nameplate_intent::Fqdn;

const TKEY: u16 = 249;
const ALGORITHM: &[u8] = b"\x08gss-tsig\0";
/// The mode in which the key is negotiated through GSS-API.
const GSS_API: u16 = 3;

/// The server's TKEY record.
pub(super) struct Tkey {
    /// For how many seconds the key holds.
    pub life: u32,
    pub error: u16,
    pub token: Vec<u8>,
}

/// The query that offers `token` for the key `name`, which is to hold for `life` seconds. It has no ID yet.
pub(super) fn offer(name: &Fqdn, token: &[u8], now: u32, life: u32) -> Option<Vec<u8>> {
    let (start, end, length) =
        (now.to_be_bytes(), now.wrapping_add(life).to_be_bytes(), u16::try_from(token.len()).ok()?);
    let data =
        [ALGORITHM, &start, &end, &GSS_API.to_be_bytes(), &[0, 0], &length.to_be_bytes(), token, &[0, 0]].concat();
    let question = [&wire::name(name)[..], &TKEY.to_be_bytes(), &u16::from(DNSClass::ANY).to_be_bytes()].concat();
    let (header, length) = ([0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 1], u16::try_from(data.len()).ok()?);
    let message = [&header[..], &question, &question, &[0; 4], &length.to_be_bytes(), &data].concat();
    u16::try_from(message.len()).is_ok().then_some(message)
}

/// Reads the data of the first answer of this type.
fn answer<'a, T>(
    bytes: &'a [u8],
    kind: u16,
    read: impl Fn(&mut BinDecoder<'a>) -> Result<T, DecodeError>,
) -> Option<T> {
    let mut decoder = BinDecoder::new(bytes);
    let counts = Header::read(&mut decoder).ok()?.counts;
    (0..counts.queries).try_for_each(|_| Query::read(&mut decoder).map(drop)).ok()?;
    for _ in 0..counts.answers {
        Name::read(&mut decoder).ok()?;
        let found = decoder.read_u16().ok()?.unverified();
        decoder.read_slice(6).ok()?;
        let length = decoder.read_u16().ok()?.unverified();
        if found == kind {
            return read(&mut decoder).ok();
        }
        decoder.read_slice(length.into()).ok()?;
    }
    None
}

pub(super) fn read(bytes: &[u8]) -> Option<Tkey> {
    answer(bytes, TKEY, |decoder| {
        Name::read(decoder)?;
        let (start, end) = (decoder.read_u32()?.unverified(), decoder.read_u32()?.unverified());
        decoder.read_u16()?;
        let (error, length) = (decoder.read_u16()?.unverified(), decoder.read_u16()?.unverified());
        Ok(Tkey { life: end.wrapping_sub(start), error, token: decoder.read_vec(length.into())?.unverified() })
    })
}

/// The primary server that an SOA record names.
pub(super) fn primary(bytes: &[u8]) -> Option<Fqdn> {
    Fqdn::parse(&answer(bytes, RecordType::SOA.into(), Name::read)?.to_ascii()).ok()
}
