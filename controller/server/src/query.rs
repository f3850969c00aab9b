//! Reads a query (RFC 1035, section 4.1.2).
//!
//! The question's name is needed only as the bytes that the answer repeats and as the table's key, so it is read here.
//! Building hickory's name from it would take longer than finding the answer. hickory reads the records that follow.

use hickory_proto::{
    op::{Edns, Header, Message, OpCode},
    rr::{DNSClass, RecordType},
    serialize::binary::BinDecoder,
};

use super::reply::HEADER_LEN;

/// The longest name in a message, its last zero included.
pub const MAX_NAME: usize = 255;
/// A greater length is a pointer, and before the question there is no name to point at.
const MAX_LABEL: usize = 63;

/// A query with one question.
#[derive(Debug)]
pub struct Query<'a> {
    /// The question as it came, letter case and all.
    pub question: &'a [u8],
    /// Its name as the table spells it, byte for byte. One that no name of ours has, such as a dot inside a label,
    /// becomes `?`.
    pub name: &'a str,
    pub kind: RecordType,
    pub class: DNSClass,
    pub edns: Option<Edns>,
}

impl<'a> Query<'a> {
    /// Reads what follows the `header` of `message`, and spells its name in `space`. `None` if it is malformed.
    pub fn read(message: &'a [u8], Header { counts, .. }: &Header, space: &'a mut [u8; MAX_NAME]) -> Option<Self> {
        let (body, mut end) = (message.get(HEADER_LEN..).filter(|_| counts.queries == 1)?, 0);
        while let length @ 1.. = usize::from(*body.get(end)?) {
            let label = body.get(end + 1..=end + length).filter(|_| length <= MAX_LABEL)?;
            let (dot, spelt) = space[..MAX_NAME - 1].get_mut(end..=end + length)?.split_first_mut()?;
            *dot = b'.';
            for (to, &byte) in spelt.iter_mut().zip(label) {
                *to = if byte == b'.' || !byte.is_ascii() { b'?' } else { byte.to_ascii_lowercase() };
            }
            end += 1 + length;
        }
        let question = body.get(..end + 5)?;
        let [kind, class] = [end + 1, end + 3].map(|at| u16::from_be_bytes([question[at], question[at + 1]]));

        let mut decoder = BinDecoder::new(message);
        decoder.read_slice(HEADER_LEN + question.len()).ok()?;
        let mut edns = None;
        for (count, is_additional) in [(counts.answers, false), (counts.authorities, false), (counts.additionals, true)]
        {
            if count > 0 {
                edns = Message::read_records(&mut decoder, count.into(), is_additional, OpCode::Query).ok()?.1;
            }
        }
        let name = str::from_utf8(space.get(1..end).unwrap_or_default()).ok()?;
        Some(Self { question, name, kind: kind.into(), class: class.into(), edns })
    }
}

#[cfg(test)]
mod tests {
    use hickory_proto::serialize::binary::BinDecodable;
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    const OPT: [u8; 11] = [0, 0, 41, 4, 208, 0, 0, 0x80, 0, 0, 0];

    fn message(labels: &[Vec<u8>], kind: u16, additionals: u8) -> Vec<u8> {
        let mut bytes = vec![0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, additionals];
        for label in labels {
            bytes.push(label.len().try_into().unwrap());
            bytes.extend(label);
        }
        [&bytes[..], &[0], &kind.to_be_bytes(), &[0, 1], &OPT.repeat(additionals.into())].concat()
    }

    fn name(bytes: &[u8]) -> Option<String> {
        Query::read(bytes, &Header::from_bytes(bytes).unwrap(), &mut [0; MAX_NAME]).map(|query| query.name.into())
    }

    #[test]
    fn a_name_is_spelt_as_in_the_table_up_to_the_longest_that_dns_allows() {
        assert_eq!(name(&message(&[b"A.b\xe9".into(), b"Test".into()], 1, 0)).unwrap(), "a?b?.test");
        assert_eq!(name(&message(&[], 1, 0)).unwrap(), "");
        let long = |last| message(&[63, 63, 63, last].map(|length| vec![b'a'; length]), 1, 0);
        assert_eq!((name(&long(61)).unwrap().len(), name(&long(62))), (253, None));
        assert_eq!(name(&[&message(&[], 1, 0)[..HEADER_LEN], &[0xc0, 2, 0, 1, 0, 1]].concat()), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn it_reads_what_hickory_reads_and_refuses_what_that_refuses(
            labels in vec(vec(any::<u8>(), 1..66), 0..7), kind: u16, additionals in 0..3_u8, cut in 0..40_usize,
        ) {
            let mut bytes = message(&labels, kind, additionals);
            bytes.truncate((bytes.len() + 25).saturating_sub(cut).max(HEADER_LEN));
            let space = &mut [0; MAX_NAME];
            let ours = Query::read(&bytes, &Header::from_bytes(&bytes).unwrap(), space);
            let ours = ours.map(|it| (it.name.len(), it.kind, it.class, it.edns));
            let theirs = Message::from_vec(&bytes).ok().map(|it| {
                let length = it.queries[0].name.iter().map(|label| label.len() + 1).sum::<usize>().saturating_sub(1);
                (length, it.queries[0].query_type, it.queries[0].query_class, it.edns)
            });
            prop_assert_eq!(ours, theirs);
        }
    }
}
