//! `nameplate_certs`.

use std::{convert::Infallible, fmt::Debug, io, path::PathBuf};

use nameplate_certs::{Directory, DirectoryError, Keeper, LifetimeError, Lifetimes, Names, PairError, Serving};
use prometheus_client::registry::Registry;
use rustls::{ServerConfig, server::ResolvesServerCert};

use crate::pin::{Failure, Shareable};

literals! {
    Names { namespace: String, secret: String, service: String, configuration: String }
}
variants! {
    DirectoryError { Read(PathBuf, io::Error), Pair(PathBuf, PairError), Expired(PathBuf) }
    LifetimeError { TooShort, OutlivesAuthority }
    PairError { Certificate, Key, Mismatch, Unsupported(rustls::Error) }
}
items! {
    Keeper::new: fn(kube::Client, Names, Lifetimes, Serving) -> Keeper;
    Lifetimes::from_seconds: fn(u32, u32) -> Result<Lifetimes, LifetimeError>;
    Serving::new: fn(&mut Registry) -> Serving;
    Serving::is_ready: fn(&Serving) -> bool;
    Serving::tls_config: fn(&Serving) -> Result<ServerConfig, rustls::Error>;
}
async_functions! {
    Directory::open: fn(PathBuf, Serving) -> Result<Directory, DirectoryError>;
    Directory::follow: fn(Directory) -> Infallible;
    Keeper::run: fn(Keeper) -> Infallible;
}
implements!(Directory, Keeper: Shareable);
implements!(DirectoryError, PairError: Failure);
implements!(LifetimeError: Failure + Eq);
implements!(Lifetimes: Shareable + Copy + Debug);
implements!(Names: Shareable + Clone + Debug);
implements!(Serving: Shareable + Clone + Debug + ResolvesServerCert);

#[test]
fn lifetimes_are_checked_and_nothing_is_served_at_first() {
    assert!(Lifetimes::from_seconds(86_400, 8_640_000).is_ok());
    assert_eq!(Lifetimes::from_seconds(0, 8_640_000).unwrap_err(), LifetimeError::TooShort);
    assert_eq!(Lifetimes::from_seconds(8_640_000, 86_400).unwrap_err(), LifetimeError::OutlivesAuthority);
    assert!(!Serving::new(&mut Registry::default()).is_ready());
}
