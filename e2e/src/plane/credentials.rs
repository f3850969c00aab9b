//! The keys and the token that every API server in the seal shares.

use std::sync::LazyLock;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::{NODE_IP, scratch, seal::write};

pub(crate) static CREDENTIALS: LazyLock<Credentials> = LazyLock::new(Credentials::generate);

/// The administrator's token, and the paths of files.
pub(crate) struct Credentials {
    pub token: String,
    pub token_file: String,
    pub authority: String,
    pub certificate: String,
    pub key: String,
    pub account_key: String,
    pub account_public_key: String,
}

impl Credentials {
    fn generate() -> Self {
        let folder = scratch("credentials");

        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "Nameplate test cluster");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();

        let key = KeyPair::generate().unwrap();
        let names = ["127.0.0.1", &NODE_IP.to_string(), "10.96.0.1", "localhost", "kubernetes.default.svc"];
        let certificate = CertificateParams::new(names.map(String::from)).unwrap().signed_by(&key, &authority).unwrap();

        let account_key = KeyPair::generate().unwrap();
        let token = format!("{:032x}", fastrand::u128(..));
        Self {
            token_file: write(folder.join("tokens.csv"), format!("{token},admin,admin,system:masters\n")),
            token,
            authority: write(folder.join("ca.crt"), authority.pem()),
            certificate: write(folder.join("tls.crt"), certificate.pem()),
            key: write(folder.join("tls.key"), key.serialize_pem()),
            account_key: write(folder.join("accounts.key"), account_key.serialize_pem()),
            account_public_key: write(folder.join("accounts.pub"), account_key.public_key_pem()),
        }
    }
}
