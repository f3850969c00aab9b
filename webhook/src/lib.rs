//! HTTPS admission: review in, verdict and patch out.

pub mod server;
