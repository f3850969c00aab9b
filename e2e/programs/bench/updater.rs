//! The floor for BIND: signed updates with no prerequisites, over a connection that stays open.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    time::SystemTime,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use hickory_proto::{
    op::Message,
    rr::{Name, TSigner, rdata::tsig::TsigAlgorithm},
};
use nameplate_e2e::{ResponseCode, servers::NameServer};

pub struct Updater {
    signer: TSigner,
    stream: TcpStream,
}

pub fn name(text: &str) -> Name {
    Name::from_ascii(format!("{text}.")).unwrap()
}

impl Updater {
    pub fn new(server: &NameServer) -> Self {
        let secret = BASE64_STANDARD.decode(fs::read_to_string(server.key_file()).unwrap().split('"').nth(3).unwrap());
        let signer = TSigner::new(secret.unwrap(), TsigAlgorithm::HmacSha256, name("nameplate"), 300).unwrap();
        let stream = TcpStream::connect(server.address()).unwrap();
        stream.set_nodelay(true).unwrap();
        Self { signer, stream }
    }

    /// Signs an update, and gives the exchange that makes it.
    pub fn prepare(&self, mut update: Message) -> impl FnOnce() + Send + use<> {
        update.finalize(&self.signer, SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()).unwrap();
        let (mut stream, bytes) = (self.stream.try_clone().unwrap(), update.to_vec().unwrap());
        move || {
            let mut length = u16::try_from(bytes.len()).unwrap().to_be_bytes();
            stream.write_all(&[&length[..], &bytes].concat()).unwrap();
            stream.read_exact(&mut length).unwrap();
            let mut reply = vec![0; u16::from_be_bytes(length).into()];
            stream.read_exact(&mut reply).unwrap();
            assert_eq!(Message::from_vec(&reply).unwrap().metadata.response_code, ResponseCode::NoError);
        }
    }
}
