//! A TSIG key file, and a server's reply to a signed request.

#[path = "../../../controller/providers/src/rfc2136"]
mod provider {
    mod key;
    mod reply;
    mod request;
    mod tsig;

    use hickory_proto::{op::ResponseCode, rr::RecordType};

    use self::{key::Key, reply::Reply, request::Request};

    const NOW: u64 = 1_800_000_000;

    fn sign(key: &Key) -> tsig::Verifier {
        let request = Request::query(&"test".parse().unwrap(), RecordType::AXFR);
        tsig::sign(&request, 1, key, NOW).expect("a key that was read can sign").1
    }

    pub fn read_key(text: &str) {
        if let Ok(key) = Key::parse(text) {
            sign(&key);
        }
    }

    /// The fuzzer cannot make a MAC, so all that it may be believed is a refusal.
    pub fn read_reply(bytes: &[u8]) {
        let Ok(reply) = Reply::parse(bytes) else { return };
        let key = Key::parse(r#"key k { algorithm hmac-sha256; secret "c2VjcmV0"; };"#).unwrap();
        if sign(&key).check(bytes, &reply, &key, NOW).is_ok() {
            assert!(reply.code != ResponseCode::NoError && !reply.is_unmet(), "a forged reply is believed");
        }
    }
}

pub use self::provider::{read_key, read_reply};
