//! HTTPS admission: review in, verdict and patch out.
