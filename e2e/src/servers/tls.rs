//! TLS in front of a server that has none.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use rustls::{ServerConfig, pki_types::PrivatePkcs8KeyDer};
use tokio_rustls::TlsAcceptor;

use crate::{free_port, runtime::wait_for};

/// Puts TLS in front of each of these addresses, on `ip` and for good. Also gives the certificate of their CA.
pub(super) fn with_tls<const N: usize>(ip: IpAddr, upstreams: [SocketAddr; N]) -> ([SocketAddr; N], String) {
    let mut params = rcgen::CertificateParams::default();
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    params.distinguished_name.push(rcgen::DnType::CommonName, "The cloud's CA");
    let ca = rcgen::CertifiedIssuer::self_signed(params, rcgen::KeyPair::generate().unwrap()).unwrap();
    let key = rcgen::KeyPair::generate().unwrap();
    let leaf = rcgen::CertificateParams::new([ip.to_string()]).unwrap().signed_by(&key, &ca).unwrap();
    let config = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config =
        config.with_single_cert(vec![leaf.der().clone()], PrivatePkcs8KeyDer::from(key.serialize_der()).into());
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
    let front = |upstream| {
        let (address, acceptor) = (SocketAddr::from((ip, free_port())), acceptor.clone());
        wait_for(async move {
            let listener = tokio::net::TcpListener::bind(address).await.unwrap();
            tokio::spawn(async move {
                while let Ok((client, _)) = listener.accept().await {
                    tokio::spawn(carry(acceptor.clone(), client, upstream));
                }
            });
        });
        address
    };
    (upstreams.map(front), ca.pem())
}

async fn carry(acceptor: TlsAcceptor, client: tokio::net::TcpStream, upstream: SocketAddr) -> std::io::Result<()> {
    client.set_nodelay(true)?;
    let (mut client, mut server) = (acceptor.accept(client).await?, tokio::net::TcpStream::connect(upstream).await?);
    server.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}
